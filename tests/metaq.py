"""A METAQ tree, and job scripts that work through it."""

import json
import shlex
import subprocess
from pathlib import Path
from typing import Any

from harness import BUILD, environment

LAUNCH = BUILD / "tools/bundle/metaq/launch.sh"
USUAL = {"JOB_ID": 1, "MACHINE": "here", "NODES": 4, "RUN_TIME": 600, "SLEEPY_TIME": 0.05}


def until(name: str) -> str:
    """Shell code that waits for a file."""
    return f"until [ -e {name} ]; do sleep 0.02; done"


class Tree:
    """Tasks run in `home`, and each adds its label to the file `starts` there."""

    def __init__(self, home: Path, name: str = "tree") -> None:
        self.home, self.root = home, home / name
        self.root.mkdir()
        (home / "starts").touch()
        self.jobs: list[subprocess.Popen[str]] = []

    def write(self, name: str, text: str, mode: int = 0o755) -> Path:
        draft, path = self.home / "draft", self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text)
        draft.chmod(mode)
        return draft.rename(path)

    def add(self, name: str, body: str = "", **flags: object) -> Path:
        lines = "".join(f"#METAQ {flag} {value}\n" for flag, value in flags.items())
        label = shlex.quote(name.partition("/")[2])
        return self.write(name, f"#!/bin/sh\n{lines}echo {label} >>starts\n{body}\n")

    def script(self, before: str = "", after: str = "", **variables: object) -> str:
        settings = {f"METAQ_{name}": value for name, value in (USUAL | variables).items()}
        lines = [f"{name}={value}" for name, value in settings.items() if value is not None]
        start = ["#!/bin/bash", "set -eu", f"METAQ={shlex.quote(str(self.root))}"]
        return "\n".join([*start, *lines, before, f"source {LAUNCH}", after, ""])

    def start(self, **options: Any) -> "subprocess.Popen[str]":
        job = subprocess.Popen(
            # A shell cannot trap what it found ignored, as SIGINT is in a run in the background.
            ["env", "--default-signal", "bash", "-c", self.script(**options)],
            cwd=self.home,
            env=environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.jobs.append(job)
        return job

    def finish(self, job: "subprocess.Popen[str]", status: int = 0) -> str:
        """Returns what the job printed, on both streams."""
        out, err = job.communicate(timeout=300)
        assert job.returncode == status, out + err
        return out + err

    def work(self, status: int = 0, **options: Any) -> str:
        return self.finish(self.start(**options), status)

    def close(self) -> None:
        for job in self.jobs:
            if job.poll() is None:
                job.terminate()
                job.communicate()

    def starts(self) -> list[str]:
        return (self.home / "starts").read_text().splitlines()

    def names(self, folder: str) -> list[str]:
        top = self.root / folder
        return sorted(str(path.relative_to(top)) for path in top.rglob("*") if not path.is_dir())

    def ledger(self, job: object = 1) -> list[list[str]]:
        return [line.split() for line in (self.root / f"jobs/{job}/resources").read_text().splitlines()]

    def launches(self, job: object = 1) -> list[str]:
        return [Path(row[4]).name for row in self.ledger(job) if row[1:3] == ["nodes", "dedicated"]]

    def least_free(self, kind: str = "nodes", job: object = 1) -> int:
        changes = [int(row[0]) for row in self.ledger(job) if row[1] == kind]
        assert sum(changes) == changes[0]
        return min(sum(changes[: count + 1]) for count in range(len(changes)))

    def report(self, job: object = 1) -> Any:
        return json.loads((self.root / f"jobs/{job}/report.json").read_text())
