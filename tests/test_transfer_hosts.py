"""File transfer between the hosts of a system pool, for two real users."""

import os
import pwd
import signal

import pytest

from pool import HELD, TERMINATED, events, is_alive, wait_for
from system_pool import ANN, BOB, SERVICE, SystemPool, User, needs_root, write_private

pytestmark = needs_root


@pytest.fixture(scope="module")
def site():
    with SystemPool() as pool:
        config = "FILESYSTEM_DOMAIN = node.test\nNOBODY_SLOT_USER = nobody\nSTARTD_DEBUG = D_FULLDEBUG"
        pool.add_host("node.test", "STARTD", config)
        desk = pool.add_host("desk.test", "SCHEDD")
        yield pool, pool.add_user(ANN, desk), pool.add_user(BOB, desk)


def submit(user, script, more=""):
    write_private(user.home / "job.sh", f"#!/bin/sh\n{script}\n", user.login)
    return user.submit(f"executable = job.sh\n{more}\nqueue")


def outcome(user, cluster):
    wait_for(lambda: all(ad["JobStatus"] == HELD for ad in user.ads("q", cluster)), "the end")
    return (user.ads("q", cluster) or user.ads("history", cluster))[0]


def agent_pid(user):
    path = user.home / ".croft" / user.host.name / "agent.pid"
    return int(path.read_text() or 0) if path.exists() else 0


def test_each_users_files_travel_as_that_user(site):
    _, ann, bob = site
    for user in (ann, bob):
        write_private(user.home / "mine", user.login, user.login)
        more = "transfer_input_files = mine\noutput = out\nlog = log"
        script = "id -un; stat -c %U mine; cat mine mine > twice; test $PWD = $TMPDIR"
        cluster = submit(user, script, more)
        assert outcome(user, cluster)["ExitCode"] == 0
        wait_for(lambda: TERMINATED in events(user.home / "log").get(f"{cluster}.0", []))
        assert (user.home / "out").read_text().split() == [user.login] * 2
        assert "Job submitted from host: desk.test\n" in (user.home / "log").read_text()
        assert (user.home / "twice").read_text() == user.login * 2
        assert {(user.home / name).owner() for name in ("out", "twice", "log")} == {user.login}


def test_nobody_reads_or_writes_anothers_files(site):
    _, ann, bob = site
    write_private(ann.home / "diary", "dear", ANN)
    ad = outcome(bob, submit(bob, "cat diary", f"transfer_input_files = {ann.home}/diary"))
    assert f"cannot read {ann.home}/diary: Permission denied" in ad["HoldReason"]

    more = f'transfer_output_remaps = "x = {ann.home}/diary"\n+UserLog = "{ann.home}/notes"'
    ad = outcome(bob, submit(bob, "echo spoilt > x", more))
    assert f"cannot write {ann.home}/diary: Permission denied" in ad["HoldReason"]
    log = bob.home / ".croft" / "desk.test" / "AgentLog"
    wait_for(lambda: f"{ann.home}/notes" in log.read_text(), "the agent to give up on the log")
    assert (ann.home / "diary").read_text() == "dear" and not (ann.home / "notes").exists()


def test_only_its_owner_and_administrators_see_a_jobs_tail(site):
    pool, ann, bob = site
    cluster = submit(ann, f"echo private; touch {ann.home}/begun; sleep 600", "output = tailed")
    wait_for(lambda: (ann.home / "begun").exists() and ann.ads("q", cluster)[0]["NumJobStarts"])
    assert ann.croft("tail", cluster).stdout == pool.root.croft("tail", cluster).stdout == "private\n"
    assert f"belongs to {ANN}" in bob.refused("tail", cluster)
    ann.croft("rm", cluster)


def test_files_come_from_the_host_where_the_job_was_submitted(site):
    pool, ann, _ = site
    there = pool.add_user(ANN, pool.manager)
    clusters = [submit(user, "true", "hold = true") for user in (ann, there)]
    os.kill(agent_pid(ann), signal.SIGSTOP)
    try:
        there.croft("release", *clusters)
        assert outcome(there, clusters[1])["ExitCode"] == 0
        assert there.ads("q", clusters[0])[0]["NumJobStarts"] == 0
    finally:
        os.kill(agent_pid(ann), signal.SIGCONT)
    assert outcome(ann, clusters[0])["ExitCode"] == 0


