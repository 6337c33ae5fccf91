"""croft check: each kind of finding, at its line, and silence about what is right."""

import json
import re

import pytest
from harness import ROOT, croft

FARM = "20 machines of 16 cores and 64 GB"


@pytest.fixture
def check(tmp_path):
    def findings(text, *options, status=0):
        (tmp_path / "site.conf").write_bytes(text.encode())
        said = croft("check", "--json", "--config=site.conf", *options, status=status, cwd=tmp_path)
        return [(each["line"], each["kind"], each["text"]) for each in json.loads(said.stdout)]

    return findings


def places(findings):
    return [finding[:2] for finding in findings]


def test_the_manuals_example(tmp_path):
    (tmp_path / "site.conf").write_text(
        "NEGOTIATOR_INTERVL = 30\nNEGOTIATOR_CYCLE_DELAY = 5\n"
        "GROUP_NAMES = atlas\nGROUP_ACCEPT_SURPLUS = true\nGROUP_QUOTA_atlsa = 10\n"
    )
    said = croft("check", "--config=site.conf", cwd=tmp_path).stdout
    assert "".join(f"    {line}\n" for line in said.splitlines()) in (ROOT / "docs/check.md").read_text()
    croft("check", "--config=site.conf", "--strict", cwd=tmp_path, status=1)


def test_the_shipped_policy_is_sound():
    example = ROOT / "examples/racf"
    croft("check", "--strict", f"--config={example}/croft_config", f"--machines={example}/farm.txt")


def test_every_fault_is_listed_whichever_daemon_it_stops(check):
    text = "PREEMPT = 1 +\nKILL = (\nNEGOTIATOR_INTERVAL = soon\nDEFRAG_RANK = ]\nMIN_JOB_UID = x\n"
    text += "JOB_DEFAULT_REQUESTCPUS = *\nGROUP_NAMES = a b\nGROUP_QUOTA_a = x\nGROUP_QUOTA_b = y\n"
    assert places(check(text, status=1)) == [(line, "fault") for line in (1, 2, 3, 4, 5, 6, 8, 9)]


def test_reading_goes_on_past_a_fault_in_any_knob(check):
    rows = json.loads(croft("config-val", "--knobs", "--json").stdout)
    rows = {row["name"]: row for row in rows if row["section"] != "Loading"}.values()  # some come twice
    lists = "GROUP_NAMES STARTD_CRON_JOBLIST JOB_TRANSFORM_NAMES SUBMIT_REQUIREMENT_NAMES".split()
    text = "".join(f"{re.sub('<.*?>', '1', row['name'])} = ]\n" for row in rows)
    for more in ("", "".join(f"{name} = 1\n" for name in [*lists, "NUM_SLOTS_TYPE_1"])):
        faulty = {line for line, kind, _ in check(text + more, status=1) if kind == "fault"}
        typed = {"integer", "boolean", "expression"}
        assert faulty >= {
            line for line, row in enumerate(rows, 1) if row["type"] in typed and "<" not in row["name"]
        }


def test_a_fault_of_syntax_is_told_once(check):
    assert places(check("A = 1\nif\n", status=1)) == [(2, "fault")]


