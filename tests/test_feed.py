"""`croft feed` against live pools."""

import csv
import re
import signal
import subprocess
from collections import Counter
from contextlib import contextmanager

import pytest

from harness import CROFT, croft, environment
from pool import HELD, IDLE, REMOVED, RUNNING, Pool, is_alive, job_id, wait_for

HEADER = "# Queue num_idle avg_runtime splay racf weight_string\n"
SLEEPER = "executable = /bin/sleep\narguments = 1000\n"


@pytest.fixture
def pool(tmp_path):
    with Pool(tmp_path) as pool:
        yield pool


@contextmanager
def feeding(pool, rows, *options, name="feeder"):
    """Yield a running `croft feed`, whose messages go to the file `feeder.said`."""
    table, said = pool.work / f"{name}.txt", pool.work / f"{name}.err"
    table.write_text(HEADER + rows)
    with said.open("w") as stderr, subprocess.Popen(
        [CROFT, "feed", table, *map(str, options)],
        env=environment(**pool.env),
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
    ) as feeder:
        feeder.said = said
        try:
            yield feeder
        finally:
            feeder.kill()


def finish(feeder, how=None):
    """Return the number of jobs submitted, and of those removed."""
    if how:
        feeder.send_signal(how)
    out, _ = feeder.communicate(timeout=120)
    assert feeder.returncode == 0, feeder.said.read_text()
    return tuple(map(int, re.search(r"(\d+) job\(s\) submitted, (\d+) removed", out).groups()))


def census(pool):
    ads = pool.q("-attributes", "RACF_Group,JobStatus")
    return Counter((ad.get("RACF_Group"), ad["JobStatus"]) for ad in ads)


def await_census(pool, wanted):
    wait_for(lambda: census(pool) == wanted, wanted)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_keeps_jobs_idle_and_removes_only_its_own_idle_ones(pool, how):
    pool.submit(SLEEPER + "requirements = false\nqueue")
    with feeding(pool, "group_a 3 1000 0 mine 2\n") as feeder:
        await_census(pool, {("mine", RUNNING): 2, ("mine", IDLE): 3, (None, IDLE): 1})
        with feeding(pool, "group_a 2 1000 0 other 2\n", name="other") as other:
            wait_for(lambda: census(pool)["other", IDLE] == 2)
            assert finish(feeder, how) == (5, 3)
            await_census(pool, {("mine", RUNNING): 2, ("other", IDLE): 2, (None, IDLE): 1})
            assert finish(other, how) == (2, 2)
    job = pool.q("-constraint", f"JobStatus == {RUNNING}")[0]
    assert (job["AcctGroup"], job["RequestCpus"], job["Args"]) == ("group_a", 2, "1000.000")


def test_the_time_scale_shortens_jobs_and_the_duration(pool):
    with feeding(pool, "q 2 600 0 x 1\n", "--time-scale", 3600, "--duration", "1h") as feeder:
        submitted, removed = finish(feeder)
    pool.wait_until_empty()
    jobs = pool.history()
    assert len(jobs) == submitted >= 2
    assert sum(job["JobStatus"] == REMOVED for job in jobs) == removed
    assert {job["Args"] for job in jobs} == {"0.167"}
    assert all(job["ExitCode"] == 0 for job in jobs if job["JobStatus"] != REMOVED)


def kill_negotiator(pool):
    pid = pool.pid("negotiator")
    pool.kill("negotiator")
    wait_for(lambda: not is_alive(pid))


def test_it_outlasts_the_negotiator(pool):
    full = {("x", RUNNING): 1, ("x", IDLE): 2}
    with feeding(pool, "q 2 10000 0 x 4\n", "--time-scale", 10) as feeder:
        await_census(pool, full)
        kill_negotiator(pool)
        wait_for(lambda: "waiting for the negotiator to come back" in feeder.said.read_text())
        pool.up()
        pool.croft("rm", job_id(pool.q("-constraint", f"JobStatus == {IDLE}")[0]))
        await_census(pool, full)

        kill_negotiator(pool)
        feeder.terminate()
        wait_for(lambda: "croft rm -constraint 'FeederRun ==" in feeder.said.read_text())
        pool.up()
        assert finish(feeder)[1] == 2
    await_census(pool, {("x", RUNNING): 1})


def test_held_jobs_are_neither_replaced_nor_removed(pool):
    with feeding(pool, "q 2 10000 0 x 4\n", "--time-scale", 10) as feeder:
        await_census(pool, {("x", RUNNING): 1, ("x", IDLE): 2})
        held, removed = pool.q("-constraint", f"JobStatus == {IDLE}")
        pool.croft("hold", job_id(held))
        pool.croft("rm", job_id(removed))
        await_census(pool, {("x", RUNNING): 1, ("x", HELD): 1, ("x", IDLE): 1})
        assert finish(feeder, signal.SIGTERM) == (4, 1)
    await_census(pool, {("x", RUNNING): 1, ("x", HELD): 1})


