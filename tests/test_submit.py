"""The submit language, through `croft submit`."""

import json
import os

import pytest

from harness import TESTS, croft
from pool import Pool

CONFORMANCE = TESTS / "conformance" / "submit"
CASES = sorted(path for path in CONFORMANCE.iterdir() if path.is_dir())
NO_SITE = {"CROFT_CONFIG": "/dev/null"}


def ads_in(text):
    """Each ad of a long listing, with its names in lower case."""
    ads = [[line.split(" = ", 1) for line in ad.splitlines()] for ad in text.split("\n\n") if ad]
    return [{name.lower(): value for name, value in ad} for ad in ads]


def dry_run(case, status=0):
    return croft("submit", "--dry-run", "job.sub", cwd=case, env=NO_SITE, status=status)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_conformance(case):
    if (case / "refused").exists():
        done = dry_run(case, status=1)
        assert done.stderr.startswith((case / "refused").read_text().strip() + ": ")
        assert done.stdout == ""
        return
    expected = json.loads((case / "expected.json").read_text().replace("@DIR@", str(case)))
    jobs = ads_in(dry_run(case).stdout)
    assert len(jobs) == len(expected)
    assert [{name: job.get(name.lower()) for name in ad} for job, ad in zip(jobs, expected)] == expected


def gpus(*properties):
    records = [f"[Capability = {c}; GlobalMemoryMb = {m}; DriverVersion = 12.2]" for c, m in properties]
    return {"AvailableGPUs": "{" + ", ".join(records) + "}"}


@pytest.mark.parametrize(
    "case, good, bad",
    [
        ("request-custom-resource", {"Licences": 2, "fpga": 1}, [{"Licences": 1}, {"fpga": 0}]),
        (
            "request-gpus",
            gpus((7.5, 12288), (8.0, 40000), (6.0, 8000)),
            [gpus((8.0, 40000), (7.0, 40000)), gpus((8.0, 40000), (8.0, 12000))],
        ),
        (
            "requirements-added-to",
            {"OpSysMajorVer": 9, "Cpus": 4, "Memory": 2048, "Disk": 1024},
            [{"OpSysMajorVer": 7}, {"Machine": '"wn13.example.org"'}, {"Cpus": 3}, {"Memory": 2047},
             {"Disk": 1023}],
        ),
        ("requirements-names-arch", {"Arch": '"aarch64"'}, [{"Arch": '"ppc64le"'}]),
        ("requirements-names-arch", {"Arch": '"X86_64"'}, [{"OpSys": '"WINDOWS"'}]),
    ],
)
def test_what_a_case_must_match(tmp_path, case, good, bad):
    arch = croft("config-val", "ARCH", env=NO_SITE).stdout.strip()
    machine = {"Arch": f'"{arch}"', "OpSys": '"LINUX"', "Cpus": 8, "Memory": 8000, "Disk": 10**7}
    (tmp_path / "job").write_text(dry_run(CONFORMANCE / case).stdout)

    def matches(changes):
        attributes = machine | {"HasFileTransfer": "true"} | good | changes
        (tmp_path / "slot").write_text("".join(f"{n} = {v}\n" for n, v in attributes.items()))
        return croft("eval", "--my", "job", "--target", "slot", "Requirements", cwd=tmp_path).stdout

    assert matches({}) == "true\n"
    assert [matches(change) for change in bad] == ["false\n"] * len(bad)


@pytest.fixture
def submit(tmp_path):
    """Save a submit file whose first line names an executable, and try it from its folder."""

    def run(text, *arguments, site="", **options):
        (tmp_path / "job.sub").write_text("executable = /bin/true\n" + text)
        (tmp_path / "site").write_text(site)
        arguments = ["--config", "site", "--dry-run", *arguments, "job.sub"]
        return croft("submit", *arguments, cwd=tmp_path, **options)

    return run


def column(done, name):
    return [ad.get(name.lower()) for ad in ads_in(done.stdout)]


