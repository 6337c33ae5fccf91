"""A pool of many hosts: who gets in, what each may do, and what keeps it running."""

import socket
import ssl
import struct
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from pool import HELD, Pool, wait_for
from system_pool import ANN, BOB, SERVICE, SystemPool, User, free_port, needs_root, write_private
from test_negotiator_daemon import ALL_JOBS, ALL_SLOTS, FAILURE, GREETING, MACHINE, PAGE, SLOT
from test_negotiator_daemon import DONE, NEW_CLUSTER, WELCOME, Peer, field, frame, parse

pytestmark = needs_root

WANT_EVENTS, RECONFIG, HARVEST, IMPORT, UNLIST = 17, 24, 25, 26, 27
HELD_JOB = "executable = /bin/true\nhold = true\n"
GROUPS = f"""
    GROUP_NAMES = physics, physics.open, physics.inner, anybody
    GROUP_USERS_physics = {BOB[:2]}*
    GROUP_USERS_physics.open = {ANN}"""


class Remote(Peer):
    """A peer that speaks through OpenSSL's own client."""

    def __init__(self, client):
        self.client, self.input = client, client.stdout

    def write(self, data):
        self.client.stdin.write(data)
        self.client.stdin.flush()

    def send(self, *payloads):
        self.write(b"".join(map(frame, payloads)))

    def join(self, arrival):
        assert self.ask(arrival) == (WELCOME, b"")

    def refusal(self, *payloads):
        self.send(*payloads)
        kind, body = self.reply()
        assert kind == FAILURE
        return next(parse(body))[1].decode()

    def last_words(self):
        """The refusal with which the connection ends."""
        text = self.refusal()
        assert self.reply() is None
        return text


@contextmanager
def dial(pool, token, greeting=GREETING, answer=GREETING):
    label, _, key = token.strip().rpartition(":")
    command = ["openssl", "s_client", "-quiet", "-connect", pool.address]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "-psk_identity", label, "-psk", key], **pipes) as client:
        try:
            peer = Remote(client)
            with suppress(BrokenPipeError):
                peer.send(greeting)
            assert peer.frame() == answer
            yield peer
        finally:
            client.kill()
            with suppress(BrokenPipeError):
                client.stdin.close()


def connect(pool):
    host, port = pool.address.split(":")
    return socket.create_connection((host, int(port)), timeout=120)


def await_log(host, name, text):
    wait_for(lambda: text in host.log(name), f"{text!r} in {name}")


def machine(name, slot=None, host=None):
    ad = f'Cpus = 1\nMachine = "{host or name}"\nName = "{slot or "slot1@" + name}"\n'
    return field(MACHINE, field(1, name.encode()) + field(2, ad.encode()))


def harvest(name):
    file = field(1, name.encode()) + field(2, b"/data/f") + field(3, 10)
    return field(HARVEST, field(1, file) + field(2, 0) + field(3) + field(4))


def tcp_sockets(pid):
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    inodes = {f"socket:[{line.split()[9]}]" for line in tables.splitlines()}
    return [fd for fd in Path(f"/proc/{pid}/fd").iterdir() if str(fd.readlink()) in inodes]


@pytest.fixture(scope="module")
def site():
    """One pool for the tests that leave it as it was, apart from jobs on hold and tokens."""
    with SystemPool(GROUPS) as pool:
        pool.desk = pool.add_host("desk.test", "SCHEDD", start=False)
        pool.ann, pool.bob = pool.add_user(ANN, pool.desk), pool.add_user(BOB, pool.manager)
        yield pool


def with_token(pool, text):
    """What makes Ann's command use another token."""
    path = pool.ann.home / "other.token"
    write_private(path, text, ANN)
    return {"_CONDOR_USER_TOKEN_FILE": path}


# Keys


def test_no_key(site):
    said = User(site.desk, "nobody").refused("q")
    assert "wants a token" in said and "nobody/.croft/token" in said

    with connect(site) as plain, suppress(ConnectionResetError):
        plain.sendall(frame(GREETING) + frame(ALL_JOBS))
        assert GREETING not in plain.makefile("rb").read()
    with pytest.raises(ssl.SSLError), connect(site) as keyless:
        ssl._create_unverified_context().wrap_socket(keyless)
    await_log(site.manager, "NegotiatorLog", "turned away 127.0.0.1: it shows no token")


