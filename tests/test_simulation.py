"""The simulation's rules, in cases small enough to work out by hand."""

import pytest

from replay import HOUR, Replay, job

CYCLES = "NEGOTIATOR_MODE = cycle\nNEGOTIATOR_INTERVAL = 60\n"


@pytest.fixture
def replay(tmp_path):
    def run(jobs, config="", cores=4):
        farm = f"1 machine of {cores} cores and 8 GB"
        return Replay(tmp_path, jobs, f"DEFRAG_POLICY = none\n{config}", farm)

    return run


def test_cores_that_nobody_wants(replay):
    assert replay([job()]).idle == {"no_demand": 300}


@pytest.mark.parametrize(
    "config, attribute",
    [
        ("GROUP_NAMES = a\nGROUP_QUOTA_a = 1", {"AccountingGroup": '"a.u"'}),
        ("DB_LIMIT = 1", {"ConcurrencyLimits": '"db"'}),
    ],
)
def test_a_forbidden_job_explains_only_the_cores_that_it_asks_for(replay, config, attribute):
    run = replay([job(**attribute)] * 2, config)
    assert run.starts == [0, 100]
    assert run.idle == {"quota": 100, "no_demand": 200 + 300}


def test_too_few_cores_together(replay):
    assert replay([job(), job(cpus=4)]).idle == {"fragmented": 300}


def test_cores_without_memory(replay):
    run = replay([job(RequestMemory=8192), job(cpus=3)])
    assert run.idle == {"stranded": 300, "no_demand": 100}


def test_cores_that_no_slot_offers(replay):
    config = "NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = cpus=3\nSLOT_TYPE_1_PARTITIONABLE = true"
    assert replay([job()], config).idle == {"held": 100, "no_demand": 200}


def test_of_several_causes_the_nearest_to_being_overcome_counts(replay):
    limited = {"ConcurrencyLimits": '"db"'}
    running = job(RequestMemory=8192, run=100, **limited)
    run = replay([running, job(run=1, **limited), job(run=1, cpus=4), job(run=1)], "DB_LIMIT = 1")
    assert run.idle == {"stranded": 100, "fragmented": 200 + 2}


def test_cycles_match_only_at_the_interval(replay):
    jobs = [job(run=200), job(queued=10, run=140), job(queued=60, run=140), job(queued=61, run=80)]
    assert replay(jobs).starts == [0, 10, 60, 61]
    run = replay(jobs, CYCLES)
    assert run.starts == [0, 60, 60, 120]
    assert run.idle == {"cycle": 50 + 59, "no_demand": 3 * 10 + 2 * 50 + 1}


@pytest.mark.parametrize(
    "worklife, starts",
    [
        (0, [0, 60, 120, 180]),
        (100, [0, 50, 120, 170]),
        (101, [0, 50, 100, 180]),
        (-1, [0, 50, 100, 150]),
    ],
)
def test_a_claim_is_reused_within_its_worklife(replay, worklife, starts):
    config = CYCLES + f"CLAIM_WORKLIFE = {worklife}"
    assert replay([job(run=50)] * 4, config, cores=1).starts == starts


def test_a_claim_is_reused_only_by_its_submitter(replay):
    jobs = [job(run=50), job(queued=1, Owner='"other"')]
    assert replay(jobs, CYCLES, cores=1).starts == [0, 60]


def test_a_cycle_takes_a_submitters_jobs_in_order(replay):
    jobs = [job(cpus=3), job(cpus=4), job(cpus=4, JobPrio=1)]
    assert replay(jobs, CYCLES + "CLAIM_WORKLIFE = 0").starts == [120, 240, 0]


def test_a_cycle_serves_one_group_before_the_next(replay):
    config = "GROUP_NAMES = a, b\nGROUP_QUOTA_a = 2\nGROUP_QUOTA_b = 2\nCLAIM_WORKLIFE = 0\n"
    jobs = [job(AccountingGroup=f'"{group}.u"', RequestMemory=4096) for group in "aabb"]
    assert replay(jobs, config).starts == [0, 100, 0, 100]
    assert replay(jobs, config + CYCLES).starts == [0, 0, 120, 120]


@pytest.mark.parametrize("mode", ["event", "cycle"])
def test_a_machine_that_opens_by_the_clock_is_waited_for(replay, mode):
    jobs = [job(), job(queued=2 * HOUR + 60), job(queued=4 * HOUR)]
    run = replay(jobs, f"NEGOTIATOR_MODE = {mode}\nSTART = ClockMin >= 120 && ClockMin < 180")
    assert run.starts == [2 * HOUR, 2 * HOUR + 60, 26 * HOUR]
    assert run.misfits == 0


@pytest.mark.parametrize(
    "wish",
    [
        {"RequestCpus": 5},
        {"RequestMemory": 8193},
        {"Requirements": 'TARGET.Arch == "VAX"'},
        {"Owner": '"banned"'},
    ],
)
def test_a_job_that_no_empty_machine_would_take_is_dropped(replay, wish):
    run = replay([job(cpus=4), job(**wish), job(cpus=4)], 'START = TARGET.Owner != "banned"')
    assert (run.starts, run.misfits, run.results["duration_s"]) == ([0, None, 100], 1, 200)


def test_a_job_too_large_is_dropped_though_the_policy_reads_the_clock(replay):
    run = replay([job(), job(cpus=5)], "START = ClockMin < 60")
    assert (run.starts, run.misfits) == ([0, None], 1)


@pytest.mark.parametrize("start", ["Cpus > 2", "NumDynamicSlots < 6", "Memory > 8192 - 6 * 128"])
def test_a_policy_on_what_is_left_is_asked_for_every_job(replay, start):
    assert replay([job()] * 12, f"START = {start}", cores=8).starts == [0] * 6 + [100] * 6
