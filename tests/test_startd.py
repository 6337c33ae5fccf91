"""What jobs find on a machine, and what becomes of them when its daemons die."""

import errno
import itertools
import signal

import pytest

from pool import HELD, RUNNING, Pool, is_alive, job_id, wait_for

AWAIT_GO = "until test -e go; do sleep 0.05; done"


def pairs(path, separator="="):
    return dict(line.split(separator, 1) for line in path.read_text().splitlines() if line)


def await_files(pool, *names):
    """The text of files that jobs write, once each has a whole line."""
    paths = [pool.work / name for name in names]
    wait_for(lambda: all(p.exists() and p.read_text().endswith("\n") for p in paths), names)
    return [path.read_text().strip() for path in paths]


def kill(pool, daemon, how=signal.SIGKILL):
    pid = pool.pid(daemon)
    pool.kill(daemon, how)
    wait_for(lambda: not is_alive(pid), f"the end of the {daemon}")


def test_a_job_finds_its_arguments_files_and_environment(tmp_path):
    with Pool(tmp_path, 'Rack = "row 7"\nSTARTD_ATTRS = Rack') as pool:
        pool.script("look.sh", """
            printf '[%s]' "$@"; cat; echo trouble >&2
            env >env; cp $_CONDOR_JOB_AD job.ad; cp $_CONDOR_MACHINE_AD machine.ad""")
        inside = pool.work / "inside"
        inside.mkdir()
        (inside / "in").write_text(" input\n")
        pool.submit("""
            executable = look.sh
            arguments = "'a b' $$(Memory) $$(Shelf:none) $$([TARGET.Cpus*2])"
            environment = "RACK=$$(Rack) MKL_NUM_THREADS=1"
            initialdir = inside
            input = in
            output = both
            error = both
            request_cpus = 3
            request_memory = 200
            queue""")
        pool.wait_until_empty()

        assert (inside / "both").read_text() == "[a b][256][none][6] input\ntrouble\n"
        env = pairs(inside / "env")
        assert (env["RACK"], env["_CONDOR_SLOT"]) == ("row 7", "slot1_1")
        assert (env["OMP_NUM_THREADS"], env["MKL_NUM_THREADS"]) == ("3", "1")
        assert "CROFT_CONFIG" not in env and "G_SLICE" not in env
        assert env["TMPDIR"] == env["_CONDOR_SCRATCH_DIR"]
        assert env["TMPDIR"].startswith(f"{pool.directory}/execute/")
        assert not list((pool.directory / "execute").iterdir())
        assert pairs(inside / "job.ad", " = ")["RequestMemory"] == "200"
        machine = pairs(inside / "machine.ad", " = ")
        assert (machine["Cpus"], machine["SlotType"]) == ("3", '"Dynamic"')
        assert machine["CondorScratchDir"] == f'"{env["TMPDIR"]}"'


def test_the_machine_describes_itself(tmp_path):
    with Pool(tmp_path, "DISK =") as pool:
        (slot,) = pool.status()
        assert slot["Name"] == f"slot1@{slot['Machine']}"
        assert (slot["Cpus"], slot["Memory"], slot["OpSys"]) == (4, 16384, "LINUX")
        assert slot["OpSysAndVer"] == f"{slot['OpSysName']}{slot['OpSysMajorVer']}"
        assert slot["Disk"] > 0 and slot["DetectedCpus"] > 0 and slot["LoadAvg"] >= 0
        assert slot["Arch"] != "X86_64" or slot["Microarch"].startswith("x86_64-v")


def test_jobs_that_cannot_start_are_held(tmp_path):
    with Pool(tmp_path) as pool:
        pool.script("plain.sh", "true").chmod(0o644)
        pool.script("bare.sh", "").write_text("true\n")
        faults = [
            ("executable = plain.sh", 6, errno.EACCES, "plain.sh: Permission denied (it is not"),
            ("executable = bare.sh", 6, errno.ENOEXEC, "#! line"),
            ("+Out = \"no/out\"", 7, errno.ENOENT, f"{pool.work}/no/out"),
            ("+In = \"absent\"", 8, errno.ENOENT, f"{pool.work}/absent"),
            ("arguments = $$(Rack)", 32, 0, "$$(Rack)"),
        ]
        for line, code, subcode, reason in faults:
            cluster = pool.submit(f"executable = /bin/true\n{line}\nqueue")
            wait_for(lambda: pool.states(cluster) == {f"{cluster}.0": HELD}, line)
            (job,) = pool.q(cluster)
            assert (job["HoldReasonCode"], job["HoldReasonSubCode"]) == (code, subcode)
            assert reason in job["HoldReason"]


def test_static_slots_take_one_job_each(tmp_path):
    with Pool(tmp_path, "NUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1 = cpus=2, mem=25%") as pool:
        pool.script("job.sh", f"echo $_CONDOR_SLOT $OMP_NUM_THREADS; {AWAIT_GO}")
        pool.submit("executable = job.sh\noutput = out.$(Process)\nqueue 3")
        assert sorted(await_files(pool, "out.0", "out.1")) == ["slot1 2", "slot2 2"]
        assert list(pool.states().values()).count(RUNNING) == 2
        assert [(ad["State"], ad["Memory"]) for ad in pool.status()] == [("Claimed", 4096)] * 2
        (pool.work / "go").touch()
        pool.wait_until_empty()


