"""`croft why` on dumps. Each proposed change is made, and `croft negotiate` must then start the job."""

import csv
import json
import re

import pytest

from harness import PUBLIC, TESTS, croft

NOW = 1_800_000_000
SAMPLES = TESTS / "samples"
FITS = "TARGET.Memory >= RequestMemory && TARGET.Cpus >= RequestCpus"


def slot(name, cpus=8, memory=16000, free=None, **more):
    """`free` is the cores and memory that running jobs leave."""
    left = free or (cpus, memory)
    return {
        "MyType": '"Machine"',
        "Name": f'"slot1@{name}"',
        "Machine": f'"{name}"',
        "PartitionableSlot": "true",
        "OpSys": '"LINUX"',
        "Start": "true",
        "Requirements": "Start && TARGET.RequestMemory <= MY.Memory",
        **{"TotalSlotCpus": cpus, "TotalSlotMemory": memory, "Cpus": left[0], "Memory": left[1]},
    } | more


def claimed(name, user, cpus, **more):
    parts = {"MyType": '"Machine"', "Name": f'"slot1_{user}@{name}"', "Machine": f'"{name}"'}
    use = {"DynamicSlot": "true", "State": '"Claimed"', "AccountingGroup": f'"{user}"', "Cpus": cpus}
    return parts | use | more


def job(cpus=1, memory=100, needs=None, **more):
    requirements = f"{FITS} && ({needs})" if needs else FITS
    return {
        "Owner": '"u"',
        "RequestCpus": cpus,
        "RequestMemory": memory,
        "Requirements": requirements,
    } | more


def as_expression(value):
    if isinstance(value, str) and (inner := re.fullmatch(r"/Expr\((.*)\)/", value)):
        return inner[1]
    return "undefined" if value is None else json.dumps(value)


class Dumps:
    """The jobs are 1.0, 2.0 and so on, and the last is the one that is asked about."""

    def __init__(self, folder, slots, jobs, config=""):
        self.folder, self.job = folder, f"{len(jobs)}.0"
        self.jobs = [{"ClusterId": number, "ProcId": 0} | ad for number, ad in enumerate(jobs, 1)]
        self.write("machines", slots)
        self.write("jobs", self.jobs)
        (folder / "config").write_text(config + "\n")

    def write(self, name, ads):
        text = "\n".join("".join(f"{key} = {ad[key]}\n" for key in ad) for ad in ads)
        (self.folder / name).write_text(text)

    def run(self, *arguments, **options):
        files = ("--machines=machines", "--jobs=jobs", "--config=config", f"--now={NOW}")
        return croft(*arguments, *files, cwd=self.folder, **options)

    def text(self, *operands):
        return self.run("why", *(operands or [self.job])).stdout

    def answer(self, *operands):
        (only,) = json.loads(self.run("why", "--json", *(operands or [self.job])).stdout)
        return only

    def placed(self):
        self.run("negotiate", "--trace=trace.csv")
        rows = csv.DictReader((self.folder / "trace.csv").read_text().splitlines())
        return {row["job"]: row["machine"] for row in rows}.get(self.job)

    def placed_after(self, answer):
        assert self.placed() is None
        self.jobs[-1] |= {name: as_expression(value) for name, value in answer["JobChanges"].items()}
        self.write("jobs", self.jobs)
        with (self.folder / "config").open("a") as config:
            config.writelines(line + "\n" for line in answer["ConfigChanges"])
        return self.placed()


@pytest.fixture
def dumps(tmp_path):
    return lambda *arguments: Dumps(tmp_path, *arguments)


FARM = [
    slot("a", Mips=1000),
    slot("b", Mips=4000, HasDocker="true"),
    slot("big", 32, 64000, Mips=2000, HasDocker="false", GPUs=1, TotalSlotGPUs=1),
]

