"""Catalogues of several sizes, imported into a live pool and queried."""

import json
import os
import random
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmark.bench import Bench, Measurement
from benchmark.pools import Pool, cpu_seconds, memory_mib, personal_pool, require, sampling, seconds_for
from benchmark.table import Figure, Row

SIZES = (100_000, 1_000_000, 10_000_000)
FILES_PER_DATASET = 1000
MACHINES = 2000
LOOKUPS = 100_000
STRIDE = 2_654_435_761  # a prime, by which rows are put out of order


def name_of(number: int) -> str:
    return f"/store/data/run{number // FILES_PER_DATASET:06}/AOD/events_{number:09}.root"


def holders_of(number: int) -> list[str]:
    first = number * 31 % MACHINES
    return [f"node{machine:04}.example.org" for machine in sorted({first, (first + 777) % MACHINES})]


def write_listing(path: Path, files: int) -> None:
    """Two replicas of each file, far apart, as when each disk is listed by itself."""
    with path.open("w") as out:
        out.write("file,size,machine,path,dataset,events\n")
        for replica in range(2):
            for row in range(files):
                number = row * STRIDE % files
                name, machine = name_of(number), holders_of(number)[replica]
                dataset = f"run{number // FILES_PER_DATASET:06}"
                out.write(f"{name},{10**9 + number},{machine},/data{name},{dataset},5000\n")


@dataclass
class Cost:
    cpu_seconds: float = 0  # of the command and the negotiator together
    command_mib: float = 0
    negotiator_mib: float = 0


def run(pool: Pool, *arguments: str) -> Cost:
    """Run `croft data`, with its output in the file `out`."""
    negotiator = pool.pid("negotiator")
    cost = Cost(-cpu_seconds(negotiator))
    command = pool.command("data", *arguments)
    with (pool.folder / "names").open() as names, (pool.folder / "out").open("w") as out:
        with subprocess.Popen(command, stdin=names, stdout=out, cwd=pool.folder) as process:
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                cost.command_mib = max(cost.command_mib, memory_mib(process.pid))
                cost.negotiator_mib = max(cost.negotiator_mib, memory_mib(negotiator))
                time.sleep(0.01)
            process.returncode = os.waitstatus_to_exitcode(ended[1])
    require(process.returncode == 0, f"croft data {arguments[0]} failed")
    cost.cpu_seconds += cpu_seconds(negotiator) + ended[2].ru_utime + ended[2].ru_stime
    return cost


def cost_rows(work: str, files: int, cost: Cost) -> Iterator[Row]:
    yield Row(work, Figure(1e6 * cost.cpu_seconds / files, "CPU µs a file"))
    yield Row(f"{work}, command", Figure(cost.command_mib, "MiB"))
    yield Row(f"{work}, negotiator", Figure(cost.negotiator_mib, "MiB"))


def import_listing(pool: Pool, work: str, files: int, added: int) -> Iterator[Row]:
    with sampling(lambda: 1000 * seconds_for(lambda: pool.croft("q")), 0.25) as waits_ms:
        cost = run(pool, "import", "--replace", "--json", "listing.csv")
    counts = json.loads((pool.folder / "out").read_text())
    require(counts == {"Added": added, "Changed": 0, "Removed": 0, "Places": 0}, f"it said {counts}")
    yield from cost_rows(work, files, cost)
    yield Row(
        f"{work}, store", Figure((pool.folder / "spool/queue/data.mdb").stat().st_size / 2**20, "MiB")
    )
    yield Row(f"{work}, slowest `croft q`", Figure(max(waits_ms), "ms"))


def look_up(pool: Pool, work: str, numbers: list[int]) -> Iterator[Row]:
    cost = run(pool, "where", "-")
    rows = [line.split()[:3] for line in (pool.folder / "out").read_text().splitlines()[1:]]
    right = [[name_of(n), str(10**9 + n), machine] for n in numbers for machine in holders_of(n)]
    require(rows == right, "the files are not where the listing put them")
    yield from cost_rows(work, len(numbers), cost)


def catalogues(_: Bench) -> Iterator[Row]:
    for files in SIZES:
        with personal_pool() as pool:
            numbers = random.Random(1).choices(range(files), k=LOOKUPS)
            (pool.folder / "names").write_text("".join(f"{name_of(number)}\n" for number in numbers))
            write_listing(pool.folder / "listing.csv", files)
            yield from import_listing(pool, f"Import of {files:,}", files, added=files)
            yield from look_up(pool, f"Look-up among {files:,}", numbers)
            yield from import_listing(pool, f"Second import of {files:,}", files, added=0)


LONG_MEASUREMENTS: dict[str, Measurement] = {"catalogue": catalogues}
