"""`croft reconfig` and SIGHUP on a live pool."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pool import DAEMONS, EXECUTE, IDLE, RUNNING, SUBMIT, TERMINATED, Pool, events, wait_for

NODE = "NETWORK_HOSTNAME = node.test\n"
OLD = NODE + "GROUP_NAMES = a\nGROUP_QUOTA_a = 1\nRack = 1\nSTARTD_ATTRS = Rack\n"
NEW = OLD + "GROUP_QUOTA_a = 2\nRack = 2\nDEFRAG_POLICY = none\n"
TAKEN = "taking the new configuration"


def log(pool, name):
    path = pool.directory / "log" / name
    return path.read_text() if path.exists() else ""


def in_force(pool):
    """The negotiator's quota, the startd's attribute and croft-defrag's policy."""
    policy = log(pool, "DefragLog").rpartition("the policy is ")[2].split()[0]
    return pool.ads("quota", "a")[0]["Quota"], pool.status()[0]["Rack"], policy


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("reconfig"), OLD) as pool:
        pool.submit_gated()
        pool.await_runs("1.0")
        yield pool
        assert not any(TAKEN in path.read_text() for path in (pool.directory / "log").iterdir())


@pytest.mark.parametrize(
    "line, cause",
    [
        ("no operator here", ""),
        ("PRIORITY_HALFLIFE = soon", "PRIORITY_HALFLIFE"),
        ("START = (", "START"),
        ("SLOT_TYPE_1 = cpus=64\nNUM_SLOTS_TYPE_1 = 1", "SLOT_TYPE_1"),
        ("NUM_SLOTS = 2", "job 1.0 runs in slot1@node.test"),
        ("DEFRAG_WASTE_BUDGET = 7", "DEFRAG_WASTE_BUDGET"),
        ("MAX_NUM_KEEPER_LOG = many", "MAX_NUM_KEEPER_LOG"),
        ("MAX_AGENT_LOG = big", "MAX_AGENT_LOG"),
        ("STARTD.STARTD_LOG = $(LOG)/missing/log", "cannot open the log"),
        ("NETWORK_HOSTNAME = other.test", 'FULL_HOSTNAME cannot change from "node.test"'),
        ("UID_DOMAIN = other.test", "UID_DOMAIN cannot change"),
        ("KEEPER.UID_DOMAIN = other.test", "UID_DOMAIN cannot change"),
        ("STARTD_NAME = second", "STARTD_NAME cannot change"),
    ],
)
def test_a_fault_in_any_part_changes_no_daemon(busy, line, cause):
    busy.configure(NEW + line)
    said = busy.croft("reconfig", status=1).stderr
    place = f"{busy.directory}/config.d/50-test.conf:{len(NEW.splitlines()) + 1}: "
    assert said.startswith(place) and cause in said
    busy.configure(OLD)
    assert in_force(busy) == (1, 1, "demand")
    assert (busy.states(), busy.was_signalled("1.0")) == ({"1.0": RUNNING}, False)


def test_a_directory_cannot_move(busy):
    places = busy.directory / "places.d" / "99-places.conf"
    text = places.read_text()
    places.write_text(f"{text}STARTD.EXECUTE = {busy.work}/elsewhere\n")
    said = busy.croft("reconfig", status=1).stderr
    places.write_text(text)
    assert said.startswith(f"{places}:{len(text.splitlines()) + 1}: EXECUTE cannot change")
    assert not (busy.work / "elsewhere").exists()


def test_wrong_usage(busy):
    busy.croft("reconfig", "node", status=2)
    busy.croft("reconfig", "-timeout", 0, status=2)


def test_every_daemon_takes_its_part_and_jobs_run_on(tmp_path):
    with Pool(tmp_path, OLD + "NUM_CPUS = 1") as pool:
        pool.submit_gated(count=2)
        pool.await_runs("1.0")
        before = [pool.pid(daemon) for daemon in DAEMONS]
        pool.configure(NEW + "NUM_CPUS = 2\nALL_DEBUG = D_FULLDEBUG\nKEEPER.KEEPER_LOG = $(LOG)/Moved")
        assert pool.rows("reconfig") == [
            f"{daemon}@node.test has the new configuration"
            for daemon in ("defrag", "negotiator", "startd")
        ]
        assert in_force(pool) == (2, 2, "none")
        pool.await_runs("1.0", "1.1")
        assert "debug: job 1.1 goes to" in log(pool, "NegotiatorLog")
        wait_for(lambda: TAKEN in log(pool, "Moved") and TAKEN in log(pool, "AgentLog"))
        assert [pool.pid(daemon) for daemon in DAEMONS] == before

        pool.configure(NEW + "NUM_CPUS = 1\nPOLLING_INTERVAL = 1\nPREEMPT = TARGET.ProcId == 1")
        pool.croft("reconfig")
        wait_for(lambda: pool.states() == {"1.0": RUNNING, "1.1": IDLE})
        pool.let_go("1.0")
        wait_for(lambda: events(pool.work / "job.log")["1.0"] == [SUBMIT, EXECUTE, TERMINATED])