def test_a_system_pool_that_is_down_points_to_its_master(site):
    idle = site.add_host("idle.test", "NEGOTIATOR", start=False)
    assert "no negotiator answers: start croft-master here" in idle.root.refused("status")


def test_wrong_key(site):
    token = site.token("user", ANN)
    assert site.ann.croft("status", **with_token(site, token))
    other_key = token[:-65] + "0" * 64
    for forged in (other_key, token.replace(":user:", ":administrator:"), token.replace(ANN, BOB)):
        assert "the token's key is wrong" in site.ann.refused("q", **with_token(site, forged))
    await_log(site.manager, "NegotiatorLog", f"it lacks the key of administrator {ANN}")


def test_a_token_file_must_be_private_and_well_formed(site):
    token = site.token("user", ANN)
    too_new = token.replace("croft1", "croft2")
    for text, cause in (("hello", "is not a token"), (too_new, "format croft2")):
        said = site.ann.refused("q", **with_token(site, text))
        assert "other.token:1: " in said and cause in said
    path = site.ann.home / "open.token"
    path.write_text(token)
    assert "open to every user" in site.ann.refused("q", _CONDOR_USER_TOKEN_FILE=path)


def test_tokens_are_made_by_whoever_has_the_secret(site):
    assert "secret: Permission denied" in site.bob.refused("token", "create", "administrator", BOB)
    assert "negotiator's host" in site.desk.root.refused("token", "list")
    for wrong in (["create", "king", "x"], ["create", "user", "a:b"], ["revoke"], []):
        site.root.croft("token", *wrong, status=2)
    assert "no token in force" in site.root.refused("token", "revoke", "stranger")

    for status in (0, 1):
        site.root.croft("token", "create", "user", "once", "--output", "once.token", status=status)
    path = site.root.home / "once.token"
    assert path.stat().st_mode & 0o777 == 0o600
    listed = [row for row in site.root.ads("token", "list") if row["name"] == "once"]
    assert listed == [{"id": path.read_text().split(":")[3], "role": "user", "name": "once"}]


def test_revoked_key():
    with SystemPool() as pool:
        token, spared = pool.token("machine", "n1.test"), pool.token("machine", "n2.test")
        notice = f"token {token.split(':')[3]} has been revoked"
        with dial(pool, token) as n1, dial(pool, spared) as n2:
            n1.join(machine("n1.test"))
            n2.join(machine("n2.test"))
            pool.await_machines("n1.test", "n2.test")
            pool.root.croft("token", "revoke", "n1.test")
            assert n1.last_words() == notice
            assert pool.machines() == ["n2.test"]

        pool.manager.stop()
        pool.manager.start()
        with dial(pool, token, answer=f"croft refuses: {notice}".encode()), dial(pool, spared):
            pass


