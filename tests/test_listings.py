"""`croft q`, `status` and `history` on one pool in a known state, and `rm`, `hold` and `release`."""

import getpass
import json
import re

import pytest

from pool import COMPLETED, HELD, IDLE, REMOVED, RUNNING, Pool, job_id, wait_for

ME = getpass.getuser()
WAITING = "executable = /bin/true\nrequirements = false\n"


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    """1.0 completed, 1.1 removed, 1.2 and 1.3 running, 2.0 idle and 3.0 held."""
    with Pool(tmp_path_factory.mktemp("busy"), "NUM_CPUS = 8\nFULL_HOSTNAME = node.test") as pool:
        pool.submit("executable = /bin/sleep\nrequest_cpus = 2\nqueue arguments in 0 600 600 600")
        pool.submit(WAITING + "batch_name = night\n+Twice = RequestCpus * 2\nqueue")
        pool.submit(WAITING + "batch_name = night\ndescription = the fit\nqueue")
        pool.croft("wait", "1.0")
        pool.croft("rm", "1.1")
        pool.croft("hold", "3", "-reason", "red \x1b[31m\nalert")
        wait_for(lambda: pool.states() == {"1.2": RUNNING, "1.3": RUNNING, "2.0": IDLE, "3.0": HELD})
        wait_for(lambda: len(pool.status()) == 3)
        yield pool


def rows(pool, *arguments):
    """The words of each line, with dates and durations masked."""
    text = pool.croft(*arguments).stdout
    text = re.sub(r"\d+/\d+ \d\d:\d\d", "DATE", re.sub(r"0\+00:\d\d:\d\d", "SPAN", text))
    return [" ".join(line.split()) for line in text.splitlines()]


TOTALS = "Total for query: 4 jobs; 0 completed, 0 removed, 1 idle, 2 running, 1 held, 0 suspended"


def test_q_shows_batches(busy):
    assert rows(busy, "q", 2, 3) == [
        "OWNER BATCH_NAME SUBMITTED DONE RUN IDLE HOLD TOTAL JOB_IDS",
        f"{ME} night DATE _ _ 1 1 2 2.0 ... 3.0",
        "",
        "Total for query: 2 jobs; 0 completed, 0 removed, 1 idle, 0 running, 1 held, 0 suspended",
    ]
    assert rows(busy, "q", "1.2")[1] == f"{ME} ID: 1 DATE _ 1 _ 1 1.2"


def test_q_counts_the_jobs_that_are_done(busy):
    assert rows(busy, "q")[1] == f"{ME} ID: 1 DATE 2 2 _ _ 4 1.2-3"


def test_q_shows_jobs(busy):
    listed = rows(busy, "q", "-nobatch")
    assert listed[0] == "ID OWNER SUBMITTED RUN_TIME ST PRI SIZE CMD"
    assert re.fullmatch(rf"1\.2 {ME} DATE SPAN R 0 [\d.]+ sleep 600", listed[1])
    assert [row.split()[4] for row in listed[1:5]] == list("RRIH")
    assert listed[4].endswith(" (the fit)")
    assert re.fullmatch(rf"1\.3 {ME} DATE SPAN slot1_\d@node.test", rows(busy, "q", "-run")[2])
    assert rows(busy, "q", "-idle", "-af", "ClusterId") == ["2"]
    assert rows(busy, "q", "-totals") == [TOTALS]
    assert busy.q("-totals") == [dict(Jobs=4, Idle=1, Running=2, Held=1, Removed=0, Completed=0)]


def test_expressions_see_the_hosts_time_zone(busy):
    done = busy.croft("q", 2, "-af", 'formatTime(0, "%H:%M")', env={"TZ": "XST-9"})
    assert done.stdout == "09:00\n"


def test_users_text_cannot_steer_a_terminal(busy):
    assert rows(busy, "q", "-hold")[1].startswith(f"3.0 {ME} DATE 1/0 red ?[31m?alert")
    assert "\x1b" not in busy.croft("q", "-af:h", "HoldReason").stdout


@pytest.mark.parametrize(
    "selection, ids",
    [
        (["1"], ["1.2", "1.3"]),
        (["3.0", "1.2"], ["1.2", "3.0"]),
        ([ME, "-limit", "3"], ["1.2", "1.3", "2.0"]),
        (["nobody-at-all"], []),
        (["-const", "ProcId == 0 || ProcId == 2", "-const", "JobStatus < 5"], ["1.2", "2.0"]),
        (["1", "-constraint", "ProcId > 2 && time() > QDate - 1"], ["1.3"]),
    ],
)
def test_jobs_are_selected(busy, selection, ids):
    assert list(busy.states(*selection)) == ids


@pytest.mark.parametrize(
    "option, printed",
    [
        ("-af", "night 2 1.5 undefined\n"),
        ("-af:j,", "2.0, night, 2, 1.5, undefined\n"),
        ("-af:tV", '"night"\t2\t1.5\tundefined\n'),
        ("-af:r", '"night" RequestCpus * 2 Twice * 0.75 undefined\n'),
        ("-af:lng", "\nJobBatchName = night\nTwice = 2\nTwice*0.75 = 1.5\nX = undefined\n"),
        ("-af:jh", "ID  JobBatchName Twice Twice*0.75 X\n2.0 night        2     1.5        undefined\n"),
    ],
)
def test_autoformat(busy, option, printed):
    assert busy.croft("q", 2, option, "JobBatchName", "Twice", "Twice*0.75", "X").stdout == printed


