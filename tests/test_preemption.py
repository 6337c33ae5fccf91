"""Who is evicted for whom, in the simulator."""

from collections import Counter

import pytest

from replay import HOUR, groups, job, of

EIGHT = "1 machine of 8 cores and 16 GB"
ALLOWED = "ALLOW_PSLOT_PREEMPTION = true\nPREEMPTION_REQUIREMENTS = true\n"
OWNED = groups(owner=99, guest=0) + "DEFRAG_POLICY = none\n" + ALLOWED


def guests(*sizes, **more):
    return [job(run=9000, cpus=cpus, **of("guest"), **more) for cpus in sizes]


def owner(cpus=4, **more):
    return job(600, 1000, cpus, **of("owner"), **more)


def victims(run):
    return sorted(stay.job for stay in run.evicted)


@pytest.mark.parametrize(
    "knob",
    [
        "ALLOW_PSLOT_PREEMPTION = false",
        "NEGOTIATOR_CONSIDER_PREEMPTION = false",
        "PREEMPTION_REQUIREMENTS = TotalJobRunTime > 9000",
        'PREEMPTION_REQUIREMENTS = SubmitterGroup == "guest"',
        'RANK = AcctGroup == "guest"',
    ],
)
def test_what_forbids_preemption(replay, knob):
    run = replay([*guests(4, 4), owner()], OWNED + knob, EIGHT)
    assert (run.starts[-1], victims(run)) == (9000, [])


def test_a_requirement_on_the_clock_comes_true_by_itself(replay):
    config = OWNED + "PREEMPTION_REQUIREMENTS = TotalJobRunTime > 3600"
    run = replay([*guests(8), owner()], config, EIGHT)
    assert HOUR < run.starts[-1] <= HOUR + 60


@pytest.mark.parametrize(
    "sizes, wanted, chosen",
    [((4, 2, 1, 1), 3, [1, 2]), ((1, 1, 1, 1, 4), 4, [4]), ((5, 3), 2, [1]), ((4, 2), 4, [1])],
)
def test_the_fewest_cores_go_and_then_the_fewest_jobs(replay, sizes, wanted, chosen):
    run = replay([*guests(*sizes), owner(wanted)], OWNED, EIGHT)
    assert (run.starts[-1], victims(run)) == (600, chosen)


def test_memory_counts_as_much_as_cores(replay):
    jobs = [*guests(1, 1, 1, RequestMemory=2048), *guests(1, RequestMemory=10240)]
    assert victims(replay([*jobs, owner(1, RequestMemory=6000)], OWNED, EIGHT)) == [3]


@pytest.mark.parametrize("rank, chosen", [(None, [3]), ("TotalJobRunTime", [0])])
def test_preemption_rank_chooses_among_equals(replay, rank, chosen):
    jobs = [job(100 * number, 9000, 4, **of("guest")) for number in range(4)]
    config = OWNED + (f"PREEMPTION_RANK = {rank}" if rank else "")
    assert victims(replay([*jobs, owner()], config, "2 machines of 8 cores and 16 GB")) == chosen


@pytest.mark.parametrize(
    "config, more",
    [
        ("PREEMPTION_REQUIREMENTS = Cpus == 2", {}),
        ("GROUP_ACCEPT_SURPLUS_owner = false\nGROUP_QUOTA_owner = 3", {}),
        ("DB_LIMIT = 0", {"ConcurrencyLimits": '"db"'}),
        ("START = TARGET.RequestCpus != 4 || Cpus > 6", {}),
    ],
)
def test_nobody_goes_for_a_job_that_would_not_start(replay, config, more):
    run = replay([*guests(2, 3, 3), owner(**more)], OWNED + config, EIGHT, HOUR)
    assert victims(run) == []


