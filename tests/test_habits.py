"""What HTCondor's users type, and the comforts of a terminal: -format, links, --watch, colour, hints."""

import getpass
import json
import os
import pty
import re
import subprocess
import time

import pytest

from harness import CROFT, ROOT, croft, environment
from pool import IDLE, RUNNING, Pool, wait_for
from real_condor import condor

ME = getpass.getuser()
WAITING = "executable = /bin/true\nrequirements = false\n"
VALUES = r"""
+I = 42
+R = -2.5
+S = "a \"b\""
+B = true
+L = {1, "x"}
+X = I * 2
+Joined = strcat(S, "!")
"""


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """1.0 completed, 1.1 runs on 2 cores, and 2.0 and 2.1 are idle."""
    config = "GROUP_NAMES = physics\nGROUP_QUOTA_physics = 4"
    with Pool(tmp_path_factory.mktemp("habits"), config) as pool:
        pool.submit("executable = /bin/sleep\nrequest_cpus = 2\naccounting_group = physics\n"
                    "queue arguments in 0 600")
        pool.submit(WAITING + VALUES + "queue 2")
        wait_for(lambda: pool.states() == {"1.1": RUNNING, "2.0": IDLE, "2.1": IDLE})
        wait_for(lambda: [slot["Activity"] for slot in pool.status()] == ["Idle", "Busy"])
        yield pool


# What HTCondor 25.7 prints for job 2.0, as the test after the next checks.
PRINTED = [
    (["-format", r"%d.", "ClusterId", "-format", r"%-3d|\n", "ProcId"], "2.0  |\n"),
    (["-f", "%05ld ", "I", "-f", "%#x ", "X", "-f", "%d ", "R", "-f", "%i", "B"], "00042 0x54 -2 1"),
    (["-f", "%6.2f ", "R", "-f", "%g ", "I", "-f", r"%e\t", "I / 8.0"], " -2.50 42 5.250000e+00\t"),
    (["-f", "%s|", "S", "-f", "%.3s|", "Joined"], 'a "b"|a "|'),
    (["-f", "%s|", "X", "-f", "%s|", "I + 1"], "I * 2|"),
    (["-f", "%v|", "X", "-f", "%V|", "S", "-f", "%r|", "X"], r'84|"a \"b\""|I * 2|'),
    (["-f", "<%d>", "S", "-f", "<%3s>", "None", "-f", "<%v>", "None"], "   <undefined>"),
    (["-f", "%v", "L", "-f", r"\n", "None"], '{ 1,"x" }\n'),
    (["-f", "100%% %c", "I"], "100% *"),
    (["-af", "I", "-f", "<%d>", "I", "-af:jl", "R"], "42 <42> ID = 2.0 R = -2.5\n"),
    (["-af:V", "S", "-af:t", "S"], '"a \\"b\\""\ta "b"\n'),
    (["-af:,", "I", "R", "B", "L", "None"], '42, -2.5, true, { 1,"x" }, undefined\n'),
    (["-af:lrng", "X", "S"], '\nX = I * 2\nS = "a \\"b\\""\n'),
    (["-af:jn", "X"], "2.0\n 84\n"),
    (["-c", "I == 42", "-lim", "1", "-wide:200", "-allusers", "-af", "I"], "42\n"),
    (["-l", "-at", "I,X"], "I = 42\nX = I * 2\n\n"),
]


@pytest.mark.parametrize("options, printed", PRINTED)
def test_values_are_printed_as_htcondor_does(pool, options, printed):
    assert pool.croft("q", "2.0", *options).stdout == printed


def dump(pool, command, *options):
    path = pool.work / f"{command}.ads"
    path.write_text(pool.croft(command, *options).stdout)
    return path


def test_htcondor_prints_those_values(pool):
    ads = dump(pool, "q", "-long")
    assert condor("q", "-jobads", ads, "-long") == ads.read_text()
    for options, printed in PRINTED:
        assert condor("q", "-jobads", ads, "2.0", *options) == printed, options


@pytest.mark.parametrize("form", ["-long", "-long:new", "-json"])
@pytest.mark.parametrize("command, source", [("q", "-jobads:auto"), ("status", "-ads:auto")])
def test_htcondor_reads_every_attribute(pool, command, source, form):
    def steady_dump():
        """Times move, so two listings around the dump must agree."""
        before, path = pool.ads(command), dump(pool, command, form)
        return before == pool.ads(command) and (before, path)

    ads, path = wait_for(steady_dump)
    assert json.loads(condor(command, source, path, "-json")) == ads and len(ads[0]) > 30


