"""The live view of a real pool: its server, metrics and JSON, and its dashboard in Chromium."""

import getpass
import json
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest

from harness import ROOT, croft
from pool import Pool, wait_for

SECRET = "hunter2"
MARKUP = "</script><img src=x onerror=alert(1)>&amp;"
LISTS = "groups submitters racks machines holds waiting held locality".split()
POLICY = """NETWORK_HOSTNAME = node.test
NUM_CPUS = 8
Rack = "r1"
STARTD_ATTRS = Rack
WEB_ALIASES = farm.test, other.test
GROUP_NAMES = small, small.tiny
GROUP_QUOTA_small = 2
GROUP_ACCEPT_SURPLUS_small = true
"""


class WebPool(Pool):
    def up(self, **options):
        done = croft("up", "--web", self.directory, **options)
        if found := re.search(r"live view is at (http://127\.0\.0\.1:(\d+)/)\n", done.stdout):
            self.url, self.port = found[1], int(found[2])
        return done

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=120)

    def get(self, path, method="GET", status=200, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method, path, headers=headers)
        reply = connection.getresponse()
        reply.text = reply.read().decode()
        assert reply.status == status, reply.text
        return reply

    def api(self, path):
        return json.loads(self.get(f"/api/v1/{path}").text)

    def column(self, name, *keys):
        return [tuple(item[key] for key in keys) for item in self.api(name)["items"]]

    def exchange(self, request):
        with self.connect() as connection:
            connection.sendall(request)
            return connection.makefile("rb").read()


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """Five small jobs run, and three cores are held for a big one. A second machine is drained."""
    with WebPool(tmp_path_factory.mktemp("web"), POLICY) as pool:
        private = f"environment = TOKEN={SECRET}\n"
        pool.submit_gated(f'{private}accounting_group = small\nrank = Machine == "node.test"', count=10)
        pool.await_runs(*(f"1.{proc}" for proc in range(8)))
        private += f"executable = /bin/true\narguments = {SECRET}\n"
        pool.submit(f"{private}request_cpus = 8\nqueue")
        pool.submit(f'{private}requirements = Machine == "{SECRET}" || Rack == Arguments\nqueue 3')
        pool.submit(f"{private}periodic_hold = true\nperiodic_hold_reason = Environment\nqueue")
        wait_for(lambda: pool.status("-constraint", "HeldCpus == 8"), "a hold")
        pool.let_go("1.0", "1.1", "1.2")

        rack = f'Rack = "{MARKUP}"\nSTARTD_ATTRS = Rack\n'
        pool.add_node("spare.test", f"NUM_CPUS = 2\nSTART = false\n{rack}").start()
        wait_for(lambda: pool.status("-constraint", 'Machine == "spare.test"'), "the second machine")
        pool.croft("drain", "--reason", MARKUP, "spare.test")
        assert SECRET in pool.q(4)[0]["HoldReason"]
        yield pool