@pytest.mark.parametrize(
    "text, kind, words",
    [
        ("negotiator_pre_jobrank = 1", "misspelt", "did you mean NEGOTIATOR_PRE_JOB_RANK?"),
        ("MAX_SHADOW_EXCEPTONS = 1", "misspelt", "did you mean MAX_SHADOW_EXCEPTIONS?"),
        ("STARTD.STRAT = true", "misspelt", "did you mean STARTD.START?"),
        ("GROUP_QOUTA_atlas = 1", "misspelt", "did you mean GROUP_QUOTA_atlas?"),
        ("GROUP_QUOTA_DYNAMC_atlas = 1", "misspelt", "did you mean GROUP_QUOTA_DYNAMIC_atlas?"),
        ("SLOT_TYPE_1_PARTITONABLE = true", "misspelt", "did you mean SLOT_TYPE_1_PARTITIONABLE?"),
        ("GROUP_QUOTA_DYNAMIC_cms = 0.1", "unlisted", ": cms is not in GROUP_NAMES"),
        ("GROUP_QUOTA_atlas.prod = 1", "unlisted", ": atlas.prod is not in GROUP_NAMES"),
        ("STARTD_CRON_disk_EXECUTABLE = /bin/df", "unlisted", ": disk is not in STARTD_CRON_JOBLIST"),
        ("SLOT_TYPE_2 = cpus=1", "unlisted", "2 is a slot type that no NUM_SLOTS_TYPE_<n> asks for"),
        ("JOB_TRANSFORM_Tag = SET Tag 1", "unlisted", ": Tag is not in JOB_TRANSFORM_NAMES"),
        ("SYSTEM_PERIODIC_HOLD_Big = true", "unlisted", "HOLD_Big is not among"),
        ("JOB_SHAPE_wide = RequestCpus > 4", "unlisted", ": wide has no share in any group"),
        ("GROUP_QUOTA_ROUND_ROBIN_RATE = 5", "ignored", "of HTCondor's"),
        ("SCHEDD_CRON_JOBLIST = a", "ignored", "of HTCondor's"),
        ("ARC_GAHP_COMMAND_LIMIT = 5", "ignored", "of HTCondor's"),
        ("SCHEDD.MAX_JOBS_RUNNING = 5", "ignored", "croft has no SCHEDD"),
        ("NEGOTIATOR.START = false", "ignored", "NEGOTIATOR does not read START"),
        ("DAEMON_LIST = MASTER GANGLIAD", "ignored", "croft has no GANGLIAD"),
        ("KILL = true\nSTARTD.KILL = false", "unused", "since STARTD.KILL is set"),
        ("OurThing = 1", "unused", "nothing uses it"),
        ("START = $(Helthy) true\nHealthy = 1\nKILL = $(Healthy)", "undefined", "did you mean Healthy?"),
        ("STARTD_ATTRS = Rak\nRack = 7\nSUBMIT_ATTRS = Rack", "undefined", "did you mean Rack?"),
        ("SUBMIT_ATTRS = +Site", "undefined", "SUBMIT_ATTRS lists Site, which is not set"),
        ("SEC_DEFAULT_ENCRYPTION = REQUIRED", "security", "has no effect"),
        ("START += true", "loading", "is read as `=`"),
        ("GROUP_QUOTA_DYNAMIC_atlas = 0.5", "quota", "has a static quota too"),
        ("NEGOTIATOR_PRE_JOB_RANK = 1e7 * MY.Rank - 1e5 * Cpus - Memory", "rank", "PRE_JOB_RANK comes"),
        ("NEGOTIATOR_PRE_JOB_RANK = RequestMemory - Memory", "rank", "PRE_JOB_RANK comes"),
        ("NEGOTIATOR_PRE_JOB_RANK = random()", "rank", "PRE_JOB_RANK comes"),
        ("RANK = KFlops", "rank", "RANK comes before"),
    ],
)
def test_a_mistake_is_found_at_its_line(check, text, kind, words):
    ((line, found, said),) = check(f"GROUP_NAMES = atlas\nGROUP_QUOTA_atlas = 5\n{text}\n")
    assert (line, found) == (3, kind)
    assert words in said


@pytest.mark.parametrize(
    "text",
    [
        "Limit = 3\nDB_LIMIT = $INT(Limit)",
        'Rack = "r1"\nSTARTD_ATTRS = Rack\nSLOT1_Rack = "r2"',
        "Big = 1\nif $(Big)\nSTART = $(Extra:) true\nendif",
        "NEGOTIATOR_PRE_JOB_RANK = 10 * (RemoteOwner =?= undefined) + (Cpus >= 8)",
        "JOB_TRANSFORM_NAMES = t\nJOB_TRANSFORM_t @=end\nown = 1\nSET A $(own)\n@end",
        "SCHEDD_INTERVAL =",
        'STARTD_ATTRS = Rack\nSLOT1_Rack = "r2"',
        "REQUIRE_LOCAL_CONFIG_FILE = false\nLOCAL_CONFIG_DIR_EXCLUDE_REGEXP = ^x",
        "use FEATURE:PartitionableSlot\nuse POLICY:Always_Run_Jobs\nuse POLICY:Limit_Job_Runtimes(60)",
        "use POLICY:Hold_If_Memory_Exceeded\nuse FEATURE:StartdCronPeriodic(a, 60, /bin/true)",
        "\ufeffSTART = true\r\nNEGOTIATOR.MAX_JOBS_RUNNING = 5",
        "GROUP_NAMES = a b c\nGROUP_QUOTA_DYNAMIC_a = 0.1\nGROUP_QUOTA_DYNAMIC_b = 0.2\n"
        "GROUP_QUOTA_DYNAMIC_c = 0.7",
    ],
)
def test_what_is_right_passes_in_silence(check, text):
    assert check(text) == []


