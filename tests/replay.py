"""A few jobs through `croft simulate`, and what the trace says became of them."""

import csv
import json
from collections import namedtuple

from harness import croft

MIDNIGHT = 1_704_067_200
HOUR = 3600

Stay = namedtuple("Stay", "job machine start end outcome cpus")


def job(queued=0, run=100, cpus=1, **more):
    return {"QDate": MIDNIGHT + queued, "RemoteWallClockTime": run, "RequestCpus": cpus} | more


def of(group, user="u"):
    return {"AccountingGroup": f'"{group}.{user}"', "AcctGroup": f'"{group}"'}


def groups(surplus=True, **quotas):
    lines = [f"GROUP_NAMES = {' '.join(quotas)}", f"GROUP_ACCEPT_SURPLUS = {surplus}"]
    return "\n".join(lines + [f"GROUP_QUOTA_{name} = {quotas[name]}" for name in quotas]) + "\n"


def read_stay(row):
    end = int(row["end"]) - MIDNIGHT if row["end"] else float("inf")
    index, start = int(row["job"].split(".")[0]) - 1, int(row["start"]) - MIDNIGHT
    return Stay(index, row["machine"], start, end, row["outcome"], int(row["cpus"]))


class Replay:
    """Jobs are known by their place in the list, and times are seconds from midnight.

    `starts` has each job's last start, or None. `idle` lacks causes that are 0.
    """

    def __init__(self, folder, jobs, config, farm, duration=None):
        usual = {"Owner": '"u"', "RequestMemory": 128, "RequestDisk": 100}
        ads = (usual | {"ClusterId": number} | ad for number, ad in enumerate(jobs, 1))
        history = "\n".join("".join(f"{name} = {ad[name]}\n" for name in ad) for ad in ads)
        (folder / "history").write_text(history)
        (folder / "config").write_text(f"{config}\n")
        (folder / "farm").write_text(f"{farm}\n")
        options = ["--machines=farm", "--history=history", "--config=config", "--trace=trace.csv"]
        options += [f"--duration={duration}s"] if duration else []
        (self.results,) = json.loads(croft("simulate", "--json", *options, cwd=folder).stdout)
        with (folder / "trace.csv").open() as trace:
            self.stays = [read_stay(row) for row in csv.DictReader(trace)]
        self.jobs = jobs
        starts = {stay.job: stay.start for stay in self.stays}
        self.starts = [starts.get(index) for index in range(len(jobs))]
        self.evicted = [stay for stay in self.stays if stay.outcome == "evicted"]
        self.idle = {cause: core_s for cause, core_s in self.results["idle_core_s"].items() if core_s}
        self.misfits = self.results["all"]["misfits"]
        farm_core_s = self.results["cores"] * self.results["duration_s"]
        assert self.results["busy_core_s"] + sum(self.idle.values()) == farm_core_s

    def last_stay(self, index):
        return [stay for stay in self.stays if stay.job == index % len(self.jobs)][-1]

    def cores(self, since, until, **attributes):
        """The mean cores held in that time by the jobs that have those attributes."""
        chosen = (stay for stay in self.stays if attributes.items() <= self.jobs[stay.job].items())
        held = (stay.cpus * max(0, min(stay.end, until) - max(stay.start, since)) for stay in chosen)
        return sum(held) / (until - since)
