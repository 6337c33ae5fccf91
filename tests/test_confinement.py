"""Jobs as their owners, in cgroups, through a wrapper and in containers."""

import os
import pwd
import re
import shutil
import signal
import socket
import stat
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from pool import COMPLETED, HELD, IDLE, Pool, is_alive, wait_for
from system_pool import ANN, BOB, SERVICE, SystemPool

AWAIT_GO = "until test -e go; do sleep 0.02; done"
HOARD = "dd if=/dev/zero bs={}M count=1 | sleep {}"  # dd waits, with its buffer full
CONTROLLERS = {"v1": ["memory", "cpu", "cpuacct", "freezer"], "v2": [""], None: []}
GUEST = "lp"


def uid(login):
    return pwd.getpwnam(login).pw_uid


def cgroup_mounts():
    """Where each hierarchy is mounted, by its v1 controllers, or by "" for v2."""
    found = {}
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, point, kind, options = line.split()[:4]
        for name in {"cgroup": options.split(","), "cgroup2": [""]}.get(kind, []):
            found[name] = Path(point)
    return found


def cgroup_of(pid, controller):
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, names, path = line.split(":", 2)
        if controller in names.split(",") and controller in cgroup_mounts():
            return cgroup_mounts()[controller] / path[1:]
    return None


def remove_cgroup(top):
    for directory, _, _ in os.walk(top, topdown=False):
        wait_for(lambda: not Path(directory, "cgroup.procs").read_text(), f"an empty {directory}")
        os.rmdir(directory)


class Node(Pool):
    """A system pool's one machine, and the user who submits to it.

    It has a mount namespace of its own, with its own passwd and group, and with only the version
    of cgroups that it is to see. Its cgroups lie within those of the test."""

    def __init__(self, system, config, cgroups):
        self.system, self.name = system, system.directory.name
        self.log_in(ANN)
        steps = [f"mount --bind {self.copy_of(name)} /etc/{name}" for name in ("passwd", "group")]
        if cgroups == "v2":
            steps.append(f"echo 0 >{cgroup_of('self', '') / self.name}/cgroup.procs")
        versions = {point: "v1" if name else "v2" for name, point in cgroup_mounts().items()}
        steps += [f"umount {point}" for point, version in versions.items() if version != cgroups]
        enter = ["unshare", "--mount", "sh", "-c", " && ".join([*steps, 'exec "$@"']), "sh"]
        self.host = system.add_host("node.test", "STARTD", enter=enter, start=False)
        self.directory = self.host.directory
        self.configure(config)

    def copy_of(self, name):
        return Path(shutil.copy(f"/etc/{name}", self.system.directory))

    def configure(self, text):
        self.host.configure(f"BASE_CGROUP = {self.name}\n{text}")

    def log_in(self, login):
        self.user = self.system.add_user(login, self.system.manager)
        self.work = self.user.home

    def croft(self, *arguments, **options):
        return self.user.croft(*arguments, **options)

    def keeper_log(self):
        return self.host.log("KeeperLog")


@pytest.fixture
def node():
    if os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode:
        pytest.skip("only root, with mount namespaces, can try a system pool")

    def make(config="", cgroups=None, start=True):
        for name in CONTROLLERS[cgroups]:
            if not os.access(cgroup_of("self", name) or "", os.W_OK):
                pytest.skip(f"no cgroup can be made in {f'v1 {name}' if name else 'v2'}")
        system = SystemPool()
        if cgroups == "v2":
            unit = cgroup_of("self", "") / system.directory.name
            unit.mkdir()
            stack.callback(remove_cgroup, unit)
        made = Node(stack.enter_context(system), config, cgroups)
        if start:
            made.host.start()
        return made

    with ExitStack() as stack:
        yield make


def start(pool, script, more=""):
    """Queue a script, whose output goes to CLUSTER.out."""
    path = pool.script(f"job-{len(list(pool.work.glob('job-*')))}.sh", script)
    files = "output = $(Cluster).out\nerror = $(Cluster).out"
    return pool.submit(f"executable = {path}\n{files}\n{more}\nqueue")


def end_of(pool, cluster):
    """The ad of the job, once it is held or has completed."""
    def ended():
        ads = pool.q(cluster) or pool.history(cluster)
        return ads and ads[0]["JobStatus"] in (HELD, COMPLETED) and ads[0]

    return wait_for(ended, f"the end of job {cluster}")


