"""The agent, which writes job event logs, and `croft wait`, which reads them."""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from harness import CROFT, TESTS, croft, environment
from pool import ABORTED, EVICTED, EXECUTE, HOLD, RELEASE, SUBMIT, TERMINATED, Pool, events, wait_for
from real_condor import condor, condor_python

SAMPLE = TESTS / "samples" / "job-events.log"
WAITING = "executable = /bin/true\nrequirements = false\n"
FORGERY = "x\n...\n005 (001.002.000) 2026-01-01 00:00:00 Job terminated.\n" + "é" * 1000
LIVES = {
    "1.0": [SUBMIT, EXECUTE, TERMINATED],
    "1.1": [SUBMIT, EXECUTE, TERMINATED],
    "1.2": [SUBMIT, EXECUTE, EVICTED, HOLD, RELEASE, EXECUTE, EVICTED, ABORTED],
}


@pytest.fixture(scope="module")
def full_log(tmp_path_factory):
    """A log with every kind of event."""
    with Pool(tmp_path_factory.mktemp("log")) as pool:
        log = pool.work / "job.log"
        pool.script("job.sh", "case $1 in 0) exit 3 ;; 1) kill -9 $$ ;; 2) exec sleep 600 ;; esac")
        pool.submit("executable = job.sh\narguments = $(Process)\nlog = job.log\nqueue 3")
        for count, command in (2, ["hold", "-reason", FORGERY]), (4, ["release"]), (6, ["rm"]):
            wait_for(lambda: len(events(log).get("1.2", [])) == count)
            pool.croft(*command, "1.2")
        pool.croft("wait", log)
    return log


