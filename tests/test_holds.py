"""Room gathered for large jobs, by demand and at a fixed rate, in the simulator."""

import csv
import random
from collections import Counter

import pytest

from harness import ROOT, croft
from replay import HOUR, groups, job, of

RACF = ROOT / "examples" / "racf"
EIGHT = "1 machine of 8 cores and 16 GB"


def backlog(count, shortest=600, longest=1800, seed=1, **more):
    rng = random.Random(seed)
    return [job(run=rng.randrange(shortest, longest), **more) for _ in range(count)]


def staircase(count=8, step=1000, **more):
    return [job(run=step * (number + 1), **more) for number in range(count)]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_whole_nodes_are_gathered_once_and_passed_on(replay, seed):
    longest = 4 * HOUR
    small = backlog(13000, HOUR, longest, seed, **of("small"))
    whole = [job(5 * HOUR, 2 * HOUR, 128, **of("whole", f"user{n % 3}")) for n in range(20)]
    farm = "12 machines of 128 cores and 256 GB"
    run = replay(small + whole, groups(small=1280, whole=256), farm, 18 * HOUR)
    stays = sorted((stay for stay in run.stays if stay.cpus == 128), key=lambda stay: stay.start)
    machines = {stay.machine for stay in stays}
    assert len(stays) >= 10 and len(machines) == 2 and not run.evicted
    for machine in machines:
        first, *rest = [stay for stay in stays if stay.machine == machine]
        assert first.start <= 5 * HOUR + longest
        assert [stay.start for stay in rest] == [stay.end for stay in [first, *rest[:-1]]]
    turns = Counter(run.jobs[stay.job]["AccountingGroup"] for stay in stays)
    assert len(turns) == 3 and min(turns.values()) >= 3
    assert run.cores(stays[1].start, 18 * HOUR) == 12 * 128


@pytest.mark.parametrize("owner", ['"u"', '"other"'])
def test_a_large_job_is_not_overtaken_for_ever_within_a_group(replay, owner):
    jobs = staircase() + [job(1, cpus=4, Owner=owner)] + backlog(200, queued=2)
    assert replay(jobs, "", EIGHT).starts[8] == 4000


def test_a_large_job_waits_its_turn_behind_older_ones(replay):
    run = replay(backlog(100) + [job(1, cpus=4)], "", EIGHT)
    assert run.starts[-1] > max(run.starts[:-1])


def test_a_job_larger_than_its_groups_share_runs_now_and_then(replay):
    jobs = backlog(6000, **of("many")) + [job(60, HOUR, 8, **of("few"))] * 100
    config = groups(many=15, few=1) + "PRIORITY_HALFLIFE = 7200"
    run = replay(jobs, config, "2 machines of 8 cores and 16 GB", 96 * HOUR)
    assert 0.8 < run.cores(0, 96 * HOUR, RequestCpus=8) < 2.5


def first_start(run, count):
    """Of the last `count` jobs."""
    return min(start for start in [*run.starts[-count:], float("inf")] if start is not None)


FOUR = "4 machines of 16 cores and 32 GB"


