"""A system pool of several hosts, which meet over TCP with tokens. It needs root.

    with SystemPool() as pool:
        node = pool.add_host("node1.test", "STARTD", "NUM_CPUS = 2")
        desk = pool.add_host("desk.test", "SCHEDD")
        ann = pool.add_user(ANN, desk)
        ann.croft("wait", ann.submit("executable = /bin/true\\nqueue"))

A host is a directory with a configuration and a croft-master. With `enter`, a command prefix such
as ["nsenter", "--net=..."], all that runs on it is in another network namespace.

The users are accounts that every Debian system has. Everything lies in a directory that they can
reach, a copy of the programs included, since neither pytest's nor the build's need be.
"""

import json
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Optional, Sequence

import pytest

from harness import BUILD, environment
from pool import BASE_CONFIG, FINDING, is_alive, wait_for

SERVICE, ANN, BOB = "daemon", "games", "news"
PROGRAMS = "master negotiator defrag keeper startd agent porter pilot anchor usher rsh".split()
Done = subprocess.CompletedProcess[str]

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="a system pool is started by root")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def write_private(path: Path, text: str, owner: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_text(text)
    shutil.chown(path, owner)


def end_process(pid_file: Path) -> None:
    with suppress(FileNotFoundError, ProcessLookupError):
        pid = int(pid_file.read_text())
        if b"/croft-" in Path(f"/proc/{pid}/cmdline").read_bytes():
            # In the other order it might cancel the stop that LeakSanitizer waits for at exit.
            os.kill(pid, signal.SIGCONT)
            os.kill(pid, signal.SIGTERM)
            wait_for(lambda: not is_alive(pid), f"the end of {pid_file}")


class Host:
    def __init__(self, pool: "SystemPool", name: str, daemons: str, enter: Sequence[str]) -> None:
        self.pool, self.name, self.daemons, self.enter = pool, name, daemons, list(enter)
        self.directory = pool.directory / name
        self.config = self.directory / "croft_config"
        self.token_file = self.directory / "keys" / "host.token"
        self.master: Optional[subprocess.Popen[bytes]] = None
        self.directory.mkdir()
        self.root = User(self, "root")

    def configure(self, text: str) -> None:
        """Replace the test's part, which begins at line 1."""
        settled = f"""
            LOCAL_DIR = {self.directory}
            NETWORK_HOSTNAME = {self.name}
            DAEMON_LIST = MASTER {self.daemons}
            CONDOR_HOST = {self.pool.address}
            NEGOTIATOR_LISTEN = {self.pool.address}
            CONDOR_IDS = {SERVICE}
            MIN_JOB_UID = 2
            BASE_CGROUP =
            UID_DOMAIN = test
            FILESYSTEM_DOMAIN = test
            LOCAL_CONFIG_FILE = {self.directory}/local
            """
        self.config.write_text(BASE_CONFIG + settled)
        (self.directory / "local").write_text(text + "\n")

    def start(self) -> None:
        """Start a master, and wait until its daemons are ready."""
        ready, theirs = os.pipe()
        command = [*self.enter, f"{self.pool.bin}/croft-master", f"--ready-fd={theirs}"]
        env = self.pool.environment(CROFT_CONFIG=self.config)
        self.master = subprocess.Popen(command, env=env, pass_fds=[theirs])
        os.close(theirs)
        with open(ready, "rb") as pipe:
            assert pipe.read(), f"the master of {self.name} did not start"

    def stop_master(self, how: int = signal.SIGTERM) -> None:
        if self.master:
            self.master.send_signal(how)
            self.master.wait(120)

    def stop(self) -> None:
        self.stop_master()
        for program in reversed(PROGRAMS):
            end_process(self.directory / "run" / f"{program}.pid")

    def pid(self, daemon: str) -> int:
        return int((self.directory / "run" / f"{daemon}.pid").read_text() or 0)

    def log(self, name: str) -> str:
        return (self.directory / "log" / name).read_text()


class User:
    """Somebody logged in to a host. Their commands run in their home, which all hosts share."""

    def __init__(self, host: Host, login: str) -> None:
        self.host, self.login = host, login
        self.home = host.pool.directory / "home" / login
        self.token_file = self.home / ".croft" / "token"
        for directory in (self.home, self.token_file.parent):
            directory.mkdir(parents=True, exist_ok=True)
            shutil.chown(directory, login)

    def run(self, program: str, *arguments: object, status: int = 0, **variables: object) -> Done:
        account, pool = pwd.getpwnam(self.login), self.host.pool
        become = ["setpriv", f"--reuid={account.pw_uid}", f"--regid={account.pw_gid}", "--clear-groups"]
        done = subprocess.run(
            [*self.host.enter, *become, str(pool.bin / program), *map(str, arguments)],
            env=pool.environment(CROFT_CONFIG=self.host.config, HOME=self.home, **variables),
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def croft(self, *arguments: object, status: int = 0, **variables: Any) -> Done:
        return self.run("croft", *arguments, status=status, **variables)

    def refused(self, *arguments: object, **variables: Any) -> str:
        """What a command that must fail says."""
        return self.croft(*arguments, status=1, **variables).stderr

    def ads(self, command: str, *arguments: object) -> Any:
        return json.loads(self.croft(command, "-json", *arguments).stdout)

    def job_file(self, text: str) -> Path:
        (self.home / "job.sub").write_text(text + "\n")
        return self.home / "job.sub"

    def submit(self, text: str) -> int:
        """Queue the jobs of a submit file, and return the number of their first cluster."""
        said = self.croft("submit", self.job_file(text)).stdout
        return int(re.findall(r"submitted to cluster (\d+)", said)[0])


class SystemPool:
    """It begins with `manager`, the negotiator's host, where `root` is an administrator."""

    def __init__(self, config: str = "", address: str = "", enter: Sequence[str] = ()) -> None:
        self.address = address or f"127.0.0.1:{free_port()}"
        self.mask = os.umask(0o022)
        self.directory = Path(tempfile.mkdtemp(prefix="croft-"))
        self.directory.chmod(0o755)
        self.bin = self.directory / "bin"
        self.bin.mkdir()
        built = [BUILD / "tools" / name for name in ("croft", *(f"croft-{p}" for p in PROGRAMS))]
        for path in [*built, *(BUILD / "classad").glob("*.so*")]:
            if path.is_file():
                (self.bin / path.name).write_bytes(path.read_bytes())
                (self.bin / path.name).chmod(0o755)
        self.hosts: list[Host] = []
        self.manager = self.add_host("manager.test", "COLLECTOR NEGOTIATOR", config, enter, start=False)
        self.root = self.manager.root

    def __enter__(self) -> "SystemPool":
        try:
            self.manager.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for pid_file in self.directory.glob("home/*/.croft/*/agent.pid"):
            end_process(pid_file)
        for host in reversed(self.hosts):
            host.stop()
        logs = {log: log.read_text(errors="replace") for log in self.directory.rglob("*Log")}
        shutil.rmtree(self.directory)
        os.umask(self.mask)
        for log, text in logs.items():
            print(f"{log}:\n{text[-4000:]}")
            assert not FINDING.search(text), log

    def environment(self, **variables: object) -> dict[str, str]:
        return environment(LD_LIBRARY_PATH=self.bin, **variables)

    def token(self, role: str, name: str) -> str:
        return self.root.croft("token", "create", role, name).stdout

    def add_host(
        self, name: str, daemons: str, config: str = "", enter: Sequence[str] = (), start: bool = True
    ) -> Host:
        """A host with a STARTD gets a machine's token, and one with DEFRAG an administrator's."""
        host = Host(self, name, daemons, enter)
        self.hosts.append(host)
        host.configure(config)
        if "STARTD" in daemons or "DEFRAG" in daemons:
            role = "administrator" if "DEFRAG" in daemons else "machine"
            write_private(host.token_file, self.token(role, name), SERVICE)
        if start:
            host.start()
        return host

    def add_user(self, login: str, host: Host, role: str = "user") -> User:
        """Away from the negotiator's host, they get a token."""
        user = User(host, login)
        if host is not self.manager:
            write_private(user.token_file, self.token(role, login), login)
        return user

    def machines(self) -> list[str]:
        return sorted(set(self.root.croft("status", "-af", "Machine").stdout.split()))

    def await_machines(self, *names: str) -> None:
        wait_for(lambda: self.machines() == sorted(names), f"the machines {names}")
