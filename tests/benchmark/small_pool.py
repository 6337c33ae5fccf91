"""A personal pool, with real jobs."""

import statistics
import subprocess
import time
from collections.abc import Iterator

from benchmark.bench import Bench, Measurement
from benchmark.pools import Pool, memory_mib, personal_pool, require, seconds_for
from benchmark.table import Figure, Row

TRIVIAL_JOBS = 5000
SINGLE_JOBS = 50
QUEUED_JOBS = 100_000
TRUE = "executable = /bin/true\n"
OWN_FILES = "arguments = --part $(Process)\noutput = part$(Process).out\nerror = part$(Process).err\n"


def through_xargs() -> None:
    subprocess.run("xargs -P2 -n1 /bin/true".split(), input=b"x\n" * TRIVIAL_JOBS, check=True)


def through_pool(pool: Pool) -> None:
    pool.croft("wait", str(pool.submit(f"{TRUE}queue {TRIVIAL_JOBS}")))


def trivial_jobs(bench: Bench) -> Iterator[Row]:
    with personal_pool("NUM_CPUS = 2\nENABLE_HISTORY_ROTATION = false") as pool:
        ours, theirs = bench.in_turns(
            lambda: TRIVIAL_JOBS / seconds_for(lambda: through_pool(pool)),
            lambda: TRIVIAL_JOBS / seconds_for(through_xargs),
        )
        codes = pool.croft("history", "-af", "ExitCode").split()
        require(codes == ["0"] * TRIVIAL_JOBS * bench.repeats, "not every job succeeded")
    yield Row("`/bin/true` jobs", Figure(ours, "jobs/s"), Figure(theirs, "xargs -P2"), at_least=0.3)


def start_delay_ms(pool: Pool) -> float:
    """The job itself says when it ran."""
    time.sleep(0.2)
    began = time.time()
    cluster = pool.submit("executable = /bin/date\narguments = +%s.%N\noutput = started\nqueue")
    pool.croft("wait", str(cluster))
    return 1000 * (float((pool.folder / "started").read_text()) - began)


def single_jobs(_: Bench) -> Iterator[Row]:
    with personal_pool() as pool:
        delays_ms = [start_delay_ms(pool) for _ in range(SINGLE_JOBS)]
    yield Row("Submit to start, median", Figure(statistics.median(delays_ms), "ms"), at_most=50)
    yield Row("Submit to start, slowest", Figure(max(delays_ms), "ms"))


def queue_once(commands: str) -> tuple[float, float]:
    """Jobs a second, and the negotiator's bytes for each once it has given them their lanes."""
    with personal_pool("START = false") as pool:
        negotiator = pool.pid("negotiator")
        before_mib = memory_mib(negotiator)
        seconds = seconds_for(lambda: pool.submit(f"{TRUE}{commands}queue {QUEUED_JOBS}"))
        require(len(pool.croft("q", "-af", "ProcId").split()) == QUEUED_JOBS, "jobs are missing")
        time.sleep(1)
        return QUEUED_JOBS / seconds, (memory_mib(negotiator) - before_mib) * 2**20 / QUEUED_JOBS


def queueing(bench: Bench) -> Iterator[Row]:
    def medians(commands: str) -> tuple[Figure, Figure]:
        rates, sizes = zip(*(queue_once(commands) for _ in range(bench.repeats)), strict=True)
        return Figure(statistics.median(rates), "jobs/s"), Figure(
            statistics.median(sizes), "bytes a job"
        )

    rate, size = medians("")
    yield Row("`queue 100000`", rate, at_least=100_000)
    yield Row("`queue 100000`, memory", size, at_most=300)
    rate, size = medians(OWN_FILES)
    yield Row("With each its own arguments and files", rate)
    yield Row("With each its own, memory", size)


MEASUREMENTS: dict[str, Measurement] = {"true": trivial_jobs, "start": single_jobs, "queue": queueing}
