"""Tasks of files, with real daemons and payloads."""

import json
import shutil
import sys

import pytest

from harness import ROOT
from pool import Pool, wait_for
from tasks import QUICK, Task, catalogue, lines_of, write_files

COPY = 'cat "$@" > out.txt'
MERGING = {"outputs": "out.txt", "mergeOutput": True}
SORT = {"transPath": "/usr/bin/sort", "jobParameters": "-r -o ${OUTPUT0} ${TRN_OUTPUT0}"}
GATED = 'touch {0}/up.$$; until test -e {0}/go; do sleep 0.05; done; cat "$@" > out.txt'


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("tasks"), QUICK) as pool:
        yield pool


def copier(pool, name, script=COPY, **keys):
    return Task(pool, name, script, **{"jobParameters": "${IN}", "outputs": ["out.txt"]} | keys)


def test_a_dataset_goes_through_scouts_a_bad_file_merging_and_freezing(pool):
    paths = write_files(pool, "run1", 40, events=5)
    catalogue(pool, "data.run1", paths, events=lambda _: 5)
    bad = paths[23]
    script = f"""
        case "$*" in *{bad}*)
            test -e {pool.work}/mended || {{ echo "bad magic number" >&2; exit 3; }}
        esac
        cat "$@" | tr a-z A-Z > out.txt"""
    keys = {"nScouts": 4, "nMaxFilesPerJob": 9, "mergeOutput": True, "nEventsPerMergeJob": 100}
    task = copier(pool, "skim", script, inputDataset="data.run1", **keys)
    ad = task.wait("finished")
    assert (ad["UnitsDone"], ad["UnitsFailed"], ad["Frozen"]) == (39, 1, True)
    assert task.lines() == [line.upper() for line in lines_of(set(paths) - {bad})]

    jobs = task.ads("jobs")
    roles = [job["Role"] for job in jobs]
    scouts = [job for job in jobs if job["Role"] == "scout"]
    assert roles[:4] == ["scout"] * 4 and [job["Events"] for job in scouts] == [5] * 4
    assert jobs[roles.index("ordinary")]["Events"] == 45 and roles[-1] == "close"
    failed = [job["Events"] // 5 for job in jobs if job["Outcome"] == "failed"]
    assert failed[:2] == [9, 9] and failed[-3:] == [1] * 3 and failed == sorted(failed, reverse=True)
    history = pool.history("-constraint", 'TaskName == "skim" && NumJobStarts > 0')
    assert [ad["ExitCode"] for ad in history if ad["ExitCode"]] == [3] * len(failed)
    [failure] = task.ads("failures")
    assert failure["File"] == str(bad) and failure["Reason"].endswith("exit code 3: bad magic number")
    assert {path.read_text() for path in task.directory.glob("logs/*/*")} == {"bad magic number\n"}

    outputs = task.ads("outputs")
    assert 2 <= len(outputs) <= 3 and all(output["Events"] <= 100 for output in outputs)
    listed = json.loads(pool.croft("data", "list", ad["OutputDataset"], "--json").stdout)
    assert {(file["Name"], file["Events"]) for file in listed} == {
        (output["Path"], output["Events"]) for output in outputs
    }

    (pool.work / "mended").touch()
    task.do("retry")
    assert task.wait()["JobsStarted"] == len(jobs) + 3
    assert task.lines() == [line.upper() for line in lines_of(paths)]
    assert "[####################] 100.0%, 40 of 40 files" in task.do("show").stdout


def test_a_task_whose_scouts_all_fail_stops_and_says_why(pool):
    write_files(pool, "doomed", 30)
    script = f"test -e {pool.work}/library || {{ echo 'no libCore.so' >&2; exit 127; }}; {COPY}"
    task = copier(pool, "doomed", script, inputGlob="doomed/*", nScouts=2, maxAttempt=2)
    ad = task.wait("broken")
    assert ad["Reason"].startswith("0 of 2 scouts succeeded") and ad["Reason"].endswith("no libCore.so")
    assert ad["JobsStarted"] == 4
    (pool.work / "library").touch()
    task.do("retry")
    assert task.wait()["UnitsDone"] == 30


def test_a_job_that_passes_its_memory_gets_more_at_no_cost_in_attempts(tmp_path):
    # The first run keeps its memory until it is killed.
    hoard = "import time; kept = b'x' * (128 << 20); time.sleep(600 * (int('$1') == 1))"
    with Pool(tmp_path, QUICK + "CGROUP_MEMORY_LIMIT_POLICY = hard\nMEMORY = 2048") as pool:
        script = f'{sys.executable} -c "{hoard}" && echo whole > out.txt'
        keys = {"pfnList": ["a"], "ramCount": 128, "maxAttempt": 1, "jobParameters": "${SN}"}
        task = copier(pool, "hungry", script, **keys)
        assert "its memory limit of 128 MiB" in task.wait()["LastFailure"]
        assert task.lines() == ["whole"]
        scouts = pool.history("-constraint", 'TaskRole == "scout"')
        assert sorted(ad["RequestMemory"] for ad in scouts) == [128, 256]


def test_a_submit_file_with_task_commands(pool):
    paths = write_files(pool, "data", 5)
    shutil.copy(ROOT / "examples/tasks/skim.sub", pool.work)
    text = (pool.work / "skim.sub").read_text().replace("= skim", "= example")
    (pool.work / "skim.sub").write_text(text)
    pool.croft("task", "submit", "skim.sub")
    pool.croft("task", "wait", "example")
    [merged] = (pool.work / "example.out").iterdir()
    assert merged.read_text().splitlines() == lines_of(paths)


def test_only_a_number_of_events(pool):
    script = 'echo "$@" > gen.$4.txt'
    parameters = "${FIRSTEVENT} ${MAXEVENTS} ${RNDMSEED} ${SN}"
    keys = {"nEvents": 250, "nEventsPerJob": 100, "outputs": "gen.${SN}.txt"}
    task = Task(pool, "generate", script, jobParameters=parameters, **keys)
    task.wait()
    assert task.lines() == ["1 100 1 000001", "101 100 101 000002", "201 50 201 000003"]
    assert task.outputs()[0].name.startswith("gen.00000")


def test_events_are_cut_within_luminosity_blocks_and_secondaries_follow(pool):
    paths = write_files(pool, "blocks", 4, events=10)
    catalogue(pool, "data.blocks", paths, events=lambda _: 10, lumi=lambda index: (7, 5, 7, 5)[index])
    catalogue(pool, "mc.pileup", write_files(pool, "pileup", 6))
    catalogue(pool, "db.conditions", write_files(pool, "conditions", 2))
    pieces = [
        {"type": "template", "param_type": "input", "value": "${IN/L}", "dataset": "data.blocks"},
        {"type": "constant", "value": "${SKIPEVENTS} ${MAXEVENTS}"},
        {"param_type": "input", "value": "${PU/L}", "dataset": "mc.pileup", "ratio": 2},
        {"type": "template", "param_type": "input", "value": "${DB/T}", "dataset": "db.conditions"},
        {"type": "template", "param_type": "output", "value": "--out=out.txt"},
    ]
    script = f"echo \"$@\" | sed 's,{pool.work}/[a-z]*/00,,g; s/.txt//g' > out.txt"
    task = Task(pool, "blocks", script, jobParameters=pieces, nEventsPerJob=15, respectLB=True)
    task.wait()
    assert [line.removesuffix(" ['0', '1'] --out=out") for line in task.lines()] == [
        "0,2 0 15 4,5,0,1",
        "1,3 0 15 0,1,2,3",
        "2 5 5 0,1",
        "3 5 5 2,3",
    ]


def test_a_dataset_without_counts_is_not_quietly_split_by_event(pool):
    catalogue(pool, "data.uncounted", write_files(pool, "uncounted", 2, events=9))
    task = copier(pool, "uncounted", inputDataset="data.uncounted", nEventsPerJob=5, paused=True)
    ad = task.wait("broken")
    assert ad["Reason"].startswith("nEventsPerFile: ") and ad["JobsStarted"] == 0
    assert "it has ended" in task.do("resume", status=1).stderr
    assert "nEventsPerFile: " in task.do("retry", status=1).stderr
    task.do("forget")


def test_a_task_follows_its_parent_as_outputs_appear(pool):
    paths = write_files(pool, "early", 3)
    script = f'case $1 in *2.txt) until test -e {pool.work}/early/go; do sleep 0.05; done; esac; {COPY}'
    parent = copier(pool, "early", script, inputGlob="early/*.txt")
    follower = copier(pool, "follower", parentTask="early", noWaitParent=True)
    follower.wait_for(UnitsDone=2, HasEnded=False)
    read = parent.ads("outputs")[0]["Path"]
    assert "is still reading its outputs" in parent.do("remake", read, status=1).stderr
    (pool.work / "early/go").touch()
    follower.wait()
    assert follower.lines() == lines_of(paths)


def test_a_child_takes_up_what_its_parent_retries_but_not_what_it_remakes(pool):
    paths = write_files(pool, "mother", 2)
    script = f"case $1 in *1.txt) test -e {pool.work}/mother/mended || exit 1; esac; {COPY}"
    parent = copier(pool, "mother", script, inputGlob="mother/*.txt", maxAttempt=1)
    child = copier(pool, "daughter", parentTask="mother")
    assert child.wait()["Files"] == 1
    assert "all its input has been processed" in child.do("retry", status=1).stderr
    (pool.work / "mother/mended").touch()
    parent.do("retry")
    child.do("retry")
    child.wait()
    assert child.lines() == lines_of(paths)
    parent.do("remake", parent.outputs()[0])
    assert "its parent has remade outputs" in child.do("retry", status=1).stderr
    parent.wait()


def test_outputs_by_pattern_feed_another_task_and_names_stay_text(pool):
    (pool.work / "odd").mkdir()
    names = ["a b", "it's", "$(x)", "${SN}", "$$(Cpus)", "-n,*"]
    for name in names:
        (pool.work / "odd" / name).write_text(f"{name}\n")
    (pool.work / "odd.list").write_text("\ufeff# odd\r\n" + "".join(f"odd/{name}\r\n" for name in names))
    script = 'for file; do n=$((n + 1)); cp "$file" part$n.dat; done; echo noise > other.txt'
    keys = {"inputList": "odd.list", "nFilesPerJob": 3, "outputs": ["part*.dat"], "paused": True}
    parent = copier(pool, "parent", script, **keys)
    script = "tr '\\n' '\\0' < $1 | xargs -0 cat > out.txt"
    child = copier(pool, "child", script, parentTask="parent", jobParameters="${IN/F}", skipScout=True)
    assert child.show()["State"] == "pending"
    parent.do("resume")
    assert child.wait()["Files"] == 6
    assert len(parent.outputs()) == 6 and child.lines() == sorted(names)


def test_lost_outputs_are_made_again_by_the_owners_merge(pool):
    paths = write_files(pool, "lossy", 6)
    keys = {"nFilesPerJob": 1, "mergeOutput": True, "nFilesPerMergeJob": 3, "mergeSpec": SORT}
    task = copier(pool, "lossy", inputGlob="lossy/*", **keys)
    started = task.wait()["JobsStarted"]
    lost, kept = task.outputs()
    assert kept.read_text().split() == sorted(kept.read_text().split(), reverse=True)
    lost.unlink()
    assert "1 job will" in task.do("remake").stdout
    ad = task.wait()
    assert ad["JobsStarted"] == started + 5 and task.lines() == lines_of(paths)
    listed = json.loads(pool.croft("data", "list", ad["OutputDataset"], "--json").stdout)
    assert {file["Name"] for file in listed} == set(map(str, task.outputs())) and kept in task.outputs()
    assert "is not an output" in task.do("remake", lost, status=1).stderr


def test_a_faulty_merge_program_costs_no_work(pool):
    paths = write_files(pool, "unmerged", 2)
    program = pool.script("join.sh", "echo 'hadd: not found' >&2; exit 127")
    merge = {"transPath": str(program), "jobParameters": "${OUTPUT0} ${TRN_OUTPUT0}"}
    keys = {"inputGlob": "unmerged/*", "mergeOutput": True, "mergeSpec": merge, "maxAttempt": 1}
    mended, abandoned = copier(pool, "unmerged", **keys), copier(pool, "abandoned", **keys)
    assert mended.wait("exhausted")["Reason"].endswith("hadd: not found")
    abandoned.wait("exhausted")
    abandoned.do("finish")
    assert abandoned.wait("failed")["UnitsFailed"] == 2
    pool.script("join.sh", 'out=$1; shift; cat "$@" > "$out"')
    mended.do("resume")
    mended.wait()
    assert mended.lines() == lines_of(paths)
    assert [job["Role"] for job in mended.ads("jobs")] == ["scout", "scout", "merge", "merge", "close"]


def test_a_frozen_dataset_takes_replicas_and_no_other_change(pool):
    task = copier(pool, "ice", pfnList=list(map(str, write_files(pool, "ice", 1))))
    dataset = task.wait()["OutputDataset"]
    [path] = task.outputs()
    size = path.stat().st_size
    for change in [
        ("add", "/stray", "--size", 1, "--dataset", dataset),
        ("add", path, "--size", size + 1),
        ("add", path, "--size", size, "--events", 7),
        ("add", path, "--size", size, "--dataset", "another"),
        ("remove", path),
        ("remove", "--dataset", dataset),
    ]:
        assert f"the dataset {dataset} is frozen" in pool.croft("data", *change, status=1).stderr
    replacing = ("data", "import", "--source", "task", "--replace", "-")
    assert "the tasks' own" in pool.croft(*replacing, stdin="file,size\n", status=1).stderr
    pool.croft("data", "add", path, "--size", size, "--dataset", dataset, "--machine", "n1")
    pool.croft("data", "remove", path, "--machine", "n1")
    assert pool.rows("data", "datasets", dataset)[-1] == f"{dataset} 1 {size}"
    task.do("forget")
    pool.croft("data", "remove", "--dataset", dataset)
    said = pool.croft("task", "submit", "ice.json", status=1).stderr
    assert f"has outputs of an earlier task ice, such as {path.name}" in said


def gated(pool, name):
    write_files(pool, name, 12)
    keys = {"inputGlob": f"{name}/*.txt", "nFilesPerJob": 1, "skipScout": True}
    task = copier(pool, name, GATED.format(pool.work / name), **keys)
    wait_for(lambda: len(list((pool.work / name).glob("up.*"))) == 4)
    return task


def test_priority_pause_and_finish(pool):
    task = gated(pool, "steered")
    task.do("priority", -5)
    assert {ad["JobPrio"] for ad in pool.q("-constraint", "JobStatus == 1")} == {-5}
    usual = pool.submit("executable = /bin/true\nqueue")
    waiting = pool.q("-constraint", "JobPrio == -5")[0]
    [why] = pool.ads("why", "{ClusterId}.{ProcId}".format(**waiting))
    assert why["Commands"] == [f"croft task priority {task.show()['Id']} 1"]
    pool.croft("rm", usual)
    assert f"{task.name} running [>>>>>>..............] 0 0 12 files 4 -" in pool.rows("task")[-1]
    pool.croft("reconfig")
    task.do("pause")
    task.wait_for(State="paused", JobsWaiting=0, JobsRunning=4)
    task.do("resume")
    task.wait_for(JobsWaiting=8)
    task.do("finish")
    (pool.work / "steered/go").touch()
    assert task.wait("finished")["Reason"] == "8 of 12 files were not processed"
    assert len(task.lines()) == 4

    lines = task.lines()
    task.do("remake", task.outputs()[0])
    assert task.wait("finished")["UnitsFailed"] == 8 and task.lines() == lines


def test_why_names_the_task_and_what_waits_for_the_job(pool):
    task = Task(pool, "huge", "true", nEvents=1, coreCount=999)
    number = task.show()["Id"]
    task.wait_for(JobsWaiting=1)
    [ad] = pool.ads("why")
    task.do("kill")
    assert ad["Reasons"] == ["too_large"]
    assert ad["Details"][-2].startswith(f"It belongs to task huge ({number}). It is a scout: ")
    assert ad["Details"][-1].startswith("An edit changes only this job")


def test_a_task_is_released_without_its_scouts_and_finished_at_once(pool):
    write_files(pool, "hasty", 12)
    keys = {"inputGlob": "hasty/*.txt", "nFiles": 9, "nScouts": 1}
    task = copier(pool, "hasty", GATED.format(pool.work / "hasty"), **keys)
    task.wait_for(State="scouting", JobsRunning=1, JobsWaiting=0)
    task.do("release")
    task.wait_for(State="running", JobsRunning=4)
    task.do("finish", "--hard")
    ad = task.wait("failed")
    assert (ad["UnitsReady"], ad["JobsFailed"]) == (9, 0)


def test_removing_its_jobs_pauses_a_task_and_killing_ends_it(pool):
    task = gated(pool, "killed")
    pool.croft("rm", "-constraint", "JobStatus == 1")
    assert "was removed: via croft rm" in task.show()["Reason"]
    assert "has not ended" in task.do("forget", status=1).stderr
    task.do("kill")
    pool.wait_until_empty()
    assert task.wait("aborted")["UnitsReady"] == 12
    task.do("forget")
    assert "there is no task killed" in task.do("show", status=1).stderr


@pytest.mark.parametrize(
    "keys, complaint",
    [
        ({"nFilesPerJobs": 3}, ":5: nFilesPerJobs: no such key; did you mean nFilesPerJob?"),
        ({"nfilesperjob": 3}, ":5: nfilesperjob: no such key; did you mean nFilesPerJob?"),
        ({"nEventsPerJob": 0}, ":5: nEventsPerJob: it must be a whole number from 1"),
        ({"nEventsPerJob": "10"}, ":5: nEventsPerJob: it must be a whole number"),
        ({"taskName": "../x"}, ":2: taskName: it must be up to 100 letters"),
        ({"transPath": "absent.sh"}, ":3: transPath: "),
        ({"vo": "outputs", "outputs": ["a", "a"]}, ':6: outputs: "a" is there twice'),
        ({"outputDirectory": "~/out"}, ":5: outputDirectory: only a shell knows"),
        (MERGING | {"mergeSpec": {"transPath": "absent"}}, ":8: mergeSpec.transPath: cannot run"),
        (MERGING | {"mergeSpec": SORT, "jobParameters": "${X}"}, ":11: jobParameters: ${X} is not"),
        (MERGING | {"mergeSpec": SORT | {"jobParameters": "${IN}"}}, ":9: mergeSpec.jobParameters: "),
        ({"jobParameters": "${INN}"}, ":5: jobParameters: ${INN} is not a placeholder"),
        ({"jobParameters": [{"param_type": "input"}]}, ":5: jobParameters: piece 1: it has no value"),
        ({"inputDataset": "nowhere"}, ":5: inputDataset: the catalogue has no dataset nowhere"),
        ({"inputGlob": "*.none"}, ":5: inputGlob: it gives no files"),
        ({"pfnList": ["a", "b", "a"]}, ":5: pfnList: a is there twice"),
        ({"pfnList": ["a"], "inputGlob": "*"}, ":5: pfnList: a task has one main input"),
        ({"pfnList": ["a"], "nEventsPerJob": 2}, ": nEventsPerFile: a task that is split by event"),
        ({"parentTask": "nobody"}, ":5: parentTask: there is no task nobody"),
        ({"outputs": ["../x"]}, ':5: outputs: "../x" must name files below'),
        ({"outputDirectory": "/dev/null/x"}, ":5: outputDirectory: cannot write in"),
        ({"mergeOutput": True}, ":5: mergeOutput: the task has no outputs"),
        ({"nJumboJobs": 2}, ":5: nJumboJobs: it needs nEventsPerWorker"),
        ({"secondaries": ["PU mc ratio=x"]}, ":5: secondaries: "),
        ({"submit": {"requirments": "true"}}, ":6: requirments: no such command"),
        ({"submit": {"max_retries": 5}}, ":6: max_retries: a task retries its input itself"),
        ({"submit": {"+OnExitHold": "true"}}, ": max_retries, success_exit_code and on_exit_*: a task"),
    ],
)
def test_a_faulty_task_is_refused_whole(pool, keys, complaint):
    sound = {"taskName": "faulty", "transPath": "/bin/true", "nEvents": 5}
    (pool.work / "faulty.json").write_text(json.dumps(sound | keys, indent=1))
    assert f"faulty.json{complaint}" in pool.croft("task", "submit", "faulty.json", status=1).stderr
    assert "faulty" not in pool.croft("task").stdout


def test_a_faulty_submit_file_names_its_line(pool):
    start = "executable = /bin/true\ntask_name = faulty\nn_events = 5\n"
    for rest, complaint in [
        ("n_events_per_job = many", "faulty.sub:4: nEventsPerJob: it must be a whole number"),
        ("n_event_per_job = 2", "faulty.sub:4: n_event_per_job: no such command"),
        ("queue 3", "faulty.sub:4: queue: a task makes its own jobs"),
    ]:
        (pool.work / "faulty.sub").write_text(start + rest + "\n")
        assert complaint in pool.croft("task", "submit", "faulty.sub", status=1).stderr
