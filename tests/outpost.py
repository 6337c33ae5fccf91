"""Pools with no machine of their own, run by the ordinary user of a sandbox (see slurm.py)."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

from harness import CROFT
from pool import FINDING, RUNNING, wait_for
from slurm import Done, Sandbox

ADDRESS = "127.0.0.1:9618"


class Outpost:
    """A personal pool, or with `listens` one that has a TCP port at ADDRESS, and takes tokens."""

    def __init__(self, sandbox: Sandbox, config: str = "", listens: bool = False) -> None:
        self.sandbox, self.work, self.listens = sandbox, sandbox.directory, listens
        self.directory = self.work / "pool"
        self.scratch = self.work / "scratch"
        self.scratch.mkdir()
        (self.directory / "config.d").mkdir(parents=True)
        sandbox.env |= {"CROFT_CONFIG": f"{self.directory}/croft_config", "TMPDIR": str(self.scratch)}
        self.configure(config)
        if listens:
            (self.directory / "croft_config").write_text(
                f"LOCAL_DIR = {self.directory}\nLOCAL_CONFIG_DIR = $(LOCAL_DIR)/config.d\n"
                f"DAEMON_LIST = NEGOTIATOR\nNEGOTIATOR_LISTEN = {ADDRESS}\nCONDOR_IDS = {sandbox.user}\n"
            )
        self.up()

    def configure(self, text: str) -> None:
        (self.directory / "config.d/test.conf").write_text(f"{text}\nSTART = false\n")

    def up(self) -> None:
        if not self.listens:
            self.croft("up", self.directory)
            return
        program = CROFT.with_name("croft-negotiator")
        negotiator = self.sandbox.start(program, "--ready-fd=1", stdout=subprocess.PIPE)
        assert negotiator.stdout.readline()

    def croft(self, *arguments: object, **options: Any) -> Done:
        return self.sandbox.croft(*arguments, **options)

    def ads(self, command: str, *arguments: object) -> Any:
        return json.loads(self.croft(command, "-json", *arguments).stdout)

    def token(self, role: str, name: str) -> Path:
        self.croft("token", "create", role, name, "--output", f"{name}.token")
        return self.work / f"{name}.token"

    def nodes(self) -> Any:
        """The partitionable slots of workers."""
        return self.ads("status", "-constraint", "WorkerName isnt undefined && PartitionableSlot")

    def await_nodes(self, count: int) -> Any:
        return wait_for(lambda: len(nodes := self.nodes()) == count and [nodes], f"{count} nodes")[0]

    def states(self) -> list[int]:
        return [int(word) for word in self.croft("q", "-af", "JobStatus").stdout.split()]

    def await_running(self, count: int) -> None:
        wait_for(lambda: self.states().count(RUNNING) == count, f"{count} running jobs")

    def submit(self, script: str, more: str = "", count: int = 1) -> str:
        """Queue jobs that run the script with their number, and return their cluster."""
        path = self.work / f"job-{len(list(self.work.glob('job-*')))}.sh"
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        job = f"executable = {path}\narguments = $(Process)\nrequest_memory = 128\n{more}\n"
        (self.work / "job.sub").write_text(f"{job}queue {count}\n")
        return str(re.findall(r"cluster (\d+)", self.croft("submit", "job.sub").stdout)[0])

    def submit_gated(self, more: str = "", count: int = 1) -> str:
        """Jobs that touch `began.N` and run until `let_go`, wherever they are."""
        wait = f"until test -e {self.work}/go; do sleep 0.1; done"
        return self.submit(f"touch {self.work}/began.$1; {wait}", more, count)

    def await_begun(self, count: int) -> None:
        wait_for(lambda: len(list(self.work.glob("began.*"))) == count, f"{count} jobs")

    def let_go(self) -> None:
        (self.work / "go").touch()

    def await_no_trace_of_workers(self) -> None:
        def traces() -> list[str]:
            marks = ("croft worker", "croft-worker-")
            return [line for line in self.sandbox.processes() if any(mark in line for mark in marks)]

        wait_for(lambda: not traces(), "the workers' processes to end")
        self.await_nodes(0)
        assert not list(self.scratch.iterdir())
        for log in self.work.rglob("*Log"):
            assert not FINDING.search(log.read_text(errors="replace")), log
