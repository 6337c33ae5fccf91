"""`croft bundle` on METAQ trees, through the launch.sh that a job script sources."""

import json
import os
import re
import signal
import tempfile
from pathlib import Path

import pytest

from harness import croft
from metaq import Tree, until
from pool import is_alive, wait_for


@pytest.fixture
def tree(tmp_path):
    tree = Tree(tmp_path)
    yield tree
    tree.close()


def test_a_tree_is_worked_through(tree):
    body = 'echo "out $# $PWD ${SHOWN-} ${HIDDEN-}${METAQ_NODES-}"; echo oops >&2'
    os.utime(tree.add("todo/a.sh", body, NODES=2, GPUS=1, PROJECT="x.NODES.y", MACHINE="a,b"), (1, 1))
    tree.add("todo/deep/er/b.sh", "echo out; echo err >&2", LOG=tree.home / "new/b.log", NODES=3)
    tree.add("todo/c.sh", "exit 3", NODES=1)
    tree.add("priority/z.sh", NODES=4)
    for name in ("hold/h.sh", "todo/.h.sh", "todo/.hidden/h.sh"):
        tree.add(name)
    before = "export SHOWN=yes; HIDDEN=no; trap 'echo mine' TERM"
    said = tree.work(GPUS=2, before=before, after="trap -p TERM")

    assert tree.launches() == ["z.sh", "a.sh", "c.sh", "b.sh"]
    assert (tree.names("finished"), tree.names("failed")) == (["a.sh", "b.sh", "z.sh"], ["c.sh"])
    assert not list((tree.root / "working/here").iterdir())
    assert (tree.root / "finished/a.sh").stat().st_mtime > 1
    logs = tree.root / "jobs/1/log"
    assert (logs / "a.sh.log").read_text() == f"out 0 {tree.home} yes \n" and "oops" in said
    assert (logs / "b.sh.log").read_text() == (tree.home / "new/b.log").read_text() == "out\nerr\n"
    assert "3 finished, 1 failed" in said and "exited with status 3" in said and "echo mine" in said

    assert re.fullmatch(r"resources\.\d{4}-\d\d-\d\dT\d{6}", os.readlink(tree.root / "jobs/1/resources"))
    text = re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d", "TIME", (tree.root / "jobs/1/resources").read_text())
    task = f"{tree.root}/working/here/1/a.sh for project x.NODES.y at TIME"
    assert f"-2 nodes dedicated to {task}\n-1 gpus dedicated to {task}\n" in text
    assert re.search(rf"\+1 gpus released by {re.escape(task)}\. RUNTIME: \d+ seconds\n", text)
    assert f"-4 nodes dedicated to {tree.root}/working/here/1/z.sh at TIME\n" in text
    assert (tree.least_free("nodes"), tree.least_free("gpus")) == (0, 1)


def test_times_are_read_in_every_form(tree):
    short = ["5400", "90:00", "08:09", "1:30:00", "0-01:30:00", "1hr", "90min"]
    long = ["7300", "121:00", "2:01:00", "1-00:00:00", "1d", "3hr", "121min"]
    for time in short + long:
        tree.add(f"todo/{time}", MIN_WC_TIME=time)
    tree.add("todo/wide", NODES=5)
    tree.add("todo/gpu", GPUS=1)
    tree.work(RUN_TIME="120:00")
    assert tree.names("finished") == sorted(short)
    report = tree.report()
    counts = {"finished": 7, "failed": 0, "cut_off": 0, "set_aside": 0}
    assert report["tasks"] == counts | {"not_started": 9, "too_large": 2, "too_long": 7}
    assert (report["ended"], report["allowed_s"]) == ("done", 7200)


