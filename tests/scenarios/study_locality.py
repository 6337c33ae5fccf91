#!/usr/bin/env python3
"""Measure locality on a full farm against queue depth, replicas, popularity, files and users.

Every figure is of the hours after the farm has filled. The workload is synthetic.
"""

from __future__ import annotations

import argparse
import functools
import json
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

WARM_UP_HOURS = 2
USER_COUNTS = (1, 4, 16)


@dataclass(frozen=True)
class Case:
    users: int = 4
    depth: float = 8  # jobs that wait for each machine, of all users together
    replicas: int = 1
    popularity: float = 0
    files: int = 1
    patience: int = 1100
    wait: int = 0
    steering: bool = True


# Each table's heading, and the field of Case that it varies.
SWEEPS: dict[str, tuple[str, tuple[float, ...]]] = {
    "Waiting jobs per machine": ("depth", (0.5, 1, 2, 4, 8, 16, 32)),
    "Replicas": ("replicas", (1, 2, 3, 5)),
    "Zipf exponent": ("popularity", (0, 0.5, 0.8, 1, 1.2)),
    "Files per job": ("files", (1, 2, 3, 5, 20)),
    "Patience, s": ("patience", (60, 300, 1100, 3600)),
    "Wait for the machine, s": ("wait", (0, 600, 1800, 3600)),
}


@dataclass
class Outcome:
    """Each is a percentage."""

    machine: float  # of starts
    rack: float  # the same, with those on the machine
    traffic: float  # of the bytes read, those that came from another machine
    idle: float  # of the farm


@dataclass(frozen=True)
class Study:
    folder: Path
    croft: str
    seed: int
    machines: int
    hours: int

    def feeder(self, case: Case) -> str:
        idle = max(1, round(case.depth * self.machines / case.users))
        files = f"{case.files} {200 * self.machines} {case.replicas} {case.popularity} {case.wait}"
        header = "queue num_idle avg_runtime splay user files total_files replicas popularity"
        rows = (f"<none> {idle} 1h 30m user{number} {files}\n" for number in range(case.users))
        return f"{header} wait_for_machine\n{''.join(rows)}"

    def totals(self, case: Case, hours: int) -> dict[str, float]:
        (self.folder / "config").write_text(
            f"NEGOTIATOR_RANK_PATIENCE = {case.patience}\nNEGOTIATOR_STEERING = {case.steering}\n"
        )
        (self.folder / "feeder").write_text(self.feeder(case))
        command = [
            *(self.croft, "simulate", "--json", f"--seed={self.seed}", f"--duration={hours}h"),
            f"--machines={self.machines} machines of 16 cores, 10 to a rack",
            *(f"--{name}={self.folder / name}" for name in ("config", "feeder")),
        ]
        (run,) = json.loads(subprocess.check_output(command))
        near = run["locality"]
        return {
            "started": run["all"]["started"],
            "machine": near["machine"]["started"],
            "rack": near["machine"]["started"] + near["rack"]["started"],
            "read": near["machine"]["bytes"] + near["machine"]["bytes_beyond"],
            "carried": near["machine"]["bytes_beyond"],
            "farm": run["cores"] * run["duration_s"],
            "idle": sum(run["idle_core_s"].values()),
        }

    @functools.cache
    def run(self, case: Case) -> Outcome:
        """A short run is the beginning of a long one, so their difference is the rest of it."""
        early, whole = self.totals(case, WARM_UP_HOURS), self.totals(case, self.hours)

        def percent(part: str, of: str) -> float:
            return 100 * (whole[part] - early[part]) / (whole[of] - early[of])

        return Outcome(
            percent("machine", "started"),
            percent("rack", "started"),
            percent("carried", "read"),
            percent("idle", "farm"),
        )


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_sweep(study: Study, heading: str) -> None:
    users = (f"{count} user{'s' * (count > 1)}" for count in USER_COUNTS)
    headings = (heading, *users, "Steering off", "In the rack", "Bytes moved", "Idle")
    print_row(*headings)
    print("|---" * len(headings) + "|")
    name, values = SWEEPS[heading]
    for value in values:
        change: dict[str, Any] = {name: value}
        case = replace(Case(), **change)
        local = [study.run(replace(case, users=count)).machine for count in USER_COUNTS]
        usual, unsteered = study.run(case), study.run(replace(case, steering=False))
        figures = (*local, unsteered.machine, usual.rack, usual.traffic)
        print_row(f"{value:g}", *(f"{figure:.0f}%" for figure in figures), f"{usual.idle:.1f}%")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--croft", default="croft")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--machines", type=int, default=100)
    parser.add_argument("--hours", type=int, default=12)
    parser.add_argument("--only", choices=[name for name, _ in SWEEPS.values()], help="one table")
    options = parser.parse_args()
    if options.hours <= WARM_UP_HOURS:
        parser.error(f"the first {WARM_UP_HOURS} hours are left out, so --hours must be more")
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(Path(scratch), options.croft, options.seed, options.machines, options.hours)
        for heading, (name, _) in SWEEPS.items():
            if options.only in (None, name):
                print_sweep(study, heading)


if __name__ == "__main__":
    main()
