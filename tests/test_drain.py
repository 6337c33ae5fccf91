"""`croft drain` on a live pool."""

import calendar
import time

import pytest

from pool import EVICTED, EXECUTE, IDLE, RUNNING, SUBMIT, Pool, events, is_alive, wait_for

NODE = "NETWORK_HOSTNAME = node.test\n"


def slot(pool):
    return pool.status("-constraint", "PartitionableSlot")[0]


def await_state(pool, job, state):
    wait_for(lambda: pool.states().get(job) == state, f"{job} to be in state {state}")


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("drain"), NODE) as pool:
        yield pool


@pytest.mark.parametrize(
    "command, status, cause",
    [
        ("", 2, "name the machines"),
        ("-cancel", 2, "name the machines"),
        ("node -quick -fast", 2, "--fast does not go with --quick"),
        ("node -cancel -reason x", 2, "--reason does not go with --cancel"),
        ("node -deadline soon", 2, '"soon" is not a time'),
        ("node -deadline 25:00", 2, "is not a time"),
        ("node -deadline 2001-01-01T00:00", 2, "has passed"),
        ("node -deadline 9999-01-01T00:00", 2, "ten years"),
        ("node -start (", 1, "--start"),
        ("-constraint (", 1, "--constraint"),
        ("elsewhere", 1, 'No machine is named "elsewhere"'),
        ("node -constraint Cpus>4", 1, "matches the constraint"),
        ("-constraint false", 1, "No machine matches"),
        ("node -cancel", 1, "node.test is not draining"),
        ("-cancel -constraint true", 1, "No draining machine"),
    ],
)
def test_what_is_refused_drains_nothing(idle, command, status, cause):
    assert cause in idle.croft("drain", *command.split(), status=status).stderr
    assert slot(idle)["State"] == "Unclaimed"


def test_machines_are_chosen_by_name_or_constraint(idle):
    assert idle.croft("drain", "elsewhere", "node", status=1).stdout == "node.test is draining\n"
    assert "already draining" in idle.croft("drain", "node.test", status=1).stderr
    assert idle.rows("drain", "-cancel", "-constraint", 'State == "Drained"') == [
        "node.test is no longer draining"
    ]
    assert slot(idle)["State"] == "Unclaimed"


def test_a_deadline_is_a_span_a_time_of_day_or_a_date(idle):
    def deadline(text):
        idle.croft("drain", "node", "-deadline", text, env={"TZ": "EAST-2"})
        at = slot(idle)["DrainDeadline"]
        idle.croft("drain", "node", "-cancel")
        return at

    now = int(time.time())
    assert now + 129600 <= deadline("1d12h") <= time.time() + 129600
    at = deadline("08:30")
    assert at % 86400 == 6.5 * 3600 and now < at <= time.time() + 86400
    year = time.gmtime().tm_year + 2
    noon = calendar.timegm((year, 5, 6, 12, 0, 0))
    assert deadline(f"{year}-05-06 14:00") == deadline(f"{year}-05-06T12:00Z") == noon
    assert deadline(f"{year}-05-06T14:00:07") == noon + 7


def test_a_graceful_drain_lets_jobs_finish_and_outlasts_the_negotiator(tmp_path):
    with Pool(tmp_path, NODE) as pool:
        pool.submit_gated()
        pool.await_runs("1.0")
        pool.croft("drain", "node", "-reason", "new kernel")
        pool.submit_gated()
        pool.crash_and_restart("negotiator")
        assert "slot1@node.test Draining 3 4 new kernel" in pool.rows("status")
        assert pool.rows("status", "-totals")[-1] == "Total 4 0 1 0 0 3 0"

        pool.let_go("1.0")
        assert "slot1@node.test Drained 4 4 new kernel" in pool.rows("status", "-compact")
        assert (pool.was_signalled("1.0"), pool.states()) == (False, {"2.0": IDLE})
        pool.croft("drain", "-cancel", "node")
        pool.await_runs("2.0")
        pool.crash_and_restart("negotiator")
        assert "Draining" not in slot(pool)


