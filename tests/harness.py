"""Where things are, and how to run the croft that was built."""

import os
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parent
ROOT = TESTS.parent
BUILD = Path(os.environ.get("CROFT_BUILD", ROOT / "build")).resolve()
CROFT = BUILD / "tools" / "croft"
IS_SANITIZED = BUILD.name == "build-sanitize"
PUBLIC = ROOT.parent / "shared" / "public"


def environment(**extra: object) -> dict[str, str]:
    """The caller's environment without anything that would steer croft."""
    steering = ("_CONDOR_", "_condor_", "CONDOR_", "CROFT_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(steering)}
    # A sanitizer's finding must not pass for a refusal, whose status is 1.
    checks = {
        "G_SLICE": "always-malloc",
        "G_DEBUG": "fatal-criticals",
        "ASAN_OPTIONS": "exitcode=99",
        "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1:exitcode=99",
    }
    return kept | checks | {"TZ": "UTC"} | {name: str(value) for name, value in extra.items()}


def croft(*arguments, status=0, stdin="", cwd=None, env=None, timeout=300):
    """Run croft, check its exit status, and return the finished process."""
    done = subprocess.run(
        [CROFT, *map(str, arguments)],
        input=stdin,
        cwd=cwd,
        env=environment(**(env or {})),
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=timeout,
    )
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout[-2000:]}\n{done.stderr}"
    return done
