"""File transfer and `croft tail`, in a personal pool."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import CROFT, environment
from pool import EXECUTE, HELD, IDLE, RUNNING, SUBMIT, TERMINATED, Pool, events, job_id, wait_for

OUTPUT_ERROR, INPUT_ERROR = 12, 13
LARGE = 16 << 20


@pytest.fixture(scope="module")
def shared_pool(tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("transfer"), "NUM_CPUS = 40") as pool:
        yield pool


@pytest.fixture
def pool(shared_pool, tmp_path):
    shared_pool.work = tmp_path.resolve() / "work"
    shared_pool.work.mkdir()
    return shared_pool


def write(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def files_in(directory):
    """What a job has left there."""
    found = {str(path.relative_to(directory)): path for path in directory.rglob("*") if path.is_file()}
    return {name: path.read_text() for name, path in found.items() if not name.startswith("job.")}


def submit(pool, script, more="", count=1):
    pool.script("job.sh", script)
    return pool.submit(f"executable = job.sh\nshould_transfer_files = YES\n{more}\nqueue {count}")


def outcome(pool, cluster):
    """The ad of the job, once it is held or in the history."""
    wait_for(lambda: set(pool.states(cluster).values()) <= {HELD}, f"the end of {cluster}")
    return (pool.q(cluster) or pool.history(cluster))[0]


def run(pool, script, more=""):
    ad = outcome(pool, submit(pool, script, more))
    assert (ad.get("HoldReason"), ad.get("ExitCode")) == (None, 0)
    return ad


def hold_of(pool, script, more=""):
    ad = outcome(pool, submit(pool, script, more))
    return ad["HoldReasonCode"], ad["HoldReason"]


def gate(pool, name="go"):
    """A line of a script, which says that it has been reached and waits for a file."""
    return f"touch {pool.work}/job.at-{name}; until test -e {pool.work}/job.{name}; do sleep 0.05; done"


def await_gate(pool, name="go"):
    wait_for((pool.work / f"job.at-{name}").exists, f"the job to reach {name}")


def open_gate(pool, name="go"):
    (pool.work / f"job.{name}").touch()


# What travels


def test_a_job_runs_in_its_sandbox_on_copies(pool):
    write(pool.work, {"in": "typed\n", "same": "1", "data/changed": "2"})
    script = """test "$PWD" = "$_CONDOR_SCRATCH_DIR" && test "$0" = "$PWD/job.sh" || exit 1
        cat; echo oops >&2; printf 3 > changed; cat same > new; mkdir sub; touch sub/stays"""
    before = (pool.work / "same").stat().st_ino
    more = "input = in\noutput = out\nerror = data/err\nlog = job.log\n"
    more += "transfer_input_files = same, data/changed"
    job = job_id(run(pool, script, more))
    assert files_in(pool.work) == {
        **{"in": "typed\n", "same": "1", "data/changed": "2"},
        **{"out": "typed\n", "data/err": "oops\n", "changed": "3", "new": "1"},
    }
    assert (pool.work / "same").stat().st_ino == before
    wait_for(lambda: events(pool.work / "job.log")[job] == [SUBMIT, EXECUTE, TERMINATED])


@pytest.mark.parametrize(
    "more, seen",
    [
        ("transfer_input_files = a/d", "d d/e d/e/y d/empty d/link d/x"),
        ("transfer_input_files = a/d/", "e e/y empty link x"),
        ("transfer_input_files = a/d/e\npreserve_relative_paths = true", "a a/d a/d/e a/d/e/y"),
        ("initialdir = a/d/e\ntransfer_input_files = ../x, y", "x y"),
    ],
)
def test_directories_arrive_whole_or_as_their_contents(pool, more, seen):
    write(pool.work, {"a/d/x": "", "a/d/e/y": ""})
    (pool.work / "a/d/empty").mkdir()
    (pool.work / "a/d/link").symlink_to("x")
    script = "find * ! -type l | grep -v 'job.sh\\|_condor' | sort | xargs"
    run(pool, script, f"output = {pool.work}/out\n{more}")
    assert (pool.work / "out").read_text() == seen + "\n"


@pytest.mark.parametrize(
    "more, left",
    [
        ('transfer_output_files = ""', {}),
        ("transfer_output_files = top, d/x", {"top": "t", "x": "x"}),
        ("transfer_output_files = d", {"d/x": "x", "d/e/y": "y"}),
        ("transfer_output_files = d/", {"x": "x", "e/y": "y"}),
        ("transfer_output_files = d/e/y\npreserve_relative_paths = true", {"d/e/y": "y"}),
        ('transfer_output_remaps = "top = to/a b\\;c; other = /dev/null"', {"to/a b;c": "t"}),
        (
            'transfer_output_files = d/x, d/e\ntransfer_output_remaps = "x = z; d/e = to/f"',
            {"z": "x", "to/f/y": "y"},
        ),
    ],
)
def test_outputs_go_where_they_are_asked_to(pool, more, left):
    (pool.work / "to").mkdir()
    run(pool, "mkdir -p d/e; printf t > top; printf o > other; printf x > d/x; printf y > d/e/y", more)
    assert files_in(pool.work) == left


def test_odd_names_modes_and_one_file_for_both_streams(pool):
    write(pool.work, {"a b é": "1", "tool": "#!/bin/sh\necho one; echo two >&2; echo three"})
    (pool.work / "tool").chmod(0o700)
    script = "./tool; cp 'a b é' 'x\ny'; cp tool copy; chmod 4755 copy; echo spoilt > events"
    ad = run(pool, script, "transfer_input_files = a b é, tool\noutput = o\nerror = ./o\nlog = events")
    assert (pool.work / "o").read_text() == "one\ntwo\nthree\n"
    assert (pool.work / "x\ny").read_text() == "1"
    assert (pool.work / "copy").stat().st_mode & 0o7700 == 0o700
    wait_for(lambda: events(pool.work / "events")[job_id(ad)] == [SUBMIT, EXECUTE, TERMINATED])


@pytest.mark.parametrize(
    "more, travels",
    [
        ("should_transfer_files = NO", False),
        ("should_transfer_files = IF_NEEDED", False),
        ('should_transfer_files = IF_NEEDED\n+FileSystemDomain = "elsewhere"', True),
        ("transfer_executable = false\nexecutable = /bin/pwd", True),
    ],
)
def test_files_travel_only_when_they_must(pool, more, travels):
    run(pool, "pwd", f"output = out\n{more}")
    assert ((pool.work / "out").read_text() != f"{pool.work}\n") == travels


def test_a_machine_fills_in_a_name_but_cannot_redirect_it(pool):
    write(pool.work, {"lib.LINUX": "ok"})
    run(pool, "cp lib.LINUX seen", "transfer_input_files = lib.$$(OpSys)")
    assert (pool.work / "seen").read_text() == "ok"
    code, reason = hold_of(pool, "true", "transfer_input_files = $$(CondorScratchDir)")
    assert code == INPUT_ERROR and "cannot be part of the name" in reason


def test_an_executable_needs_no_mode_and_draws_no_warning(pool):
    write(pool.work, {"plain": "#!/bin/sh\n"})
    write(pool.work, {"job.sub": "executable = plain\nshould_transfer_files = YES\nqueue"})
    done = pool.croft("submit", "-terse", "job.sub")
    assert (done.stderr, outcome(pool, done.stdout.split()[0])["ExitCode"]) == ("", 0)


def test_the_bytes_are_counted_for_each_run_and_in_all(pool):
    write(pool.work, {"in": "x" * 300000})
    more = "transfer_input_files = in\nlog = job.log\nmax_retries = 1"
    ad = outcome(pool, submit(pool, "head -c 200000 in >out; false", more))
    received = 300000 + (pool.work / "job.sh").stat().st_size
    assert (ad["TransferredInputBytes"], ad["TransferredOutputBytes"]) == (2 * received, 400000)
    pool.croft("wait", "job.log")
    counts = re.findall(r"(\d+)  -  \w+ Bytes", (pool.work / "job.log").read_text())
    assert list(map(int, counts)) == [200000, received, 200000, received, 400000, 2 * received]


def test_on_success_a_failed_job_returns_only_its_streams(pool):
    more = "when_to_transfer_output = ON_SUCCESS\narguments = $(Process)\noutput = out$(Process)"
    pool.croft("wait", submit(pool, "echo said; touch made$1; exit $1", more, count=2))
    assert files_in(pool.work) == {"out0": "said\n", "made0": "", "out1": "said\n"}


def test_an_evicted_job_finds_its_files_again(pool):
    script = f"""trap 'exit 1' TERM; printf x >> progress
        test $(cat progress) = xx && exit; {gate(pool)}"""
    cluster = submit(pool, script, "when_to_transfer_output = ON_EXIT_OR_EVICT")
    await_gate(pool)
    pool.croft("drain", "-quick", "-resume-on-completion", pool.status()[0]["Machine"])
    assert outcome(pool, cluster)["NumJobStarts"] == 2
    assert files_in(pool.work) == {"progress": "xx"}
    wait_for(lambda: not list((pool.directory / "spool" / "kept").iterdir()), "the copy to be dropped")


def test_what_was_kept_for_a_job_that_has_left_is_dropped(pool):
    waiting = submit(pool, "true", "hold = true")
    kept = pool.directory / "spool" / "kept"
    write(kept, {f"{waiting}.0/now/a": "1", "9999.0/now/a": "2"})
    pool.crash_and_restart("agent")
    wait_for(lambda: not (kept / "9999.0").exists(), "the agent to sweep")
    assert files_in(kept) == {f"{waiting}.0/now/a": "1"}
    pool.croft("release", waiting)
    pool.croft("wait", waiting)


def test_many_jobs_share_one_agent(pool):
    write(pool.work, {"in": "x"})
    script = f"{gate(pool, '$1')}; cp in out$1"
    cluster = submit(pool, script, "transfer_input_files = in\narguments = $(Process)", count=40)
    for job in range(40):
        await_gate(pool, job)
    tasks = Path(f"/proc/{pool.pid('agent')}/task")
    assert not "".join(path.read_text() for path in tasks.glob("*/children"))
    wait_for(lambda: len(list((tasks.parent / "fd").iterdir())) < 20, "the agent to close its calls")
    for job in range(40):
        open_gate(pool, job)
    pool.croft("wait", cluster)
    assert files_in(pool.work) == {"in": "x"} | {f"out{job}": "x" for job in range(40)}


# What does not


def test_a_missing_input_holds_the_job_until_it_is_there(pool):
    cluster = submit(pool, "cp late seen", "transfer_input_files = late")
    ad = outcome(pool, cluster)
    assert (ad["HoldReasonCode"], ad["HoldReasonSubCode"], ad["NumJobStarts"]) == (INPUT_ERROR, 2, 0)
    assert f"cannot read {pool.work}/late: No such file" in ad["HoldReason"]
    write(pool.work, {"late": "here"})
    pool.croft("release", cluster)
    assert outcome(pool, cluster)["ExitCode"] == 0
    assert (pool.work / "seen").read_text() == "here"


def test_a_missing_output_holds_the_job_and_the_rest_come_back(pool):
    code, reason = hold_of(pool, "echo why >&2; touch b", "transfer_output_files = a, b\nerror = err")
    assert code == OUTPUT_ERROR and "cannot read a in the sandbox: No such file" in reason
    assert files_in(pool.work) == {"err": "why\n", "b": ""}


@pytest.mark.parametrize(
    "more, expected, words",
    [
        ('transfer_output_remaps = "z = nowhere/z"', OUTPUT_ERROR, "work/nowhere/z: No such file"),
        ('transfer_output_remaps = "z = pipe"', OUTPUT_ERROR, "work/pipe: File exists"),
        ("transfer_input_files = pipe", INPUT_ERROR, "work/pipe is not a regular file"),
    ],
)
def test_a_file_that_cannot_be_moved_is_named(pool, more, expected, words):
    os.mkfifo(pool.work / "pipe")
    code, reason = hold_of(pool, "touch a z", more)
    assert code == expected and words in reason
    assert files_in(pool.work) == {}


@pytest.mark.parametrize(
    "line, words",
    [
        ("transfer_output_files = a, ../b", "../b is not within the job's sandbox"),
        ("transfer_output_files = /tmp/b", "/tmp/b is not within the job's sandbox"),
        ('transfer_output_remaps = "a b"', "is not of the form name = path"),
    ],
)
def test_submit_refuses_a_name_out_of_the_sandbox(pool, line, words):
    (pool.work / "job.sub").write_text(f"executable = /bin/true\n{line}\nqueue\n")
    said = pool.croft("submit", "job.sub", status=1).stderr
    assert "job.sub:2: " in said and words in said


@pytest.mark.parametrize(
    "script, more, words",
    [
        ("true", '+TransferOutput = "SECRET"', "is not within the job's sandbox"),
        ("true", '+TransferOutput = "d/../../x"', "is not within the job's sandbox"),
        ("ln -s SECRET x", "transfer_output_files = x", "x leads out of the sandbox"),
        ("ln -s $(dirname SECRET) d", "transfer_output_files = d/secret", "d/secret leads out"),
        ("mkdir d; ln -sr SECRET d/x", "transfer_output_files = d", "d/x leads out of the sandbox"),
        ("ln -sf SECRET _condor_stdout", "output = out", "_condor_stdout leads out of the sandbox"),
    ],
)
def test_a_path_out_of_the_sandbox_is_refused(pool, script, more, words):
    secret = pool.work.parent / "secret"
    secret.write_text("secret")
    _, reason = hold_of(pool, *(text.replace("SECRET", str(secret)) for text in (script, more)))
    assert words in reason
    assert files_in(pool.work) == {}


def test_a_link_that_nobody_asked_for_stays_behind(pool):
    write(pool.work.parent, {"secret": "secret"})
    run(pool, f"ln -s {pool.work.parent}/secret outer; printf 1 > real; ln -s real inner")
    assert files_in(pool.work) == {"real": "1", "inner": "1"}


def test_an_output_follows_no_link_that_its_owner_did_not_name(pool):
    write(pool.work.parent, {"apart/file": "mine"})
    (pool.work / "file").symlink_to("../apart/file")
    run(pool, "printf new > file")
    assert not (pool.work / "file").is_symlink()
    (pool.work / "d").mkdir()
    (pool.work / "d/e").symlink_to("../../apart")
    _, reason = hold_of(pool, "mkdir -p d/e; printf new > d/e/file", "transfer_output_files = d")
    assert "d/e through a symbolic link" in reason
    assert files_in(pool.work.parent / "apart") == {"file": "mine"}


# Interruptions


@contextmanager
def stopped(pool, daemon):
    pid = pool.pid(daemon)
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        if pool.pid(daemon) == pid:
            os.kill(pid, signal.SIGCONT)


def aside(pool):
    return list(pool.work.glob(".croft-aside-*"))


def start_endless_output(pool, more=""):
    """The job's `big` takes minutes to send, until `cut_short`. Its `a` tells which run it is."""
    script = f"""echo $PWD >> {pool.work}/job.runs; wc -l < {pool.work}/job.runs > a
        touch big; test $(cat a) != 1 || truncate -s 100G big"""
    cluster = submit(pool, script, f'transfer_output_remaps = "big = /dev/null"\n{more}')
    wait_for(lambda: aside(pool), "the first file to arrive")
    return cluster