@contextmanager
def waiting(*arguments, cwd=None, env=None):
    """A `croft wait` in the background."""
    command = [CROFT, "wait", *map(str, arguments)]
    with subprocess.Popen(
        command, cwd=cwd, env=environment(**(env or {})), stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_log_tells_each_jobs_life(full_log):
    assert events(full_log) == LIVES
    text = full_log.read_text()
    assert "\t(1) Normal termination (return value 3)\n" in text
    assert "\t(0) Abnormal termination (signal 9)\n" in text
    assert re.search(r"^\t   Memory \(MB\) +: +\d* +128 +128 $", text, re.MULTILINE)
    assert text.count("\n...\n") == sum(map(len, LIVES.values()))


def test_condor_wait_reads_the_log(full_log):
    said = condor("wait", "-status", "-wait", "30", full_log)
    assert said == croft("wait", "-status", full_log).stdout


def test_htcondors_python_reads_the_log(full_log):
    program = (
        "import htcondor2, json, sys\n"
        "print(json.dumps([dict(e) for e in htcondor2.JobEventLog(sys.argv[1]).events(0)], default=str))"
    )
    read = json.loads(condor_python(program, full_log))
    for job, kinds in LIVES.items():
        assert [e["EventTypeNumber"] for e in read if f"{e['Cluster']}.{e['Proc']}" == job] == kinds
    event = {(e["Proc"], e["EventTypeNumber"]): e for e in read}
    assert event[0, EXECUTE]["SlotName"].startswith("slot1_")
    assert event[0, TERMINATED].items() >= dict(ReturnValue=3, RequestMemory=128, Cpus=1).items()
    assert event[1, TERMINATED]["TerminatedBySignal"] == 9
    assert event[2, HOLD]["HoldReasonCode"] == 1


def test_an_agent_killed_amid_a_batch_completes_it(tmp_path):
    with Pool(tmp_path) as pool, ExitStack() as locks:
        logs = [pool.work / f"{number}.log" for number in range(100)]
        pool.kill("agent")
        pool.submit(WAITING + f"log = $(Process).log\nqueue {len(logs)}")
        for log in logs:  # Each lock slows the agent down.
            fcntl.lockf(locks.enter_context(log.open("a")), fcntl.LOCK_EX)
        pool.up()
        wait_for(lambda: events(logs[1]))
        pool.kill("agent")
        assert not events(logs[-1])
        whole = logs[1].read_text()
        logs[1].write_text(whole[:30])  # As if the kill had cut that write short.
        locks.close()

        pool.up()
        pool.croft("rm", 1)
        pool.down()
        assert logs[1].read_text().startswith(whole)
        assert list(map(events, logs)) == [{f"1.{n}": [SUBMIT, ABORTED]} for n in range(len(logs))]


def test_a_new_queue_has_its_events_written(tmp_path):
    with Pool(tmp_path) as pool:
        pool.submit("executable = /bin/true\nlog = old.log\nqueue")
        pool.croft("wait", "old.log")
        pool.down()
        state = (pool.directory / "spool" / "agent.state").read_bytes()
        shutil.rmtree(pool.directory / "spool")
        (pool.directory / "spool").mkdir()
        (pool.directory / "spool" / "agent.state").write_bytes(state)
        pool.up()
        pool.submit("executable = /bin/true\nlog = new.log\nqueue")
        pool.croft("wait", "new.log")
        assert events(pool.work / "new.log") == {"1.0": [SUBMIT, EXECUTE, TERMINATED]}


def test_logs_that_cannot_be_written_hold_up_no_other(tmp_path):
    with Pool(tmp_path) as pool:
        pool.kill("agent")
        pool.submit("executable = /bin/true\nqueue log in fifo directory good")
        for name, make in ("fifo", os.mkfifo), ("directory", os.mkdir):
            (pool.work / name).unlink(missing_ok=True)
            make(pool.work / name)
        pool.up()
        pool.croft("wait", "good")
        assert events(pool.work / "good") == {"1.2": [SUBMIT, EXECUTE, TERMINATED]}
        noted = (pool.directory / "log" / "AgentLog").read_text()
        assert "/fifo: cannot open" in noted and "/directory: cannot open" in noted


def test_wait_is_not_fooled_by_a_log_that_is_behind(tmp_path):
    with Pool(tmp_path) as pool:
        (pool.work / "alias").symlink_to(".")
        for cluster in 1, 2:  # With no log yet, then with one of finished jobs.
            pool.kill("agent", signal.SIGSTOP)
            pool.submit("executable = /bin/true\nlog = ./job.log\nhold = true\nqueue")
            assert pool.croft("wait", "-wait", 0, "alias/job.log", status=1).stdout == "Time expired.\n"
            pool.croft("release", cluster)
            assert pool.croft("wait", cluster).stdout == "All jobs done.\n"
            assert pool.croft("wait", "-wait", 0, "job.log", status=1).stdout == "Time expired.\n"
            with waiting("job.log", cwd=pool.work, env=pool.env) as process:
                pool.kill("agent", signal.SIGCONT)
                assert process.wait(120) == 0
            assert events(pool.work / "job.log")[f"{cluster}.0"][-1] == TERMINATED

        assert "No such file" in pool.croft("wait", "other.log", status=1).stderr
        assert "no such job" in pool.croft("wait", "job.log", 7, status=1).stderr
        assert "neither a job nor a log" in pool.croft("wait", 7, status=1).stderr
        assert pool.croft("wait", "-wait", 0, pool.submit(WAITING + "queue"), status=1).stdout == (
            "Time expired.\n"
        )


def test_wait_reads_htcondors_log_with_no_pool():
    assert croft("wait", SAMPLE, 1).stdout == "All jobs done.\n"
    assert croft("wait", SAMPLE, "-wait", 0, status=1).stdout == "Time expired.\n"
    assert croft("wait", SAMPLE, "-num", 4).stdout == "Specified number of jobs (4) done.\n"
    croft("wait", SAMPLE, "-num", 5, "-wait", 0, status=1)
    progress = croft("wait", SAMPLE, "1.2.0", "-status").stdout.splitlines()[:-1]
    assert [line.split()[1] for line in progress] == ["submitted", "executing", "executing", "aborted"]
    echoed = croft("wait", SAMPLE, "2.0", "-echo").stdout.split("...\n")
    assert [event[:3] for event in echoed] == ["000", "001", "006", "005", "All"]
    assert all(event in SAMPLE.read_text() for event in echoed[:-1])


def test_wait_reads_a_log_however_it_was_saved(tmp_path):
    log = tmp_path / "job.log"
    log.write_bytes(b"\xef\xbb\xbf" + SAMPLE.read_bytes().replace(b"\n", b" \r\n").rstrip())
    assert croft("wait", log, 1, "-status").stdout.split() == (
        croft("wait", SAMPLE, 1, "-status").stdout.split()
    )


def test_wait_follows_a_growing_log(tmp_path):
    log = tmp_path / "job.log"
    text = SAMPLE.read_text()
    cut = text.index("Job was aborted")
    log.write_text(text[:cut])
    with waiting(log, "1.2", "-status") as process:
        assert [process.stdout.readline().split()[1] for _ in range(3)][-1] == "executing"
        with log.open("a") as file:
            file.write(text[cut:])
        assert process.stdout.read() == "1.2.0 aborted\nAll jobs done.\n"
        assert process.wait() == 0


def test_wait_refuses_what_is_no_log(tmp_path):
    (tmp_path / "prose").write_text("nothing happened\n")
    (tmp_path / "huge").write_text("x" * 2_000_000)
    os.mkfifo(tmp_path / "fifo")
    causes = {"prose": ": the log has no jobs", "huge": ":1: not a job", "fifo": ": not a regular file"}
    for name, cause in causes.items():
        assert croft("wait", name, cwd=tmp_path, status=1).stderr.startswith(name + cause)
    croft("wait", status=2)
    croft("wait", SAMPLE, "first", status=2)