def test_jobs_too_large_for_every_slot_are_reported_and_left_out(pool):
    with feeding(pool, "mixed 3 10000 0 m 4,8\nhuge 2 10000 0 h 16\n", "--time-scale", 10) as feeder:
        await_census(pool, {("m", RUNNING): 1, ("m", IDLE): 3})
        assert finish(feeder, signal.SIGTERM) == (4, 3)
    warnings = re.findall(r"(\w+): no slot is large enough for its (\d+)-", feeder.said.read_text())
    assert sorted(warnings) == [("huge", "16"), ("mixed", "8")]


def test_a_pool_that_refuses_the_jobs_ends_the_run(tmp_path):
    with Pool(tmp_path, "MAX_JOBS_PER_SUBMISSION = 2") as pool:
        done = pool.croft("feed", "-", "--time-scale", 50, stdin="q 3 60 0 x 1\n", status=1)
    assert "the pool does not take the jobs: more than 2 jobs at once" in done.stderr


def test_bad_input_and_usage(tmp_path):
    (tmp_path / "table").write_text(HEADER + "q 1 60 0 x 1\nq some 60 0 x 1\n")
    (tmp_path / "config").write_text(f"LOCAL_DIR = {tmp_path}\nRUN = {tmp_path}\n")

    def feed(*arguments, **options):
        return croft("feed", "--config", "config", *arguments, cwd=tmp_path, **options).stderr

    assert feed("table", status=1).startswith("table:3: num_idle:")
    assert "no negotiator answers" in feed("-", stdin="q 1 60 0 x 1\n", status=1)
    with_files = "queue num_idle avg_runtime files\nq 1 60 -\nq 1 60 2\n"
    assert ":3: files: only `croft simulate`" in feed("-", stdin=with_files, status=1)
    assert "one feeder table" in feed(status=2)
    for option, value in ("--time-scale", "0"), ("--time-scale", "nan"), ("--duration", "soon"):
        assert f'{option}: "{value}"' in feed("table", option, value, status=2)


GROUPS = """
GROUP_NAMES = group_a, group_b, group_c
GROUP_QUOTA_DYNAMIC_group_a = 0.5
GROUP_QUOTA_DYNAMIC_group_b = 0.3
GROUP_QUOTA_DYNAMIC_group_c = 0.2
GROUP_ACCEPT_SURPLUS = True
"""
ROWS = "group_a 10 200 60 a 1,1,2\ngroup_b 10 300 100 b 1\ngroup_c 10 150 50 c 1\n"
SHARE_TOLERANCE = 0.05


def shares(jobs):
    """From (feeder row, cores, seconds) for each job."""
    used = Counter()
    for row, cores, seconds in jobs:
        used[int(row)] += int(cores) * float(seconds)
    return {row: amount / used.total() for row, amount in used.items()}


@pytest.mark.long
def test_live_and_simulated_shares_agree(tmp_path):
    """Over the same number of jobs, each group's share of the core time is within five points.

    Jobs sleep for seconds and queues are deep, so that a slow machine changes little."""
    with Pool(tmp_path, GROUPS + "NUM_CPUS = 20") as pool:
        with feeding(pool, ROWS, "--time-scale", 100, "--seed", 5) as feeder:
            wait_for(lambda: len(pool.history("-attributes", "ProcId")) >= 70, "70 finished jobs")
            finish(feeder, signal.SIGTERM)
        pool.wait_until_empty()
        ran = pool.history("-constraint", f"JobStatus != {REMOVED}")
    live = shares((job["FeederRow"], job["RequestCpus"], job["Args"]) for job in ran)

    (tmp_path / "config").write_text(GROUPS)
    croft(
        *("simulate", "--config", "config", "--feeder", pool.work / "feeder.txt", "--seed", 5),
        *("--machines", "1 machine of 20 cores", "--duration", "2h", "--trace", "trace.csv"),
        cwd=tmp_path,
    )
    with (tmp_path / "trace.csv").open() as trace:
        first = sorted(csv.DictReader(trace), key=lambda stay: int(stay["start"]))[: len(ran)]
    simulated = shares(
        (stay["job"].split(".")[0], stay["cpus"], int(stay["end"]) - int(stay["start"]))
        for stay in first
    )
    assert live == pytest.approx(simulated, abs=SHARE_TOLERANCE)
