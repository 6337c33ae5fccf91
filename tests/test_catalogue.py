"""`croft data` against a live pool."""

import json
import signal
import subprocess
import time

import pytest

from harness import CROFT, environment
from pool import Pool, wait_for

LISTING = """\
file,size,machine,path,dataset,events,lumi_block
/store/a,1200,{here},/data/a,run7,15,12
/store/a,1200,n2.example.org,/disk/a,run7,,
/store/b,34,n2.example.org,,run7,,
"/store/c, é",5,n3,/data/c,run8,7,0
"""
RACKS = "machine\track\track_group\nn2\tr\"1\tEast\n{here}\t007\t\n"
MANY = 30000


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Pool(tmp_path_factory.mktemp("catalogue")) as pool:
        pool.here = pool.status()[0]["Machine"].lower()
        (pool.work / "files.csv").write_text(LISTING.format(here=pool.here))
        (pool.work / "racks.tsv").write_text(RACKS.format(here=pool.here))
        yield pool


@pytest.fixture
def pool(shared):
    shared.croft("data", "import", "--replace", "files.csv", "racks.tsv")
    return shared


def data(pool, *arguments, **options):
    return json.loads(pool.croft("data", *arguments, "--json", **options).stdout)


def holders(pool, name):
    return [replica["Machine"] for replica in data(pool, "where", name)[0]["Replicas"]]


def counts(added=0, changed=0, removed=0, places=0):
    return {"Added": added, "Changed": changed, "Removed": removed, "Places": places}


def test_tables(pool):
    assert sorted(pool.rows("data", "where", "/store/a", "/store/b")) == sorted([
        "FILE BYTES MACHINE IN_POOL SOURCE PATH",
        f"/store/a 1200 {pool.here} yes import /data/a",
        "/store/a 1200 n2.example.org no import /disk/a",
        "/store/b 34 n2.example.org no import -",
    ])
    assert pool.rows("data", "list") == [
        "FILE BYTES EVENTS LUMI_BLOCK REPLICAS IN_POOL DATASET",
        "/store/a 1200 15 12 2 1 run7",
        "/store/b 34 - - 1 0 run7",
        "/store/c, é 5 7 0 1 0 run8",
    ]
    assert pool.rows("data", "list", "run7", "--constraint", "Bytes < 99")[1:] == [
        "/store/b 34 - - 1 0 run7"
    ]
    assert pool.rows("data", "datasets") == ["DATASET FILES BYTES", "run7 2 1234", "run8 1 5"]
    assert sorted(pool.rows("data", "racks")[1:]) == sorted(['n2 r"1 East no', f"{pool.here} 007 - yes"])


def test_names_from_stdin_and_unknown_ones(pool):
    done = pool.croft("data", "where", "-", "--json", stdin="/store/c, é\r\n\nnope\n", status=1)
    assert done.stderr == "croft: the catalogue has no file nope\n"
    replica = {"Machine": "n3", "Path": "/data/c", "Source": "import", "InPool": False}
    facts = {"Bytes": 5, "Dataset": "run8", "Events": 7, "LumiBlock": 0, "Replicas": [replica]}
    assert json.loads(done.stdout) == [
        {"Name": "/store/c, é", "Known": True, **facts},
        {"Name": "nope", "Known": False},
    ]
    assert "no dataset run9" in pool.croft("data", "list", "run9", status=1).stderr


def test_place_prints_attributes_for_a_cron_job(pool):
    assert pool.rows("data", "place", "N2.example.org") == ['Rack = "r\\"1"', 'RackGroup = "East"']
    assert pool.rows("data", "place", pool.here) == ['Rack = "007"']
    assert pool.rows("data", "add", "--machine", "n9.example.org", "--rack", "r9") == [
        "Places: 1 updated."
    ]
    assert pool.rows("data", "place", "n9") == ['Rack = "r9"']
    pool.croft("data", "remove", "--place", "n9")
    assert pool.rows("data", "place", "n9.example.org") == []
    assert "no rack for n9" in pool.croft("data", "remove", "--place", "n9", status=1).stderr


