"""Runs each case of the C test programs that Meson knows of."""

import json
import subprocess

import pytest

from harness import BUILD, environment


def cases():
    for test in json.loads((BUILD / "meson-info" / "intro-tests.json").read_text()):
        program = test["cmd"][0]
        listing = subprocess.run(
            [program, "-l"], env=environment(), capture_output=True, text=True, check=True
        )
        for path in listing.stdout.splitlines():
            if path.startswith("/"):
                yield pytest.param(program, path, id=path)


@pytest.mark.parametrize("program, path", cases())
def test_unit(program, path):
    done = subprocess.run(
        [program, "-p", path], env=environment(), capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0 and f"ok 1 {path}" in done.stdout, done.stdout + done.stderr
