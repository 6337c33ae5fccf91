"""Event ranges and jumbo jobs, with real daemons and payloads."""

import os
import random
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, environment
from pool import Pool, wait_for
from tasks import QUICK, Task, lines_of, write_files

EXAMPLES = ROOT / "examples" / "tasks"
WORKER = """
    touch {gate}/pid.$$.$PPID
    work() {{
        while echo ready >&3 && read -r answer id first last file <&3 && [ "$answer" = range ]; do
            {each}
            sed -n "${{first}},${{last}}p;${{last}}q" "$file" > out
            echo "done $id out" >&3
        done
    }}
    work; echo "worker $1" > worker.log"""


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("ranges"), QUICK) as pool:
        yield pool


def drawer(pool, name, files, events, each=":", **keys):
    paths = write_files(pool, name, files, events)
    script = WORKER.format(gate=pool.work / name, each=each)
    usual = {"inputGlob": f"{name}/*.txt", "nEventsPerFile": events, "jobParameters": "${SN}"}
    return paths, Task(pool, name, script, **usual | keys)


@pytest.mark.parametrize("payload", ["worker.sh", "worker.py"])
def test_the_examples_give_merged_outputs_of_one_size(pool, payload):
    name = payload.replace(".", "-")
    paths = write_files(pool, name, 3, 70)
    keys = {"nEventsPerFile": 70, "nEventsPerWorker": 8, "nEventsPerJob": 50, "coreCount": 2}
    keys |= {"transPath": str(EXAMPLES / payload), "jobParameters": "${CORES}", "nScouts": 2}
    task = Task(pool, name, inputGlob=f"{name}/*", **keys)
    task.wait()
    merged = sorted(path.read_text().splitlines() for path in task.outputs())
    assert [len(lines) for lines in merged] == [50, 50, 50, 50, 10]
    assert sum(merged, []) == lines_of(paths)


def test_a_range_that_kills_its_payload_costs_only_itself(pool):
    each = '[ $first = 31 ] && { echo "segmentation violation" >&2; exit 139; }'
    each += '; [ $first = 71 ] && { echo "failed $id bad track, 2nd try" >&3; continue; }'
    keys = {"nEventsPerWorker": 10, "nEventsPerJob": 100, "maxAttempt": 2, "skipScout": True}
    paths, task = drawer(pool, "poison", 1, 100, each, logs=["*.log"], **keys)
    assert task.wait("finished")["UnitsDone"] == 80
    failed = task.ads("failures")
    failures = [(ad["FirstEvent"], ad["LastEvent"], ad["Reason"].split(": ")[-1]) for ad in failed]
    assert failures == [(31, 40, "segmentation violation"), (71, 80, "bad track, 2nd try")]
    [merged] = task.outputs()
    every = lines_of(paths)
    assert merged.read_text().split() == every[:30] + every[40:70] + every[80:]
    workers = [job for job in task.ads("jobs") if job["Role"] == "ordinary"]
    assert sum(job["Events"] for job in workers) == 80
    for job in (job for job in workers if job["Outcome"] == "done"):
        log = task.directory / "logs" / f"poison.{job['Serial']:06}" / "worker.log"
        assert log.read_text() == f"worker {job['Serial']:06}\n"


def test_a_worker_whose_ranges_all_fail_says_so(pool):
    keys = {"nEventsPerWorker": 1, "maxAttempt": 1, "skipScout": True}
    _, task = drawer(pool, "barren", 1, 1, 'echo "failed $id no tracks" >&3; continue', **keys)
    assert task.wait("failed")["LastFailure"].endswith(": it finished no range: no tracks")


def test_a_payload_that_never_asks_stops_its_task(pool):
    script = "echo hello >&3; read answer <&3"
    task = Task(pool, "mute", script, nEvents=9, nEventsPerWorker=1, skipScout=True)
    assert 'the payload said "hello"' in task.wait("exhausted")["Reason"]
    task.do("kill")


def test_a_task_advances_while_its_jumbo_job_waits(pool):
    keys = {"nEventsPerWorker": 10, "nEventsPerJob": 50, "nJumboJobs": 1, "jumboCoreCount": 1000}
    paths, task = drawer(pool, "patient", 2, 100, skipScout=True, **keys)
    task.wait()
    assert task.lines() == lines_of(paths)
    assert "jumbo" not in {job["Role"] for job in task.ads("jobs")}
    assert [ad["RequestCpus"] for ad in pool.history("-constraint", 'TaskRole == "jumbo"')][0] == 1000


