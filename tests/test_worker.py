"""`croft worker`, started by hand."""

import os
import signal
import time

import pytest

from harness import CROFT, croft
from outpost import ADDRESS, Outpost
from pool import IDLE, wait_for


@pytest.fixture
def pool(sandbox):
    return Outpost(sandbox, listens=True)


def command(pool, *options):
    key = pool.work / "crew.token"
    key = key if key.exists() else pool.token("worker", "crew")
    return [CROFT, "worker", "--pool", ADDRESS, "--key", key, *options]


def test_one_key_serves_many_nodes_which_take_the_allocations_size(pool):
    site = pool.work / "a $ite's.conf"
    site.write_text('Colour = "red"\nSTARTD_ATTRS = Colour\nRESERVED_MEMORY = 100\nRUN = /nowhere\n')
    allocation = {"SLURM_CPUS_ON_NODE": 3, "SLURM_MEM_PER_CPU": 500, "_CONDOR_NUM_CPUS": 99}
    workers = [
        pool.sandbox.start(*command(pool, "--config", site), env=allocation | {"SLURMD_NODENAME": name})
        for name in ("n1", "n2.cluster")
    ]
    names = ("Machine", "WorkerName", "ParallelSchedulingGroup", "Cpus", "Memory", "Colour")
    assert [[node[name] for name in names] for node in pool.await_nodes(2)] == [
        ["n1.crew", "crew", "crew", 3, 1400, "red"],
        ["n2.crew", "crew", "crew", 3, 1400, "red"],
    ]
    (pool.work / "in").write_text("staged\n")
    pool.croft("wait", pool.submit("cp in out", "transfer_input_files = in"))
    assert (pool.work / "out").read_text() == "staged\n"

    pool.croft("token", "revoke", "crew")
    pool.await_nodes(0)
    for worker in workers:
        worker.terminate()
    assert [worker.wait() for worker in workers] == [0, 0]
    pool.await_no_trace_of_workers()


def test_on_term_its_jobs_go_back_to_wait(pool):
    worker = pool.sandbox.start(*command(pool, "--logs", "logs", "--node", "a"))
    pool.submit_gated()
    pool.await_begun(1)
    worker.terminate()
    assert worker.wait() == 0
    assert pool.states() == [IDLE]
    assert "connected to the negotiator" in (pool.work / "logs/a/StartLog").read_text()
    pool.await_no_trace_of_workers()


def test_a_crashed_startd_is_replaced_and_an_idle_one_leaves(pool):
    cluster = pool.submit_gated()
    worker = pool.sandbox.start(*command(pool, "--idle", 4))
    pool.await_begun(1)
    os.kill(int(next(pool.scratch.glob("*/run/startd.pid")).read_text()), signal.SIGKILL)
    pool.let_go()
    assert worker.wait() == 0
    assert pool.ads("history", cluster)[0]["NumJobStarts"] == 1
    pool.await_no_trace_of_workers()


def test_it_is_gone_by_its_deadline(pool):
    pool.submit_gated()
    pool.sandbox.run(*command(pool, "--deadline", int(time.time()) + 4))
    wait_for(lambda: pool.states() == [IDLE])
    pool.await_no_trace_of_workers()


@pytest.mark.long
def test_jobs_go_back_to_wait_when_slurm_signals_every_process_at_once(slurm):
    pool = Outpost(slurm, listens=True)
    script = pool.work / "batch.sh"
    script.write_text('#!/bin/sh\nexec srun "$@"\n')
    job = slurm.run("sbatch", "--parsable", "-N3", "-c2", "--mem=900", script, *command(pool)).stdout
    nodes = [(node["Machine"], node["Cpus"], node["Memory"]) for node in pool.await_nodes(3)]
    assert nodes == [(f"n{number}.crew", 2, 900) for number in (1, 2, 3)]
    pool.submit_gated(count=6)
    pool.await_begun(6)
    slurm.run("scancel", job.strip())
    pool.await_no_trace_of_workers()
    assert pool.states() == [IDLE] * 6


def test_what_is_wrong_is_said_and_nothing_is_left(pool):
    def refusal(*options):
        return pool.sandbox.run(*command(pool), *options, status=1).stderr

    (pool.work / "site.conf").write_text("# size\nNUM_CPUS = many\n")
    assert "site.conf:2: NUM_CPUS" in refusal("--config", "site.conf")
    assert "cannot read missing.conf" in refusal("--config", "missing.conf")
    assert "not for a worker" in refusal("--key", pool.token("user", "ann"))
    assert "cannot name a node" in refusal("--node", "a.b")
    assert "cannot reach /no/such" in refusal("--pool", "/no/such")
    assert "cannot write no/pulse" in refusal("--idle", 9, "--pulse", "no/pulse")
    assert "has passed" in refusal("--deadline", 3600)
    pool.await_no_trace_of_workers()


def test_a_workers_token_is_no_way_in_for_a_tool(pool):
    remote = {"_CONDOR_CONDOR_HOST": ADDRESS, "_CONDOR_DAEMON_LIST": "MASTER"}
    remote["_CONDOR_USER_TOKEN_FILE"] = pool.token("worker", "crew")
    assert "only for 'croft worker" in pool.croft("q", env=remote, status=1).stderr


def test_a_key_that_has_expired_is_refused(pool):
    words = command(pool, "--node", "a", "--logs", ".")
    (record,) = pool.directory.glob("keys/issued/*")
    record.write_text(f"{record.read_text()}{int(time.time())}\n")
    assert "crew" not in pool.croft("token", "list").stdout
    pool.sandbox.start(*words)
    wait_for(lambda: (log := pool.work / "a/StartLog").exists() and "key is wrong" in log.read_text())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root is refused")
def test_root_is_refused():
    assert "cannot be root" in croft("worker", "--pool", ADDRESS, "--key", "none", status=1).stderr
