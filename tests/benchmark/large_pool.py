"""A live negotiator with a large farm, which croft-load plays over TLS."""

from __future__ import annotations

import os
import random
import resource
import signal
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmark.bench import Bench, Measurement
from benchmark.pools import (
    ENVIRONMENT,
    Pool,
    central_host,
    cpu_seconds,
    memory_mib,
    require,
    sampling,
    seconds_for,
)
from benchmark.table import Figure, Row
from harness import BUILD

SPARE_DESCRIPTORS = 100
PATIENCE_S = 300
GROUPS = ("atlas", "cms", "lhcb", "alice")
USERS = 100

JOB = """
    executable = /bin/true
    transfer_executable = false
    should_transfer_files = no
    arguments = --part $(Process)
    accounting_group = {group}
    accounting_group_user = user{user}
    request_memory = {memory}
    queue {count}
    """


@dataclass(frozen=True)
class Size:
    machines: int = 20_000
    running: int = 500_000
    idle: int = 1_000_000  # the fewest
    replaced: int = 100_000  # in each of the two spells in which jobs end and start
    update_interval_s: int = 300


@dataclass
class Load:
    """What croft-load has last said."""

    process: subprocess.Popen[str]
    machines: int = 0
    running: int = 0
    started: int = 0

    def listen(self) -> None:
        for line in self.process.stdout or ():
            self.machines, self.running, self.started = map(int, line.split())

    def await_that(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            require(self.process.poll() is None and time.monotonic() < deadline, f"stuck at {self}")
            time.sleep(0.01)

    def replace(self, jobs: int) -> None:
        """End that many, and wait until as many have started."""
        goal = self.started + jobs
        print(jobs, file=self.process.stdin, flush=True)
        self.await_that(lambda: self.started == goal)


@contextmanager
def machines(pool: Pool, size: Size) -> Iterator[Load]:
    cores, larger = divmod(size.running, size.machines)
    kinds = [(size.machines - larger, cores), (larger, cores + 1)]
    farm = pool.folder / "farm.txt"
    farm.write_text("".join(f"{n} machines of {c} cores and {4 * c} GB\n" for n, c in kinds if n))
    command = [BUILD / "tests" / "benchmark" / "croft-load", pool.folder / "machine_config", farm]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=ENVIRONMENT) as process:
        load = Load(process)
        listener = threading.Thread(target=load.listen)
        listener.start()
        try:
            yield load
        finally:
            if process.stdin:
                process.stdin.close()
            listener.join()
    require(process.returncode == 0, "croft-load failed")


