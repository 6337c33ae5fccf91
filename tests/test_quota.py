"""`croft quota` on a live pool."""

import pytest

from harness import croft
from pool import Pool, wait_for

GROUPS = """
NUM_CPUS = 10
GROUP_NAMES = a, b, c, a.x
GROUP_QUOTA_a = 2
GROUP_QUOTA_DYNAMIC_a.x = 0.5
GROUP_QUOTA_b = 4
GROUP_QUOTA_c = 4
GROUP_QUOTA_MIN_b = 1
GROUP_QUOTA_MAX_b = 6
GROUP_QUOTA_MIN_c = 1
GROUP_DEMAND_HALFLIFE = 0
JOB_SHAPE_fat = RequestMemory > 1000
GROUP_SHAPE_SHARES_b = fat 25%
"""


@pytest.fixture
def pool(tmp_path):
    with Pool(tmp_path, GROUPS) as started:
        yield started


def groups(pool, *arguments):
    return {ad["Name"]: ad for ad in pool.ads("quota", *arguments)}


def test_changes_start_jobs_and_survive_a_crash(pool):
    pool.submit("executable = /bin/sleep\narguments = 600\naccounting_group = a\nqueue 5")
    pool.wait_until_running(2)
    assert pool.croft("quota", "set", "a", "3").stdout == "a: the quota is 3 in slot weight\n"
    pool.wait_until_running(3)
    pool.croft("quota", "set", "a.x", "100%")
    pool.croft("quota", "surplus", "a", "yes")
    pool.wait_until_running(5)
    pool.croft("quota", "demand", "b", "50", "--for", "2h")

    pool.crash_and_restart("negotiator")
    assert pool.croft("quota").stdout.splitlines() == [
        "GROUP        QUOTA  ALLOCATION  IN_USE  DEMAND  ANNOUNCED  SURPLUS  RULE",
        "<none>       10.00        5.00    5.00   55.00      50.00  yes      the pool",
        "  a           3.00        5.00    5.00    5.00       0.00  yes*     3* (configured: 2)",
        "    a.x       3.00        0.00    0.00    0.00       0.00  no       100%* (configured: 50%)",
        "  b           6.00        0.00    0.00   50.00      50.00  no       4, from 1 to 6",
        "    b/fat     1.50        0.00    0.00    0.00       0.00  yes      25%",
        "    b/other   4.50        0.00    0.00    0.00       0.00  yes      75%",
        "  c           2.00        0.00    0.00    0.00       0.00  no       4, from 1 up",
        "",
        "* Set at run time; 'croft quota reset GROUP' goes back to the configuration.",
    ]
    left = int(pool.croft("quota", "b", "-limit", 1, "-af", "AnnouncedUntil - time()").stdout)
    assert 3600 < left <= 7200

    pool.croft("quota", "reset", "a", "surplus")
    assert pool.croft("quota", "A", "-af", "Name", "Quota", "AcceptSurplus").stdout.split() == [
        *("a", "3.0", "false", "a.x", "3.0", "false")
    ]
    pool.croft("quota", "reset", "a")
    pool.croft("quota", "reset", "a.x", "quota")
    pool.croft("quota", "demand", "b", "0")
    quotas = {name: ad["Quota"] for name, ad in groups(pool, "-constraint", "!AcceptSurplus").items()}
    assert quotas == {"a": 2, "a.x": 1, "b": 4, "c": 4}
    assert "set the quota of a to 3\n" in (pool.directory / "log" / "NegotiatorLog").read_text()


def test_an_announcement_expires_by_itself(pool):
    pool.croft("quota", "demand", "c", "50", "--for", "1")
    wait_for(lambda: groups(pool)["c"]["Quota"] == 4)
    pool.croft("quota", "demand", "c", "50")
    assert groups(pool)["c"]["Quota"] == 7


def test_the_pool_refuses_what_it_cannot_do(pool):
    assert "has no group d" in pool.croft("quota", "d", status=1).stderr
    assert "has no group b/fat" in pool.croft("quota", "set", "b/fat", "1", status=1).stderr
    assert "more than 100%" in pool.croft("quota", "set", "a", "101%", status=1).stderr


@pytest.mark.parametrize(
    "words, complaint",
    [
        ("set a", "set takes GROUP WEIGHT"),
        ("set a nan", '"nan" is not a number'),
        ("set a 4x", '"4x" is not a number'),
        ("set a 4 --json", "--json is for listing"),
        ("set a 4 --for 1h", "--for goes only with demand"),
        ("surplus a maybe", '"maybe" is not yes or no'),
        ("reset a all", '"all" is not quota or surplus'),
        ("demand a 1e99", '"1e99" is not a number from 0 to'),
        ("demand a 4 --for soon", "--for: "),
    ],
)
def test_wrong_usage(tmp_path, words, complaint):
    (tmp_path / "config").write_text(f"LOCAL_DIR = {tmp_path}\n")
    assert complaint in croft("quota", "--config", tmp_path / "config", *words.split(), status=2).stderr
