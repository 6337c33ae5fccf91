"""`croft why` on a running pool. Its advice is followed to the letter, and the job must start."""

import shlex

import pytest

from pool import IDLE, Pool, wait_for

NODE = "NETWORK_HOSTNAME = node.test\n"


def why(pool, subject):
    (answer,) = pool.ads("why", subject)
    return answer


def await_reason(pool, subject, reason):
    return wait_for(lambda: (now := why(pool, subject))["Reasons"][:1] == [reason] and now, reason)


def follow(pool, answer):
    """Commands come first: where there is one, the settings only make its effect last."""
    for command in answer["Commands"]:
        pool.croft(*shlex.split(command)[1:])
    if not answer["Commands"]:
        (pool.directory / "config.d" / "90-advice.conf").write_text("\n".join(answer["ConfigChanges"]))
        pool.croft("reconfig")


def assert_cured(pool, job, reason, *words):
    answer, text = await_reason(pool, job, reason), pool.croft("why", job).stdout
    assert all(word in text for word in words), text
    assert not pool.runs(job)
    follow(pool, answer)
    pool.await_runs(job)
    assert why(pool, job)["Reasons"] == ["running"]


@pytest.mark.parametrize(
    "config, job, reason, words",
    [
        ("", "request_cpus = 5", "too_large", "the largest machine, node.test, has 4"),
        ("HasCake = true\nSTARTD_ATTRS = HasCake", "requirements = HasCaek", "requirements", "HasCake"),
        ("", "requirements = OpSys == \"it's $HOME\"", "requirements", 'write OpSys == "LINUX"'),
        ("START = TARGET.Project == 7", "", "requirements", "set its Project to 7"),
        ("", "hold = true", "held", "To start it, release it."),
        ("DB_LIMIT = 1", "concurrency_limits = db:2", "beyond_limit", "It needs 2 of db"),
        (
            "GROUP_NAMES = g\nGROUP_QUOTA_g = 1",
            "accounting_group = g\nrequest_cpus = 2",
            "beyond_quota",
            "g has a quota of 1",
        ),
    ],
)
def test_a_job_that_would_never_start(tmp_path, config, job, reason, words):
    with Pool(tmp_path, NODE + config) as pool:
        pool.submit_gated(job)
        assert_cured(pool, "1.0", reason, words)


@pytest.mark.parametrize(
    "config, job, reason, words, idle",
    [
        ("GROUP_NAMES = g\nGROUP_QUOTA_g = 1", "accounting_group = g", "quota", "g uses 1", "quota"),
        ("DB_LIMIT = 1", "concurrency_limits = db", "limit", "have 1 of the 1", "quota"),
        ("MAX_JOBS_RUNNING = 1", "", "limit", "raise MAX_JOBS_RUNNING to 2", "quota"),
        ("NUM_CPUS = 5", "request_cpus = 3", "busy", "has 2 of the 3 cores", "fragmented"),
        ("", "request_memory = 10240", "busy", "ask for 6144 MB", "stranded"),
    ],
)
def test_a_job_behind_its_twin(tmp_path, config, job, reason, words, idle):
    with Pool(tmp_path, f"{NODE}DEFRAG_POLICY = none\n{config}") as pool:
        pool.submit_gated(job, count=2)
        pool.await_runs("1.0")
        assert idle in why(pool, "node.test")["Reasons"]
        assert_cured(pool, "1.1", reason, words)


@pytest.mark.parametrize(
    "faulty, advice, mended",
    [
        ("container_image = /images/a.sif", "without container_image", ""),
        ("docker_image = debian", "without docker_image", ""),
        (
            "should_transfer_files = NO",
            "with should_transfer_files = YES",
            "should_transfer_files = YES",
        ),
    ],
)
def test_a_job_that_must_be_submitted_otherwise(tmp_path, faulty, advice, mended):
    apart = "STARTD.FILESYSTEM_DOMAIN = elsewhere.test\nSINGULARITY = /absent"
    with Pool(tmp_path, NODE + apart) as pool:
        pool.submit(f"executable = /bin/true\n{faulty}\nqueue")
        answer = await_reason(pool, "1.0", "requirements")
        assert answer["Remedy"].startswith(f"To start it, submit it again {advice}.")
        assert not answer["Commands"]
        pool.croft("wait", pool.submit(f"executable = /bin/true\n{mended}\nqueue"))
        assert [job["ExitCode"] for job in pool.history()] == [0] and pool.states() == {"1.0": IDLE}


def test_a_higher_priority_puts_it_first(tmp_path):
    with Pool(tmp_path, NODE + "NUM_CPUS = 1") as pool:
        pool.submit_gated(count=4)
        pool.await_runs("1.0")
        answer = why(pool, "1.3")
        assert (answer["Reasons"], answer["JobsAhead"]) == (["busy"], 2)
        follow(pool, answer)
        assert why(pool, "1.3")["JobsAhead"] == 0
        pool.let_go("1.0")
        pool.await_runs("1.3")