class Trial:
    def __init__(self, pool: Pool, load: Load, size: Size) -> None:
        self.pool, self.load, self.size = pool, load, size
        self.chance = random.Random(1)
        self.clusters = 0

    def submit(self, jobs: int, clusters: int = USERS) -> None:
        for _ in range(clusters):
            user, memory = self.clusters % USERS, 1000 * (1 + self.clusters % 3)
            group = GROUPS[user % len(GROUPS)]
            self.clusters = self.pool.submit(
                JOB.format(group=group, user=user, memory=memory, count=jobs // clusters)
            )

    def prepare(self) -> None:
        """Every machine is there and every job waits, since no group has a quota."""
        for group in GROUPS:
            self.pool.croft("quota", "set", group, "0")
        self.submit(self.size.running + self.size.idle, 2 * USERS)
        self.load.await_that(lambda: self.load.machines == self.size.machines)
        require(self.load.started == 0, "jobs have started without a quota")

    def fill(self) -> None:
        for group in GROUPS:
            self.pool.croft("quota", "reset", group)
        self.load.await_that(lambda: self.load.running == self.size.running)

    def look_up_ms(self) -> float:
        per_cluster = (self.size.running + self.size.idle) // (2 * USERS)
        job = f"{self.chance.randint(1, 2 * USERS)}.{self.chance.randrange(per_cluster)}"
        return 1000 * seconds_for(lambda: self.pool.croft("q", job))

    def replace(self) -> None:
        self.load.replace(self.size.replaced)

    def states(self) -> list[str]:
        return self.pool.croft("q", "-allusers", "-af", "JobStatus").split()

    def spell(self, name: str, starts: int, work: Callable[[], None], rate: int | None) -> Iterator[Row]:
        negotiator = self.pool.pid("negotiator")
        before = cpu_seconds(negotiator)
        with sampling(self.look_up_ms, 0.05) as waits_ms:
            seconds = seconds_for(work)
        cost_us = 1e6 * (cpu_seconds(negotiator) - before) / starts
        slow_ms = sorted(waits_ms)[len(waits_ms) * 99 // 100]
        yield Row(f"{name}: durable starts", Figure(starts / seconds, "jobs/s"), at_least=rate)
        yield Row(f"{name}: the negotiator's CPU", Figure(cost_us, "µs a start"))
        yield Row(f"{name}: `croft q JOB`, 99% within", Figure(slow_ms, "ms"), at_most=50)

    def busy(self) -> Iterator[Row]:
        size = self.size
        yield from self.spell("Filling", size.running, self.fill, 10_000)
        self.submit(size.replaced)
        yield from self.spell("Full", size.replaced, self.replace, 10_000)
        self.submit(size.replaced)
        with sampling(lambda: seconds_for(self.states), 0) as listings_s:
            yield from self.spell("Full and listed", size.replaced, self.replace, None)
        yield Row("Full and listed: one listing", Figure(statistics.median(listings_s), "s"))

    def check_queue(self) -> None:
        states = self.states()
        counts = states.count("2"), states.count("1")
        require(counts == (self.size.running, self.size.idle), f"running and idle: {counts}")

    def at_rest(self) -> Iterator[Row]:
        """For as long as it takes every machine to send its periodic update."""
        daemons = [self.pool.pid(daemon) for daemon in ("negotiator", "defrag")]
        before = sum(map(cpu_seconds, daemons))
        time.sleep(self.size.update_interval_s)
        share = (sum(map(cpu_seconds, daemons)) - before) / self.size.update_interval_s
        yield Row("Large pool: nothing changing", Figure(100 * share, "% of a core"), at_most=2)

    def restart(self) -> Iterator[Row]:
        began = time.perf_counter()
        os.kill(self.pool.pid("negotiator"), signal.SIGKILL)
        self.load.await_that(lambda: self.load.machines < self.size.machines)
        ask = self.pool.command("q", "1.0")
        self.load.await_that(lambda: subprocess.run(ask, capture_output=True).returncode == 0)
        serving_s = time.perf_counter() - began
        self.load.await_that(lambda: self.load.machines == self.size.machines)
        whole_s = time.perf_counter() - began
        yield Row("Large pool: serving after SIGKILL", Figure(serving_s, "s"), at_most=10)
        yield Row("Large pool: every machine back", Figure(whole_s, "s"))
        yield Row("Large pool: memory then", Figure(memory_mib(self.pool.pid("negotiator")), "MiB"))


def measure(size: Size) -> Iterator[Row]:
    quotas = "".join(f"GROUP_QUOTA_DYNAMIC_{group} = {1 / len(GROUPS)}\n" for group in GROUPS)
    config = f"""
        GROUP_NAMES = {" ".join(GROUPS)}
        {quotas}
        UPDATE_INTERVAL = {size.update_interval_s}
        """
    with central_host(config) as pool, machines(pool, size) as load:
        trial = Trial(pool, load, size)
        negotiator = pool.pid("negotiator")
        with sampling(lambda: memory_mib(negotiator), 0.1) as heaps_mib:
            trial.prepare()
            yield Row("Large pool: machines", Figure(load.machines, "connections"))
            yield from trial.busy()
            trial.check_queue()
        yield Row("Large pool: peak memory", Figure(max(heaps_mib), "MiB"), at_most=1024)
        mapped_mib = memory_mib(negotiator, "RssFile")
        yield Row("Large pool: and pages of the store", Figure(mapped_mib, "MiB"))
        yield from trial.at_rest()
        yield from trial.restart()
        trial.check_queue()
        require(load.started == size.running + 2 * size.replaced, "a job was started twice")


def large_pool(_: Bench) -> Iterator[Row]:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    yield from measure(Size(machines=min(Size.machines, most_files - SPARE_DESCRIPTORS)))


MEASUREMENTS: dict[str, Measurement] = {"pool": large_pool}
