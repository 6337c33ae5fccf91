"""croft simulate: its command line, and whether what it says agrees with its own trace."""

import csv
import json
import math
import os
import pty
import re
import subprocess
from itertools import accumulate

import pytest

from harness import CROFT, ROOT, croft, environment

RACF = ROOT / "examples" / "racf"
POLICY = ("--config", RACF / "croft_config")
NO_DEFRAG = "--set=DEFRAG_POLICY=none"


@pytest.fixture
def inputs(tmp_path):
    """Writes a farm and a workload, and returns the options that name them."""

    def write(farm="2 machines of 8 cores", feeder="a 3 100 50 x 1,2,4", history=None):
        (tmp_path / "farm").write_text(farm + "\n")
        (tmp_path / "jobs").write_text((history or feeder) + "\n")
        kind = "--history" if history else "--feeder"
        return "--machines", tmp_path / "farm", kind, tmp_path / "jobs"

    return write


def simulate(*arguments):
    return json.loads(croft("simulate", "--json", *arguments).stdout)


def named(cohorts):
    return {cohort["name"]: cohort for cohort in cohorts}


def stays(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def past_job(cluster, queued, wait, run, cpus=8):
    return (
        f'ClusterId = {cluster}\nProcId = 0\nOwner = "u"\nJobStatus = 4\nRequirements = true\n'
        f"QDate = {queued}\nJobStartDate = {queued + wait}\nRemoteWallClockTime = {run}\n"
        f"RequestCpus = {cpus}\nRequestMemory = 100\nRequestDisk = 100\n\n"
    )


def cores_each_second(run, rows):
    changes = [0] * (run["duration_s"] + 1)
    for row in rows:
        changes[int(row["start"]) - run["start"]] += int(row["cpus"])
        changes[int(row["end"]) - run["start"] if row["end"] else -1] -= int(row["cpus"])
    return list(accumulate(changes[:-1]))


def starved_by_the_trace(run, trace, opens_s):
    """A feeder's queue always has jobs waiting once it has opened, so the trace tells it all."""
    rows, groups, starved = stays(trace), named(run["groups"]), set()
    for number, queue in enumerate(run["queues"], 1):
        own = [row for row in rows if row["job"].startswith(f"{number}.")]
        cores = cores_each_second(run, own)
        assert (queue["started"], queue["core_s"]) == (len(own), sum(cores))
        assert queue["share"] == pytest.approx(sum(cores) / run["cores"] / run["duration_s"])
        tenth = groups[queue["name"]]["quota_cores"] / 10
        scant = "".join("x" if held < tenth else " " for held in cores[opens_s.get(number, 0):])
        if "x" * 3600 in scant:
            starved.add(queue["name"])
    return starved


def waits_by_the_trace(run, trace, number, idle_jobs):
    """A queue opens with its idle jobs, and each later one arrives as another starts."""
    own = [row for row in stays(trace) if row["job"].startswith(f"{number}.")]
    starts = {row["job"]: int(row["start"]) for row in own}
    arrivals = [run["start"]] * idle_jobs + sorted(starts.values())
    end = run["start"] + run["duration_s"]
    return sorted(starts.get(f"{number}.{n}", end) - time for n, time in enumerate(arrivals))


def starved(cohorts):
    return {cohort["name"] for cohort in cohorts if cohort["starved"]}


@pytest.mark.long
def test_verdicts_on_the_racf_example_agree_with_its_trace(tmp_path):
    trace = tmp_path / "trace.csv"
    farm = ("--machines", RACF / "farm.txt", "--feeder", RACF / "feeder.txt")
    (run,) = simulate(*POLICY, *farm, "--duration=75m", "--trace", trace)
    assert run["cores"] == 410 * 32 and len(run["queues"]) == 7
    assert starved(run["queues"]) == starved(run["groups"]) == starved_by_the_trace(run, trace, {})


def test_racf_multicore_queue_starves_if_it_comes_to_a_full_farm(inputs, tmp_path):
    header, *rows = (RACF / "feeder.txt").read_text().splitlines()
    late = [f"{header} active", *(row + (" 30m-" if "prod.mp" in row else " -") for row in rows)]
    trace = tmp_path / "trace.csv"
    options = (*POLICY, NO_DEFRAG, *inputs("8 machines of 32 cores", "\n".join(late)), "--duration=2h")
    (run,) = simulate(*options, "--trace", trace)

    assert starved(run["queues"]) == starved_by_the_trace(run, trace, {5: 1800})
    assert "group_atlas.prod.mp" in starved(run["queues"])
    assert "16 cores, 128 MB" in starved(run["shapes"])
    assert "group_grid" not in starved(run["queues"])
    said = croft("simulate", *options).stdout
    assert "queue group_atlas.prod.mp: for 1h25m, from 35m into the run" in said


def test_waits_agree_with_the_trace(inputs, tmp_path):
    trace = tmp_path / "trace.csv"
    options = inputs(feeder="a 20 400 300 x 1,2,4\nb 3 100 50 x 1")
    (run,) = simulate(*options, NO_DEFRAG, "--duration=6h", "--trace", trace)
    for number, idle_jobs in (1, 20), (2, 3):
        waits = waits_by_the_trace(run, trace, number, idle_jobs)
        said = run["queues"][number - 1]["waits"]
        assert (said["count"], said["longest_s"]) == (len(waits), waits[-1])
        ranked = [waits[math.ceil(len(waits) * part) - 1] for part in (0.5, 0.95)]
        assert [said["median_s"], said["p95_s"]] == pytest.approx(ranked, rel=0.008)


def test_a_group_at_its_cap_waits_long_but_does_not_starve(inputs):
    capped = ("--set", "GROUP_NAMES=a", "--set", "GROUP_QUOTA_a=4", "--duration=3h")
    (run,) = simulate(*inputs(feeder="a 100 600 0 x 1"), *capped)
    assert named(run["groups"])["a"]["share"] == 0.25
    assert run["all"]["waits"]["longest_s"] == 3 * 3600
    assert run["idle_core_s"]["quota"] == 12 * 3 * 3600
    assert not starved(run["groups"] + run["queues"] + run["shapes"])


def test_the_same_seed_gives_the_same_bytes(inputs, tmp_path):
    def outputs(seed, name):
        trace, report = tmp_path / f"{name}.csv", tmp_path / f"{name}.html"
        options = ("--duration=1h", "--seed", seed, "--trace", trace, "--report", report)
        said = croft("simulate", *inputs(), *options).stdout
        return trace.read_bytes(), report.read_bytes(), said

    first = outputs(7, "first")
    assert first[0].count(b"\n") > 100
    assert outputs(7, "again") == first
    assert outputs(8, "other")[0] != first[0]


def test_busy_and_idle_time_add_up_to_the_farm(inputs, tmp_path):
    feeder = "queue num_idle avg_runtime splay weight_string memory active\na 3 100 50 1,3,5 7GB 0-1h"
    options = ("--duration=2h", "--set=NEGOTIATOR_MODE=cycle", "--trace", tmp_path / "trace.csv")
    (run,) = simulate(*inputs(feeder=feeder), NO_DEFRAG, *options)

    assert run["busy_core_s"] == sum(cores_each_second(run, stays(tmp_path / "trace.csv")))
    assert run["busy_core_s"] + sum(run["idle_core_s"].values()) == 16 * 7200
    assert sum(core_s > 0 for core_s in run["idle_core_s"].values()) >= 3
    series = [*run["idle_cores"].values(), *(group["cores"] for group in run["groups"])]
    assert [sum(step) for step in zip(*series)] == pytest.approx([16] * 240, abs=0.01)


def test_a_history_is_compared_with_its_real_waits(inputs):
    history = past_job(2, 1010, 150, 50) + past_job(1, 1000, 20, 100) + past_job(3, 1020, 0, 9, 64)
    options = inputs("1 machine of 8 cores", history=history + past_job(1, 1000, 20, 100))
    (run,) = simulate(*options)

    assert (run["start"], run["duration_s"]) == (1000, 150), "the misfit is not waited for"
    assert (run["all"]["completed"], run["all"]["misfits"]) == (2, 1)
    realism = run["realism"]
    assert (realism["real"]["longest_s"], realism["simulated"]["longest_s"]) == (150, 90)
    assert (realism["median_error_s"], realism["p95_error_s"]) == (20, 60)
    said = croft("simulate", *options).stdout
    assert "1 job could fit no machine" in said and "Skipped 1 record: " in said
    assert re.search(r"^difference, job by job +2 +20s +1m +1m$", said, re.M)


def test_each_variant_comes_out_as_it_would_alone(inputs, tmp_path):
    options = (*inputs(), "--duration=1h", "--set", "GROUP_NAMES=a")
    runs = simulate(*options, "--vary", "GROUP_QUOTA_a=4,min({8,9})", "--trace", tmp_path / "t.csv")
    assert [run["label"] for run in runs] == ["GROUP_QUOTA_a=4", "GROUP_QUOTA_a=min({8,9})"]
    assert runs[0]["busy_core_s"] < runs[1]["busy_core_s"]
    for number, run in enumerate(runs, 1):
        (alone,) = simulate(*options, "--set", run["label"], "--trace", tmp_path / "alone.csv")
        assert alone == run | {"label": ""}
        assert (tmp_path / f"t.{number}.csv").read_bytes() == (tmp_path / "alone.csv").read_bytes()


def test_configurations_are_compared_side_by_side(inputs, tmp_path):
    for quota in 4, 8:
        (tmp_path / f"q{quota}").write_text(f"GROUP_NAMES = a\nGROUP_QUOTA_a = {quota}\n")
    options = ("--config=q4", "--config=q8", "--vary=NEGOTIATOR_MODE=event,cycle", "--duration=10m")
    said = croft("simulate", *inputs(), *options, cwd=tmp_path).stdout
    quotas = re.findall(r"^a +(\d) +[\d.]+% +([\d.]+)%", said, re.M)
    assert quotas == [("1", "25.0"), ("2", "25.0"), ("3", "50.0"), ("4", "50.0")]
    assert "Variant 4, q8, NEGOTIATOR_MODE=cycle" in said


def test_set_beats_a_prefixed_knob_and_warns_of_a_misspelt_one(inputs, tmp_path):
    (tmp_path / "config").write_text("GROUP_NAMES = a\nNEGOTIATOR.GROUP_QUOTA_a = 4\n")
    options = ("--config", tmp_path / "config", "--duration=1m", "--json")
    done = croft("simulate", *inputs(), *options, "--set=group_quota_a=8", "--set=GROUP_QOUTA_a=2")
    assert named(json.loads(done.stdout)[0]["groups"])["a"]["quota_cores"] == 8
    assert done.stderr == "<command line>: warning: the simulation does not read GROUP_QOUTA_a\n"


def test_a_queue_that_is_no_group_gets_a_warning(inputs):
    feeder = "\n".join(f"{queue} 1 100 0 x 1" for queue in ("A", "A", "a.tpyo", "a.tpyo", "<none>"))
    options = (*inputs(feeder=feeder), "--duration=1m", "--set=GROUP_NAMES=a", "--set=GROUP_QUOTA_a=4")
    (warning,) = croft("simulate", *options).stderr.splitlines()
    assert "the queue a.tpyo is not in GROUP_NAMES" in warning


def test_misfits_are_named(inputs):
    said = croft("simulate", *inputs(feeder="a 1 100 0 x 1\nb 1 100 0 x 9"), "--duration=1m").stdout
    assert "never ran:\n  group <none>: 1\n  queue b: 1\n  shape 9 cores, 128 MB: 1\n" in said


def test_help_for_one_command():
    assert croft("help", "simulate").stdout == croft("simulate", "--help").stdout
    assert "\n  simulate " in croft("help").stdout
    assert 'no command "simulation"' in croft("help", "simulation", status=2).stderr


def test_progress_shows_only_on_a_terminal(inputs):
    options = (*inputs(), "--duration=1h")
    assert croft("simulate", *options).stderr == ""
    screen, terminal = pty.openpty()
    command = [CROFT, "simulate", *options]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment(), check=True)
    os.close(terminal)
    shown = b""
    while not shown.endswith(b"\r\033[K") or b"100%" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    assert b"#] 100%  1h simulated" in shown


