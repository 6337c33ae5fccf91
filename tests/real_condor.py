"""HTCondor's own tools, run on files alone. A test that needs one skips unless it is on PATH."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import environment


def run(*command: object) -> str:
    env = environment(CONDOR_CONFIG="/dev/null")
    return subprocess.check_output(list(map(str, command)), env=env, text=True)


def folder() -> Path:
    """Where HTCondor's commands are. croft's links of the same names do not count."""
    found = shutil.which("condor_version")
    if not found:
        pytest.skip("HTCondor is not on PATH")
    return Path(found).parent


def condor(command: str, *arguments: object) -> str:
    return run(folder() / f"condor_{command}", *arguments)


def condor_python(program: str, *arguments: object) -> str:
    python = folder() / "python3"
    probe = [str(python), "-c", "import htcondor2"]
    if not python.exists() or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("HTCondor's Python bindings are not beside its commands")
    return run(python, "-c", program, *arguments)