NEVER = {
    "cores": (
        job(cpus=64),
        "big",
        "It asks for 64 cores, and the largest machine, big, has 32.",
        "ask for 32 cores",
    ),
    "memory": (
        job(memory=70000),
        "big",
        "the largest machine, big, has 64000.",
        "ask for 64000 MB of memory",
    ),
    "both": (job(33, 64001), "big", "It asks for 33 cores", "ask for 32 cores and ask for 64000 MB"),
    "GPUs": (
        job(RequestGPUs=2, needs="GPUs >= RequestGPUs"),
        "big",
        "It asks for 2 GPUs",
        "ask for 1 GPU.",
    ),
    "a text": (
        job(needs='OpSys == "LINUKS"'),
        "a",
        'of the job\'s Requirements rules out 3 machines: OpSys == "LINUKS"\n'
        '    where OpSys is "LINUX"\n',
        'write OpSys == "LINUX" in place of',
    ),
    "a number": (job(needs="Mips > 5000"), "b", "where Mips is 1000 to 4000", "write Mips > 3999 in"),
    "a name": (job(needs='Machine == "bigg"'), "big", "rules out 3", 'write Machine == "big" in'),
    "spelling": (
        job(needs="TARGET.HasDoker"),
        "b",
        "no machine has HasDoker, which should perhaps be HasDocker",
        "To start it, write HasDocker in place of HasDoker. b would",
    ),
    "unknown": (
        job(needs="Quantum"),
        "a",
        "no machine has Quantum\n",
        "take Quantum out of its Requirements",
    ),
    "indirect": (
        job(needs="Wish", Wish="Mips > 0 && Quantum"),
        "a",
        "the job's Wish rules",
        "out of its Wish",
    ),
    "no number": (job(memory='"lots"'), "a", "RequestMemory is not a number", "ask for 1 MB"),
    "a conflict": (
        job(cpus=9, needs="HasDocker"),
        "b",
        "rules out 2 machines: HasDocker\n    where HasDocker is false or undefined\n",
        "To start it, ask for 8 cores.",
    ),
}


@pytest.mark.parametrize("case", NEVER)
def test_a_job_that_no_machine_would_take(dumps, case):
    ad, machine, cause, remedy = NEVER[case]
    pool = dumps(FARM, [ad])
    text, answer = pool.text(), pool.answer()
    assert re.match("Job 1.0 (fits no machine in the pool|matches no machine in a pool of 3).\n", text)
    assert cause in text and remedy in text.splitlines()[-1]
    assert "RequestMemory &&" not in text and ">= Request" not in text
    assert pool.placed_after(answer) == machine


@pytest.mark.parametrize(
    "start, ad, fact, remedy",
    [
        ("!isUndefined(TARGET.Project)", job(), "the job has no Project", "give it a Project"),
        ('Project == "x"', job(Porject='"x"'), "has Porject, but no Project", 'set its Project to "x"'),
        ("TARGET.Test =!= true", job(Test="true"), "the job's Test is true", "leave out its Test"),
        ("RequestCpus >= 4", job(), "the job's RequestCpus is 1", "ask for 4 cores"),
        ("RequestMemory < 2000", job(memory=3000), "RequestMemory is 3000", "ask for 1999 MB"),
        ("TARGET.Site == Place", job(), 'Place is "here"', 'set its Site to "here"'),
    ],
)
def test_a_machine_that_would_take_a_changed_job(dumps, start, ad, fact, remedy):
    pool = dumps([slot("a", Start=f"true && {start}", Place='"here"')], [ad])
    text = pool.text()
    assert f"This clause of the machines' Start rules out 1 machine: {start}\n" in re.sub(
        " +", " ", text
    )
    assert fact in text and remedy in text
    assert pool.placed_after(pool.answer()) == "a"


@pytest.mark.parametrize(
    "start, remedy",
    [
        ('Owner == "v"', "take {} out of Start on a"),
        ("time() < Retire", "make {} true on a, or take it out of Start"),
    ],
)
def test_a_machine_that_only_its_administrator_can_open(dumps, start, remedy):
    pool = dumps([slot("a", Start=f"Mips > 0 && {start}", Retire=5, Mips=1)], [job()])
    answer = pool.answer()
    assert answer["Remedy"].startswith(f"To start it, have an administrator {remedy.format(start)}.")
    assert pool.placed() is None and not answer["JobChanges"]
    pool.write("machines", [slot("a", Start="Mips > 0", Mips=1)])
    assert pool.placed() == "a"


