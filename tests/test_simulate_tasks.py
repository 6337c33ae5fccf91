"""croft simulate --task."""

import json

from harness import croft


def simulate(folder, farm, *tasks, status=0):
    (folder / "farm").write_text(f"{farm}\n")
    for task in tasks:
        (folder / task["taskName"]).write_text(json.dumps(task))
    options = [f"--task={task['taskName']}" for task in tasks]
    return croft("simulate", "--machines=farm", "--json", *options, cwd=folder, status=status)


def outcomes(done):
    [results] = json.loads(done.stdout)
    return results, {task["name"]: task for task in results["tasks"]}


def test_a_chain_of_tasks_is_scouted_sized_and_merged(tmp_path):
    files = {"pfnList": [f"f{n}" for n in range(410)], "nEventsPerFile": 60, "outputs": ["out"]}
    first = {"taskName": "reco", "cpuTime": 10, "jobDuration": 6000, "mergeOutput": True} | files
    second = {"taskName": "skim", "parentTask": "reco", "cpuTime": 0.1, "nEventsPerJob": 4100}
    results, tasks = outcomes(simulate(tmp_path, "5 machines of 10 cores", first, second))
    # 10 scouts of 600 s, 40 jobs of 6,000 s, a merge of a minute, and the closing job.
    assert (tasks["reco"]["state"], tasks["reco"]["jobs"], tasks["reco"]["outputs"]) == ("done", 52, 1)
    assert 6660 <= tasks["reco"]["ended_s"] < 6670
    assert (tasks["skim"]["state"], tasks["skim"]["done"], tasks["skim"]["jobs"]) == ("done", 24_600, 6)
    assert 246_000 + 2460 <= results["busy_core_s"] < 246_000 + 2460 + 100


def test_outputs_are_merged_to_a_target_size(tmp_path):
    task = {"taskName": "sim", "nEvents": 4096, "nEventsPerJob": 64, "cpuTime": 1, "outputs": ["out"]}
    task |= {"outDiskCount": 1024, "mergeOutput": True, "nGBPerMergeJob": 0.5}
    _, tasks = outcomes(simulate(tmp_path, "1 machines of 7 cores", task))
    assert (tasks["sim"]["state"], tasks["sim"]["outputs"]) == ("done", 8)


def test_jumbo_and_ordinary_jobs_share_a_tasks_ranges(tmp_path):
    events = {"nEvents": 48_000, "cpuTime": 60, "nEventsPerWorker": 5, "nEventsPerJob": 1000}
    task = {"taskName": "sim", "nJumboJobs": 1, "jumboCoreCount": 64, "skipScout": True} | events
    results, tasks = outcomes(simulate(tmp_path, "1 machines of 64 cores\n2 machines of 8 cores", task))
    assert (tasks["sim"]["state"], tasks["sim"]["outputs"]) == ("done", 48)
    assert 36_000 <= tasks["sim"]["ended_s"] < 36_000 * 1.05


def test_a_task_that_cannot_be_simulated_is_refused(tmp_path):
    farm = "1 machines of 8 cores"
    said = simulate(tmp_path, farm, {"taskName": "t", "nEvents": 5}, status=1).stderr
    assert said == "t: cpuTime: a simulation needs the seconds that an event takes\n"
    task = {"taskName": "t", "inputDataset": "x", "cpuTime": 1}
    said = simulate(tmp_path, farm, task, status=1).stderr
    assert said == "t: inputDataset: the catalogue has no dataset x\n"
