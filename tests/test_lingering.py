"""Jobs that ask to wait for their machine, then its rack, then its rack group."""

import pytest

from replay import groups, job, of

FARM = "8 machines of 1 cores, 2 to a rack, 2 racks to a group"
MAY_IDLE = "NEGOTIATOR_IDLE_FOR_LOCALITY = true"
HOME, RACK_MATE, GROUP_MATE, FAR = 1, 2, 3, 8
WAITS = {"WaitForMachine": 100, "WaitForRack": 200, "WaitForRackGroup": 400}


def node(number):
    return f"node{number:05}"


def near(number, queued=10, **more):
    rack, group = (number + 1) // 2, (number + 3) // 4
    rank = f'3 * (Machine == "{node(number)}") + 2 * (Rack == "r{rack}") + (RackGroup == "g{group}")'
    return job(queued, Rank=rank, **more)


def busy(until):
    """Every machine has a job until the time given for it, or for ever."""
    return [
        job(run=until.get(number, 9999), Owner='"resident"', Requirements=f'Machine == "{node(number)}"')
        for number in range(1, 9)
    ]


def start_of(run, index):
    stay = run.last_stay(index)
    return stay.start, stay.machine


@pytest.mark.parametrize(
    "free, start, machine",
    [
        ({HOME: 60, RACK_MATE: 1}, 60, HOME),
        ({RACK_MATE: 1}, 10 + 100, RACK_MATE),
        ({HOME: 200, GROUP_MATE: 1}, 200, HOME),
        ({RACK_MATE: 250, GROUP_MATE: 1}, 250, RACK_MATE),
        ({GROUP_MATE: 1}, 10 + 300, GROUP_MATE),
        ({FAR: 1}, 10 + 700, FAR),
        ({FAR: 5000}, 5000 + 700, FAR),
    ],
)
def test_it_lowers_its_sights_step_by_step(replay, free, start, machine):
    run = replay([*busy(free), near(HOME, **WAITS)], MAY_IDLE, FARM)
    assert start_of(run, -1) == (start, node(machine))
    assert run.idle["locality"] == start - max(10, min(free.values()))


def test_by_default_no_core_idles_for_it(replay):
    run = replay([*busy({FAR: 1, HOME: 60}), near(HOME, **WAITS)], "", FARM)
    assert start_of(run, -1) == (10, node(FAR))
    assert "locality" not in run.idle


@pytest.mark.parametrize("others", [{}, {"Owner": '"other"'}, of("b")])
def test_others_go_ahead_meanwhile(replay, others):
    jobs = [near(HOME, **WAITS), job(11, run=9999, **others)]
    run = replay(busy({FAR: 20, HOME: 60}) + jobs, groups(b=0), FARM)
    assert [start_of(run, -2), start_of(run, -1)] == [(60, node(HOME)), (20, node(FAR))]


@pytest.mark.parametrize("config", [MAY_IDLE, MAY_IDLE + "\nNEGOTIATOR_RANK_PATIENCE = 0"])
def test_each_of_many_finds_its_machine(replay, config):
    homes = [HOME] * 300 + [FAR] * 300
    run = replay([near(home, run=1, WaitForMachine=1000) for home in homes], config, FARM)
    assert [start_of(run, i) for i in range(600)] == [(10 + i % 300, node(homes[i])) for i in range(600)]


def test_those_who_wait_for_one_machine_share_it_by_their_priorities(replay):
    jobs = [near(HOME, run=10, WaitForMachine=9000, Owner='"early"', JobPrio=9) for _ in range(300)]
    jobs += [near(HOME, 11, run=10, WaitForMachine=9000, Owner='"late"') for _ in range(300)]
    run = replay(jobs, MAY_IDLE, FARM)
    assert run.cores(10, 2010, Owner='"late"') == pytest.approx(0.5, abs=0.05)


def test_one_whose_machine_is_not_in_the_pool_does_not_wait(replay):
    assert replay([near(77, **WAITS)], MAY_IDLE, FARM).starts == [10]


def test_a_slot_is_not_handed_to_a_job_that_would_turn_it_down(replay):
    jobs = [near(FAR), near(HOME, **WAITS)]
    run = replay(busy({RACK_MATE: 20, HOME: 60}) + jobs, MAY_IDLE, FARM)
    assert [start_of(run, -2), start_of(run, -1)] == [(20, node(RACK_MATE)), (60, node(HOME))]


def test_without_steering_nothing_is_ranked_or_waited_for(replay):
    run = replay([near(FAR, **WAITS)], MAY_IDLE + "\nNEGOTIATOR_STEERING = false", FARM)
    assert start_of(run, 0) == (10, node(1))