def output_of(pool, script, more=""):
    cluster = start(pool, script, more)
    ad = end_of(pool, cluster)
    assert ad["JobStatus"] == COMPLETED, ad["HoldReason"]
    return (pool.work / f"{cluster}.out").read_text()


def hold_of(pool, script, more=""):
    ad = end_of(pool, start(pool, script, more))
    assert ad["JobStatus"] == HELD
    return ad["HoldReasonCode"], ad["HoldReason"]


def told(pool, name):
    path = pool.work / name
    return wait_for(lambda: path.exists() and path.read_text().strip(), name)


def scratch_is_gone(pool):
    return not os.listdir(pool.directory / "execute")


def restart_keeper(pool):
    before = pool.host.log("MasterLog").count("the keeper is pid")
    pool.kill("keeper")
    wait_for(lambda: pool.host.log("MasterLog").count("the keeper is pid") > before, "a new keeper")


# Users


def test_jobs_run_as_their_owners_with_nothing_of_the_daemons(node):
    pool = node()
    groups = "root:x:0", f"{SERVICE}:x:{pwd.getpwnam(SERVICE).pw_gid}", "physics:x:61100"
    (pool.system.directory / "group").write_text("".join(f"{group}:{ANN}\n" for group in groups))
    script = f"""id -u; id -G; stat -c '%u %a' $_CONDOR_SCRATCH_DIR; stat -c %u $_CONDOR_JOB_AD
        grep -E '^(Uid|CapPrm)' /proc/$$/status; echo ${{CROFT_CONFIG-none}}
        test -r {pool.host.token_file} || echo private; sh -c 'ls /proc/$$/fd; true'"""
    for login, more_groups in (ANN, "61100"), (BOB, ""):
        pool.log_in(login)
        own, group = uid(login), pwd.getpwnam(login).pw_gid
        expected = f"{own} {group} {more_groups} {own} 700 {own} Uid: {f'{own} ' * 4} CapPrm: {0:016}"
        assert output_of(pool, script).split() == f"{expected} none private 0 1 2".split()
        assert [path.owner() for path in pool.work.glob("*.out")] == [login]

    for name, owner, mode in ("run/keeper.sock", SERVICE, 0o600), ("spool/keeper", "root", 0o700):
        path = pool.directory / name
        assert (path.owner(), path.stat().st_mode & 0o777) == (owner, mode)


def test_a_jobs_files_are_opened_with_its_rights(node):
    pool = node()
    roots = pool.work / "roots"
    roots.write_text("#!/no/sh\r\n")
    roots.chmod(0o600)
    locked = pool.work / "locked"
    locked.mkdir(mode=0o700)
    for attribute, path, code in ("In", roots, 8), ("Out", roots, 7), ("Iwd", locked, 14):
        held = hold_of(pool, "true", f'+{attribute} = "{path}"\noutput = /dev/null\nerror = /dev/null')
        assert held[0] == code and f"{path}: Permission denied" in held[1]
    (locked / "file").touch()
    assert hold_of(pool, "true", f'+Cmd = "{locked}/file"')[1].endswith("Permission denied")
    assert roots.read_bytes() == b"#!/no/sh\r\n"


def test_no_job_runs_as_root_a_system_account_or_a_stranger(node):
    pool = node(f"MIN_JOB_UID = {uid(ANN) + 1}")
    passwd = pool.system.directory / "passwd"
    passwd.write_text(passwd.read_text().replace(f"\n{BOB}:", "\nother:"))
    for login, cause in [
        ("root", "root is a system account"),
        (ANN, f"its uid, {uid(ANN)}, is below MIN_JOB_UID"),
        (SERVICE, f"{SERVICE} is the daemons' own user"),
        (BOB, f'there is no user "{BOB}"'),
    ]:
        pool.log_in(login)
        code, reason = hold_of(pool, "touch ran")
        assert code == 23 and cause in reason
        assert not (pool.work / "ran").exists()