def test_statistics_count_the_jobs_that_started(inputs):
    done = croft("simulate", *inputs(), "--duration=1h", "--json", "--statistics")
    started = json.loads(done.stdout)[0]["all"]["started"]
    line = rf"{started} jobs in [\d.]+ s; \d+ jobs/s; peak memory [\d.]+ MiB\n"
    assert re.fullmatch(line, done.stderr)


def test_names_cannot_steer_the_terminal(inputs):
    said = croft("simulate", *inputs(), "--duration=1m", "--vary", "NOTE=\033[2J,%s%n").stdout
    assert "\033" not in said and "NOTE=?[2J" in said and "NOTE=%s%n" in said


@pytest.mark.parametrize(
    "more, message",
    [
        (["--swf=log"], "exactly one of --feeder, --history and --swf"),
        (["--machines=other"], "--machines is needed, once"),
        (["extra"], 'unexpected argument "extra"'),
        (["--duration=soon"], '--duration: "soon" is not a time'),
        (["--duration=0"], "at least a second"),
        (["--seed=-1"], "--seed"),
        (["--set=START"], "does not start with KNOB="),
        (["--vary==1,2"], "does not start with KNOB="),
        (["--vary=A=1,2,3,4,5,6,7,8,9"] * 2, "more than 64 variants"),
        (["--trace=jobs"], "jobs is an input"),
        (["--report=farm"], "farm is an input"),
        (["--trace=out", "--report=./out"], "both the trace and the report"),
    ],
)
def test_wrong_usage(inputs, tmp_path, more, message):
    assert message in croft("simulate", *inputs(), *more, cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize(
    "more, message",
    [
        (["--vary=NEGOTIATOR_INTERVAL=60,soon"], "<command line>: NEGOTIATOR_INTERVAL"),
        (["--report=nowhere/report.html"], "nowhere/report.html: cannot write"),
        (["--report=."], ".: cannot write: Is a directory"),
        (["--trace=/dev/full", "--duration=1m"], "cannot write /dev/full"),
        (["--config=absent"], "absent"),
    ],
)
def test_failures_say_where_and_print_no_results(inputs, tmp_path, more, message):
    done = croft("simulate", *inputs(), *more, cwd=tmp_path, status=1)
    assert message in done.stderr and done.stdout == ""


def test_a_fault_that_every_variant_meets_is_told_once(inputs, tmp_path):
    options = inputs(feeder="a 3 100 50 x 1\nb many 100 50 x 1")
    said = croft("simulate", *options, "--vary=NEGOTIATOR_INTERVAL=1,2,3", status=1).stderr
    assert said.startswith(f"{tmp_path / 'jobs'}:2: ") and said.count("\n") == 1


@pytest.mark.parametrize("pipe", ["/dev/stdin", "-"])
def test_variants_cannot_share_a_pipe(inputs, pipe):
    options = (*inputs()[:2], "--swf", pipe, "--vary=NEGOTIATOR_INTERVAL=1,2")
    assert "not a pipe" in croft("simulate", *options, status=1).stderr


def test_two_inputs_cannot_share_the_standard_one():
    assert "only one file" in croft("simulate", "--machines=-", "--history=-", status=2).stderr


def test_the_configuration_is_an_input_however_it_is_named(inputs, tmp_path):
    config = tmp_path / "config"
    config.write_text("MINE = 1\n")
    croft("simulate", *inputs(), "--trace", config, "--config", config, status=2)
    croft("simulate", *inputs(), "--report", config, env={"CROFT_CONFIG": config}, status=2)
    assert config.read_text() == "MINE = 1\n"
