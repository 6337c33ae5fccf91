"""Nothing is lost: full disks, bounded history and events, and backups."""

import os
import resource
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from harness import CROFT, environment
from pool import ABORTED, EXECUTE, HELD, IDLE, RUNNING, SUBMIT, TERMINATED
from pool import Pool, events, job_id, wait_for
from system_pool import ANN, SERVICE, SystemPool, User, needs_root

MIB = 1 << 20
TRIVIAL = "executable = /bin/true\n"
WAITING = TRIVIAL + "hold = true\n"


class Disk:
    """A small file system, with a file that stands for whoever else uses it."""

    def __init__(self, directory):
        self.directory, self.ballast = directory, directory / "ballast"

    def fill(self, leaving=0):
        self.clear()
        with open(self.ballast, "wb") as ballast, suppress(OSError):
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(self.directory).free - leaving)
        assert shutil.disk_usage(self.directory).free <= leaving

    def clear(self):
        self.ballast.unlink(missing_ok=True)


@pytest.fixture
def mount():
    with ExitStack() as mounted:

        def small_disk(directory, mib=24):
            directory.mkdir(parents=True)
            command = ["mount", "-t", "tmpfs", "-o", f"size={mib}m,mode=700", "tmpfs", directory]
            if subprocess.run(command, capture_output=True).returncode != 0:
                pytest.skip("this user may not mount a tmpfs")
            mounted.callback(subprocess.run, ["umount", "--lazy", directory], check=True)
            return Disk(directory)

        yield small_disk


def log_of(pool, daemon="Negotiator"):
    return (pool.directory / "log" / f"{daemon}Log").read_text()


def refusal(pool, text):
    (pool.work / "refused.sub").write_text(text + "\n")
    return pool.croft("submit", "refused.sub", status=1).stderr


def padded(kib):
    return f'+Padding = "$(Process){"x" * 1024 * kib}"\n'


def in_background(pool, *arguments):
    command = [CROFT, *arguments]
    return subprocess.Popen(command, cwd=pool.work, env=environment(**pool.env), stdout=subprocess.PIPE)


def test_the_reserve_is_for_results_and_removals(tmp_path, mount):
    data = tmp_path / "data"
    data.mkdir()
    harvesting = f"STARTD_DATA_DIRS = {data}\nSTARTD_DATA_INTERVAL = 1\n"
    pool = Pool(tmp_path, harvesting + "SPOOL_RESERVED_DISK = 8")
    disk = mount(pool.directory / "spool")
    (pool.work / "listing.csv").write_text("file,size,machine\nlisted,1,elsewhere\n")
    with pool:
        pool.submit_gated()
        pool.submit(WAITING + "queue 20")
        pool.await_runs("1.0")
        too_large = refusal(pool, WAITING + padded(100) + "queue 200")
        assert "disk is too full for this submission, which needs" in too_large

        disk.fill(leaving=4 * MIB)
        said = refusal(pool, TRIVIAL + "queue")
        assert "too full for this submission" in said and "keeps 8 MiB (SPOOL_RESERVED_DISK)" in said
        said = pool.croft("data", "import", "listing.csv", status=1).stderr
        assert "too full for this import" in said
        (data / "harvested").touch()
        pool.crash_and_restart("startd")  # so that a harvest comes before the result
        pool.let_go("1.0")
        pool.croft("rm", 2)
        assert not pool.q() and len(pool.history()) == 21
        assert pool.ads("data", "list") == []
        assert log_of(pool).count("is down to SPOOL_RESERVED_DISK") == 1

        disk.clear()
        wait_for(lambda: "harvested" in pool.croft("data", "list").stdout)
        assert "has room again" in log_of(pool)
        pool.croft("data", "import", "listing.csv")
        pool.croft("wait", pool.submit(TRIVIAL + "queue"))


def test_room_within_the_store_counts(tmp_path, mount):
    pool = Pool(tmp_path, "SPOOL_RESERVED_DISK = 4\nMAX_HISTORY_LOG = 1")
    disk = mount(pool.directory / "spool", mib=48)
    with pool:
        pool.croft("rm", pool.submit(WAITING + padded(100) + "queue 80"))
        wait_for(lambda: not pool.history("-limit", 1, "-attributes", "ProcId"))
        disk.fill(leaving=MIB)
        pool.submit(WAITING + "queue")
        assert list(pool.states().values()) == [HELD]


