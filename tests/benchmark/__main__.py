"""Measure croft, and print one table of what was measured beside its target."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from benchmark import baseline, catalogue, language, large_pool, matching, simulating, small_pool, tasks
from benchmark.bench import Bench, Measurement
from benchmark.table import print_heading, print_row

USUAL: dict[str, Measurement] = {
    **matching.MEASUREMENTS,
    **language.MEASUREMENTS,
    **simulating.MEASUREMENTS,
    **small_pool.MEASUREMENTS,
    **large_pool.MEASUREMENTS,
    **tasks.MEASUREMENTS,
}
ON_REQUEST: dict[str, Measurement] = {
    **simulating.LONG_MEASUREMENTS,
    **catalogue.LONG_MEASUREMENTS,
}


def leave(number: int, _: object) -> None:
    """By way of an exception, so that the pools are stopped and their folders removed."""
    sys.exit(128 + number)


def main() -> None:
    known = USUAL | ON_REQUEST
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=baseline.HELP)
    names = f"by default {', '.join(USUAL)}; on request {', '.join(ON_REQUEST)}"
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(USUAL), help=names)
    parser.add_argument("--repeats", type=int, default=5, help="rounds to take the median of")
    parser.add_argument("--cpu", action="store_true", help="time offline rows by the processor")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the inputs here, and reuse them")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no measurement {unknown[0]}: choose from {', '.join(known)}")
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    if (condor := baseline.prefix()) and not baseline.has_library(condor):
        parser.error(f"CONDOR_PREFIX: there is no include/classad in {condor}")

    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, leave)
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((options.keep or Path(scratch)).resolve(), options.repeats, options.cpu)
        print_heading()
        for name in options.names:
            for row in known[name](bench):
                print_row(row)


if __name__ == "__main__":
    try:
        main()
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        sys.exit(f"./dev bench: {error}")
