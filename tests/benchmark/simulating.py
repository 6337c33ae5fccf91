"""The whole `croft simulate` process, without a trace or a report."""

from collections.abc import Iterator

from benchmark.bench import Bench, Measurement, Run
from benchmark.table import Figure, Row, Skipped
from harness import CROFT, PUBLIC, ROOT

RACF = ROOT / "examples" / "racf"
LCG = PUBLIC / "lcg" / "LCG.swf.gz"
SIMULATE = (CROFT, "simulate", "--statistics")


def rate(run: Run) -> Figure:
    return Figure(int(run.report[0]) / run.seconds, "jobs/s")


def multicore(bench: Bench) -> Iterator[Row]:
    folder = bench.scenario("multicore")
    files = {"config": "condor_config", "machines": "machines.ads", "history": "jobs.ads"}
    inputs = (f"--{option}={folder / name}" for option, name in files.items())
    run = bench.median(*SIMULATE, "--duration=60h", *inputs)
    yield Row("Scenario multicore", rate(run), at_least=100_000)


def racf(bench: Bench) -> Iterator[Row]:
    files = {"config": "croft_config", "machines": "farm.txt", "feeder": "feeder.txt"}
    inputs = [f"--{option}={RACF / name}" for option, name in files.items()]
    for duration in ("6h", "1d", "4d"):
        run = bench.run(*SIMULATE, *inputs, f"--duration={duration}")
        yield Row(f"RACF for {duration}", rate(run))
        yield Row(f"RACF for {duration}, memory", Figure(run.peak_mib, "MiB"))


def lcg(bench: Bench) -> Iterator[Row | Skipped]:
    if not LCG.exists():
        yield Skipped("LCG replay", "the log is not here")
        return
    farm = "--machines=24515 machines of 1 core"
    run = bench.median(*SIMULATE, "--config=ONLY_ENV", farm, f"--swf={LCG}")
    yield Row("LCG replay", rate(run))
    yield Row("LCG replay, memory", Figure(run.peak_mib, "MiB"))


MEASUREMENTS: dict[str, Measurement] = {"multicore": multicore}
LONG_MEASUREMENTS: dict[str, Measurement] = {"racf": racf, "lcg": lcg}