def test_a_faulty_task_is_set_aside_with_its_line(tree):
    faults = {
        "#!/bin/sh\n\n#METAQ NODES two\n": ':3: NODES: "two" is not a whole number',
        "#!/bin/sh\n#METAQ GPUS -1": ':2: GPUS: "-1" is not a whole number',
        "#!/bin/sh\n#METAQ NODES=2\n": ":2: NODES: a blank and a value must follow",
        "#!/bin/sh\n#METAQ MIN_WC_TIME 1:2:3:4\n": ':2: MIN_WC_TIME: "1:2:3:4" is not a time',
        "#!/bin/sh\n#METAQ NODE 2\n": ":2: there is no such flag; did you mean NODES?",
        f"#!/bin/sh\n#METAQ LOG {tree.home}/starts/log\n": ":2: LOG: cannot write",
        "#!/bin/sh\r#METAQ NODES 2\r": ":1: its lines end in bare carriage returns",
        "#!/no/such/shell\n": ":1: the interpreter that it names does not exist",
        "": ": the file is empty",
    }
    paths = {tree.write(f"todo/bad{i}", text): cause for i, (text, cause) in enumerate(faults.items())}
    paths[tree.write("todo/plain", "#!/bin/sh\n", 0o644)] = ": it is not executable"
    odd = "[[ -n $BASH ]]\n  #METAQ\tNODES  3 # GPUS 9\n#METAQ NODES x\n#METAQ COLOUR red"
    tree.write("todo/good", odd)
    said = tree.work()
    for path, cause in paths.items():
        assert f"{path}{cause}" in said
    assert tree.names("hold") == sorted(path.name for path in paths)
    assert tree.names("finished") == ["good"] and tree.least_free() == 1
    assert "good:4: warning: there is no flag COLOUR" in said
    assert {trouble["outcome"] for trouble in tree.report()["troubles"]} == {"set_aside"}


def test_a_script_saved_on_windows_runs_and_stays_as_it_was(tree):
    shell = "#!/bin/sh\n#METAQ NODES 1\n#METAQ PROJECT p\necho \\\n  $(basename $0) 'a\rb'\n"
    scripts = {
        "crlf": shell.replace("\n", "\r\n"),
        "bom": f"\ufeff{shell}",
        "awk": '\ufeff#!/usr/bin/awk -f\r\n#METAQ NODES 2\r\nBEGIN { print "awk", "a\\rb" }',
    }
    for name, text in scripts.items():
        tree.write(f"todo/{name}", text)
    assert "not found" not in tree.work()
    for name, text in scripts.items():
        assert (tree.root / f"jobs/1/log/{name}.log").read_bytes() == f"{name} a\rb\n".encode()
        assert (tree.root / "finished" / name).read_bytes() == text.encode()
    assert sorted(row[0] for row in tree.ledger() if row[1:3] == ["nodes", "dedicated"]) == [
        "-1",
        "-1",
        "-2",
    ]


def test_equal_and_odd_names_lose_nothing(tmp_path):
    tree = Tree(tmp_path, "it's a $tree")
    tree.write("finished/run.sh", "an older one")
    names = ["a/run.sh", "b/run.sh", "c/run.sh", "two words; $(touch x)", "-rf", "n" * 255]
    for number, name in enumerate(names):
        tree.add(f"todo/{name}", f"echo {number}", NODES=2, PROJECT="p")
    tree.add("todo/line\nbreak")
    tree.add("store/linked", "echo 6")
    (tree.root / "todo/a/link").symlink_to("../../store/linked")
    tree.work()
    assert len(tree.names("finished")) == 9 and tree.names("todo") == []
    assert (tree.root / "finished/run.sh").read_text() == "an older one"
    assert (tree.root / "finished/link").resolve() == tree.root / "store/linked"
    logs = sorted(log.read_text().strip() for log in (tree.root / "jobs/1/log").iterdir())
    assert logs == ["", *"0123456"]
    released = [row for row in tree.ledger() if row[2] == "released" and "project" in row]
    assert len(released) == 12 and all(row[7] == "p" and row[11].isdigit() for row in released)


def test_a_large_task_is_not_starved(tree):
    tree.add("todo/1-first", until("go"), NODES=3, MIN_WC_TIME=300)
    tree.add("todo/2-large", NODES=4)
    tree.add("todo/3-longer", NODES=1, MIN_WC_TIME=400)
    tree.add("todo/4-untimed", NODES=1)
    tree.add("todo/5-short", "touch go", NODES=1, MIN_WC_TIME=10)
    assert "keeping 4 nodes for" in tree.work(VERBOSITY=3)
    assert [name[0] for name in tree.launches()] == list("15234")


def test_allocations_share_a_tree(tree):
    for number in range(120):
        tree.add(f"todo/{number % 3}/{number}", until("jobs3"), NODES=1)
    manners = {1: "false", 2: "directory", 3: "reset"}
    jobs = [tree.start(JOB_ID=job, SKIP_ON_STOLEN=manner) for job, manner in manners.items()]
    wait_for(lambda: len(tree.starts()) == 12)
    assert [len(tree.names(f"working/here/{job}")) for job in manners] == [4, 4, 4]
    (tree.home / "jobs3").touch()
    for job in jobs:
        tree.finish(job)
    assert len(tree.starts()) == len(set(tree.starts())) == len(tree.names("finished")) == 120
    assert [tree.least_free(job=job) for job in manners] == [0, 0, 0]


