"""Job policies and the site's say at submission, on a live pool and in the simulator."""

import json

import pytest
from harness import croft
from pool import (ABORTED, COMPLETED, EVICTED, EXECUTE, HELD, HOLD, RELEASE, REMOVED, SUBMIT,
                  TERMINATED, Pool, events, wait_for)

SITE = """PERIODIC_EXPR_INTERVAL = 0.1
    MAX_JOBS_PER_OWNER = 50
    SYSTEM_PERIODIC_REMOVE = Doomed =?= true && JobStatus == 2 && RemoteWallClockTime > 0
    SYSTEM_PERIODIC_REMOVE_REASON = "out of time"
    APPEND_REQUIREMENTS = TARGET.Cpus > 0
    JOB_TRANSFORM_NAMES = Label
    JOB_TRANSFORM_Label @=end
        REQUIREMENTS Project isnt undefined
        SET Label "$(MY.Project)-$(MY.ProcId)"
    @end
    SUBMIT_REQUIREMENT_NAMES = Memory Disk
    SUBMIT_REQUIREMENT_Memory = RequestMemory <= 4096
    SUBMIT_REQUIREMENT_Memory_REASON = strcat(RequestMemory, " MB is too much")
    SUBMIT_REQUIREMENT_Disk = Project =!= "old"
    SUBMIT_REQUIREMENT_Disk_REASON = "that project ends soon"
    SUBMIT_REQUIREMENT_Disk_IS_WARNING = true"""


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("policy"), SITE) as pool:
        yield pool


def finish(pool, text, last_event=TERMINATED):
    """Run one job to its end. Return its ad and its events."""
    job = f"{pool.submit(text + chr(10) + 'log = job.log' + chr(10) + 'queue')}.0"
    wait_for(lambda: last_event in events(pool.work / "job.log").get(job, []), "the job's end")
    return pool.history(job)[0], events(pool.work / "job.log")[job]


@pytest.mark.parametrize(
    "terms, runs",
    [("max_retries = 2", 3), ("max_retries = 9\nretry_until = 2", 2),
     ("max_retries = 9\nsuccess_exit_code = 4", 4)],
)
def test_a_failing_job_is_retried(pool, terms, runs):
    counting = pool.script("count.sh", "echo >> runs.$1; exit $(wc -l < runs.$1)")
    ad, logged = finish(pool, f"executable = {counting}\narguments = $(Cluster)\n{terms}")
    assert (ad["JobStatus"], ad["ExitCode"], ad["NumJobCompletions"]) == (COMPLETED, runs, runs)
    assert logged == [SUBMIT] + [EXECUTE, EVICTED] * (runs - 1) + [EXECUTE, TERMINATED]
    assert "Job terminated and was requeued" in (pool.work / "job.log").read_text()


def test_an_exit_is_held_and_the_job_released(pool):
    ad, logged = finish(pool, """executable = /bin/false
        on_exit_hold = NumJobCompletions == 1
        on_exit_hold_reason = strcat("exit code ", ExitCode)
        on_exit_hold_subcode = 12
        periodic_release = HoldReasonSubCode == 12""")
    assert logged == [SUBMIT, EXECUTE, EVICTED, HOLD, RELEASE, EXECUTE, TERMINATED]
    assert (ad["LastHoldReason"], ad["LastHoldReasonCode"]) == ("exit code 1", 3)


def test_an_eviction_has_the_codes_of_the_hold_that_caused_it(pool):
    finish(pool, """executable = /bin/sleep
        arguments = 600
        periodic_hold = JobStatus == 2 && NumJobStarts > 0
        periodic_hold_subcode = 77
        periodic_remove = JobStatus == 5""", ABORTED)
    assert "Job was evicted. Code 3 Subcode 77\n" in (pool.work / "job.log").read_text()


def test_the_site_removes_a_running_job(pool):
    ad, logged = finish(pool, "executable = /bin/sleep\narguments = 600\n+Doomed = true", ABORTED)
    assert (ad["JobStatus"], ad["RemoveReason"]) == (REMOVED, "out of time")


