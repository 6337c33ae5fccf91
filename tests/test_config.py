"""The configuration language, through `croft config-val`."""

import json

import pytest

from harness import ROOT, TESTS, croft

CASES = sorted(path for path in (TESTS / "conformance" / "config").iterdir() if path.is_dir())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_conformance(case):
    config = ["config-val", "--config", case / "condor_config"]
    if (case / "refused").exists():
        place = (case / "refused").read_text().strip()
        assert croft(*config, "START", status=1).stderr.startswith(f"{case}/{place}: ")
        return
    asked = {}
    for line in (case / "expected.tsv").read_text().splitlines():
        knob, value, subsystem = (line + "\tTOOL").split("\t")[:3]
        asked.setdefault(subsystem, []).append((knob, value.replace("\\n", "\n")))
    for subsystem, questions in asked.items():
        undefined = [knob for knob, value in questions if value == "!undefined"]
        knobs = [knob for knob, _ in questions]
        done = croft(*config, "--subsystem", subsystem, *knobs, status=1 if undefined else 0)
        assert done.stdout == "".join(f"{value}\n" for _, value in questions if value != "!undefined")
        assert all(f"Not defined: {knob}\n" in done.stderr for knob in undefined)


@pytest.fixture
def ask(tmp_path):
    """Save a main file, and ask config-val about it from its folder."""

    def run(text, *arguments, **options):
        (tmp_path / "main").write_bytes(text if isinstance(text, bytes) else text.encode())
        return croft("config-val", "--config", "main", *arguments, cwd=tmp_path, **options)

    return run


@pytest.mark.parametrize(
    "text, value",
    [
        ("A = $(DAEMON_LIST) $(START) $(CLAIM_WORKLIFE:5) $(HOUR) <$(DAY)>", "MASTER True 1200 3600 <>"),
        ("START =\nA = $(START:none)", "none"),
        ("A = one \\\n# two\n three", "one three"),
        ("if false\nB @=end\nendif\n@end\nendif\nA = $(B:unset)", "unset"),
        ("if false\nA = 1\nelse if version == 25.7\nA = 2\nendif", "2"),
        ("if defined use ROLE:Execute\nA = known\nendif", "known"),
        ("[Pool]\rA = old line ends\r", "old line ends"),
        ("A = $(ls -l) $NOPE(x) $(open", "$(ls -l) $NOPE(x) $(open"),
        ("P = /a/b/c.d\nA = $Fdd(P) $Fpb(P) $Fqa(P) $Fw(P)", r"a/b/ /a/b '/a/b/c.d' \a\b\c.d"),
        ("A = [$INT(-5,%04d)] [$INT(255,%-4X)] [$REAL(2,%+.1e%%)]", "[-005] [FF  ] [+2.0e+00%]"),
        ("A = $RANDOM_INTEGER(10, 14, 5)", "10"),
        ("use ROLE : Execute, Execute\nA = $(DAEMON_LIST)", "MASTER STARTD STARTD"),
        ("use FEATURE : GPUs\nA = $(STARTD_CRON_JOBLIST:none).", " GPUs_MONITOR."),
        ("include command : echo A = 1; touch $HOME", "1; touch $HOME"),
        ("LOCAL_CONFIG_FILE = echo 'A = from a pipe' |", "from a pipe"),
        ("NETWORK_HOSTNAME = n1\nDEFAULT_DOMAIN_NAME = x.org\nA = $(HOSTNAME) $(UID_DOMAIN)",
         "n1 n1.x.org"),
        ("LOCAL_DIR = /pool\nA = $(STARTD_LOG) $(RUN)", "/pool/log/StartLog /pool/run"),
        ("B = $(DETECTED_CPUS) >= $(DETECTED_PHYSICAL_CPUS) && $(DETECTED_MEMORY) > 0\nA = $EVAL(B)",
         "true"),
    ],
)
def test_value(ask, text, value):
    assert ask(text, "A").stdout == value + "\n"