def test_what_was_set_at_run_time_stays_and_an_empty_machine_can_be_divided_anew(tmp_path):
    with Pool(tmp_path, OLD) as pool:
        pool.croft("quota", "set", "a", 3)
        pool.croft("userprio", "-setfactor", "a.someone", 77)
        pool.croft("drain", "node", "-reason", "new slots")
        pool.configure(NEW + "NUM_SLOTS = 2")
        pool.croft("reconfig")
        assert pool.rows("status", "-af", "Cpus", "DrainReason") == ["2 new slots"] * 2
        assert pool.rows("userprio", "a.someone", "-af", "PriorityFactor") == ["77.0"]
        assert in_force(pool)[0] == 3
        pool.croft("quota", "reset", "a")
        assert in_force(pool)[0] == 2


def test_clients_see_only_a_pause(tmp_path):
    with Pool(tmp_path, OLD) as pool, ThreadPoolExecutor() as threads:
        def submit():
            job = "executable = /bin/true\nlog = job.log\n"
            return [pool.submit(job + "queue 3\n" + job + "queue 2") for _ in range(10)]

        def look():
            return all(pool.status() and pool.q() is not None for _ in range(15))

        def reconfigure():
            pool.croft("reconfig")
            while not all(client.done() for client in clients):
                pool.croft("reconfig")

        clients = [threads.submit(submit), threads.submit(look)]
        for administrator in [threads.submit(reconfigure) for _ in range(2)]:
            administrator.result()
        assert all(client.result() for client in clients)
        pool.croft("wait", "job.log")
        assert list(events(pool.work / "job.log").values()) == [[SUBMIT, EXECUTE, TERMINATED]] * 50


def test_a_submission_under_way_is_waited_for(tmp_path):
    with Pool(tmp_path, OLD) as pool, ThreadPoolExecutor() as threads:
        items = pool.script("items.sh", "touch stalled\nuntil test -e go; do sleep 0.05; done\necho x")
        held = "executable = /bin/true\nhold = true\n"
        submitting = threads.submit(pool.submit, f"{held}queue\n{held}queue item from {items} |")
        try:
            wait_for((pool.work / "stalled").exists)
            pool.configure(NEW)
            said = pool.croft("reconfig", "-timeout", 1, status=1).stderr
            assert "a submission is still under way; nothing has changed" in said
            reconfiguring = threads.submit(pool.croft, "reconfig")
            time.sleep(0.2)  # so that, as a rule, it is waiting by now
        finally:
            (pool.work / "go").touch()
        submitting.result()
        reconfiguring.result()
        assert (len(pool.q()), in_force(pool)) == (2, (2, 2, "none"))


def test_a_silent_daemon_stops_the_change_and_a_dead_one_does_not(tmp_path):
    with Pool(tmp_path, OLD) as pool:
        pool.croft("reconfig")
        pool.configure(NEW)
        pool.kill("defrag", signal.SIGSTOP)
        said = pool.croft("reconfig", "-timeout", 1, status=1).stderr
        assert said == "defrag@node.test does not answer; nothing has changed\n"
        assert in_force(pool) == (1, 1, "demand")

        pool.kill("defrag")
        wait_for(lambda: "croft-defrag has left" in log(pool, "NegotiatorLog"))
        assert [row.split("@")[0] for row in pool.rows("reconfig")] == ["negotiator", "startd"]
        pool.up()
        assert in_force(pool) == (2, 2, "none")


def test_a_hangup_concerns_one_daemon(tmp_path):
    with Pool(tmp_path, OLD) as pool:
        def hang_up(daemon, name, words):
            pool.kill(daemon, signal.SIGHUP)
            wait_for(lambda: words in log(pool, name))

        pool.submit_gated()
        pool.await_runs("1.0")
        pool.configure(NEW + "START = (")
        hang_up("startd", "StartLog", "keeping the old configuration: ")
        hang_up("negotiator", "NegotiatorLog", TAKEN)
        assert in_force(pool) == (2, 1, "demand")
        hang_up("defrag", "DefragLog", "the policy is none")
        pool.configure(NEW)
        hang_up("startd", "StartLog", TAKEN)
        wait_for(lambda: [slot["Rack"] for slot in pool.status()] == [2, 2])
        pool.let_go("1.0")
        assert (len(pool.runs("1.0")), pool.was_signalled("1.0")) == (1, False)