@pytest.mark.parametrize(
    "ad, change",
    [
        (job(needs="TARGET.HasContainer", WantContainer="true"), "without container_image"),
        (job(needs="TARGET.HasDocker", WantDocker="true"), "without docker_image"),
        (
            job(needs="TARGET.FileSystemDomain == MY.FileSystemDomain", ShouldTransferFiles='"NO"'),
            "with should_transfer_files = YES",
        ),
    ],
)
def test_a_clause_that_a_submit_command_added_is_not_to_be_edited(dumps, ad, change):
    pool = dumps([slot("a", FileSystemDomain='"there"')], [ad | {"FileSystemDomain": '"here"'}])
    answer = pool.answer()
    assert answer["Remedy"].startswith(f"To start it, submit it again {change}.")
    assert not answer["JobChanges"] and "perhaps" not in pool.text()


def test_every_machine_is_accounted_for_with_few_clauses(dumps):
    farm = [
        slot(f"n{i}", Start="TARGET.Vip =?= true" if i < 7 else "true", Old=i >= 4) for i in range(10)
    ]
    details = dumps(farm, [job(needs="!Old")]).answer()["Details"]
    assert [re.search(r"the (\S+) .* out (\d+)", line).groups() for line in details[::2]] == [
        ("machines'", "7"),
        ("job's", "6"),
    ]


def test_a_large_farm_is_sampled_but_its_largest_machine_is_found(dumps):
    farm = [slot(f"n{i}", cpus=8 + (i == 4321), Fast=i % 4 == 0 and i != 4321) for i in range(6000)]
    assert "ask for 9 cores. n4321 would" in dumps(farm, [job(cpus=10)]).text()
    counted = re.search(
        r"rules out about (\d+) machines: Fast", dumps(farm, [job(9, needs="Fast")]).text()
    )
    assert int(counted[1]) == pytest.approx(4500, rel=0.05)


def test_a_full_machine_is_not_taken_for_a_small_one(dumps):
    pool = dumps([slot("a", free=(3, 9000)), slot("b", free=(1, 9000))], [job(cpus=4)])
    assert pool.text() == (
        "Job 1.0 waits for room.\n"
        "  It could run on 2 machines (such as a), but running jobs leave no room.\n"
        "    The nearest, a, has 3 of the 4 cores that it asks for.\n"
        "To start it, ask for 3 cores. a would then take it at once; as it is, it must wait for room.\n"
    )
    assert pool.placed_after(pool.answer()) == "a"


def test_the_end_of_a_drain_may_not_be_enough(dumps):
    pool = dumps([slot("a", free=(0, 0), State='"Drained"')], [job()])
    assert pool.answer()["Remedy"].endswith("end the drain of a. It must then still wait for room.")


def test_an_old_dump_draws_a_warning(dumps, tmp_path):
    assert not dumps([slot("a", MyCurrentTime=1000)], [job()]).run("why").stderr
    said = croft("why", "--machines=machines", "--jobs=jobs", cwd=tmp_path).stderr
    assert said.startswith("machines: warning: this dump is") and "--now 1000 " in said


def test_among_equals_a_rank_shows_the_machines_with_room(dumps):
    pool = dumps([*(slot(f"full{n}", free=(0, 0)) for n in range(12)), slot("free")], [job()])
    assert pool.text("--rank", "1.0").splitlines()[1].split()[:2] == ["free", "yes"]


def test_idle_machines_that_will_not_have_it_are_named(dumps):
    pool = dumps([slot("a", free=(0, 0), Fast="true"), slot("b")], [job(needs="Fast")])
    assert "There is room on 1 machine, but no match.\n  This clause of the job's" in pool.text()
    assert pool.placed_after(pool.answer()) == "b"


