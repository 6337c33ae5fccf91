"""`meson install` and the Debian package, used after the source and its build have gone."""

import fcntl
import json
import os
import re
import shlex
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness import BUILD, ROOT, croft, environment
from pool import is_alive
from system_pool import ANN, end_process, needs_root

DEMO_JOBS = 80
ROOM_FOR_ALL = "NUM_CPUS = 256\nMEMORY = 1048576\nDISK = 1000000000\n"
PROGRAM = r"""
#include <stdio.h>

#include "classad/eval.h"

int main(void)
{
    OWNED(classad_context) *context = classad_context_create(1);
    OWNED(classad) *ad = classad_create(context);
    OWNED(classad_expr) *expr = classad_parse_builtin(context, "Cpus * size(\"croft\")");
    classad_set_integer(ad, "Cpus", 8);
    classad_set(ad, "Weight", expr);
    printf("%d\n", (int)classad_integer_of(ad, "Weight", -1));
    return 0;
}
"""


def run(*command, cwd=None, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=environment(**variables), capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def lend_objects(build):
    """Spare a new build directory most of its work. Returns the options that the objects suit."""
    own = "meson-info", "meson-logs", "meson-private", "build.ninja", "tests"
    shutil.copytree(BUILD, build, symlinks=True, ignore=shutil.ignore_patterns(*own))
    listed = json.loads(run("meson", "introspect", "--buildoptions", BUILD))
    options = {option["name"]: option["value"] for option in listed}
    return [f"-D{name}={str(options[name]).lower()}" for name in ("optimization", "debug", "werror")]


def build_into(place):
    """One build serves both: another prefix changes only a few files."""
    source = shutil.copytree(ROOT, place / "source", ignore=shutil.ignore_patterns("build*", ".*"))
    build, prefix = source / "build-package", place / "prefix"
    options = f"--prefix={prefix}", "--libdir=lib", "-Dtests=false", *lend_objects(build)
    run(source / "dev", "build", *options, CROFT_BUILD=build)
    run("meson", "install", "-C", build)
    with open(prefix / "etc/croft/croft_config", "a") as config:
        config.write("SITE = edited\n")
    run("meson", "install", "-C", build)
    if shutil.which("dpkg"):
        shutil.copy(run(source / "dev", "package").strip(), place / "croft.deb")
    shutil.rmtree(source)


@pytest.fixture(scope="module")
def products(tmp_path_factory):
    """The first of pytest's workers to come makes them for all."""
    own = tmp_path_factory.getbasetemp()
    place = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "products"
    with open(place.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not place.exists():
            build_into(place)
    assert not (place / "source").exists(), "the build has failed"
    return place


@pytest.fixture
def prefix(products):
    return products / "prefix"


def test_the_installed_pool_runs_the_demos_jobs(prefix, tmp_path):
    def installed(*arguments):
        config = tmp_path / "pool" / "croft_config"
        return run(prefix / "bin" / "croft", *arguments, cwd=work, CROFT_CONFIG=config)

    work = shutil.copytree(prefix / "share/croft/examples", tmp_path / "work")
    policy = shutil.copytree(prefix / "share/croft/config.d", tmp_path / "pool/config.d")
    (policy / "90-site.conf").write_text(ROOM_FOR_ALL)
    installed("up", tmp_path / "pool")
    try:
        for path in work.glob("*.sub"):
            installed("submit", path)
        installed("wait", "demo.log")
        assert installed("history", "-af", "ExitCode").split() == ["0"] * DEMO_JOBS
    finally:
        installed("down", tmp_path / "pool")
    assert (work / "multicore.0.out").read_text().endswith("with 8 cores.\n")


def test_the_installed_launch_script_finds_its_croft(prefix, tmp_path):
    task = tmp_path / "metaq/todo/task"
    task.parent.mkdir(parents=True)
    task.write_text("#!/bin/sh\nreadlink /proc/$PPID/exe\n")
    task.chmod(0o755)
    allocation = {"SLURM_CLUSTER_NAME": "here", "SLURM_NNODES": 1, "SLURM_JOB_ID": 7}
    job = (prefix / "share/croft/examples/bundle/metaq_job.sh").read_text()
    settings = "".join(f"{name}={value}\n" for name, value in allocation.items())
    assert "1 finished" in run("bash", "-c", settings + job, HOME=tmp_path, CROFT_PREFIX=prefix)
    assert (tmp_path / "metaq/jobs/7/log/task.log").read_text() == f"{prefix}/bin/croft\n"


def test_installing_again_keeps_the_sites_configuration(prefix):
    assert run(prefix / "bin/croft", "config-val", "SITE", "LOCAL_CONFIG_DIR").split() == [
        "edited",
        f"{prefix}/etc/croft/config.d",
    ]


def test_the_links_shadow_nothing_and_all_work(prefix):
    links = list((prefix / "lib/croft/condor").iterdir())
    assert len(links) > 10 and not list(prefix.glob("bin/condor*"))
    assert all(run(link, "-help").startswith("Usage: croft ") for link in links)
    assert (prefix / "share/bash-completion/completions/croft").is_file()


def test_a_program_builds_against_the_installed_library(prefix, tmp_path):
    (tmp_path / "weigh.c").write_text(PROGRAM)
    flags = run(
        "pkg-config", "--cflags", "--libs", "croft-classad", PKG_CONFIG_PATH=prefix / "lib" / "pkgconfig"
    )
    run("cc", "-Wall", "-Werror", "-o", "weigh", "weigh.c", *shlex.split(flags), cwd=tmp_path)
    assert run(tmp_path / "weigh", LD_LIBRARY_PATH=prefix / "lib") == "40\n"


def test_the_man_pages_cover_every_command_knob_and_daemon(prefix):
    def page(name):
        text = (prefix / "share/man" / f"man{name[-1]}" / name).read_text()
        return re.sub(r"\\f[BIR]|\\&", "", text).replace("\\\\", "\\").replace("\\e", "\\")

    commands, knobs = page("croft.1"), page("croft_config.5")
    for command in re.findall(r"^  (\S+)", croft("help").stdout, re.MULTILINE):
        section = commands.split(f"\n.SS {command}\n")[1].split("\n.S")[0]
        options = set(re.findall(r"^  (?:\S+, )?(--\S+)", croft("help", command).stdout, re.MULTILINE))
        assert options - set(section.split()) <= {"--config", "--help"}
    for knob in json.loads(run(prefix / "bin/croft", "config-val", "--knobs", "--json")):
        assert f"\n{knob['name']}" in knobs and (knob["default"] or "") in knobs
    for program in (prefix / "bin").glob("croft-*"):
        assert f"\n{program.name}\n" in page(f"{program.name}.8")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="there is no systemd")
def test_systemd_finds_no_fault_in_the_units(prefix):
    units = list((prefix / "lib/systemd/system").iterdir())
    command = ["systemd-analyze", "verify", "--man=no", *units]
    done = subprocess.run(command, capture_output=True, text=True)
    assert len(units) == 2 and done.returncode == 0 and "croft" not in done.stderr, done.stderr


class ScratchHost:
    """This host, in a mount namespace where all changes to the system are thrown away."""

    def __init__(self, directory):
        layers = "; ".join(
            f"mkdir {name} {name}.work; mount -t overlay -o lowerdir=/{name},upperdir={name},"
            f"workdir={name}.work overlay /{name}"
            for name in ("etc", "usr", "var")
        )
        script = f"mount -t tmpfs none /run; mount -t tmpfs none $0; cd $0; {layers}; echo; read end"
        command = ["unshare", "--mount", "sh", "-ec", script, directory]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self.holder.stdout.readline():
            pytest.skip("there are no mount namespaces with overlays")
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--mount"]
        self.root = Path(f"/proc/{self.holder.pid}/root")

    def shell(self, script, user="root"):
        return run(*self.enter, "setpriv", f"--reuid={user}", "sh", "-ec", script, HOME="/run/home")

    def start_master(self):
        command = [*self.enter, "/usr/bin/croft-master", "--ready-fd=1"]
        master = subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE)
        assert master.stdout.read(1)
        return master

    def stop_daemons(self):
        for name in "run/home/.croft/*/agent", "var/lib/croft/run/master", "var/lib/croft/run/*":
            for pid_file in list(self.root.glob(f"{name}.pid")):
                end_process(pid_file)

    def close(self):
        self.stop_daemons()
        self.holder.communicate()


