"""`croft provision`, with a real Slurm, local processes, and a cloud that a script plays."""

import base64
import json
import os
import re
import shutil
import signal
import time
from resource import RLIMIT_NOFILE, prlimit

import pytest

from harness import CROFT, ROOT, croft
from outpost import ADDRESS, Outpost
from pool import FINDING, IDLE, wait_for

PROVIDERS = ROOT / "tools/provision/providers"
SOON = 4  # an idle time in which a node joins the pool even on a machine that is overloaded


def resource(provider, name="site", **knobs):
    knobs = {"PROVIDER": provider, "CPUS": 2, "MEMORY": "1 GB", "BACKOFF": 1} | knobs
    lines = [f"PROVISION_{name}_{knob} = {value}" for knob, value in knobs.items()]
    return "\n".join([f"PROVISION_RESOURCES = {name}", "PROVISION_INTERVAL = 0.25", *lines, ""])


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def wrapped_provider(directory, kind, **wrappers):
    """A shipped provider, some of whose programs are scripts that can call it as `shipped`."""
    for name in ("submit", "status", "cancel"):
        shipped = f'shipped() {{ {PROVIDERS / kind / name} "$@"; }}'
        script(directory / "provider" / name, f"{shipped}\n" + wrappers.get(name, 'shipped "$@"'))
    return directory / "provider"


