"""A personal pool with real daemons, for tests.

    with Pool(tmp_path, "NUM_CPUS = 8") as pool:
        cluster = pool.submit("executable = /bin/true\\nqueue")
        pool.wait_until_empty()
        assert pool.history(cluster)[0]["ExitCode"] == 0
"""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Any, Callable

from harness import CROFT, croft, environment

DAEMONS = ("negotiator", "defrag", "keeper", "startd", "agent")
IDLE, RUNNING, REMOVED, COMPLETED, HELD = 1, 2, 3, 4, 5
SUBMIT, EXECUTE, EVICTED, TERMINATED, ABORTED, HOLD, RELEASE = 0, 1, 4, 5, 9, 12, 13

# Tests must not depend on the size of the machine. Their own configuration comes later, and wins.
BASE_CONFIG = "NUM_CPUS = 4\nMEMORY = 16384\nDISK = 1000000000\n"
FINDING = re.compile(r"Sanitizer|runtime error:|-CRITICAL \*\*|-ERROR \*\*|assertion failed")


def wait_for(condition: Callable[[], Any], what: str = "", limit: float = 120) -> Any:
    """Return the first true result of `condition()`. The limit only ends a test that hangs."""
    deadline = time.monotonic() + limit
    pause = 0.01
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.3)
    return result


