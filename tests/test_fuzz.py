"""A short run of each fuzzer from a fixed seed, and the pen that keeps them from the machine."""

import os
import re
import subprocess

import pytest

from fuzzing import SEEDS, run, sow
from harness import BUILD, IS_SANITIZED

pytestmark = pytest.mark.skipif(not IS_SANITIZED, reason="./dev sanitize builds them")

RUNS = {"ad_file": 1000, "config": 1500, "listing": 4000, "submit": 1000}


@pytest.mark.parametrize("target", SEEDS)
def test_a_seeded_run_finds_nothing(target, tmp_path):
    seeds, runs = SEEDS[target](), RUNS.get(target, 10000)
    assert len(seeds) >= 4
    done = run(target, tmp_path, "-seed=1", f"-runs={runs}", "-timeout=120", sow(tmp_path / "in", seeds))
    assert done.returncode == 0, done.stdout[-6000:]
    assert f"number_of_executed_units: {runs}\n" in done.stdout


@pytest.mark.parametrize("target", ["config", "submit"])
def test_the_pen_holds(target, tmp_path):
    """To open the FIFO would be to hang. The pen is made beside it."""
    os.mkfifo(tmp_path / "fifo")
    sources = [f"touch {tmp_path}/ran |", tmp_path / "fifo", "../fifo", "/pen/../fifo"]
    sources += ["config.d/../../fifo"]
    uses = ["include : {}", "include ifexist : {}", "LOCAL_CONFIG_FILE = {}", "queue x from {}"]
    inputs = [f"executable = run.sh\n{use.format(source)}\n" for use in uses for source in sources]
    inputs += [f"include command : touch {tmp_path}/ran"]
    done = run(target, tmp_path, "-runs=0", "-timeout=60", sow(tmp_path / "in", map(str.encode, inputs)))
    assert done.returncode == 0, done.stdout[-6000:]
    assert not (tmp_path / "ran").exists()


def test_the_pen_has_no_gap():
    """A parser that comes to use another way to files or processes needs a stand-in for it."""
    parts = [*BUILD.glob("common/*.p/config_*.o"), *BUILD.glob("queue/*.p/submit_*.o")]
    called = subprocess.check_output(["nm", "--undefined-only", "--just-symbols", *parts], text=True)
    ways = r"f?open|freopen|g_f?open|g_dir_open|scandir|n?ftw|fts_|glob|g_file_|g_mapped_"
    ways += r"|popen|system|v?fork|exec|posix_spawn|g_spawn_(?!check)"
    used = {name for name in called.split() if re.match(ways, name)} - {"globfree64"}
    assert used == {"g_dir_open", "g_file_test", "g_spawn_async_with_pipes", "glob64", "open64"}
