"""What every measurement is given: a folder, the options, and ways to time a command."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmark.table import Row, Skipped
from harness import CROFT, TESTS, environment

SCENARIO: list[str | Path] = [sys.executable, TESTS / "scenarios" / "scenario.py"]


@dataclass(frozen=True)
class Run:
    report: list[str]  # the words that it printed on stderr
    seconds: float
    peak_mib: float


@dataclass(frozen=True)
class Bench:
    folder: Path  # for inputs; it may hold those of an earlier run
    repeats: int
    by_cpu: bool  # a busy machine stretches the wall clock far more

    def run(self, *command: str | Path) -> Run:
        began = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment()
        ) as process:
            report = process.stderr.read().decode() if process.stderr else ""
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        seconds = usage.ru_utime + usage.ru_stime if self.by_cpu else time.perf_counter() - began
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed: {report}")
        return Run(report.split(), seconds, usage.ru_maxrss / 1024)

    def median(self, *command: str | Path) -> Run:
        runs = [self.run(*command) for _ in range(self.repeats)]
        seconds = statistics.median(run.seconds for run in runs)
        return Run(runs[0].report, seconds, statistics.median(run.peak_mib for run in runs))

    def in_turns(self, one: Callable[[], float], other: Callable[[], float]) -> tuple[float, float]:
        """The round whose ratio is the median. A host's speed wanders, so the two take turns."""
        rounds = sorted(((one(), other()) for _ in range(self.repeats)), key=lambda two: two[0] / two[1])
        return rounds[len(rounds) // 2]

    def inputs(self, name: str, make: Callable[[Path], object]) -> Path:
        """The folder of that name, which `make` fills the first time."""
        folder = self.folder / name
        if not (folder / "complete").exists():
            folder.mkdir(parents=True, exist_ok=True)
            make(folder)
            (folder / "complete").touch()
        return folder

    def scenario(self, name: str, scale: int = 1) -> Path:
        """A scenario's inputs. A speed means nothing unless the scenario holds, so it is scored."""

        def make(folder: Path) -> None:
            self.run(*SCENARIO, "make", name, folder, f"--scale={scale}")
            self.run(*SCENARIO, "run", name, folder, "--croft", CROFT)

        return self.inputs(f"{name}-{scale}", make)


Measurement = Callable[[Bench], Iterator[Row | Skipped]]
