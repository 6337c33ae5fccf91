#!/usr/bin/env python3
"""Import catalogues of several sizes into a live pool, query them, and print what that cost."""

from __future__ import annotations

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness import CROFT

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


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def heap_mib(pid: int) -> float:
    """Without the store's mapped pages, which are the kernel's cache."""
    words = Path(f"/proc/{pid}/status").read_text().split()
    return int(words[words.index("RssAnon:") + 1]) / 1024 if "RssAnon:" in words else 0


@dataclass
class Cost:
    seconds: float = 0
    cpu_seconds: float = 0  # of the command and the negotiator together
    command_mib: float = 0
    negotiator_mib: float = 0
    waits_ms: list[float] = field(default_factory=list)  # of a bystander


def croft(pool: Path, command: str) -> list[str | Path]:
    return [CROFT, command, f"--config={pool / 'croft_config'}"]


@contextmanager
def personal_pool() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([CROFT, "up", folder], check=True, capture_output=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run([CROFT, "down", folder], check=True, capture_output=True)


def run(pool: Path, *arguments: str | Path) -> Cost:
    """Run `croft data`, with its output in the file `out`."""
    negotiator = int((pool / "run" / "negotiator.pid").read_text())
    cost = Cost(-time.perf_counter(), -cpu_seconds(negotiator))
    command = [*croft(pool, "data"), *arguments]
    with (pool / "names").open() as names, (pool / "out").open("w") as out:
        with subprocess.Popen(command, stdin=names, stdout=out) as process:
            while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
                cost.command_mib = max(cost.command_mib, heap_mib(process.pid))
                cost.negotiator_mib = max(cost.negotiator_mib, heap_mib(negotiator))
                time.sleep(0.01)
            process.returncode = os.waitstatus_to_exitcode(ended[1])
    require(process.returncode == 0, f"croft data {arguments[0]} failed")
    cost.seconds += time.perf_counter()
    cost.cpu_seconds += cpu_seconds(negotiator) + ended[2].ru_utime + ended[2].ru_stime
    return cost


@contextmanager
def bystander(pool: Path) -> Iterator[list[float]]:
    """How many milliseconds `croft q` takes meanwhile, four times a second."""
    waits_ms: list[float] = []
    over = threading.Event()

    def ask() -> None:
        while not (waits_ms and over.wait(0.25)):
            began = time.perf_counter()
            subprocess.run(croft(pool, "q"), check=True, stdout=subprocess.DEVNULL)
            waits_ms.append(1000 * (time.perf_counter() - began))

    thread = threading.Thread(target=ask)
    thread.start()
    try:
        yield waits_ms
    finally:
        over.set()
        thread.join()


def require(condition: bool, complaint: str) -> None:
    if not condition:
        sys.exit(complaint)


def import_listing(pool: Path, added: int) -> Cost:
    with bystander(pool) as waits_ms:
        cost = run(pool, "import", "--replace", "--json", pool / "listing.csv")
    counts = json.loads((pool / "out").read_text())
    require(counts == {"Added": added, "Changed": 0, "Removed": 0, "Places": 0}, f"it said {counts}")
    cost.waits_ms = waits_ms
    return cost


def look_up(pool: Path, numbers: list[int]) -> Cost:
    cost = run(pool, "where", "-")
    rows = [line.split()[:3] for line in (pool / "out").read_text().splitlines()[1:]]
    right = [[name_of(n), str(10**9 + n), machine] for n in numbers for machine in holders_of(n)]
    require(rows == right, "the files are not where the listing put them")
    return cost


def print_row(*cells: object) -> None:
    print(f"{cells[0]:<12}{cells[1]:<14}", *(f"{cell:>14}" for cell in cells[2:]), flush=True)


def report(pool: Path, files: int, what: str, count: int, cost: Cost) -> None:
    waits = cost.waits_ms
    print_row(
        f"{files:,}",
        what,
        f"{cost.seconds:.1f}",
        f"{cost.cpu_seconds:.1f}",
        f"{1e6 * cost.cpu_seconds / count:.1f}",
        f"{cost.command_mib:.0f}",
        f"{cost.negotiator_mib:.0f}",
        f"{(pool / 'spool/queue/data.mdb').stat().st_size / 2**20:,.0f}",
        f"{statistics.median(waits):.0f}, {max(waits):.0f}" if waits else "-",
    )


def measure(files: int) -> None:
    with personal_pool() as pool:
        numbers = random.Random(1).choices(range(files), k=LOOKUPS)
        (pool / "names").write_text("".join(f"{name_of(number)}\n" for number in numbers))
        write_listing(pool / "listing.csv", files)
        report(pool, files, "import", files, import_listing(pool, added=files))
        report(pool, files, "look up", LOOKUPS, look_up(pool, numbers))
        report(pool, files, "import again", files, import_listing(pool, added=0))


def catalogues(largest: int) -> None:
    costs = ("seconds", "CPU seconds", "CPU µs a file", "command MiB", "negotiator MiB", "store MiB")
    print_row("files", "croft data", *costs, "q ms: mid, max")
    for files in (largest // 100, largest // 10, largest):
        measure(files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000_000, help="of the largest catalogue")
    catalogues(parser.parse_args().files)
