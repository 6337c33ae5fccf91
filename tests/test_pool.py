"""The whole of it: hundreds of real jobs on a personal pool, judged by their own records."""

import random
from collections import Counter

import pytest

from pool import COMPLETED, DAEMONS, EXECUTE, SUBMIT, TERMINATED, Pool, events, job_id, wait_for

SLOTS = {"slot1": {"cpus": 24, "memory": 24576}, "slot2": {"cpus": 8, "memory": 8192}}
GROUPS = ["group_atlas.prod", "group_atlas.analysis", "group_grid"]
CONFIG = """
NUM_CPUS = 32
MEMORY = 32768
SLOT_TYPE_1 = cpus=24, memory=24576, disk=50%
SLOT_TYPE_2 = cpus=8, memory=8192, disk=25%
NUM_SLOTS_TYPE_1 = 1
NUM_SLOTS_TYPE_2 = 1
SLOT_TYPE_1_PARTITIONABLE = True
SLOT_TYPE_2_PARTITIONABLE = True
GROUP_NAMES = group_atlas, group_atlas.prod, group_atlas.analysis, group_grid
GROUP_QUOTA_DYNAMIC_group_atlas = 0.75
GROUP_QUOTA_DYNAMIC_group_atlas.prod = 0.6
GROUP_QUOTA_DYNAMIC_group_atlas.analysis = 0.4
GROUP_QUOTA_DYNAMIC_group_grid = 0.25
GROUP_ACCEPT_SURPLUS = True
"""

# Every run appends a record, so a second one would show. No job ends while the gate is there.
JOB = """
began=$(date +%s%N)
echo "$1 squared is $(($1 * $1)) on $OMP_NUM_THREADS cores"
sleep 0.1
while [ -e gate ]; do sleep 0.1; done
echo "$1 $_CONDOR_SLOT $began $(date +%s%N)" >> records
"""


def submit_mixture(pool):
    """Queue 200 jobs in 10 clusters. Returns what each asks for, by its id."""
    chance = random.Random(2014)
    pool.script("job.sh", JOB)
    jobs = {}
    for first in range(0, 200, 20):
        sizes = [
            dict(number=first + proc, cpus=chance.choice([1, 1, 1, 2, 4, 8]),
                 memory=chance.choice([128, 1024, 6144]))
            for proc in range(20)
        ]
        cluster = pool.submit(
            "executable = job.sh\narguments = $(n)\noutput = $(n).out\nlog = jobs.log\n"
            f"accounting_group = {GROUPS[first % 3]}\nqueue n, request_cpus, request_memory from (\n"
            + "".join("{number} {cpus} {memory}\n".format(**size) for size in sizes) + ")"
        )
        jobs |= {f"{cluster}.{proc}": size for proc, size in enumerate(sizes)}
    return jobs


def records(pool):
    path = pool.work / "records"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def check_no_slot_was_overfilled(pool, jobs):
    by_number = {job["number"]: job for job in jobs.values()}
    changes = [
        (int(at), sign, slot.split("_")[0], by_number[int(number)])
        for number, slot, began, ended in records(pool)
        for at, sign in ((began, 1), (ended, -1))
    ]
    used, peak = Counter(), Counter()
    for _, sign, slot, job in sorted(changes, key=lambda change: change[:2]):
        for resource, capacity in SLOTS[slot].items():
            used[slot, resource] += sign * job[resource]
            assert used[slot, resource] <= capacity
        peak |= used
    # Or the check above would be an easy one.
    for slot, capacities in SLOTS.items():
        assert any(peak[slot, resource] > capacity / 2 for resource, capacity in capacities.items())


def check_all_ran_once(pool, jobs):
    pool.croft("wait", "jobs.log")
    assert pool.q() == []
    ended = pool.history("-attributes", "ClusterId,ProcId,JobStatus,ExitCode,NumJobStarts")
    assert sorted((job_id(ad), ad["JobStatus"], ad["ExitCode"], ad["NumJobStarts"]) for ad in ended) == [
        (job, COMPLETED, 0, 1) for job in sorted(jobs)
    ]
    assert sorted(int(record[0]) for record in records(pool)) == list(range(len(jobs)))
    for job in jobs.values():
        expected = f"{job['number']} squared is {job['number'] ** 2} on {job['cpus']} cores\n"
        assert (pool.work / f"{job['number']}.out").read_text() == expected
    assert events(pool.work / "jobs.log") == {job: [SUBMIT, EXECUTE, TERMINATED] for job in jobs}
    check_no_slot_was_overfilled(pool, jobs)
    assert sorted((slot["SlotID"], slot["Cpus"]) for slot in pool.status()) == [(1, 24), (2, 8)]


def test_200_jobs_finish(tmp_path):
    with Pool(tmp_path, CONFIG) as pool:
        check_all_ran_once(pool, submit_mixture(pool))


@pytest.mark.parametrize("victims", [["negotiator"], DAEMONS], ids="+".join)
def test_200_jobs_outlive_kill_9(tmp_path, victims):
    with Pool(tmp_path, CONFIG) as pool:
        gate = pool.work / "gate"
        gate.touch()
        jobs = submit_mixture(pool)
        pool.kill("negotiator")  # Straight after the last acknowledgement.
        pool.up()
        assert pool.states().keys() == jobs.keys()

        gate.unlink()
        for progress in 30, 80, 130:  # While jobs start and end.
            wait_for(lambda: len(records(pool)) >= progress)
            for victim in victims:
                pool.kill(victim)
            pool.up()
        check_all_ran_once(pool, jobs)


def test_a_refused_submit_file_queues_nothing(tmp_path):
    with Pool(tmp_path) as pool:
        (pool.work / "bad.sub").write_text(
            "executable = /bin/true\nlog = bad.log\nqueue 3000\nrequirements = (\nqueue\n"
        )
        assert "bad.sub:4: " in pool.croft("submit", "bad.sub", status=1).stderr
        assert pool.q() == pool.history() == []
    assert events(pool.work / "bad.log") == {}
