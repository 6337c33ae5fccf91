"""Tasks in a system pool: each user's files and hooks are touched with that user's rights alone."""

import json
import subprocess
import sys

import pytest

from pool import wait_for
from system_pool import ANN, BOB, SystemPool, needs_root, write_private
from test_negotiator_daemon import GREETING, field, frame

pytestmark = needs_root

RANGES = 51
DOMAIN = "FILESYSTEM_DOMAIN = shared.test\n"
# Sends its stdin to a socket, and prints how many frames come back, up to two.
CALLER = """
import socket, sys
line = socket.socket(socket.AF_UNIX); line.connect(sys.argv[1]); line.sendall(sys.stdin.buffer.read())
answers, count = line.makefile("rb"), 0
while count < 2 and (header := answers.read(4)):
    count += len(answers.read(int.from_bytes(header, "big"))) > 0
print(count)
"""


@pytest.fixture(scope="module")
def site():
    pool = SystemPool()
    hook = pool.directory / "hook.sh"
    hook.write_text(f'#!/bin/sh\ngrep -o \'"hook":"[a-z]*\' >> {pool.directory}/home/$(id -un)/hooks\n')
    hook.chmod(0o755)
    points = ("REFINE", "REGISTER", "FREEZE")
    config = DOMAIN + "".join(f"TASK_HOOK_{point} = {hook}\n" for point in points)
    pool.manager.configure(config)
    with pool:
        node = pool.add_host("node.test", "STARTD", config)
        yield node, pool.add_user(ANN, pool.manager), pool.add_user(BOB, pool.manager)


def submit(user, name, script, **keys):
    write_private(user.home / f"{name}.sh", f"#!/bin/sh\n{script}\n", user.login)
    (user.home / f"{name}.sh").chmod(0o700)
    keys |= {"taskName": name, "transPath": f"{name}.sh"}
    (user.home / "task.json").write_text(json.dumps(keys))
    user.croft("task", "submit", "task.json")


def test_outputs_and_hooks_are_the_owners(site):
    _, ann, bob = site
    write_private(ann.home / "diary", "dear", ANN)
    keys = {"pfnList": [str(ann.home / "diary")], "jobParameters": "${IN}", "outputs": ["out"]}
    submit(ann, "read", "cat $1 > out", mergeOutput=True, **keys)
    ann.croft("task", "wait", "read")
    [merged] = (ann.home / "read.out").iterdir()
    assert (merged.read_text(), merged.owner()) == ("dear", ANN)
    hooks = (ann.home / "hooks").read_text().replace('"hook":"', "")
    assert hooks.split() == ["refine", "register", "freeze"]
    assert "it belongs to another user" in bob.refused("task", "forget", "read")

    submit(bob, "read", "ln -s $1 out", **keys)
    assert "Permission denied" in bob.croft("task", "wait", "read", status=1).stdout
    assert not list((bob.home / "read.out").glob("*out"))


def test_a_machines_other_users_cannot_draw_a_jobs_ranges(site):
    node, ann, _ = site
    script = "kill -STOP $PPID; touch $TMPDIR/up; exec sleep 600"  # or its pilot would redial
    submit(ann, "draw", script, nEvents=5, nEventsPerWorker=1, skipScout=True)
    wait_for(lambda: list(node.directory.glob("execute/*/up")))
    [job] = wait_for(lambda: ann.ads("q", "-constraint", "NumJobStarts > 0"))
    claim = field(1, field(1, job["ClusterId"]) + field(2, job["ProcId"])) + field(2, 1)
    request = field(RANGES, field(1, claim) + field(2, 0) + field(3, 1) + field(6, 0) + field(7, 0))

    def frames_for(login):
        command = [sys.executable, "-c", CALLER, node.directory / "run" / "pilots.sock"]
        said = frame(GREETING) + frame(request)
        return int(subprocess.check_output(command, input=said, user=login))

    assert frames_for(BOB) < 2
    assert json.loads(ann.croft("task", "show", "draw", "--json").stdout)[0]["UnitsHeld"] == 0
    assert frames_for(ANN) == 2
    ann.croft("task", "kill", "draw")