def test_jobs_that_are_not_to_run_as_their_owners_need_a_guest(node):
    def reconfigure(text):
        before = pool.keeper_log().count("configur")
        pool.configure(text)
        pool.kill("master", signal.SIGHUP)
        wait_for(lambda: pool.keeper_log().count("configur") > before, "the keeper's new settings")

    pool = node("KEEPER.UID_DOMAIN = elsewhere.example")
    pool.work.chmod(0o777)
    code, reason = hold_of(pool, "true")
    assert code == 23 and 'in "elsewhere.example", and NOBODY_SLOT_USER is not set' in reason
    pool.configure(f"NOBODY_SLOT_USER = {GUEST}")
    restart_keeper(pool)
    assert output_of(pool, "id -un") == f"{ANN}\n"
    assert output_of(pool, "id -un", "run_as_owner = false") == f"{GUEST}\n"
    reconfigure(f"NOBODY_SLOT_USER = {GUEST}\nSTARTER_ALLOW_RUNAS_OWNER = false")
    assert output_of(pool, "id -un") == f"{GUEST}\n"


@pytest.mark.parametrize("place", ["execute", "spool/keeper"])
def test_the_keeper_refuses_directories_that_are_not_roots(node, place):
    pool = node(start=False)
    for directory in {"spool", place}:
        (pool.directory / directory).mkdir(parents=True, exist_ok=True)
        shutil.chown(pool.directory / directory, SERVICE)
    said = pool.host.root.run("croft-keeper", status=1).stderr
    assert f"{pool.directory / place} must belong to" in said


def test_scratch_is_cleaned_with_its_users_rights_and_no_link_is_followed(node):
    pool = node()
    litter = """mkdir -m 755 precious; touch precious/file; cd $_CONDOR_SCRATCH_DIR
        mkdir -p $(seq -s / 200); ln -s $OLDPWD/precious link; ln -s $OLDPWD/precious 1/2/link
        chmod 0 1/2 1 ."""
    assert output_of(pool, litter) == "" and scratch_is_gone(pool)
    precious = pool.work / "precious"
    assert os.listdir(precious) == ["file"] and precious.stat().st_mode & 0o777 == 0o755

    cluster = start(pool, f"echo $_CONDOR_SCRATCH_DIR >scratch; {AWAIT_GO}")
    roots = Path(told(pool, "scratch")) / "roots"
    roots.mkdir()
    (roots / "file").touch()
    (pool.work / "go").touch()
    end_of(pool, cluster)
    assert os.listdir(roots.parent) == ["roots"] and (roots / "file").exists()
    assert f"cannot remove all of {roots.parent}" in pool.keeper_log()


# Cgroups


@pytest.mark.parametrize("cgroups", ["v1", None])
def test_a_job_over_its_memory_is_held_with_the_numbers(node, cgroups):
    pool = node("MODIFY_REQUEST_EXPR_REQUESTMEMORY = RequestMemory", cgroups)
    small = "request_memory = 32"
    greedy = start(pool, f"{HOARD.format(24, 100)} & {HOARD.format(24, 100)}", small)
    sharing = 'x=$(head -c 6M /dev/zero | tr "\\0" x); for n in $(seq 8); do (sleep 1.2; :) & done; wait'
    assert output_of(pool, f"{sharing}; head -c 40M /dev/zero >$TMPDIR/cached", small) == ""
    ad = end_of(pool, greedy)
    assert (ad["HoldReasonCode"], ad["HoldReasonSubCode"]) == (34, 102)
    peak = int(re.search(r"limit of 32 MiB, .* peak of (\d+) MiB", ad["HoldReason"])[1])
    assert peak == 32 if cgroups else 32 < peak < 60
    assert pool.keeper_log().count("their memory is polled instead") == (0 if cgroups else 1)


def test_a_cgroup_has_its_share_of_the_cores_and_measures_all_processes(node):
    pool = node("CGROUP_MEMORY_LIMIT_POLICY = soft", "v1")
    hoards = f"for n in 1 2 3; do dd if=/dev/zero bs=60M count=1 | {{ {AWAIT_GO}; }} & done"
    cluster = start(pool, f"echo $$ >pid; {hoards}; wait", "request_memory = 128\nrequest_cpus = 3")
    pid = told(pool, "pid")
    memory, cpu = cgroup_of(pid, "memory"), cgroup_of(pid, "cpu")
    assert int((cpu / "cpu.shares").read_text()) == 3 * 1024
    wait_for(lambda: int((memory / "memory.usage_in_bytes").read_text()) >= 180 << 20, "full buffers")
    (pool.work / "go").touch()
    ad = end_of(pool, cluster)
    assert ad["JobStatus"] == COMPLETED and 170 << 10 < ad["ResidentSetSize"] < 250 << 10
    assert not memory.exists() and not cpu.exists()
    pool.host.stop()
    assert not memory.parent.exists()