@pytest.mark.parametrize(
    "text, name, values",
    [
        ("queue 0", "ProcId", []),
        ("queue 2\nexecutable = /bin/false\nqueue", "ClusterId", ["1", "1", "2"]),
        ("queue 2\nexecutable = /bin/false\nqueue", "ProcId", ["0", "1", "0"]),
        ("priority = 1\nqueue\npriority = 2\nqueue 2\npriority =\nqueue", "JobPrio", list("1221")),
        ('arguments = a\nqueue\narguments = "b"\nqueue 2', "Args", ['"a"', None, None]),
        ("queue hold in (true, false, true)", "HoldReasonCode", ["15", None, "15"]),
        ("+JobPrio = 9\nqueue priority in (1 2)", "JobPrio", ["9", "9"]),
        ("+A = $(b:0)\nqueue a, b from (\nx\n\ny , 2\n)", "A", ["0", "2"]),
        ("a = 0\n+A = $(a)\nqueue a in (1)\nqueue", "A", ["1", "0"]),
        ("step = 0.5\n+A = $(step)\nqueue 2", "A", ["0.5", "0.5"]),
        ("+A = $(Item)\nqueue from seq 2 |", "A", ["1", "2"]),
        ('+A = "$(JobId) $(SUBMIT_FILE) $(START)"\nqueue', "A", ['"1.0 job.sub "']),
        ("log = log\nqueue initialdir in (/usr /etc)", "UserLog", ['"/usr/log"', '"/etc/log"']),
        ("data_files = b, a 1,, b,B\nqueue", "DataFiles", ['{ "b","a 1","B" }']),
        ('data_files = "a, b" ," c""", d"e\nqueue', "DataFiles", [r'{ "a, b"," c\"","d\"e" }']),
        ("data_files = $(Item).root\nqueue in (a b)", "DataFiles", ['{ "a.root" }', '{ "b.root" }']),
        ("data_files = a\nqueue\ndata_files =\nqueue 2", "DataFiles", ['{ "a" }', None, None]),
        ("data_files = $(f)\nqueue n, f from (\n1 a,b\n2\n)", "DataFiles", ['{ "a","b" }', None]),
        ('data_files = ""\nqueue', "DataFiles", [None]),
        ("wait_for_machine = 2 * 60\nqueue", "WaitForMachine", ["120"]),
        ("wait_for_rack = 5\nqueue", "WaitForRack", ["5"]),
        ("wait_for_rack_group = 6\nqueue", "WaitForRackGroup", ["6"]),
        ("rank_patience = 0\nqueue", "RankPatience", ["0"]),
        ("remove_kill_sig = 2\nqueue", "RemoveKillSig", ['"SIGINT"']),
        ("docker_image = debian\nqueue", "WantDocker", ["true"]),
        ("shell = echo $HOME\nqueue", "Arguments", ["\"-c echo' '$HOME\""]),
        (
            "max_retries = 1\non_exit_remove = a ? b : c\nqueue",
            "OnExitRemove",
            ["NumJobCompletions > JobMaxRetries || ExitCode =?= 0 || (a ? b : c)"],
        ),
    ],
)
def test_attribute_of_each_job(submit, text, name, values):
    assert column(submit(text), name) == values


@pytest.mark.parametrize("name", ["request_cpus", "+RequestCpus"])
def test_requirements_follow_each_jobs_requests(submit, name):
    requirements = column(submit(f"{name} = $(n)\nqueue n in (1 8 1)"), "Requirements")
    assert ["TARGET.Cpus >= RequestCpus" in text for text in requirements] == [False, True, False]


def test_a_job_has_only_so_many_data_files(submit):
    names = ",".join(map(str, range(2000)))
    assert column(submit(f"data_files = {names},7\nqueue"), "DataFiles")[0].count(",") == 1999
    done = submit(f"data_files = {names},x\nqueue", status=1)
    assert done.stderr == "job.sub:2: data_files: a job may have at most 2000 data files\n"


def test_a_random_number_is_drawn_for_each_job(submit):
    assert len(set(column(submit("+A = $RANDOM_INTEGER(1, 1000000000)\nqueue 5"), "A"))) > 2


def test_getenv_is_folded_into_the_environment(submit):
    text = 'getenv = LAB_*, !LAB_KEY\nenvironment = "LAB_B=own"\nqueue'
    done = submit(text, env={"LAB_A": "x y", "LAB_B": "b", "LAB_KEY": "k"})
    assert column(done, "Environment") == ["\"LAB_A=x' 'y LAB_B=own\""]


def test_a_site_shapes_every_job(submit):
    site = """JOB_DEFAULT_REQUESTMEMORY = 2000
        APPEND_REQUIREMENTS = Healthy || Forced
        DEFAULT_RANK = Mips
        APPEND_RANK = Fast
        SUBMIT_ATTRS = Site
        Site = "north"
        UID_DOMAIN = example.org"""
    (job,) = ads_in(submit("requirements = A\nqueue", site=site).stdout)
    assert job["requirements"].startswith("(A) && (Healthy || Forced) && (TARGET.Arch")
    assert (job["requestmemory"], job["rank"], job["site"]) == ("2000", "(Mips) + (Fast)", '"north"')
    assert job["user"] == job["owner"][:-1] + '@example.org"'


def test_the_command_line_adds_statements(submit):
    text = "+A = $(n)\npriority = 1\nbatch_name = own\nqueue"
    done = submit(text, "n=5", "-append", "priority = 2", "-batch-name", "given", "-")
    (job,) = ads_in(done.stdout)
    assert (job["a"], job["jobprio"], job["jobbatchname"]) == ("5", "2", '"given"')


