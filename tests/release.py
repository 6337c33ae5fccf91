"""What a release of croft left on disk, in a form that suits any page size.

    ./dev keep-store

writes tests/releases/VERSION.json for the present build. Never write one anew once it is released.
Bytes are written as Latin-1, and a value as a list of its lines.
"""

import json
import os
import pwd
import re
import resource
import sys
import tempfile
from typing import Any

import lmdb  # type: ignore

from harness import TESTS, croft
from pool import Pool, events, is_alive, wait_for
from test_negotiator_daemon import DONE, Peer, field

RELEASES = TESTS / "releases"
# It stands for the pool's place, and is as long as a place(), since some formats hold lengths.
PLACE = b"/tmp/croft-kept-????????"
USER = pwd.getpwuid(os.getuid()).pw_name
CONFIG = """
    NETWORK_HOSTNAME = kept.test
    FULL_HOSTNAME = kept.test
    ARCH = X86_64
    BASE_CGROUP =
    GROUP_NAMES = physics
    GROUP_QUOTA_physics = 1
    """
GATE = "trap '' TERM; touch $1.up; until test -e $1.go; do sleep 0.1; done; exit 7"
JOBS = """
    executable = /bin/cat
    requirements = Ready =?= true
    accounting_group = physics
    accounting_group_user = ann
    should_transfer_files = YES
    transfer_input_files = in.txt
    arguments = in.txt
    output = out.$(Process)
    max_retries = 2
    periodic_remove = NumJobStarts > 5
    +Note = "caf\u00e9"
    hold = $(held)
    queue held in true false false
    """


def place() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="croft-kept-", dir="/tmp")


def pack(pool: Pool) -> dict[str, Any]:
    def lines(value: bytes) -> list[str]:
        return value.replace(bytes(pool.directory.parent), PLACE).decode("latin-1").split("\n")

    spool = pool.directory / "spool"
    tables = {}
    with lmdb.open(str(spool / "queue"), max_dbs=100, readonly=True) as store, store.begin() as top:
        version = top.get(b"croft-format").decode()
        for name in [name for name, _ in top.cursor() if name != b"croft-format"]:
            rows = top.cursor(store.open_db(name, top, create=False))
            tables[name.decode()] = {key.decode("latin-1"): lines(value) for key, value in rows}
    paths = [spool / "agent.state", *sorted((spool / "keeper").iterdir())]
    named = {str(path.relative_to(spool)): path for path in paths}
    links = {name: os.readlink(path) for name, path in named.items() if path.is_symlink()}
    files = {name: lines(path.read_bytes()) for name, path in named.items() if name not in links}
    return {"croft-format": version, "user": USER, "tables": tables, "files": files, "links": links}


def placed(pool: Pool, lines: list[str]) -> bytes:
    return "\n".join(lines).encode("latin-1").replace(PLACE, bytes(pool.directory.parent))


def localise(kept: dict[str, Any], pool: Pool, lines: list[str]) -> bytes:
    """A key or a value of the store, as if whoever runs the tests had written it here."""
    return re.sub(rb"\b%s\b" % kept["user"].encode(), USER.encode(), placed(pool, lines))


def unpack(kept: dict[str, Any], pool: Pool) -> None:
    spool = pool.directory / "spool"
    for directory in spool, spool / "keeper":
        directory.mkdir(0o700)
    for name, lines in kept["files"].items():
        (spool / name).write_bytes(placed(pool, lines))
    for name, text in kept["links"].items():
        (spool / name).symlink_to(text)
    with lmdb.open(str(spool / "queue"), max_dbs=100) as store, store.begin(write=True) as top:
        top.put(b"croft-format", kept["croft-format"].encode())
        for name, rows in kept["tables"].items():
            table = store.open_db(name.encode(), top)
            for key, lines in rows.items():
                top.put(localise(kept, pool, [key]), localise(kept, pool, lines), db=table)


def fill_catalogue(pool: Pool) -> None:
    (pool.work / "files.csv").write_text(
        "file,size,machine,path,dataset,events,lumi,rack,rack_group\n"
        "run7/a.dat,1000,kept.test,/data/a.dat,run7,20,3,r1,west\n"
        "run7/a.dat,1000,far.test,/disk2/a.dat,run7,20,3,r2,west\n"
        "run7/b.dat,24,,,run7,,,,\n"
    )
    pool.croft("data", "import", "files.csv", "--source", "tape")
    (pool.work / "data").mkdir()
    (pool.work / "data" / "harvested.dat").write_text("12345")
    far = pool.add_node("far.test", f"START = false\nSTARTD_DATA_DIRS = {pool.work / 'data'}")
    far.start()
    wait_for(lambda: "harvested.dat" in pool.croft("data", "list").stdout)
    pool.croft("drain", "far.test", "-reason", "new kernel")
    far.stop()


