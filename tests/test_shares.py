"""Shares by shape and quotas that follow demand, as `negotiate` and `simulate` show them."""

import pytest

from harness import croft
from test_negotiate import Cycle, claimed, jobs, machine
from test_simulate import named, simulate

SHAPES = """
GROUP_NAMES = a, b
GROUP_ACCEPT_SURPLUS = true
GROUP_QUOTA_DYNAMIC_a = 0.5
GROUP_QUOTA_DYNAMIC_b = 0.5
JOB_SHAPE_wide = RequestCpus >= 8
JOB_SHAPE_merge = RACF_Group == "merge"
"""
FOLLOWING = """
GROUP_NAMES = a, b
GROUP_QUOTA_a = 50
GROUP_QUOTA_b = 50
GROUP_QUOTA_MIN_a = 20
GROUP_QUOTA_MIN_b = 20
GROUP_DEMAND_HALFLIFE = 60
"""


def refusal(folder, config):
    (folder / "config").write_text(config)
    nothing = "--machines", "/dev/null", "--jobs", "/dev/null"
    return croft("negotiate", "--config", folder / "config", *nothing, status=1).stderr


def simulated_shares(folder, config, feeder):
    for name, text in ("config", config), ("farm", "10 machines of 10 cores\n"), ("feeder", feeder):
        (folder / name).write_text(text)
    files = "--config", folder / "config", "--machines", folder / "farm", "--feeder", folder / "feeder"
    (run,) = simulate(*files, "--duration", "4h")
    shares = {name: group["share"] for name, group in named(run["groups"]).items()}
    return shares, [queue["share"] for queue in run["queues"]]


def test_a_simulated_group_is_divided_by_shape(tmp_path):
    feeder = "a 100 600 200 merge 1\na 100 300 100 reco 1\nb 100 300 100 merge 1\n"
    groups, queues = simulated_shares(tmp_path, SHAPES + "GROUP_SHAPE_SHARES_a = merge 20%", feeder)
    assert queues == pytest.approx([0.1, 0.4, 0.5], abs=0.005)
    expected = {"<none>": 0, "a": 0, "a/merge": 0.1, "a/other": 0.4, "b": 0.5}
    assert groups == pytest.approx(expected, abs=0.005)


def test_claimed_slots_count_towards_their_shape(tmp_path):
    slots = [claimed("c", "a.user1", 8), machine("m", 32)]
    queue = jobs(40, "a.user1") + jobs(5, "a.user1", RequestCpus=8)
    groups = Cycle(tmp_path, slots, queue, SHAPES + "GROUP_SHAPE_SHARES_a = wide 40%").groups
    columns = "quota", "allocation", "in_use", "matches"
    assert [groups["a/wide"][column] for column in columns] == [8, 16, 16, 1]
    assert [groups["a/other"][column] for column in columns] == [12, 24, 24, 24]


def test_shapes_keep_their_groups_place_and_priority_factor(tmp_path):
    config = SHAPES + 'GROUP_SHAPE_SHARES_b = wide 50%\nGROUP_SORT_EXPR = AccountingGroup == "b" ? 1 : 2'
    cycle = Cycle(tmp_path, [machine("m", 4)], jobs(2, "a.u") + jobs(2, "b.u"), config)
    assert cycle.order == [3, 4, 1, 2]

    config = "GROUP_NAMES = a\nGROUP_AUTOREGROUP = true\nGROUP_PRIO_FACTOR_a = 3000\n"
    config += "JOB_SHAPE_any = true\nGROUP_SHAPE_SHARES_a = any 100%"
    cycle = Cycle(tmp_path, [machine("m", 40)], jobs(40, "a.u") + jobs(40, "u"), config)
    assert cycle.users == {"a.u": 10, "u": 30}


@pytest.mark.parametrize(
    "shares, complaint",
    [
        ("wide", '"wide" is not a shape and its share'),
        ("wide 40", "40 is not a share from 0 to 1"),
        ("wide lots", '"lots" is not a number'),
        ("wide 60%, merge 0.5", "the shares add up to 110%"),
        ("wide 10%, WIDE 10%", "WIDE is listed twice"),
        ("tall 10%", "JOB_SHAPE_tall is not set"),
        ("other 10%", '"other" stands for the jobs of no listed shape'),
    ],
)
def test_faulty_shares_are_refused(tmp_path, shares, complaint):
    said = refusal(tmp_path, f"GROUP_SHAPE_SHARES_a = {shares}\n{SHAPES}")
    assert f"config:1: GROUP_SHAPE_SHARES_a: {complaint}" in said


def test_simulated_quotas_follow_the_queues(tmp_path):
    """For two hours a has 300 jobs waiting to b's 100; then a runs dry, and b has its 80."""
    feeder = "queue num_idle avg_runtime splay active\na 300 60 20 0-2h\nb 100 60 20 -\n"
    groups, _ = simulated_shares(tmp_path, FOLLOWING, feeder)
    assert [groups["a"], groups["b"]] == pytest.approx([0.75 / 2, (0.25 + 0.8) / 2], abs=0.025)


def test_one_cycle_goes_by_the_present_demand(tmp_path):
    cycle = Cycle(tmp_path, [machine("m", 100)], jobs(140, "a.u") + jobs(60, "b.u"), FOLLOWING)
    assert cycle.users == {"a.u": 70, "b.u": 30}


@pytest.mark.parametrize(
    "bound, complaint",
    [
        ("MIN_a = 0.6", "MIN_a: 0.6 is more than the group's quota of 0.5"),
        ("MAX_a = 0.4", "MAX_a: 0.4 is less than the group's quota of 0.5"),
        ("MAX_a = 60", "MAX_a: 60 is more than 1, and the group's quota is a fraction"),
    ],
)
def test_faulty_bounds_are_refused(tmp_path, bound, complaint):
    assert f"config:1: GROUP_QUOTA_{complaint}" in refusal(tmp_path, f"GROUP_QUOTA_{bound}\n{SHAPES}")
