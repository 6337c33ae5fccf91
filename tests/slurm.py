"""A real Slurm of three nodes, n1 to n3, on this host. Tests get it from the fixture `slurm`.

    def test_hello(slurm):
        assert len(slurm.run("srun", "-N3", "hostname").stdout.split()) == 3
        slurm.croft("up", slurm.directory / "pool")

It lives in a user and a network namespace of its own, so any number can run at once, and nothing
leads out. Whatever is to talk to it must run in there too: through `run`, `start` or `croft`, or
behind the prefix `enter`. Files and pids are the same inside as outside. Nobody is root inside:
root appears as `user`, and keeps the use of root's own files. When the test ends, or is killed, so
does every process in the namespace.

`sbatch --wait` looks after 2 s and next after 10 s; to wait on `jobs()` is quicker.
"""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Optional

NODES, CPUS, MEMORY_MIB = ("n1", "n2", "n3"), 8, 4000
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
CONFIG = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MailProg=/bin/true
StateSaveLocation={home}/state
SlurmctldPidFile={home}/slurmctld.pid
SlurmdSpoolDir={home}/%n
SlurmdPidFile={home}/%n.pid
NodeName=n[1-3] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-17003] \
CPUs={cpus} RealMemory={memory}
PartitionName=p Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""
# Slurm resolves no address, not even 127.0.0.1, while loopback is the only interface.
NETWORK = """
link set lo up
link add stub0 type veth peer name stub1
address add 192.0.2.1/32 dev stub0
"""
Done = subprocess.CompletedProcess[str]


class Unavailable(Exception):
    """This machine cannot run it."""


def neighbours(pid: int) -> list[int]:
    """The other live processes in the user namespace of that one."""
    namespace, found = os.readlink(f"/proc/{pid}/ns/user"), []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(process / "ns/user") == namespace and (process / "cmdline").read_bytes():
                found.append(int(process.name))
    return [other for other in found if other != pid]


def hold_namespace() -> None:
    """The first process inside. Its input ends when the test does, however that happens."""
    assert os.readlink("/proc/self/ns/user") != sys.argv[1], "this is the test's own namespace"
    subprocess.run(["ip", "-batch", "-"], input=NETWORK, text=True, check=True)
    print("ready", flush=True)
    sys.stdin.read()
    while pids := neighbours(os.getpid()):
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.01)


class Sandbox:
    """The namespaces alone, for tests that need an ordinary user and a network of their own."""

    def __init__(self, directory: Path, variables: dict[str, str]) -> None:
        self.directory = directory.resolve()
        self.account = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("games")
        self.user = self.account.pw_name
        inherited = {name: value for name, value in variables.items() if not name.startswith("SLURM_")}
        self.env = inherited | {"PATH": PATH, "HOME": str(self.directory), "USER": self.user}
        self.enter: list[str] = []
        self.started: list[subprocess.Popen[Any]] = []

    def open(self) -> None:
        ids = [f"--map-user={self.account.pw_uid}", f"--map-group={self.account.pw_gid}"]
        unshare = ["unshare", "--user", *ids, "--keep-caps", "--net"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode:
            raise Unavailable("this user cannot make user and network namespaces")
        self.holder = subprocess.Popen(
            [*unshare, sys.executable, "-S", __file__, os.readlink("/proc/self/ns/user")],
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.started.append(self.holder)
        assert self.holder.stdout and self.holder.stdout.readline(), "no network in the namespace"
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--net"]
        self.enter.append("--preserve-credentials")

    def close(self) -> None:
        for process in self.started:
            process.communicate()

    def start(self, *command: object, env: Optional[dict[str, Any]] = None, **options: Any) -> Any:
        """Start a command inside, and return its Popen, whose pid is the command's own."""
        variables = self.env | {name: str(value) for name, value in (env or {}).items()}
        options = {"cwd": self.directory, "stdin": subprocess.DEVNULL, "text": True, **options}
        process = subprocess.Popen([*self.enter, *map(str, command)], env=variables, **options)
        self.started.append(process)
        return process

    def run(self, *command: object, status: Optional[int] = 0, stdin: str = "", **options: Any) -> Done:
        """Run a command inside, and check its exit status unless that is None."""
        options = {**dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE), **options}
        process = self.start(*command, **options)
        out, err = process.communicate(stdin, timeout=300)
        self.started.remove(process)
        assert status in (None, process.returncode), f"exit {process.returncode}\n{out}\n{err}"
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def croft(self, *arguments: object, **options: Any) -> Done:
        return self.run(self.env["CROFT_PROGRAM"], *arguments, **options)

    def processes(self) -> list[str]:
        """The command lines of all that run inside."""
        lines = []
        for pid in neighbours(self.holder.pid):
            with suppress(OSError):
                lines.append(Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ").strip())
        return lines


class Slurm(Sandbox):
    def open(self) -> None:
        for program in ("munged", "slurmctld", "slurmd", "sbatch"):
            if not shutil.which(program, path=PATH):
                raise Unavailable(f"{program} is not installed; ./dev prepare installs it")
        super().open()
        self.home = self.directory / "slurm"
        self.daemons: dict[str, subprocess.Popen[Any]] = {}
        for part in ("state", *NODES):
            (self.home / part).mkdir(parents=True)
        config = CONFIG.format(user=self.user, home=self.home, cpus=CPUS, memory=MEMORY_MIB)
        (self.home / "slurm.conf").write_text(config)
        self.env["SLURM_CONF"] = str(self.home / "slurm.conf")
        self.start_munge()
        self.start_controller()
        for node in NODES:
            self.start_daemon(node, "slurmd", "-D", "-N", node)
        self.wait(lambda: self.run("sinfo", "-hN", "-o%t").stdout.split() == ["idle"] * len(NODES))

    def start_munge(self) -> None:
        (self.home / "munge.key").touch(0o600)
        (self.home / "munge.key").write_bytes(os.urandom(128))
        files = [f"--{kind}-file={self.home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        files.append(f"--socket={self.home}/munge.sock")
        # Without --force it objects to a socket that not all users can reach.
        self.start_daemon("munged", "munged", "-F", "--force", *files)
        self.wait((self.home / "munge.pid").exists)

    def start_controller(self) -> None:
        self.start_daemon("slurmctld", "slurmctld", "-D", "-c")
        # A client that finds nobody there waits a second or more before it tries again.
        self.wait(lambda: "Running as primary" in self.log("slurmctld"))

    def start_daemon(self, name: str, *command: str) -> None:
        with open(self.home / f"{name}.log", "w") as log:
            self.daemons[name] = self.start(*command, stdout=log, stderr=log)

    def forget_everything(self) -> None:
        """Restart the controller without its state. It then gives out the same job ids again."""
        self.daemons["slurmctld"].kill()
        self.daemons["slurmctld"].wait()
        for path in (self.home / "state").glob("job_state*"):
            path.unlink()
        self.start_controller()

    def log(self, name: str) -> str:
        return (self.home / f"{name}.log").read_text()

    def wait(self, condition: Any) -> None:
        limit = time.monotonic() + 120
        while not condition():
            is_well = all(daemon.poll() is None for daemon in self.daemons.values())
            is_well &= time.monotonic() < limit
            assert is_well, "\n".join(log.read_text() for log in self.home.glob("*.log"))
            time.sleep(0.03)

    def jobs(self) -> dict[str, str]:
        """The state of each job that is in the queue, by id: PENDING, RUNNING and so on."""
        lines = self.run("squeue", "-h", "-o%i %T").stdout.splitlines()
        return {line.split()[0]: line.split()[1] for line in lines}


if __name__ == "__main__":
    hold_namespace()