def cut_short(pool):
    os.truncate(Path((pool.work / "job.runs").read_text().split()[0]) / "big", 0)


@pytest.mark.parametrize("daemon", ["agent", "negotiator", "startd", "keeper"])
def test_a_transfer_outlasts_a_killed_daemon(pool, daemon):
    cluster = start_endless_output(pool)
    pool.crash_and_restart(daemon)
    assert "a" not in files_in(pool.work)
    cut_short(pool)
    ad = outcome(pool, cluster)
    assert (ad["ExitCode"], ad["NumJobStarts"]) == (0, 1)
    assert files_in(pool.work) == {"a": "1\n"}


def test_the_output_of_a_run_that_is_over_is_dropped(pool):
    cluster = start_endless_output(pool)
    pool.croft("hold", cluster)
    cut_short(pool)
    wait_for(lambda: not aside(pool), "the end of the transfer")
    assert files_in(pool.work) == {}
    pool.croft("release", cluster)
    assert outcome(pool, cluster)["NumJobStarts"] == 2
    assert files_in(pool.work) == {"a": "2\n"}


def test_a_stuck_transfer_holds_up_nothing_else(pool):
    cluster = start_endless_output(pool)
    with stopped(pool, "agent"):
        run(pool, "true", "should_transfer_files = NO")
        assert pool.states(cluster) == {f"{cluster}.0": RUNNING}
        cut_short(pool)
    assert outcome(pool, cluster)["ExitCode"] == 0