def pids_of(tree, count):
    wait_for(lambda: len(tree.starts()) == count)
    return [int(line) for line in tree.starts() if line.isdigit()]


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "ABRT", "ALRM"])
def test_a_signal_sends_tasks_back_to_wait(tree, name):
    escape = "(setsid sh -c 'echo $$ >>starts; exec sleep 600' &)"
    tree.add("todo/sub/a", f"trap 'exit 0' TERM; {escape}; sleep 600 & wait", NODES=4)
    tree.add("todo/z", NODES=1)
    job = tree.start(after="touch went-on")
    pids = pids_of(tree, 2)
    job.send_signal(getattr(signal, f"SIG{name}"))
    assert "1 cut off" in tree.finish(job)
    assert (tree.names("priority"), tree.names("todo"), tree.names("working")) == (["a"], ["z"], [])
    assert not is_alive(pids[0]) and not (tree.home / "went-on").exists()
    assert tree.least_free() == 0 and tree.report()["ended"] == "signal"


def test_the_deadline_ends_even_a_stubborn_task(tree):
    tree.add("mine/sub/a", "trap '' TERM; echo $$ >>starts; exec sleep 600", NODES=1)
    tree.add("mine/b", "kill -KILL $$")
    tree.work(RUN_TIME=4, TASK_FOLDERS='("$METAQ/mine")')
    assert not is_alive(pids_of(tree, 3)[0])
    assert (tree.names("mine"), tree.names("failed")) == (["sub/a"], ["b"])
    report = tree.report()
    assert report["ended"] == "deadline" and report["troubles"][0]["cause"] == "was killed by signal 9"
    use = report["use"]["nodes"]
    assert use["cut_off_s"] > 0 and use["busy"] <= 0.25
    assert use["cut_off_s"] + use["idle_s"] == pytest.approx(4 * report["elapsed_s"])


def test_newcomers_and_edits_are_noticed(tree):
    tree.add("todo/a", until("go"), NODES=4)
    tree.add("todo/b", NODES=4)
    edited = tree.add("todo/c", NODES=4)
    job = tree.start(LOOP_FOREVER="true", MAX_LAUNCHES=4, VERBOSITY=5)
    next(line for line in job.stderr if "todo/c needs" in line)
    edited.write_text(edited.read_text().replace("NODES 4", "NODES 5"))
    tree.add("priority/new/urgent", NODES=4)
    next(line for line in job.stderr if "urgent needs" in line)
    (tree.home / "go").touch()
    wait_for(lambda: len(tree.names("finished")) == 3)
    tree.add("todo/later")
    tree.finish(job)
    assert tree.launches() == ["a", "urgent", "b", "later"] and tree.names("todo") == ["c"]
    assert tree.report()["ended"] == "launch_limit"


def test_its_own_claims_cause_no_listing_and_a_task_is_read_once(tree):
    for number in range(200):
        tree.add(f"todo/{number}", NODES=1)
    said = tree.work(VERBOSITY=5)
    assert len(tree.names("finished")) == said.count(" needs ") == 200
    assert said.count(f"directories of {tree.root}/todo") <= 4


def test_folders_order_and_limits(tree):
    for name in ("first/a", "first/b", "first/c", "first/skip", "second/d", "closed/e", "todo/f"):
        tree.add(name, "mkdir alone && sleep 0.02 && rmdir alone", NODES=1)
    tree.add("second/wide", NODES=4)
    tree.write("closed/.metaq", "\ufeff#METAQ GPUS 0\r\nNODES 5\r\n")
    tree.write("second/.metaq", "#METAQ NODES many")
    said = tree.work(
        TASK_FOLDERS='("$METAQ"/{closed,first,second,absent})',
        before="backwards() { grep -v skip$ | sort -r; }",
        SORT_TASKS="backwards",
        SIMULTANEOUS_TASKS=1,
        MAX_NODES=1,
        SLEEP_AFTER_LAUNCH=0.01,
        SLEEPY_TIME_TASK_SATURATION="1m",
    )
    assert tree.launches() == ["c", "b", "a", "d", "wide"] and tree.names("failed") == []
    assert "second/.metaq:1: warning: NODES" in said and "absent: warning" in said


