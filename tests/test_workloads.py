"""Workloads and farms, from their files through `croft simulate` to its trace."""

import csv
import gzip
import json
import random

import pytest

from harness import ROOT, TESTS, croft

SAMPLES = TESTS / "samples"
RACF = ROOT / "examples" / "racf"
EPOCH = 1_700_000_000


@pytest.fixture
def simulate(tmp_path):
    """Return the results and the trace. An option's value is a path, or else a file's contents."""

    def run(*arguments, status=0, **files):
        for option, content in ({"config": ""} | files).items():
            path = content
            if isinstance(content, (str, bytes)):
                path = f"{option}.txt"
                data = content.encode() if isinstance(content, str) else content
                (tmp_path / path).write_bytes(data)
            arguments += (f"--{option}", path)
        done = croft(
            "simulate", "--json", "--trace", "trace.csv", *arguments, cwd=tmp_path, status=status
        )
        if status:
            return done.stderr
        with (tmp_path / "trace.csv").open() as trace:
            return json.loads(done.stdout)[0], list(csv.DictReader(trace))

    return run


def stays(trace, origin=EPOCH):
    return sorted((row["job"], int(row["start"]) - origin, int(row["end"]) - origin) for row in trace)


def by_name(cohorts):
    return {cohort["name"]: cohort for cohort in cohorts}


def untidy(text):
    return "\ufeff" + text.replace(" ", " \t").replace("\n", " \r\n\r\n").rstrip()


def long_form(ads):
    return "\n".join("".join(f"{k} = {json.dumps(v)}\n" for k, v in ad.items()) for ad in ads)


def past_job(cluster, queued, run, **more):
    ad = {"ClusterId": cluster, "ProcId": 0, "Owner": "ann", "JobStatus": 4, "RequestCpus": 1}
    return ad | {"QDate": EPOCH + queued, "RemoteWallClockTime": run} | more


def test_the_racf_table_keeps_its_queues_full_within_its_spreads(simulate):
    rows = [line.split() for line in (RACF / "feeder.txt").read_text().splitlines()[1:]]
    results, trace = simulate(
        *("--duration", "1h"),
        config=RACF / "croft_config",
        feeder=RACF / "feeder.txt",
        machines="10 machines of 32 cores and 64 GB",
    )
    waiting = {queue["name"]: queue["waiting_at_end"] for queue in results["queues"]}
    assert waiting == {row[0]: int(row[1]) for row in rows}
    completed = stays(row for row in trace if row["outcome"] == "completed")
    assert len(completed) > 500
    for job, start, end in completed:
        mean, splay = map(int, rows[int(job.split(".")[0]) - 1][2:4])
        assert abs(end - start - mean) <= splay


def test_untidy_files_give_the_same_trace(simulate):
    table = (RACF / "feeder.txt").read_text()
    farm = "2 machines of 32 cores and 64 GB, 1 to a rack\n1 machine of 8 cores\n"
    _, tidy = simulate("--duration", "20m", feeder=table, machines=farm)
    assert len(tidy) > 30
    assert simulate("--duration", "20m", feeder=untidy(table), machines=untidy(farm))[1] == tidy


def test_the_optional_columns_steer_the_jobs(simulate):
    results, trace = simulate(
        *("--duration", "300"),
        machines="1 machine of 4 cores, 8 GB\n"
        "1 machine of 4 cores, 64 GB\n"
        "1 machine of 4 cores, 8 GB, 1 GPU\n"
        "1 machine of 4 cores, 8 GB, 2 Seats\n"
        '1 machine of 4 cores, 8 GB, Site = "annex"\n'
        "1 machine of 4 cores, 8 GB, Speed = 9\n",
        feeder="# Queue num_idle avg_runtime memory gpus request_Seats active rank requirements\n"
        "large   1 1h 30GB - - -       -     -\n"
        "gpu     1 1h -    1 - -       -     -\n"
        "seated  1 1h -    - 1 -       -     -\n"
        'annex   1 1h -    - - 100-200 -     Site == "annex"\n'
        "ranked  1 1h -    - - 50-     Speed Speed > 0 || Name == \"slot1@node00001\"\n"
        "nowhere 1 1h 1TB  - - -       -     -\n",
    )
    places = {}
    for row in sorted(trace, key=lambda row: tuple(map(int, row["job"].split(".")))):
        place = int(row["machine"].removeprefix("node")), int(row["start"]) - results["start"]
        places.setdefault(int(row["job"].split(".")[0]), []).append(place)
    assert places == {
        1: [(2, 0)] * 2,
        2: [(3, 0)],
        3: [(4, 0)] * 2,
        4: [(5, 100)] * 4,
        5: [(6, 50)] * 4 + [(1, 50)] * 4,
    }
    assert by_name(results["queues"])["nowhere"]["misfits"] > 0