class Provisioner:
    def __init__(self, pool, name="provisioner", **variables):
        self.pool, self.log, self.env = pool, pool.work / f"{name}.log", variables
        self.start()

    def start(self):
        with open(self.log, "a") as log:
            self.process = self.pool.sandbox.start(CROFT, "provision", env=self.env, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def croft(self, *arguments, **options):
        return self.pool.croft("provision", *arguments, env=self.env, **options)

    def status(self):
        assert self.process.poll() in (None, -signal.SIGKILL), self.log.read_text()
        return json.loads(self.croft("status", "--json").stdout)

    def await_workers(self, *states):
        wait_for(lambda: [worker["state"] for worker in self.status()["workers"]] == list(states))
        return self.status()["workers"]

    def await_note(self, text):
        wait_for(lambda: text in self.log.read_text() or self.process.poll() is not None)
        assert text in self.log.read_text()

    def sizes(self):
        """The nodes of each worker that it has asked for."""
        return [int(nodes) for nodes in re.findall(r"asked for \S+ (\d+) node", self.log.read_text())]

    def finish(self):
        """Wait until all its workers have gone by themselves, and stop it."""
        self.await_workers()
        self.process.terminate()
        assert self.process.wait() == 0
        assert not FINDING.search(self.log.read_text())

    def wind_down(self):
        """The same without waiting for their idle time."""
        self.croft("throttle", self.status()["resources"][0]["name"], 0)
        self.finish()


def check_all_ran_once(pool, count):
    ads = pool.ads("history")
    assert [(ad["ExitCode"], ad["NumJobStarts"]) for ad in ads] == [(0, 1)] * count


def check_nothing_is_left(pool):
    pool.await_no_trace_of_workers()
    assert not list(pool.directory.glob("spool/worker_keys/issued/*")), "a key is still in force"
    assert not list(pool.work.glob("**/provision/workers/*"))
    wait_for(lambda: not list(pool.work.glob("**/provision/relay/*")))


# Slurm


@pytest.mark.long
def test_waiting_jobs_bring_workers_from_slurm_which_go_again(slurm):
    config = resource("slurm", MAX_NODES=3, IDLE_TIME=SOON, ARGS="--partition=p")
    config += f"PROVISION_DIR = {slurm.directory}/ann's 100%j/provision"
    pool = Outpost(slurm, config, listens=True)
    busy = slurm.run("sbatch", "--parsable", "-wn3", "-c8", "--wrap", "sleep 999").stdout.strip()
    wait_for(lambda: slurm.jobs() == {busy: "RUNNING"})
    pool.submit("true", "request_cpus = 3")
    pool.submit_gated(count=5)
    provisioner = Provisioner(pool)
    pool.await_begun(5)
    assert provisioner.sizes() == [2, 1], "the free nodes at once, and then the rest of the demand"
    workers = provisioner.await_workers("up", "up")
    assert {worker["id"] for worker in workers} == slurm.jobs().keys() - {busy}
    assert len({line.split()[0] for line in pool.croft("token", "list").stdout.splitlines()[1:]}) == 2
    assert "croft1:" not in " ".join(slurm.processes())

    pool.let_go()
    provisioner.finish()
    check_all_ran_once(pool, 5)
    assert pool.states() == [IDLE] and provisioner.sizes() == [2, 1]
    assert slurm.jobs().keys() == {busy}
    check_nothing_is_left(pool)


@pytest.mark.long
def test_a_provisioner_that_is_killed_finds_its_workers_again(slurm):
    """Once between sbatch and its record of that, and once while it relays for running jobs."""
    die_once = 'shipped "$@" && mkdir died && kill -KILL $PPID; true'
    provider = wrapped_provider(slurm.directory, "slurm", submit=die_once)
    config = resource(provider, MAX_NODES=2, IDLE_TIME=SOON)
    pool = Outpost(slurm, config + "PROVISION_RELAY_ADDRESS = 127.0.0.1:9700")
    slurm.run("scontrol", "update", "PartitionName=p", "State=DOWN")
    pool.submit_gated("output = out.$(Process)", count=4)
    provisioner = Provisioner(pool)
    assert provisioner.process.wait() == -signal.SIGKILL
    assert [(w["state"], w["id"]) for w in provisioner.status()["workers"]] == [("asked", None)]

    provisioner.start()
    (worker,) = provisioner.await_workers("queued")
    assert slurm.jobs() == {worker["id"]: "PENDING"} and pool.states() == [IDLE] * 4
    slurm.run("scontrol", "update", "PartitionName=p", "State=UP")
    pool.await_begun(4)
    provisioner.kill()
    pool.await_nodes(0)
    pool.let_go()
    provisioner.start()
    provisioner.finish()
    check_all_ran_once(pool, 4)
    assert provisioner.sizes() == [] and slurm.jobs() == {}
    check_nothing_is_left(pool)


@pytest.mark.long
def test_workers_that_reach_only_a_shared_directory_get_and_return_files(slurm):
    """Each node has a network with nothing in it, and sees neither the pool nor the user's files."""
    work, shared, home = slurm.directory, slurm.directory / "shared", slurm.directory / "home"
    home.mkdir()
    ids = f"--map-user={slurm.account.pw_uid} --map-group={slurm.account.pw_gid}"
    hide = f"mount -t tmpfs none {work}/pool && mount -t tmpfs none {home}"
    cell = script(
        work / "cell",
        f"""
        exec unshare --user {ids} --keep-caps --net --mount sh -c '{hide} && exec "$0" "$@"' {CROFT} "$@"
        """,
    )
    config = resource("slurm", MAX_NODES=2, IDLE_TIME=SOON)
    pool = Outpost(slurm, config + f"PROVISION_DIR = {shared}/provision")
    data = os.urandom(9 << 20)  # more than goes twice round a ring
    (home / "in put").write_bytes(data)
    job = f"""
        cat 'in put' 'in put' >out.$1
        ls -A {home} {work}/pool | grep -v : | xargs -r echo visible
        ip -oneline link show up"""
    pool.submit(job, f"initialdir = {home}\ntransfer_input_files = in put\noutput = saw.$(Process)", 3)
    provisioner = Provisioner(pool, CROFT_PROGRAM=cell)
    pool.croft("wait", "1")
    provisioner.finish()
    check_all_ran_once(pool, 3)
    assert all((home / f"out.{number}").read_bytes() == 2 * data for number in range(3))
    assert [(home / f"saw.{number}").read_text() for number in range(3)] == [""] * 3
    assert provisioner.sizes() == [2] and slurm.jobs() == {}
    check_nothing_is_left(pool)


@pytest.mark.long
def test_slurms_refusal_is_shown_and_a_needless_worker_is_cancelled(slurm):
    pool = Outpost(slurm, resource("slurm", ARGS="-p later", BACKOFF="1h"))
    cluster = pool.submit("true")
    provisioner = Provisioner(pool, SCANCEL_PARTITION="p", SQUEUE_PARTITION="p")
    wait_for(lambda: re.search(r"1 failure, next try.*partition", provisioner.croft("status").stdout))
    slurm.run("scontrol", "create", "PartitionName=later", "Nodes=n1", "State=DOWN")
    provisioner.croft("reset", "site")
    wait_for(lambda: list(slurm.jobs().values()) == ["PENDING"])
    pool.croft("rm", cluster)
    provisioner.finish()
    assert slurm.jobs() == {}
    check_nothing_is_left(pool)


@pytest.mark.long
def test_a_worker_that_slurm_has_forgotten_is_replaced_and_its_id_left_alone(slurm):
    pool = Outpost(slurm, resource("slurm", ARGS="--hold", MAX_QUEUED=1))
    pool.submit("true")
    provisioner = Provisioner(pool)
    (lost,) = provisioner.await_workers("queued")
    provisioner.process.send_signal(signal.SIGSTOP)
    slurm.forget_everything()
    assert slurm.run("sbatch", "--parsable", "--hold", "--wrap", "true").stdout.strip() == lost["id"]
    provisioner.process.send_signal(signal.SIGCONT)
    wait_for(lambda: len(slurm.jobs()) == 2)
    assert provisioner.await_workers("queued")[0]["name"] != lost["name"]
    provisioner.wind_down()
    assert slurm.jobs() == {lost["id"]: "PENDING"}
    check_nothing_is_left(pool)


@pytest.mark.parametrize("option", ["-Mother", "--clusters=other"])
def test_no_worker_goes_to_a_cluster_where_it_would_be_lost(sandbox, option):
    pool = Outpost(sandbox, resource("slurm", ARGS=option))
    provisioner = Provisioner(pool)
    provisioner.croft("boost", "site", 1)
    provisioner.await_note("cannot choose a cluster")
    assert provisioner.sizes() == []


# Local processes


def test_boost_and_throttle_and_a_key_that_dies_with_its_worker(sandbox):
    pool = Outpost(sandbox, resource("local", "My_Site", MIN_NODES=2))
    provisioner = Provisioner(pool)
    assert "at least 1 worker" in provisioner.croft("boost", "my_site", 1, "--until", "1h").stdout
    (worker,) = provisioner.await_workers("up")
    assert [node["Memory"] for node in pool.await_nodes(2)] == [1024, 1024]
    table = provisioner.croft("status").stdout
    assert re.search(r"My_Site +0 +1 +0 +0 +boost 1 for (59m|1h)", table)
    assert re.search(r"my-site-\w{8}-1 +\d+ +up +2 ", table)
    assert "needs a PROVISION_DIR of its own" in provisioner.croft(status=1).stderr
    key = shutil.copy(pool.directory / "provision/workers" / worker["name"] / "key", pool.work)

    pool.croft("down", pool.directory)
    provisioner.await_note("cannot see the pool")
    pool.up()
    pool.await_nodes(2)
    pool.croft("reconfig")
    pool.await_nodes(2)

    provisioner.wind_down()
    check_nothing_is_left(pool)
    gate = pool.directory / "run/gate.sock"
    late = sandbox.start(CROFT, "worker", "--pool", gate, "--key", key, "--node", "late", "--logs", ".")
    wait_for(lambda: (log := pool.work / "late/StartLog").exists() and "key is wrong" in log.read_text())
    late.terminate()
    assert late.wait() == 0


def test_two_provisioners_with_no_more_rights_than_they_need(sandbox):
    pool = Outpost(sandbox, resource("local", MAX_QUEUED=1), listens=True)

    def bearing(role, name):
        remote = {"CONDOR_HOST": ADDRESS, "DAEMON_LIST": "MASTER", "PROVISION_DIR": f"{name}/provision"}
        remote["USER_TOKEN_FILE"] = pool.token(role, name)
        return {f"_CONDOR_{knob}": value for knob, value in remote.items()}

    refused = pool.croft("provision", env=bearing("user", "ann"), status=1).stderr
    assert "only a provisioner or an administrator" in refused
    cluster = pool.submit_gated("environment = SECRET=1")
    both = [Provisioner(pool, name, **bearing("provisioner", name)) for name in (sandbox.user, "other")]
    pool.await_begun(1)
    for record in pool.directory.glob("spool/worker_keys/issued/*"):
        assert 0 < time.time() + (48 + 4) * 3600 + 600 - int(record.read_text().split()[1]) < 600
    assert "may only read" in pool.croft("rm", cluster, env=both[0].env, status=1).stderr
    assert "SECRET" not in pool.croft("q", "-long", env=both[0].env).stdout
    pool.let_go()
    pool.croft("wait", cluster)
    for provisioner in both:
        provisioner.wind_down()
        assert provisioner.sizes() in ([], [1])
    check_nothing_is_left(pool)

    both[1].croft("boost", "site", 1)
    both[1].start()
    assert pool.await_nodes(1)[0]["Machine"].endswith(".other")
    assert "of the worker site-" in pool.croft("token", "revoke", "other").stdout
    pool.await_nodes(0)


@pytest.mark.parametrize("knob", ["START", "STARTD.START"])
def test_workers_take_only_their_owners_jobs_and_keep_the_sites_policy(sandbox, knob):
    (sandbox.directory / "site.conf").write_text(f"{knob} = TARGET.Wanted\n")
    pool = Outpost(sandbox, resource("local", CONFIG="site.conf"))
    pool.submit("true", "+Wanted = false", count=2)
    cluster = pool.submit("true", "+Wanted = true")
    strangers = Provisioner(pool, _CONDOR_PROVISION_site_OWNERS="ann, bob", _CONDOR_PROVISION_DIR="b")
    strangers.croft("boost", "site", 1)
    strangers.await_workers("up")
    assert strangers.status()["resources"][0]["suitable_jobs"] == 0 and pool.states() == [IDLE] * 3
    strangers.wind_down()

    provisioner = Provisioner(pool, "own")
    pool.croft("wait", cluster)
    provisioner.wind_down()
    assert pool.states() == [IDLE] * 2 and provisioner.sizes() == [1]


def test_a_job_of_several_nodes_with_gpus_gets_one_worker(sandbox):
    site = "MACHINE_RESOURCE_GPUs = 1\nGPU_PROPERTIES = [Capability = 8.0]\n"
    (sandbox.directory / "site.conf").write_text(site)
    config = resource("local", MAX_NODES=3, GPUS=1, CONFIG="site.conf", ROUTE="directory")
    pool = Outpost(sandbox, config)
    job = "universe = parallel\nrequest_gpus = 1\noutput = out.$(Node)\n"
    job += '+ParallelShutdownPolicy = "WAIT_FOR_ALL"\n'
    pool.submit("true", f"{job}machine_count = 3\nrequire_gpus = Capability >= 9")
    pool.submit("true", f"{job}machine_count = 4")
    cluster = pool.submit(
        "echo $_CONDOR_PROCNO $CUDA_VISIBLE_DEVICES",
        f"{job}machine_count = 8\n+Alternatives = {{[MinHosts = 2]}}\nrequire_gpus = Capability >= 8",
    )
    provisioner = Provisioner(pool)
    pool.croft("wait", cluster)
    provisioner.wind_down()
    assert [(pool.work / f"out.{node}").read_text() for node in (0, 1)] == ["0 0\n", "1 0\n"]
    assert provisioner.sizes() == [2] and pool.states() == [IDLE] * 2


def test_idle_nodes_stay_while_another_of_their_worker_is_busy(sandbox):
    pool = Outpost(sandbox, resource("local", MIN_NODES=2, IDLE_TIME=SOON))
    pool.submit_gated()
    provisioner = Provisioner(pool)
    pool.await_begun(1)
    pool.await_nodes(2)
    provisioner.kill()
    time.sleep(SOON + 1)
    assert len(pool.nodes()) == 2
    pool.croft("wait", pool.submit("true", "request_cpus = 2"))
    pool.let_go()
    pool.await_no_trace_of_workers()
    check_all_ran_once(pool, 2)


def test_a_relay_takes_all_the_descriptors_that_it_may_have(sandbox):
    pool = Outpost(sandbox, resource("local", ROUTE="directory"))
    sandbox.enter += ["prlimit", "--nofile=100:1000"]
    provisioner = Provisioner(pool)
    provisioner.await_note("at work")
    assert prlimit(provisioner.process.pid, RLIMIT_NOFILE) == (1000, 1000)
    provisioner.finish()


def test_a_worker_that_cannot_start_leaves_its_output(sandbox):
    pool = Outpost(sandbox, resource("local", SCRATCH="/dev/null/scratch", BACKOFF="1h"))
    pool.submit("true")
    provisioner = Provisioner(pool)
    provisioner.await_note("ended without joining the pool")
    provisioner.finish()
    evidence = pool.directory / "provision/failed/site"
    assert "cannot create a directory in /dev/null/scratch" in (evidence / "output").read_text()
    assert not (evidence / "key").exists() and provisioner.sizes() == [1]


def test_a_status_that_hangs_or_babbles_loses_no_worker(sandbox):
    status = "test -e hang && sleep 999; test -e babble && echo Welcome to the cluster || shipped"
    provider = wrapped_provider(sandbox.directory, "local", status=status)
    pool = Outpost(sandbox, resource(provider, ROUTE="directory") + "PROVISION_TIME_LIMIT = 2")
    pool.submit_gated()
    provisioner = Provisioner(pool)
    provisioner.await_workers("up")
    pool.await_begun(1)
    (pool.work / "babble").touch()
    provisioner.await_note('status printed "Welcome to the cluster" in line 1')
    (pool.work / "hang").touch()
    pool.let_go()
    provisioner.await_note("no answer within 2 s (PROVISION_TIME_LIMIT)")
    assert len(provisioner.status()["workers"]) == 1
    assert "status " in provisioner.status()["resources"][0]["outage"]
    (pool.work / "babble").unlink()
    (pool.work / "hang").unlink()
    pool.croft("wait", "1")
    provisioner.wind_down()
    check_all_ran_once(pool, 1)
    check_nothing_is_left(pool)


def test_a_node_outlasts_a_directorys_relay_that_freezes_or_is_killed(sandbox):
    pool = Outpost(sandbox, resource("local", ROUTE="directory") + "CONNECTION_TIMEOUT = 4")
    pool.submit_gated()
    provisioner = Provisioner(pool)
    pool.await_begun(1)
    (log,) = pool.directory.glob("provision/workers/*/logs/n1/StartLog")
    provisioner.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: "lost the negotiator" in log.read_text())
    provisioner.process.send_signal(signal.SIGCONT)
    wait_for(lambda: log.read_text().count("connected to the negotiator") > 1)
    provisioner.kill()
    pool.let_go()
    provisioner.start()
    pool.croft("wait", "1")
    provisioner.wind_down()
    check_all_ran_once(pool, 1)


