"""The live benchmark checks what it measures, so a small one tests a farm that dials in over TLS."""

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from benchmark import large_pool, tasks
from harness import TESTS
from pool import wait_for

BENCHMARK = [sys.executable, "-m", "benchmark"]
ENVIRONMENT = os.environ | {"PYTHONPATH": f"{TESTS}:{TESTS / 'scenarios'}", "CONDOR_PREFIX": ""}


def test_a_prefix_without_the_library_is_refused_before_any_work(tmp_path):
    env = ENVIRONMENT | {"CONDOR_PREFIX": str(tmp_path)}
    done = subprocess.run([*BENCHMARK, "cycle"], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "CONDOR_PREFIX: there is no include/classad in" in done.stderr


def test_a_terminated_benchmark_takes_its_pool_down():
    with tempfile.TemporaryDirectory() as name:
        env = ENVIRONMENT | {"TMPDIR": name}
        with subprocess.Popen([*BENCHMARK, "start"], env=env, stdout=subprocess.DEVNULL) as process:
            wait_for(lambda: any(Path(name).glob("*/started")))
            process.terminate()
        assert process.returncode == 128 + signal.SIGTERM
        assert os.listdir(name) == []


@pytest.mark.long
def test_a_played_farm_fills_turns_over_and_outlasts_a_restart():
    size = large_pool.Size(machines=70, running=600, idle=1000, replaced=200, update_interval_s=1)
    rows = {row.work: row.measured.value for row in large_pool.measure(size)}
    assert rows["Large pool: machines"] == 70
    assert rows["Large pool: every machine back"] >= rows["Large pool: serving after SIGKILL"]


def test_played_machines_run_tasks_of_files_and_of_ranges():
    size = tasks.Size(files=5000, jobs=100, machines=2, nodes=4, processes=8, ranges=2000)
    rows = [*tasks.intake(size), *tasks.ranges(size)]
    assert len(rows) == 7 and all(row.measured.value > 0 for row in rows)