def test_a_commit_without_room_waits_for_it(tmp_path, mount):
    pool = Pool(tmp_path, "SPOOL_RESERVED_DISK = 0")
    disk = mount(pool.directory / "spool")
    with pool:
        pool.submit_gated()
        pool.await_runs("1.0")
        pool.submit(WAITING + padded(30) + "log = job.log\nqueue 2")
        pool.submit(WAITING + f'+Shared = "{"x" * 100_000}"\nqueue 50')  # which the history repeats
        negotiator = pool.pid("negotiator")
        disk.fill()
        with in_background(pool, "rm", "3") as removal:
            wait_for(lambda: "the pool waits until there is room" in log_of(pool))
            for command in ["q"], ["rm", 2], ["reconfig"]:
                assert "waits for room on its disk" in pool.croft(*command, status=1).stderr
            pool.kill("negotiator", signal.SIGHUP)
            wait_for(lambda: "nothing has changed" in log_of(pool))
            (pool.work / "1.0.go").touch()
            wait_for(lambda: not any((pool.directory / "execute").iterdir()), "the job's end")
            assert removal.poll() is None

            disk.clear()
            assert removal.wait(120) == 0
        pool.croft("wait", "job.log", "1.0")
        assert pool.pid("negotiator") == negotiator and "the queue is written again" in log_of(pool)
        pool.crash_and_restart("negotiator")
        assert pool.states() == {"2.0": HELD, "2.1": HELD}
        assert len(pool.history(3, "-attributes", "ProcId")) == 50
        assert events(pool.work / "job.log")["1.0"] == [SUBMIT, EXECUTE, TERMINATED]


