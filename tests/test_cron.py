"""STARTD_CRON jobs on a live pool, and the node health script."""

import os
import re
import subprocess

import pytest

from harness import ROOT
from pool import IDLE, Pool, is_alive, wait_for

HEALTH = ROOT / "startd" / "cron" / "node_health.sh"


def job(pool, name, body, **knobs):
    """The configuration of a cron job that runs a shell script in the pool's work directory."""
    knobs = {"executable": pool.script(name, body), "cwd": pool.work} | knobs
    lines = [f"STARTD_CRON_{name}_{knob} = {value}\n" for knob, value in knobs.items()]
    return f"STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) {name}\n" + "".join(lines)


def await_value(pool, name, value):
    wait_for(lambda: pool.status()[0].get(name) == value, f"{name} = {value}")


def await_log(pool, text):
    wait_for(lambda: text in (pool.directory / "log" / "StartLog").read_text(), text)


def put(path, text):
    path.with_suffix(".new").write_text(text)
    path.with_suffix(".new").replace(path)


def pids_in(path):
    return wait_for(lambda: path.exists() and [int(word) for word in path.read_text().split()], path)


def await_death(pids):
    wait_for(lambda: not any(map(is_alive, pids)), f"the end of {pids}")


def test_a_job_starts_when_its_attribute_appears(tmp_path):
    pool = Pool(tmp_path)
    body = r"""
        until test -e go; do sleep 0.05; done
        printf 'Rack = "%s/%s/%s"\nCpus = 99\nError = 3\n-\n' "$1" "$2" "$PLACE"
        exec sleep 600"""
    words = {"args": "\"'a b' c\"", "env": "\"PLACE='d e'\""}
    pool.configure(job(pool, "where", body, mode="WaitForExit", **words))
    with pool:
        pool.submit('executable = /bin/true\nrequirements = Rack == "a b/c/d e"\nqueue')
        assert pool.states() == {"1.0": IDLE}
        (pool.work / "go").touch()
        pool.wait_until_empty()
        assert pool.history(1)[0]["ExitCode"] == 0
        assert [(slot["Cpus"], slot["Error"]) for slot in pool.status()] == [(4, 3)]
        await_log(pool, "cron job where: ignoring Cpus, which only croft may set")


def test_bad_runs_are_logged_and_leave_the_last_good_values(tmp_path):
    pool = Pool(tmp_path)
    put(pool.work / "next", "echo Value = 1")
    pool.configure(
        job(pool, "moody", ". ./next", period="0.05s", time_limit=1)
        + job(pool, "lost", "", mode="OneShot", executable=tmp_path / "missing")
        + job(pool, "dos", "", mode="OneShot")
        + job(pool, "notepad", r"printf '\357\273\277Row = 7\r\n'", mode="OneShot")
    )
    pool.script("dos", "").write_bytes(b"#!/bin/sh\r\n")
    with pool:
        await_log(pool, "No such file or directory (its #! line ends in a carriage return")
        await_value(pool, "Row", 7)
        await_log(pool, f"status 127: cannot run {tmp_path}/missing: No such file or directory")
        await_value(pool, "Value", 1)
        for script, cause in [
            ("echo no sensors >&2; exit 3", "it exited with status 3: no sensors"),
            ("kill -PIPE $$", "it died of signal 13"),
            ("echo '<html>'", 'line 2 of its output: "<html>" is not of the form Name = value'),
            (r"printf 'A = 1\0\n'", "line 2 of its output: it has a NUL byte"),
            ("yes Value = 2", "it printed more than 65536 bytes"),
            ("trap '' TERM; sleep 600 & echo $$ $! >> pids; wait", "it reached its time limit"),
        ]:
            put(pool.work / "next", f"echo Value = 2; {script}")
            await_log(pool, f"cron job moody keeps its last good values: {cause}")
            assert pool.status()[0]["Value"] == 1
        await_death(pids_in(pool.work / "pids")[:2])
        put(pool.work / "next", "sleep 600 & echo $! >> strays; echo Value = 3")
        await_value(pool, "Value", 3)
        await_death(pids_in(pool.work / "strays"))


def test_values_outlast_reconfig_and_processes_do_not(tmp_path):
    pool = Pool(tmp_path)
    once = job(pool, "once", "echo $$ >> shots; echo Shot = 1", mode="OneShot", prefix="One")
    body = "test -e quiet || printf 'Flow = 2\n-\n'; sleep 600 & echo $$ $! > pids; wait"
    pool.configure(once + job(pool, "stream", body, mode="WaitForExit"))
    with pool:
        await_value(pool, "OneShot", 1)
        await_value(pool, "Flow", 2)
        first = pids_in(pool.work / "pids")
        (pool.work / "pids").unlink()
        (pool.work / "quiet").touch()
        pool.croft("reconfig")
        assert [(slot["OneShot"], slot["Flow"]) for slot in pool.status()] == [(1, 2)]
        await_death(first)
        second = pids_in(pool.work / "pids")
    await_death(second)
    assert len(pids_in(pool.work / "shots")) == 1


def test_the_example_keeps_jobs_off_an_unhealthy_node(tmp_path):
    example = (ROOT / "config.d" / "70-health.conf").read_text()
    knobs = "\n".join(re.findall(r"^# (START\w* = .*)", example, re.MULTILINE))
    ours = f"STARTD_CRON_HEALTH_EXECUTABLE = {HEALTH}\nSTARTD_CRON_HEALTH_PERIOD = 0.2"
    pool = Pool(tmp_path, f"{knobs}\n{ours}")
    flag = pool.directory / "no-jobs"
    flag.touch()
    with pool:
        await_value(pool, "NodeHealthProblems", f"{flag} exists")
        pool.submit("executable = /bin/true\nqueue")
        assert pool.states() == {"1.0": IDLE}
        flag.unlink()
        pool.wait_until_empty()


def health(arguments, **options):
    return subprocess.run([HEALTH, *arguments.split()], capture_output=True, text=True, **options)


def test_a_healthy_node(tmp_path):
    done = health("--writable . -mounted /proc --free-disk 1 . --free-memory 1", cwd=tmp_path)
    assert done.stdout == 'NodeIsHealthy = true\nNodeHealthProblems = ""\n'
    assert not list(tmp_path.iterdir())


def test_an_unhealthy_node_names_every_problem(tmp_path):
    much = 10**12
    done = health(f'--writable a"b --mounted . --free-disk {much} . --free-memory {much}', cwd=tmp_path)
    assert done.returncode == 0
    assert done.stdout == (
        'NodeIsHealthy = false\nNodeHealthProblems = "cannot write in a\\"b; '
        f". is not mounted, or does not answer; . does not have {much} MiB free; "
        f'less than {much} MiB of memory is available"\n'
    )


def test_a_check_that_hangs_is_a_problem(tmp_path):
    path = f"{Pool(tmp_path).script('df', 'exec sleep 600').parent}:{os.environ['PATH']}"
    assert "NodeIsHealthy = false" in health("--patience 1 --free-disk 1 /", env={"PATH": path}).stdout


@pytest.mark.parametrize("arguments", ["--writable", "--free-memory x", "--free-disk 1", "--what x"])
def test_wrong_usage_of_the_health_script(arguments):
    done = health(arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert arguments.split()[0] in done.stderr.splitlines()[0]