def test_whole_ads(busy):
    assert busy.croft("q", 2, "-af", 'eval(strcat("Tw", "ice"))').stdout == "2\n"
    assert "\nTwice = RequestCpus * 2\n" in busy.croft("q", 2, "-l").stdout
    assert busy.croft("q", 2, "-attributes", "Twice").stdout.strip() == "Twice = RequestCpus * 2"
    assert busy.q(2)[0]["ServerTime"] >= busy.q(2)[0]["QDate"]
    assert json.loads(busy.croft("history", 99, "-json").stdout) == []


def test_status_counts_cores(busy):
    slots = rows(busy, "status")
    assert slots[0] == "Name OpSys Arch State Activity Cpus Mem ActvtyTime"
    assert [row.split()[3:6] for row in slots[1:4]] == [
        ["Unclaimed", "Idle", "4"], ["Claimed", "Busy", "2"], ["Claimed", "Busy", "2"]
    ]
    assert slots[-3] == "Cores Total Owner Claimed Unclaimed Preempting Drained Held"
    assert slots[-1] == "Total 8 0 4 4 0 0 0"
    assert re.fullmatch(r"node.test \S+ 2 8 0 16.00 4 15.75", rows(busy, "status", "-compact")[1])
    assert rows(busy, "status", "-total") == slots[-3:]
    assert rows(busy, "status", "-total", "-af", "Claimed") == ["4.0"]
    assert rows(busy, "status", "node.test", "-af", "Cpus") == ["4", "2", "2"]
    assert busy.status("elsewhere") == []


def test_history_is_latest_first(busy):
    assert rows(busy, "history") == [
        "ID OWNER SUBMITTED RUN_TIME ST COMPLETED CMD",
        f"1.1 {ME} DATE SPAN X sleep 600",
        f"1.0 {ME} DATE SPAN C DATE sleep 0",
    ]
    assert [job["JobStatus"] for job in busy.history()] == [REMOVED, COMPLETED]
    assert rows(busy, "history", "-limit", 1, "-af:j", "JobStatus") == ["1.1 3"]


@pytest.mark.parametrize(
    "command, status, cause",
    [
        ("q -constraint 1+", 1, '--constraint: "1+": '),
        ("q -af (", 1, '--autoformat: "(": '),
        ("q -af:x Owner", 2, "modifiers"),
        ("q -json -af Owner", 2, "does not go with"),
        ("q -run -hold", 2, "does not go with"),
        ("history -limit many", 2, "whole number"),
        ("rm", 2, "name the jobs"),
        ("rm 2 1.2.3", 2, "not a job id"),
        ("rm 2 -all", 2, "does not go with"),
        ("rm -constraint true)||(true", 1, "--constraint"),
        ("rm 2.7", 1, "Job 2.7 not found"),
        ("rm nobody-at-all", 1, 'no jobs of user "nobody-at-all" to remove'),
        ("hold 9", 1, "no jobs in cluster 9 to hold"),
        ("release 2.0", 1, "Job 2.0 is not held"),
    ],
)
def test_what_is_refused_changes_nothing(busy, command, status, cause):
    done = busy.croft(*command.split(), status=status)
    assert cause in done.stderr
    assert done.stdout == ""
    assert rows(busy, "q", "-totals") == [TOTALS]


def test_hold_release_and_remove(tmp_path):
    with Pool(tmp_path) as pool:
        pool.submit(WAITING + "queue 3")
        assert rows(pool, "hold", "1.1", "-reason", "a closer look") == ["Job 1.1 held"]
        assert "a closer look" in pool.q("1.1")[0]["HoldReason"]
        assert rows(pool, "hold", 1) == ["All jobs in cluster 1 have been held"]
        assert rows(pool, "release", "-constraint", "ProcId < 2") == [
            "All jobs matching constraint (ProcId < 2) have been released"
        ]
        assert pool.states() == {"1.0": IDLE, "1.1": IDLE, "1.2": HELD}
        assert rows(pool, "release", ME) == [f'All jobs of user "{ME}" have been released']
        assert pool.croft("rm", "4.0", "1.0", status=1).stdout == "Job 1.0 marked for removal\n"
        assert rows(pool, "rm", "-all") == ["All jobs have been marked for removal"]
        assert "no jobs" in pool.croft("rm", "-all").stderr
        assert [job["JobStatus"] for job in pool.history()] == [REMOVED] * 3


def test_long_answers_come_in_pages(tmp_path):
    ids = [f"1.{proc}" for proc in range(5000)]
    with Pool(tmp_path) as pool:
        pool.submit(WAITING + f"queue {len(ids)}")
        assert [row.split()[0] for row in rows(pool, "q", "-nobatch")[1:-2]] == ids
        assert list(pool.states("-constraint", "ProcId == 4999")) == ["1.4999"]
        pool.croft("rm", 1)
        assert list(map(job_id, pool.history("-attributes", "ClusterId,ProcId"))) == ids[::-1]
