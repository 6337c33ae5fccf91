"""The reference evaluator and the reader of long-form ads, each beside libclassad's."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmark import baseline, ospool
from benchmark.bench import Bench, Measurement
from benchmark.table import Figure, Row, Skipped
from harness import BUILD
from scenario import EPOCH

TWIN = BUILD / "tests" / "benchmark" / "twin"


def compare(bench: Bench, work: str, unit: str, at_least: int, *arguments: str | Path) -> Row | Skipped:
    sums: set[str] = set()
    time_ours = partial(baseline.timed, bench, sums, TWIN, *arguments)
    program = baseline.program(bench)
    if not program:
        return Skipped(work, f"{Figure(time_ours(), unit)}, with no libclassad")
    ours, theirs = bench.in_turns(time_ours, partial(baseline.timed, bench, sums, program, *arguments))
    if len(sums) > 1:
        sys.exit(f"{work}: croft's answers and libclassad's add up differently: {sorted(sums)}")
    return Row(work, Figure(ours, unit), Figure(theirs, "libclassad"), at_least=at_least)


def evaluating(bench: Bench, work: str, folder: Path, now: int) -> Row | Skipped:
    inputs = folder / "machines.ads", folder / "jobs.ads"
    return compare(bench, work, "values/s", 3, "evaluate", *inputs, str(now))


def reading(bench: Bench, work: str, path: Path) -> Row | Skipped:
    return compare(bench, work, "ads/s", 10, "read", path)


def language(bench: Bench) -> Iterator[Row | Skipped]:
    folder = bench.scenario("cycle-unique-rank")
    yield evaluating(bench, "Reference evaluator", folder, EPOCH)
    yield reading(bench, "Reading slots", folder / "machines.ads")
    yield reading(bench, "Reading jobs", bench.scenario("cycle-uniform") / "jobs.ads")
    yield reading(bench, "Reading jobs with a Rank each", folder / "jobs.ads")
    if not ospool.SAMPLE.exists():
        yield Skipped("Evaluating and reading OSPool slots", "the sample is not here")
        return
    folder = bench.inputs("ospool-small", lambda folder: ospool.make(folder, slot_count=2000))
    yield evaluating(bench, "Reference evaluator, OSPool slots", folder, ospool.NOW)
    yield reading(bench, "Reading OSPool slots", folder / "machines.ads")


MEASUREMENTS: dict[str, Measurement] = {"language": language}