def test_the_site_alters_warns_and_refuses(pool):
    job = "executable = /bin/true\nhold = true\n"
    old = job + '+Project = "old"\n+Requirements = true\nqueue 2'
    done = pool.croft("submit", "-terse", "-", stdin=old)
    assert done.stderr == "<stdin>: warning: that project ends soon\n"
    cluster = done.stdout.partition(".")[0]
    assert pool.rows("q", cluster, "-af", "Label", "JobStatus", "unparse(Requirements)") == [
        f"old-{proc} {HELD} (true) && (TARGET.Cpus > 0)" for proc in range(2)
    ]
    for more, cause in [
        ("request_memory = 5000\nqueue", "5000 MB is too much"),
        ("queue 49", "more than 50 jobs in the queue (MAX_JOBS_PER_OWNER)"),
        ("".join(f"+A{n + 1} = A{n} + A{n}\n" for n in range(40)) + "queue", "steps to evaluate"),
    ]:
        assert cause in pool.croft("submit", "-", stdin=job + more, status=1).stderr
    assert len(pool.q("-constraint", "JobStatus == 5 && HoldReasonCode == 15")) == 2


def test_a_faulty_transform_is_not_adopted(pool):
    pool.configure("JOB_TRANSFORM_NAMES = T\nJOB_TRANSFORM_T @=end\n# why\nSET Owner 1\n@end")
    said = pool.croft("reconfig", status=1).stderr
    pool.configure(SITE)
    assert "50-test.conf:4: JOB_TRANSFORM_T: Owner" in said


def test_a_machine_that_fails_every_job_is_shown_and_left_alone(tmp_path):
    with Pool(tmp_path, "START = false\nQUARANTINE_FAILURES = 2") as pool:
        for name in "bad.test", "good.test":
            pool.add_node(name, "START = true\nNUM_CPUS = 1").start()
        wait_for(lambda: len(pool.status("-constraint", "Start")) == 2, "both machines")
        job = f"executable = {pool.script('picky.sh', 'test $1 = good.test')}\narguments = $$(Machine)\n"
        for machine in "bad.test", "good.test", "bad.test":
            pool.croft("wait", pool.submit(f'{job}requirements = Machine == "{machine}"\nqueue'))
        (row,) = [row for row in pool.rows("status") if "Quarantined" in row]
        assert row.startswith("slot1@bad.test") and row.endswith("fail here at once")
        log = (pool.directory / "log" / "NegotiatorLog").read_text()
        assert "bad.test is in quarantine for 300 s" in log
        cluster = pool.submit(f"{job}queue 5")
        pool.croft("wait", cluster)
        assert [ad["ExitCode"] for ad in pool.history(cluster)] == [0] * 5


def simulate(tmp_path, policy, jobs=None):
    """Four jobs of 1,000 s on one core, or a feeder. Return the figures for all jobs."""
    (tmp_path / "config").write_text(policy + "\n")
    (tmp_path / "farm").write_text("1 machine of 1 core\n")
    (tmp_path / "feeder").write_text(jobs or "")
    (tmp_path / "history").write_text("".join(
        f'ClusterId = 1\nProcId = {proc}\nOwner = "a"\nQDate = 1800000000\n'
        "RemoteWallClockTime = 1000\n\n"
        for proc in range(4)
    ))
    workload = ["--feeder", "feeder", "--duration", "1h"] if jobs else ["--history", "history"]
    options = "--config", "config", "--machines", "farm", "--json"
    done = croft("simulate", *options, *workload, cwd=tmp_path)
    return json.loads(done.stdout)[0]["all"]


@pytest.mark.parametrize(
    "policy, completed, evictions, dropped",
    [
        ("SYSTEM_PERIODIC_REMOVE = JobStatus == 1 && time() - QDate > 1500", 2, 0, 2),
        ("SYSTEM_PERIODIC_HOLD = ProcId == 1 && RemoteWallClockTime > 500", 3, 1, 1),
        ("SYSTEM_PERIODIC_HOLD = JobStatus == 2 && NumJobStarts == 1\n"
         "SYSTEM_PERIODIC_RELEASE = time() - EnteredCurrentStatus > 7200", 4, 4, 0),
    ],
)
def test_the_simulator_follows_the_sites_policy(tmp_path, policy, completed, evictions, dropped):
    found = simulate(tmp_path, policy)
    assert (found["completed"], found["evictions"], found["dropped"]) == (completed, evictions, dropped)


def test_a_feeder_gives_up_on_jobs_that_are_all_removed(tmp_path):
    feeder = "queue num_idle avg_runtime\nq 3000 100\n"
    assert simulate(tmp_path, "SYSTEM_PERIODIC_REMOVE = true", feeder)["completed"] == 0
