#!/usr/bin/env python3
"""Measure croft, and print the median of several runs of each workload."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import catalogue_benchmark

ROOT = Path(__file__).resolve().parent.parent
CROFT = Path(os.environ.get("CROFT_BUILD", ROOT / "build")) / "tools" / "croft"
RACF = ROOT / "examples" / "racf"
LCG = ROOT.parent / "shared" / "public" / "lcg" / "LCG.swf.gz"
SCENARIO: list[str | Path] = [sys.executable, ROOT / "tests" / "scenarios" / "scenario.py"]


@dataclass
class Run:
    report: list[str]  # the words that --statistics printed
    seconds: float
    peak_mib: float


def measure(*arguments: str | Path) -> Run:
    began = time.perf_counter()
    command = [CROFT, *arguments, "--statistics"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        report = process.stderr.read().decode() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"croft failed: {report}")
    return Run(report.split(), time.perf_counter() - began, usage.ru_maxrss / 1024)


def print_row(*cells: object) -> None:
    print(f"{cells[0]:<22}", *(f"{cell:>14}" for cell in cells[1:]), flush=True)


def cycle(name: str, scale: float, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([*SCENARIO, "make", name, folder, f"--scale={scale}"], check=True)
        # A speed means nothing unless the matches are right.
        subprocess.run(
            [*SCENARIO, "run", name, folder, "--croft", CROFT], check=True, stdout=subprocess.DEVNULL
        )
        inputs = (f"--{kind}={folder / kind}.ads" for kind in ("machines", "jobs"))
        command = ("negotiate", f"--config={folder / 'condor_config'}", *inputs)
        runs = [measure(*command) for _ in range(repeats)]
    matches = int(runs[0].report[0])
    print_row(
        name,
        f"{matches:,}",
        f"{matches / statistics.median(float(run.report[3]) for run in runs):,.0f}",
        f"{matches / statistics.median(run.seconds for run in runs):,.0f}",
        f"{statistics.median(run.peak_mib for run in runs):,.0f}",
    )


def simulation(name: str, repeats: int, *arguments: str) -> None:
    runs = [measure("simulate", *arguments) for _ in range(repeats)]
    jobs = int(runs[0].report[0])
    seconds = statistics.median(run.seconds for run in runs)
    peak_mib = statistics.median(run.peak_mib for run in runs)
    print_row(name, f"{jobs:,}", f"{jobs / seconds:,.0f}", f"{seconds:.1f}", f"{peak_mib:,.1f}")


def simulations(repeats: int) -> None:
    files = {"config": "croft_config", "machines": "farm.txt", "feeder": "feeder.txt"}
    racf = [f"--{option}={RACF / name}" for option, name in files.items()]
    simulation("RACF, 6 hours", 1, *racf, "--duration=6h")
    simulation("RACF, a day", repeats, *racf, "--duration=1d")
    simulation("RACF, 4 days", 1, *racf, "--duration=4d")
    if LCG.exists():
        farm = "--machines=24515 machines of 1 core"
        simulation("LCG replay", repeats, "--config=ONLY_ENV", farm, f"--swf={LCG}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is 2,000 machines and 20,000 jobs")
    parser.add_argument("--repeats", type=int, default=5)
    catalogue_benchmark.add_option(parser)
    options = parser.parse_args()
    print_row("croft negotiate", "matches", "matches/s", "with reading", "peak MiB")
    for name in ("cycle-uniform", "cycle-unique-rank"):
        cycle(name, options.scale, options.repeats)
    print()
    print_row("croft simulate", "jobs", "jobs/s", "seconds", "peak MiB")
    simulations(options.repeats)
    print()
    catalogue_benchmark.catalogues(options.files)


if __name__ == "__main__":
    main()