def begin_import(pool: Pool) -> Peer:
    """One that never ends."""
    peer = Peer(pool.directory)
    file = field(1, b"staged.dat") + field(2) + field(3, 1)
    assert peer.ask(field(26, field(1, file) + field(2, b"tape") + field(3, 0) + field(4, 0)))[0] == DONE
    return peer


def fill_queue(pool: Pool) -> None:
    gate = pool.script("gate.sh", GATE)
    pool.submit("executable = /bin/false\ndata_files = run7/a.dat\nqueue")
    pool.wait_until_empty()
    pool.submit(f"executable = {gate}\narguments = $(Process)\nlog = running.log\nqueue 4")
    wait_for(lambda: list(map(len, events(pool.work / "running.log").values())) == [2] * 4)
    wait_for(lambda: len(list(pool.work.glob("*.up"))) == 4)
    pool.croft("hold", "2.2")  # These two will not stop, and so keep their claims.
    pool.croft("rm", "2.3")
    (pool.work / "in.txt").write_text("input\n")
    pool.submit(JOBS)
    pool.croft("rm", "3.2")
    pool.croft("quota", "set", "physics", 3)
    pool.croft("userprio", "-setfactor", "physics.ann", 42)


def add_task(pool: Pool) -> None:
    task = {"taskName": "kept", "transPath": "/bin/true", "inputDataset": "run7", "paused": True}
    (pool.work / "task.json").write_text(json.dumps(task))
    pool.croft("task", "submit", "task.json")
    wait_for(lambda: "2 files" in pool.croft("task").stdout)


def start_pair(pool: Pool) -> None:
    for name in ("left.test", "right.test"):
        pool.add_node(name, "START = MinHosts > 1").start()


def add_pair_job(pool: Pool) -> None:
    """It runs on two machines, in another shape than its own."""
    start_pair(pool)
    gate = pool.script("pair.sh", "touch pair$_CONDOR_PROCNO.up; exec sleep 600")
    shapes = "machine_count = 3\nalternatives = pair\npair.machine_count = 2\npair.arguments = two"
    cluster = pool.submit(f"universe = parallel\nexecutable = {gate}\n{shapes}\nqueue")
    wait_for(lambda: pool.q(cluster)[0]["NumJobStarts"] == 1 and (pool.work / "pair1.up").exists())


def interrupt_agent(pool: Pool) -> None:
    """A limit on file size kills it at the log, which leaves an event in its journal."""
    agent = pool.pid("agent")
    (pool.work / "journal.log").write_text("\n" * 100_000)
    resource.prlimit(agent, resource.RLIMIT_CORE, (0, 0))
    resource.prlimit(agent, resource.RLIMIT_FSIZE, (50_000, 50_000))
    pool.submit("executable = /bin/true\nlog = journal.log\nrequirements = Ready =?= true\nqueue")
    wait_for(lambda: not is_alive(agent), "the end of the agent")
    pool.croft("hold", "4.0", "-reason", "after the agent")


def main() -> int:
    path = RELEASES / f"{croft('--version').stdout.split()[1]}.json"
    with place() as root, Pool(root, CONFIG) as pool:
        fill_catalogue(pool)
        fill_queue(pool)
        interrupt_agent(pool)
        add_task(pool)
        add_pair_job(pool)
        with begin_import(pool).socket:
            pool.crash("negotiator")
        scratch = pool.directory / "execute"
        (pool.work / "0.go").touch()
        wait_for(lambda: len(list(scratch.iterdir())) == 3, "the end of 2.0")
        kept = pack(pool)
        for process in 1, 2, 3:
            (pool.work / f"{process}.go").touch()
    empty = [name for name, rows in kept["tables"].items() if not rows]
    assert not empty, f"have the pool put rows in {empty}"
    path.write_text(json.dumps(kept, indent=1) + "\n")
    print(path)
    return 0


if __name__ == "__main__":
    sys.exit(main())
