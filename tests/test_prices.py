"""SLOT_WEIGHT over several resources, and the pairing of fat jobs with thin ones."""

import json
import re

import pytest

from harness import ROOT
from pool import Pool
from replay import HOUR, groups, job, of

SHIPPED = ROOT / "config.d" / "15-prices.conf"
FARM = "2 machines of 16 cores and 64 GB"


def price(name):
    return f"{SHIPPED.read_text()}\nSLOT_WEIGHT = $(PRICE_{name})\n"


@pytest.mark.parametrize(
    "name, memory_gb, weight",
    [
        ("CORES", 12, 1),
        ("DOMINANT_RESOURCE", 1, 1),
        ("DOMINANT_RESOURCE", 10, 2.5),
        ("EXCESS_MEMORY", 1, 1),
        ("EXCESS_MEMORY", 12, 4),
    ],
)
def test_a_shipped_price_is_what_quotas_count(replay, name, memory_gb, weight):
    jobs = [job(RequestMemory=1024 * memory_gb, **of("a"))] * 12
    run = replay(jobs, price(name) + groups(False, a=8.5), FARM)
    assert run.starts.count(0) == 8.5 // weight
    assert run.results["groups"][1]["quota_share"] == 8.5 / 32


def test_every_shipped_price_is_tested():
    names = re.findall(r"^PRICE_(\w+) =", SHIPPED.read_text(), re.MULTILINE)
    assert names == ["CORES", "DOMINANT_RESOURCE", "EXCESS_MEMORY"]


@pytest.mark.parametrize("knob", ["SLOT_WEIGHT", "SlotWeight"])
def test_users_share_by_price(replay, knob):
    jobs = [job(run=HOUR, RequestMemory=1024 * gb, Owner=f'"u{gb}"') for gb in (1, 3) * 300]
    run = replay(jobs, f"{knob} = Memory / 1024.0", FARM, 5 * HOUR)
    assert run.cores(0, 5 * HOUR, RequestMemory=1024) == pytest.approx(24, abs=1)
    assert run.cores(0, 5 * HOUR) == 32


def test_a_price_that_is_not_linear_leaves_no_core_idle(replay):
    jobs = [job(**of(group)) for group in "aaab" * 20]
    run = replay(jobs, groups(a=3, b=1) + "SLOT_WEIGHT = 1 + pow(Cpus, 0.5)", FARM)
    assert run.starts.count(0) == 32


def test_the_pools_total_does_not_move_with_its_jobs(tmp_path):
    config = price("EXCESS_MEMORY") + "GROUP_NAMES = a\nGROUP_QUOTA_DYNAMIC_a = 1"
    with Pool(tmp_path, config) as pool:

        def group():
            return json.loads(pool.croft("quota", "-json", "a").stdout)[0]

        empty = group()
        sleeper = "executable = /bin/sleep\narguments = 999\naccounting_group = a\n"
        pool.submit(f"{sleeper}request_memory = 8192\nqueue")
        pool.wait_until_running(1)
        assert (empty["Quota"], group()["Quota"], group()["InUse"]) == (4, 4, 2.5)


@pytest.mark.parametrize("avoid, started", [("true", 16), ("false", 12)])
def test_fat_jobs_go_where_memory_is_to_spare(replay, avoid, started):
    jobs = [job(RequestMemory=5120)] + [job(RequestMemory=1024)] * 15
    farm = "1 machine of 8 cores and 8 GB\n1 machine of 8 cores and 12 GB"
    run = replay(jobs, f"NEGOTIATOR_AVOID_STRANDING = {avoid}", farm)
    assert run.starts.count(0) == started


def test_a_jobs_own_rank_comes_before_pairing(replay):
    jobs = [job(RequestMemory=5120, Rank="-TotalMemory")] + [job(RequestMemory=1024)] * 15
    farm = "1 machine of 8 cores and 8 GB\n1 machine of 8 cores and 12 GB"
    assert replay(jobs, "", farm).starts.count(0) == 12


@pytest.mark.parametrize("sizes", [(32, 128), (128, 32)])
def test_a_job_starts_where_its_price_is_within_its_cap(replay, sizes):
    farm = "\n".join(f"1 machine of 16 cores and {gb} GB" for gb in sizes)
    config = price("DOMINANT_RESOURCE") + groups(False, a=8)
    assert replay([job(cpus=4, RequestMemory=30000, **of("a"))] * 3, config, farm).starts == [0, 0, 100]