def test_the_command_line_can_give_the_queue_statement(submit):
    assert column(submit("", "-queue", "3", "-terse"), "ProcId") == ["0", "1", "2"]
    options = {"stdin": "executable = /bin/true\n+A = $(n)", "env": NO_SITE}
    done = croft("submit", "-dry-run", "-", "-queue", "n", "in", "4", "5", **options)
    assert column(done, "A") == ["4", "5"]
    assert submit("queue", "-queue", "3", "-terse", status=1).stderr.startswith("job.sub:2: --queue")
    assert submit("", "-queue", "x y", "-terse", status=1).stderr.startswith("--queue: queue: ")


def test_standard_input():
    done = croft("submit", "-dry-run", "-", stdin="executable = /bin/true\nqueue 2", env=NO_SITE)
    assert column(done, "ProcId") == ["0", "1"]


def test_slips_get_a_warning(submit):
    warnings = submit("request_cpu = 2\nqueue matching *.absent\nqueue").stderr
    assert "job.sub:2: warning: request_cpu has no effect" in warnings
    assert "job.sub:3: warning: nothing matches *.absent" in warnings


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "job.sub: there is no `queue` statement"),
        ("executable =\nqueue", "job.sub:3: queue: there is no `executable`"),
        ("executable = absent\nqueue", "job.sub:2: executable: "),
        ("initialdir = absent\nqueue", "job.sub:2: initialdir: "),
        ("universe = standard\nqueue", "job.sub:2: universe: croft cannot run"),
        ("universe = docker\nqueue", "job.sub:2: universe: this universe needs a docker_image"),
        ("request_memory = 2GiB\nqueue", "job.sub:2: request_memory: "),
        ("request_cpus = -1\nqueue", "job.sub:2: request_cpus: a request cannot be negative"),
        ('request_memory = "4GB"\nqueue', "job.sub:2: request_memory: a request must be a number"),
        ("request_disk = 1/0\nqueue", "job.sub:2: request_disk: a request must be a number"),
        ("request_tokens = {1}\nqueue", "job.sub:2: request_tokens: a request must be a number"),
        ('+RequestCpus = "4"\nqueue', "job.sub:2: MY.RequestCpus: a request must be a number"),
        ("priority = $(p)\nqueue p in (1 2 high)", 'job.sub:2: priority: "high" is not a number'),
        ('arguments = a "b"\nqueue', "job.sub:2: arguments: "),
        ("environment = A\nqueue", "job.sub:2: environment: "),
        ("concurrency_limits = a:b\nqueue", "job.sub:2: concurrency_limits: "),
        ("should_transfer_files = NO\ntransfer_input_files = a\nqueue", "job.sub:3: "),
        ('data_files = a, "b\nqueue', "job.sub:2: data_files: the quote before b is not closed"),
        ('data_files = "a" "b"\nqueue', 'job.sub:2: data_files: a comma must follow "a"'),
        ("data_files = a\tb\nqueue", 'job.sub:2: data_files: "a\tb" holds a tab'),
        ("wait_for_rack = -1\nqueue", "job.sub:2: wait_for_rack: the time must be from 0"),
        ("rank_patience = long\nqueue", 'job.sub:2: rank_patience: "long" is not a number'),
        ("+ProcId = 7\nqueue", "job.sub:2: MY.ProcId: "),
        ("a = $(b)\nb = $(a)\noutput = $(a)\nqueue", "job.sub:3: b: macros form a cycle"),
        ("include : job.sub", "job.sub:2: includes are nested"),
        ("queue 2 # jobs", "job.sub:2: queue: "),
        ("queue x in a b # jobs", "job.sub:2: queue: a comment needs a line of its own"),
        ("queue -1", "job.sub:2: queue: the number of jobs cannot be negative"),
        ("queue x in (\na", "job.sub:2: queue: the list must end with `)`"),
        ("queue x in [::0] (a)", "job.sub:2: queue: the step"),
        ("queue\nqueue 1000000", "job.sub:3: queue: this makes more than 1000000 jobs"),
        ("queue 9223372036854775807 in (a b c)", "job.sub:2: queue: this makes more than"),
    ],
)
def test_fault_is_named_and_no_job_is_printed(submit, text, message):
    done = submit(text, status=1)
    assert done.stderr.startswith(message) and done.stdout == ""


