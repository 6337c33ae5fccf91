#!/usr/bin/env python3
"""Compare ways of making room for 8-core jobs, on hours 24 to 48 of scenario `multicore`.

Every figure is worked out from the trace. The workload is synthetic.
"""

from __future__ import annotations

import argparse
import random
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import scenario
from scenario import HOUR

RACF_POLICY = Path(__file__).resolve().parents[2] / "examples" / "racf" / "defrag.conf"
SHORT_RUN_S = (300, 900)


@dataclass
class Outcome:
    hours_to_serve: float | None  # until 8-core jobs hold 90% of their due; None for never
    share: float  # this and the rest are percent of the farm
    idle: float
    lost: float


def score(folder: Path) -> Outcome:
    result = scenario.read_result(folder)
    large = scenario.Result(result.machines, [], [run for run in result.runs if run.cpus == 8])
    evicted = [run for run in result.runs if run.outcome == "evicted"]
    quarters = (quarter / 4 for quarter in range(96, 192))
    served = next((hour - 24 for hour in quarters if large.share(hour, hour + 0.25) >= 45), None)
    lost = scenario.Result(result.machines, [], evicted).share(24, 48)
    return Outcome(served, large.share(24, 48), 100 - result.share(24, 48), lost)


class Study:
    """The scenario in a folder. `short_job` has the attributes of short jobs to mix in, if any."""

    def __init__(
        self, folder: Path, croft: str, seed: int, scale: float, short_job: scenario.Ad | None = None
    ) -> None:
        self.folder, self.croft = folder, croft
        scenario.make("multicore", folder, seed, scale)
        self.config = (folder / "condor_config").read_text()
        if short_job:
            self.mix_in(short_job, random.Random(seed), 32 * int(410 * scale))

    def mix_in(self, attributes: scenario.Ad, rng: random.Random, cores: int) -> None:
        """A backlog of another user's in the 1-core group, as large as a quarter of the farm can
        run in the five hours in which room is gathered."""
        path = self.folder / "jobs.ads"
        jobs = list(scenario.parse_ads(path.read_text()))
        user = {"AcctGroupUser": '"short"', "AccountingGroup": '"group_single.short"'}
        for _ in range(cores // 4 * 5 * HOUR // (sum(SHORT_RUN_S) // 2)):
            ad = scenario.job("group_single", 24 * HOUR, rng.uniform(*SHORT_RUN_S))
            jobs.append(ad | user | attributes | {"ClusterId": str(len(jobs) + 1), "ProcId": "0"})
        scenario.write_ads(path, jobs)

    def run(self, policy: str) -> Outcome:
        (self.folder / "condor_config").write_text(f"{self.config}{policy}\n")
        command = scenario.command("multicore", self.folder, self.croft)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return score(self.folder)


def at_rate(machines_per_hour: int) -> str:
    return f"{RACF_POLICY.read_text()}DEFRAG_DRAINING_MACHINES_PER_HOUR = {machines_per_hour}"


def lowest_rate(study: Study, match: Outcome, most: int) -> tuple[int, Outcome]:
    """That gets as much 8-core work done on that day, by bisection."""
    too_slow, rate, outcome = 0, most, study.run(at_rate(most))
    while rate - too_slow > 1:
        middle = (too_slow + rate) // 2
        trial = study.run(at_rate(middle))
        if trial.share >= match.share - 0.005:
            rate, outcome = middle, trial
        else:
            too_slow = middle
    return rate, outcome


def print_row(policy: str, outcome: Outcome) -> None:
    hours = "never" if outcome.hours_to_serve is None else f"{outcome.hours_to_serve:.2f}"
    shares = (f"{share:.2f}%" for share in (outcome.share, outcome.idle, outcome.lost))
    print("|", " | ".join((policy, hours, *shares)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--croft", default="croft")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    inputs = (options.croft, options.seed, options.scale)
    print("| Policy | Hours to 90% of their due | Their share | Idle | Lost to eviction |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(Path(scratch), *inputs)
        demand = study.run("")
        print_row("No draining", study.run("DEFRAG_POLICY = none"))
        print_row("RACF's, 4 machines an hour", study.run(RACF_POLICY.read_text()))
        machines = int(410 * options.scale)
        rate, outcome = lowest_rate(study, demand, machines)
        print_row(f"The same at {rate} an hour, the lowest rate that gives `demand`'s share", outcome)
        print_row("The same with no limit on the rate", study.run(at_rate(6 * machines)))
        print_row("`demand`", demand)
        for kind, attributes in (
            ("declare 15 minutes", {"AllowedJobDuration": str(SHORT_RUN_S[1])}),
            ("accept eviction", {"Evictable": "true"}),
        ):
            mixed = Study(Path(scratch), *inputs, short_job=attributes)
            print_row(f"`demand`, with short jobs that {kind}", mixed.run(""))


if __name__ == "__main__":
    main()
