"""The simulated scenarios, on farms small enough for every change. `--scale 1` is the real size."""

import subprocess
import sys

import pytest

from harness import CROFT, TESTS, environment

pytestmark = pytest.mark.long


def script(name, *arguments):
    command = [sys.executable, TESTS / "scenarios" / name, *arguments, f"--croft={CROFT}"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "name, seed, scale",
    [
        ("locality-empty", 1, 1),
        ("locality-full", 6, 0.06),
        ("locality-empty-files", 2, 1),
        ("locality-full-files", 7, 0.06),
        ("locality-cycle", 8, 0.2),
        ("locality-cycle-files", 9, 0.2),
        ("multicore", 2, 0.1),
        ("multicore-task", 2, 0.05),
        ("memory", 3, 0.1),
        ("memory", 11, 0.02),
        ("preemption", 4, 0.03),
        ("preemption", 5, 2),
    ],
)
def test_scenario_holds(tmp_path, name, seed, scale):
    script("scenario.py", "make", name, tmp_path, f"--seed={seed}", f"--scale={scale}")
    assert script("scenario.py", "run", name, tmp_path).endswith(f"{name}: holds\n")


def test_demand_wastes_a_fraction_of_what_a_fixed_rate_does():
    rows = [line.split("|")[2:-1] for line in script("compare_draining.py", "--scale=0.03").splitlines()]
    waste = [float(idle.strip(" %")) + float(lost.strip(" %")) for _, _, idle, lost in rows[2:]]
    none, _, fixed, _, demand, with_short_jobs, with_evictable_jobs = waste
    assert none == 0 < demand <= fixed / 4
    assert with_short_jobs < 0.5 and with_evictable_jobs < 0.5


def test_locality_grows_with_the_depth_of_the_queue():
    said = script("study_locality.py", "--only=depth", "--machines=10", "--hours=4")
    lines = said.split("\n")[2:-2]
    rows = [[float(cell.strip(" %")) for cell in line.split("|")[2:6]] for line in lines]
    (shallow, *_), (deep, _, deep_with_many_users, unsteered) = rows[0], rows[-1]
    assert deep > 85 and shallow < 50
    assert deep > deep_with_many_users > 2 * unsteered


def test_an_allocation_is_kept_busier_than_by_waves():
    lines = script("compare_waves.py", "--nodes=96", "--hours=12", "--seed=2").splitlines()[2:]
    rows = [[float(cell.strip(" %")) for cell in line.split("|")[4:6]] for line in lines]
    assert len(rows) == 3 and all(by_croft >= 95 and in_waves < 75 for by_croft, in_waves in rows)