def is_served(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_api_and_the_metrics_tell_of_the_pool(pool):
    whole, me = pool.api("pool"), getpass.getuser()
    assert whole["jobs"] == {"waiting": 6, "running": 5, "held": 1, "ending": 0}
    assert (whole["cores"], whole["busy_cores"], whole["idle_cores"]["held"]) == (10, 5, 5)
    assert pool.column("groups", "name", "quota", "in_use") == [
        ("<none>", 10, 5), ("small", 2, 5), ("small.tiny", 0, 0)]
    assert pool.column("submitters", "name", "running_jobs") == sorted([(me, 0), (f"small.{me}", 5)])
    assert pool.column("racks", "name", "cores") == [("r1", 8), (MARKUP, 2)]
    assert pool.column("holds", "machine", "job", "cores", "gathered_cores") == [
        ("node.test", "2.0", 8, 3)]
    assert pool.column("waiting", "job", "jobs", "reasons") == [
        ("3.0", 3, ["requirements"]), ("1.8", 2, ["kept"]), ("2.0", 1, ["gathering"])]
    assert pool.column("held", "job", "owner", "reason", "jobs") == [("4.0", me, "job_policy", 1)]
    assert sum(starts["machine"] for (starts,) in pool.column("locality", "starts")) == 8

    first, second = pool.api("machines?limit=1"), pool.api("machines?offset=1")
    assert (first["total"], first["next"], second["next"]) == (2, 1, None)
    assert [machine["state"] for machine in first["items"] + second["items"]] == ["ready", "draining"]
    assert pool.api("machines?offset=2147483647")["items"] == []

    metrics = pool.get("/metrics").text
    promtool = shutil.which("promtool") or ROOT / "build-promtool" / "promtool"  # from ./dev test
    checked = subprocess.run(
        [promtool, "check", "metrics"], input=metrics, text=True, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert {
        "croft_busy_cores 5",
        'croft_idle_cores{cause="held"} 5',
        'croft_machines{state="draining"} 1',
        'croft_waiting_jobs{reason="requirements"} 3',
        'croft_group_in_use{group="small"} 5',
        f'croft_rack_cores{{rack="{MARKUP}"}} 2',
        f"croft_memory_bytes {2 * 16384 * 2**20}",
        "croft_holds 1",
        "croft_hold_gathered_cores 3",
        'croft_recent_starts{level="machine"} 8',
    } <= set(metrics.splitlines())

    assert SECRET in pool.croft("why", "3.0").stdout and SECRET in pool.croft("why", "4.0").stdout
    answers = [pool.api(name) for name in ["pool", *LISTS]]
    assert SECRET not in metrics + json.dumps(answers)

    manual = (ROOT / "docs" / "web.md").read_text()
    fields = {key for answer in answers for row in [answer, *answer.get("items", [])] for key in row}
    names = fields | set(re.findall(r"# TYPE (\w+)", metrics))
    assert {name for name in names if f"`{name}`" not in manual} == set()


def test_the_dashboard_draws_the_pool(pool, browser):
    def show(**view):
        browser.open(pool.url, **view)
        wait_for(lambda: browser.texts("h1"), "the dashboard")

    show()
    assert browser.texts("h1") == ["50.0% of 10 cores busy, and 6 jobs waiting"]
    assert browser.texts(".group .name") == ["The pool", "small", "tiny"]
    widths = browser.each(".group:nth-child(2) :is(.gauge, .beyond, .within)", "node.offsetWidth")
    assert [width / widths[0] for width in widths] == pytest.approx([1, 0.5, 0.2], abs=0.01)
    assert browser.texts(".idleness tbody tr > :not(.prose)") == ["held or draining", "5"]
    assert browser.texts(".machine-map .racks .name") == [MARKUP, "r1"]
    browser.point(".machine-map figure:last-child svg", across=0.1)
    assert browser.texts(".tooltip strong") == ["node.test"]
    assert {"Busy62.5%", "held or draining3 idle"} <= set(browser.texts(".tooltip div"))
    assert browser.texts(".waiting .summary") == [
        "Job 3.0 matches no machine in a pool of 2. cannot start",
        "Job 1.8 waits because the free room is kept for a larger job. ",
        "Job 2.0 waits while room is made for it. ",
    ]
    assert "3 of 8 cores" in browser.texts(".holds td") and MARKUP in browser.texts(".drains td")
    assert browser.texts(".locality tbody tr:first-child td")[:2] == ["8", "100.0%"]
    assert browser.texts(".held td") == ["the job’s own policy", "4.0", "1"]

    assert browser.texts("img") == [] and browser.complaints == []
    assert all(request.startswith(pool.url) for request in browser.requests)
    words = browser.evaluate("document.body.innerText").replace("%", " ").split()
    assert not {"NaN", "undefined", "null", "Infinity", "false"} & set(words)
    show(width=380, scheme="dark")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_server_only_reads_and_only_for_its_own_names(pool):
    page = pool.get("/")
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'sha256-") and "unsafe" not in policy
    assert policy.endswith("connect-src 'self'; frame-ancestors 'none'")
    head = pool.exchange(b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n")
    assert head.endswith(b"\r\n\r\n") and b"Length: %d\r\n" % len(page.text.encode()) in head

    for method in "POST", "PUT", "DELETE", "OPTIONS", "TRACE", "PATCH":
        assert pool.get("/metrics", method, status=405).headers["Allow"] == "GET, HEAD"
    for host in "localhost:1", "[::1]:80", "node.test", "FARM.test:8080", "other.test":
        pool.get("/", Host=host)
    for host in "elsewhere.test", "localhost.elsewhere.test", "127.0.0.1.elsewhere.test", "":
        assert "WEB_ALIASES" in pool.get("/api/v1/pool", status=403, Host=host).text
    assert b" 403 " in pool.exchange(b"GET /metrics HTTP/1.0\r\n\r\n")
    for path in "/api/v1/jobs", "/api/v1/", "/../croft_config", "/metrics/":
        pool.get(path, status=404)
    for query in "limit=0", "limit=1001", "offset=-1", "offset=1x", "limit", "constraint=true":
        pool.get(f"/api/v1/waiting?{query}", status=400)

    assert b" 400 " in pool.exchange(b"nonsense\r\n\r\n")
    assert b" 400 " in pool.exchange(b"GET / HTTP/1.1\r\nHost: localhost\r\nX: " + b"x" * 16400)
    assert b" 413 " in pool.exchange(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
    for _ in range(40):  # more than may be connected, so each must have been let go
        with pool.connect() as impatient:
            impatient.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
    pool.get("/metrics")


def test_slow_clients_are_dropped_and_others_wait_their_turn(tmp_path):
    with WebPool(tmp_path) as pool, ExitStack() as stack:
        slow = [stack.enter_context(pool.connect()) for _ in range(32)]
        slow[0].sendall(b"GET / HTTP/1.1\r\n")
        pool.croft("wait", pool.submit("executable = /bin/true\nqueue"))
        pool.get("/")
        slow[0].setblocking(False)
        assert slow[0].recv(1) == b""  # It had gone by then.
        assert all(connection.recv(1) == b"" for connection in slow[1:])


def test_it_is_off_until_asked_for_and_follows_the_configuration(tmp_path, browser):
    with ExitStack() as stack:
        pool = WebPool(tmp_path)
        assert "live view" not in Pool.up(pool).stdout
        negotiator = pool.pid("negotiator")
        stack.enter_context(pool)
        assert pool.pid("negotiator") == negotiator
        browser.open(pool.url)
        wait_for(lambda: browser.texts("h1") == ["0.0% of 4 cores busy, and nothing waiting"], "a start")
        pool.submit_gated(count=5)
        wait_for(lambda: browser.texts("h1") == ["100.0% of 4 cores busy, and 1 job waiting"], "news")

        setting = pool.directory / "config.d" / "99-web.conf"
        taken = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        refusal = f"WEB_PORT: port {taken} of 127.0.0.1: Address already in use"
        setting.write_text(f"WEB_PORT = {taken}\n")
        assert refusal in pool.croft("reconfig", status=1).stderr
        assert pool.api("pool")["cores"] == 4
        assert refusal in WebPool(tmp_path, f"WEB_PORT = {taken}", name="second").up(status=1).stderr

        setting.write_text("WEB_PORT = 0\n")
        assert "WEB_PORT is set to 0" in pool.up(status=1).stderr
        pool.croft("reconfig")
        assert not is_served(pool.port)
        wait_for(lambda: browser.texts(".freshness.alarming"), "the page to notice")
