"""`croft userprio` on a live pool."""

import pytest

from harness import croft
from pool import Pool
from test_negotiate import Cycle, jobs, machine

GROUPS = "GROUP_NAMES = a\nGROUP_QUOTA_DYNAMIC_a = 1\nGROUP_PRIO_FACTOR_a = 10\n"


@pytest.fixture
def pool(tmp_path):
    with Pool(tmp_path, GROUPS) as started:
        yield started


def rows(pool, *arguments):
    return [line.split() for line in pool.croft("userprio", *arguments).stdout.splitlines()]


def test_priorities_are_shown_set_and_kept(pool):
    pool.submit(
        "executable = /bin/sleep\narguments = 600\nrequest_cpus = 2\n"
        "accounting_group = a\naccounting_group_user = user1\nqueue"
    )
    pool.wait_until_running(1)
    said = pool.croft("userprio", "-setfactor", "user2@example.org", "4").stdout
    assert said == "user2@example.org: the priority factor is 4\n"
    pool.croft("userprio", "-setprio", "a.user1", "2")
    pool.crash_and_restart("negotiator")

    heading, only = rows(pool)
    assert heading == "USER PRIORITY FACTOR IN_USE USAGE_HOURS LAST_USED".split()
    assert only[:4] == ["a.user1", "20.00", "10.00", "2.00"]
    assert [row[:4] for row in rows(pool, "-all", "-allusers")] == [
        ["USER", "PRIORITY", "REAL", "FACTOR"],
        ["user2", "2.00", "0.50", "4.00"],
        ["a.user1", "20.00", "2.00", "10.00"],
    ]
    assert rows(pool, "user2", "-af", "Name", "Priority") == [["user2", "2.0"]]
    assert rows(pool, "-allusers", "-constraint", "ResourcesUsed > 0", "-af", "Name") == [["a.user1"]]

    pool.croft("rm", "-all")
    pool.wait_until_empty()
    (before,) = pool.ads("userprio")
    assert before["WeightedAccumulatedUsage"] == pytest.approx(2 * before["AccumulatedUsage"])
    assert before["AccumulatedUsage"] > 0
    pool.croft("userprio", "-resetusage", "a.user1")
    pool.croft("userprio", "-delete", "user2")
    assert rows(pool, "-allusers", "-af", "Name", "AccumulatedUsage") == [["a.user1", "0.0"]]
    assert "no record of a submitter" in pool.croft("userprio", "-delete", "user2", status=1).stderr
    assert "less than 1" in pool.croft("userprio", "-setfactor", "user2", "0", status=1).stderr


def test_a_dump_steers_an_offline_cycle(pool, tmp_path):
    pool.croft("userprio", "-setprio", "user1", "30")
    pool.croft("userprio", "-setprio", "user2", "100")
    pool.croft("userprio", "-setfactor", "user2", "100")
    (tmp_path / "priorities").write_text(pool.croft("userprio", "-allusers", "-long").stdout)
    queue = jobs(40, "user1") + jobs(40, "user2")
    cycle = Cycle(tmp_path, [machine("m", 40)], queue, options=("--priorities", tmp_path / "priorities"))
    assert cycle.users == {"user1": 10, "user2": 30}


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("-setprio user1", "--setprio takes one user and one number"),
        ("-setfactor user1 inf", '"inf" is not a number'),
        ("-delete user1 user2", "--delete takes one user"),
        ("-delete user1 -delete user2", "only one change"),
        ("-delete user1 -allusers", "are for listing"),
        ("-delete user1 -constraint false", "--constraint is for listing"),
    ],
)
def test_wrong_usage(tmp_path, words, complaint):
    (tmp_path / "config").write_text(f"LOCAL_DIR = {tmp_path}\n")
    said = croft("userprio", "--config", tmp_path / "config", *words.split(), status=2).stderr
    assert complaint in said
