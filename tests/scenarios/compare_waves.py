#!/usr/bin/env python3
"""Fill an allocation with 32-node GPU tasks and 8-node CPU tasks, by croft and in lock-step waves.

croft's figures are worked out from the trace of `croft simulate`, and count only tasks that finish.
The workload is synthetic.
"""

from __future__ import annotations

import argparse
import csv
import math
import random
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

START_S = 1_800_000_000
CORES = 16
RUN_S = (600, 3000)
MOST_OVERESTIMATE = 1.3
ESTIMATE_STEP_S = 300


@dataclass(frozen=True)
class Kind:
    nodes: int
    cores: int
    gpus: int


@dataclass
class Task:
    kind: Kind
    run_s: int
    declared_s: int


@dataclass
class Layout:
    name: str
    kinds: tuple[Kind, Kind]
    block_size: int

    @property
    def shares_nodes(self) -> bool:
        return sum(kind.cores for kind in self.kinds) <= CORES


SHARED, WHOLE = (Kind(32, 1, 1), Kind(8, 14, 0)), (Kind(32, CORES, 1), Kind(8, CORES, 0))
LAYOUTS = [
    Layout("Sharing nodes, in blocks of 32", SHARED, 32),
    Layout("Whole nodes, in one block", WHOLE, 0),
    Layout("Whole nodes, in blocks of 32", WHOLE, 32),
]


def invent(layout: Layout, nodes: int, span_s: int, rng: random.Random) -> list[Task]:
    """A quarter more than there is time for, in random order. Each kind has half of the work."""
    tasks = []
    for kind in layout.kinds:
        node_s = nodes * span_s * (1.25 if layout.shares_nodes else 0.625)
        for _ in range(round(node_s / kind.nodes / (sum(RUN_S) / 2))):
            run_s = rng.randint(*RUN_S)
            steps = math.ceil(run_s * rng.uniform(1, MOST_OVERESTIMATE) / ESTIMATE_STEP_S)
            tasks.append(Task(kind, run_s, steps * ESTIMATE_STEP_S))
    rng.shuffle(tasks)
    return tasks


def in_waves(tasks: list[Task], nodes: int, span_s: int) -> list[Task]:
    """Those that finish, if each wave fills the nodes in order and lasts as long as its longest task."""
    done: list[Task] = []
    while True:
        wave, waiting, free = [], [], nodes
        for task in tasks:
            if task.kind.nodes <= free and task.declared_s <= span_s:
                wave.append(task)
                free -= task.kind.nodes
            else:
                waiting.append(task)
        if not wave:
            return done
        done, tasks, span_s = done + wave, waiting, span_s - max(task.run_s for task in wave)


def check_stays(stays: list[dict[str, str]], task: Task, layout: Layout) -> None:
    numbers = {int("".join(filter(str.isdigit, stay["machine"]))) - 1 for stay in stays}
    assert len(numbers) == task.kind.nodes, f"job {stays[0]['job']} ran on {len(numbers)} nodes"
    assert len({(stay["start"], stay["end"]) for stay in stays}) == 1, "its nodes did not run together"
    assert (
        not layout.block_size or len({n // layout.block_size for n in numbers}) == 1
    ), "it left its block"


def by_croft(croft: str, tasks: list[Task], layout: Layout, nodes: int, span_s: int) -> list[Task]:
    with tempfile.TemporaryDirectory() as scratch:
        config, jobs, trace = (Path(scratch) / name for name in ("config", "jobs.ads", "trace.csv"))
        config.write_text(
            f"PARALLEL_BLOCK_SIZE = {layout.block_size}\nSTARTD_DEADLINE = {START_S + span_s}\n"
        )
        jobs.write_text(
            "".join(
                f'ClusterId = {number}\nProcId = 0\nOwner = "lattice"\nQDate = {START_S}\n'
                f"MinHosts = {task.kind.nodes}\nRequestCpus = {task.kind.cores}\n"
                f"RequestGPUs = {task.kind.gpus}\nAllowedJobDuration = {task.declared_s}\n"
                f"RemoteWallClockTime = {task.run_s}\n\n"
                for number, task in enumerate(tasks, 1)
            )
        )
        command = [croft, "simulate", f"--config={config}", f"--history={jobs}", f"--trace={trace}"]
        farm = f"--machines={nodes} nodes of {CORES} cores, 64 GB and 1 GPUs"
        subprocess.run([*command, farm, f"--duration={span_s}s"], check=True, stdout=subprocess.DEVNULL)
        stays = defaultdict(list)
        with trace.open() as rows:
            for stay in csv.DictReader(rows):
                if stay["outcome"] == "completed":
                    stays[int(float(stay["job"]))].append(stay)
    for number, own in stays.items():
        check_stays(own, tasks[number - 1], layout)
    return [tasks[number - 1] for number in stays]


def busy_percent(done: list[Task], layout: Layout, nodes: int, span_s: int) -> float:
    """Of the nodes' time; where they are shared, that of the kind which has less."""
    each = [sum(task.run_s * kind.nodes for task in done if task.kind == kind) for kind in layout.kinds]
    return 100 * (min(each) if layout.shares_nodes else sum(each)) / (nodes * span_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--croft", default="croft")
    parser.add_argument("--nodes", type=int, default=1024)
    parser.add_argument("--hours", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    nodes, span_s = options.nodes, options.hours * 3600
    print("| Tasks | GPU tasks done | CPU tasks done | Busy | Busy in waves |\n|---|---|---|---|---|")
    for layout in LAYOUTS:
        tasks = invent(layout, nodes, span_s, random.Random(options.seed))
        done = by_croft(options.croft, tasks, layout, nodes, span_s)
        streams = [[task for task in tasks if task.kind == kind] for kind in layout.kinds]
        waved = [
            task
            for own in (streams if layout.shares_nodes else [tasks])
            for task in in_waves(own, nodes, span_s)
        ]
        counts = (f"{sum(task.kind == kind for task in done):,}" for kind in layout.kinds)
        shares = (f"{busy_percent(each, layout, nodes, span_s):.1f}%" for each in (done, waved))
        print("|", " | ".join([layout.name, *counts, *shares]), "|", flush=True)


if __name__ == "__main__":
    main()
