"""Multi-node jobs among others, in simulation: nothing overfills, deadlocks or starves."""

import csv
import os
import random
from collections import Counter, defaultdict

import pytest

from harness import IS_SANITIZED, croft

START_S = 1_800_000_000
HOUR = 3600
GROUPS = """
GROUP_NAMES = a, b
GROUP_QUOTA_DYNAMIC_a = 0.8
GROUP_QUOTA_DYNAMIC_b = 0.2
GROUP_ACCEPT_SURPLUS = true"""
SEEDS = int(os.environ.get("CROFT_SEEDS", 3 if IS_SANITIZED else 12))


def simulate(folder, machines, config, *arguments):
    """The stays of each run, by job and start."""
    (folder / "config").write_text(config + "\n")
    croft(
        "simulate",
        "--config=config",
        f"--machines={machines}",
        "--trace=trace.csv",
        *arguments,
        cwd=folder,
    )
    runs = defaultdict(list)
    with (folder / "trace.csv").open() as rows:
        for stay in csv.DictReader(rows):
            runs[stay["job"], int(stay["start"])].append(stay)
    return runs


def write_jobs(folder, jobs):
    ads = ("".join(f"{name} = {value}\n" for name, value in job.items()) for job in jobs)
    (folder / "jobs").write_text("\n".join(ads))


def invent_job(rng, number, widest):
    run_s = rng.randint(1, rng.choice([60, 900, 4000]))
    job = {
        "ClusterId": number,
        "ProcId": 0,
        "Owner": f'"user{rng.randrange(3)}"',
        "AcctGroup": f'"{rng.choice("ab")}"',
        "QDate": START_S + rng.randrange(4 * HOUR),
        "RemoteWallClockTime": run_s,
        "MinHosts": rng.choice([1, 1, 1, 2, 3, widest]),
        "RequestCpus": rng.choice([1, 1, 3, 8]),
        "RequestGPUs": rng.choice([0, 0, 1]),
    }
    extras = [
        {"AllowedJobDuration": run_s + rng.randrange(600)},
        {"Evictable": "true"},
        {"ConcurrencyLimits": '"licence"'},
        {"MinHosts": 99, "Alternatives": "{[MinHosts = 2], [MinHosts = 1]}"},
        {},
    ]
    return job | rng.choice(extras) | rng.choice(extras)


POLICIES = [
    "",
    "DEFRAG_POLICY = none",
    "NEGOTIATOR_MODE = cycle",
    "DEFRAG_POLICY = rate\nDEFRAG_DRAINING_MACHINES_PER_HOUR = 0.5\nDEFRAG_DRAINING_SCHEDULE = quick",
    "ALLOW_PSLOT_PREEMPTION = true\nPREEMPTION_REQUIREMENTS = true",
    "SLOT_TYPE_1 = cpus=8, GPUs=1, 50%\nSLOT_TYPE_1_PARTITIONABLE = true\nNUM_SLOTS_TYPE_1 = 2",
]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_work_all_gets_done(tmp_path, seed):
    rng = random.Random(seed)
    block = rng.choice([4, 12])
    jobs = [invent_job(rng, number, block) for number in range(1, 300)]
    write_jobs(tmp_path, jobs)
    config = (
        f"{GROUPS}\nLICENCE_LIMIT = 2\nPARALLEL_BLOCK_SIZE = {block}\n{POLICIES[seed % len(POLICIES)]}"
    )
    runs = simulate(tmp_path, "12 nodes of 16 cores, 64 GB and 2 GPUs", config, "--history=jobs")

    changes, completed = [], Counter()
    for (name, start), stays in runs.items():
        job = jobs[int(float(name)) - 1]
        numbers = [int("".join(filter(str.isdigit, stay["machine"]))) - 1 for stay in stays]
        kept = [n for n, stay in zip(numbers, stays) if int(stay["end"]) > start]
        assert (
            len(set(kept)) == len(kept) in ((0, 1, 2) if "Alternatives" in job else (0, job["MinHosts"]))
        )
        assert len({number // block for number in kept}) <= 1
        completed[name] += stays[-1]["outcome"] == "completed"
        for number in kept:
            changes += [(start, 1, number, job), (int(stays[-1]["end"]), -1, number, job)]
    assert len(completed) == len(jobs) and set(completed.values()) == {1}
    cores, gpus = Counter(), Counter()
    for _, sign, number, job in sorted(changes, key=lambda change: change[:2]):
        cores[number] += sign * job["RequestCpus"]
        gpus[number] += sign * job["RequestGPUs"]
        assert cores[number] <= 16 and gpus[number] <= 2


def feed(folder, rows, config="", hours=48):
    """The starts of each user's runs, and each one's part of the farm after the first half day."""
    (folder / "feeder").write_text(
        "queue user num_idle avg_runtime splay nodes request_cpus active\n" + rows
    )
    runs = simulate(folder, "16 nodes of 8 cores", config, "--feeder=feeder", f"--duration={hours}h")
    first = min(start for _, start in runs)
    starts, shares = defaultdict(list), Counter()
    for (_, start), stays in runs.items():
        owner = stays[0]["owner"]
        starts[owner].append((start - first) / HOUR)
        end = int(stays[0]["end"] or first + hours * HOUR)
        core_s = max(end - max(start, first + 12 * HOUR), 0) * sum(int(stay["cpus"]) for stay in stays)
        shares[owner] += core_s / (128 * (hours - 12) * HOUR)
    return starts, shares


@pytest.mark.parametrize("config", ["", "DEFRAG_POLICY = none"])
def test_a_job_as_wide_as_the_farm_gets_through_streams_of_smaller_ones(tmp_path, config):
    rows = "a single 200 1800 1200 1 1 0-\nb few 20 1800 1200 3 8 0-\nc all 1 1800 0 16 8 2h-\n"
    starts, shares = feed(tmp_path, rows, config)
    assert min(starts["all"]) < 4.5
    assert all(0.15 < share < 0.4 for share in shares.values()), shares


def test_waiting_for_one_long_job_does_not_idle_the_farm(tmp_path):
    def job(owner, at_s, run_s, **more):
        return {"Owner": f'"{owner}"', "QDate": START_S + at_s, "RemoteWallClockTime": run_s} | more

    jobs = [job("one", 0, 40 * HOUR), job("one", 10, 60, MinHosts=4, RequestCpus=8)]
    jobs += [job("other", 20, 1200 + n % 1200) for n in range(3000)]
    write_jobs(tmp_path, [{"ClusterId": n, "ProcId": 0} | job for n, job in enumerate(jobs, 1)])
    starts = dict(list(simulate(tmp_path, "4 nodes of 8 cores", "", "--history=jobs")))
    wide_s = starts.pop("2.0")
    assert 40 * HOUR <= wide_s - START_S < 41 * HOUR
    assert sum(start < wide_s for start in starts.values()) > 0.85 * 31 * 40 * 2


@pytest.mark.long
def test_two_users_whose_jobs_overlap_take_turns(tmp_path):
    _, shares = feed(tmp_path, "a one 5 1800 600 9 8 0-\nb other 5 1800 600 9 8 0-\n")
    assert shares["one"] == pytest.approx(9 / 32, abs=0.02) == shares["other"]


@pytest.mark.long
def test_a_small_group_does_not_take_the_farm_with_wide_jobs(tmp_path):
    _, shares = feed(tmp_path, "a single 200 1800 1200 1 1 0-\nb wide 5 1800 600 8 8 0-\n", GROUPS, 96)
    assert 0.12 < shares["wide"] < 0.28 and shares["single"] > 0.55
