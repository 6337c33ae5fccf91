"""Tasks in a live pool, for tests."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from pool import Pool, wait_for

# A failed input need not wait for another machine, and results need not be gathered for long.
QUICK = "TASK_RETRY_PATIENCE = 0\nTASK_REPORT_INTERVAL = 0.05\n"


class Task:
    """Submits itself, from JSON."""

    def __init__(self, pool: Pool, name: str, script: str | None = None, **keys: object) -> None:
        self.pool, self.name = pool, name
        self.directory = pool.work / f"{name}.out"
        if script is not None:
            keys["transPath"] = str(pool.script(f"{name}.sh", script))
        (pool.work / f"{name}.json").write_text(json.dumps({"taskName": name} | keys, indent=1))
        pool.croft("task", "submit", f"{name}.json")

    def do(self, verb: str, *more: object, **options: object) -> Any:
        return self.pool.croft("task", verb, self.name, *more, **options)

    def ads(self, verb: str) -> Any:
        return json.loads(self.do(verb, "--json").stdout)

    def show(self) -> Any:
        return self.ads("show")[0]

    def wait(self, state: str = "done") -> Any:
        self.do("wait", "--timeout", 200, status=int(state != "done"))
        ad = self.show()
        assert ad["State"] == state, ad
        return ad

    def wait_for(self, **wanted: object) -> None:
        wait_for(lambda: wanted.items() <= self.show().items(), f"{self.name} to have {wanted}")

    def outputs(self) -> list[Path]:
        """Their paths, which must be all the files that are in the output directory."""
        paths = [Path(ad["Path"]) for ad in self.ads("outputs")]
        assert sorted(paths) == sorted(path for path in self.directory.iterdir() if path.name != "logs")
        return paths

    def lines(self) -> list[str]:
        return sorted(line for path in self.outputs() for line in path.read_text().splitlines())


def write_files(pool: Pool, folder: str, count: int, events: int = 1) -> list[Path]:
    """Files whose events are lines, and no two alike."""
    (pool.work / folder).mkdir()
    paths = [pool.work / folder / f"{number:03}.txt" for number in range(count)]
    for path in paths:
        path.write_text("".join(f"{folder}/{path.stem}:{event:05}\n" for event in range(events)))
    return paths


def lines_of(paths: Iterable[Path]) -> list[str]:
    return sorted(line for path in paths for line in path.read_text().splitlines())


def catalogue(pool: Pool, dataset: str, paths: list[Path], **columns: Callable[[int], int]) -> None:
    """Enters the files under their paths. Each column is a function of a file's place in the list."""
    rows: list[list[object]] = [["file", "size", "dataset", *columns]]
    rows += [
        [path, path.stat().st_size, dataset, *(column(index) for column in columns.values())]
        for index, path in enumerate(paths)
    ]
    pool.croft("data", "import", "-", stdin="".join(",".join(map(str, row)) + "\n" for row in rows))
