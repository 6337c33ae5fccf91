"""A pool across network namespaces loses no work while daemons are killed and links are cut.

The jobs are their own witnesses: each run takes a lock that its processes hold until the last of them
is gone, and signs its result.
"""

import hashlib
import os
import pwd
import random
import signal
from collections import namedtuple
from pathlib import Path

import pytest

from network import Network
from pool import EVICTED, EXECUTE, SUBMIT, TERMINATED, events, is_alive, job_id, wait_for
from system_pool import ANN, BOB, SERVICE, SystemPool, User, needs_root

pytestmark = needs_root

NODES = ("n1.test", "n2.test", "n3.test")
CONFIG = "CONNECTION_TIMEOUT = 4\nNUM_CPUS = 4"
SCRIPT = """#!/bin/sh
test "$PWD" = "$_CONDOR_SCRATCH_DIR" || exit 1
trap '' TERM
exec 9>> "$2/$1.lock"
flock --nonblock 9 || touch "$2/$1.overlap"
echo $$ >> "$2/$1.runs"
until test -e "$2/$1.go"; do sleep 0.1; done
{ echo "$$ $(id -un)"; cat data; } > "result.$1"
echo "$$"
"""
JOB = """
    executable = work.sh
    arguments = $(Cluster).$(Process) {witness}
    output = out.$(Cluster).$(Process)
    log = job.log
    should_transfer_files = YES
    transfer_input_files = data
    transfer_output_files = result.$(Cluster).$(Process)
    """


class Job(namedtuple("Job", "user id")):
    def trace(self, kind):
        return self.user.home / "witness" / f"{self.id}.{kind}"

    def runs(self):
        """The pid of each so far."""
        path = self.trace("runs")
        return list(map(int, path.read_text().split())) if path.exists() else []

    def events(self):
        return events(self.user.home / "job.log").get(self.id, [])

    def has_started(self, times=1):
        return len(self.runs()) == self.events().count(EXECUTE) == times

    def let_go(self):
        self.trace("go").touch()


class Site(SystemPool):
    def __init__(self, network):
        enter = network.plug_in("manager.test")
        super().__init__(CONFIG, network.addresses["manager.test"], enter)
        self.network = network

    def populate(self):
        hosts = {name: "STARTD" for name in NODES} | {"desk.test": "SCHEDD DEFRAG"}
        *self.nodes, self.desk = (
            self.add_host(name, hosts[name], CONFIG, self.network.plug_in(name)) for name in hosts
        )
        self.users = self.ann, self.bob = self.add_user(ANN, self.desk), self.add_user(BOB, self.desk)
        for user in self.users:
            (user.home / "data").write_bytes(random.Random(user.login).randbytes(1_000_000))
            (user.home / "work.sh").write_text(SCRIPT)
            (user.home / "work.sh").chmod(0o755)
            user.run("/bin/mkdir", "witness")
            user.home.chmod(0o700)
        self.await_machines(*NODES)


@pytest.fixture(scope="module")
def site():
    with Network() as network, Site(network) as pool:
        pool.populate()
        yield pool


def submit(user, count=1, more=""):
    cluster = user.submit(f"{JOB.format(witness=user.home / 'witness')}{more}\nqueue {count}")
    return [Job(user, f"{cluster}.{proc}") for proc in range(count)]


def prefer(node):
    return f'rank = Machine == "{node.name}"\n'


def await_starts(jobs, times=1):
    wait_for(lambda: all(job.has_started(times) for job in jobs), f"start {times} of {jobs}")


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not is_alive(pid), f"the end of {pid}")


def crash(host, *daemons):
    """Kill them with their master, whose successor starts them again without a pause."""
    host.stop_master(signal.SIGKILL)
    for daemon in daemons:
        kill(host.pid(daemon))
    host.start()


def is_connected(host):
    """As its daemon believes."""
    log = host.log("StartLog" if "STARTD" in host.daemons else "DefragLog").rpartition("starts as")[2]
    return log.rfind("connected to the negotiator") > log.rfind("lost the negotiator")


def check_results(site, jobs):
    """Let the jobs end. Each must have one result, which is that of its last run."""
    for job in jobs:
        job.let_go()
    wait_for(lambda: all(TERMINATED in job.events() for job in jobs), "the end of every job")
    assert site.root.ads("q") == []
    history = site.root.ads("history")
    for job in jobs:
        (ad,) = (ad for ad in history if job_id(ad) == job.id)
        assert (ad["Owner"], ad["ExitCode"], ad["NumJobCompletions"]) == (job.user.login, 0, 1)
        assert not job.trace("overlap").exists()
        story = job.events()
        assert (story[0], story[-1]) == (SUBMIT, TERMINATED) and set(story[1:-1]) <= {EXECUTE, EVICTED}

        home, last = job.user.home, job.runs()[-1]
        expected = f"{last} {job.user.login}\n".encode() + (home / "data").read_bytes()
        result = home / f"result.{job.id}"
        assert hashlib.sha256(result.read_bytes()).digest() == hashlib.sha256(expected).digest()
        assert result.owner() == job.user.login
        assert (home / f"out.{job.id}").read_text() == f"{last}\n"
    for node in site.nodes:
        wait_for(lambda: not any((node.directory / "execute").iterdir()), "clean scratch")


