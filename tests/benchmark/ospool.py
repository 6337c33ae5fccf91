"""A large pool made from a sample of the Open Science Pool's slots, and jobs that all differ.

Every slot of the sample is offered as unclaimed, so that each kind of START has a part in matching.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from harness import PUBLIC
from scenario import Ad, parse_ads, write_ads

SAMPLE = PUBLIC / "ospool"
NOW = 1_783_286_387  # when the sample was taken
SLOT_COUNT = 20_000
JOB_COUNT = 10_000
# HTCondor has no notion of stranding, so that tie-break could not be checked against it.
CONFIG = """NEGOTIATOR_PRE_JOB_RANK = MY.Rank
NEGOTIATOR_POST_JOB_RANK = -Cpus
NEGOTIATOR_AVOID_STRANDING = False
"""
RANKS = ("TARGET.Memory", "TARGET.Mips ?: 0", "GLIDEIN_ToDie - QDate", "HAS_SINGULARITY =?= true")


def is_measured(value: str) -> bool:
    """Not a flag, a version or a small count."""
    return bool(re.fullmatch(r"\d{4,}|\d+\.\d{2,}", value))


def varied(rng: random.Random, value: str) -> str:
    if "." in value:
        return f"{float(value) * rng.uniform(0.5, 2):.6f}"
    if abs(int(value) - NOW) < 10**7:  # a time
        return str(int(value) + rng.randrange(-3600, 3600))
    return str(int(int(value) * rng.uniform(0.5, 2)))


def slots(rng: random.Random, sample: list[Ad], count: int) -> Iterator[Ad]:
    measured = [[name for name, value in slot.items() if is_measured(value)] for slot in sample]
    for number in range(count):
        slot, names = sample[number % len(sample)], measured[number % len(sample)]
        ad = slot | {name: varied(rng, slot[name]) for name in names}
        if "PartitionableSlot" in slot:  # the sample's are nearly full
            cores = rng.randint(1, 64)
            ad |= {"Cpus": str(cores), "Memory": str(cores * rng.randint(1000, 4000))}
        host = f"ep{number:05}.example.org"
        yield ad | {"Name": f'"slot1@{host}"', "Machine": f'"{host}"', "State": '"Unclaimed"'}


def jobs(rng: random.Random, kinds: list[Ad], sites: list[str]) -> Iterator[Ad]:
    for number in range(JOB_COUNT):
        ad = rng.choice(kinds) | {
            "ClusterId": str(number + 1),
            "Owner": f'"user{rng.randrange(100)}"',
            "QDate": str(NOW - rng.randrange(86400)),
            "RequestCpus": str(rng.choice((1, 1, 1, 1, 2, 4, 8))),
            "RequestMemory": str(rng.randint(200, 8000)),
            "RequestDisk": str(1024 * (100 + number)),
            "Rank": rng.choice(RANKS) if number % 4 == 0 else "0.0",
        }
        if ad["ProjectName"] != '""':
            ad["ProjectName"] = f'"Project{rng.randrange(200)}"'
        for name in ("DESIRED_Sites", "UNDESIRED_Sites"):
            if name in ad:
                ad[name] = '"' + ",".join(rng.sample(sites, rng.randint(2, 8))) + '"'
        if "SingularityImage" in ad:
            ad["SingularityImage"] = f'"/cvmfs/images.example.org/image{number}:latest"'
        yield ad


def make(folder: Path, slot_count: int = SLOT_COUNT) -> None:
    rng = random.Random(1)
    sample = list(parse_ads((SAMPLE / "machines.ads").read_text()))
    kinds = list(parse_ads((SAMPLE / "jobs.ads").read_text()))
    sites = sorted({slot["GLIDEIN_Site"].strip('"') for slot in sample})
    write_ads(folder / "machines.ads", slots(rng, sample, slot_count))
    write_ads(folder / "jobs.ads", jobs(rng, kinds, sites))
    (folder / "condor_config").write_text(CONFIG)