@pytest.mark.parametrize("with_master", [False, True])
def test_an_agent_comes_back_unasked(site, with_master):
    _, _, bob = site
    cluster = submit(bob, f"touch made-{with_master}", "hold = true")
    record = bob.host.directory / "spool" / "agents" / str(bob.home.stat().st_uid)
    wait_for(record.exists, "the agent to enrol")
    killed = agent_pid(bob)
    if with_master:
        bob.host.stop_master(signal.SIGKILL)
    os.kill(killed, signal.SIGKILL)
    wait_for(lambda: not is_alive(killed))
    if with_master:
        bob.host.start()
    bob.croft("release", cluster)
    assert outcome(bob, cluster)["ExitCode"] == 0
    assert (bob.home / f"made-{with_master}").owner() == BOB
    assert os.stat(f"/proc/{agent_pid(bob)}").st_uid == bob.home.stat().st_uid


def test_an_agent_and_a_startd_take_up_tokens_that_replace_revoked_ones(site):
    pool, ann, _ = site
    node = next(host for host in pool.hosts if host.name == "node.test")
    cluster = submit(ann, "touch renewed", "hold = true")
    before = agent_pid(ann), node.pid("startd")
    for name in (ANN, node.name):
        pool.root.croft("token", "revoke", name)
    pool.await_machines()
    write_private(ann.token_file, pool.token("user", ANN), ANN)
    write_private(node.token_file, pool.token("machine", node.name), SERVICE)
    ann.croft("release", cluster)
    assert outcome(ann, cluster)["ExitCode"] == 0 and (ann.home / "renewed").exists()
    assert (agent_pid(ann), node.pid("startd")) == before


def test_output_crosses_the_network_although_the_negotiator_is_killed(site):
    pool, ann, _ = site
    script = f"""head -c 5000000 /dev/urandom | tee a > {ann.home}/original
        echo $PWD > {ann.home}/sandbox; truncate -s 100G big"""
    cluster = submit(ann, script, 'transfer_output_remaps = "big = /dev/null"')
    wait_for(lambda: list(ann.home.glob(".croft-aside-*")), "the first file to arrive")
    killed = pool.manager.pid("negotiator")
    os.kill(killed, signal.SIGKILL)
    wait_for(lambda: not is_alive(killed))
    os.truncate((ann.home / "sandbox").read_text().strip() + "/big", 0)
    wait_for((ann.home / "a").exists, "the second try")
    assert outcome(ann, cluster)["NumJobStarts"] == 1
    assert (ann.home / "a").read_bytes() == (ann.home / "original").read_bytes()
    assert not list(ann.home.glob(".croft-aside-*"))


def test_a_machines_other_users_cannot_call_for_a_job(site):
    pool, ann, _ = site
    cluster = submit(ann, "sleep 600")
    wait_for(lambda: ann.ads("q", cluster)[0]["NumJobStarts"])
    node = next(host for host in pool.hosts if host.name == "node.test")
    arguments = ("show", node.directory / "run" / "gateway.sock", f"{cluster}.0.1", 1)
    User(node, ANN).run("croft-porter", *arguments, status=1)
    assert "turned away" not in node.log("StartLog")
    User(node, BOB).run("croft-porter", *arguments, status=1)
    assert f"turned away uid {pwd.getpwnam(BOB).pw_uid}" in node.log("StartLog")
    ann.croft("rm", cluster)


def test_a_job_that_runs_as_the_guest_has_its_owners_files(site):
    _, ann, _ = site
    write_private(ann.home / "lent", "lent", ANN)
    more = "run_as_owner = false\ntransfer_input_files = lent"
    assert outcome(ann, submit(ann, "id -un | cat - lent > guest", more))["ExitCode"] == 0
    assert (ann.home / "guest").read_text() == "nobody\nlent"
    assert (ann.home / "guest").owner() == ANN