@pytest.mark.parametrize(
    "large, small, config",
    [
        ([{}], {"Owner": '"small"'}, ""),
        ([of("a")], of("b"), groups(a=62, b=2)),
        ([{"Owner": f'"u{number}"'} for number in range(10)], {"Owner": '"small"'}, ""),
    ],
)
def test_large_jobs_do_not_pass_their_room_on_for_ever(replay, large, small, config):
    jobs = [ad for user in large for ad in backlog(400 // len(large), cpus=16, **user)]
    run = replay(jobs + backlog(50, queued=60, **small), config, FOUR, 3 * HOUR)
    assert first_start(run, 50) < 2 * HOUR


def test_a_large_job_starts_among_more_users_than_cores(replay):
    jobs = [ad for number in range(30) for ad in backlog(40, Owner=f'"u{number}"', seed=number)]
    run = replay(jobs + [job(60, 600, 16, Owner='"large"')] * 5, "", "1 machine of 16 cores and 32 GB")
    assert first_start(run, 5) < 2 * HOUR


def test_a_fat_job_starts_under_a_price_on_memory(replay):
    jobs = backlog(2000, RequestMemory=2048) + backlog(9, queued=60, RequestMemory=30000, Owner='"fat"')
    run = replay(jobs, "SLOT_WEIGHT = max({Cpus, Memory / 2048.0})", FOUR, 3 * HOUR)
    assert first_start(run, 9) < HOUR


def test_a_concurrency_limit_is_gathered(replay):
    limited = {"ConcurrencyLimits": '"x"'}
    jobs = backlog(500, **limited) + backlog(2000, Owner='"free"', seed=2)
    run = replay([*jobs, job(60, 600, 8, Owner='"large"', **limited)], "X_LIMIT = 10", FOUR, 3 * HOUR)
    assert first_start(run, 1) < HOUR


def test_quota_is_gathered_under_a_cap(replay):
    jobs = staircase(4, **of("a")) + [job(1, cpus=4, **of("a"))] + backlog(50, queued=2, **of("a"))
    assert replay(jobs, groups(False, a=4), EIGHT).starts[4] == 4000


@pytest.mark.parametrize("resource, amount", [("Memory", 2048), ("Licences", 1)])
def test_every_resource_is_gathered(replay, resource, amount):
    one, four = {f"Request{resource}": amount}, {f"Request{resource}": 4 * amount}
    jobs = staircase(step=500, **one) + [job(1, **four)] + backlog(50, 5000, 6000, queued=2, **one)
    run = replay(jobs, "MACHINE_RESOURCE_Licences = 8", "1 machine of 32 cores and 16 GB")
    assert run.starts[8] <= 2500


def two_machines(first, second, large):
    """Each is filled by one list. Returns where the large job should be in the whole."""
    return first + second + [job(1, cpus=4, **large)] + backlog(99, 9000, 9001, queued=2)


def test_room_is_held_where_declared_durations_make_it_cheapest(replay):
    late = [job(run=5000 + n, AllowedJobDuration=6000) for n in range(8)]
    soon = [job(run=run, AllowedJobDuration=run) for run in (700, 710, 720, 730, *[9000] * 4)]
    for first, second in (late, soon), (soon, late):
        run = replay(two_machines(first, second, {}), "", "2 machines of 8 cores and 16 GB", HOUR)
        assert (run.starts[16], run.idle) == (730, {"held": 30 + 20 + 10})


def test_room_is_held_only_where_the_job_could_run(replay):
    jobs = two_machines(staircase(step=100), staircase(), {"Requirements": "TotalMemory > 20000"})
    run = replay(jobs, "", f"{EIGHT}\n1 machine of 8 cores and 32 GB", 2 * HOUR)
    assert (run.starts[16], run.idle) == (4000, {"held": 3000 + 2000 + 1000})


def lending(borrower, tenants=None):
    tenants = tenants or [job(run=run, AllowedJobDuration=run) for run in (100, 5000, *[9000] * 6)]
    return tenants + [job(1, 9000, 2), job(2, 9000), borrower]


@pytest.mark.parametrize("duration, start", [(4900, 100), (4901, 9000)])
def test_held_room_is_lent_to_a_job_that_ends_in_time(replay, duration, start):
    run = replay(lending(job(3, 300, AllowedJobDuration=duration)), "", EIGHT)
    assert run.starts[8:] == [5000, 9000, start]


@pytest.mark.parametrize("attribute", ["Evictable", "NiceUser"])
def test_held_room_is_lent_to_a_job_that_accepts_eviction(replay, attribute):
    run = replay(lending(job(3, 8000, **{attribute: "true"})), "", EIGHT)
    assert run.starts[8] == 5000
    assert [(stay.job, stay.start, stay.end) for stay in run.evicted] == [(10, 100, 5000)]
    assert run.results["all"]["lost_core_s"] == 4900


@pytest.mark.long
@pytest.mark.parametrize("budget", [0, 0.002, 0.01])
def test_waste_keeps_to_the_budget(replay, budget):
    """Each large job comes alone and ends at once, so room must be gathered afresh."""
    large = [job(at, 1, 16, **of("large")) for at in range(600, 24 * HOUR, 120)]
    jobs = backlog(12000, 1800, 5400, **of("small")) + large
    for number, ad in enumerate(large):
        ad |= of("large", f"user{number}")
    config = groups(small=160, large=160) + f"DEFRAG_WASTE_BUDGET = {budget}\nDEFRAG_WASTE_WINDOW = 3600"
    run = replay(jobs, config, "10 machines of 32 cores and 64 GB", 24 * HOUR)
    one_hold = 16 * 5400 / 2
    allowed = budget * 320 * 25 * HOUR
    assert allowed / 2 <= run.idle.get("held", 0) <= allowed + one_hold * bool(budget)
    assert any(run.starts[12000:]) == bool(budget)


def test_shapes_get_their_shares_inside_one_group(replay):
    config = groups(a=160) + "JOB_SHAPE_wide = RequestCpus >= 8\nGROUP_SHAPE_SHARES_a = wide 40%"
    jobs = backlog(4000, **of("a")) + backlog(400, queued=60, cpus=8, **of("a"))
    run = replay(jobs, config, "5 machines of 32 cores and 64 GB", 6 * HOUR)
    assert run.cores(HOUR, 6 * HOUR, RequestCpus=8) == 64
    assert run.cores(HOUR, 6 * HOUR, RequestCpus=1) == 96


def drained(replay, config, farm="6 machines of 16 cores and 32 GB", jobs=None):
    return replay(jobs or [job(run=run) for run in range(9000, 9999)], config, farm, 4 * HOUR)


def test_racfs_policy_drains_to_ten_cores_with_nobody_waiting(replay):
    jobs = backlog(2000, HOUR, 5 * HOUR)
    farm = "4 machines of 32 cores and 64 GB\n4 machines of 12 cores and 24 GB"
    run = drained(replay, (RACF / "defrag.conf").read_text(), farm, jobs)
    fewest = {}
    for machine in {stay.machine for stay in run.stays}:
        stays = [stay for stay in run.stays if stay.machine == machine]
        times = {stay.end for stay in stays if stay.end < 4 * HOUR}
        fewest[machine] = min(sum(s.start <= at < s.end for s in stays) for at in times)
    small, large = sorted(fewest.values())[:4], sorted(fewest.values())[4:]
    assert small == [12] * 4 and all(17 <= busy <= 22 for busy in large)
    assert not run.evicted


def quick_drains(replay, config):
    config = f"DEFRAG_DRAINING_SCHEDULE = quick\nDEFRAG_INTERVAL = 900\n{config}"
    return Counter(stay.end for stay in drained(replay, config).evicted)


def test_a_rate_alone_chooses_that_policy_and_fractions_add_up(replay):
    evictions = quick_drains(replay, "DEFRAG_DRAINING_MACHINES_PER_HOUR = 1.5")
    assert evictions == {900 * look: 16 for look in (3, 6, 8, 11, 14)}


@pytest.mark.parametrize(
    "knob, machines",
    [
        ("", 6),
        ("DEFRAG_MAX_CONCURRENT_DRAINING = 2", 2),
        ("DEFRAG_REQUIREMENTS = false", 0),
        ("DEFRAG_WHOLE_MACHINE_EXPR = true", 0),
        ("DEFRAG_MAX_WHOLE_MACHINES = 0", 0),
        ("DEFRAG_POLICY = demand", 0),
    ],
)
def test_what_limits_the_drains(replay, knob, machines):
    evictions = quick_drains(replay, f"DEFRAG_DRAINING_MACHINES_PER_HOUR = 99\n{knob}")
    assert evictions[900] == 16 * machines


@pytest.mark.parametrize("rank, cores", [("TotalCpus", 16), ("-TotalCpus", 4), (None, 4)])
def test_the_highest_rank_drains_first(replay, rank, cores):
    config = "DEFRAG_DRAINING_MACHINES_PER_HOUR = 6\nDEFRAG_DRAINING_SCHEDULE = fast\n"
    farm = f"{EIGHT}\n1 machine of 16 cores and 8 GB\n1 machine of 4 cores and 8 GB"
    run = drained(replay, config + (f"DEFRAG_RANK = {rank}" if rank else ""), farm)
    assert sum(stay.end == 600 for stay in run.evicted) == cores


def test_a_graceful_drain_keeps_to_a_configured_retirement(replay):
    config = "DEFRAG_DRAINING_MACHINES_PER_HOUR = 6\nMAXJOBRETIREMENTTIME = 5000\n"
    run = drained(replay, config + "MachineMaxVacateTime = 0", EIGHT)
    assert {stay.end for stay in run.evicted} == {5000, 10000}


def test_invited_jobs_fill_a_draining_machine_until_the_others_have_gone(replay):
    config = "DEFRAG_DRAINING_MACHINES_PER_HOUR = 6\nDEFRAG_DRAINING_START_EXPR = Filler"
    jobs = staircase() + [job(1, 9000), job(1, 9000, Filler="true")]
    run = replay(jobs, config, EIGHT, 8100)
    assert run.starts[8] == 8000
    assert [(stay.job, stay.start, stay.end) for stay in run.evicted] == [(9, 1000, 8000)]


@pytest.mark.long
def test_every_racf_queue_starts_jobs_in_every_hour_even_if_it_opens_late(tmp_path):
    rows = (RACF / "feeder.txt").read_text().splitlines()
    late = [f"{row} {'30m-99h' if '.mp' in row else '0h-99h'}" for row in rows[1:]]
    (tmp_path / "feeder").write_text("\n".join([f"{rows[0]} active", *late]) + "\n")
    farm = "--machines=40 machines of 32 cores and 64 GB"
    options = (f"--config={RACF / 'croft_config'}", "--feeder=feeder", "--trace=trace.csv")
    croft("simulate", farm, *options, "--duration=6h", cwd=tmp_path)
    with (tmp_path / "trace.csv").open() as trace:
        stays = list(csv.DictReader(trace))
    hours = {(int(stay["start"]) // HOUR, stay["job"].split(".")[0]) for stay in stays}
    assert len(hours) == 6 * 7
