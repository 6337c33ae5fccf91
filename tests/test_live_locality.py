"""A live pool of several startds, which learn their racks by cron and harvest their own files."""

import re
import shutil
from contextlib import contextmanager

import pytest

from harness import CROFT, ROOT
from pool import Pool, wait_for
from system_pool import ANN, SystemPool, needs_root

# In neither order of the names, nor of joining, does a machine's neighbour come first.
PLACES = {
    "a.test": ("r1", "west"),
    "b.test": ("r3", "east"),
    "c.test": ("r2", "west"),
    "d.test": ("r1", "west"),
    "e.test": ("r3", "east"),
}
RACK_SCRIPT = ROOT / "startd" / "cron" / "rack.sh"
READER = r"""
    while IFS="$(printf '\t')" read -r name path; do
        if test -n "$path"; then cat "$path"; else echo "$name is not here"; fi
    done <"$CROFT_DATA_FILES" """


def shipped_rack_job(script=RACK_SCRIPT):
    """The example's lines, as an administrator would turn them on."""
    example = (ROOT / "config.d" / "80-data.conf").read_text()
    lines = "\n".join(re.findall(r"^# (STARTD_CRON_.*)", example, re.MULTILINE))
    return lines.replace("/usr/local/libexec/croft/rack.sh", str(script)) + "\n"


def host_of(job):
    return job["LastRemoteHost"].partition("@")[2]


def places(slots):
    return {slot["Machine"]: (slot.get("Rack"), slot.get("RackGroup")) for slot in slots}


class Farm(Pool):
    """Each machine has one core, and at first the file that is named after it."""

    def disk(self, machine):
        return self.work / "disks" / machine

    def add_machine(self, machine):
        self.disk(machine).mkdir(parents=True)
        (self.disk(machine) / f"{machine[0]}.root").write_text(f"events of {machine[0]}\n")
        data = f"STARTD_DATA_DIRS = {self.disk(machine)}\nSTARTD_DATA_INTERVAL = 0.2\n"
        self.add_node(machine, f"NUM_CPUS = 1\n{data}{shipped_rack_job()}").start()

    def holders(self, name):
        files = [file for file in self.ads("data", "list") if file["Name"] == name]
        return [copy["Machine"] for file in files for copy in file["Replicas"] if copy["InPool"]]

    def await_places(self, wanted):
        wait_for(lambda: places(self.status("-constraint", "Start")) == wanted, wanted)

    def submit_readers(self, *file_lists):
        reader = self.script("read.sh", READER)
        job = f"executable = {reader}\noutput = $(Cluster).$(Process).out\n"
        return self.submit(job + "".join(f"data_files = {files}\nqueue\n" for files in file_lists))

    def outcomes(self, cluster):
        """Where each job ran, the level that it recorded, and what it read."""
        self.croft("wait", cluster)
        jobs = sorted(self.history(cluster), key=lambda job: job["ProcId"])
        return [(host_of(job), job["Locality"], (self.work / job["Out"]).read_text()) for job in jobs]

    def read(self, files):
        (outcome,) = self.outcomes(self.submit_readers(files))
        return outcome

    @contextmanager
    def busy(self, *machines):
        """Yields each machine's job."""
        clusters = {name: self.submit_gated(f'requirements = Machine == "{name}"') for name in machines}
        jobs = {name: f"{cluster}.0" for name, cluster in clusters.items()}
        self.await_runs(*jobs.values())
        try:
            yield jobs
        finally:
            self.let_go(*jobs.values())


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with Farm(tmp_path_factory.mktemp("farm"), "START = false") as farm:
        rows = "".join(f"{machine},{rack},{group}\n" for machine, (rack, group) in PLACES.items())
        farm.croft("data", "import", "-", stdin=f"machine,rack,rack_group\n{rows}")
        for machine in PLACES:
            farm.add_machine(machine)
        farm.await_places(PLACES)
        wait_for(lambda: len(farm.ads("data", "list")) == len(PLACES), "the harvests")
        yield farm


def test_jobs_run_where_their_files_are(farm):
    before = sum(hour["MachineStarts"] for hour in farm.status("--locality"))
    cluster = farm.submit_readers(*(f"{letter}.root" for letter in "daebc"))
    assert farm.outcomes(cluster) == [(f"{x}.test", "machine", f"events of {x}\n") for x in "daebc"]
    assert sum(hour["MachineStarts"] for hour in farm.status("--locality")) == before + 5


def test_a_job_goes_to_most_of_its_bytes_and_is_told_which_are_there(farm):
    (farm.disk("c.test") / "large").write_text("many events\n" * 10)
    wait_for(lambda: farm.holders("large"), "the harvest")
    read = "b.root is not here\n" + "many events\n" * 10 + "unknown is not here\n"
    assert farm.read("b.root, large, unknown") == ("c.test", "machine", read)
    job = farm.history("-limit", 1)[0]
    assert (job["DataBytesOnMachine"], job["DataBytesRemote"]) == (120, 12)


