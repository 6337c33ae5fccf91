"""The startd's policy, on real processes and in the simulator."""

import csv
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from harness import croft
from pool import EVICTED, EXECUTE, HELD, HOLD, SUBMIT, TERMINATED, Pool, events, is_alive, wait_for
from test_startd import AWAIT_GO, await_files, kill

SUSPENDED, UNSUSPENDED = 10, 11
BRISK = "POLLING_INTERVAL = 0.1\n"
# A job trips these by filling its scratch directory, and then the test can empty it.
BULKY = "DiskUsage > 1000"
SWELL = "head -c 2000000 /dev/urandom >$TMPDIR/bulk"


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def await_activity(pool, state, activity):
    wait_for(lambda: (state, activity) in [(ad["State"], ad["Activity"]) for ad in pool.status()])


def await_events(pool, kinds):
    wait_for(lambda: events(pool.work / "log") == {"1.0": kinds}, kinds)


def test_eviction_is_soft_then_hard_and_the_lost_work_is_counted(tmp_path):
    policy = f"PREEMPT = {BULKY}\nKILL = DiskUsage < 1000\nMachineMaxVacateTime = 300 * Cpus"
    with Pool(tmp_path, BRISK + policy) as pool:
        pool.script("job.sh", f"""
            test -e warned && exit 5
            trap 'echo $$ $TMPDIR >warned' TERM
            {SWELL}
            while true; do sleep 0.05; done""")
        pool.submit("executable = job.sh\nlog = log\nrequest_cpus = 2\nqueue")
        pid, scratch = await_files(pool, "warned")[0].split()
        await_activity(pool, "Preempting", "Vacating")
        assert "Vacating" in pool.croft("status").stdout
        (running,) = pool.q()
        since = running["JobCurrentStartExecutingDate"]
        wait_for(lambda: pool.status()[0]["MyCurrentTime"] > since, "a second's work to lose")
        assert is_alive(pid)
        Path(scratch, "bulk").unlink()

        await_events(pool, [SUBMIT, EXECUTE, EVICTED, EXECUTE, TERMINATED])
        assert not is_alive(pid)
        (job,) = pool.history()
        assert (job["ExitCode"], job["NumVacates"]) == (5, 1)
        assert job["VacateReason"] == "the machine's PREEMPT is true"
        lost = job["LastVacateTime"] - since
        assert job["RemoteWallClockTime"] - job["CommittedTime"] == lost > 0
        assert job["CumulativeSlotTime"] == 2 * job["RemoteWallClockTime"]
        assert job["CommittedSlotTime"] == 2 * job["CommittedTime"]


SUSPENDS = BRISK + f"WANT_SUSPEND = true\nSUSPEND = {BULKY}\nCONTINUE = !SUSPEND\n"


def suspend_a_job(pool):
    """Its processes, one of which has left its session, and its scratch directory."""
    pool.script("job.sh", f"""
        trap 'echo saved >last; exit' TERM
        setsid sleep 100 &
        echo $$ $! $TMPDIR >where
        {SWELL}
        {AWAIT_GO}""")
    pool.submit("executable = job.sh\nlog = log\nqueue")
    *pids, scratch = await_files(pool, "where")[0].split()
    wait_for(lambda: is_stopped(pids[1]), "the suspension")
    await_activity(pool, "Claimed", "Suspended")
    return pids, Path(scratch)


def test_suspension_outlasts_the_daemons(tmp_path):
    with Pool(tmp_path, SUSPENDS) as pool:
        pids, scratch = suspend_a_job(pool)
        (pool.work / "go").touch()
        for daemon in "startd", "keeper", "negotiator":
            kill(pool, daemon)
            pool.up()
            await_activity(pool, "Claimed", "Suspended")
            assert is_stopped(pids[1])
        since = pool.q()[0]["LastSuspensionTime"]
        wait_for(lambda: pool.status()[0]["MyCurrentTime"] > since, "a second of suspension")
        assert is_alive(pids[0])
        (scratch / "bulk").unlink()

        await_events(pool, [SUBMIT, EXECUTE, SUSPENDED, UNSUSPENDED, TERMINATED])
        (job,) = pool.history()
        assert (job["TotalSuspensions"], job["LastSuspensionTime"]) == (1, 0)
        assert job["CommittedSuspensionTime"] == job["CumulativeSuspensionTime"] > 0
        wait_for(lambda: not os.listdir(pool.directory / "spool" / "keeper"), "an empty spool")


