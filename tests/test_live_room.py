"""An 8-core job and a machine full of 1-core jobs, with real processes."""

import re
import time

from pool import EVICTED, EXECUTE, IDLE, RUNNING, SUBMIT, Pool, events, is_alive, job_id, wait_for

MACHINE = "NETWORK_HOSTNAME = node.test\nNUM_CPUS = 8\n"
SMALL = [f"1.{proc}" for proc in range(16)]
FIRST, WAITING, BIG = SMALL[:8], SMALL[8:], "2.0"


def crowd(pool, head_start_s=0):
    """Fill the machine, with as many small jobs waiting, and then queue the big one."""
    pool.submit_gated("accounting_group = small", count=len(SMALL))
    pool.await_runs(*FIRST)
    time.sleep(head_start_s)
    pool.submit_gated("request_cpus = 8")


def slot(pool):
    return pool.status("-constraint", "PartitionableSlot")[0]


def order_of_starts(pool):
    found = re.findall(r"^001 \((\d+)\.(\d+)", (pool.work / "job.log").read_text(), re.MULTILINE)
    return [f"{int(cluster)}.{int(proc)}" for cluster, proc in found]


def test_a_hold_gathers_the_cores_as_they_come_free(tmp_path):
    with Pool(tmp_path, MACHINE) as pool:
        crowd(pool)
        wait_for(lambda: slot(pool).get("HeldCpus") == 8, "a hold")
        for job in FIRST[:3]:
            pool.let_go(job)
        assert f"slot1@node.test Held 3 8 {pool.q(BIG)[0]['Owner']}" in pool.rows("status")
        assert pool.rows("status", "-totals")[-1] == "Total 8 0 5 0 0 0 3"
        for job in FIRST[3:]:
            pool.let_go(job)
        pool.await_runs(BIG)
        assert order_of_starts(pool)[8:] == [BIG]
        assert not any(map(pool.was_signalled, FIRST))

        pool.let_go(BIG)
        pool.await_runs(*WAITING)
        assert "HeldCpus" not in slot(pool)


def test_without_holds_the_small_jobs_take_every_core(tmp_path):
    with Pool(tmp_path, MACHINE + "DEFRAG_POLICY = none") as pool:
        crowd(pool)
        time.sleep(1.5)  # in which a hold would be made, if one were to be
        for leaving, next_in_line in zip(FIRST, WAITING):
            pool.let_go(leaving)
            pool.await_runs(next_in_line)
        assert order_of_starts(pool)[8:] == WAITING
        pool.let_go(*WAITING)
        pool.await_runs(BIG)


def test_preemption_evicts_the_small_jobs_and_counts_their_loss(tmp_path):
    policy = """
        DEFRAG_POLICY = none
        GROUP_NAMES = small
        GROUP_QUOTA_small = 0
        GROUP_ACCEPT_SURPLUS = true
        ALLOW_PSLOT_PREEMPTION = true
        PREEMPTION_REQUIREMENTS = RemoteGroupResourcesInUse > RemoteGroupQuota"""
    with Pool(tmp_path, MACHINE + policy) as pool:
        crowd(pool, head_start_s=1)  # so that there is a whole second of work to lose
        pool.await_runs(BIG)
        assert pool.states() == dict.fromkeys(SMALL, IDLE) | {BIG: RUNNING}
        logged = events(pool.work / "job.log")
        for victim in pool.q(*FIRST):
            job = job_id(victim)
            assert logged[job] == [SUBMIT, EXECUTE, EVICTED]
            assert pool.was_signalled(job) and not is_alive(pool.runs(job)[0])
            assert victim["NumVacates"] == 1 and "preempted" in victim["VacateReason"]
            assert victim["CumulativeSlotTime"] >= 1 and victim["CommittedSlotTime"] == 0

        pool.let_go(BIG)
        pool.await_runs(*FIRST, count=2)


def test_holds_lapse_when_the_daemon_dies(tmp_path):
    with Pool(tmp_path, MACHINE) as pool:
        crowd(pool)
        wait_for(lambda: "HeldCpus" in slot(pool), "a hold")
        pool.let_go(*FIRST[:2])
        assert slot(pool)["Cpus"] == 2
        pool.kill("defrag")
        pool.await_runs(*WAITING[:2])
        assert "HeldCpus" not in slot(pool)

        assert "started: defrag." in pool.up().stdout
        wait_for(lambda: "HeldCpus" in slot(pool), "a new hold")
        pool.let_go(*FIRST[2:], *WAITING[:2])
        pool.await_runs(BIG)
        assert order_of_starts(pool)[10:] == [BIG]


def test_drains_at_a_fixed_rate_lapse_when_the_daemon_dies(tmp_path):
    policy = "DEFRAG_INTERVAL = 1\nDEFRAG_DRAINING_MACHINES_PER_HOUR = 3600"
    with Pool(tmp_path, MACHINE + policy) as pool:
        pool.submit_gated()
        wait_for(lambda: slot(pool).get("DrainReason") == "Defrag", "a drain")
        pool.submit_gated()
        assert pool.states() == {"1.0": RUNNING, "2.0": IDLE}
        pool.kill("defrag")
        pool.await_runs("1.0", "2.0")
        assert "Draining" not in slot(pool)

        assert "started: defrag." in pool.up().stdout
        wait_for(lambda: "Draining" in slot(pool), "a new drain")
        pool.let_go("1.0", "2.0")
        wait_for(lambda: "Draining" not in slot(pool), "the machine to resume")
        assert [job["NumJobStarts"] for job in pool.history()] == [1, 1]
