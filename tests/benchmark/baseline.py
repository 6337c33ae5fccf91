"""Builds and runs baseline.cc, which does the benchmark's work with HTCondor's libclassad."""

import csv
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmark.bench import Bench

HELP = """Ratios to HTCondor need its libclassad, and a C++ compiler. Install it with
`micromamba create -p DIR -c conda-forge htcondor`, and then put DIR/bin on PATH or set
CONDOR_PREFIX=DIR. Without it, those rows are skipped."""


def has_library(condor: Path) -> bool:
    return (condor / "include" / "classad").exists()


def prefix() -> Path | None:
    if named := os.environ.get("CONDOR_PREFIX"):
        return Path(named).resolve()
    found = shutil.which("classad_eval")
    beside = Path(found).resolve().parent.parent if found else None
    return beside if beside and has_library(beside) else None


def program(bench: Bench) -> Path | None:
    """None without the library."""
    condor = prefix()
    if not condor:
        return None
    source, built = Path(__file__).with_suffix(".cc"), bench.folder / "baseline"
    changed = max(path.stat().st_mtime for path in (source, source.with_name("twin.h")))
    if not built.exists() or built.stat().st_mtime < changed:
        options = "-std=c++20", "-O3", f"-isystem{condor / 'include'}"
        library = f"-L{condor / 'lib'}", f"-Wl,-rpath,{condor / 'lib'}", "-lclassad"
        bench.run(os.environ.get("CXX", "c++"), *options, source, *library, "-o", built)
    return built


def timed(bench: Bench, sums: set[str], *command: str | Path) -> float:
    """Things a second, as this program and its twin report them. Their answers' sum joins `sums`."""
    count, seconds, total = bench.run(*command).report
    sums.add(total)
    return int(count) / float(seconds)


def decisions(trace: Path, job_count: int) -> Iterator[str]:
    """The benchmark's jobs are numbered from 1, each a cluster of its own."""
    waiting = set(range(job_count))
    with trace.open() as file:
        for row in csv.DictReader(file):
            index = int(row["job"].split(".")[0]) - 1
            waiting.remove(index)
            yield f"{index} {row['slot']} {row['cpus']} {row['memory']}"
    yield from (f"{index} nothing 0 0" for index in sorted(waiting))


def write_plan(folder: Path, job_count: int, sample: int) -> Path:
    """From the folder's configuration and trace: see match() in baseline.cc."""
    knobs = dict(line.split(" = ") for line in (folder / "condor_config").read_text().splitlines())
    lines = [knobs["NEGOTIATOR_PRE_JOB_RANK"], knobs["NEGOTIATOR_POST_JOB_RANK"]]
    for number, decision in enumerate(decisions(folder / "trace.csv", job_count)):
        lines.append(f"{decision} {int(number % (job_count // sample) == 0)}")
    (folder / "plan").write_text("\n".join(lines) + "\n")
    return folder / "plan"