def test_only_a_real_submit_needs_the_jobs_files(tmp_path):
    with Pool(tmp_path) as pool:
        for command in ["input", "output", "error", "log"]:
            text = f"executable = /bin/true\n{command} = absent/file\nqueue"
            assert column(pool.croft("submit", "-dry-run", "-", stdin=text), "ProcId") == ["0"]
            done = pool.croft("submit", "-", stdin=text, status=1)
            assert done.stderr.startswith(f"<stdin>:2: {command}: ")
            done = pool.croft("submit", "-", stdin=text.replace("absent/file", "/tmp"), status=1)
            assert done.stderr == f"<stdin>:2: {command}: /tmp: Is a directory\n"


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
@pytest.mark.parametrize("path", ["locked/new", "locked/old"])
def test_a_log_must_be_writable(tmp_path, path):
    with Pool(tmp_path) as pool:
        (pool.work / "locked").mkdir()
        (pool.work / "locked" / "old").touch(0o444)
        (pool.work / "locked").chmod(0o555)
        done = pool.croft("submit", "-", stdin=f"shell = true\nlog = {path}\nqueue", status=1)
        assert done.stderr.startswith("<stdin>:2: log: ")


def test_a_refusal_by_the_queue_names_the_file(tmp_path):
    with Pool(tmp_path) as pool:
        done = pool.croft("submit", "-", stdin="shell = true\n+JobStatus = 2\nqueue", status=1)
        assert done.stderr.startswith("<stdin>: nothing was queued: job 1.0: JobStatus must be")


def test_a_real_submit_queues_all_of_a_file_or_none(tmp_path):
    with Pool(tmp_path, "START = false") as pool:
        jobs = "executable = /bin/true\narguments = $(Cluster).$(Process)\nqueue 2500\n"
        done = pool.croft("submit", "-", stdin=jobs + "priority = high\nqueue", status=1)
        assert done.stderr.startswith("<stdin>:4: priority: ") and pool.q() == []

        said = pool.croft("submit", "-", stdin=jobs + "executable = /bin/false\nqueue").stdout
        queued = pool.q("-attributes", "ClusterId,ProcId,Args,Cmd")
        first, last = queued[0]["ClusterId"], queued[-1]["ClusterId"]
        assert said.splitlines() == [
            f"2500 job(s) submitted to cluster {first}.",
            f"1 job(s) submitted to cluster {last}.",
        ]
        assert [ad["Args"] for ad in queued] == [f"{first}.{n}" for n in range(2500)] + [f"{last}.0"]
        assert [ad["Cmd"] for ad in queued[-2:]] == ["/bin/true", "/bin/false"]


def test_a_real_submit_says_once_what_will_not_be_carried_out(tmp_path):
    text = """executable = /bin/true
        coresize = $(Process)
        stack_size = 2
        periodic_remove = $(Process) > 5
        max_retries = 2
        notification = never
        queue 3"""
    with Pool(tmp_path, "START = false") as pool:
        assert pool.croft("submit", "-dry-run", "-", stdin=text).stderr == ""
        done = pool.croft("submit", "-terse", "-", stdin=text)
        assert done.stdout == "1.0 - 1.2\n"
        warning, unmatched = done.stderr.splitlines()
        assert warning.startswith("<stdin>:2: warning: a limit on the stack")
        assert "job 1.0 matches no machine" in unmatched
        for command in ["max_idle", "max_materialize", "stack_size", "hold_kill_sig"]:
            done = pool.croft("submit", "-", stdin=f"shell = true\n{command} = 2\nqueue")
            assert "does not carry it out yet" in done.stderr


def test_nothing_that_is_not_carried_out_passes_in_silence(tmp_path):
    said = {
        "stream_output = true": "streaming",
        "job_machine_attrs = Machine": "a machine's attributes",
        "job_ad_information_attrs = Owner": "the event log",
        "submit_event_notes = hello": "the event log",
        "notify_user = a@example.org": "mail",
        "x509userproxy = proxy\n+Proxy = size($(x509userproxy))": "grid proxy",
        "want_graceful_removal = false": "kill_sig first",
        "output = s3://bucket/out": "no URLs",
        "+DeferralTime = time() + 60": "a deferred start",
        "universe = local": "no local universe",
        "+JobUniverse = 7": "a universe other than vanilla",
        "batch_id = night": "a batch by id",
    }
    harmless = "stream_output = false\nwant_graceful_removal = true\n+JobNotification = 0\nuniverse = 5"
    with Pool(tmp_path) as pool:

        def complaints(text, status=0):
            text += "\nshell = true\nhold = true\nqueue"
            return pool.croft("submit", "-", stdin=text, status=status).stderr.splitlines()

        for text, words in said.items():
            (warning,) = complaints(text)
            assert warning.startswith("<stdin>:1: warning: ") and words in warning
        assert complaints(harmless) == complaints("+JobUniverse = 5") == []
        (refusal,) = complaints("universe = java", status=1)
        assert "cannot run jobs of the java universe" in refusal


def test_wrong_usage():
    assert "one submit file" in croft("submit", status=2).stderr