# A cloud

CLOUD = """
cd "$1" && shift
case $1 in
launch) cat >"$2.draft" && mv "$2.draft" "$2.yaml" && echo BUILD >"$2.state" && echo "i-$2" ;;
list) for file in *.state; do test -e "$file" && echo "${file%.state} $(cat "$file")"; done; true ;;
delete) rm "$2.state" ;;
esac"""


def boot(pool, user_data):
    """Do as cloud-init would, but as the present user, and with a root directory of its own."""
    assert user_data.startswith("#cloud-config\n") and "mode: poweroff" in user_data
    root = pool.work / "machine"
    for path, content in re.findall(r'path: /(\S+)\n(?:    .*\n)*?    content: "(.*)"', user_data):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).touch(0o600)
        (root / path).write_bytes(base64.b64decode(content))
    command = json.loads(re.findall(r"^  - (\[.*\])$", user_data, re.MULTILINE)[-1])
    words = [f"{root}{word}" if word.startswith("/") else word for word in command]
    path = f"{CROFT.parent}:{os.environ['PATH']}"
    return pool.sandbox.start(*words[words.index("--") + 1:], env={"PATH": path})


def test_a_clouds_machine_starts_a_worker_from_its_user_data(sandbox):
    cloud, site = sandbox.directory / "the cloud", sandbox.directory / "site's.conf"
    cloud.mkdir()
    site.write_bytes(b'\xef\xbb\xbfZone = "west"\r\nSTARTD_ATTRS = Zone')
    arguments = f"\"{script(sandbox.directory / 'cloudctl', CLOUD)} '{cloud}'\""
    pool = Outpost(sandbox, resource("cloud", ARGS=arguments, CONFIG=site, IDLE_TIME=SOON), listens=True)
    pool.submit("true", 'requirements = Zone == "east"')
    cluster = pool.submit("echo done", 'requirements = Zone == "west"\noutput = out')
    provisioner = Provisioner(pool)
    (worker,) = provisioner.await_workers("queued")
    name = worker["name"]
    assert worker["id"] == f"i-{name}"

    (cloud / f"{name}.state").write_text("ACTIVE")
    assert boot(pool, (cloud / f"{name}.yaml").read_text()).wait() == 0
    assert pool.ads("history", cluster) and (pool.work / "out").read_text() == "done\n"
    (cloud / f"{name}.state").write_text("SHUTOFF")
    provisioner.finish()
    assert not list(cloud.glob("*.state")) and provisioner.sizes() == [1]
    check_nothing_is_left(pool)


