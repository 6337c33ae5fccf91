"""`croft up` and `croft down`."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import croft
from pool import ABORTED, DAEMONS, EVICTED, EXECUTE, SUBMIT, TERMINATED
from pool import Pool, events, is_alive, wait_for


def pids(pool):
    return {daemon: pool.pid(daemon) for daemon in DAEMONS}


def pid_files(pool):
    return sorted(path.stem for path in (pool.directory / "run").glob("*.pid"))


def test_a_pool_starts_in_a_new_directory_and_stops(tmp_path):
    directory = tmp_path.resolve() / "new" / ("long" * 30)
    try:
        said = croft("up", directory.relative_to(tmp_path.resolve()), cwd=tmp_path).stdout
        assert f"export CROFT_CONFIG='{directory}/croft_config'" in said
        assert croft("status", "--config", directory / "croft_config", "-af", "State").stdout == (
            "Unclaimed\n"
        )
        assert [(directory / name).stat().st_mode & 0o777 for name in ("run", "spool")] == [0o700] * 2
        started = [int((directory / "run" / f"{name}.pid").read_text()) for name in DAEMONS]
        assert [os.getsid(pid) for pid in started] == started
    finally:
        assert "has stopped" in croft("down", directory).stdout
    assert not any(map(is_alive, started))
    assert "No pool is running" in croft("down", directory).stdout
    assert "croft up" in croft("q", "--config", directory / "croft_config", status=1).stderr


def test_up_again_starts_only_what_has_died(tmp_path):
    with Pool(tmp_path) as pool:
        assert "started" not in pool.up().stdout
        for victim in DAEMONS:
            before = pids(pool)
            pool.kill(victim)
            assert f"started: {victim}." in pool.up().stdout
            assert [name for name, pid in pids(pool).items() if pid != before[name]] == [victim]


def test_two_at_once_start_one_pool(tmp_path):
    with Pool(tmp_path) as pool:
        pool.down()
        with ThreadPoolExecutor() as threads:
            said = [done.stdout for done in threads.map(lambda _: pool.up(), range(3))]
        assert sorted("started" in text for text in said) == [False, False, True]


def test_a_sites_directories_do_not_move_the_pool(tmp_path):
    site = tmp_path / "site"
    knobs = "LOCAL_DIR LOG SPOOL RUN EXECUTE STARTD.SPOOL NEGOTIATOR_LOG LOCAL_CONFIG_FILE"
    with Pool(tmp_path, "\n".join(f"{knob} = {site}/{knob}" for knob in knobs.split())) as pool:
        pool.croft("wait", pool.submit("executable = /bin/true\nqueue"))
    assert not site.exists()


def test_a_local_file_is_read_but_cannot_move_the_pool_either(tmp_path):
    (tmp_path / "host.local").write_text(f"NUM_CPUS = 7\nSPOOL = {tmp_path}/site\n")
    with Pool(tmp_path, f"LOCAL_CONFIG_FILE = {tmp_path}/host.local") as pool:
        assert pool.status()[0]["Cpus"] == 7
    assert not (tmp_path / "site").exists()


@pytest.mark.parametrize("line", ["no operator here", "START = (", "PRIORITY_HALFLIFE = soon"])
def test_a_faulty_configuration_leaves_nothing_running(tmp_path, line):
    pool = Pool(tmp_path, f"# The next line is wrong.\n{line}")
    assert "config.d/50-test.conf:2: " in pool.up(status=1).stderr
    assert pid_files(pool) == []


def test_a_failure_spares_what_was_running_and_down_needs_no_configuration(tmp_path):
    with Pool(tmp_path) as pool:
        negotiator = pool.pid("negotiator")
        pool.configure("START = (")
        pool.kill("startd")
        pool.up(status=1)
        assert is_alive(negotiator)
        pool.configure("no operator here")
    assert not is_alive(negotiator)


def test_what_cannot_be_a_pool_is_refused(tmp_path):
    assert "commas" in croft("up", tmp_path / "a,b", status=1).stderr
    assert list(tmp_path.iterdir()) == []
    assert "No such file" in croft("down", tmp_path / "typo", status=1).stderr
    assert "_CONDOR_RUN" in Pool(tmp_path).up(env={"_CONDOR_RUN": tmp_path / "x"}, status=1).stderr
    (tmp_path / "croft_config").write_text("MINE = 1\n")
    assert "will not replace" in croft("up", tmp_path, status=1).stderr
    assert (tmp_path / "croft_config").read_text() == "MINE = 1\n"
    croft("up", status=2)


@pytest.mark.parametrize("keeper_killed", [False, True])
def test_down_evicts_jobs_and_they_run_again(tmp_path, keeper_killed):
    with Pool(tmp_path) as pool:
        pool.script("twice.sh", "[ -e pid ] && exit 0\necho $$ > new\nmv new pid\nexec sleep 600")
        pool.submit("executable = twice.sh\nlog = job.log\nqueue")
        log = pool.work / "job.log"
        wait_for(lambda: (pool.work / "pid").exists() and EXECUTE in events(log).get("1.0", []))
        if keeper_killed:
            pool.kill("keeper")
        pool.down()
        assert not is_alive(int((pool.work / "pid").read_text()))
        assert pid_files(pool) == []
        assert keeper_killed or events(log) == {"1.0": [SUBMIT, EXECUTE, EVICTED]}

        pool.up()
        pool.croft("wait", log)
        assert events(log) == {"1.0": [SUBMIT, EXECUTE, EVICTED, EXECUTE, TERMINATED]}


def test_down_lets_the_agent_write_what_is_pending(tmp_path):
    with Pool(tmp_path) as pool:
        pool.kill("agent", signal.SIGSTOP)
        pool.submit("executable = /bin/true\nlog = job.log\nhold = true\nqueue 1500")
        pool.croft("rm", "-all")
    written = events(pool.work / "job.log")
    assert len(written) == 1500
    assert all(kinds[0] == SUBMIT and kinds[-1] == ABORTED for kinds in written.values())


@pytest.mark.parametrize("frozen", DAEMONS)
def test_down_ends_a_daemon_under_sigstop(tmp_path, frozen):
    with Pool(tmp_path) as pool:
        pool.submit("executable = /bin/sleep\narguments = 600\nlog = job.log\nqueue")
        log = pool.work / "job.log"
        wait_for(lambda: EXECUTE in events(log).get("1.0", []))
        before = pids(pool)
        pool.kill(frozen, signal.SIGSTOP)
        pool.down()
        assert not any(map(is_alive, before.values()))
        assert events(log) == {"1.0": [SUBMIT, EXECUTE, EVICTED]}


def test_a_hangup_stops_no_daemon(tmp_path):
    with Pool(tmp_path) as pool:
        before = pids(pool)
        for daemon in DAEMONS:
            pool.kill(daemon, signal.SIGHUP)
        logs = list((pool.directory / "log").iterdir())
        wait_for(lambda: all("taking the new configuration" in log.read_text() for log in logs))
        pool.up()
        assert pids(pool) == before
