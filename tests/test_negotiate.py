"""`croft negotiate`: one cycle of the real core over ads, judged by its trace."""

import csv
import json
import subprocess
import sys
from collections import Counter

import pytest

from harness import CROFT, PUBLIC, TESTS, croft, environment

NOW = 1_800_000_000
SAMPLES = TESTS / "samples"
OSPOOL = PUBLIC / "ospool"
QUOTA_CASES = (TESTS / "conformance" / "quota" / "cases.jsonl").read_text().splitlines()


def machine(name, cpus=8, **attributes):
    return {
        "MyType": '"Machine"',
        "Name": f'"slot1@{name}"',
        "Machine": f'"{name}"',
        "State": '"Unclaimed"',
        "PartitionableSlot": "true",
        "Cpus": cpus,
        "Memory": 2048 * cpus,
        "Disk": 10**8,
        "Requirements": "true",
    } | attributes


def claimed(name, user, cpus=1, **attributes):
    in_use = {"State": '"Claimed"', "PartitionableSlot": "false", "AccountingGroup": f'"{user}@x.org"'}
    return machine(name, cpus, **in_use | attributes)


def jobs(count, user="user1", **attributes):
    ad = {"MyType": '"Job"', "AccountingGroup": f'"{user}"', "RequestCpus": 1, "RequestMemory": 128}
    return [ad | {"JobStatus": 1, "Requirements": "true", "QDate": NOW} | attributes] * count


def write_ads(path, ads):
    path.write_text("\n".join("".join(f"{k} = {v}\n" for k, v in ad.items()) for ad in ads))
    return path


def read_trace(path):
    with path.open(newline="") as trace:
        return list(csv.DictReader(trace))


class Cycle:
    def __init__(self, folder, machines, queue, config="", options=()):
        self.queue = [ad | {"ClusterId": n, "ProcId": 0} for n, ad in enumerate(queue, 1)]
        (folder / "config").write_text(config)
        done = croft(
            *("negotiate", "--json", "--now", NOW, "--config", folder / "config", *options),
            *("--machines", write_ads(folder / "machines.ads", machines)),
            *("--jobs", write_ads(folder / "jobs.ads", self.queue)),
            *("--trace", folder / "trace.csv"),
        )
        self.groups = {row["group"]: row for row in json.loads(done.stdout)}
        self.rows = read_trace(folder / "trace.csv")
        self.order = [int(row["job"].split(".")[0]) for row in self.rows]
        self.machines = [row["machine"] for row in self.rows]
        self.users = Counter(self.queue[n - 1]["AccountingGroup"].strip('"') for n in self.order)


@pytest.fixture
def cycle(tmp_path):
    return lambda *arguments, **options: Cycle(tmp_path, *arguments, **options)


def within(group, ancestor):
    return group == ancestor or group.startswith(ancestor + ".")