def test_a_limit_is_kept_for_the_jobs_that_evict(replay):
    owners = [owner(2, ConcurrencyLimits='"db"')] * 4
    run = replay([*guests(2, 2, 2, 2), *owners], OWNED + "DB_LIMIT = 1", EIGHT, 1500)
    assert len(victims(run)) == 1


def test_victims_retire_and_one_that_is_no_longer_needed_stays(replay):
    jobs = [job(0, 2000, 2, **of("guest")), *[job(at, 9000, 2, **of("guest")) for at in (1, 2, 3)]]
    config = OWNED + "MAXJOBRETIREMENTTIME = 3000\nMachineMaxVacateTime = 0"
    run = replay([*jobs, *guests(2, queued=4), owner()], config, EIGHT, 3500)
    assert len(victims(run)) == 1
    assert run.starts[-1] == run.evicted[0].end == run.evicted[0].start + 3000
    assert run.starts[-2] is None


def test_a_machines_rank_preempts_whatever_the_shares(replay):
    config = groups(owner=0, guest=99) + 'ALLOW_PSLOT_PREEMPTION = true\nRANK = AcctGroup == "owner"'
    run = replay([*guests(4, 4), owner()], config + "\nPREEMPTION_REQUIREMENTS = true", EIGHT)
    assert (run.starts[-1], len(run.evicted)) == (600, 1)


def test_a_user_with_a_better_priority_gets_one_job_in_however_large(replay):
    jobs = [job(run=9000)] * 16 + [job(HOUR, 1000, 8, Owner='"new"')]
    run = replay(jobs, ALLOWED, EIGHT)
    assert (run.starts[-1], len(run.evicted)) == (HOUR, 8)


def test_static_slots_need_no_leave_for_partitionable_ones(replay):
    config = OWNED + "ALLOW_PSLOT_PREEMPTION = false\nNUM_SLOTS = 2"
    run = replay([*guests(1, 1), owner(1)], config, EIGHT)
    assert (run.starts[-1], len(run.evicted)) == (600, 1)


@pytest.mark.parametrize("first, second", [(of("a"), of("b")), (of("a", "x"), of("a", "y"))])
def test_nothing_goes_back_and_forth(replay, first, second):
    jobs = [job(0, 99 * HOUR, 3, **first)] * 40 + [job(HOUR, 99 * HOUR, 2, **second)] * 40
    config = groups(a=20, b=20) + ALLOWED + "PRIORITY_HALFLIFE = 600"
    run = replay(jobs, config, "5 machines of 8 cores and 16 GB", 48 * HOUR)
    assert run.evicted and all(stay.job < 40 and stay.end < 2 * HOUR for stay in run.evicted)
    assert run.cores(2 * HOUR, 48 * HOUR, RequestCpus=2) >= 20


def test_siblings_preempt_under_their_parents_cap(replay):
    config = groups(p=4, **{"p.a": 2, "p.b": 2}) + "GROUP_ACCEPT_SURPLUS_p = false\n"
    config += "DEFRAG_POLICY = none\n"
    jobs = [job(0, 9000, **of("p.a"))] * 4 + [job(600, cpus=2, **of("p.b"))]
    run = replay(jobs, config + ALLOWED, "1 machine of 4 cores and 8 GB")
    assert (run.starts[-1], len(run.evicted)) == (600, 2)


def test_users_who_take_turns_do_not_keep_evicting_each_other(replay):
    jobs = [job(300 * user, 2 * HOUR + user, 8, Owner=f'"u{user}"') for user in range(30)] * 20
    run = replay(jobs, ALLOWED, "4 machines of 16 cores and 32 GB", 24 * HOUR)
    assert 0 < len(run.evicted) < 16 and max(Counter(victims(run)).values()) <= 2


def test_a_fickle_rank_does_not_stop_the_clock(replay):
    run = replay([job(run=600)] * 12, ALLOWED + "RANK = random(10)", "1 machine of 4 cores and 8 GB")
    assert run.results["all"]["completed"] + run.results["all"]["abandoned"] == 12