def test_the_sample_history_replays_on_the_sample_farm(simulate):
    results, trace = simulate(
        history=SAMPLES / "condor_history-long.ads", machines=SAMPLES / "condor_status-long.ads"
    )
    assert results["cores"] == 32
    assert {row["machine"] for row in trace} == {"node0001.example.org"}
    assert stays(trace, 1798214243) == [("1.0", 0, 20), ("1.1", 0, 20), ("1.2", 0, 32), ("2.0", 0, 1)]


@pytest.mark.parametrize("form", [long_form, json.dumps])
def test_a_history_replays_in_any_order_without_jobs_that_never_ran(simulate, form):
    ads = [past_job(n, 10 * n, 100.0) for n in range(1, 6)] + [past_job(9, 0, 0.0, JobStatus=3)]
    random.Random(1).shuffle(ads)
    results, trace = simulate(history=form(ads), machines="1 machine of 1 core")
    assert stays(trace) == [(f"{n}.0", 100 * n - 90, 100 * n + 10) for n in range(1, 6)]
    assert results["skipped"] == [{"reason": "never ran", "count": 1}]


def test_no_policy_can_see_how_a_job_will_turn_out(simulate):
    outcome = {"ExitCode": 1, "CompletionDate": EPOCH + 70, "MemoryUsage": 900, "CommittedTime": 60}
    history = long_form([past_job(1, 0, 60.0, Project="x", **outcome)])

    def starts_if_machines_need(name):
        config = f"START = TARGET.{name} =!= undefined"
        return bool(simulate(history=history, machines="1 machine of 1 core", config=config)[1])

    names = ["Project", "RemoteWallClockTime", *outcome]
    assert list(filter(starts_if_machines_need, names)) == ["Project"]


LOG = f"""; UnixStartTime: {EPOCH}
1 0 5 100 4 -1 -1 4 -1 -1 1 1 1 -1 -1 -1 -1 -1
2 10 -1 -1 1 -1 -1 1 -1 -1 5 1 1 -1 -1 -1 -1 -1
3 20 0 50 2 -1 -1 2 -1 -1 1 2 1 -1 -1 -1 -1 -1
4 30 0 50 64 -1 -1 64 -1 -1 1 2 1 -1 -1 -1 -1 -1
"""


@pytest.mark.parametrize(
    "log",
    [LOG, untidy(LOG), gzip.compress(LOG.encode())],
    ids=["plain", "untidy", "gzipped"],
)
def test_a_log_replays(simulate, log):
    results, trace = simulate(swf=log, machines="1 machine of 4 cores")
    assert stays(trace) == [("1.0", 0, 100), ("3.0", 100, 150)]
    assert results["all"]["misfits"] == 1
    assert results["skipped"] == [{"reason": "never ran", "count": 1}]


@pytest.mark.parametrize(
    "files, message",
    [
        ({"feeder": "\nq 1 60 0 x 1\nq 1 long 0 x 1\n"}, 'feeder.txt:3: avg_runtime: "long" is not'),
        ({"history": "ClusterId = 1\nQDate 5\n"}, "history.txt:2: "),
        ({"swf": LOG + "5 40 0\n"}, "swf.txt:6: this record has 3 of 18 fields"),
        ({"swf": LOG.encode("utf-16")}, "swf.txt:1: a NUL byte"),
        ({"swf": LOG, "machines": "\n4 machines\n"}, "machines.txt:2: the line gives no cores"),
    ],
)
def test_a_malformed_line_is_named(simulate, files, message):
    files = {"machines": "1 machine of 4 cores"} | files
    assert simulate("--duration", "1h", status=1, **files).startswith(message)