@pytest.mark.parametrize("line", QUOTA_CASES, ids=map(str, range(1, len(QUOTA_CASES) + 1)))
def test_quota_conformance(cycle, line):
    case = json.loads(line)
    users = {group: "u" if group == "<none>" else f"{group}.u" for group in case["quota"]}
    result = cycle(
        [machine(f"n{i}", 20) for i in range(case["cores"] // 20)],
        [job for group, count in case["idle_jobs"].items() for job in jobs(count, users[group])],
        "\n".join(case["config"]),
    )
    started = {group: result.users[user] for group, user in users.items()}
    room = {
        capped: cap - sum(count for group, count in started.items() if within(group, capped))
        for capped, cap in case["subtree_cap"].items()
    }
    assert all(left > -1e-3 for left in room.values())
    for group, quota in case["quota"].items():
        assert result.groups[group]["quota"] == pytest.approx(quota, abs=1e-3)
        assert result.groups[group]["matches"] == started[group]
        if case["fits"]:
            assert abs(started[group] - case["allocated"][group]) <= 1
            assert result.groups[group]["allocation"] == pytest.approx(
                case["allocated"][group], abs=1e-3
            )
        waits = started[group] < case["idle_jobs"].get(group, 0)
        allowed = all(left >= 1 for capped, left in room.items() if within(group, capped))
        assert not (waits and allowed and len(result.rows) < case["cores"])


def groups(extra="", **quotas):
    names = {name.replace("_", "."): quota for name, quota in quotas.items()}
    lines = [f"GROUP_QUOTA_{name} = {quota}" for name, quota in names.items()]
    return "\n".join([f"GROUP_NAMES = {' '.join(names)}", *lines, extra])


SURPLUS = "GROUP_ACCEPT_SURPLUS = True\n"


def test_a_quota_smaller_than_a_machine_is_filled_and_not_passed(cycle):
    assert len(cycle([machine("n", 32)], jobs(5, "a.u"), groups(a=4)).rows) == 4


def test_children_never_pass_their_parents_cap(cycle):
    config = groups(SURPLUS + "GROUP_ACCEPT_SURPLUS_p = False", p=40, p_x=10, p_y=30)
    result = cycle([machine("n", 100)], jobs(90, "p.x.u") + jobs(90, "p.y.u"), config)
    assert result.users == {"p.x.u": 10, "p.y.u": 30}


def test_surplus_stays_in_the_subtree_where_it_arose(cycle):
    config = groups(SURPLUS, a=50, a_x=10, a_y=40, b=50)
    result = cycle([machine("n", 100)], jobs(30, "a.x.u") + jobs(200, "b.u"), config)
    assert result.users == {"a.x.u": 30, "b.u": 70}


def test_what_a_group_cannot_use_is_shared_by_quota(cycle):
    queue = jobs(99, "a.u", Requirements="false") + jobs(99, "b.u") + jobs(99, "c.u")
    result = cycle([machine("n", 100)], queue, groups(SURPLUS, a=60, b=30, c=10))
    assert result.users == {"b.u": 75, "c.u": 25}
    assert result.groups["b"]["allocation"] == 75


def test_scarce_machines_are_shared_between_equal_groups(cycle):
    farm = [machine(f"n{i}", Special=str(i < 2).lower()) for i in range(10)]
    picky = {"Requirements": "Special", "RequestCpus": 8}
    result = cycle(farm, jobs(5, "a.u", **picky) + jobs(5, "b.u", **picky), groups(a=40, b=40))
    assert result.users == {"a.u": 1, "b.u": 1}


def test_autoregroup_competes_with_ungrouped_jobs_past_its_cap(cycle):
    queue = jobs(99, "a.u") + jobs(99, "b.u") + jobs(99, "plain")
    result = cycle([machine("n", 50)], queue, groups("GROUP_AUTOREGROUP_a = True", a=10, b=10))
    assert result.users == {"a.u": 20, "b.u": 10, "plain": 20}


@pytest.mark.parametrize("first", ["a", "b"])
def test_group_sort_expr_decides_who_is_served_first(cycle, first):
    farm = [machine("good", 4, Good="true"), machine("bad", 96)]
    queue = jobs(9, "a.u", Requirements="Good") + jobs(9, "b.u", Requirements="Good")
    order = f'GROUP_SORT_EXPR = ifThenElse(AccountingGroup == "{first}", 1, 2)'
    assert cycle(farm, queue, groups(order, a=50, b=50)).users == {f"{first}.u": 4}


def test_a_job_joins_the_deepest_defined_group_whatever_its_case(cycle):
    queue = jobs(1, "A.X.undefined.u") + jobs(2, "a.x") + jobs(3, "nowhere.u")
    result = cycle([machine("n", 50)], queue, groups(a=20, a_x=10))
    assert {name: row["matches"] for name, row in result.groups.items()} == {
        "<none>": 3, "a": 2, "a.x": 1,
    }


def test_claimed_slots_count_as_usage_and_as_part_of_the_pool(cycle):
    farm = [machine("n", 14), claimed("busy", "a.u", 6)]
    config = "GROUP_NAMES = a\nGROUP_QUOTA_DYNAMIC_a = 0.5"
    result = cycle(farm, jobs(20, "a.other"), config)
    assert (result.groups["a"]["quota"], result.groups["a"]["matches"]) == (10, 4)


def test_weights_are_fractions_and_fit_does_not_depend_on_them(cycle):
    config = groups("SLOT_WEIGHT = Memory / 4096.0", a=1.5)
    assert len(cycle([machine("n", 32)], jobs(9, "a.u", RequestMemory=2048), config).rows) == 3
    free = groups("SLOT_WEIGHT = Memory / 4096", a=0)
    assert len(cycle([machine("n", 4)], jobs(9, "a.u", RequestMemory=2048), free).rows) == 4


def test_a_static_slot_runs_one_job_and_costs_its_whole_weight(cycle):
    farm = [machine(f"n{i}", 4, PartitionableSlot="false") for i in range(5)]
    result = cycle(farm, jobs(9, "a.u"), groups(a=9))
    assert result.machines == ["n0", "n1"] and result.groups["a"]["in_use"] == 8


def test_machines_fill_depth_first_unless_told_otherwise(cycle):
    farm = [machine("big", 8), machine("small", 2)]
    assert cycle(farm, jobs(4)).machines == ["small", "small", "big", "big"]
    assert cycle(farm, jobs(2), "NEGOTIATOR_POST_JOB_RANK = Cpus").machines == ["big", "big"]


def test_machine_rank_then_job_rank_then_post_job_rank(cycle):
    farm = [machine("packed", 1), machine("liked", 2), machine("eager", 1, Rank="TARGET.RequestCpus")]
    result = cycle(farm, jobs(4, Rank='Machine == "LIKED"'))
    assert result.machines == ["eager", "liked", "liked", "packed"]


def test_an_undefined_rank_is_zero(cycle):
    farm = [machine("low", 1, Speed=-1), machine("none", 2), machine("high", 1, Speed=1)]
    assert cycle(farm, jobs(4, Rank="Speed")).machines == ["high", "none", "none", "low"]


def test_requirements_hold_both_ways(cycle):
    farm = [machine("a", Requirements='TARGET.Project == "x"'), machine("b", Requirements="Missing")]
    queue = jobs(1, Project='"y"') + jobs(1, Project='"x"', Requirements='Machine != "a"')
    assert cycle(farm, queue + jobs(1, Project='"x"')).order == [3]


def test_requirements_see_the_slot_as_it_shrinks(cycle):
    queue = jobs(1, Requirements="Cpus <= 4") + jobs(1, RequestCpus=4)
    assert cycle([machine("n", 8)], queue).order == [2, 1]


def test_requests_are_rounded_but_never_beyond_what_is_left(cycle):
    result = cycle([machine("n", Memory=350)], jobs(9, RequestMemory=90))
    assert [row["memory"] for row in result.rows] == ["128", "128", "94"]


def test_a_request_may_depend_on_the_slot(cycle):
    result = cycle([machine("a", 4), machine("b", 6)], jobs(3, RequestCpus="TARGET.Cpus"))
    assert [row["cpus"] for row in result.rows] == ["4", "6"]


def test_named_resources_are_carved(cycle):
    listed = '"Cpus Memory Disk Swap Fpga"'
    farm = [machine("plain"), machine("rare", MachineResources=listed, Fpga=3)]
    assert cycle(farm, jobs(5, RequestFPGA=1)).machines == ["rare"] * 3


def test_job_priority_then_age_orders_only_a_submitters_own_jobs(cycle):
    mine = jobs(1) + jobs(1, QDate=NOW - 9) + jobs(1, JobPrio=5, RequestMemory=256)
    assert cycle([machine("n")], mine).order == [3, 2, 1]
    assert cycle([machine("n", 1)], jobs(1, "meek") + jobs(1, "loud", JobPrio=99)).order == [1]


def test_jobs_that_fit_nowhere_do_not_hold_up_the_rest(cycle):
    result = cycle([machine("n", 16)], jobs(1000, RequestCpus=64) + jobs(10))
    assert result.order == list(range(1001, 1011))


@pytest.mark.parametrize(
    "dump",
    [
        [{"Name": '"light@x.org"', "Priority": 500.0}, {"Name": '"heavy@x.org"', "Priority": 2000.0}],
        [{"Name1": '"light@x"', "Priority1": 1.0, "Name2": '"heavy@x"', "Priority2": 4.0}],
    ],
)
def test_shares_are_inverse_to_effective_priority(cycle, tmp_path, dump):
    options = ("--priorities", write_ads(tmp_path / "priorities.ads", dump))
    result = cycle([machine("n", 50)], jobs(99, "heavy") + jobs(99, "light"), options=options)
    assert result.users == {"light": 40, "heavy": 10}


def test_a_groups_priority_factor_applies_to_its_users(cycle):
    config = groups("GROUP_AUTOREGROUP = True\nGROUP_PRIO_FACTOR_a = 3000", a=0)
    result = cycle([machine("n", 40)], jobs(99, "a.u") + jobs(99, "plain"), config)
    assert result.users == {"a.u": 10, "plain": 30}


def test_concurrency_limits(cycle):
    config = "SOLVER_LIMIT = 7\nCONCURRENCY_LIMIT_DEFAULT_db = 2\nCONCURRENCY_LIMIT_DEFAULT = 3"
    farm = [machine("n", 64), claimed("busy", "x", ConcurrencyLimits='"solver"')]
    asks = {"two": "Solver:2", "set": "db.read", "default": "other", "twice": "x,x:0.5", "none": ""}
    queue = [job for u, ask in asks.items() for job in jobs(9, u, ConcurrencyLimits=f'"{ask}"')]
    assert cycle(farm, queue, config).users == {"two": 3, "set": 2, "default": 3, "twice": 2, "none": 9}


def test_the_slot_constraint_shrinks_the_pool(cycle):
    config = 'NEGOTIATOR_SLOT_CONSTRAINT = Machine == "b"'
    result = cycle([machine("a"), machine("b", 2)], jobs(5), config)
    assert result.machines == ["b", "b"] and result.groups["<none>"]["quota"] == 2


def test_only_idle_jobs_and_slots_are_read(cycle):
    others = [{"MyType": '"Scheduler"', "Name": '"s"', "Cpus": 9}, machine("d", State='"Drained"')]
    queue = jobs(1, JobStatus=2) + jobs(1, JobStatus=5) + jobs(1, MyType='"Submitter"') + jobs(3)
    assert cycle([*others, machine("n", 2)], queue).order == [4, 5]


def test_counting_room_places_jobs_as_evaluating_does(cycle):
    """Only the first kind of Requirements can be seen to ask no more than that the job fit."""
    farm = [machine(f"n{i}", 2 + i % 7, Memory=1024 * (3 + i % 11), Rack=i % 5) for i in range(150)]

    def placed(requirements):
        queue = [
            jobs(1, f"user{i % 3}", RequestCpus=1 + i % 3, RequestMemory=1024 * (1 + i % 4))[0]
            | {"Requirements": requirements, "Rank": f"Rack == {i % 5}"}
            for i in range(500)
        ]
        result = cycle(farm, queue)
        return list(zip(result.order, result.machines))

    counted = placed("TARGET.Memory >= RequestMemory && Rack != 3")
    assert counted == placed("TARGET.Memory - RequestMemory >= 0 && Rack != 3")
    assert 200 < len(counted) < 500


@pytest.mark.parametrize("rank", ["Memory", "Spare", "Wish", 'TARGET["Memory"]', "-NumDynamicSlots"])
def test_a_rank_sees_what_earlier_jobs_took(cycle, rank):
    farm = [machine(name, Spare="MY.Memory") for name in "ab"]
    result = cycle(farm, jobs(8, Rank=rank, Wish="TARGET.Memory"))
    assert result.machines == list("abababab")


def test_names_stay_text_in_the_trace(cycle):
    result = cycle([machine("n", Machine='"=cmd|x,\\"y\\"z"')], jobs(1))
    assert result.machines == ["'=cmd|x,\"y\"z"]


@pytest.mark.parametrize(
    "machines, queue, complaint",
    [
        ("Cpus = 1\nName = \"a\"\n\nCpus = 1 +\n", "", "machines.ads:4: "),
        ("Cpus = 1\nName = \"a\"\n\nCpus = 2\nName = \"a\"\n", "", "machines.ads:4: slot a is already"),
        ("Cpus = 1\n", "", "machines.ads:1: this slot has neither"),
        ("Name = \"a\"\nCpus = \"many\"\n", "", "machines.ads:1: this slot's Cpus"),
        ("Name = \"a\"\nCpus = 1\nMachineResources = \"a-b\"\n", "", "machines.ads:1: "),
        ("", "ClusterId = 1\n\nClusterId = 1\n", "jobs.ads:3: job 1.0 is already on line 1"),
        ("", "".join(f"ClusterId = {n}\n\n" for n in (1, 3, 2, 3)), "jobs.ads:7: job 3.0 is already"),
        ("", "".join(f'ClusterId = {n}\nGlobalJobId = "a"\n\n' for n in (1, 2)), "jobs.ads:4: job a is"),
        ("", "MyType = \"Job\"\n", "jobs.ads:1: this job's ClusterId"),
    ],
)
def test_faulty_dumps_are_refused_by_line(tmp_path, machines, queue, complaint):
    (tmp_path / "machines.ads").write_text(machines)
    (tmp_path / "jobs.ads").write_text(queue)
    options = ("--machines", "machines.ads", "--jobs", "jobs.ads", "--trace", "trace.csv")
    done = croft("negotiate", *options, cwd=tmp_path, status=1)
    assert done.stderr.startswith(complaint)
    assert not done.stdout and not (tmp_path / "trace.csv").exists()


def test_wrong_usage():
    assert "--jobs" in croft("negotiate", "--machines", "x", status=2).stderr
    assert "--now" in croft("negotiate", "-machines=x", "-jobs=y", "-now=soon", status=2).stderr
    assert "only one" in croft("negotiate", "-machines", "-", "-jobs", "-", status=2).stderr


def test_the_trace_never_replaces_a_dump(tmp_path):
    (tmp_path / "all.ads").write_text("ClusterId = 1\n")
    options = ("--machines", "/dev/null", "--jobs", "all.ads", "--trace", "./all.ads")
    assert "overwrite" in croft("negotiate", *options, cwd=tmp_path, status=2).stderr
    assert (tmp_path / "all.ads").read_text() == "ClusterId = 1\n"


@pytest.mark.parametrize("machines", ["condor_status-long.ads", "condor_status.json"])
@pytest.mark.parametrize("queue", ["condor_q-long.ads", "condor_q.json", "condor_history-long.ads"])
def test_reads_every_sample(tmp_path, machines, queue):
    (tmp_path / "config").write_text("GROUP_NAMES = group_atlas")
    options = ("--machines", SAMPLES / machines, "--jobs", SAMPLES / queue)
    done = croft("negotiate", "--config", tmp_path / "config", *options)
    assert "slots: 1 unclaimed, 3 claimed" in done.stdout
    assert done.stdout.splitlines()[2].split()[:4] == ["group_atlas", "0.00", "0.00", "17.00"]


def place_on_ospool(jobs_file, trace):
    options = ("--machines", OSPOOL / "machines.ads", "--jobs", jobs_file, "--trace", trace)
    croft("negotiate", "--now", 1783286387, *options)
    return {row["job"]: row["machine"] for row in read_trace(trace)}


@pytest.mark.skipif(not OSPOOL.exists(), reason="the public OSPool sample is not here")
def test_real_slots_take_the_jobs_that_htcondor_matches(tmp_path):
    lines = (OSPOOL / "expected.tsv").read_text().splitlines()
    expected = {line.split()[0]: line.split()[1:] for line in lines}
    together = place_on_ospool(OSPOOL / "jobs.ads", tmp_path / "trace.csv")
    assert together and all(name in expected[job] for job, name in together.items())
    for job, ad in zip(expected, (OSPOOL / "jobs.ads").read_text().split("\n\n"), strict=True):
        (tmp_path / "one.ads").write_text(ad)
        alone = place_on_ospool(tmp_path / "one.ads", tmp_path / "trace.csv")
        assert alone[job] in expected[job] if expected[job] else not alone


@pytest.mark.long
@pytest.mark.parametrize("name", ["cycle-uniform", "cycle-unique-rank"])
def test_scenario_holds_through_the_column_evaluator(tmp_path, name):
    scenario = [sys.executable, TESTS / "scenarios" / "scenario.py"]
    subprocess.run([*scenario, "make", name, tmp_path], check=True)
    subprocess.run([*scenario, "run", name, tmp_path, "--croft", CROFT], env=environment(), check=True)
    options = ("--machines", "machines.ads", "--jobs", "jobs.ads", "--config", "condor_config")
    words = croft("negotiate", "--statistics", *options, cwd=tmp_path).stderr.split()
    matches, by_column, singly = int(words[0]), int(words[5]), int(words[9])
    assert matches == 20000 and by_column >= matches and singly < matches
