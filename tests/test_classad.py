"""The ClassAd language and ad files, through `croft eval`."""

import os
import pwd

import pytest

from harness import PUBLIC, TESTS, croft

CASES = TESTS / "conformance" / "classad"


def values(*expressions, options=()):
    """What each expression gives. They go by the standard input, so they may be long."""
    lines = "".join(f"{expression}\n" for expression in expressions)
    return croft("eval", *options, "-", stdin=lines).stdout.splitlines()


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "ads"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "cases", [f for f in sorted(CASES.glob("*.cases")) if f.stem != "quirks"], ids=lambda f: f.stem
)
def test_answers_are_htcondors(cases):
    lines = cases.read_text(encoding="utf-8").split("\n")
    recorded = [tuple(line.split("\t")) for line in lines if line and line[0] != "#"]
    expressions = [expression for expression, _ in recorded]
    ads = {role: cases.with_suffix(f".{role}.ad") for role in ("my", "target")}
    options = [f"--{role}={path}" for role, path in ads.items() if path.exists()]
    assert recorded and list(zip(expressions, values(*expressions, options=options))) == recorded


def test_htcondors_mistakes_are_not_copied():
    right = {
        "pow(-3, 3)": "-27",
        "pow(3, 39)": str(3**39),
        "pow(2, 63)": "error",
        "quantize(-8, 4)": "-8",
        "quantize(-9223372036854775807, -1)": "-9223372036854775807",
        "quantize(9223372036854775807, 2)": "error",
        "int(1e19)": "error",
        'round(real("NaN"))': "error",
        'versionlt("1", "2")': "true",
        'stringListMax("-4,-9")': "-4",
        'anyCompare("==", {undefined, 1}, 1)': "true",
        'join(",", "", "a")': '",a"',
        'split("a , b , c")': '{ "a","b","c" }',
        'replaceAll("x*", "ab", "-")': '"-a-b-"',
        r'regexps("(a)|(b)", "a", "<\\1\\2>")': '"<a>"',
        "sum([x = 5; l = {x}].l)": "5",
        "[a = true ? a : 0].a": "error",
        "[l = {[n = 1]}; r = evalInEachContext(n, l)].r": "{ 1 }",
        'int(relTime("1d 2h 3m 4s"))': "93784",
        'int(relTime("-1+02:03:04"))': "-93784",
        'relTime("4s 1d")': "error",
        'absTime("2024-02-30")': "error",
        "getHours(absTime(0, 3600))": "1",
        'formatTime(absTime(60, 3600), "%H:%M %z %s")': '"01:01 +0100 60"',
        "9223372036854775808": "!syntax",
    }
    assert dict(zip(right, values(*right))) == right


def test_every_clock_reads_the_time_given_in_the_hosts_zone():
    clocks = ["time()", "CurrentTime", "int(currentTime())", "dayTime()", "formatTime()"]
    done = croft("eval", "--now", 90061, *clocks, env={"TZ": "JST-9"})
    assert done.stdout.splitlines() == 3 * ["90061"] + [
        'relTime("10:01:01")',
        '"Fri Jan  2 10:01:01 1970"',
    ]


def test_user_home_is_the_accounts():
    me = pwd.getpwuid(os.getuid())
    asked = values(f'userHome("{me.pw_name}")', 'userHome("no such user", "/tmp")')
    assert asked == [f'"{me.pw_dir}"', '"/tmp"']


def test_an_expression_may_start_with_a_dash():
    assert croft("eval", "-3", "-x", "--1").stdout == "-3\nundefined\n1\n"


def test_a_faulty_argument_fails_but_a_faulty_line_does_not():
    done = croft("eval", "1", "2 +* 3", status=1)
    assert done.stdout == "1\n" and "expression 2: syntax error at `* 3`" in done.stderr
    done = croft("eval", "-", stdin="\ufeff1\r\n2 +\r\n\n3")
    assert done.stdout == "1\n!syntax\n!syntax\n3\n"
    assert done.stderr.startswith("<stdin>:2: syntax error")


@pytest.mark.parametrize("arguments", [[], ["--now", "soon", "1"], ["--my", "-", "-"]])
def test_wrong_usage(arguments):
    assert "croft eval --help" in croft("eval", *arguments, status=2).stderr