def test_small_tasks_wait_for_the_least_size_to_fall(tree):
    for name, gpus in (("a", 1), ("b", 2), ("c", 4)):
        tree.add(f"todo/{name}", GPUS=gpus, NODES=4)
    tree.work(GPUS=4, MIN_GPUS=4, MIN_NODES=4)
    assert tree.launches() == ["c", "b", "a"]


def test_a_task_folder_may_be_on_another_file_system(tree):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        (Path(other) / "far").write_text("#!/bin/sh\n")
        (Path(other) / "far").chmod(0o755)
        tree.work(TASK_FOLDERS=other)
        assert (tree.names("finished"), os.listdir(other)) == (["far"], [])


@pytest.mark.parametrize(
    "variables, message",
    [
        ({"NODES": None}, "METAQ_NODES must be set"),
        ({"RUN_TIME": "soon"}, 'METAQ_RUN_TIME: "soon" is not a time'),
        ({"JOB_ID": "../x"}, "METAQ_JOB_ID: "),
        ({"MIN_NODES": 3, "MAX_NODES": 2}, "METAQ_MIN_NODES is 3, but"),
        ({"TASK_FOLDERS": "$METAQ"}, "holds tasks that are not waiting"),
        ({"SORT_TASKS": "no-such-sort"}, "METAQ_SORT_TASKS: the command exited with status 127"),
    ],
)
def test_a_bad_variable_ends_the_job(tree, variables, message):
    tree.add("todo/a")
    assert message in tree.work(status=1, **variables)
    assert tree.names("todo") == ["a"]


def test_the_command_can_be_called_directly(tree):
    tree.add("todo/a", "echo noise", NODES=1)
    variables = "METAQ_JOB_ID=7 METAQ_MACHINE=m METAQ_NODES=2 METAQ_RUN_TIME=1hr".split()
    done = croft("bundle", "--json", "--metaq", "tree", *variables, cwd=tree.home)
    assert json.loads(done.stdout) == tree.report(7) and tree.names("finished") == ["a"]


def submit(slurm, tree, *options):
    settings = {"JOB_ID": "$SLURM_JOB_ID", "NODES": "$SLURM_NNODES"}
    return slurm.run("sbatch", "--parsable", *options, stdin=tree.script(**settings)).stdout.strip()


@pytest.mark.long
def test_an_allocation_of_three_nodes_under_slurm(slurm, tree):
    widths = {"a": 1, "b": 3, "c": 2, "d": 1, "e": 4}
    for name, nodes in widths.items():
        step = f"srun --exact -N{nodes} -n{nodes} printenv SLURMD_NODENAME"
        tree.add(f"todo/{name}", step, NODES=nodes, MIN_WC_TIME=30)
    tree.add("todo/f", MIN_WC_TIME="6:00")
    tree.add("todo/g", "srun -N3 sh -c 'echo step >>starts; exec sleep 600'", NODES=3)
    job = submit(slurm, tree, "-N3", "--time=5")
    slurm.wait(lambda: tree.starts().count("step") == 3)
    slurm.run("scancel", job)
    slurm.wait(lambda: not slurm.jobs())
    for name in "abcd":
        nodes = (tree.root / f"jobs/{job}/log/{name}.log").read_text().split()
        assert len(set(nodes)) == widths[name]
    folders = [tree.names(folder) for folder in ("finished", "todo", "priority", "working")]
    assert folders == [list("abcd"), ["e", "f"], ["g"], []]
    assert tree.least_free(job=job) == 0 and tree.report(job)["allowed_s"] < 300


@pytest.mark.long
def test_two_allocations_under_slurm_run_no_task_twice(slurm, tree):
    for number in range(24):
        tree.add(f"todo/{number}", f"{until('go')}; srun --exact -N1 -n1 true", NODES=1)
    jobs = [submit(slurm, tree, f"-N{nodes}") for nodes in (1, 2)]
    slurm.wait(lambda: len(tree.starts()) == 3)
    (tree.home / "go").touch()
    slurm.wait(lambda: not slurm.jobs())
    assert sorted(tree.starts()) == tree.names("finished") == sorted(map(str, range(24)))
    shares = [tree.report(job)["tasks"]["finished"] for job in jobs]
    assert sum(shares) == 24 and min(shares) > 0