def test_add_and_remove(pool):
    assert data(pool, "add", "/store/b", "--size", 34, "--machine", "n4") == counts(changed=1)
    assert holders(pool, "/store/b") == ["n2.example.org", "n4"]
    assert data(pool, "remove", "/store/b", "--machine", "n4") == counts(changed=1)
    assert data(pool, "remove", "--machine", "n2") == counts(changed=2)
    assert (holders(pool, "/store/a"), holders(pool, "/store/b")) == ([pool.here], [])
    assert "no such replica" in pool.croft("data", "remove", "--machine", "n2", status=1).stderr

    pool.croft("data", "remove", "/store/a", "/store/typo", status=1)
    assert pool.rows("data", "remove", "--dataset", "run7") == ["Files: 0 added, 0 changed, 2 removed."]
    assert data(pool, "remove", "/store/c, é") == counts(removed=1)
    assert data(pool, "list") == []


def test_a_removal_from_stdin_that_was_cut_short_is_finished(pool):
    assert data(pool, "remove", "-", "--machine", "n2", stdin="") == counts()
    assert data(pool, "remove", "-", stdin="/store/a\r\n") == counts(removed=1)
    both = "/store/a\n/store/b"
    assert "no file /store/a" in pool.croft("data", "remove", "-", stdin=both, status=1).stderr
    assert data(pool, "remove", "-", "--ignore-unknown", stdin=both) == counts(removed=1)
    for gone in ["--dataset", "run7"], ["--machine", "n2"]:
        assert data(pool, "remove", *gone, "--ignore-unknown") == counts()
    assert [file["Name"] for file in data(pool, "list")] == ["/store/c, é"]


@pytest.mark.parametrize("word", ["-", "NA", "#N/A", "nan", "NULL", "None", "\\N"])
def test_a_word_for_an_empty_cell_names_nothing(pool, word):
    rows = ["file,size,machine,path,rack,rack_group", "/store/a,1200,n2.example.org,?,?,?",
            "/store/b,34,?,?,?,?", "/store/b,34,n2.example.org,?,?,?", ""]
    assert data(pool, "import", "-", stdin="\n".join(rows).replace("?", word)) == counts()


def test_a_spreadsheets_error_is_no_name(pool):
    done = pool.croft("data", "import", "-", stdin="machine,rack\nn2,#REF!\n", status=1)
    assert done.stderr.startswith("stdin:2: rack: #REF! is a spreadsheet's error, not a value\n")


def test_a_machine_has_one_rack_with_or_without_its_domain(pool):
    def place(*rows, status=0):
        listing = "\n".join(["machine,rack", *rows, ""])
        return pool.croft("data", "import", "-", stdin=listing, status=status).stderr

    def racks():
        return {row["Name"]: row["Rack"] for row in data(pool, "racks") if row["Name"][:2] == "m1"}

    assert "m1.test has the rack b here, but a at stdin:2" in place("M1,a", "m1.test,b", status=1)
    assert "m1 has the rack b here, but a at stdin:2" in place("m1.test,a", "m1-x,c", "m1,b", status=1)
    for rows, wanted in [
        (["m1,a"], {"m1": "a"}),
        (["m1.test,b"], {"m1.test": "b"}),
        (["m1,c", "m1.test,c"], {"m1.test": "c"}),
        (["m1,d"], {"m1.test": "d"}),
        (["m1.test,e", "m1.other,f"], {"m1.test": "e", "m1.other": "f"}),
    ]:
        place(*rows)
        assert racks() == wanted
    for machine in racks():
        pool.croft("data", "remove", "--place", machine)


def test_a_listing_replaces_only_what_its_source_said(pool):
    def replace(rows):
        listing = f"file,size,machine\n{rows}"
        return data(pool, "import", "-", "--source", "tape", "--replace", stdin=listing)

    assert replace("/store/b,34,n5\n/store/d,1,n5\n") == counts(added=1, changed=1)
    assert replace("/store/b,34,n6\n") == counts(changed=1, removed=1)
    assert holders(pool, "/store/b") == ["n2.example.org", "n6"]
    assert replace("") == counts(changed=1)
    assert data(pool, "import", "files.csv") == counts()