def test_htcondor_makes_its_tables_of_the_ads(pool):
    jobs = condor("q", "-jobads", dump(pool, "q", "-long"), "-nobatch")
    assert re.search(rf"^ +1\.1 +{ME} .* R +0 +[\d.]+ sleep 600$", jobs, re.MULTILINE)
    assert pool.croft("q", "-totals").stdout.strip() in jobs
    slots = condor("status", "-ads", dump(pool, "status", "-long"))
    assert re.search(r"^slot1_\d@\S+ +LINUX +\S+ +Claimed +Busy ", slots, re.MULTILINE)
    assert re.search(r"^ +Total +2 +0 +1 +1 ", slots, re.MULTILINE)


@pytest.mark.parametrize(
    "command, printed",
    [
        ("q -nob -r -global -af:j RequestCpus", ["1.1 2"]),
        ("q -submitter nobody@example.org -af ProcId", []),
        (f"q -submitter {ME}@example.org -idl -af ProcId", ["0", "1"]),
        ("status -avail -af:j Cpus State", ["2 Unclaimed"]),
        ("status -cl -af State", ["Claimed"]),
        ("status -con DynamicSlot -t -af Total", ["2.0"]),
        ("history -backwards -completedsince 1000 -f %d ProcId", ["0"]),
        ("history -completedsince 99999999999 -af ProcId", []),
        ("userprio -most -flat -f %s\\n Name", [f"physics.{ME}", ME]),
        ("qedit -con I==42 Note -1", ["All jobs matching constraint (I==42) have been edited"]),
    ],
)
def test_options_and_their_abbreviations(pool, command, printed):
    assert pool.rows(*command.split()) == printed


@pytest.mark.parametrize(
    "command, status, cause",
    [
        ("q -format %d", 2, "--format needs FORMAT EXPR"),
        ("q -format %d%d I", 1, "more than one conversion"),
        ("q -format %n I", 1, "a conversion is one of"),
        ("q -format %*d I", 1, "a conversion is one of"),
        ("q -format %99999d I", 1, "below 10000"),
        ("q -format % I", 1, "a conversion is one of"),
        ("q -format a\\ I", 1, "lone backslash"),
        ("q -long:xml", 2, "the forms are"),
        ("q -5", 2, "not a job id"),
        ("q -watch -c true -af I", 2, "--watch does not go with --autoformat"),
        ("q -a", 2, "--allusers or --autoformat or --attributes?"),
        ("q -nobach", 2, "did you mean --nobatch?"),
        ("q -better 1.0", 2, "for -better, use `croft why JOB`"),
        ("q -analyze:summary", 2, "use `croft why JOB`"),
        ("userprio -quotas", 2, "use `croft quota`"),
        ("stauts", 2, 'did you mean "status"?'),
        ("hist", 2, 'did you mean "history"?'),
        ("condor_rm", 2, 'did you mean "rm"?'),
        ("xyzzy", 2, '"xyzzy"\n'),
        ("data wehre a", 2, 'did you mean "where"?'),
        ("usage -since soon", 2, '--since: "soon" is not a time'),
        ("usage -since 1h -until 2h", 2, "before --until"),
        ("usage -since 2001-01-01 -until 2001-02-01", 2, "kept for 400 days"),
    ],
)
def test_mistakes_are_explained(pool, command, status, cause):
    done = pool.croft(*command.split(), status=status)
    assert cause in done.stderr and done.stdout == ""


def test_usage_is_by_group_and_user(pool):
    start = wait_for(lambda: pool.ads("usage"))
    before, first = time.time(), pool.ads("usage", "physics")[0]["CoreHours"]
    second, after = pool.ads("usage", ME)[0]["CoreHours"], time.time()
    assert 0 < (second - first) * 3600 <= 2 * (after - before + 0.001)
    assert [(ad["AccountingGroup"], ad["User"]) for ad in start] == [("physics", ME)]
    report = pool.rows("usage", "-since", "2001-01-01")
    assert re.fullmatch(r"From [\d-]+ \d\d:00 to [\d-]+ \d\d:\d\d", report[0])
    assert [row.split()[::2] for row in report[2:]] == [
        ["GROUP/USER", "SHARE"], ["physics", "100.0%"], [ME, "100.0%"], ["Total", "100.0%"]
    ]
    assert len(pool.rows("usage", "-groups")) == len(report) - 1
    assert pool.rows("usage", "-until", "1d")[0].startswith("No cores were used from")
    assert pool.ads("usage", "phys") == []


