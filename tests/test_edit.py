"""`croft qedit` and `croft prio` on a live pool."""

import pytest
from pool import Pool

SITE = """SUBMIT_REQUIREMENT_NAMES = Old
    SUBMIT_REQUIREMENT_Old = Project =!= "old"
    SUBMIT_REQUIREMENT_Old_REASON = "that project ends soon"
    SUBMIT_REQUIREMENT_Old_IS_WARNING = true"""
TOO_BIG = "executable = /bin/true\nrequest_memory = 1T\n+Colour = 1\nqueue 2"


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("edit"), SITE) as pool:
        yield pool


def test_an_edit_starts_a_job_and_outlasts_a_crash(pool):
    cluster = pool.submit(TOO_BIG)
    pool.croft("qedit", cluster, "Path", r'"C:\new \"one\""', "Colour=undefined", "Rank", "-Cpus")
    pool.crash_and_restart("negotiator")
    assert pool.rows("qedit", f"{cluster}.1", "RequestMemory=100") == [f"Job {cluster}.1 edited"]
    pool.croft("wait", f"{cluster}.1")
    assert pool.rows("q", cluster, "-af", "ProcId", "Path", "Colour", "unparse(Rank)") == [
        r'0 C:\new "one" undefined -Cpus']


def test_jobs_are_chosen_by_id_owner_or_constraint(pool):
    cluster = pool.submit(TOO_BIG)
    owner = pool.q(cluster)[0]["Owner"]
    pool.croft("qedit", owner, "A", 1)
    pool.croft("qedit", "-const", "ProcId == 1", "B", 2)
    pool.croft("qedit", "-owner", owner, "-constraint", "ProcId == 0", "C = A == 1")
    said = pool.croft("qedit", f"{cluster}.0", cluster, "Project", '"old"').stderr
    assert "warning: that project ends soon" in said
    assert pool.rows("q", cluster, "-af", "A", "B", "C") == ["1 undefined true", "1 2 undefined"]


def test_priorities_are_set_and_shifted(pool):
    cluster = pool.submit(TOO_BIG)
    pool.croft("prio", "-p", -4, cluster)
    pool.croft("prio", "+10", f"{cluster}.1")
    pool.croft("prio", "-1", "-a")
    assert pool.rows("q", cluster, "-af", "JobPrio") == ["-5", "5"]


@pytest.mark.parametrize("words, status, complaint", [
    ("qedit", 2, "name the jobs"),
    ("qedit 1", 2, "name the jobs"),
    ("qedit 1 A", 2, "A needs a value"),
    ("qedit 1 a.b 1", 2, "not the name of an attribute"),
    ("qedit -nonsense A 1", 2, "unknown option -nonsense"),
    ("qedit 1 A 1+", 1, 'A: "1+"'),
    ("qedit 999.0 A 1", 1, "Job 999.0 not found"),
    ("prio 1", 2, "one of -p N, +N and -N"),
    ("prio +1 -p 1 1", 2, "one of -p N, +N and -N"),
    ("prio +1", 2, "name the jobs"),
    ("prio +1x 1", 2, "not a whole number"),
])
def test_bad_arguments(pool, words, status, complaint):
    assert complaint in pool.croft(*words.split(), status=status).stderr
