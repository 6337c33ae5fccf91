"""croft-negotiator by itself, spoken to in the bytes of croft.proto."""

import os
import resource
import select
import signal
import socket
import struct
import subprocess
from contextlib import ExitStack
from pathlib import Path

import lmdb
import pytest

from harness import BUILD, croft, environment
from pool import wait_for

NEGOTIATOR = BUILD / "tools" / "croft-negotiator"
GREETING = b"croft protocol 1"
FAILURE, MACHINE, SLOT, WELCOME = 1, 2, 3, 39
NEW_CLUSTER, CLUSTER, JOBS, COMMIT, DONE, QUERY, PAGE = 9, 10, 11, 12, 13, 14, 16


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value=b""):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def frame(payload):
    return struct.pack(">I", len(payload)) + payload


def parse(message):
    """The fields of a message, as (number, value)."""
    rest = iter(message)

    def number(first):
        return first if first < 128 else first & 127 | number(next(rest)) << 7

    for first in rest:
        tag, value = number(first), number(next(rest))
        yield tag >> 3, bytes(next(rest) for _ in range(value)) if tag & 7 else value


ALL_JOBS = field(QUERY, field(1, 0) + field(2))
ALL_SLOTS = field(QUERY, field(1, 2) + field(2))


class Peer:
    def __init__(self, directory, greeting=GREETING, awaits_greeting=True):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(120)
        # By a relative path, since the absolute one may be too long for an address.
        self.socket.connect(os.path.relpath(directory / "run" / "negotiator.sock"))
        self.input = self.socket.makefile("rb")
        self.send(greeting)
        assert not awaits_greeting or self.frame() == GREETING

    def send(self, *payloads):
        self.socket.sendall(b"".join(map(frame, payloads)))

    def frame(self):
        header = self.input.read(4)
        return self.input.read(*struct.unpack(">I", header)) if header else None

    def reply(self):
        """The next message's kind and body, or None if the connection has ended."""
        payload = self.frame()
        return payload and next(parse(payload))

    def ask(self, payload):
        self.send(payload)
        return self.reply()

    def stage(self, name, padding=0):
        """Send a job, all but the commit."""
        kind, cluster = self.ask(field(NEW_CLUSTER))
        assert kind == CLUSTER
        shared = f'Cmd = "/bin/{name}"\nPadding = "{"x" * padding}"\nRequirements = true\n'.encode()
        jobs = field(1, cluster) + field(2, shared) + field(3, b"ProcId = 0\n")
        assert self.ask(field(JOBS, jobs)) == (DONE, b"")

    def commands(self):
        """The Cmd of each queued job."""
        kind, page = self.ask(field(QUERY, field(1, 0) + field(2) + field(3, b"Cmd")))
        assert kind == PAGE
        lines = b"".join(ad for number, ad in parse(page) if number == 1).decode().splitlines()
        return [line.split('"')[1] for line in lines if line.startswith("Cmd = ")]


class Site:
    """A configuration in a directory, and the negotiators started on it."""

    def __init__(self, directory, cleanup):
        self.directory, self.cleanup = directory, cleanup
        self.config = directory / "croft_config"
        self.configure("")

    def configure(self, text):
        places = [f"{knob} = {self.directory / knob.lower()}" for knob in ("LOG", "SPOOL", "RUN")]
        self.config.write_text("\n".join([text, *places]))

    def run(self, *arguments, status):
        command = [NEGOTIATOR, "--config", self.config, *arguments]
        done = subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done

    def start(self):
        ready, theirs = os.pipe()
        command = [NEGOTIATOR, "-config", self.config, f"--ready-fd={theirs}"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, env=environment(), pass_fds=[theirs], **pipes)
        self.cleanup.enter_context(self.process)
        self.cleanup.callback(self.process.kill)
        os.close(theirs)
        with open(ready, "rb") as pipe:
            assert len(pipe.read()) == 1, self.process.stderr.read()
        return self.process

    def stop(self):
        self.process.terminate()
        assert self.process.wait(120) == 0, self.log()

    def peer(self, **options):
        peer = Peer(self.directory, **options)
        self.cleanup.enter_context(peer.socket)
        self.cleanup.enter_context(peer.input)
        return peer

    def log(self):
        return (self.directory / "log" / "NegotiatorLog").read_text()