def test_payloads_stop_a_lead_time_before_a_deadline(pool):
    gate = pool.work / "deadline" / "go"
    keys = {"nEventsPerWorker": 1, "nEventsPerJob": 5000, "skipScout": True, "leadTime": 7200}
    _, task = drawer(pool, "deadline", 1, 5000, f"until test -e {gate}; do sleep 0.05; done", **keys)
    wait_for(lambda: task.show()["UnitsHeld"] > 0)
    pool.croft("drain", "-deadline", "1h", pool.status()[0]["Machine"])
    gate.touch()
    wait_for(lambda: task.ads("jobs"), "the worker's end")
    task.wait_for(JobsRunning=0, JobsWaiting=1)
    [worker] = task.ads("jobs")
    assert worker["Outcome"] == "done" and 0 < worker["Events"] == task.show()["UnitsDone"] < 100
    task.do("kill")
    pool.croft("drain", "-cancel", pool.status()[0]["Machine"])


def test_an_eviction_loses_only_the_range_in_hand(pool):
    folder = pool.work / "evicted"
    each = f"echo $first >> {folder}/begun; [ $first = 51 ] && mkdir {folder}/stuck && exec sleep 1000"
    keys = {"nEventsPerWorker": 10, "nEventsPerJob": 100, "maxAttempt": 1, "skipScout": True}
    paths, task = drawer(pool, "evicted", 1, 100, each, **keys)
    wait_for((folder / "stuck").exists)
    pool.croft("drain", "-quick", "-resume-on-completion", pool.status()[0]["Machine"])
    assert task.wait()["JobsFailed"] == 0
    assert (folder / "begun").read_text().split() == "1 11 21 31 41 51 51 61 71 81 91".split()
    workers = [(job["Outcome"], job["Events"]) for job in task.ads("jobs")[:2]]
    assert workers == [("evicted", 50), ("done", 50)]
    assert task.lines() == lines_of(paths)


def kill_one_of(pool, folder, which, rng):
    """A payload, or its pilot. A pid counts only while it works in this pool's scratch space."""
    pids = [int(path.name.split(".")[which]) for path in folder.glob("pid.*")]
    for pid in rng.sample(pids, len(pids)):
        try:
            if Path(f"/proc/{pid}/cwd").readlink().is_relative_to(pool.directory):
                os.kill(pid, signal.SIGKILL)
                return True
        except OSError:
            continue
    return False


def restart_startd(node):
    startd = node.daemons.pop()
    startd.kill()
    startd.wait()
    node.daemons.append(subprocess.Popen(startd.args, env=environment(), stdin=subprocess.DEVNULL))
    return True


@pytest.mark.long
def test_every_event_is_merged_exactly_once_whatever_is_killed(tmp_path):
    seed = int(os.environ.get("CROFT_SEED", random.randrange(10**6)))
    print(f"CROFT_SEED={seed}", file=sys.stderr)
    rng = random.Random(seed)
    with Pool(tmp_path, QUICK + "QUARANTINE_FAILURES = 0") as pool:
        nodes = [pool.add_node(name, QUICK + "NUM_CPUS = 6") for name in ("n1.test", "n2.test")]
        for node in nodes:
            node.start()
        wait_for(lambda: len(pool.status()) == 3)
        keys = {"nEventsPerWorker": 100, "nEventsPerJob": 2000, "nJumboJobs": 2, "jumboCoreCount": 3}
        paths, task = drawer(pool, "storm", 16, 6250, "sleep 0.02", nScouts=2, **keys)
        folder = pool.work / "storm"
        blows = {
            "payload": lambda: kill_one_of(pool, folder, 1, rng),
            "pilot": lambda: kill_one_of(pool, folder, 2, rng),
            "startd": lambda: restart_startd(rng.choice(nodes)),
            "negotiator": lambda: pool.crash_and_restart("negotiator") or True,
        }
        struck = []
        while (done := task.show()["UnitsDone"]) < 100_000:
            for name in rng.sample(list(blows), len(blows)):
                done = min(done + rng.randrange(100, 2000), 100_000)
                wait_for(lambda: task.show()["UnitsDone"] >= done)
                struck += [name] if blows[name]() else []
        ad = task.wait()
        assert all(struck.count(name) >= 2 for name in blows), struck
        assert ad["JobsFailed"] >= 2
        assert task.lines() == lines_of(paths) and len(set(task.lines())) == 100_000
        assert [len(path.read_text().split()) for path in task.outputs()] == [2000] * 50
        events = {role: 0 for role in ("scout", "ordinary", "jumbo", "merge", "close")}
        for job in task.ads("jobs"):
            events[job["Role"]] += job["Events"]
        assert events["jumbo"] > 0 < events["ordinary"]
        assert events["scout"] + events["ordinary"] + events["jumbo"] == 100_000


def test_the_example_task_is_sound(pool):
    write_files(pool, "data", 1, 1000)
    for name in ("events.json", "worker.py"):
        shutil.copy(EXAMPLES / name, pool.work)
    pool.croft("task", "submit", "events.json")
    pool.croft("task", "wait", "events")
    assert lines_of((pool.work / "events.out").iterdir()) == lines_of((pool.work / "data").iterdir())
