"""Runs the libFuzzer targets of tests/fuzz/, on seeds taken from the other tests' files.

    ./dev fuzz [SECONDS [TARGET...]]
"""

import argparse
import re
import subprocess
import sys
from base64 import b64decode
from pathlib import Path
from typing import Callable, Iterable

from harness import BUILD, ROOT, TESTS, environment

PROGRAMS = BUILD / "tests" / "fuzz"
LONGEST_INPUT = 4096


def contents(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(TESTS.glob(pattern))]


def expressions() -> list[bytes]:
    lines = b"".join(contents("conformance/classad/*.cases")).splitlines()
    return [line.split(b"\t")[0] for line in lines if not line.startswith(b"#")]


def ad_files() -> list[bytes]:
    others = [b'[a = 1; b = {"x", [c = 2.5]}]\n[d = a]', b'[{"a": "/Expr(b)/", "b": [1, {"c": null}]}]']
    return contents("conformance/classad/*.ad", "samples/*.ads", "samples/*.json") + others


def configurations() -> list[bytes]:
    shipped = [path.read_bytes() for path in sorted(ROOT.glob("config.d/*.conf"))]
    return contents("conformance/config/*/condor_config") + shipped


def frames() -> list[bytes]:
    test = [str(BUILD / "tests" / "test_wire"), "--verbose"]
    said = subprocess.run(test, env=environment(), capture_output=True, text=True, check=True).stdout
    return [b64decode(frame) for frame in re.findall(r"^# frame (\S+)$", said, re.MULTILINE)]


SEEDS: dict[str, Callable[[], list[bytes]]] = {
    "expression": expressions,
    "ad_file": ad_files,
    "config": configurations,
    "submit": lambda: contents("conformance/submit/*/job.sub"),
    "frame": frames,
    "listing": lambda: contents("fuzz/listings/*"),
}


MANUALS = {
    "expression": ["classad.md"],
    "config": ["configuration.md", "knobs.md"],
    "submit": ["configuration.md", "submit.md"],
    "listing": ["catalogue.md"],
}


def dictionary(target: str, place: Path) -> list[str]:
    """The option for one with the words that the target's pages of the manual quote."""
    text = "".join((ROOT / "docs" / page).read_text() for page in MANUALS.get(target, []))
    words = sorted(set(re.findall(r"`([\w$(). =:]{2,60})`", text, re.ASCII)))
    (place / f"{target}.words").write_text("".join(f'"{word}"\n' for word in words))
    return [f"-dict={place}/{target}.words"] if words else []


def sow(directory: Path, seeds: Iterable[bytes]) -> Path:
    directory.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (directory / f"seed-{number:04}").write_bytes(seed[:LONGEST_INPUT])
    return directory


def run(target: str, place: Path, *arguments: object) -> "subprocess.CompletedProcess[str]":
    """An input that shows a fault is left in `place`."""
    options = [f"-artifact_prefix={place}/{target}-", f"-max_len={LONGEST_INPUT}", "-reload=0"]
    options += ["-print_funcs=0", "-verbosity=0", "-print_final_stats=1"]
    return subprocess.run(
        [str(PROGRAMS / target), *options, *map(str, arguments)],
        env=environment(TMPDIR=place, ASAN_OPTIONS="handle_sigtrap=1"),  # which ends g_error()
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz")
    parser.add_argument("seconds", nargs="?", type=int, default=60, help="for each; by default 60")
    parser.add_argument("targets", nargs="*", metavar="target", help=f"of {', '.join(SEEDS)}")
    asked = parser.parse_args()
    if asked.seconds < 1 or not set(asked.targets) <= set(SEEDS):
        parser.error(f"give a positive time, and any of {', '.join(SEEDS)}")

    place = BUILD / "fuzzing"
    failed = False
    for target in asked.targets or SEEDS:
        corpus = sow(place / target, SEEDS[target]())
        options = [f"-max_total_time={asked.seconds}", "-timeout=60", *dictionary(target, place)]
        quiet = ["-close_fd_mask=2"] if target in ("config", "submit") else []  # They warn a lot.
        done = run(target, place, *options, *quiet, corpus)
        lines = done.stdout.splitlines()
        print(f"{target}:", *(lines[-60:] if done.returncode else lines[-5:]), sep="\n  ", flush=True)
        failed |= done.returncode != 0
    if failed:
        print(f"To see a fault again: {PROGRAMS}/TARGET {place}/FILE")
    return failed


if __name__ == "__main__":
    sys.exit(main())