@pytest.mark.parametrize("cgroups, controller", [("v1", "freezer"), ("v2", "")])
def test_a_cgroup_counts_and_kills_what_no_parent_could(node, cgroups, controller):
    pool = node(cgroups=cgroups)
    unreaped = "$SIG{CHLD} = q(IGNORE); if (fork) {wait} else {1 while (times)[0] + (times)[1] < 1.2}"
    cluster = start(pool, f"perl -e '{unreaped}'")

    stray = "setsid env -i sh -c 'echo $$ >stray; exec sleep 100' &"
    start(pool, f"test -e stray && exit\necho $PPID >shepherd; {stray} {AWAIT_GO}")
    pid, shepherd = told(pool, "stray"), int(told(pool, "shepherd"))
    cgroup = cgroup_of(pid, controller)
    assert cgroup.parent.name == pool.name
    restart_keeper(pool)
    assert is_alive(pid)
    os.kill(shepherd, signal.SIGKILL)
    wait_for(lambda: not is_alive(pid) and not cgroup.exists(), "the end of the stray")

    ad = end_of(pool, cluster)
    assert ad["RemoteUserCpu"] + ad["RemoteSysCpu"] >= 1
    if cgroups == "v2":
        unit = cgroup.parent.parent
        assert (unit / "cgroup.procs").read_text() == ""
        assert cgroup_of(pool.pid("master"), "") == unit / "daemons"


def test_jobs_cgroups_lie_in_the_anchors_and_its_end_evicts_them(node):
    pool = node(cgroups="v2", start=False)
    unit = cgroup_of("self", "") / pool.name / "anchor.service"
    unit.mkdir()
    command = ["sh", "-c", f"echo 0 >{unit}/cgroup.procs && exec {pool.system.bin}/croft-anchor"]
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(pool.directory / "notify"))
        systemd.settimeout(120)
        env = pool.system.environment(CROFT_CONFIG=pool.host.config, NOTIFY_SOCKET=systemd.getsockname())
        anchor = subprocess.Popen(command, env=env)
        assert systemd.recv(100) == b"READY=1"
    pool.host.start()
    start(pool, f"test -e pid && exit; echo $$ >pid; {AWAIT_GO}")
    pid = told(pool, "pid")
    assert cgroup_of(pid, "").parent == unit / pool.name
    assert cgroup_of(anchor.pid, "") == unit / "daemons"
    assert cgroup_of(pool.pid("keeper"), "") == unit.parent

    pool.host.stop_master()
    anchor.terminate()
    assert anchor.wait(120) == 0 and not is_alive(pid)
    pool.host.start()
    assert end_of(pool, 1)["NumJobStarts"] == 2


def test_a_job_keeps_its_limit_through_an_upgrade(node):
    pool = node("MODIFY_REQUEST_EXPR_REQUESTMEMORY = RequestMemory", "v1")
    cluster = start(pool, f"echo $$ >pid; {AWAIT_GO}; {HOARD.format(64, 100)}", "request_memory = 32")
    memory = cgroup_of(told(pool, "pid"), "memory")
    keeper = pool.pid("keeper")
    pool.host.stop_master()
    pool.host.start()
    assert pool.pid("keeper") == keeper

    program = pool.system.bin / "croft-keeper"
    Path(shutil.copy(program, pool.directory)).replace(program)
    pool.host.stop_master()
    pool.host.start()
    assert pool.pid("keeper") != keeper
    (pool.work / "go").touch()
    ad = end_of(pool, cluster)
    assert (ad["HoldReasonCode"], ad["NumJobStarts"]) == (34, 1) and not memory.exists()


# The wrapper and containers


def test_the_wrapper_is_run_in_the_jobs_place(tmp_path):
    pool = Pool(tmp_path, f"USER_JOB_WRAPPER = {tmp_path}/work/wrapper")
    assert "USER_JOB_WRAPPER: " in pool.up(status=1).stderr
    pool.script("wrapper", 'echo "wrapped $#"; SITE=here exec "$@"')
    with pool:
        said = output_of(pool, 'echo "$SITE $2"', "arguments = \"one 'and two'\"")
        assert said == "wrapped 3\nhere and two\n"