def test_a_link_acts_as_its_command(pool, tmp_path):
    def call(name, *arguments, stdin=""):
        (tmp_path / name).symlink_to(CROFT)
        command = [tmp_path / name, *arguments]
        return subprocess.check_output(command, env=environment(**pool.env), input=stdin, text=True)

    assert call("condor_q", "-af:j", "JobStatus") == "1.1 2\n2.0 1\n2.1 1\n"
    assert call("condor_config_val", "GROUP_NAMES") == "physics\n"
    assert call("condor_watch_q", "99") == "There are no jobs to watch.\n"
    job = "executable = /bin/true\narguments = $(n)\nqueue\n"
    ad = call("condor_submit", "-dry-run", "n=7", "-a", "priority = 3", stdin=job)
    assert re.search(r'^Arg\w+ = "7"$', ad, re.MULTILINE) and "\nJobPrio = 3\n" in ad


def on_terminal(pool, *arguments, **variables):
    ours, theirs = pty.openpty()
    env = environment(**pool.env | {"TERM": "xterm", "NO_COLOR": ""} | variables)
    with open(ours, "rb", buffering=0) as screen:
        subprocess.run([CROFT, *arguments], env=env, stdout=theirs, check=True)
        os.write(theirs, b"<end>")
        shown = b""
        while not shown.endswith(b"<end>"):
            shown += screen.read(65536)
    os.close(theirs)
    return shown.decode().removesuffix("<end>").replace("\r\n", "\n")


def test_colour_is_for_terminals(pool):
    plain, coloured = pool.croft("q").stdout, on_terminal(pool, "q")
    assert "\x1b[1mOWNER\x1b[m" in coloured and "\x1b" not in plain
    assert re.sub(r"\x1b\[\d*m", "", coloured) == plain
    assert on_terminal(pool, "q", NO_COLOR="1") == on_terminal(pool, "q", TERM="dumb") == plain
    assert on_terminal(pool, "q", "2.0", "-f", r"%s\n", '"\x1b[2J"') == "?[2J\n"


def test_watch_follows_batches_to_their_end(tmp_path):
    with Pool(tmp_path, "NUM_CPUS = 1") as pool:
        pool.submit_gated("batch_name = scan", 2)
        pool.submit(WAITING + "batch_name = scan\nhold = true\nqueue")
        pool.submit(WAITING + "queue 97")
        pool.await_runs("1.0")
        command, env = [CROFT, "q", "--watch"], environment(**pool.env)
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as watch:
            try:
                first = [" ".join(watch.stdout.readline().split()) for _ in range(4)]
                pool.let_go("1.0", "1.1")
                pool.croft("rm", "-all")
                last = " ".join(watch.communicate(timeout=120)[0].splitlines()[-3].split())
            finally:
                watch.kill()
    assert first[1:] == [
        f"{ME} scan _ 1 1 1 3 [==========----------!!!!!!!!!!] 0%",
        f"{ME} ID: 3 _ _ 97 _ 97 [{'-' * 30}] 0%",
        f"Total _ 1 98 1 100 [={'-' * 28}!] 0%",
    ]
    assert last == f"{ME} scan 3 _ _ _ 3 [{'#' * 30}] 100%" and watch.returncode == 0


def test_every_command_has_short_help_with_an_example():
    commands = re.findall(r"^  (\S+)", croft("help").stdout, re.MULTILINE)
    assert {"q", "usage"} < set(commands)
    for command in commands:
        lines = croft(command, "--help").stdout.splitlines()
        assert f"croft {command} " in "".join(lines[lines.index("Example:"):]) + " "
        assert len(lines) <= 40, command


@pytest.mark.parametrize(
    "words, offered",
    [
        ("hi", "history"),
        ("help qe", "qedit"),
        ("q 12 -no", "-nobatch"),
        ("q --con", "--constraint --config"),
        ("data r", "remove racks"),
        ("submit jo", ""),
        ("nonsense -", ""),
    ],
)
def test_bash_completes(words, offered):
    script = 'source "$0"; COMP_WORDS=(croft "$@"); COMP_CWORD=$#; _croft; echo "${COMPREPLY[*]}"'
    command = ["bash", "-c", script, ROOT / "packaging/completion.sh", *words.split()]
    env = environment(PATH=f"{CROFT.parent}:{os.environ['PATH']}")
    assert subprocess.check_output(command, env=env, text=True).strip() == offered