def test_a_macro_that_only_an_ignored_knob_uses_is_not_named_too(check):
    assert places(check("Delay = 5\nNEGOTIATOR_CYCLE_DELAY = $(Delay)\n")) == [(2, "ignored")]


def test_trees_that_promise_more_than_they_have(check, tmp_path):
    text = (
        "GROUP_NAMES = a a.x a.y b b.x b.y c c.x none\n"
        "GROUP_QUOTA_a = 100\nGROUP_QUOTA_a.x = 60\nGROUP_QUOTA_a.y = 50\n"
        "GROUP_QUOTA_b = 120\nGROUP_QUOTA_DYNAMIC_b.x = 0.75\nGROUP_QUOTA_DYNAMIC_b.y = 0.5\n"
        "GROUP_QUOTA_DYNAMIC_c = 0.5\nGROUP_QUOTA_c.x = 51\n"
    )
    assert check(text) == [
        (1, "quota", "none has no quota and takes no surplus, so its jobs cannot run"),
        (4, "quota", "a has 100, but the static quotas within it promise 110"),
        (7, "quota", "the fractions of b add up to 1.25, so each is scaled down"),
    ]
    assert check(text, f"--machines={FARM}")[3:] == [
        (9, "quota", "c has 50, but the static quotas within it promise 51")
    ]
    said = [said for _, _, said in check(text, "--machines=10 machines of 16 cores")]
    assert "the pool has 160, but the static quotas within it promise 220" in said
    assert "c has a fraction of nothing and takes no surplus, so its jobs cannot run" in said


def test_slots_are_tried_on_the_machines_or_on_this_host(check):
    slots = "NUM_SLOTS_TYPE_1 = 20\nSLOT_TYPE_1 = cpus=1\n"
    assert check(slots + "NUM_CPUS = 4\nDAEMON_LIST = MASTER NEGOTIATOR") == []
    assert check(slots + "NUM_CPUS = 4\nDAEMON_LIST = MASTER STARTD", status=1)[0][1] == "fault"
    ((_, _, said),) = check(slots, f"--machines={FARM}", status=1)
    assert said.startswith("on ")
    assert places(check("NUM_SLOTS_TYPE_1 = 1\nSLOT_TYPE_1 = cpus=many", status=1)) == [(2, "fault")]


def test_who_would_starve_and_that_the_advice_helps(check, tmp_path):
    (tmp_path / "feeder").write_text(
        "queue num_idle avg_runtime splay request_cpus active\n"
        "small 200 20m 10m 1 0-4h\nwide 20 20m 10m 8 1h-4h\n"
    )
    groups = "GROUP_NAMES = small wide\nGROUP_ACCEPT_SURPLUS = true\n"
    groups += "GROUP_QUOTA_DYNAMIC_small = 0.5\nGROUP_QUOTA_DYNAMIC_wide = 0.5\n"
    run = (f"--machines={FARM}", "--feeder=feeder", "--duration=4h")
    found = {line: said for line, kind, said in check(groups + "DEFRAG_POLICY = none", *run)}
    assert found[4].startswith("the group wide would starve")
    assert re.match("the shape 8 .* would starve.*DEFRAG_POLICY = demand", found[5])
    assert check(groups + "DEFRAG_POLICY = demand", *run) == []
    misfits = check(groups, "--machines=20 machines of 4 cores", *run[1:])
    assert [kind for _, kind, _ in misfits] == ["misfit"]


def test_a_queue_of_no_group_is_a_finding(check, tmp_path):
    (tmp_path / "feeder").write_text("queue num_idle avg_runtime splay request_cpus\natlsa 1 20m 0 1\n")
    run = (f"--machines={FARM}", "--feeder=feeder", "--duration=1h", "--strict")
    ((_, _, said),) = check("GROUP_NAMES = atlas\nGROUP_QUOTA_atlas = 5", *run, status=1)
    assert said.startswith("the queue atlsa is not in GROUP_NAMES")


def test_a_files_text_cannot_steer_the_terminal(tmp_path):
    (tmp_path / "site.conf").write_bytes(b"warning : \x1b[2J \xff\n")
    said = croft("check", "--config=site.conf", cwd=tmp_path).stdout
    assert said.startswith("site.conf:1: warning: ?[2J ")