def test_a_container_job_waits_for_a_machine_with_apptainer(tmp_path):
    config = f"SINGULARITY = {tmp_path}/work/apptainer\nSINGULARITY_EXTRA_ARGUMENTS = --bind /site"
    with Pool(tmp_path, config) as pool:
        job = "universe = container\ncontainer_image = -a.sif\nexecutable = /in/image\narguments = x"
        (pool.work / "job.sub").write_text(f"{job}\noutput = out\nqueue\n")
        (warning,) = pool.croft("submit", "job.sub").stderr.splitlines()
        assert "matches no machine" in warning and "TARGET.HasContainer" in warning
        output_of(pool, "true")
        assert pool.states() == {"1.0": IDLE} and "HasContainer" not in pool.status()[0]

        pool.script("apptainer", 'echo "$@"')
        pool.croft("reconfig")
        assert end_of(pool, 1)["JobStatus"] == COMPLETED
        words = (pool.work / "out").read_text().split()
        assert words[:2] == ["exec", "--contain"] and words.count("--mount") == 2
        assert words[-5:] == ["--bind", "/site", f"{pool.work}/-a.sif", "/in/image", "x"]


def make_image(image):
    """A directory with little more than a shell."""
    libraries = subprocess.run(["ldd", "/bin/sh"], capture_output=True, text=True, check=True).stdout
    for path in "/bin/sh", *re.findall(r"/\S+", libraries):
        (image / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, image / path[1:])
    for name in "etc", "tmp", "var/tmp", "proc", "sys", "dev":
        (image / name).mkdir(parents=True)
    (image / "etc" / "passwd").touch()
    (image / "etc" / "group").touch()
    (image / "marker").write_text("inside\n")


@pytest.mark.skipif(not shutil.which("apptainer"), reason="there is no apptainer in PATH")
def test_a_job_runs_in_a_real_container(node):
    pool = node(f"SINGULARITY = {shutil.which('apptainer')}")
    make_image(pool.system.directory / "image")
    image = f"container_image = {pool.system.directory}/image\ntransfer_executable = true"
    script = f"""read word </marker; echo "$word $PWD $1 $GREETING"
        test -e {pool.directory}/log && echo leak
        test -r $_CONDOR_JOB_AD && test -r /srv/.job.ad && echo >made && echo >$TMPDIR/made"""
    more = f"{image}\ncontainer_target_dir = /srv\narguments = $HOME\nenvironment = GREETING=`hi`"
    said = output_of(pool, script, more + "\nerror = errors")
    assert said == f"inside {pool.work} $HOME `hi`\n", (pool.work / "errors").read_text()
    assert pool.history(1)[0]["ExitCode"] == 0 and scratch_is_gone(pool)
    assert (pool.work / "made").owner() == ANN

    start(pool, "trap 'echo saved >soft; exit' TERM; echo up >up; while :; do :; done", image)
    told(pool, "up")
    pool.croft("hold", 2)
    assert told(pool, "soft") == "saved"

    make_image(pool.work / "carried")
    (pool.work / "in").write_text("sent\n")
    more = "container_image = carried\ntransfer_executable = true\nshould_transfer_files = YES"
    script = 'read word <in; read place </marker; echo "$word $place" >back'
    output_of(pool, script, f"{more}\ntransfer_input_files = in")
    assert (pool.work / "back").read_text() == "sent inside\n"

    subprocess.run(["apptainer", "-q", "build", "carried.sif", "carried"], cwd=pool.work, check=True)
    (pool.work / "back").unlink()
    more += f"\ncontainer_image = carried.sif\nenvironment = PATH={os.environ['PATH']}"
    if not Path("/dev/fuse").exists() or not Path("/dev/fuse").stat().st_mode & stat.S_IWOTH:
        more += ";APPTAINER_UNSQUASH=true"  # the job's user could not mount the image
    output_of(pool, script, f"{more}\ntransfer_input_files = in")
    assert (pool.work / "back").read_text() == "sent inside\n" and scratch_is_gone(pool)
