"""Faults that sites have reported in other schedulers, each made small."""

import random

import pytest

from harness import croft
from pool import Pool
from replay import HOUR, groups, job, of


def small_jobs(count, **more):
    rng = random.Random(1)
    return [job(run=rng.randrange(600, 1800), **more) for _ in range(count)]


@pytest.mark.parametrize("policy, large_cores", [("demand", 16), ("none", 0)])
def test_small_jobs_do_not_take_every_core_that_frees(replay, policy, large_cores):
    jobs = small_jobs(900, **of("small")) + [job(60, 1500, 8, **of("large"))] * 60
    config = groups(small=8, large=8, unused=16) + f"DEFRAG_POLICY = {policy}"
    run = replay(jobs, config, "2 machines of 16 cores and 32 GB", 6 * HOUR)
    assert run.cores(HOUR, 6 * HOUR, RequestCpus=8) == large_cores
    assert run.cores(HOUR, 6 * HOUR, RequestCpus=1) == 32 - large_cores


def test_gathered_room_goes_to_its_shape_and_is_released_with_the_demand(replay):
    config = groups(favoured=28, large=4) + "GROUP_PRIO_FACTOR_favoured = 1"
    jobs = small_jobs(300, **of("favoured")) + [job(60, 500, 4, **of("large"))]
    run = replay(jobs, config, "1 machine of 32 cores and 64 GB", 2 * HOUR)
    first_ends = sorted(stay.end for stay in run.stays)[:4]
    assert run.starts[-1] == first_ends[-1]
    assert run.cores(first_ends[-1], 2 * HOUR) == 32


def test_nothing_drains_while_no_large_job_waits(replay):
    run = replay(small_jobs(900), "", "2 machines of 16 cores and 32 GB", 6 * HOUR)
    assert run.idle == {}


def test_just_the_room_for_one_job_is_gathered_and_nothing_is_killed(replay):
    jobs = small_jobs(64) + [job(1, 900, 8, RequestMemory=16384)] + small_jobs(400, queued=2)
    for ad in jobs:
        ad["RequestMemory"] = 2048 * ad["RequestCpus"]
    run = replay(jobs, "", "1 machine of 64 cores and 128 GB", HOUR)
    ends = sorted(stay.end for stay in run.stays if stay.start == 0)[:8]
    assert run.starts[64] == ends[-1]
    assert run.idle == {"held": sum(ends[-1] - end for end in ends)}
    assert not run.evicted


def test_a_quota_smaller_than_a_machine_is_filled(replay):
    run = replay([job(**of("a"))] * 5, groups(False, a=4), "1 machine of 32 cores and 64 GB")
    assert run.starts == [0, 0, 0, 0, 100]


def test_children_never_pass_their_parents_cap(replay):
    config = groups(p=40, **{"p.a": 20, "p.b": 20}) + "GROUP_ACCEPT_SURPLUS_p = false"
    jobs = small_jobs(200, **of("p.a")) + [job(60, 700, 8, **of("p.b"))] * 30
    run = replay(jobs, config, "4 machines of 32 cores and 64 GB")
    assert max(run.cores(stay.start, stay.start + 1) for stay in run.stays) == 40
    assert run.starts[200] < 1800


def test_a_fractional_weight_starts(replay):
    config = "SLOT_WEIGHT = Memory / 4096"
    assert replay([job(RequestMemory=2048)], config, "1 machine of 4 cores and 8 GB").starts == [0]


def test_two_groups_share_the_only_machines_that_both_want(replay):
    two = {"Requirements": "TotalCpus == 4"}
    jobs = [job(cpus=4, **two, **of(group)) for group in "aaaaaabbbbbb"]
    farm = "2 machines of 4 cores and 8 GB\n8 machines of 8 cores and 16 GB"
    assert replay(jobs, groups(a=36, b=36), farm).starts == [0, 100, 200, 300, 400, 500] * 2


def test_the_smallest_set_of_victims_includes_the_one_with_the_gpu(replay):
    guests = [job(run=9000, RequestGPUs=int(number == 5), **of("guest")) for number in range(8)]
    owner = job(600, cpus=4, RequestGPUs=1, **of("owner"))
    config = groups(owner=8, guest=0) + "ALLOW_PSLOT_PREEMPTION = true\n"
    config += "PREEMPTION_REQUIREMENTS = true\nMACHINE_RESOURCE_GPUs = 1"
    run = replay([*guests, owner], config, "1 machine of 8 cores and 16 GB")
    assert len(run.evicted) == 4 and 5 in [stay.job for stay in run.evicted]
    assert run.starts[-1] == 600


def test_jobs_that_start_nowhere_do_not_use_up_a_cycle(replay):
    blocked = [job(1, cpus=8, RequestDisk=100 + number) for number in range(1000)]
    jobs = [job(run=9000, cpus=9)] + blocked + [job(1)] * 10
    config = "NEGOTIATOR_MODE = cycle\nNUM_CPUS = 16"
    run = replay(jobs, config, "1 machine of 16 cores and 32 GB", 600)
    assert run.starts[-10:] == [60] * 7 + [160] * 3


@pytest.mark.parametrize("attribute", ["RequestDisk = {}", 'Rank = Machine == "n{}"'])
def test_jobs_that_differ_a_little_do_not_each_scan_the_pool(tmp_path, attribute):
    slot = 'Name = "s@n{0}"\nMachine = "n{0}"\nPartitionableSlot = true\nCpus = 4\nDisk = 99999\n'
    slot += 'Memory = 8192\nRequirements = TARGET.Owner != "nobody"\nMyType = "Machine"\n'
    ad = 'ClusterId = 1\nProcId = {0}\nJobStatus = 1\nOwner = "u"\nRequirements = Memory > 1\n'
    (tmp_path / "slots").write_text("\n".join(slot.format(number) for number in range(1000)))
    jobs = (f"{ad.format(number)}{attribute.format(number)}\n" for number in range(1000))
    (tmp_path / "jobs").write_text("\n".join(jobs))
    said = croft("negotiate", "--machines=slots", "--jobs=jobs", "--statistics", cwd=tmp_path).stderr
    matches, slots_evaluated_singly = int(said.split()[0]), int(said.split()[9])
    assert matches == 1000 and slots_evaluated_singly <= 2 * matches


def test_a_job_too_large_for_any_machine_is_told_so(tmp_path):
    with Pool(tmp_path) as pool:
        said = {}
        for cpus, memory in [(4, 16384), (5, 100), (6, 20000)]:
            text = f"executable = /bin/true\nrequest_cpus = {cpus}\nrequest_memory = {memory}\nqueue 3"
            said[cpus] = pool.croft("submit", "-", stdin=text).stderr
    assert said[4] == ""
    assert "job 2.0 fits no machine in the pool. It asks for 5 cores, and the largest" in said[5]
    assert "has 4. It asks for 20000 MB of memory, and" in said[6] and ", has 16384. " in said[6]