def test_a_drain(tmp_path):
    with Pool(tmp_path, NODE) as pool:
        pool.croft("drain", "node.test", "-reason", "bad fan")
        pool.submit_gated()
        assert "4 cores: the machine is draining: bad fan" in pool.croft("why", "node.test").stdout
        assert_cured(pool, "1.0", "draining", "A drain keeps it off node.test: bad fan")


def test_room_that_is_gathered_for_one_job_is_kept_from_another(tmp_path):
    with Pool(tmp_path, NODE) as pool:
        pool.submit_gated("accounting_group = small", count=6)
        pool.await_runs("1.0", "1.1", "1.2", "1.3")
        pool.submit_gated("request_cpus = 4")
        await_reason(pool, "2.0", "gathering")
        pool.let_go("1.0")
        assert "for it on node.test, which has 1 of the 4 cores so far" in why(pool, "2.0")["Details"][0]
        assert "1 core: kept for job 2.0" in why(pool, "node.test")["Details"][0]
        assert "kept" in why(pool, "1.4")["Reasons"]
        assert_cured(pool, "1.4", "kept", "being gathered for a job of 4 cores")
        pool.let_go("1.1", "1.2", "1.3")
        pool.await_runs("2.0")


def test_a_limit_that_is_gathered_for_a_larger_job(tmp_path):
    with Pool(tmp_path, NODE + "NUM_CPUS = 16\nDB_LIMIT = 4") as pool:
        pool.submit_gated("accounting_group = small\nconcurrency_limits = db", count=100)
        pool.submit_gated("request_cpus = 4\nconcurrency_limits = db:4")
        for first in range(96):  # until the negotiator has reviewed who is owed what
            pool.let_go(f"1.{first}")
            answer = why(pool, f"1.{first + 4}")
            if answer["Reasons"] == ["promised"]:
                break
        assert answer["Remedy"] == "Nothing need change: it can start once that job has."
        assert "held" in why(pool, "node.test")["Reasons"]
        pool.let_go(*(f"1.{first + more}" for more in (1, 2, 3)))
        pool.await_runs("2.0")
        pool.let_go("2.0")
        pool.await_runs(f"1.{first + 4}")


def test_the_next_cycle(tmp_path):
    config = "NEGOTIATOR_MODE = cycle\nNEGOTIATOR_INTERVAL = 3600\nNEGOTIATOR_CYCLE_DELAY = 3600"
    with Pool(tmp_path, NODE + config) as pool:
        pool.submit_gated()
        assert "cycle" in why(pool, "node.test")["Reasons"]
        assert_cured(pool, "1.0", "cycle", "There is room for it on node.test.")


def test_a_wait_for_a_nearer_place(tmp_path):
    with Pool(tmp_path, NODE + "NEGOTIATOR_IDLE_FOR_LOCALITY = true") as pool:
        pool.add_node("home.test", "NUM_CPUS = 1").start()
        pool.submit_gated('requirements = Machine == "home.test"')
        pool.await_runs("1.0")
        pool.submit_gated('rank = Machine == "home.test"\nwait_for_machine = 3600')
        await_reason(pool, "2.0", "locality")
        assert "locality" in why(pool, "node.test")["Reasons"]
        assert_cured(pool, "2.0", "locality", "it holds out for its machine")


def test_a_pool_without_machines(tmp_path):
    with Pool(tmp_path) as pool:
        pool.crash("startd")
        wait_for(lambda: not pool.status(), "the machine to leave")
        pool.submit_gated()
        assert why(pool, "1.0")["Reasons"] == ["no_machines"]
        pool.add_node("new.test").start()
        pool.await_runs("1.0")


def test_warnings_at_submission(tmp_path):
    def warnings(lines):
        done = pool.croft("submit", "-", stdin=f"executable = /bin/true\n{lines}\nqueue\n")
        return done.stderr.splitlines()

    with Pool(tmp_path, NODE + "HasCake = true\nSTARTD_ATTRS = HasCake") as pool:
        (warning,) = warnings("requirements = TARGET.HasCaek")
        assert warning.endswith(
            "job 1.0 matches no machine in a pool of 1. This clause of the job's Requirements rules out "
            "1 machine: TARGET.HasCaek, where no machine has HasCaek, which should perhaps be HasCake. "
            "To start it, write HasCake in place of HasCaek. node.test would then take it at once."
        )
        assert pool.states() == {"1.0": IDLE}
        (warning,) = warnings('rank = Memory + (Rack == "r1")')
        assert "the rank of job 2.0 is not a number" in warning and "node.test has no Rack" in warning
        assert warnings('rank = Memory + (Rack =?= "r1")') == []


def test_a_warning_of_an_unknown_group(tmp_path):
    def warning(group):
        job = f"executable = /bin/true\naccounting_group = {group}\nqueue\n"
        return pool.croft("submit", "-", stdin=job).stderr

    with Pool(tmp_path, "GROUP_NAMES = atlas\nGROUP_QUOTA_atlas = 1") as pool:
        assert "no accounting group atlsa" in warning("atlsa")
        assert warning("atlsa").endswith("did you mean atlas?\n")
        assert warning("atlas") == warning("atlas.undeclared") == ""