def test_a_bad_row_imports_nothing(pool):
    (pool.work / "good.csv").write_text("file,size,machine,rack\n/store/new,1,n7,r7\n")
    (pool.work / "bad.csv").write_text("file,size,machine\n/store/x,1,n7\n/store/y,big,n7\n")
    before = data(pool, "list"), data(pool, "racks")
    done = pool.croft("data", "import", "--replace", "good.csv", "bad.csv", status=1)
    assert done.stderr.splitlines() == [
        'bad.csv:3: size: "big" is not a whole number of bytes; write all its digits',
        "Nothing was imported.",
    ]
    (pool.work / "wide.txt").write_text("file\tsize\n", encoding="utf-16")
    assert "UTF-16" in pool.croft("data", "import", "wide.txt", status=1).stderr
    assert "cannot read gone.csv" in pool.croft("data", "import", "gone.csv", status=1).stderr
    assert (data(pool, "list"), data(pool, "racks")) == before


def test_a_listing_without_machines_gets_a_warning(pool):
    done = pool.croft("data", "import", "-", stdin="file,size,pool\n/store/x,1,n7\n")
    assert done.stderr == "croft: warning: no machine is named for any of these files\n"


@pytest.mark.parametrize("arguments, cause", [
    (["find", "x"], "say import, add"),
    (["remove"], "remove takes files"),
    (["remove", "/store/a", "--machine", ""], "--machine is empty"),
    (["where", "/store/a", "--replace"], "--replace does not go with where"),
    (["add", "/store/x"], "needs one for size"),
    (["import", "--replace", "racks.tsv"], "needs a listing of files"),
])
def test_wrong_usage(shared, arguments, cause):
    assert cause in shared.croft("data", *arguments, status=2).stderr


def start_import(pool, size):
    """Replace the dataset `big` by files that are all of one size, half of them with new names."""
    numbers = range(size * MANY // 2, size * MANY // 2 + MANY)
    rows = "".join(f"/big/{number:07},{size},n{number % 9},big\n" for number in numbers)
    (pool.work / "big.csv").write_text("file,size,machine,dataset\n" + rows)
    command = [CROFT, "data", "import", "--source=big", "--replace", pool.work / "big.csv"]
    return subprocess.Popen(command, env=environment(**pool.env), stdout=subprocess.DEVNULL)


def await_first_write(pool, importer):
    store = pool.directory / "spool" / "queue" / "data.mdb"
    before = store.stat().st_mtime_ns
    while store.stat().st_mtime_ns == before and importer.poll() is None:
        time.sleep(0.001)


def big_size(pool):
    """Which import is in force. A mixture of two has other totals."""
    [big] = data(pool, "datasets", "big")
    assert (big["Files"], big["Bytes"] % MANY) == (MANY, 0)
    return big["Bytes"] // MANY


def test_a_large_import_is_whole_whatever_happens_meanwhile(tmp_path):
    with Pool(tmp_path) as pool:
        with start_import(pool, 1) as importer:
            await_first_write(pool, importer)
            importer.send_signal(signal.SIGSTOP)
            try:
                pool.croft("data", "add", "/store/a", "--size", 1, "--machine", "n1")
                pool.croft("wait", pool.submit("executable = /bin/true\nqueue"))
                pool.croft("reconfig")
            finally:
                importer.send_signal(signal.SIGCONT)
        assert (importer.returncode, big_size(pool)) == (0, 1)

        with start_import(pool, 2) as importer:
            await_first_write(pool, importer)
            pool.crash_and_restart("negotiator")
        assert big_size(pool) in ((2,) if importer.returncode == 0 else (1, 2))

        # What a reader has once seen stays, even if it was not merged yet.
        with start_import(pool, 3) as importer:
            last = f"/big/{3 * MANY // 2 + MANY - 1:07}"
            where = [CROFT, "data", "where", last]
            env = environment(**pool.env)
            wait_for(lambda: subprocess.run(where, env=env, capture_output=True).returncode == 0)
            pool.crash_and_restart("negotiator")
        assert big_size(pool) == 3
        listed = pool.rows("data", "list", "--constraint", 'Bytes != 3 || Name > "/big/0074998"')
        assert [row.split()[0] for row in listed[1:]] == [last, "/store/a"]