def test_the_jobs_ahead(dumps):
    ahead = [job(JobPrio=3), job(), job(needs="false"), job(JobPrio=-1), *[job(Owner='"v"')] * 5]
    pool = dumps([slot("a", free=(0, 0)), claimed("a", "u", 8)], [*ahead, job()])
    answer = pool.answer()
    assert answer["JobsAhead"] == 7 and answer["Details"][1:] == [
        "Ahead of it: 5 jobs of 1 other submitter whose turn comes first.",
        "  Next is v, who uses 0 at priority 500; u uses 8 at 500.",
        "Ahead of it: 2 jobs of u's own.",
    ]
    pool.write("machines", [slot("a", free=(6, 9000)), claimed("a", "u", 8)])
    assert pool.placed_after(answer) == "a"


def test_a_group_at_its_quota(dumps):
    config = "GROUP_NAMES = g g.sub\nGROUP_QUOTA_g = 4\nGROUP_QUOTA_g.sub = 4\n"
    config += "GROUP_ACCEPT_SURPLUS_g.sub = true"
    farm = [slot("a", free=(5, 9000)), claimed("a", "g.w", 3), slot("b", Start="false")]
    pool = dumps(farm, [job(2, AccountingGroup='"g.sub.u"')], config)
    assert pool.text() == (
        "Job 1.0 waits because its group is at its quota.\n"
        "  g uses 3 of its quota of 4 and takes no surplus, and the job counts for 2.\n"
        "To start it, have an administrator let g take surplus. "
        "Otherwise it waits for the group's own jobs to end.\n"
    )
    assert "2 cores: job 1.0 could use them, but g is at its quota." in pool.text("a")
    assert pool.placed_after(pool.answer()) == "a"


def test_a_job_larger_than_its_quota(dumps):
    pool = dumps([slot("a")], [job(5, AccountingGroup='"g.u"')], "GROUP_NAMES = g\nGROUP_QUOTA_g = 4")
    assert pool.answer()["Reasons"] == ["beyond_quota"]
    assert pool.placed_after(pool.answer()) == "a"


@pytest.mark.parametrize("amount, reason, enough", [(1, "limit", 4), (3, "beyond_limit", 6)])
def test_a_concurrency_limit(dumps, amount, reason, enough):
    farm = [slot("a", free=(7, 9000)), claimed("a", "w", 1, ConcurrencyLimits='"db:2"')]
    jobs = [job(ConcurrencyLimits='"db"'), job(ConcurrencyLimits=f'"DB:{amount},other"')]
    pool = dumps(farm, jobs, "DB_LIMIT = 2")
    answer = pool.answer()
    assert (answer["Reasons"], answer["ConfigChanges"]) == ([reason], [f"db_LIMIT = {enough}"])
    assert "other" not in pool.text().replace("Otherwise", "")
    assert "but a concurrency limit is reached" in pool.text("a")
    assert pool.placed_after(answer) == "a"


def test_the_other_states(dumps):
    jobs = [
        job(JobStatus=5, HoldReason='"no \x1b[1m disk"'),
        job(JobStatus=2, RemoteHost='"slot1@a"'),
        job(),
    ]
    pool = dumps([slot("a", State='"Drained"', Requirements="false", DrainReason='"fan"')], jobs)
    assert pool.text("1").splitlines()[:2] == ["Job 1.0 is held.", "  no ?[1m disk"]
    assert pool.text("2.0") == "Job 2.0 is running on slot1@a.\n"
    assert "A drain keeps it off a: fan" in pool.text("3.0")
    assert "8 cores: the machine is draining: fan" in pool.text("a")
    assert dumps([], [job()]).answer()["Reasons"] == ["no_machines"]


def test_each_idle_core_of_a_machine(dumps):
    jobs = [job(), job(memory=2000), job(cpus=9), *[job(needs="Fast")] * 2]
    pool = dumps([slot("a", 16, free=(8, 500)), slot("b", free=(0, 0))], jobs)
    assert pool.answer("a")["Reasons"] == ["cycle", "stranded", "fragmented"]
    assert pool.text("a").splitlines()[:4] == [
        "a has 8 of its 16 cores idle.",
        "  1 core: job 1.0 can start here at the next match.",
        "  1 core: job 2.0 needs 2000 MB of memory, and running jobs leave 500.",
        "  6 cores: job 3.0 needs 9 cores, and running jobs leave 8.",
    ]
    assert pool.text("slot1@b") == "b has 0 of its 8 cores idle.\n"
    assert dumps([slot("a")], jobs[2:]).text("a").splitlines()[1:] == [
        "  8 cores: no waiting job can use them.",
        "    2 jobs, such as 2.0, kept off by the job's Requirements: Fast",
        "    1 job, such as 1.0, kept off by asking for more than its 8 cores",
        "`croft why 2.0` says what would start that job.",
    ]
    assert "8 cores: no job is waiting." in dumps([slot("a")], []).text("a")