@needs_root
@pytest.mark.skipif(not shutil.which("dpkg"), reason="there is no dpkg")
def test_the_package_runs_the_demos_jobs_through_an_upgrade(products, tmp_path):
    with closing(ScratchHost(tmp_path)) as host:
        install = f"dpkg --no-triggers --install {products}/croft.deb"
        host.shell(f"{install}; install -d -o {ANN} /run/home")
        host.shell("cp /usr/share/croft/config.d/* /etc/croft/config.d")
        (host.root / "etc/croft/config.d/90-site.conf").write_text(
            "DAEMON_LIST = MASTER NEGOTIATOR DEFRAG STARTD\nMIN_JOB_UID = 2\nBASE_CGROUP =\n"
            + ROOM_FOR_ALL
        )
        master = host.start_master()
        assert host.shell("stat -c %U /var/lib/croft/run/negotiator.pid") == "croft\n"
        host.shell("cp /usr/share/croft/examples/*.s* ~", ANN)
        host.shell("cd; for f in *.sub; do croft submit $f; done", ANN)

        keeper = int(host.shell("cat /var/lib/croft/run/keeper.pid"))
        host.shell(install)
        master.terminate()
        assert master.wait(120) == 0
        host.start_master()
        assert not is_alive(keeper)
        host.shell("croft wait ~/demo.log", ANN)
        said = host.shell("croft history -af Owner ExitCode NumJobStarts", ANN)
        assert said.splitlines() == [f"{ANN} 0 1"] * DEMO_JOBS

        host.stop_daemons()
        host.shell("dpkg --no-triggers --purge croft")
        host.shell("test ! -e /usr/bin/croft; test -d /var/lib/croft/spool")
