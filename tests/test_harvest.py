"""The catalogue follows the files in a live startd's data directories."""

import os
import shutil

import pytest

from pool import Pool, wait_for

OFTEN = "STARTD_DATA_INTERVAL = 0.1\n"


def put(path, size=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"x" * size)
    return path


def catalogue(pool):
    """Each file's size, and then the path of each of its replicas."""
    return {
        file["Name"]: (file["Bytes"], *(copy["Path"] for copy in file["Replicas"]))
        for file in pool.ads("data", "list")
    }


def await_catalogue(pool, paths):
    """Until it has these names, each once at its path, and no others."""
    wanted = {name: (path.stat().st_size, str(path)) for name, path in paths.items()}
    wait_for(lambda: catalogue(pool) == wanted, f"the files {list(paths)[:10]}")


def await_log(pool, text):
    wait_for(lambda: text in (pool.directory / "log" / "StartLog").read_text(), text)


def test_files_appear_change_move_and_vanish(tmp_path):
    one, two, cache = tmp_path / "one", tmp_path / "two", tmp_path / "cache"
    files = {"a": put(one / "a"), "run 7/é": put(two / "run 7/é", 0), "/store/a": put(cache / "a", 3)}
    with Pool(tmp_path, f"{OFTEN}STARTD_DATA_DIRS = {one}, {two}, {cache} as /store") as pool:
        await_catalogue(pool, files)
        (file,) = pool.ads("data", "where", "a")
        machine = pool.status()[0]["Machine"].lower()
        assert file["Replicas"] == [
            {"Machine": machine, "Path": str(one / "a"), "Source": "harvest", "InPool": True}
        ]

        files["deep/er/b"] = put(one / "deep/er/b", 5)
        put(one / "a", 700)
        await_catalogue(pool, files)

        files["a"] = (one / "a").rename(two / "a")
        files["high/er/b"] = (one / "deep").rename(one / "high") / "er/b"
        del files["deep/er/b"]
        await_catalogue(pool, files)

        shutil.rmtree(two / "run 7")
        del files["run 7/é"]
        await_catalogue(pool, files)

        pool.configure(f"STARTD_DATA_DIRS = {cache} as mc23:")
        pool.croft("reconfig")
        await_catalogue(pool, {"mc23:a": cache / "a"})
        pool.configure("")
        pool.croft("reconfig")
        await_catalogue(pool, {})


def test_only_regular_files_with_usable_names_count(tmp_path):
    disk = tmp_path / "disk"
    for name in ("a", "lost+found/b", "line\nbreak", "/".join(["long" * 50] * 3), "../elsewhere/c"):
        put(disk / name)
    put(disk / os.fsdecode(b"latin-\xe9"))
    (disk / "link").symlink_to("a")
    (disk / "loop").symlink_to(".")
    (disk / "away").symlink_to(tmp_path / "elsewhere")
    os.mkfifo(disk / "pipe")
    (tmp_path / "mount").symlink_to(disk)
    with Pool(tmp_path, f"STARTD_DATA_DIRS = {tmp_path}/mount") as pool:
        assert len(wait_for(lambda: catalogue(pool))) == 2
        pool.croft("data", "where", "a", os.fsdecode(b"latin-\xe9"))
        await_log(pool, f"skips {tmp_path}/mount/line?break: its path holds a tab or a line break")
        await_log(pool, "a name of 602 bytes is too long: the limit is 500")


def test_the_files_of_a_missing_directory_count_for_the_patience(tmp_path):
    good, bad = tmp_path / "good", tmp_path / "bad"
    config = f"{OFTEN}STARTD_DATA_DIRS = {good}, {bad}\n"
    files = {"a": put(good / "a"), "b": put(bad / "b")}
    with Pool(tmp_path, config) as pool:
        await_catalogue(pool, files)
        bad.rename(tmp_path / "unmounted")
        await_log(pool, f"the harvest cannot read {bad}: No such file or directory")
        pool.crash_and_restart("startd")
        put(good / "c")
        wait_for(lambda: "c" in catalogue(pool), "the new file")
        assert catalogue(pool)["b"] == (1, str(bad / "b"))

        pool.configure(config + "STARTD_DATA_PATIENCE = 0.5")
        pool.croft("reconfig")
        await_catalogue(pool, {"a": good / "a", "c": good / "c"})


def test_restarts_lose_and_duplicate_nothing(tmp_path):
    """There are files for several messages, and some change while either daemon is away."""
    disk = tmp_path / "disk"
    files = {name: put(disk / name) for name in (f"{n % 7}/{n}" for n in range(2500))}
    with Pool(tmp_path, f"{OFTEN}STARTD_DATA_DIRS = {disk}") as pool:
        await_catalogue(pool, files)
        for turn, daemon in enumerate(("startd", "negotiator")):
            pool.crash(daemon)
            for name in sorted(files)[turn::400]:
                files.pop(name).unlink()
            put(files[min(files)], 10 + turn)
            files[f"3/new-{turn}"] = put(disk / f"3/new-{turn}")
            pool.up()
            await_catalogue(pool, files)

        # With no startd to list them again, the negotiator alone must remember.
        pool.crash("startd")
        pool.crash("negotiator")
        pool.configure(f"STARTD_DATA_DIRS = {disk}, {tmp_path}/other")
        disk.rename(tmp_path / "unmounted")
        put(tmp_path / "other" / "witness")
        pool.up()
        wait_for(lambda: "witness" in catalogue(pool), "the new startd's list")
        assert catalogue(pool).keys() == {*files, "witness"}


@pytest.mark.parametrize(
    "value, cause",
    [("/a, data", '"data" is not an absolute path'), ("/a as", 'a prefix must follow "/a as"')],
)
def test_bad_directories_are_refused(tmp_path, value, cause):
    pool = Pool(tmp_path, f"\nSTARTD_DATA_DIRS = {value}")
    try:
        assert f"50-test.conf:2: STARTD_DATA_DIRS: {cause}" in pool.up(status=1).stderr
    finally:
        pool.down()


def test_submit_warns_of_files_that_the_catalogue_lacks(tmp_path):
    def submit(text, *options):
        (pool.work / "job.sub").write_text(f"executable = /bin/true\n{text}\n")
        return pool.croft("submit", *options, "job.sub").stderr.splitlines()

    def lacks(name):
        return f'job.sub: warning: the catalogue lacks "{name}", so no job is steered to it'

    with Pool(tmp_path) as pool:
        pool.croft("data", "add", "known", "--size", 1, "--machine", "elsewhere")
        assert submit("data_files = known\nqueue") == []
        assert submit("data_files = known, typo\nqueue 2") == [lacks("typo")]
        assert submit("data_files = typo\nqueue", "--dry-run") == []
        many = ", ".join(f"$(Process)-{n}" for n in range(1500))
        assert submit(f"data_files = {many}, known\nqueue 2") == [
            *(lacks(f"0-{n}") for n in range(5)),
            "job.sub: warning: in all, the catalogue lacks 3000 of 3001 data files",
        ]
        pool.wait_until_empty()
        assert [job["ExitCode"] for job in pool.history()] == [0] * 5