def is_alive(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def job_id(ad):
    return f"{ad['ClusterId']}.{ad['ProcId']}"


def events(log):
    """The types of the events in a job log, by job id."""
    found = {}
    text = log.read_text() if log.exists() else ""
    for kind, cluster, proc in re.findall(r"^(\d{3}) \((\d+)\.(\d+)\.000\)", text, re.MULTILINE):
        found.setdefault(f"{int(cluster)}.{int(proc)}", []).append(int(kind))
    return found


class Node:
    """A keeper and a startd that pass for the host `name`, and share the pool's file system."""

    def __init__(self, pool, name, config):
        self.pool, self.name, self.daemons = pool, name, []
        self.directory = pool.directory / "nodes" / name
        for part in ("run", "execute"):
            (self.directory / part).mkdir(parents=True)
        (self.directory / "run/negotiator.sock").symlink_to(pool.directory / "run/negotiator.sock")
        self.configure(config)

    def configure(self, text):
        domain = self.pool.croft("config-val", "FILESYSTEM_DOMAIN").stdout
        places = "".join(f"{part} = $(LOCAL_DIR)/{part}\n" for part in "log spool execute run".split())
        (self.directory / "croft_config").write_text(
            f"{BASE_CONFIG}PERSONAL_POOL = true\nLOCAL_DIR = {self.directory}\n{places}"
            f"FULL_HOSTNAME = {self.name}\nFILESYSTEM_DOMAIN = {domain}{text}\n"
        )

    def start(self):
        """Start both daemons, and return at once."""
        for daemon in ("keeper", "startd"):
            command = [CROFT.with_name(f"croft-{daemon}"), "--config", self.directory / "croft_config"]
            self.daemons.append(subprocess.Popen(command, env=environment(), stdin=subprocess.DEVNULL))

    def stop(self):
        while self.daemons:
            process = self.daemons.pop()
            process.terminate()
            process.wait()


class Pool:
    """The pool lives in `directory`. Commands run in `work`, and so jobs' files are there."""

    def __init__(self, root, config="", name="pool"):
        self.directory = Path(root).resolve() / name
        self.work = Path(root).resolve() / "work"
        self.env = {"CROFT_CONFIG": self.directory / "croft_config"}
        self.nodes = []
        self.work.mkdir(parents=True, exist_ok=True)
        (self.directory / "config.d").mkdir(parents=True, exist_ok=True)
        (self.directory / "config.d" / "00-base.conf").write_text(BASE_CONFIG)
        self.configure(config)

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, *_):
        for node in self.nodes:
            node.stop()
        self.down()
        for log in [*self.directory.glob("log/*"), *self.directory.glob("nodes/*/log/*")]:
            text = log.read_text(errors="replace")
            assert not FINDING.search(text), f"{log}:\n{text[-8000:]}"

    def configure(self, text):
        """Replace the test's configuration, for daemons that start or reconfigure from now on."""
        (self.directory / "config.d" / "50-test.conf").write_text(text + "\n")

    def up(self, **options):
        return croft("up", self.directory, **options)

    def down(self):
        return croft("down", self.directory)

    def add_node(self, name, config=""):
        """Another machine, not yet started. It is stopped with the pool."""
        self.nodes.append(Node(self, name, config))
        return self.nodes[-1]

    def croft(self, *arguments, env=None, **options):
        return croft(*arguments, **{"cwd": self.work, "env": self.env | (env or {})} | options)

    def script(self, name, body):
        """Write a shell script for jobs to run."""
        path = self.work / name
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def submit_gated(self, more="", count=1, on_term="exit 1"):
        """Queue jobs that run until `let_go`, and log to job.log. Return their cluster."""
        script = f"""
            trap 'touch $1.signalled; {on_term}' TERM
            echo $$ >> $1.pids
            until test -e $1.go; do sleep 0.1; done"""
        gated = self.script(f"gated-{len(list(self.work.glob('gated-*')))}.sh", script)
        job = f"executable = {gated}\narguments = $(Cluster).$(Process)\nlog = job.log"
        return self.submit(f"{job}\n{more}\nqueue {count}")

    def runs(self, job):
        """The pid of each run of a gated job so far."""
        path = self.work / f"{job}.pids"
        return [int(line) for line in path.read_text().split()] if path.exists() else []

    def await_runs(self, *jobs, count=1):
        """Wait until the gated jobs have set their traps, and the log says that they run."""
        def ready(job):
            logged = events(self.work / "job.log").get(job, [])
            return len(self.runs(job)) == logged.count(EXECUTE) == count

        wait_for(lambda: all(map(ready, jobs)), f"run {count} of {jobs}")

    def was_signalled(self, job):
        return (self.work / f"{job}.signalled").exists()

    def let_go(self, *jobs):
        """End gated jobs, and wait until they have left the queue."""
        for job in jobs:
            (self.work / f"{job}.go").touch()
        self.croft("wait", *jobs)

    def rows(self, *arguments):
        """What a command prints, with single blanks."""
        return [" ".join(line.split()) for line in self.croft(*arguments).stdout.splitlines()]

    def submit(self, text, **options):
        """Queue the jobs of a submit file, and return the number of their first cluster."""
        (self.work / "job.sub").write_text(text + "\n")
        said = self.croft("submit", "job.sub", **options).stdout
        return int(re.search(r"submitted to cluster (\d+)", said)[1])

    def ads(self, command, *arguments):
        return json.loads(self.croft(command, "-json", *arguments).stdout)

    def q(self, *arguments):
        return self.ads("q", *arguments)

    def status(self, *arguments):
        return self.ads("status", *arguments)

    def history(self, *arguments):
        return self.ads("history", *arguments)

    def states(self, *arguments):
        """The JobStatus of the queued jobs, by id."""
        ads = self.q("-attributes", "ClusterId,ProcId,JobStatus", *arguments)
        return {job_id(ad): ad["JobStatus"] for ad in ads}

    wait_for = staticmethod(wait_for)

    def wait_until_empty(self):
        wait_for(lambda: not self.q("-limit", 1, "-attributes", "ProcId"), "an empty queue")

    def wait_until_running(self, count):
        wait_for(lambda: list(self.states().values()).count(RUNNING) == count, f"{count} running jobs")

    def crash(self, daemon):
        pid = self.pid(daemon)
        self.kill(daemon)
        wait_for(lambda: not is_alive(pid), f"the end of the {daemon}")

    def crash_and_restart(self, daemon):
        self.crash(daemon)
        self.up()

    def pid(self, daemon):
        return int((self.directory / "run" / f"{daemon}.pid").read_text())

    def kill(self, daemon, how=signal.SIGKILL):
        """Signal a daemon, and return at once."""
        os.kill(self.pid(daemon), how)