def test_an_impostor_negotiator_is_told_nothing(site, tmp_path):
    pem = tmp_path / "impostor.pem"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=127.0.0.1".split()
    subprocess.run([*make, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    heard = []

    def pretend(server):
        with suppress(OSError), context.wrap_socket(server.accept()[0], server_side=True) as victim:
            victim.sendall(frame(GREETING))
            heard.append(victim.recv(100))

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=pretend, args=[server], daemon=True)
        thread.start()
        said = site.ann.refused("q", _CONDOR_CONDOR_HOST=f"127.0.0.1:{server.getsockname()[1]}")
        thread.join()
    assert "it is not this pool's negotiator" in said and not any(heard)


def test_another_version_is_refused_by_name(site):
    with dial(site, site.token("user", ANN), greeting=b"croft protocol 9") as peer:
        assert peer.reply() is None
    await_log(site.manager, "NegotiatorLog", "speaks version 9 of the protocol, and this one 1")


# Roles


@pytest.mark.parametrize(
    "command", ["drain n1.test", "reconfig", "userprio -setfactor x 2", "quota set physics 5"]
)
def test_wrong_role(site, command):
    as_machine = with_token(site, site.token("machine", "n1.test"))
    for user, variables in ((site.ann, {}), (site.bob, {}), (site.ann, as_machine)):
        assert "only an administrator may" in user.refused(*command.split(), **variables)


def test_a_machine_is_no_user_and_a_user_no_machine(site):
    as_machine = with_token(site, site.token("machine", ANN))
    site.ann.croft("status", **as_machine)
    job = site.ann.job_file(HELD_JOB + "queue")
    for command in (["q"], ["history"], ["userprio"], ["rm", "-all"], ["submit", job]):
        assert "a machine may not" in site.ann.refused(*command, **as_machine)
    with dial(site, site.token("user", "n1.test")) as user:
        assert "may add a machine" in user.refusal(machine("n1.test"))
        assert "only a machine may" in user.refusal(harvest("f"))
    with dial(site, site.token("machine", ANN)) as namesake:
        assert "a machine may not read" in namesake.refusal(field(WANT_EVENTS, 0))


@pytest.mark.parametrize("role", ["user", "machine"])
def test_the_catalogue_is_the_administrators(site, role):
    an_import = field(IMPORT, field(2, b"site") + field(3, 1) + field(4, 1))
    an_edit = field(UNLIST, field(2) + field(3, b"n2.test"))
    with dial(site, site.token(role, "n1.test")) as peer:
        for change in (an_import, an_edit):
            assert peer.refusal(change) == "only an administrator may change the catalogue"


def test_an_administrators_token_works_from_afar(site):
    cluster = site.bob.submit(HELD_JOB + "accounting_group = anybody\nqueue")
    as_administrator = with_token(site, site.token("administrator", "boss"))
    site.ann.croft("rm", cluster, **as_administrator)
    assert "(by user boss)" in site.bob.ads("history", cluster)[0]["RemoveReason"]


def test_a_machine_cannot_speak_for_another(site):
    first, second = (site.token("machine", name) for name in ("n1.test", "n2.test"))
    with dial(site, first) as n1, dial(site, second) as n2:
        n1.join(machine("n1.test"))
        site.await_machines("n1.test")
        for lie in (
            machine("n1.test"),
            machine("n2.test@n1.test", "slot1@n2.test", "n2.test"),
            machine("n2.test", slot="slot1@n1.test"),
            machine("n2.test", host="n1.test"),
        ):
            assert "n2.test cannot speak for" in n2.refusal(lie)
        n2.join(machine("second@n2.test", host="n2.test"))
        for lie in ('"n1.test"', 'time() > 0 ? "n1.test" : "n2.test"'):
            slot = f'Machine = {lie}\nName = "slot2@second@n2.test"\n'
            assert "n2.test cannot speak for" in n2.refusal(field(SLOT, slot.encode()))
        enrolment = field(1, 1) + field(2, b"startd@n1.test") + field(3, 1) + field(4, 0)
        assert "only an administrator may" in n2.refusal(field(RECONFIG, enrolment))
        assert n2.ask(harvest("found")) == (DONE, b"")
        where = site.ann.croft("data", "where", "found").stdout
        assert "n2.test" in where and "n1.test" not in where
        assert n1.ask(ALL_SLOTS)[0] == PAGE
        slots = site.root.croft("status", "-af", "Name").stdout.split()
        assert slots == ["slot1@n1.test", "slot1@second@n2.test"]


def test_a_startd_with_anothers_token_does_not_start(site):
    node = site.add_host("n3.test", "STARTD", start=False)
    write_private(node.token_file, site.token("machine", "n4.test"), SERVICE)
    said = node.root.run("croft-startd", status=1).stderr
    assert "for the machine n4.test, but the startd needs one for the machine n3.test" in said


# Jobs


def test_a_forged_owner(site):
    for user, victim in ((site.ann, BOB), (site.bob, ANN)):
        for lines in (f'+Owner = "{victim}"\nqueue', f'queue\n+Owner = "{victim}"\nqueue'):
            said = user.refused("submit", user.job_file(HELD_JOB + lines))
            assert f"you are {user.login} to this pool, and cannot submit as {victim}" in said


def test_the_systems_attributes_cannot_be_set(site):
    lies = "User ClaimedSlot RemoteHost ExitCode Locality DataBytesOnMachine LocalDataFiles"
    lies += " RemoteWallClockTime"
    lines = "".join(f"+{name} = $(Process) + 7\n" for name in lies.split())
    done = site.ann.croft("submit", "-terse", site.ann.job_file(f"{HELD_JOB}{lines}queue 2"))
    for number, name in enumerate(lies.split(), 3):
        assert f"job.sub:{number}: warning: only the pool sets {name}," in done.stderr
    jobs = site.ann.ads("q", done.stdout.split(".")[0])
    assert len(jobs) == 2
    for job in jobs:
        assert {name: job[name] for name in lies.split() if name in job} == {
            "User": f"{ANN}@test",
            "RemoteWallClockTime": 0,
        }


def test_condor_q_lists_ones_own_jobs(site):
    (site.bin / "condor_q").symlink_to("croft")
    cluster = site.ann.submit(HELD_JOB + "queue")
    only = "-constraint", f"ClusterId == {cluster}", "-af", "Owner"
    assert site.bob.run("condor_q", *only).stdout == ""
    for user, *more in [site.ann], [site.root], [site.bob, "-allusers"], [site.bob, cluster]:
        assert user.run("condor_q", *more, *only).stdout == f"{ANN}\n"


def test_anothers_job(site):
    cluster = site.ann.submit(HELD_JOB + "environment = PASSWORD=sesame\nqueue")
    for verb in ("rm", "hold", "release"):
        assert "belongs to another user" in site.bob.refused(verb, f"{cluster}.0")
    assert site.bob.ads("q", cluster)[0]["JobStatus"] == HELD

    own = site.bob.submit(HELD_JOB + "queue")
    assert f"Job {cluster}.0 belongs to another user" in site.bob.refused("rm", ANN)
    assert site.bob.croft("rm", "-all").stderr == ""
    assert [ad["ClusterId"] for ad in site.bob.ads("q", cluster, own)] == [cluster]

    guess = ["-constraint", 'regexp("sesame", Environment)']
    assert "belongs to" not in site.bob.refused("rm", *guess)
    for listing in ("q", "history"):
        for reader, sees in ((site.ann, True), (site.root, True), (site.bob, False)):
            assert ("sesame" in reader.croft(listing, "-long", cluster).stdout) == sees
            assert len(reader.ads(listing, *guess)) == sees
        if listing == "q":
            site.ann.croft("rm", cluster)


@pytest.mark.parametrize(
    "line, refusal",
    [
        ("accounting_group = anybody", None),
        ("accounting_group = physics.open", None),
        ("nice_user = true", None),
        ("accounting_group = physics", "may not use the accounting group physics (GROUP_USERS_physics)"),
        ("accounting_group = PHYSICS.inner", "(GROUP_USERS_physics)"),
        ('+AcctGroup = "physics"', "(GROUP_USERS_physics)"),
        (f'+AccountingGroup = strcat("physics.", "{ANN}")', "(GROUP_USERS_physics)"),
        ("accounting_group = physics.unheard", "has no accounting group physics.unheard"),
        (f"accounting_group_user = {BOB}", f'cannot have jobs charged to "{BOB}"'),
        (f'+AccountingGroup = "anybody.{BOB}@.{ANN}"', "cannot have jobs charged to"),
    ],
)
def test_whom_a_job_is_charged_to(site, line, refusal):
    job = site.ann.job_file(f"{HELD_JOB}queue\n{line}\nqueue")
    assert (refusal or "") in site.ann.croft("submit", job, status=1 if refusal else 0).stderr


def test_an_account_cannot_change_after_it_is_checked(site):
    site.bob.submit(HELD_JOB + "accounting_group = physics.inner\nqueue")
    sly = f'+AccountingGroup = JobStatus == 5 ? "{ANN}" : "{BOB}"'
    assert site.ann.ads("q", site.ann.submit(f"{HELD_JOB}{sly}\nqueue"))[0]["AccountingGroup"] == ANN


# Lists and limits


@pytest.mark.parametrize(
    "lists, ann, bob, node",
    [
        ("ALLOW_WRITE = 127.0.0.0/8", "writes", "writes", "joins"),
        (f"ALLOW_WRITE = {ANN}@test/127.*\nALLOW_DAEMON = condor@*/*.test", "writes", "reads", "joins"),
        ("ALLOW_WRITE = *.test\nALLOW_DAEMON = n2.test", "reads", "writes", "ALLOW_DAEMON"),
        ("DENY_ADVERTISE_STARTD = n1.*", "writes", "writes", "DENY_ADVERTISE_STARTD"),
        (f"DENY_READ = {ANN}@*, n1.test\nDENY_WRITE = */manager.*", "DENY_READ", "reads", "DENY_READ"),
        ("ALLOW_READ = 127.9.0.0/255.255.0.0", "ALLOW_READ", "ALLOW_READ", "ALLOW_READ"),
    ],
)
def test_access_lists(lists, ann, bob, node):
    with SystemPool(lists) as pool:
        desk = pool.add_host("desk.test", "SCHEDD", start=False)
        for user, lot in ((pool.add_user(ANN, desk), ann), (pool.add_user(BOB, pool.manager), bob)):
            said = user.croft("submit", user.job_file(HELD_JOB + "queue"), status=lot != "writes").stderr
            if lot == "reads":
                assert "may only read" in said and user.croft("q")
            elif lot != "writes":
                assert f"{lot} shuts out {user.login}@test" in said
        refusal = f"croft refuses: {node} shuts out condor@test at 127.0.0.1".encode()
        answer = GREETING if node == "joins" else refusal
        with dial(pool, pool.token("machine", "n1.test"), answer=answer):
            pass


def test_new_lists_bind_those_who_are_inside():
    with SystemPool() as pool, dial(pool, pool.token("user", ANN)) as ann:
        pool.manager.configure(f"DENY_READ = {ANN}@*")
        pool.root.croft("reconfig")
        assert ann.last_words() == f"DENY_READ shuts out {ANN}@test at 127.0.0.1"


def test_a_user_who_dawdles_cannot_prevent_a_reconfiguration(site):
    with dial(site, site.token("user", ANN)) as ann:
        ann.stage("never")
        site.root.croft("reconfig", "-timeout", 1)
        assert "nothing was queued, so submit again" in ann.last_words()


def test_no_security_setting_is_ignored_in_silence():
    lines = {
        "SEC_DEFAULT_ENCRYPTION = NEVER": "SEC_DEFAULT_ENCRYPTION has no effect",
        "ALLOW_NEGOTIATOR = $(CONDOR_HOST)": "ALLOW_NEGOTIATOR has no effect",
        "SCHEDD.DENY_WRITE = *": "SCHEDD.DENY_WRITE has no effect",
        "DENY_WRITE = bad.test": 'DENY_WRITE: "bad.test" matches no user on another host',
        "DENY_READ = +netgroup": 'DENY_READ: "+netgroup" is not of the form',
        "ALLOW_ADMINISTRATOR = boss@*": "ALLOW_ADMINISTRATOR does not bind root",
    }
    config = "\n".join([*lines, "ALLOW_PSLOT_PREEMPTION = true", "ALLOW_READ = *"])
    with SystemPool(config) as pool:
        log = pool.manager.log("NegotiatorLog")
        assert log.count("warning") == len(lines)
        for number, warning in enumerate(lines.values(), 1):
            assert f"local:{number}: {warning}" in log
        desk = pool.add_host("desk.test", "SCHEDD SHARED_PORT", "ALLOW_WRITE = *")
        assert "local:1: ALLOW_WRITE has no effect on this host" in desk.log("MasterLog")
        assert "DAEMON_LIST: croft has no SHARED_PORT" in desk.log("MasterLog")


def test_an_oversized_frame(site):
    with dial(site, site.token("user", ANN)) as peer:
        peer.write(frame(ALL_SLOTS) + struct.pack(">I", 2**24 + 1))
        assert peer.reply()[0] == PAGE
        assert peer.last_words() == "a message of 16777217 bytes is too large: the limit is 16 MiB"


def test_a_large_submission_and_listing_cross_tls_whole(site):
    padding = "x" * 500_000
    cluster = site.ann.submit(f'{HELD_JOB}+Padding = "$(Process){padding}"\nqueue 6')
    assert [job["Padding"] for job in site.ann.ads("q", cluster)] == [f"{n}{padding}" for n in range(6)]
    site.ann.croft("rm", cluster)


def test_too_many_connections():
    with SystemPool("MAX_CONNECTIONS = 3\nMAX_CONNECTIONS_PER_USER = 2") as pool, ExitStack() as held:
        desk = pool.add_host("desk.test", "SCHEDD", start=False)
        ann, bob = pool.add_user(ANN, desk), pool.add_user(BOB, pool.manager)
        for _ in range(2):
            held.enter_context(dial(pool, ann.token_file.read_text()))
        assert f"{ANN} has 2 connections already (MAX_CONNECTIONS_PER_USER)" in ann.refused("q")
        with dial(pool, pool.token("machine", "n1.test")):
            assert "has 3 connections already (MAX_CONNECTIONS)" in bob.refused("q")
            pool.root.croft("q")
        held.close()
        wait_for(lambda: len(tcp_sockets(pool.manager.pid("negotiator"))) == 1, "only the listener")
        ann.croft("q")


def test_a_negotiator_short_of_descriptors_still_serves():
    """Of 72 it keeps 64 for itself, and the rest are for two handshakes and six peers."""
    with SystemPool(enter=["prlimit", "--nofile=72"]) as pool, ExitStack() as held:
        ann = pool.add_user(ANN, pool.add_host("desk.test", "SCHEDD", start=False))
        for _ in range(100):
            held.enter_context(connect(pool))
        await_log(pool.manager, "NegotiatorLog", "too many others wait to show a token")
        for _ in range(6):
            peer = held.enter_context(dial(pool, ann.token_file.read_text()))
        assert "has 6 connections already (its limit on open files)" in ann.refused("q")
        assert peer.ask(ALL_JOBS)[0] == PAGE
        pool.root.croft("q")


def test_the_silent_and_the_slow_hold_nobody_up_and_are_dropped():
    with SystemPool("CONNECTION_TIMEOUT = 4") as pool, ExitStack() as held:
        ann = pool.add_user(ANN, pool.add_host("desk.test", "SCHEDD", start=False))
        idle, slow = (held.enter_context(dial(pool, ann.token_file.read_text())) for _ in range(2))
        slow.write(frame(ALL_JOBS)[:-1])
        silent = [held.enter_context(connect(pool)) for _ in range(200)]
        ann.croft("q")
        assert all(stranger.recv(1) == b"" for stranger in silent)
        assert slow.last_words() == "a message took longer than CONNECTION_TIMEOUT to arrive"
        assert idle.ask(field(NEW_CLUSTER))[0] != FAILURE
        assert 0 < pool.manager.log("NegotiatorLog").count("too slow to show a token") <= 120


# Hosts


def test_a_personal_pool_stays_private_whatever_the_site_says(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    site = f"CONDOR_HOST = {address}\nNEGOTIATOR.NEGOTIATOR_LISTEN = {address}\nCONDOR_IDS = {SERVICE}"
    with Pool(tmp_path, site) as pool:
        assert not tcp_sockets(pool.pid("negotiator"))
        socket_file = (pool.directory / "run" / "negotiator.sock").stat()
        assert (socket_file.st_uid, socket_file.st_mode & 0o777) == (0, 0o600)
        assert "takes no tokens" in pool.croft("token", "list", status=1).stderr


def test_root_keeps_off_the_network(site):
    host = site.add_host("careless.test", "NEGOTIATOR", "CONDOR_IDS =", start=False)
    assert "will not use the network as root" in host.root.run("croft-negotiator", status=1).stderr
    assert "CONDOR_IDS must name" in host.root.run("croft-master", status=1).stderr
    host.configure("CONDOR_IDS = 0.0")
    assert "local:1: CONDOR_IDS must not be root" in host.root.run("croft-negotiator", status=1).stderr


def test_a_daemon_stays_alert_while_its_negotiator_is_silent(site):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        config = f"CONDOR_HOST = localhost:{mute.getsockname()[1]}\nCONNECTION_TIMEOUT = 3600"
        host = site.add_host("lonely.test", "DEFRAG", config)
        with mute.accept()[0]:
            host.stop()
    assert "stopping on SIGTERM" in host.log("DefragLog")
    assert "does not answer" not in host.log("DefragLog")