@pytest.fixture
def site(tmp_path, monkeypatch):
    directory = tmp_path / ("deep" * 30)
    directory.mkdir()
    monkeypatch.chdir(directory)
    with ExitStack() as cleanup:
        yield Site(directory, cleanup)


def test_once_ready_it_lets_its_starter_go_and_keeps_its_place(site):
    process = site.start()
    assert process.stdout.read() == process.stderr.read() == b""
    assert Path(f"/proc/{process.pid}/fd/0").readlink() == Path("/dev/null")

    assert f"already running, as pid {process.pid}" in site.run(status=1).stderr
    assert Path("run/negotiator.pid").read_text() == f"{process.pid}\n"
    assert Path("run/negotiator.sock").stat().st_mode & 0o777 == 0o600
    assert site.peer().commands() == []

    site.stop()
    assert list(Path("run").iterdir()) == []
    assert "info: stopping on SIGTERM" in site.log()


def test_faults_at_the_start_go_to_stderr(site):
    assert "Usage: croft-negotiator" in site.run("--help", status=0).stdout
    assert "--help" in site.run("--colour", status=2).stderr
    assert "not an open descriptor" in site.run("--ready-fd", "77", status=2).stderr

    Path("spool/queue").mkdir(parents=True)
    Path("spool/queue/data.mdb").write_text("x" * 10000)
    assert "spool/queue: cannot open the queue" in site.run(status=1).stderr

    site.configure("NEGOTIATOR_INTERVAL = soon")
    assert site.run(status=1).stderr.startswith(f"{site.config}:1: NEGOTIATOR_INTERVAL")


def test_a_tool_says_what_to_try_when_nobody_listens(site):
    assert "croft up" in croft("q", "--config", site.config, status=1).stderr


def test_another_version_is_turned_away(site):
    site.start()
    assert site.peer(greeting=b"croft protocol 2").reply() is None
    site.stop()
    assert "speaks version 2 of the protocol, and this one 1" in site.log()


def test_replies_keep_their_order_and_nonsense_ends_them(site):
    site.start()
    peer = site.peer()
    peer.stage("first")
    peer.send(field(COMMIT), ALL_JOBS, b"\xff\xff", ALL_JOBS)
    replies = list(iter(peer.reply, None))
    assert [kind for kind, _ in replies] == [DONE, PAGE, FAILURE]
    assert b"malformed" in replies[-1][1]
    assert site.peer().commands() == ["/bin/first"]
    site.stop()


def test_a_reply_too_large_for_a_frame_becomes_a_failure(site):
    site.start()
    peer = site.peer()
    slots = [b'Cpus = 1\nName = "slot%d@node"\n' % number for number in (1, 2)]
    padding = b"".join(b'Padding%d = "%s"\n' % (number, b"x" * 3_000_000) for number in range(3))
    machine = field(1, b"node") + field(2, slots[0]) + field(2, slots[1])
    assert peer.ask(field(MACHINE, machine))[0] == WELCOME
    peer.send(*(field(SLOT, slot + padding) for slot in slots))

    kind, body = peer.ask(ALL_SLOTS)
    assert kind == FAILURE and b"too large: the limit is 16 MiB" in body
    assert peer.commands() == []
    site.stop()


def test_what_was_acknowledged_survives_a_kill(site):
    process = site.start()
    peer = site.peer()
    peer.stage("kept")
    assert peer.ask(field(COMMIT)) == (DONE, b"")
    peer.stage("unfinished")
    process.kill()
    process.wait()

    site.start()
    assert site.peer().commands() == ["/bin/kept"]
    site.stop()