def test_only_the_negotiator_listens_and_root_is_off_the_network(site):
    for host in (site.manager, *site.nodes, site.desk):
        tables = Path(f"/proc/{host.pid('master')}/net").glob("tcp*")
        rows = [row.split() for table in tables for row in table.read_text().splitlines()[1:]]
        listening = [row[1] for row in rows if row[3] == "0A"]
        assert listening == (["010200C0:2592"] if host is site.manager else [])  # 192.0.2.1:9618
        sockets = {f"socket:[{row[9]}]" for row in rows}
        for pid_file in (host.directory / "run").glob("*.pid"):
            process = Path("/proc", pid_file.read_text().strip())
            is_root = pid_file.stem in ("master", "keeper")
            uid = 0 if is_root else pwd.getpwnam(SERVICE).pw_uid
            assert f"Uid:\t{uid}\t{uid}\t{uid}\t{uid}\n" in (process / "status").read_text()
            assert not is_root or sockets.isdisjoint(map(os.readlink, (process / "fd").iterdir()))


def test_a_master_starts_again_whatever_dies_and_leaves_jobs_alone(site):
    node = site.nodes[0]
    jobs = submit(site.ann, more=prefer(node))
    await_starts(jobs)
    homes = {"negotiator": site.manager, "keeper": node, "startd": node, "defrag": site.desk}
    for daemon, host in homes.items():
        started = host.log("MasterLog").count(f"the {daemon} is pid")
        kill(host.pid(daemon))
        wait_for(lambda: host.log("MasterLog").count(f"the {daemon} is pid") > started, daemon)
    for how in (signal.SIGKILL, signal.SIGTERM):
        keeper, startd = node.pid("keeper"), node.pid("startd")
        node.stop_master(how)
        assert is_alive(startd) == (how == signal.SIGKILL)
        node.start()
        assert node.pid("keeper") == keeper
    check_results(site, jobs)
    assert jobs[0].events() == [SUBMIT, EXECUTE, TERMINATED]


def test_a_reconfiguration_reaches_every_host(site):
    site.await_machines(*NODES)
    wait_for(lambda: is_connected(site.desk), "defrag")
    node = site.nodes[0]
    node.configure("NUM_CPUS = (")
    assert "n1.test/local:1: " in site.root.refused("reconfig")
    node.configure(f"{CONFIG}\nColour = 7\nSTARTD_ATTRS = Colour")
    renewed = {line.split()[0] for line in site.root.croft("reconfig").stdout.splitlines()}
    assert renewed == {"defrag@desk.test", "negotiator@manager.test", *(f"startd@{n}" for n in NODES)}
    assert User(node, SERVICE).ads("status", node.name)[0]["Colour"] == 7  # as a cron script asks


def test_past_its_lease_a_cut_off_machine_has_stopped_its_jobs(site):
    calm, shaky, _ = site.nodes
    site.await_machines(*NODES)
    brief, lasting = [], []
    for node, user in (calm, site.ann), (shaky, site.bob):
        brief += submit(user, 2, prefer(node) + "job_lease_duration = 4")
        lasting += submit(user, 2, prefer(node))
    await_starts(brief + lasting)

    with site.network.cut(calm.name), site.network.cut(shaky.name):
        for job in brief[::2] + lasting[::2]:  # their results wait on the machine
            job.let_go()
            wait_for(lambda: not is_alive(job.runs()[0]), "the job's end")
            job.trace("go").unlink()
        site.await_machines(NODES[2])

        def all_have_moved():
            crash(shaky, "startd", "keeper")  # which must not begin the leases again
            return all(job.has_started(times=2) for job in brief)

        wait_for(all_have_moved)
        assert all(is_alive(job.runs()[0]) for job in lasting[1::2])
        assert not any(TERMINATED in job.events() for job in lasting)

    site.await_machines(*NODES)
    check_results(site, brief + lasting)
    assert [len(job.runs()) for job in brief + lasting] == [2] * 4 + [1] * 4


def test_no_job_is_lost_or_run_twice_in_a_storm(site):
    seed = int(os.environ.get("CROFT_SEED", 1))
    dice, jobs = random.Random(seed), []

    def traffic():
        """More jobs, and an end to most of those so far."""
        for user in site.users:
            jobs.extend(submit(user, 2))
        for job in jobs:
            if dice.random() < 0.6:
                job.let_go()

    def cut_until_noticed(host):
        wait_for(lambda: is_connected(host), "a connection to cut")
        with site.network.cut(host.name):
            for job in jobs:
                job.let_go()
            wait_for(lambda: not is_connected(host), "the cut to be noticed")
            crash(site.manager, "negotiator")

    def kill_agent(user):
        kill(int((user.home / ".croft" / site.desk.name / "agent.pid").read_text()))

    faults = [
        *[(crash, site.manager, "negotiator")] * 2,
        *((crash, node, *daemons) for node in site.nodes for daemons in (["startd"], ["keeper"])),
        (crash, dice.choice(site.nodes), "startd", "keeper"),
        *((kill_agent, user) for user in site.users),
        (cut_until_noticed, dice.choice(site.nodes)),
        (cut_until_noticed, site.desk),
    ]
    for fault, *victims in dice.sample(faults, len(faults)):
        traffic()
        fault(*victims)
    traffic()
    check_results(site, jobs)
    assert all(len(job.runs()) == 1 for job in jobs)