def test_a_machine_with_a_full_spool_keeps_its_results(tmp_path, mount):
    with Pool(tmp_path, "START = false") as pool:
        node = pool.add_node("node1")
        disk = mount(node.directory / "spool")
        node.start()

        def record_size(padding):
            job = f"{pool.submit_gated('environment = PADDING=' + 'x' * padding)}.0"
            pool.await_runs(job)
            return (disk.directory / "keeper" / f"{job}.1").stat().st_size

        page, first, second = resource.getpagesize(), record_size(200), record_size(201)
        last = record_size(200 + (-first - 8) % page // (second - first))
        assert 0 < -last % page < 16  # A result needs another page.
        jobs = list(pool.states())
        disk.fill()
        pool.let_go(*jobs)
        assert [(ad["ExitCode"], ad["NumJobStarts"]) for ad in pool.history()] == [(0, 1)] * 3

        wait_for(lambda: not any((disk.directory / "keeper").iterdir()))
        disk.fill()
        pool.submit(TRIVIAL + "queue")
        wait_for(lambda: "cannot write to SPOOL" in (node.directory / "log" / "KeeperLog").read_text())
        assert [ad["NumJobStarts"] for ad in pool.q()] == [0]


def test_a_shepherd_waits_for_room_for_its_result(tmp_path):
    with Pool(tmp_path) as pool:
        pool.submit_gated()
        pool.await_runs("1.0")
        (job,) = pool.runs("1.0")
        shepherd = int(Path(f"/proc/{job}/stat").read_text().rpartition(")")[2].split()[1])
        record = pool.directory / "spool" / "keeper" / "1.0.1"
        half_a_result = record.stat().st_size + 5
        resource.prlimit(shepherd, resource.RLIMIT_FSIZE, (half_a_result, resource.RLIM_INFINITY))
        written_ns = record.stat().st_mtime_ns
        (pool.work / "1.0.go").touch()
        wait_for(lambda: record.stat().st_mtime_ns != written_ns, "an attempt")
        assert pool.states() == {"1.0": RUNNING}

        resource.prlimit(shepherd, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        pool.croft("wait", "1.0")
        assert [(ad["ExitCode"], ad["NumJobStarts"]) for ad in pool.history()] == [(0, 1)]


def test_events_wait_for_room_in_their_log(tmp_path, mount):
    disk = mount(tmp_path / "home")
    log = disk.directory / "job.log"
    with Pool(tmp_path) as pool:
        disk.fill(leaving=4096)  # for a part of the text
        pool.submit(TRIVIAL + f"requirements = false\nlog = {log}\nqueue 100")
        wait_for(lambda: "events for this log wait for room" in log_of(pool, "Agent"))
        pool.crash_and_restart("agent")
        pool.croft("rm", 1)
        pool.submit(TRIVIAL + "log = other.log\nqueue")
        pool.croft("wait", "other.log")
        assert log.read_text() == ""

        disk.clear()
        wait_for(lambda: events(log) == {f"1.{n}": [SUBMIT, ABORTED] for n in range(100)})


def test_events_wait_for_room_for_the_agents_state(tmp_path):
    with Pool(tmp_path) as pool:
        draft = pool.directory / "spool" / "agent.state.new"
        draft.symlink_to("/dev/full")
        pool.croft("wait", pool.submit(TRIVIAL + "log = job.log\nqueue"))
        wait_for(lambda: "all events wait for room" in log_of(pool, "Agent"))
        pool.crash_and_restart("agent")
        assert not events(pool.work / "job.log")

        draft.unlink()
        pool.croft("wait", "job.log")
        assert events(pool.work / "job.log") == {"1.0": [SUBMIT, EXECUTE, TERMINATED]}


def test_the_oldest_history_goes(tmp_path):
    def kept():
        return [int(proc) for proc in pool.croft("history", "-af", "ProcId").stdout.split()]

    limit = "MAX_HISTORY_LOG = 1 Mb\nMAX_HISTORY_ROTATIONS = 1\n"
    with Pool(tmp_path, limit + "ENABLE_HISTORY_ROTATION = false") as pool:
        pool.croft("rm", pool.submit(WAITING + "queue 6000"))  # more than one step trims
        assert pool.rows("history", "1.0", "-af", "ProcId") == ["0"]
        pool.configure(limit)
        pool.croft("reconfig")
        least_ad, most_ad = 512, 8192
        wait_for(lambda: len(kept()) < 2 * MIB / least_ad)
        latest = kept()
        assert len(latest) > 2 * MIB / most_ad and latest == list(range(5999, 5999 - len(latest), -1))

        data = pool.directory / "spool" / "queue" / "data.mdb"
        size = data.stat().st_size
        for _ in range(3):
            pool.croft("rm", pool.submit(WAITING + "queue 1000"))
        wait_for(lambda: not pool.history(2, "-attributes", "ProcId"))
        assert data.stat().st_size == size


def test_events_that_no_agent_fetches_are_dropped_with_a_warning(tmp_path):
    with Pool(tmp_path) as pool:
        pool.crash("agent")
        pool.submit(TRIVIAL + "requirements = false\nlog = old.log\nqueue 1200")
        pool.configure("MAX_EVENT_AGE = 1")
        pool.croft("reconfig")
        wait_for(lambda: "1200 events will never reach their logs" in log_of(pool))
        pool.configure("")
        pool.croft("reconfig")
        pool.up()
        pool.submit(TRIVIAL + "log = new.log\nqueue")
        pool.croft("wait", "new.log")
        assert not events(pool.work / "old.log")


def test_a_backup_of_a_busy_pool_is_restored(tmp_path):
    backup = tmp_path / "backups" / "monday"
    with Pool(tmp_path) as pool:
        pool.croft("wait", pool.submit(TRIVIAL + "queue"))
        pool.submit(WAITING + "log = job.log\nqueue 3")
        pool.croft("data", "add", "file", "--size", 7, "--machine", "node")
        pool.submit(TRIVIAL + "queue 40")
        pool.croft("backup", backup)
        assert "holds a queue already" in pool.croft("backup", backup, status=1).stderr
        assert [(path.name, path.stat().st_mode & 0o777) for path in backup.iterdir()] == [
            ("data.mdb", 0o600)
        ]
        pool.submit(WAITING + "log = later.log\nqueue 50")  # The agent gets ahead of the backup.
        wait_for(lambda: len(events(pool.work / "later.log")) == 50)
        pool.down()

        shutil.rmtree(pool.directory / "spool" / "queue")
        shutil.copytree(backup, pool.directory / "spool" / "queue")
        pool.up()
        pool.croft("release", 2)
        pool.wait_until_empty()
        expected = ["1.0", "2.0", "2.1", "2.2", *(f"3.{n}" for n in range(40))]
        done = pool.history("-constraint", "ExitCode == 0", "-attributes", "ClusterId,ProcId")
        assert sorted(map(job_id, done)) == sorted(expected)
        assert "node" in pool.croft("data", "where", "file").stdout
        wait_for(lambda: [log[-1] for log in events(pool.work / "job.log").values()] == [TERMINATED] * 3)


def test_a_backup_that_fails_leaves_nothing(tmp_path, mount):
    disk = mount(tmp_path / "tape", mib=1)
    with Pool(tmp_path) as pool:
        pool.submit(TRIVIAL + "requirements = false\n" + padded(100) + "queue 20")
        assert "No space left" in pool.croft("backup", disk.directory, status=1).stderr
        assert not any(disk.directory.iterdir())
        assert set(pool.states().values()) == {IDLE}


@needs_root
def test_only_an_administrator_makes_a_backup():
    with SystemPool() as pool:
        ann = pool.add_user(ANN, pool.manager)
        ann.submit(WAITING + "queue")
        assert "only an administrator may copy the queue" in ann.refused("backup", "mine")
        assert not (ann.home / "mine").exists()
        User(pool.manager, SERVICE).croft("backup", "copy")
        desk = pool.add_host("desk.test", "SCHEDD", start=False)
        assert "kept on the negotiator's host" in desk.root.refused("backup", "copy")

        pool.manager.stop()
        (pool.manager.directory / "spool" / "queue" / "lock.mdb").unlink()  # as after a restore
        pool.root.croft("backup", "copy")
        pool.manager.start()
        assert len(ann.ads("q")) == 1
