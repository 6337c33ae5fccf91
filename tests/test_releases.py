"""Every release must take up what each earlier one left on disk: see release.py."""

import json
import re
import time

import lmdb
import pytest

from harness import croft
from pool import ABORTED, EVICTED, HELD, HOLD, IDLE, REMOVED, RELEASE, EXECUTE, SUBMIT, TERMINATED
from pool import Pool, events, job_id, wait_for
from release import CONFIG, RELEASES, USER, localise, place, start_pair, unpack

USAGE_KEPT_S = 398 * 24 * 3600
FOR_EVER = "MAX_EVENT_AGE = 1e12\n"


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda path: path.stem)
def kept(request):
    """As the release left it, but for the events' times, which are set far back."""
    return json.loads(re.sub(r"EventTime = \d+", "EventTime = 1000000000", request.param.read_text()))


@pytest.fixture
def pool(kept):
    with place() as root:
        pool = Pool(root, CONFIG + FOR_EVER)
        unpack(kept, pool)
        pool.script("gate.sh", "exit 5")
        (pool.work / "in.txt").write_text("input\n")
        with pool:
            yield pool


def ends(pool):
    return {job_id(ad): (ad.get("ExitCode"), ad["NumJobStarts"]) for ad in pool.history()}


def test_this_version_is_kept():
    assert (RELEASES / f"{croft('--version').stdout.split()[1]}.json").exists(), "run ./dev keep-store"


def stored_ads(kept, pool):
    """The command that shows each job that stands still, and its expressions by name."""
    def ad(lines):
        stored = localise(kept, pool, lines)  # Its octal escapes mean nothing to `-af`.
        text = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), stored).decode()
        return {name: value for name, _, value in (line.partition(" = ") for line in text.splitlines())}

    tables = kept["tables"]
    for lines in tables["history"].values():
        yield "history", ad(lines)
    for key, lines in tables["jobs"].items():
        job = ad(tables["clusters"][key[:4].rjust(8, "\0")]) | ad(lines)
        if "ClaimedSlot" not in job:
            yield "q", job


def test_no_attribute_is_lost_or_changed(kept, pool):
    ads = list(stored_ads(kept, pool))
    assert len(ads) == 5
    for command, ad in ads:
        checks = [
            f'ifThenElse(unparse({name}) =?= [x = {value}; y = unparse(x)].y, "same", "{name}")'
            if value
            else f'ifThenElse({name} =?= undefined, "same", "{name}")'
            for name, value in ad.items()
        ]
        assert pool.croft(command, job_id(ad), "-af", *checks).stdout.split() == ["same"] * len(ad)


def test_its_jobs_carry_on(kept, pool):
    assert pool.rows("q", "7.0", "-af", "JobStatus", "MinHosts", "ChosenShape") == ["2 2 1"]
    pool.script("pair.sh", "exit 6")
    start_pair(pool)
    pool.croft("wait", "2.0", "2.1", "2.3", "7.0")
    assert pool.states() == {"2.2": HELD, "3.0": HELD, "3.1": IDLE, "4.0": HELD}
    assert pool.q("3.1")[0]["Note"] == "café"
    assert pool.q("4.0")[0]["HoldReason"].startswith("after the agent")
    assert [ad["JobStatus"] for ad in pool.history("2.3", "3.2")] == [REMOVED] * 2
    # The keeper had the result of 2.0, and the rest of its cluster went down with the machine.
    completed = {"1.0": (1, 1), "2.0": (7, 1), "2.1": (5, 2), "7.0": (6, 2)}
    assert ends(pool) == completed | {"2.3": (None, 1), "3.2": (None, 0)}
    said = (pool.directory / "log" / "NegotiatorLog").read_text()
    assert re.search(rf"events have waited \d{{6}} h for an agent of {USER}", said)

    pool.configure(CONFIG + FOR_EVER + "STARTD_ATTRS = Ready\nReady = true")
    pool.croft("reconfig")
    pool.croft("release", 2, 3, 4)
    pool.wait_until_empty()
    assert [(pool.work / name).read_text() for name in ("out.0", "out.1")] == ["input\n"] * 2
    assert pool.submit("executable = /bin/true\nqueue") == 8

    pool.down()
    assert events(pool.work / "journal.log") == {"4.0": [SUBMIT, HOLD, RELEASE, EXECUTE, TERMINATED]}
    assert events(pool.work / "running.log") == {
        "2.0": [TERMINATED],
        "2.1": [EVICTED, EXECUTE, TERMINATED],
        "2.2": [RELEASE, EXECUTE, TERMINATED],
        "2.3": [ABORTED],
    }


def test_its_records_are_read(kept, pool):
    assert pool.rows("quota", "physics", "-af", "Quota") == ["3.0"]
    assert pool.rows("userprio", "physics.ann", "-af", "PriorityFactor") == ["42.0"]
    hour = min(int(key[-8:].encode("latin-1").hex(), 16) for key in kept["tables"]["usage"])
    if time.time() - hour < USAGE_KEPT_S:
        assert pool.rows("usage", USER, "--since", "399d", "-af", "CoreHours > 0") == ["true"]
    assert pool.rows("status", "-locality", "-limit", 1)[1].split()[-9:-7] == ["1", "100.0%"]
    assert pool.rows("data", "datasets")[1:] == ["run7 2 1024"]
    assert pool.rows("data", "where", "run7/a.dat")[1:] == [
        "run7/a.dat 1000 far.test no tape /disk2/a.dat",
        "run7/a.dat 1000 kept.test yes tape /data/a.dat",
    ]
    assert pool.rows("data", "racks")[1:] == ["far.test r2 west no", "kept.test r1 west yes"]
    assert pool.rows("data", "list", "run7")[1:] == [
        "run7/a.dat 1000 20 3 2 1 run7",
        "run7/b.dat 24 - - 0 0 run7",
    ]

    (pool.work / "data").mkdir()
    pool.add_node("far.test", f"STARTD_DATA_DIRS = {pool.work / 'data'}").start()
    wait_for(lambda: "new kernel" in pool.croft("status").stdout, "the drain")
    wait_for(lambda: "harvested.dat" not in pool.croft("data", "list").stdout, "a new harvest")
    with lmdb.open(str(pool.directory / "spool" / "queue"), max_dbs=1, readonly=True) as store:
        with store.begin() as top:
            assert not top.cursor(store.open_db(b"staged", top, create=False)).first()


def test_tasks_run_in_it(kept, pool):
    pool.croft("task", "resume", "kept")
    assert "2 of 2 files" in pool.croft("task", "wait", "kept").stdout
