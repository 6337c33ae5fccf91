"""Live pools to measure, and what the kernel says of their processes."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import CROFT, environment

# The tests' environment has GLib allocate in a slower way, which sanitizers can follow.
ENVIRONMENT = {name: value for name, value in environment().items() if name != "G_SLICE"}


def require(condition: object, complaint: str) -> None:
    if not condition:
        sys.exit(complaint)


def cpu_seconds(pid: int) -> float:
    """Of all its threads."""
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
        / 1e9
    )


def memory_mib(pid: int, kind: str = "RssAnon") -> float:
    """By default without the store's mapped pages, which are the kernel's cache."""
    words = Path(f"/proc/{pid}/status").read_text().split()
    return int(words[words.index(f"{kind}:") + 1]) / 1024 if f"{kind}:" in words else 0


def seconds_for(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@contextmanager
def sampling(measure: Callable[[], float], pause_s: float) -> Iterator[list[float]]:
    """Measure over and over, at least once, while the block runs."""
    samples: list[float] = []
    over = threading.Event()

    def repeat() -> None:
        while not (samples and over.wait(pause_s)):
            samples.append(measure())
        finished.set()

    finished = threading.Event()
    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield samples
    finally:
        over.set()
        thread.join()
    require(finished.is_set(), "a measurement failed")


@dataclass(frozen=True)
class Pool:
    folder: Path

    def command(self, name: str, *arguments: str | Path) -> list[str | Path]:
        return [CROFT, name, f"--config={self.folder / 'croft_config'}", *arguments]

    def croft(self, name: str, *arguments: str | Path, stdin: str = "") -> str:
        done = subprocess.run(
            self.command(name, *arguments),
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=ENVIRONMENT,
        )
        require(done.returncode == 0, f"croft {name} failed: {done.stderr}")
        return done.stdout

    def submit(self, text: str) -> int:
        """Returns the first cluster."""
        return int(self.croft("submit", "-terse", "-", stdin=text + "\n").partition(".")[0])

    def pid(self, daemon: str) -> int:
        return int((self.folder / "run" / f"{daemon}.pid").read_text())


@contextmanager
def personal_pool(config: str = "") -> Iterator[Pool]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.d").mkdir()
        (folder / "config.d" / "benchmark.conf").write_text(config + "\n")
        subprocess.run([CROFT, "up", folder], check=True, capture_output=True, env=ENVIRONMENT)
        try:
            yield Pool(folder)
        finally:
            subprocess.run([CROFT, "down", folder], check=True, capture_output=True, env=ENVIRONMENT)


def configure_central_host(folder: Path, config: str) -> None:
    """Also writes `machine_config`, with which a process here dials in over TLS."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    shared = f"""
        LOCAL_DIR = {folder}
        AGENT_DIR = {folder}/agent
        CONDOR_HOST = {address}
        CONDOR_IDS = {"nobody" if os.geteuid() == 0 else f"{os.geteuid()}.{os.getegid()}"}
        UID_DOMAIN = example.org
        FILESYSTEM_DOMAIN = example.org
        {config}
        """
    (folder / "machine_config").write_text(f"{shared}\nHOST_TOKEN_FILE = {folder}/token\n")
    central = f"DAEMON_LIST = MASTER NEGOTIATOR DEFRAG\nNEGOTIATOR_LISTEN = {address}\n"
    (folder / "croft_config").write_text(f"{shared}\n{central}")


@contextmanager
def central_host(config: str = "") -> Iterator[Pool]:
    """A master, a negotiator that listens on the loopback address, and croft-defrag."""
    with tempfile.TemporaryDirectory() as name:
        pool = Pool(Path(name))
        pool.folder.chmod(0o755)
        configure_central_host(pool.folder, config)
        ready, theirs = os.pipe()
        command: list[str | Path] = [CROFT.with_name("croft-master"), f"--ready-fd={theirs}"]
        env = ENVIRONMENT | {"CROFT_CONFIG": str(pool.folder / "croft_config")}
        with subprocess.Popen(command, env=env, pass_fds=[theirs]) as master:
            try:
                os.close(theirs)
                with open(ready, "rb") as pipe:
                    require(pipe.read(), "the master did not start")
                pool.croft("token", "create", "administrator", "load", f"--output={name}/token")
                yield pool
            finally:
                with suppress(FileNotFoundError, ProcessLookupError, ValueError):
                    os.kill(int((pool.folder / "agent/agent.pid").read_text()), signal.SIGTERM)
                master.terminate()