def test_a_graceful_drain_evicts_when_the_retirement_time_is_over(tmp_path):
    with Pool(tmp_path, NODE + "MAXJOBRETIREMENTTIME = TARGET.Promise") as pool:
        pool.submit_gated("+Promise = 3600 * $(Process)", count=2)
        pool.await_runs("1.0", "1.1")
        pool.croft("drain", "node")
        await_state(pool, "1.0", IDLE)
        pool.let_go("1.1")
        assert [pool.was_signalled(job) for job in ("1.0", "1.1")] == [True, False]


def test_quick_asks_a_job_to_leave_and_fast_does_not_ask(tmp_path):
    with Pool(tmp_path, NODE + "MAXJOBRETIREMENTTIME = 3600") as pool:
        pool.submit_gated(on_term=":")
        pool.await_runs("1.0")
        pool.croft("drain", "node", "-quick", "-reason", "a reboot")
        wait_for(lambda: pool.was_signalled("1.0"))
        assert is_alive(pool.runs("1.0")[0])

        pool.croft("drain", "node", "-fast", "-resume-on-completion")
        pool.await_runs("1.0", count=2)
        assert "Draining" not in slot(pool)
        assert "a reboot" in pool.q()[0]["VacateReason"]

        (pool.work / "1.0.signalled").unlink()
        pool.croft("drain", "node", "-fast")
        await_state(pool, "1.0", IDLE)
        assert not pool.was_signalled("1.0")


def test_jobs_that_start_admits_leave_with_the_last_of_the_others(tmp_path):
    with Pool(tmp_path, NODE) as pool:
        pool.submit_gated()
        pool.await_runs("1.0")
        pool.croft("drain", "node", "-start", "TARGET.Filler")
        pool.submit_gated("+Filler = $(Process) == 1", count=2)
        pool.await_runs("2.1")
        pool.crash_and_restart("negotiator")
        assert pool.states() == {"1.0": RUNNING, "2.0": IDLE, "2.1": RUNNING}
        pool.let_go("1.0")
        await_state(pool, "2.1", IDLE)
        assert (pool.was_signalled("2.1"), pool.runs("2.0")) == (True, [])


def test_a_machine_works_until_its_deadline(tmp_path):
    with Pool(tmp_path, NODE + "MachineMaxVacateTime = 1\nMAXJOBRETIREMENTTIME = 86400") as pool:
        pool.submit_gated(on_term=":")
        pool.await_runs("1.0")
        pool.croft("drain", "node", "-deadline", "1h")
        for terms in ("", "allowed_job_duration = 7200", "allowed_job_duration = 600"):
            pool.submit_gated(terms)
        pool.await_runs("4.0")
        pool.let_go("4.0")
        assert pool.states() == {"1.0": RUNNING, "2.0": IDLE, "3.0": IDLE}
        assert not pool.was_signalled("1.0")

        pool.croft("drain", "node", "-deadline", "2")
        log = pool.work / "job.log"
        wait_for(lambda: events(log)["1.0"] == [SUBMIT, EXECUTE, EVICTED])
        assert pool.q("1.0")[0]["LastVacateTime"] >= slot(pool)["DrainDeadline"] - 1
        assert (slot(pool)["State"], slot(pool)["Activity"]) == ("Drained", "Idle")


def test_a_drain_outlasts_its_machine_and_can_be_cancelled_in_its_absence(tmp_path):
    with Pool(tmp_path, NODE) as pool:
        pool.croft("drain", "node")
        pool.crash_and_restart("startd")
        assert slot(pool)["State"] == "Drained"
        pool.kill("startd")
        wait_for(lambda: not pool.status())
        pool.croft("drain", "-cancel", "node.test")
        pool.up()
        assert slot(pool)["State"] == "Unclaimed"