# Refusals


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("PROVISION_site_PROVIDER = pbs", r"conf:1: PROVISION_site_PROVIDER: a provider is slurm"),
        ("PROVISION_site_MEMORY = lots", r"conf:1: PROVISION_site_MEMORY: "),
        ("PROVISION_site_CPUS =", r"conf:1: PROVISION_site_CPUS must give the cores"),
        ("PROVISION_site_MAX_LIFETIME = 1h", r"conf:1: \S+ is less than its LIFETIME"),
        ("PROVISION_RESOURCES = a/b", r"conf:1: PROVISION_RESOURCES: \"a/b\" is not a letter"),
        ("PROVISION_site_CONFIG = missing", r"conf:1: PROVISION_site_CONFIG: .*No such file"),
        ("PROVISION_site_CONFIG = faulty", r"/faulty:2: START"),
        ("PROVISION_site_ROUTE = network", r"needs PROVISION_RELAY_ADDRESS"),
        ("PROVISION_DIR = later", r"state.json: its format is 2, but this croft reads 1"),
        ("PROVISION_DIR = torn", r"state.json:2: "),
    ],
)
def test_a_fault_is_told_at_the_start(sandbox, line, complaint):
    work = sandbox.directory
    (work / "main").write_text(f"{resource('local')}include : more.conf\n")
    (work / "more.conf").write_text(line)
    (work / "faulty").write_text("# policy\nSTART = (\n")
    for name, text in {"later": '{"format": 2}', "torn": '{"format": 1,\n"work'}.items():
        (work / name).mkdir()
        (work / name / "state.json").write_text(text)
    assert re.search(complaint, sandbox.croft("provision", "--config", "main", status=1).stderr)


def test_commands_are_checked(tmp_path):
    (tmp_path / "main").write_text(resource("local") + f"PROVISION_DIR = {tmp_path}\n")

    def said(*arguments, status):
        return croft("provision", "--config", tmp_path / "main", *arguments, status=status).stderr

    assert 'has no "mars"' in said("boost", "mars", 1, status=1)
    assert "not a number of workers" in said("throttle", "site", "-1", status=2)
    assert "is not a time" in said("boost", "site", 1, "--until", "soon", status=2)
    assert "MAX_WORKERS allows no more" in said("boost", "site", 11, status=0)
    assert "say status" in said("stop", status=2)
    assert "PROVISION" not in croft("check", "--config", tmp_path / "main").stdout
