"""Tasks in a live negotiator, whose machines croft-load plays over TLS. Payloads take no time."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from benchmark import large_pool
from benchmark.bench import Measurement
from benchmark.pools import Pool, central_host, cpu_seconds, memory_mib, require, sampling, seconds_for
from benchmark.table import Figure, Row

JEDI_JOBS_PER_S = 1_500_000 / 86_400
PATIENCE_S = 600
CONFIG = "MAX_CONNECTIONS = 5000\nMAX_CONNECTIONS_PER_USER = 5000\n"


@dataclass(frozen=True)
class Size:
    files: int = 1_000_000
    jobs: int = 50_000
    machines: int = 200  # of 32 cores, for those jobs
    nodes: int = 1024
    processes: int = 128
    ranges: int = 1_000_000


def submit(pool: Pool, name: str, **keys: object) -> None:
    task = {"taskName": name, "transPath": "/bin/true", "skipScout": True, "outputs": ["out"]} | keys
    (pool.folder / "task.json").write_text(json.dumps(task))
    pool.croft("task", "submit", "task.json")


def show(pool: Pool, name: str) -> Any:
    return json.loads(pool.croft("task", "show", name, "--json"))[0]


def await_that(pool: Pool, name: str, condition: Callable[[Any], bool]) -> Any:
    deadline = time.monotonic() + PATIENCE_S
    while not condition(ad := show(pool, name)):
        require(time.monotonic() < deadline and not ad["HasEnded"], f"stuck at {ad}")
        time.sleep(0.1)
    return ad


def file_name(number: int) -> str:
    return f"/store/data/Run2024/AOD/{number // 1000:04}/{number:08}-0123456789abcdef.root"


def accept(pool: Pool, name: str, files: int, **keys: object) -> tuple[float, float]:
    """The seconds until its jobs can start, and the negotiator's most memory meanwhile."""

    def take_in() -> None:
        submit(pool, name, **keys)
        ad = await_that(pool, name, lambda ad: bool(ad["State"] == "running"))
        require(ad["Files"] == files, "files were lost")

    with sampling(lambda: memory_mib(pool.pid("negotiator")), 0.01) as samples:
        return seconds_for(take_in), max(samples)


def accept_list(pool: Pool, name: str, files: int, **keys: object) -> tuple[float, float]:
    with (pool.folder / "files.txt").open("w") as listing:
        listing.writelines(f"{file_name(number)}\n" for number in range(files))
    return accept(pool, name, files, inputList="files.txt", **keys)


def intake(size: Size) -> Iterator[Row]:
    with central_host(CONFIG) as pool:
        _, small_mib = accept_list(pool, "small", size.files // 10)
        seconds, peak_mib = accept_list(pool, "listed", size.files)
        yield Row(f"Task of {size.files:,} listed files: accepted", Figure(seconds, "s"), at_most=10)
        beside = Figure(small_mib, "MiB for a tenth")
        yield Row("The same: negotiator's memory", Figure(peak_mib, "MiB"), beside, at_most=2)
        with (pool.folder / "files.csv").open("w") as listing:
            listing.write("file,size,machine,dataset\n")
            listing.writelines(f"{file_name(n)},1000,node{n % 200},run\n" for n in range(size.files))
        pool.croft("data", "import", "files.csv")
        seconds, peak_mib = accept(pool, "dataset", size.files, inputDataset="run")
        yield Row("The same from the catalogue: all read", Figure(seconds, "s"), at_most=20)
        yield Row("The same: negotiator's memory", Figure(peak_mib, "MiB"))


def pace(pool: Pool, name: str, counter: str, first: int, last: int) -> tuple[float, float]:
    """How fast one of the task's counters rises: by the clock, and by the negotiator's CPU time."""
    marks = []
    for goal in first, last:
        count = await_that(pool, name, lambda ad: bool(ad[counter] >= goal))[counter]
        marks.append((count, time.perf_counter(), cpu_seconds(pool.pid("negotiator"))))
    count, wall_s, cpu_s = (later - earlier for earlier, later in zip(*marks, strict=True))
    return count / wall_s, count / cpu_s


def jobs(size: Size) -> Iterator[Row]:
    farm = large_pool.Size(machines=size.machines, running=32 * size.machines)
    with central_host(CONFIG) as pool, large_pool.machines(pool, farm) as load:
        load.await_that(lambda: load.machines == size.machines)
        accept_list(pool, "jobs", size.files, nFilesPerJob=5)
        wall, cpu = pace(pool, "jobs", "UnitsDone", 1, 5 * size.jobs)
        require(show(pool, "jobs")["JobsFailed"] == 0, "jobs failed")
        jedi = Figure(JEDI_JOBS_PER_S, "jobs/s, JEDI")
        yield Row("Task's jobs made, matched and ended", Figure(wall / 5, "jobs/s"), jedi, at_least=100)
        yield Row("The same, by the negotiator's CPU time", Figure(cpu / 5, "jobs/s"))


def ranges(size: Size) -> Iterator[Row]:
    """Each node has one more core, for merges."""
    farm = large_pool.Size(machines=size.nodes, running=(size.processes + 1) * size.nodes)
    with central_host(CONFIG) as pool, large_pool.machines(pool, farm) as load:
        load.await_that(lambda: load.machines == size.nodes)
        cores = size.processes
        workers = {"nJumboJobs": size.nodes, "jumboCoreCount": cores, "coreCount": cores}
        submit(pool, "ranges", nEvents=10**9, nEventsPerWorker=1, nEventsPerJob=1000, **workers)
        await_that(pool, "ranges", lambda ad: bool(ad["JobsRunning"] >= size.nodes))
        begun = show(pool, "ranges")["UnitsDone"] + size.nodes * size.processes
        wall, cpu = pace(pool, "ranges", "UnitsDone", begun, begun + size.ranges)
        require(show(pool, "ranges")["JobsFailed"] == 0, "workers failed")
        work = f"Ranges done, {size.nodes:,} nodes of {size.processes} processes"
        yield Row(work, Figure(wall, "ranges/s"), at_least=20_000)
        yield Row("The same, by the negotiator's CPU time", Figure(cpu, "ranges/s"))
        yield Row("The same: negotiator's memory", Figure(memory_mib(pool.pid("negotiator")), "MiB"))


MEASUREMENTS: dict[str, Measurement] = {
    "task-intake": lambda _: intake(Size()),
    "task-jobs": lambda _: jobs(Size()),
    "task-ranges": lambda _: ranges(Size()),
}
