"""`croft bundle` with submit files: on one machine, through a launcher, and under Slurm."""

import json
import os
import shlex
import shutil
import re
import signal
import subprocess
from contextlib import suppress

import pytest

from harness import CROFT, ROOT
from metaq import until
from pool import FINDING, wait_for
from slurm import neighbours

NODE = "NUM_CPUS = 2\nMEMORY = 4000\nDISK = 100000000\n"
SHORT_LEASE = "CONNECTION_TIMEOUT = 4\nJobLeaseDuration = 2\n"
LOOPBACK = "--address", "127.0.0.1"
# Each node is a worker of its own name, whose pid is left in a file.
LAUNCHER = """#!/bin/bash
echo call >>calls
trap 'kill $(jobs -p)' INT
for node in $NODES; do "$@" --node $node & echo $! >$node.pid; done
wait; wait
"""


class Bundle:
    def __init__(self, sandbox, config=NODE):
        self.sandbox, self.home = sandbox, sandbox.directory
        self.directory = self.home / "bundle"
        (self.directory / "config.d").mkdir(parents=True)
        (self.home / "scratch").mkdir()
        sandbox.env["TMPDIR"] = str(self.home / "scratch")
        self.configure(config)
        self.write("launcher", LAUNCHER)
        self.write("starts", "")

    def configure(self, text):
        (self.directory / "config.d/site.conf").write_text(text)

    def write(self, name, text):
        (self.home / name).write_text(text)
        (self.home / name).chmod(0o755)
        return name

    def jobs(self, name, body="", more="", count=1):
        """A submit file, whose jobs add NAME.NUMBER to the file `starts`."""
        self.write(f"{name}.sh", f"#!/bin/sh\necho {name}.$1 >>starts\n{body}\n")
        job = f"executable = {name}.sh\narguments = $(Process)\nrequest_memory = 100\n"
        return self.write(f"{name}.sub", f"{job}{more}\nqueue {count}\n")

    def starts(self):
        return sorted((self.home / "starts").read_text().split())

    def await_starts(self, count):
        wait_for(lambda: len(self.starts()) >= count, f"{count} starts")

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return self.sandbox.start(CROFT, "bundle", "--json", *arguments, **pipes, **options)

    def finish(self, process, status=0):
        out, self.said = process.communicate(timeout=300)
        self.sandbox.started.remove(process)
        assert process.returncode == status, self.said
        self.check_tidy()
        return json.loads(out)

    def run(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def check_tidy(self):
        ours = (str(CROFT), "sleep", "/bin/sh", "srun", "mpirun")
        assert not [line for line in self.sandbox.processes() if line.startswith(ours)]
        for log in self.directory.rglob("*Log"):
            assert not FINDING.search(log.read_text(errors="replace")), log

    def ask(self, *arguments):
        return self.sandbox.croft(*arguments, "--config", self.directory / "croft_config").stdout


def counts(report):
    return {name: count for name, count in report["tasks"].items() if count}


def test_one_machine_runs_what_fits_and_says_what_did_not(sandbox):
    bundle = Bundle(sandbox, f"{NODE}MACHINE_RESOURCE_GPUs = 1\n")
    alone = "mkdir alone && sleep 0.1 && rmdir alone"
    files = [
        bundle.jobs("good", alone, "log = events", count=3),
        bundle.jobs("bad", "exit 3", "request_gpus = 1"),
        bundle.write("wrong.sub", "executable = good.sh\nrequest_cpus = 1 +\nqueue\n"),
        bundle.jobs("wide", more="request_gpus = 2"),
        bundle.jobs("long", more="allowed_job_duration = 7200"),
        bundle.jobs("held", more="hold = true"),
    ]
    report = bundle.run("--time", "1h", "--max-running", 1, *files, status=1)
    assert bundle.starts() == ["bad.0", "good.0", "good.1", "good.2"]
    ended = {"finished": 3, "failed": 1, "set_aside": 2}
    assert counts(report) == ended | {"not_started": 2, "too_large": 1, "too_long": 1}
    causes = {trouble["task"]: trouble["cause"] for trouble in report["troubles"]}
    assert causes["2.0"] == "exited with status 3" and causes["wrong.sub"].startswith("wrong.sub:2: ")
    assert (report["use"]["cores"]["count"], report["use"]["gpus"]["count"]) == (2, 1)
    assert (bundle.home / "events").read_text().count("Job terminated") == 3
    assert json.loads((bundle.directory / "report.json").read_text()) == report


def test_the_next_allocation_takes_up_what_the_deadline_cut_off(sandbox):
    bundle = Bundle(sandbox)
    file = bundle.jobs("a", until("go"), count=3)
    first = bundle.run("--time", 8, file)
    assert first["ended"] == "deadline" and counts(first) == {"cut_off": 2, "not_started": 1}
    assert first["use"]["cores"]["cut_off_s"] > 0
    bundle.write("go", "")
    second = bundle.run(file, env={"_CONDOR_NETWORK_HOSTNAME": "another"})
    assert counts(second) == {"finished": 3} and "a.sub: its jobs were submitted before" in bundle.said
    assert bundle.starts() == ["a.0", "a.0", "a.1", "a.1", "a.2"]


def test_more_is_taken_while_it_runs_and_a_signal_ends_it(sandbox):
    bundle = Bundle(sandbox)
    process = bundle.start("--linger", "1h", bundle.jobs("first", "exec sleep 600"))
    bundle.await_starts(1)
    assert "the bundle is already running" in sandbox.croft("bundle", status=1).stderr
    os.kill(int((bundle.directory / "run/negotiator.pid").read_text()), signal.SIGKILL)
    for name in (bundle.jobs("second"), bundle.write("wrong.sub", "queue\n")):
        (bundle.home / name).rename(bundle.directory / "inbox" / name)
    wait_for((bundle.directory / "refused/wrong.sub").exists)
    bundle.ask("submit", bundle.jobs("third"))
    wait_for(lambda: len(bundle.ask("history", "-af", "ExitCode").split()) == 2)
    process.terminate()
    report = bundle.finish(process)
    assert report["ended"] == "signal"
    assert counts(report) == {"finished": 2, "cut_off": 1, "set_aside": 1}
    assert bundle.starts() == ["first.0", "second.0", "third.0"]
    assert not re.search(
        r"the drain of \S+ lapses", (bundle.directory / "log/NegotiatorLog").read_text()
    )
    assert (bundle.directory / "accepted/second.sub").exists()


@pytest.mark.parametrize("address", ["127.0.0.1", "./crossing"])
def test_it_goes_on_without_a_node_that_is_missing_or_dies(sandbox, address):
    bundle = Bundle(sandbox, f"{NODE}{SHORT_LEASE}")
    file = bundle.jobs("a", until("go"), "request_cpus = 2", count=3)
    options = "--launcher", "./launcher", "--nodes", 3, "--address", address
    process = bundle.start(*options, file, env={"NODES": "n1 n2"})
    bundle.await_starts(2)
    next(line for line in process.stderr if "has 2 of 3 nodes" in line)
    os.kill(int((bundle.home / "n2.pid").read_text()), signal.SIGKILL)
    next(line for line in process.stderr if "1 node left the pool" in line)
    bundle.write("go", "")
    report = bundle.finish(process)
    assert (report["nodes"], counts(report)) == (2, {"finished": 3})
    assert "only 2 of 3 nodes joined" in bundle.said
    assert (bundle.home / "calls").read_text() == "call\n"


def test_the_jobs_of_an_allocation_that_was_killed_run_again(sandbox):
    bundle = Bundle(sandbox, f"{NODE}{SHORT_LEASE}")
    arguments = "--launcher", "./launcher", *LOOPBACK, bundle.jobs("a", until("go"), count=3)
    process = bundle.start(*arguments, env={"NODES": "n1"})
    bundle.await_starts(2)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in neighbours(sandbox.holder.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, number)
    process.wait()
    bundle.write("go", "")
    wait_for(lambda: not sandbox.processes())
    assert counts(bundle.run(*arguments, env={"NODES": "n2"})) == {"finished": 3}
    assert bundle.starts() == ["a.0", "a.0", "a.1", "a.1", "a.2"]


def test_a_launcher_that_fails_loses_no_job(sandbox):
    bundle = Bundle(sandbox)
    report = bundle.run("--launcher", "false", *LOOPBACK, bundle.jobs("a"), status=1)
    assert "the launcher exited with status 1" in bundle.said
    assert (report["ended"], counts(report)) == ("error", {"not_started": 1})
    assert counts(bundle.run()) == {"finished": 1}


def test_the_example_runs_under_mpirun(sandbox):
    if not shutil.which("mpirun"):
        pytest.skip("there is no mpirun")
    bundle = Bundle(sandbox, NODE.replace("NUM_CPUS = 2", "NUM_CPUS = 6"))
    launcher = "mpirun --map-by ppr:1:node --bind-to none --mca plm isolated"
    report = bundle.run("--launcher", launcher, *LOOPBACK, ROOT / "examples/bundle/scan.sub")
    assert counts(report) == {"finished": 6} and not list((bundle.home / "scratch").glob("croft*"))
    assert (bundle.home / "scan.5.out").read_text() == "point 5\n"


def test_it_waits_for_a_negotiator_that_works_in_cycles(sandbox):
    bundle = Bundle(sandbox, f"{NODE}NEGOTIATOR_MODE = cycle\nNEGOTIATOR_INTERVAL = 5\n")
    assert counts(bundle.run(bundle.jobs("late", count=2))) == {"finished": 2}


def test_wrong_usage(sandbox):
    for arguments, message in {
        (): "name submit files",
        ("--time", "soon", "a.sub"): '--time: "soon" is not a time',
        ("--time", 0, "a.sub"): "--time must be more than 0",
        ("--nodes", 2, "a.sub"): "only a --launcher can reach other nodes",
        ("--metaq", ".", "--time", 5): "--time is for submit files",
    }.items():
        assert message in sandbox.croft("bundle", *arguments, status=2).stderr


@pytest.mark.long
def test_allocations_under_slurm_work_off_one_queue(slurm):
    bundle = Bundle(slurm, "DISK = 100000000\n")
    file = bundle.jobs("a", until("go"), "request_cpus = 8\nallowed_job_duration = 60", count=5)
    long = bundle.jobs("long", more="allowed_job_duration = 600")
    script = f"#!/bin/sh\nexec {CROFT} bundle {' '.join(LOOPBACK)} {file} {long}\n"

    def allocate():
        return slurm.run(*"sbatch --parsable -N3 --exclusive -t5".split(), stdin=script).stdout.strip()

    def report():
        slurm.wait(lambda: not slurm.jobs())
        bundle.check_tidy()
        return json.loads((bundle.directory / "report.json").read_text())

    job = allocate()
    slurm.wait(lambda: len(bundle.starts()) == 3)
    slurm.wait(lambda: "has 3 of 3 nodes" in (bundle.home / f"slurm-{job}.out").read_text())
    assert len(slurm.run("squeue", "-h", "--steps", "-o%j").stdout.replace("batch", "").split()) == 1
    slurm.run("scancel", job)
    first = report()
    assert first["ended"] == "signal"
    assert counts(first) == {"cut_off": 3, "not_started": 3, "too_long": 1}
    assert first["nodes"] == 3 and first["use"]["cores"]["count"] == 24 and first["allowed_s"] < 300

    bundle.write("go", "")
    allocate()
    assert counts(report()) == {"finished": 5, "not_started": 1, "too_long": 1}
    assert len(bundle.starts()) == 8


@pytest.mark.long
def test_a_job_gathers_all_nodes_of_an_allocation_among_small_ones(slurm):
    bundle = Bundle(slurm, "DISK = 100000000\n")
    parallel = "universe = parallel\nrequest_cpus = 8\nmachine_count = "
    other_shape = "+Alternatives = {[MinHosts = 2; AllowedJobDuration = 900]}"
    files = [
        bundle.jobs("small", "sleep 0.$1", "request_cpus = 4", count=9),
        bundle.jobs("wide", "echo $_CONDOR_PROCNO >>ranks; sleep 1", f"{parallel}3"),
        bundle.jobs("wider", more=f"{parallel}4"),
        bundle.jobs("either", more=f"{parallel}4\n{other_shape}"),
    ]
    command = shlex.join([str(CROFT), "bundle", *LOOPBACK, *files])
    slurm.run("sbatch", "-N3", "--exclusive", "-t5", "--wrap", command)
    slurm.wait(lambda: not slurm.jobs())
    report = json.loads((bundle.directory / "report.json").read_text())
    assert counts(report) == {"finished": 10, "not_started": 2, "too_large": 1, "too_long": 1}
    assert sorted((bundle.home / "ranks").read_text().split()) == ["0", "1", "2"]
    assert report["use"]["cores"]["finished_s"] >= 24
    bundle.check_tidy()
    assert not list((bundle.home / "scratch").iterdir())
