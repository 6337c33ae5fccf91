#!/usr/bin/env python3
"""A payload with a process for each core, each drawing event ranges on a connection of its own.

Here an event is a line of the input, and the work is to copy it.
"""

import itertools
import multiprocessing
import os
import socket
import sys


def process(first: int, last: int, path: str, output: str) -> None:
    with open(path) as events, open(output, "w") as out:
        out.writelines(itertools.islice(events, first - 1, last))


def work() -> None:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(os.environ["CROFT_RANGES_SOCKET"])
    answers = connection.makefile()
    while True:
        connection.sendall(b"ready\n")
        answer = answers.readline().rstrip("\n")
        if not answer.startswith("range "):
            return
        _, name, first, last, path = answer.split(" ", 4)
        try:
            process(int(first), int(last), path, f"range.{name}")
            report = f"done {name} range.{name}"
        except OSError as fault:
            report = f"failed {name} {fault}"
        connection.sendall(f"{report}\n".encode())


if __name__ == "__main__":
    workers = [multiprocessing.Process(target=work) for _ in range(int(sys.argv[1]))]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
