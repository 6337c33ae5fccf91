"""The whole `croft negotiate` process, reading included, beside the baseline's inner loop alone."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmark import baseline, ospool
from benchmark.bench import Bench, Measurement
from benchmark.table import Figure, Row, Skipped
from harness import CROFT
from scenario import EPOCH

SAMPLE_JOBS = 100
SCALE = 10  # and so many runs at scale 1 make one measurement, since each is very short


def command(folder: Path, now: int) -> list[str | Path]:
    inputs = (f"--{kind}={folder / kind}.ads" for kind in ("machines", "jobs"))
    config = f"--config={folder / 'condor_config'}"
    return [CROFT, "negotiate", "--statistics", f"--now={now}", config, *inputs]


def job_count(folder: Path) -> int:
    """A line at a time, since a child's peak memory starts from that of this process."""
    with (folder / "jobs.ads").open("rb") as ads:
        return sum(line == b"\n" for line in ads)


def seconds(bench: Bench, folder: Path, now: int = EPOCH, runs: int = 1) -> float:
    return statistics.mean(bench.run(*command(folder, now)).seconds for _ in range(runs))


def rate_of(bench: Bench, folder: Path, now: int = EPOCH, runs: int = 1) -> Callable[[], float]:
    jobs = job_count(folder)
    return lambda: jobs / seconds(bench, folder, now, runs)


def beside_baseline(
    bench: Bench, work: str, folder: Path, now: int, runs: int, at_least: int
) -> Row | Skipped:
    """The baseline follows croft's cycle, and fails if it would have chosen a better slot."""
    time_ours = rate_of(bench, folder, now, runs)
    program = baseline.program(bench)
    if not program:
        return Skipped(work, f"{Figure(time_ours(), 'jobs/s')}, with no libclassad")
    bench.run(*command(folder, now), f"--trace={folder / 'trace.csv'}")
    plan = baseline.write_plan(folder, job_count(folder), SAMPLE_JOBS)
    inputs = folder / "machines.ads", folder / "jobs.ads", str(now), plan
    ours, theirs = bench.in_turns(
        time_ours, partial(baseline.timed, bench, set(), program, "match", *inputs)
    )
    return Row(work, Figure(ours, "jobs/s"), Figure(theirs, "libclassad"), at_least=at_least)


def cycles(bench: Bench) -> Iterator[Row | Skipped]:
    folders = bench.scenario("cycle-uniform"), bench.scenario("cycle-unique-rank")
    yield beside_baseline(bench, "cycle-unique-rank", folders[1], EPOCH, SCALE, at_least=1200)
    uniform, unique = bench.in_turns(rate_of(bench, folders[0]), rate_of(bench, folders[1]))
    yield Row(
        "cycle-uniform", Figure(uniform, "jobs/s"), Figure(unique, "cycle-unique-rank"), at_least=1
    )


def scaled_cycles(bench: Bench) -> Iterator[Row]:
    for name in ("cycle-unique-rank", "cycle-uniform"):
        folders = bench.scenario(name, SCALE), bench.scenario(name)
        large, small = bench.in_turns(
            partial(seconds, bench, folders[0]), partial(seconds, bench, folders[1], runs=SCALE)
        )
        times = Figure(large, "s"), Figure(small, "s at scale 1")
        yield Row(f"{name} at scale 10, time", *times, at_most=12)
        large, small = (bench.run(*command(folder, EPOCH)).peak_mib for folder in folders)
        peaks = Figure(large, "MiB"), Figure(small, "MiB at scale 1")
        yield Row(f"{name} at scale 10, memory", *peaks, at_most=12)


def real_slots(bench: Bench) -> Iterator[Row | Skipped]:
    work = "OSPool slots, jobs that all differ"
    if not ospool.SAMPLE.exists():
        yield Skipped(work, "the sample is not here")
        return
    folder = bench.inputs("ospool", ospool.make)
    yield beside_baseline(bench, work, folder, ospool.NOW, 1, at_least=100)


MEASUREMENTS: dict[str, Measurement] = {"cycle": cycles, "scale": scaled_cycles, "ospool": real_slots}
