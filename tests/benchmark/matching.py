"""The whole `croft negotiate` process, reading included."""

from collections.abc import Iterator
from pathlib import Path

from benchmark.bench import Bench, Measurement, Run
from benchmark.table import Figure, Row
from harness import CROFT

NOW = 1_800_000_000


def negotiate(bench: Bench, folder: Path) -> Run:
    inputs = (f"--{kind}={folder / kind}.ads" for kind in ("machines", "jobs"))
    config = f"--config={folder / 'condor_config'}"
    return bench.median(CROFT, "negotiate", "--statistics", f"--now={NOW}", config, *inputs)


def rate(run: Run) -> Figure:
    return Figure(int(run.report[0]) / run.seconds, "jobs/s")


def cycles(bench: Bench) -> Iterator[Row]:
    unique = rate(negotiate(bench, bench.scenario("cycle-unique-rank")))
    yield Row("cycle-unique-rank", unique)
    uniform = rate(negotiate(bench, bench.scenario("cycle-uniform")))
    yield Row("cycle-uniform", uniform, Figure(unique.value, "cycle-unique-rank"), at_least=1)


def scaled_cycles(bench: Bench) -> Iterator[Row]:
    for name in ("cycle-unique-rank", "cycle-uniform"):
        small, large = (negotiate(bench, bench.scenario(name, scale)) for scale in (1, 10))
        times = Figure(large.seconds, "s"), Figure(small.seconds, "s at scale 1")
        yield Row(f"{name} at scale 10, time", *times, at_most=12)
        peaks = Figure(large.peak_mib, "MiB"), Figure(small.peak_mib, "MiB at scale 1")
        yield Row(f"{name} at scale 10, memory", *peaks, at_most=12)


MEASUREMENTS: dict[str, Measurement] = {"cycle": cycles, "scale": scaled_cycles}
