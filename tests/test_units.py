"""Runs each case of the C test programs that Meson knows of."""

import json
import subprocess

import pytest

from harness import BUILD, IS_SANITIZED, environment

FEWER_SEEDS = {"CROFT_SEEDS": 15, "CROFT_WORLDS": "1-4", "CROFT_FAULTS": "1-15"} if IS_SANITIZED else {}
LONG = ("/memory_stays_flat", "/costly/benched", "/gives-up-where-the-reference-evaluator-does")


def cases():
    for test in json.loads((BUILD / "meson-info" / "intro-tests.json").read_text()):
        program = test["cmd"][0]
        listing = subprocess.run(
            [program, "-l"], env=environment(), capture_output=True, text=True, check=True
        )
        for path in listing.stdout.splitlines():
            if path.startswith("/"):
                marks = [pytest.mark.long] if any(part in path for part in LONG) else []
                yield pytest.param(program, path, id=path, marks=marks)


@pytest.mark.parametrize("program, path", cases())
def test_unit(program, path):
    env = environment(**FEWER_SEEDS)
    done = subprocess.run([program, "-p", path], env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and f"ok 1 {path}" in done.stdout, done.stdout + done.stderr