FORMS = {
    "long": '# a job\nCpus = 2\nTwice = Cpus * 2\nPath = "a\\b é"\n',
    "new": '[\n  Cpus = 2; // cores\n  Twice = Cpus * 2;\n  Path = "a\\\\b é"\n]\n',
    "new list": '{\n[ Cpus = 2; Twice = Cpus * 2; Path = "a\\\\b \\303\\251" ]\n}\n',
    "json": '{"Cpus": 2, "Twice": "\\/Expr(Cpus * 2)\\/", "Path": "a\\\\b \\u00e9"}\n',
    "json list": '[\n{"Cpus": 2,\n"Twice": "\\/Expr(Cpus * 2)\\/",\n"Path": "a\\\\b é"}\n]\n',
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ad_reads_alike_in_any_form_however_it_was_saved(form, saved):
    text = FORMS[form]
    for content in (text, "\ufeff" + text.replace("\n", " \t\r\n"), "\n\n" + text.rstrip()):
        assert values("Twice", "Path", options=["--my", saved(content)]) == ["4", r'"a\\b \303\251"']
    assert croft("eval", "--target", "-", "TARGET.Twice", stdin=text).stdout == "4\n"


def test_json_strings_stay_strings_and_keep_their_bytes(saved):
    ad = saved(b'{"A": "/Expr(1)/", "B": "caf\xe9 \\"x\\"", "C": "\\ud83d\\ude00"}')
    assert values("A", "B", "size(C)", options=["--my", ad]) == ['"/Expr(1)/"', r'"caf\351 \"x\""', "4"]


def test_of_several_ads_the_first_is_used_and_that_is_said(saved):
    path = saved("A = 1\n\nA = 2\n")
    done = croft("eval", "--my", path, "A")
    assert done.stdout == "1\n" and done.stderr.startswith(f"{path}:3: a second ad")


@pytest.mark.skipif(not (PUBLIC / "ospool").exists(), reason="needs the Open Science Pool's ads")
def test_a_real_pools_slots_read():
    assert croft("eval", "--my", PUBLIC / "ospool" / "machines.ads", "Arch").stdout == '"X86_64"\n'


FAULTY_FILES = {
    "unit after a number": ("A = 1\nK = 10K\n", 2, "K: syntax error at `K`"),
    "in a later ad": ("A = 1\n\nA = 1\nB = (\n", 4, "B: syntax error"),
    "no equals sign": ("A = 1\nqueue 3\n", 2, "name = expression"),
    "no value": ("A =\n", 1, "ends too soon"),
    "cut short in a string": ('A = 1\nB = "ab', 2, "not closed"),
    "NUL": ('A = 1\nB = "\0"\n', 2, "NUL"),
    "UTF-16": ("A = 1\n".encode("utf-16"), 1, "UTF-16"),
    "gzip": (b"\x1f\x8b\x08\x00", 1, "compressed"),
    "old Mac line ends": ("# note\rA = 1\r", 1, "carriage return"),
    "new, missing semicolon": ("{\n[ a = 1 ],\n[ a = 1\n b = 2 ]\n}", 4, "syntax error at `b = 2"),
    "new, never closed": ("[ a = 1;\n b = 2\n", 2, "ends too soon"),
    "new, missing comma": ("{ [ a = 1 ]\n[ a = 2 ] }", 2, "expected `,` or `}`"),
    "json, cut short": ('[\n{"a": 1}\n', 3, "the file ends"),
    "json, spare comma": ('[{"a": 1},\n]', 2, "expected an ad"),
    "json, bare name": ("{\na: 1}", 2, "a name in double quotes"),
    "json, empty name": ('{\n"": 1}', 2, "needs a name"),
    "json, bad number": ('{"a":\n01}', 2, "not valid JSON"),
    "json, huge number": ('{"a": 9223372036854775808}', 1, "too big"),
    "json, NUL": ('{"a": "\\u0000"}', 1, "cannot hold"),
    "json, open string": ('{\n"a": "b}', 2, "never closed"),
    "json, bad expression": ('{"a": 1,\n"b": "\\/Expr(1 +)\\/"}', 2, "syntax error"),
    "json, text after": ('[{"a": 1}]\nmore', 2, "expected an ad"),
    "json, too deep": ('{"a":' + "[" * 100_000, 1, "more than 200 deep"),
    "long, too deep": ("A = 1\nB = " + "(" * 100_000, 2, "levels deep"),
    "too large": ("A = 1\n\n" + f'B = "{"x" * 9000}"\n' * 2000, 3, "larger than 16 MiB"),
}


@pytest.mark.parametrize("fault", FAULTY_FILES)
def test_a_faulty_file_is_refused_with_its_line(fault, saved):
    content, line, cause = FAULTY_FILES[fault]
    path = saved(content)
    done = croft("eval", "--my", path, "1", status=1)
    message = done.stderr.splitlines()[-1]
    assert message.startswith(f"{path}:{line}: ") and cause in message and not done.stdout


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    assert croft("eval", "--my", tmp_path, "1", status=1).stderr == f"{tmp_path}: Is a directory\n"
    assert "none: No such file" in croft("eval", "--my", tmp_path / "none", "1", status=1).stderr


def test_expressions_work_up_to_the_limits_and_are_refused_beyond():
    def references(count):
        return "[" + "".join(f"a{i} = a{i + 1}; " for i in range(count)) + f"a{count} = 7].a0"

    nested = "{" * 9000 + "}" * 9000
    assert values("+".join("1" * 9999), f"size(string({nested}))", references(390)) == [
        "9999",
        "36000",
        "7",
    ]
    too_long = '"' + "x" * (4 << 20) + '"'
    assert values("+".join("1" * 200_000), too_long, references(410)) == ["!syntax", "!syntax", "error"]


def doubling(name, first, step, times):
    """Attributes name0 to name<times>, each made by `step` from the one before, written as @."""
    steps = (f"{name}{i + 1} = {step.replace('@', f'{name}{i}')}" for i in range(times))
    return "; ".join([f"{name}0 = {first}", *steps])


TEXT = '"' + "a" * 200_000 + '"'
RUNAWAYS = {
    "references": doubling("x", "1", "@ + @", 60),
    "strcat": doubling("x", '"a"', "strcat(@, @)", 60),
    "replaceAll": doubling("x", '"aa"', r'replaceAll(".+", @, "\\0\\0\\0\\0")', 60),
    "escaping": doubling("x", '"a"', "string(split(@))", 60),
    "eval": 'x60 = eval("x60")',
    "comparisons": f"s = {TEXT}; " + doubling("x", "s < s", "@ + @", 60),
    "reading": f"s = {TEXT}; " + doubling("x", "strcmp(s, s)", "@ + @", 60),
    "borrowed strings": f"s = {TEXT}; x60 = {{{'[],' * 9999}[]}}.s",
    "borrowed lists": f"s = {{{TEXT}}}; x60 = evalInEachContext((s), {{{'[],' * 9999}[]}})",
    "backtracking": 'x60 = regexp("^(a+)+$", "' + "a" * 60 + '!")',
    "a large pattern": f'x60 = regexp("{"b" * 20000}|(a+)+!", {TEXT})',
    "backtracking everywhere": f'x60 = regexp("(a|a){{1,18}}[bc]", {TEXT})',
}


@pytest.mark.parametrize("runaway", RUNAWAYS)
def test_a_runaway_abandons_the_whole_evaluation(runaway):
    assert values(f"isError([{RUNAWAYS[runaway]}].x60)") == ["error"]


def test_large_honest_work_is_not_abandoned():
    hosts = ",".join(f"node{i}.example.org" for i in range(5000))
    assert values(
        f'stringListMember("node4999.example.org", "{hosts}")',
        f'stringListSubsetMatch("{hosts}", "{hosts}")',
        f'regexp("node4999[.]example", "{hosts}")',
        f'size(replaceAll(",", "{hosts}", ", "))',
        f'regexp("^({hosts.replace(",", "|")[:15000]})$", "node700.example.org")',
    ) == ["true", "true", "true", str(len(hosts) + 4999), "true"]


def test_times_without_a_zone_are_local():
    expressions = {
        'formatTime(time(), "%H:%M")': '"03:00"',
        "int(timeZoneOffset())": "-18000",
        "int(dayTime())": "10800",
        'int(absTime("2027-07-01T00:00:00"))': "1814414400",
        'formatTime(absTime(time(), 0), "%H:%M")': '"08:00"',
    }
    done = croft("eval", "--now", 1800000000, *expressions, env={"TZ": "EST5EDT,M3.2.0,M11.1.0"})
    assert done.stdout.splitlines() == list(expressions.values())
