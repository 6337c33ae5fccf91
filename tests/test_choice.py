"""Which waiting job gets a freed slot, when its submitter's jobs rank the slots differently."""

import pytest

from replay import job

FARM = "1 machine of 1 cores and 2 GB\n1 machine of 1 cores and 4 GB"
SMALL, LARGE = "node00001", "node00002"
BUSY_LARGE = job(run=99999, RequestMemory=4096)


def likes(machine, queued=1, **more):
    return job(queued, Rank=f'Machine == "{machine}"', **more)


def starts(replay, jobs, config=""):
    """Only the small machine comes free, at 100 s and then every 100 s."""
    return replay([BUSY_LARGE, job(), *jobs], config, FARM).starts[2:]


@pytest.mark.parametrize(
    "config, expected",
    [("", [300, 100, 200]), ("NEGOTIATOR_RANK_PATIENCE = 0", [100, 200, 300])],
)
def test_a_slot_goes_to_the_oldest_job_that_ranks_it_highest(replay, config, expected):
    assert starts(replay, [likes(LARGE), likes(SMALL), likes(SMALL)], config) == expected


@pytest.mark.parametrize(
    "config, hog",
    [("START = TotalCpus == 1", []), ("", [job(run=99999, RequestMemory=8192)])],
    ids=["start-is-false", "memory-has-run-out"],
)
def test_idle_cores_that_no_job_can_use_do_not_make_room_plentiful(replay, config, hog):
    jobs = [*hog, BUSY_LARGE, job(), likes(LARGE), likes(SMALL), likes(SMALL)]
    farm = f"{FARM}\n1 machine of 8 cores and 8 GB"
    assert replay(jobs, config, farm).starts[-3:] == [300, 100, 200]


def test_cycles_keep_jobs_in_order(replay):
    order = starts(replay, [likes(LARGE), likes(SMALL)], "NEGOTIATOR_MODE = cycle")
    assert order == sorted(order)


def test_ranks_of_any_form_count_even_across_lanes(replay):
    rank = "-pow(TotalMemory - Liked, 2)"
    jobs = [job(1, Rank=rank, Liked=mib, RequestDisk=mib) for mib in (4000, 3000, 2000)]
    assert starts(replay, jobs) == [300, 200, 100]


@pytest.mark.parametrize(
    "attributes",
    [
        {"Rank": 'Machine == eval("Home")'},
        {"Rank": 'Machine == MY["Home"]'},
        {"Rank": "A", "A": "B", "B": "C", "C": "D", "D": "Machine == Home"},
    ],
)
def test_equal_ranks_may_differ_in_what_they_read_indirectly(replay, attributes):
    jobs = [job(1, Home=f'"{home}"', **attributes) for home in (LARGE, SMALL)]
    assert starts(replay, jobs) == [200, 100]


def test_a_slots_best_job_does_not_hide_the_next_when_it_cannot_start(replay):
    jobs = [likes(SMALL, ConcurrencyLimits='"db"')] + [likes(LARGE)] * 200 + [likes(SMALL)]
    assert starts(replay, jobs, "DB_LIMIT = 0")[-1] == 100


def test_a_job_far_down_a_long_queue_is_found(replay):
    assert starts(replay, [likes(LARGE)] * 2000 + [likes(SMALL)])[-1] == 100


@pytest.mark.parametrize("first", [{"JobPrio": 1}, {"Owner": '"other"'}])
def test_a_higher_priority_or_anothers_turn_is_not_passed_over(replay, first):
    assert starts(replay, [likes(LARGE, **first), likes(SMALL), likes(SMALL)])[0] == 100


def test_a_job_that_cannot_have_the_slot_does_not_get_it(replay):
    jobs = [likes(LARGE), likes(SMALL, RequestMemory=3000), likes(SMALL, ConcurrencyLimits='"db"')]
    assert starts(replay, jobs, "DB_LIMIT = 0") == [100, 99999, None]


@pytest.mark.parametrize(
    "config, own, start",
    [
        ("", {}, 100 + 1100),
        ("NEGOTIATOR_RANK_PATIENCE = 500", {}, 100 + 500),
        ("", {"RankPatience": 200}, 100 + 200),
        ("", {"RankPatience": 5000}, 100 + 1100),
    ],
)
def test_a_job_that_is_due_is_passed_over_only_for_its_patience(replay, config, own, start):
    assert starts(replay, [likes(LARGE, **own)] + [likes(SMALL)] * 30, config)[0] == start


def test_a_job_without_a_rank_may_shorten_its_patience_too(replay):
    assert starts(replay, [likes(LARGE), job(1, RankPatience=200)] + [likes(SMALL)] * 30)[1] == 200 + 200


def test_patience_holds_behind_many_overdue_jobs_that_cannot_start(replay):
    stuck = [likes(LARGE, RequestMemory=3000)] * 100
    jobs = stuck + [likes(LARGE), likes(LARGE, RankPatience=0)] + [likes(SMALL)] * 150
    patient, hasty = starts(replay, jobs)[100:102]
    assert patient == 10100 + 1100
    assert 10200 < hasty <= 10400


def test_jobs_that_start_early_do_not_bring_anothers_turn_forward(replay):
    jobs = [likes(SMALL)] * 5 + [likes(LARGE)] + [likes(SMALL)] * 30
    assert starts(replay, jobs)[5] == 600 + 1100
