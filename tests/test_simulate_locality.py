"""Locality in `croft simulate` and `croft negotiate`: listings, the feeder's files, and the results."""

import csv
import json
from collections import Counter

import pytest

from harness import croft

LEVELS = ["machine", "rack", "rack_group", "remote"]
FARM = "8 machines of 2 cores, 2 to a rack, 2 racks to a group"
GB = 2**30

# Seen from node00001, a file at each level.
LISTING = "file,machine,size\nown,node00001,1\nrack,node00002,20\ngroup,node00003,300\n"
LISTING += "far,node00005,4000\n"


@pytest.fixture
def run(tmp_path):
    """Writes the named files and gives each to the option of its name."""

    def command(*options, verb="simulate", status=0, stdin="", **files):
        for name, text in ({"machines": FARM} | files).items():
            (tmp_path / name).write_text(text)
            options += (f"--{name}={name}",)
        return croft(verb, "--trace=trace.csv", *options, cwd=tmp_path, status=status, stdin=stdin)

    return command


@pytest.fixture
def trace(tmp_path):
    return lambda: list(csv.DictReader((tmp_path / "trace.csv").read_text().splitlines()))


def jobs(*each, pinned=True):
    where = 'Machine == "node00001"' if pinned else "true"
    return "".join(
        f'ClusterId = {number}\nProcId = 0\nOwner = "u"\nJobStatus = 1\nQDate = {1000 * number}\n'
        f"RemoteWallClockTime = 100\nRequirements = {where}\n{more}\n\n"
        for number, more in enumerate(each, 1)
    )


def reads(*names):
    return f"DataFiles = {{{', '.join(map(json.dumps, names))}}}"


def feeder(idle=80, **columns):
    columns = {"files": 1} | columns
    fields = " ".join(map(str, columns.values()))
    return f"queue num_idle avg_runtime splay {' '.join(columns)}\n<none> {idle} 300 100 {fields}\n"


def results(done):
    (only,) = json.loads(done.stdout)
    return only


def column(locality, key):
    return [locality[level][key] for level in LEVELS]


def test_levels_and_bytes_of_a_replay(run, trace):
    ranked = 'Rank = Rack == "r1"'
    history = jobs(reads("own"), reads("rack", "own"), reads("group"), reads("far"), ranked, "X = 1")
    replay = results(run("--json", history=history, data=LISTING))
    assert [row["locality"] for row in trace()] == [*LEVELS, "rack", ""]
    near = replay["locality"]
    assert column(near, "started") == [1, 2, 1, 1]
    assert column(near, "share") == [0.2, 0.4, 0.2, 0.2]
    assert column(near, "bytes") == [2, 20, 300, 4000]
    assert column(near, "bytes_beyond") == [4320, 4300, 4000, 0]
    run_s = [sum(series) * replay["step_s"] for series in column(near, "jobs")]
    assert run_s == pytest.approx([100, 200, 100, 100], abs=0.1)
    assert replay["unsteered"] is None


def test_the_tables(run):
    history = jobs(reads("far"), reads("own"), pinned=False)
    said = run("--unsteered", history=history, data=LISTING).stdout
    rows = [" ".join(line.split()) for line in said.splitlines()]
    assert "on the machine 2 100.0% 50.0%" in rows and "remote 0 0.0% 50.0%" in rows
    assert "between rack groups 0 B 3.9 KB" in rows


def test_a_workload_without_locality_shows_none(run):
    options = ("--duration=1h", "--unsteered")
    said = run(*options, feeder=feeder(files=0)).stdout
    assert "DATA" not in said and "NETWORK" not in said
    plain = results(run("--json", *options, feeder=feeder(files=0)))
    assert plain["locality"] is plain["unsteered"] is None


def test_the_second_run_is_the_real_one_with_steering_off(run, trace):
    options, table = ("--json", "--duration=3h"), feeder(slowdown="1,2,3")
    off = results(run(*options, "--unsteered", "--set=NEGOTIATOR_STEERING=false", feeder=table))
    both = results(run(*options, "--unsteered", feeder=table))
    assert off["unsteered"] is None
    assert both["unsteered"] == {key: off[key] for key in both["unsteered"]}
    assert both["locality"]["machine"]["share"] > 0.8 > 0.2 > off["locality"]["machine"]["share"]
    assert both["all"]["completed"] > 1.5 * off["all"]["completed"]
    counts = Counter(row["locality"] for row in trace())
    assert column(both["locality"], "started") == [counts[level] for level in LEVELS]


def test_slowdown_goes_by_share_of_bytes(run, trace):
    """The job's four files lie where the seed puts them, and the results say how far away."""
    table = "queue num_idle avg_runtime active files slowdown\n<none> 1 400 0-1 4 2,3,5\n"
    for seed in range(3):
        options = ("--json", "--duration=1h", f"--seed={seed}", "--set=NEGOTIATOR_STEERING=false")
        near = results(run(*options, feeder=table, machines=FARM.replace("2 cores", "1 core")))
        files = [amount / GB for amount in column(near["locality"], "bytes")]
        ended = [int(row["end"]) - int(row["start"]) for row in trace()]
        assert sum(files) == 4 * len(ended)
        assert sum(ended) == sum(100 * count * factor for count, factor in zip(files, (1, 2, 3, 5)))


@pytest.mark.parametrize("replicas, least, most", [(1, 0.08, 0.17), (4, 0.44, 0.56), (9, 1, 1)])
def test_replicas_are_on_different_machines(run, replicas, least, most):
    options = ("--json", "--duration=6h", "--set=NEGOTIATOR_STEERING=false")
    near = results(run(*options, feeder=feeder(replicas=replicas)))["locality"]
    assert least <= near["machine"]["share"] <= most


def test_the_seed_decides_the_files(run, trace):
    def levels(seed):
        run("--duration=1h", f"--seed={seed}", feeder=feeder(idle=4, popularity=1))
        return [row["locality"] for row in trace()]

    assert levels(1) == levels(1) != levels(2)


def test_one_cycle(run, trace):
    slots = "".join(
        f'MyType = "Machine"\nName = "slot1@{name}"\nMachine = "{name}"\nRequirements = true\n'
        "Cpus = 1\nMemory = 1000\nDisk = 1000\n\n"
        for name in ("node00001", "node00002", "node00005")
    )
    queue = jobs(reads("far"), reads("rack"), "X = 1", pinned=False)
    run(verb="negotiate", machines=slots, jobs=queue, data=LISTING)
    placed = [(row["machine"], row["locality"]) for row in trace()]
    assert placed == [("node00005", "machine"), ("node00002", "machine"), ("node00001", "")]


def test_bad_listings(run):
    history = jobs(reads("own"))
    assert run(history=history, data=LISTING + "x,y,big\n", status=1).stderr.startswith("data:6: ")
    assert "is an input" in run("--report=data", history=history, data=LISTING, status=2).stderr
    assert "not a pipe" in run("--data=-", "--unsteered", history=history, status=1).stderr


def test_a_report_from_a_pipe_goes_without_the_second_run(run):
    done = run("--json", "--history=-", "--report=page", stdin=jobs(reads("own")), data=LISTING)
    assert "a pipe cannot be read again" in done.stderr
    assert results(done)["locality"] and results(done)["unsteered"] is None