def test_named_resources_limit_jobs_and_hand_out_ids(tmp_path):
    with Pool(tmp_path, "MACHINE_RESOURCE_GPUs = CUDA0, CUDA1\nMACHINE_RESOURCE_Seats = 3") as pool:
        pool.script("job.sh", f'echo "[$CUDA_VISIBLE_DEVICES]"; {AWAIT_GO}')
        pool.submit("executable = job.sh\noutput = gpu.$(Process)\nrequest_gpus = 1\nqueue 3")
        pool.submit("executable = job.sh\noutput = seat.$(Process)\nrequest_Seats = 2\nqueue 2")
        assert sorted(await_files(pool, "gpu.0", "gpu.1", "seat.0")) == ["[0]", "[1]", "[]"]
        parent = pool.status()[0]
        assert (parent["Cpus"], parent["GPUs"], parent["Seats"]) == (1, 0, 1)
        (pool.work / "go").touch()
        pool.wait_until_empty()


def test_removal_sends_the_jobs_own_signal(tmp_path):
    with Pool(tmp_path) as pool:
        pool.script("job.sh", "trap 'echo saved >last; exit' USR1; echo >ready; sleep 100 & wait")
        cluster = pool.submit("executable = job.sh\nkill_sig = SIGUSR1\nqueue")
        await_files(pool, "ready")
        wait_for(lambda: any("JobStart" in ad and "DSlotId" in ad for ad in pool.status()))
        pool.croft("rm", cluster)
        assert await_files(pool, "last") == ["saved"]


@pytest.mark.parametrize("victims", ["startd", "keeper", "startd keeper negotiator"])
def test_jobs_outlive_the_daemons(tmp_path, victims):
    with Pool(tmp_path, "MACHINE_RESOURCE_GPUs = a, b") as pool:
        pool.script("job.sh", """
            echo $$ $_CONDOR_SLOT $CUDA_VISIBLE_DEVICES >>ran.$1
            until test -e go.$1; do sleep 0.05; done
            exit $1""")
        job = "executable = job.sh\nrequest_gpus = 1\narguments = {}\nqueue".format
        found = {}
        for number in 41, 42:
            pool.submit(job(number))
            found[number] = await_files(pool, f"ran.{number}")[0].split()

        for daemon in victims.split():
            kill(pool, daemon)
        (pool.work / "go.42").touch()
        wait_for(lambda: not is_alive(found[42][0]), "the end of the second job")
        pool.up()

        pool.submit(job(43))
        assert await_files(pool, "ran.43")[0].split()[1:] == ["slot1_2", "b"]
        (pool.work / "go.41").touch()
        (pool.work / "go.43").touch()
        pool.wait_until_empty()
        ends = {job_id(ad): (ad["ExitCode"], ad["NumJobStarts"]) for ad in pool.history()}
        assert sorted(ends.values()) == [(41, 1), (42, 1), (43, 1)]
        assert await_files(pool, "ran.41") == [" ".join(found[41])]
        wait_for(lambda: not list((pool.directory / "spool" / "keeper").iterdir()), "an empty spool")


def test_short_jobs_run_once_while_daemons_keep_dying(tmp_path):
    with Pool(tmp_path) as pool:
        pool.script("job.sh", "echo $1 >>ran; exit $(($1 % 200))")
        pool.submit("executable = job.sh\narguments = $(Process)\nqueue 400")
        for victim in itertools.islice(itertools.cycle(["startd", "keeper"]), 12):
            kill(pool, victim)
            pool.up()
        pool.wait_until_empty()
        assert sorted(map(int, (pool.work / "ran").read_text().split())) == list(range(400))
        assert {ad["ProcId"]: ad["ExitCode"] for ad in pool.history()} == {
            number: number % 200 for number in range(400)
        }


def test_a_job_is_stopped_before_its_lease_ends(tmp_path):
    with Pool(tmp_path) as pool:
        pool.script("job.sh", "test -e pid && exit 5; trap '' TERM; echo $$ >pid; sleep 100")
        pool.submit("executable = job.sh\n+JobLeaseDuration = 1\nqueue")
        (pid,) = await_files(pool, "pid")
        kill(pool, "negotiator")
        wait_for(lambda: not is_alive(pid), "the job's end", limit=60)
        pool.up()
        pool.wait_until_empty()
        assert pool.history()[0]["ExitCode"] == 5


def test_slots_that_do_not_fit_are_refused(tmp_path):
    pool = Pool(tmp_path, "NUM_SLOTS_TYPE_1 = 3\nSLOT_TYPE_1 = cpus=2")
    try:
        assert "50-test.conf:2: SLOT_TYPE_1: 3 x 2 Cpus is too much" in pool.up(status=1).stderr
    finally:
        pool.down()