@pytest.mark.parametrize("cause", ["removal", "shutdown"])
def test_a_suspended_job_takes_its_soft_signal(tmp_path, cause):
    with Pool(tmp_path, SUSPENDS) as pool:
        suspend_a_job(pool)
        if cause == "removal":
            pool.croft("rm", 1)
        else:
            pool.kill("keeper", signal.SIGTERM)
        assert await_files(pool, "last") == ["saved"]


def test_jobs_are_held_for_memory_and_for_time(tmp_path):
    policy = "MachineMaxVacateTime = 0.2\nuse POLICY : Hold_If_Memory_Exceeded"
    with Pool(tmp_path, BRISK + policy) as pool:
        greed = "import time; kept = b'x' * (140 << 20); time.sleep(100)"
        pool.script("fat.sh", f'{sys.executable} -c "{greed}" & wait')
        pool.script("slow.sh", "trap '' TERM; sleep 100")
        pool.submit("executable = fat.sh\nrequest_memory = 128\nlog = log\nqueue")
        pool.submit("executable = slow.sh\nrequest_memory = 128\nallowed_job_duration = 1\nqueue")
        wait_for(lambda: pool.states() == {"1.0": HELD, "2.0": HELD}, "both holds")
        fat, slow = pool.q()
        assert (fat["HoldReasonCode"], fat["HoldReasonSubCode"]) == (21, 102)
        assert fat["MemoryUsage"] > 128
        assert slow["HoldReasonCode"] == 46
        assert slow["HoldReason"] == "the job exceeded its allowed job duration of 1 s"
        await_events(pool, [SUBMIT, EXECUTE, EVICTED, HOLD])


@pytest.fixture
def replay(tmp_path):
    """Runs jobs of these lengths from time 1000, and gives the counts and each stay."""

    def run(policy, lengths, *options, more=""):
        (tmp_path / "config").write_text(policy + "\n")
        (tmp_path / "farm").write_text("1 machine of 8 cores\n")
        (tmp_path / "jobs").write_text("".join(
            f"ClusterId = {number}\nQDate = 1000\nRemoteWallClockTime = {length}\n{more}\n\n"
            for number, length in enumerate(lengths, 1)))
        said = croft("simulate", "--json", "--config", "config", "--machines", "farm", "--history",
                     "jobs", "--trace", "trace", *options, cwd=tmp_path)
        with open(tmp_path / "trace", newline="") as file:
            stays = [(row["job"], row["end"], row["outcome"]) for row in csv.DictReader(file)]
        return json.loads(said.stdout)[0]["all"], stays

    return run


def test_a_simulated_job_is_held_only_past_its_duration(replay):
    counts, stays = replay("", [60, 61, 500], more="AllowedJobDuration = 60")
    assert stays == [("1.0", "1060", "completed"), ("2.0", "1061", "held"), ("3.0", "1061", "held")]
    assert (counts["held"], counts["waiting_at_end"], counts["lost_core_s"]) == (2, 0, 122)


def test_a_replayed_job_is_not_held_for_the_sum_of_its_runs(replay):
    counts, _ = replay("", [100], more="AllowedJobDuration = 60\nNumJobStarts = 2")
    assert counts["completed"] == 1


def test_a_simulated_job_makes_no_progress_while_suspended(replay):
    policy = "WANT_SUSPEND = true\nSUSPEND = time() == 1050\nCONTINUE = time() >= 1350"
    assert replay(policy, [100])[1] == [("1.0", "1400", "completed")]


@pytest.mark.parametrize(
    "policy, evictions",
    [("PREEMPT = true", 9), ("WANT_SUSPEND = true\nSUSPEND = true\nCONTINUE = false", 0)],
)
def test_a_run_ends_although_the_policy_lets_no_job_finish(replay, policy, evictions):
    counts, _ = replay(policy, [100])
    assert (counts["completed"], counts["abandoned"], counts["evictions"]) == (0, 1, evictions)
    counts, _ = replay(policy, [100], "--duration=10m")
    assert (counts["completed"], counts["abandoned"]) == (0, 0)