DOUBLING = "".join(f"M{n} = $(M{n + 1})$(M{n + 1})\n" for n in range(60))
FAULTS = {
    "cycle": ("A = $(B)\nB = x $(A)", "main:2: B: macros form a cycle: A -> B -> A"),
    "endless work": ("A = $(M0)\n" + DOUBLING, "too many macros"),
    "endless text": ("A = $(M0)\n" + DOUBLING + "M60 = " + "x" * 1000, "longer than 4 MiB"),
    "self doubling": ("A = x\n" + "A = $(A)$(A)\n" * 60, "main:24: A is longer than 4 MiB"),
    "deep": ("A = " + "$(" * 1000 + ")" * 1000, "main:1: A: macros are nested more than 200"),
    "never closed": ("A = " + "$(" * 500_000, "main:1: A: there are too many macros"),
    "include loop": ("\ninclude : main", "main:2: includes are nested more than 20 deep"),
    "endless file": ("include : /dev/zero", "/dev/zero:1: a NUL byte"),
    "UTF-16": ("A = 1".encode("utf-16"), "main:1: a NUL byte: this is binary or UTF-16"),
    "failing command": ("include command : false", "main:1: false failed"),
    "missing local file": ("\nLOCAL_CONFIG_FILE = absent", "main:2: cannot read absent"),
    "bad regexp": ("LOCAL_CONFIG_DIR = .\nLOCAL_CONFIG_DIR_EXCLUDE_REGEXP = (", "main:2: LOCAL"),
    "open if": ("if true\nA = 1", "main:1: this `if` has no `endif`"),
    "two elses": ("if true\nelse\nelse\nendif", "main:3: this `if` has had its `else`"),
    "open block": ("A @=end\ntext", 'main:1: the block has no line "@end"'),
    "dash in name": ("A-B = 1", 'main:1: "A-B" is not a name'),
    "plus in name": ("+A = 1", 'main:1: "+A" is not a name'),
    "heading": ("[two words]", 'main:1: "[two words]" is not NAME = VALUE'),
    "macro in function": ("N = 10\nA = $INT($(N)/5)", "main:2: A: $INT(): an argument is"),
    "format": ("A = $INT(1,%n)", "main:1: A: $INT(): the format needs"),
    "choice": ("A = $CHOICE(2,a,b)", "main:1: A: $CHOICE(): the list has no item 2"),
    "template argument": ("use POLICY : Want_Hold_If(A)", 'main:1: the argument "subcode"'),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault_is_named(ask, name):
    text, message = FAULTS[name]
    done = ask(text, "A", status=1)
    assert message in done.stderr and done.stdout == ""


def test_a_long_list_grows_item_by_item(ask):
    assert ask("A = $(A) item\n" * 100_000, "A").stdout.split() == ["item"] * 100_000


def test_odd_signs_and_idle_templates_are_accepted_with_a_warning(ask):
    text = "A : 1\nuse SECURITY : strong\nuse FEATURE : Ganglia"
    assert "no effect" not in ask(text, "A").stderr
    done = ask(text, "--subsystem", "NEGOTIATOR", "A")
    assert done.stdout == "1\n"
    assert "main:1: warning: " in done.stderr and "main:2: warning: `use SECURITY`" in done.stderr
    assert "main:3: warning: this template has no effect" in done.stderr


def test_expressions_see_the_hosts_time_zone(ask):
    text = 'Clock = formatTime(0, "%H:%M")\nA = $STRING(Clock)'
    assert ask(text, "A", env={"TZ": "XST-9"}).stdout == "09:00\n"


def test_verbose_tells_how_the_environment_beat_the_files(ask, tmp_path):
    (tmp_path / "local").write_text("\nSTART = $(START) && B\n")
    text = "START = A\nLOCAL_CONFIG_FILES = local"
    done = ask(text, "--verbose", "START", env={"_CONDOR_START": "$(START) && C"})
    assert done.stdout.splitlines() == [
        "START = A && B && C",
        "  from $_CONDOR_START: START = $(START) && C",
        "  over local:2: START = $(START) && B",
        "  over main:1: START = A",
        "  over the default: START = True",
    ]


def test_the_option_beats_croft_config_which_beats_condor_config(ask, tmp_path):
    env = {}
    for name in ["CONDOR_CONFIG", "CROFT_CONFIG"]:
        (tmp_path / name).write_text(f"A = {name}")
        env[name] = tmp_path / name
        assert croft("config-val", "A", env=env).stdout == f"{name}\n"
    assert ask("A = option", "A", env=env).stdout == "option\n"


@pytest.mark.parametrize("usage, expected", [(10, "false 3600 false"), (99, "true -1 true")])
def test_hold_template_adds_to_earlier_policy(ask, usage, expected):
    text = f"""MaxJobRetirementTime = 3600
        PREEMPT = false ? true : false
        TOO_BIG = {usage} > 50
        use POLICY : Want_Hold_If(TOO_BIG, 7, too big, by far)
        A = $EVAL(PREEMPT) $EVAL(MaxJobRetirementTime) $EVAL(WANT_HOLD)
        B = $EVAL(WANT_HOLD_SUBCODE) $EVAL(WANT_HOLD_REASON)"""
    why = "7 too big, by far" if usage > 50 else "undefined undefined"
    assert ask(text, "A", "B").stdout.splitlines() == [expected, why]


def test_the_page_of_knobs_is_current():
    assert (ROOT / "docs" / "knobs.md").read_text() == croft("config-val", "--knobs").stdout


def test_knobs_as_json_have_the_defaults_that_macros_see():
    rows = {row["name"]: row for row in json.loads(croft("config-val", "--knobs", "--json").stdout)}
    shown = croft("config-val", "--config", "/dev/null", "PRIORITY_HALFLIFE").stdout
    assert rows["PRIORITY_HALFLIFE"]["default"] == shown.strip() == "86400"


def test_wrong_usage():
    assert "--knobs" in croft("config-val", status=2).stderr
