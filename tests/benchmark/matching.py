"""The whole `croft negotiate` process, reading included, beside the baseline's inner loop alone."""

import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmark import baseline, ospool
from benchmark.bench import Bench, Measurement, Run
from benchmark.table import Figure, Row, Skipped
from harness import CROFT
from scenario import EPOCH

SAMPLE_JOBS = 100


def command(folder: Path, now: int) -> list[str | Path]:
    inputs = (f"--{kind}={folder / kind}.ads" for kind in ("machines", "jobs"))
    config = f"--config={folder / 'condor_config'}"
    return [CROFT, "negotiate", "--statistics", f"--now={now}", config, *inputs]


def negotiate(bench: Bench, folder: Path, now: int = EPOCH) -> Run:
    return bench.median(*command(folder, now))


def job_count(folder: Path) -> int:
    """A line at a time, since a child's peak memory starts from that of this process."""
    with (folder / "jobs.ads").open("rb") as ads:
        return sum(line == b"\n" for line in ads)


def rate(bench: Bench, folder: Path, now: int = EPOCH) -> Figure:
    return Figure(job_count(folder) / negotiate(bench, folder, now).seconds, "jobs/s")


def beside_baseline(
    bench: Bench, work: str, folder: Path, now: int, ours: Figure, at_least: int
) -> Row | Skipped:
    """The baseline follows croft's cycle, and fails if it would have chosen a better slot."""
    program = baseline.program(bench)
    if not program:
        return Skipped(work, f"{ours}, with no libclassad")
    bench.run(*command(folder, now), f"--trace={folder / 'trace.csv'}")
    plan = baseline.write_plan(folder, job_count(folder), SAMPLE_JOBS)
    inputs = folder / "machines.ads", folder / "jobs.ads", str(now), plan
    reports = (bench.run(program, "match", *inputs).report for _ in range(bench.repeats))
    theirs = Figure(statistics.median(int(said[0]) / float(said[1]) for said in reports), "libclassad")
    return Row(work, ours, theirs, at_least=at_least)


def cycles(bench: Bench) -> Iterator[Row | Skipped]:
    folder = bench.scenario("cycle-unique-rank")
    unique = rate(bench, folder)
    yield beside_baseline(bench, "cycle-unique-rank", folder, EPOCH, unique, at_least=1200)
    uniform = rate(bench, bench.scenario("cycle-uniform"))
    yield Row("cycle-uniform", uniform, Figure(unique.value, "cycle-unique-rank"), at_least=1)


def scaled_cycles(bench: Bench) -> Iterator[Row]:
    for name in ("cycle-unique-rank", "cycle-uniform"):
        small, large = (negotiate(bench, bench.scenario(name, scale)) for scale in (1, 10))
        times = Figure(large.seconds, "s"), Figure(small.seconds, "s at scale 1")
        yield Row(f"{name} at scale 10, time", *times, at_most=12)
        peaks = Figure(large.peak_mib, "MiB"), Figure(small.peak_mib, "MiB at scale 1")
        yield Row(f"{name} at scale 10, memory", *peaks, at_most=12)


def real_slots(bench: Bench) -> Iterator[Row | Skipped]:
    work = "OSPool slots, jobs that all differ"
    if not ospool.SAMPLE.exists():
        yield Skipped(work, "the sample is not here")
        return
    folder = bench.inputs("ospool", ospool.make)
    yield beside_baseline(bench, work, folder, ospool.NOW, rate(bench, folder, ospool.NOW), at_least=100)


MEASUREMENTS: dict[str, Measurement] = {"cycle": cycles, "scale": scaled_cycles, "ospool": real_slots}
