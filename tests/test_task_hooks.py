"""The site's hooks and run template for tasks."""

import json

import pytest

from pool import Pool
from tasks import QUICK, Task, lines_of, write_files


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    pool = Pool(tmp_path_factory.mktemp("hooks"))
    here = pool.work
    files = [{"name": str(path), "size": 9, "events": 2} for path in write_files(pool, "far", 3, 2)]
    hooks = {
        "REFINE": """echo '{"nFilesPerJob": 1}'""",
        "REFINE_star": """echo '{"nFilesPerJob": 2, "skipScout": true, "nGBPerJob": null}'""",
        "LIST_star": f"echo '{json.dumps({'files': files})}'",
        "MODIFY_star": """echo '{"environment": {"RELEASE": "SL24"}}'""",
        "REGISTER_star": "echo",
        "FREEZE_star": f"test -e {here}/rucio.up || {{ echo 'Rucio is down' >&2; exit 1; }}",
        "REFINE_slow": "sleep 1000",
        "REFINE_garbled": "echo '{oops'",
        "MODIFY_single": f"mkdir {here}/turn || exit 1; sleep 0.1; rmdir {here}/turn",
        "MODIFY_strict": "echo 'release 17 is retired' >&2; exit 1",
    }
    config = "".join(
        f"TASK_HOOK_{name} = {pool.script(name, f'cat >> {here}/{name}.heard; {body}')}\n"
        for name, body in hooks.items()
    )
    (here / "run.sh").write_text("cd {working_dir} && SITE={taskName}-${RELEASE} exec {command}\n")
    pool.configure(f"{QUICK}{config}TASK_HOOKS_AT_ONCE = 1\nTASK_RUN_TEMPLATE = {here}/run.sh")
    with pool:
        yield pool


def heard(pool, name):
    return [json.loads(line) for line in (pool.work / f"{name}.heard").read_text().splitlines()]


def test_an_experiments_hooks_refine_list_modify_register_and_freeze(pool):
    script = '{ echo "$SITE $1"; shift; cat "$@"; } > out.txt'
    keys = {"vo": "star", "inputDataset": "rucio:run9", "nGBPerJob": 1e-9, "outputs": ["out.txt"]}
    task = Task(pool, "star", script, jobParameters="\"it's {command}\" ${IN}", maxAttempt=2, **keys)
    ad = task.wait("exhausted")
    assert ad["Reason"].endswith("Rucio is down") and not ad["Frozen"]
    (pool.work / "rucio.up").touch()
    task.do("resume")
    assert task.wait()["Frozen"]
    assert task.lines() == lines_of((pool.work / "far").iterdir()) + ["star-SL24 it's {command}"] * 2

    assert heard(pool, "REFINE_star")[0]["task"]["inputDataset"] == "rucio:run9"
    assert heard(pool, "LIST_star")[0]["dataset"] == "rucio:run9"
    assert [question["command"][1] for question in heard(pool, "MODIFY_star")] == ["it's {command}"] * 2
    [registered] = heard(pool, "REGISTER_star")
    assert registered["dataset"] == ad["OutputDataset"] and registered["vo"] == "star"
    assert [(file["name"], file["size"], file["events"]) for file in registered["files"]] == [
        (output["Path"], output["Bytes"], output["Events"]) for output in task.ads("outputs")
    ]
    assert [question["files"] for question in heard(pool, "FREEZE_star")] == [2] * 3
    assert not (pool.work / "REFINE.heard").exists()

    lost, kept = task.outputs()
    lost.unlink()
    task.do("remake")
    task.wait()
    [remade] = set(task.outputs()) - {kept}
    _, again = heard(pool, "REGISTER_star")
    assert (registered["removed"], again["removed"]) == ([], [str(lost)])
    assert [file["name"] for file in again["files"]] == [str(remade)]


def test_hooks_take_turns_and_the_sites_serves_other_experiments(pool):
    task = Task(pool, "single", "true", vo="single", pfnList=list("abcd"), skipScout=True, maxAttempt=1)
    assert task.wait()["JobsStarted"] == len(heard(pool, "MODIFY_single")) == 4


def test_a_hook_that_fails_stops_the_launch(pool):
    task = Task(pool, "strict", f"touch {pool.work}/ran", vo="strict", pfnList=["a"], maxAttempt=1)
    assert task.wait("broken")["Reason"].endswith("exit code 1: release 17 is retired")
    assert not (pool.work / "ran").exists()


@pytest.mark.parametrize(
    "vo, limit, complaint",
    [("slow", 0.1, "no answer within 0.1 s"), ("garbled", 300, "line 1 of its answer")],
)
def test_a_hook_without_a_sound_answer_refuses_the_task(pool, vo, limit, complaint):
    (pool.work / "t.json").write_text(json.dumps({"taskName": vo, "vo": vo, "transPath": "/bin/true"}))
    said = pool.croft("task", "submit", "t.json", status=1, env={"_CONDOR_TASK_HOOKS_TIME_LIMIT": limit})
    assert f"REFINE_{vo}: " in said.stderr and complaint in said.stderr