def test_a_large_file_is_streamed_both_ways(pool):
    with open(pool.work / "large", "wb") as large:
        large.write(os.urandom(1 << 20) * (LARGE >> 20) + b"odd")
    run(pool, "mv large back", "transfer_input_files = large")
    assert subprocess.run(["cmp", "large", "back"], cwd=pool.work).returncode == 0
    for name in ("large", "back"):
        (pool.work / name).unlink()


def test_a_job_is_held_while_its_agent_is_away(pool):
    pool.kill("agent", signal.SIGTERM)
    wait_for(lambda: not (pool.directory / "run" / "agent.pid").exists(), "the agent to stop")
    cluster = submit(pool, "touch made", "job_lease_duration = 1")
    assert "is away" in outcome(pool, cluster)["HoldReason"]
    other = submit(pool, "touch made", "hold = true")
    pool.up()
    wait_for(lambda: not pool.states(cluster), "the agent to release the job")
    assert files_in(pool.work) == {"made": ""}
    assert pool.states(other) == {f"{other}.0": HELD}


# croft tail


def start_gated(pool, script, more):
    cluster = submit(pool, script, more)
    await_gate(pool)
    wait_for(lambda: pool.q(cluster)[0]["NumJobStarts"], "the job to count as started")
    return cluster


@pytest.mark.parametrize("mode", ["YES", "NO"])
def test_tail_shows_a_running_job_and_follows_it_to_its_end(pool, mode):
    script = f"seq 1000; echo oops >&2; {gate(pool)}; echo last"
    cluster = start_gated(pool, script, f"output = out\nerror = err\nshould_transfer_files = {mode}")
    numbers = "".join(f"{n}\n" for n in range(1, 1001))
    assert pool.croft("tail", f"{cluster}.0").stdout == numbers[-1024:]
    assert pool.croft("tail", "-maxbytes", 10**9, cluster).stdout == numbers
    assert pool.croft("tail", "-stderr", cluster).stdout == "oops\n"
    command = [CROFT, "tail", "-f", "-maxbytes", "5", str(cluster)]
    with subprocess.Popen(command, env=environment(**pool.env), stdout=subprocess.PIPE) as tail:
        assert tail.stdout.readline() == b"1000\n"
        open_gate(pool)
        assert (tail.stdout.read(), tail.wait()) == (b"last\n", 0)


def test_tail_says_why_it_shows_nothing(pool):
    assert "job 999.0: it is not in the queue" in pool.croft("tail", "999.0", status=1).stderr
    assert "give one job" in pool.croft("tail", status=2).stderr
    waiting = submit(pool, "true", "requirements = false")
    assert pool.states(waiting) == {f"{waiting}.0": IDLE}
    assert "it is not running" in pool.croft("tail", waiting, status=1).stderr
    cluster = start_gated(pool, f"ln -sf {pool.work}/job.sub _condor_stdout; {gate(pool)}", "output = o")
    assert "leads out of the sandbox" in pool.croft("tail", cluster, status=1).stderr
    assert "/dev/null, which is not" in pool.croft("tail", "-stderr", cluster, status=1).stderr
    pool.croft("rm", waiting, cluster)
