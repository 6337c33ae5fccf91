"""Jobs on several startds: a real Open MPI, programs that run on every node, shapes and actions."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import croft
from pool import HELD, IDLE, Pool, is_alive, wait_for

SQUARES = sum(n * n for n in range(1, 1001))

# The nodes are one host, so the ranks can meet only on its loopback.
ON_ONE_HOST = "--mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
MPIRUN = f"mpirun --allow-run-as-root --mca mpi_yield_when_idle 1 --mca pml ob1 {ON_ONE_HOST}"
NODE = f"MPIRUN = {MPIRUN}"
PARALLEL = "universe = parallel\noutput = out\nerror = err\n"


@pytest.fixture(scope="module")
def ranks(tmp_path_factory):
    program = tmp_path_factory.mktemp("mpi") / "ranks"
    subprocess.run(["mpicc", "-o", program, Path(__file__).parent / "programs/ranks.c"], check=True)
    return program


@pytest.fixture
def pool(tmp_path):
    with Pool(tmp_path, "START = false") as pool:
        for name in ("n1.test", "n2.test", "n3.test"):
            pool.add_node(name, NODE).start()
            wait_for(lambda: len(pool.status()) > len(pool.nodes), name)  # ties go to the first to join
        yield pool


def finish(pool, text):
    cluster = pool.submit(f"{text}\nqueue")
    wait_for(lambda: pool.states().get(f"{cluster}.0", HELD) == HELD, "the job's end")
    assert not pool.rows("q", "-af", "HoldReason")
    return pool.history(cluster)[0]


def text(pool, name):
    return (pool.work / name).read_text()


def await_pids(pool, pattern, count):
    def written():
        pids = [path.read_text() for path in sorted(pool.work.glob(pattern))]
        return sum(pid.endswith("\n") for pid in pids) == count and [int(pid) for pid in pids]

    return wait_for(written, pattern)


def test_an_mpi_program_runs_across_three_startds(pool, ranks):
    shape = "machine_count = 3\nranks_per_node = 2\nthreads_per_rank = 2"
    job = finish(pool, f"{PARALLEL}executable = {ranks}\n{shape}")

    assert (job["ExitCode"], job["RequestCpus"]) == (0, 4), text(pool, "err")
    said = re.findall(r"rank (\d) of 6 has (\d+) with 2 threads in \S*/nodes/(n\d)", text(pool, "out"))
    assert sorted(said) == [(str(rank), str(SQUARES), f"n{1 + rank // 2}") for rank in range(6)]
    assert job["AllRemoteHosts"] == "slot1@n1.test,slot1@n2.test,slot1@n3.test"


def test_each_rank_has_its_own_nodes_copy_of_the_files(pool, ranks):
    shape = "machine_count = 2\nranks_per_node = 1\nshould_transfer_files = YES"
    assert finish(pool, f"{PARALLEL}executable = {ranks}\n{shape}")["ExitCode"] == 0, text(pool, "err")
    places = re.findall(r"in (\S+), as (\S+)/ranks from (\S+)", text(pool, "out"))
    assert [len(set(own)) for own in places] == [1, 1] and places[0] != places[1]


def test_killing_one_nodes_rank_stops_the_others(pool, ranks):
    pool.submit(
        f"{PARALLEL}executable = {ranks}\narguments = .\nmachine_count = 3\nranks_per_node = 1\nqueue"
    )
    pids = await_pids(pool, "rank?.pid", 3)
    pool.crash_and_restart("negotiator")
    wait_for(lambda: len(pool.status("-constraint", "DynamicSlot")) == 3, "the nodes' return")
    assert all(map(is_alive, pids))

    os.kill(pids[2], signal.SIGKILL)
    pool.wait_until_empty()
    assert not any(map(is_alive, pids))
    assert [(job["ExitCode"], job["NumJobStarts"]) for job in pool.history()] == [(137, 1)]
    assert not list(pool.directory.glob("nodes/*/execute/*"))


def test_a_script_may_call_mpirun_itself(pool, ranks):
    pool.script("both.sh", f"cat $CROFT_HOSTFILE; {MPIRUN} {ranks} | wc -l")
    job = finish(
        pool, f"{PARALLEL}executable = both.sh\nmachine_count = 2\nrequest_cpus = 2\nnode_launch = first"
    )
    assert (job["ExitCode"], text(pool, "out")) == (0, "n1.test\nn2.test\n4\n"), text(pool, "err")


def test_a_command_that_fails_on_another_node_is_heard_of(pool):
    pool.script(
        "lead.sh", "$CROFT_RSH elsewhere true; $CROFT_RSH n2 'echo oh dear >&2; exit 9'; exec sleep 600"
    )
    pool.script("after.sh", "echo after $CROFT_JOB_CODE")
    job = finish(
        pool, f"{PARALLEL}executable = lead.sh\nmachine_count = 2\nnode_launch = first\nafter = after.sh"
    )
    assert (job["ExitCode"], text(pool, "out")) == (9, "after 9\n")
    assert text(pool, "err").splitlines() == [
        "croft-rsh: elsewhere is not in CROFT_HOSTFILE, which node 0 has",
        "croft: a command on node 1 failed with status 9:",
        "oh dear",
    ]


@pytest.mark.parametrize("transfer", ["NO", "YES"])
def test_every_node_runs_the_executable(pool, transfer):
    pool.script("each.sh", "echo $1 $_CONDOR_PROCNO $_CONDOR_NPROCS $CROFT_HEAD_HOST; echo $1 >&2")
    more = f'should_transfer_files = {transfer}\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"'
    each = "executable = each.sh\narguments = $(Node)\noutput = out.$(Node)\nmachine_count = 3"
    assert finish(pool, f"{PARALLEL}{each}\n{more}")["ExitCode"] == 0
    assert [text(pool, f"out.{node}") for node in range(3)] == [f"{n} {n} 3 n1.test\n" for n in range(3)]
    assert [text(pool, name) for name in ("err", "err.node1", "err.node2")] == ["0\n", "1\n", "2\n"]


def test_a_node_that_goes_down_sends_the_whole_job_back(pool):
    pool.script("each.sh", "echo $$ > node$_CONDOR_PROCNO.pid; exec sleep 600")
    pool.submit(f"{PARALLEL}executable = each.sh\nmachine_count = 3\nqueue")
    pids = await_pids(pool, "node?.pid", 3)
    pool.nodes[1].daemons[0].terminate()  # its keeper
    wait_for(lambda: pool.states() == {"1.0": IDLE})
    assert not any(map(is_alive, pids))
    assert pool.q()[0]["VacateReason"].startswith("node 1, on n2.test: ")
    assert "needs more machines than the pool has for it" in pool.croft("why", "1.0").stdout


def test_no_node_begins_before_the_action_has_succeeded(pool):
    pool.script("each.sh", "cat ready")
    pool.script("before.sh", 'sleep 0.3; echo "$2" > ready; exit $1')
    each = f'{PARALLEL}executable = each.sh\nmachine_count = 2\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"'
    assert finish(pool, f"{each}\nbefore = before.sh 0 'go on'")["ExitCode"] == 0
    assert (text(pool, "out"), text(pool, "out.node1")) == ("go on\n", "go on\n")

    assert finish(pool, f"{each}\nbefore = before.sh 5 no\nafter = /bin/echo after")["ExitCode"] == 5
    assert (text(pool, "out"), text(pool, "out.node1")) == ("", "")
    assert text(pool, "err") == "croft: the action before the job failed with status 5\n"


@pytest.mark.parametrize("status", [0, 3])
def test_the_action_after_waits_for_all_if_the_job_does(pool, status):
    pool.script("each.sh", f"test $N = 0 && exit; sleep 0.3; echo late > part; exit {status}")
    pool.script("after.sh", "echo $1 $CROFT_JOB_CODE; cat part")
    each = 'executable = each.sh\nenvironment = "N=$(Node)"\nmachine_count = 2\nafter = after.sh $(Node)'
    job = finish(pool, f'{PARALLEL}{each}\n+ParallelShutdownPolicy = "WAIT_FOR_ALL"')
    assert (job["ExitCode"], text(pool, "out")) == (status, f"0 {status}\nlate\n")


def test_machines_dedicated_as_in_htcondor_take_parallel_jobs(tmp_path):
    dedicated = 'DedicatedScheduler = "DedicatedScheduler@$(FULL_HOSTNAME)"'
    with Pool(tmp_path, f"{dedicated}\nSTART = Scheduler =?= $(DedicatedScheduler)") as pool:
        assert finish(pool, f"{PARALLEL}executable = /bin/true\nmachine_count = 1")["ExitCode"] == 0


def test_actions_keep_a_jobs_own_end(tmp_path):
    with Pool(tmp_path) as pool:
        pool.script("die.sh", "kill -USR1 $$")
        job = finish(
            pool, "executable = die.sh\noutput = out\nafter = /bin/sh -c 'echo $CROFT_JOB_CODE'"
        )
        assert (job["ExitSignal"], text(pool, "out")) == (signal.SIGUSR1, f"{128 + signal.SIGUSR1}\n")
        assert finish(pool, "executable = /bin/true\nafter = /bin/false")["ExitCode"] == 1

        pool.script("tidy.sh", "trap '' TERM; kill 0; sleep 0.1")
        finish(pool, "executable = tidy.sh\noutput = out\nafter = /bin/echo after")
        assert text(pool, "out") == "after\n"

        cluster = pool.submit_gated("after = /bin/touch after")
        pool.await_runs(f"{cluster}.0")
        pool.croft("rm", cluster)
        pool.wait_until_empty()
        assert pool.was_signalled(f"{cluster}.0") and not (pool.work / "after").exists()


def test_a_job_gets_the_shape_that_fits(pool):
    shapes = """
        executable = /bin/echo
        machine_count = 8
        arguments = eight
        alternatives = fat, pair
        fat.machine_count = 1
        fat.request_cpus = 32
        pair.machine_count = 2
        pair.arguments = "'just two' $(Process)"
        pair.allowed_job_duration = 900"""
    job = finish(pool, PARALLEL + shapes)
    assert (job["ChosenShape"], job["MinHosts"], job["AllowedJobDuration"]) == (2, 2, 900)
    assert text(pool, "out") == "just two 0\n"


def test_an_alternative_gets_round_no_protection(tmp_path):
    with Pool(tmp_path, "IMMUTABLE_JOB_ATTRS = RequestMemory") as pool:
        pool.submit_gated("request_cpus = 9\nalternatives = small\nsmall.request_cpus = 1")
        pool.await_runs("1.0")
        for name, value, complaint in [
            ("Alternatives", "{[RequestMemory = 9000]}", "alternative 1: RequestMemory cannot change"),
            ("Arguments", '"lost"', "Arguments cannot change while the job has a slot"),
        ]:
            assert complaint in pool.croft("qedit", "1.0", name, value, status=1).stderr


def test_one_cycle_gives_a_job_one_slot_of_a_machine(tmp_path):
    slot = 'Name = "slot{}@{}"\nMachine = "{}"\nCpus = 1\nMemory = 1000\nDisk = 1000\n\n'
    job = "ClusterId = {}\nProcId = 0\nJobStatus = 1\nMinHosts = {}\nRequirements = true\n\n"
    (tmp_path / "slots").write_text("".join(slot.format(n, host, host) for host in "ab" for n in (1, 2)))
    (tmp_path / "jobs").write_text(job.format(1, 3) + job.format(2, 2))
    said = croft("negotiate", "--machines=slots", "--jobs=jobs", "--trace=trace", cwd=tmp_path)
    assert "1 of 2 idle jobs matched" in said.stdout + said.stderr
    stays = [line.split(",")[:2] for line in (tmp_path / "trace").read_text().splitlines()[1:]]
    assert stays == [["2.0", "a"], ["2.0", "b"]]


@pytest.mark.parametrize(
    "lines, complaint",
    [
        ("machine_count = 0", "job.sub:3: machine_count: it must be from 1 to 8192"),
        ("machine_count = 2\nranks_per_node = -1", "job.sub:4: ranks_per_node: it must be from 1 to"),
        (
            "machine_count = 2\nnode_launch = ssh",
            'job.sub:4: node_launch: "ssh" is not each, first or mpirun',
        ),
        ("machine_count = 2\nalternatives = a", "job.sub:4: alternatives: a is the job's own shape"),
        ("machine_count = 2\nalternatives = a\na.machine_count = x", "job.sub:5: a.machine_count: "),
        ("machine_count = 2\nbefore = it's", "job.sub:4: before: "),
    ],
)
def test_faults_name_their_line(tmp_path, lines, complaint):
    (tmp_path / "job.sub").write_text(f"universe = parallel\nexecutable = /bin/true\n{lines}\nqueue\n")
    assert complaint in croft("submit", "--dry-run", "job.sub", cwd=tmp_path, status=1).stderr