def test_a_job_whose_machine_is_busy_goes_as_near_as_it_can(farm):
    with farm.busy("a.test", "b.test"):
        assert farm.read("b.root") == ("e.test", "rack", "b.root is not here\n")
        assert farm.read("a.root") == ("d.test", "rack", "a.root is not here\n")
        with farm.busy("d.test"):
            assert farm.read("a.root")[:2] == ("c.test", "rack_group")
            with farm.busy("c.test"):
                assert farm.read("a.root")[:2] == ("e.test", "remote")


def test_on_a_full_farm_a_freed_core_takes_the_job_whose_file_is_there_now(farm):
    (farm.disk("a.test") / "restless").write_text("moved\n")
    wait_for(lambda: farm.holders("restless") == ["a.test"], "the harvest")
    with farm.busy(*PLACES) as jobs:
        cluster = farm.submit_readers("c.root", "d.root", "restless")
        (farm.disk("a.test") / "restless").rename(farm.disk("b.test") / "restless")
        wait_for(lambda: "b.test" in str(farm.q(f"{cluster}.2")[0]["SteeredRank"]), "the new rank")
        farm.let_go(jobs["b.test"])
        assert farm.outcomes(cluster)[2] == ("b.test", "machine", "moved\n")
        assert [job["ProcId"] for job in farm.history("-limit", 3)][::-1] == [2, 0, 1]


def test_a_file_on_a_machine_that_is_gone_attracts_nothing(farm):
    """The large file would draw the job to a.test, and failing that to its rack."""
    (farm.disk("a.test") / "huge").write_text("x" * 1000)
    wait_for(lambda: farm.holders("huge"), "the harvest")
    assert farm.read("huge, e.root")[0] == "a.test"

    node = farm.nodes[0]
    node.stop()
    wait_for(lambda: not farm.holders("huge"), "the machine to leave")
    assert farm.read("huge, e.root") == ("e.test", "remote", "huge is not here\nevents of e\n")

    node.start()
    farm.await_places(PLACES)
    assert farm.read("huge, e.root")[:2] == ("a.test", "machine")


def test_the_rack_follows_the_catalogue(tmp_path):
    with Pool(tmp_path, shipped_rack_job() + "STARTD_CRON_RACK_PERIOD = 1") as pool:
        machine = pool.status()[0]["Machine"]
        rack = 'row "7" \\ $(x) é'
        pool.croft("data", "add", "--machine", machine, "--rack", rack, "--rack-group", "10")
        wait_for(lambda: places(pool.status()) == {machine: (rack, "10")}, "the rack")
        pool.croft("data", "remove", "--place", machine)
        wait_for(lambda: places(pool.status()) == {machine: (None, None)}, "the rack to go")


def test_a_machine_that_is_up_before_the_negotiator_need_not_wait_a_period(tmp_path):
    with Pool(tmp_path, "START = false") as pool:
        pool.croft("data", "add", "--machine", "early", "--rack", "r1")
        pool.crash("negotiator")
        witness = pool.script("witness", f'"{CROFT}" "$@" || {{ touch {tmp_path}/failed; exit 1; }}')
        config = f"{shipped_rack_job()}STARTD_CRON_RACK_ENV = CROFT_PROGRAM={witness}"
        pool.add_node("early.test", config).start()
        wait_for((tmp_path / "failed").exists, "the first try")
        pool.up()
        wait_for(lambda: places(pool.status()).get("early.test") == ("r1", None), "the rack")


@needs_root
def test_in_a_system_pool_a_machines_token_is_enough():
    with SystemPool() as pool:
        wanted = {"one.test": ("r1", "west"), "two.test": ("r2", "west")}
        rack_job = shipped_rack_job(shutil.copy(RACK_SCRIPT, pool.bin))
        for machine, (rack, group) in wanted.items():
            pool.root.croft("data", "add", "--machine", machine, "--rack", rack, "--rack-group", group)
            disk = pool.directory / f"disk-{machine}"
            disk.mkdir()
            (disk / f"{machine}.root").write_text(f"events of {machine}\n")
            pool.add_host(machine, "STARTD", f"STARTD_DATA_DIRS = {disk}\n{rack_job}")
        wait_for(lambda: places(pool.root.ads("status")) == wanted, wanted)
        wait_for(lambda: len(pool.root.ads("data", "list")) == 2, "the harvests")

        ann = pool.add_user(ANN, pool.add_host("desk.test", "SCHEDD"))
        (ann.home / "read.sh").write_text(READER)
        job = "executable = /bin/sh\narguments = read.sh\ndata_files = $(Item).root\noutput = $(Item)"
        ann.croft("wait", ann.submit(f"{job}\nqueue in (two.test, one.test)"))
        for machine in wanted:
            assert (ann.home / machine).read_text() == f"events of {machine}\n"