def test_a_store_of_another_format_is_refused_by_name(site):
    site.start()
    site.stop()
    data = site.directory / "spool" / "queue" / "data.mdb"
    later = data.read_bytes().replace(b"croft-format1", b"croft-format7")
    data.write_bytes(later)
    said = site.run(status=1).stderr
    assert f"{data.parent}: the queue has format 7, but this croft reads only format 1" in said
    assert data.read_bytes() == later


def test_a_failed_commit_is_never_acknowledged(site):
    process = site.start()
    peer = site.peer()
    peer.stage("kept")
    assert peer.ask(field(COMMIT)) == (DONE, b"")
    peer.stage("lost", padding=600_000)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (400_000, 400_000))
    peer.send(field(COMMIT))
    wait_for(lambda: "cannot write the queue" in site.log())
    kind, cause = site.peer().ask(ALL_JOBS)
    assert kind == FAILURE and b"waits for room on its disk" in cause
    process.terminate()
    assert peer.reply() is None
    assert process.wait(120) == 1

    site.start()
    assert site.peer().commands() == ["/bin/kept"]
    site.stop()


def test_only_an_answer_about_a_durable_job_overtakes_a_commit(site):
    def about(cluster):
        return field(QUERY, field(1, 0) + field(2, field(1, field(1, cluster) + field(2, 0))))

    site.start()
    submitter, early, late, lister = (site.peer() for _ in range(4))
    submitter.stage("durable")
    assert submitter.ask(field(COMMIT)) == (DONE, b"")
    submitter.stage("pending")
    with lmdb.open(str(site.directory / "spool/queue"), max_dbs=99) as store, store.begin(write=True):
        submitter.send(field(COMMIT))
        wait_for(lambda: site.log().count("submitted 1 jobs") == 2)
        late.send(about(2))
        lister.send(ALL_JOBS)
        for _ in range(3):
            assert b"/bin/durable" in early.ask(about(1))[1]
        assert select.select([submitter.socket, late.socket, lister.socket], [], [], 0)[0] == []
    assert submitter.reply() == (DONE, b"")
    assert b"/bin/pending" in late.reply()[1] and b"/bin/pending" in lister.reply()[1]
    site.stop()


def test_a_crowd_of_short_questions_does_not_starve_an_older_peer(site):
    process = site.start()
    regular = site.peer()
    regular.stage("awaited")
    for _ in range(5):  # until it is no longer hurried itself
        assert regular.commands() == []
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
    regular.send(field(COMMIT))
    crowd = [site.peer(awaits_greeting=False) for _ in range(40)]
    for peer in crowd:
        peer.send(ALL_JOBS)
    process.send_signal(signal.SIGCONT)
    assert all(peer.frame() == GREETING for peer in crowd)
    assert b"/bin/awaited" not in crowd[0].reply()[1]
    assert b"/bin/awaited" in crowd[-1].reply()[1]
    site.stop()


def test_a_slot_keeps_its_own_spelling_of_what_another_has_too(site):
    site.start()
    for name, flag in (b"first", b"HasTool"), (b"second", b"HASTOOL"):
        slot = b'Cpus = 1\n%s = true\nName = "%s"\n' % (flag, name)
        assert site.peer().ask(field(MACHINE, field(1, name) + field(2, slot)))[0] == WELCOME
    listing = site.peer().ask(ALL_SLOTS)[1]
    assert listing.count(b"HasTool = true") == listing.count(b"HASTOOL = true") == 1
    site.stop()


def test_a_peer_that_only_asks_holds_nobody_up(site):
    site.start()
    polite, greedy = site.peer(), site.peer()
    polite.stage("large", padding=100_000)
    assert polite.ask(field(COMMIT)) == (DONE, b"")

    # These would be answered with 100 GB. The negotiator stops listening long before.
    greedy.socket.setblocking(False)
    with pytest.raises(BlockingIOError):
        greedy.send(*[ALL_JOBS] * 1_000_000)
    assert polite.commands() == ["/bin/large"]

    greedy.socket.setblocking(True)
    assert all(len(greedy.frame()) > 100_000 for _ in range(50))
    site.stop()
    assert "does not read" not in site.log()