def test_the_terms_of_a_rank(dumps):
    farm = [slot("a", Mips=1, Rack=7), slot("b", Mips=5), slot("c", Mips=2, Rack=8, free=(0, 0))]
    pool = dumps(farm, [job(Rank="10 * (Rack == 8) + (Mips - 1) - (Mips > 1)")])
    rows = [" ".join(line.split()) for line in pool.text("--rank", "1.0").splitlines()]
    assert rows[:4] == [
        "Machine Room Rank PostJobRank A B C D",
        "c no 10 0 10 2 -1 -1",
        "a yes 0 -8 0 1 -1 0",
        "b yes 0 -8 undefined 5 -1 -1",
    ]
    assert rows[5] == "A = 10 * (Rack == 8)" and rows[8] == "D = -(Mips > 1)"
    assert "whole Rank counts as 0" in rows[9]
    assert "fits no machine" in dumps(farm, [job(cpus=99)]).text("--rank", "1.0")


def test_jobs_that_are_alike_are_explained_once(dumps):
    pool = dumps([slot("a")], [job(cpus=9)] * 2500 + [job(memory=n) for n in range(20000, 20020)])
    text = pool.run("why", "--limit=3").stdout
    assert re.findall("^Job .*? fits", text, re.MULTILINE)[0] == "Job 1.0, like 2499 others, fits"
    assert text.count("fits no machine") == 3 and "more jobs" in text
    assert pool.text("u").count("fits no machine") == 10


def test_bad_questions(dumps):
    pool = dumps([slot("a")], [job()])
    assert "there is no job 7.0" in pool.run("why", "7.0", status=1).stderr
    assert '"z" is neither a job, a machine' in pool.run("why", "z", status=1).stderr
    assert "one job id" in pool.run("why", "--rank", "a", status=2).stderr
    assert "go together" in croft("why", "1.0", "--jobs=x", status=2).stderr


def test_the_dumps_of_a_real_pool():
    files = (f"--machines={SAMPLES}/condor_status-long.ads", f"--jobs={SAMPLES}/condor_q-long.ads")
    answers = json.loads(croft("why", "--json", *files).stdout)
    assert answers and all(answer["Details"] and answer["Remedy"] for answer in answers)


@pytest.mark.skipif(not (PUBLIC / "ospool").exists(), reason="needs the public OSPool sample")
def test_every_job_on_the_open_science_pool(tmp_path):
    folder = PUBLIC / "ospool"
    options = (f"--machines={folder}/machines.ads", "--now=1783286387")
    expected = [line.split() for line in (folder / "expected.tsv").read_text().splitlines()]
    for (name, *machines), ad in zip(
        expected, (folder / "jobs.ads").read_text().split("\n\n"), strict=True
    ):
        (answer,) = json.loads(
            croft("why", name, "--json", f"--jobs={folder}/jobs.ads", *options).stdout
        )
        assert (answer["Reasons"] == ["ready"]) == bool(machines)
        if machines:
            assert any(machine in answer["Details"][0] for machine in machines)
            continue
        changes = "".join(
            f"{key} = {as_expression(value)}\n" for key, value in answer["JobChanges"].items()
        )
        (tmp_path / "job").write_text(f"{ad.strip()}\n{changes}")
        croft("negotiate", "--jobs=job", "--trace=trace.csv", *options, cwd=tmp_path)
        (row,) = csv.DictReader((tmp_path / "trace.csv").read_text().splitlines())
        assert row["job"] == name
