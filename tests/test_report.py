"""The HTML report of real simulations, as headless Chromium draws it."""

import json

import pytest

from harness import croft

# Group big comes to a full farm and starves; small is capped, and both stop early enough to idle.
FEEDER = """queue num_idle avg_runtime splay weight_string active
small 4 300 200 1,2 0-2h
big   2 300 0   8   10m-
"""
POLICY = """GROUP_NAMES = small, big
GROUP_QUOTA_small = 12
GROUP_QUOTA_big = 16
GROUP_ACCEPT_SURPLUS = true
DEFRAG_POLICY = none
"""
MARKUP = "</script><img src=x onerror=alert(1)><!--&amp;"


@pytest.fixture
def show(browser, tmp_path):
    """Simulates, opens the report, and returns the same results as JSON."""

    def simulate(*more, farm="4 machines of 8 cores, 2 to a rack", jobs=FEEDER, kind="--feeder", **view):
        for name, text in ("farm", farm), ("jobs", jobs), ("policy", POLICY):
            (tmp_path / name).write_text(text)
        options = ("--machines=farm", kind, "jobs", "--config=policy", "--duration=3h", *more)
        done = croft("simulate", *options, "--json", "--report=report.html", cwd=tmp_path)
        browser.open(tmp_path / "report.html", **view)
        return json.loads(done.stdout)

    yield simulate
    assert browser.complaints == []
    assert browser.requests == [(tmp_path / "report.html").as_uri()]
    assert not {"NaN", "undefined", "null", "Infinity"} & set(
        browser.evaluate("document.body.innerText").replace("%", " ").split()
    )


def test_the_headline_says_who_starved(show, browser):
    (run,) = show()
    assert [queue["starved"] for queue in run["queues"]] == [False, True]
    assert browser.texts("h1")[0].endswith("busy, and 1 queue and 1 shape starved")
    assert browser.texts(".findings .alarming") == ["big", "8 cores, 128 MB"]


def test_each_group_is_plotted_against_its_quota(show, browser):
    (run,) = show()
    assert browser.texts(".groups .gallery .name") == ["small", "big"]
    small = ".groups .gallery figure:first-child"
    (area,), (quota,), (cores,) = (
        browser.each(f"{small} {part}", "node.getBoundingClientRect().toJSON()")
        for part in (".area", ".limit", "path")
    )
    assert (area["bottom"] - quota["bottom"]) / cores["height"] == pytest.approx(12 / 32, abs=0.03)

    browser.point(".groups .area", across=90.5 / 360)
    busy = f"{run['groups'][1]['cores'][90]:.3g}"
    assert browser.texts(".tooltip div") == ["big0", f"small{busy}", f"Together{busy}", "The farm32"]


def test_idle_cores_are_plotted_by_cause_and_add_up(show, browser):
    (run,) = show("--set=GROUP_ACCEPT_SURPLUS=false")
    causes = sum(core_s > 0 for core_s in run["idle_core_s"].values())
    heights = browser.each(".idleness .area path", "node.getBoundingClientRect().height")
    assert len(heights) == causes > 0 and min(heights) > 0
    amounts = [run["busy_core_s"], *run["idle_core_s"].values(), 32 * 3 * 3600]
    assert browser.texts(".idleness td.minor") == [f"{amount:,}" for amount in amounts]


def test_waits_are_plotted_by_shape(show, browser):
    (run,) = show()
    assert browser.texts(".waits .shape .range .name") == [shape["name"] for shape in run["shapes"]]
    ends = browser.each(".waits .shape .track .whisker", "node.getBoundingClientRect().right")
    longest = [shape["waits"]["longest_s"] for shape in run["shapes"]]
    assert [wait for _, wait in sorted(zip(ends, longest))] == sorted(longest)
    assert ends[-1] > ends[0]


def test_the_map_finds_a_machine_in_its_rack(show, browser):
    (run,) = show()
    assert browser.texts(".machine-map figcaption .name") == ["r1", "r2"]
    browser.point(".machine-map figure:last-child svg", across=0.3)
    assert browser.texts(".tooltip strong") == ["node00004"]
    assert browser.texts(".tooltip div")[0] == f"Busy{run['machines'][3]['busy_share']:.1%}"


def test_variants_are_compared_and_can_be_chosen(show, browser):
    show("--vary=GROUP_ACCEPT_SURPLUS=true,false")
    assert browser.texts(".outcomes tbody td:last-child") == ["1 queue and 1 shape", "none"]
    assert browser.texts(".tabs button") == ["true", "false"]
    assert browser.texts(".comparison header .note") == ["Each is named by its GROUP_ACCEPT_SURPLUS."]
    assert len(browser.texts(".overviews .time-plot")) == 2
    browser.click(".tabs button:last-child")
    assert browser.texts(".headline h1")[0].endswith("nothing starved")


def test_real_waits_are_shown_when_the_workload_has_them(show, browser):
    show(kind="--swf", jobs="1 0 90 100 1 -1 -1 1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n")
    assert browser.texts(".realism dd") == ["1 min 30 s", "0 s", "1 min 30 s", "1 min 30 s"]


def test_locality_is_shown_beside_the_run_with_steering_off(show, browser):
    jobs = "queue num_idle avg_runtime splay files\nsmall 40 300 100 1\n"
    (run,) = show(jobs=jobs)
    sides = run["locality"], run["unsteered"]["locality"]
    assert browser.texts(".locality h4") == ["Steered", "Steering off"]
    on_machine = browser.texts(".locality .levels tbody tr:first-child td")
    assert on_machine[2:4] == [f"{side['machine']['share']:.1%}" for side in sides]
    carried = browser.texts(".locality .network tbody tr:nth-child(2) td")
    assert carried[1] == f"{sides[1]['rack']['bytes_beyond'] / 2**30:.0f} GB"
    browser.point(".locality figure:last-child .area", across=90.5 / 360)
    running = [level["jobs"][90] for level in sides[1].values()]
    assert f"on the machine{100 * running[0] / sum(running):.3g}" in browser.texts(".tooltip div")

    show("--vary=NEGOTIATOR_STEERING=true,false", jobs=jobs, width=400)
    assert len(browser.texts(".nearness .share-bar")) == 2
    assert browser.evaluate("document.documentElement.scrollWidth") <= 400
    show()
    assert browser.texts(".locality") == []


def test_a_run_in_which_nothing_starts(show, browser):
    show(jobs="huge 1 100 0 x 64\n")
    assert browser.texts("h1") == ["No job started"]
    assert "1 job of “huge” could fit no machine, and never ran." in browser.texts(".findings li")


def test_a_short_run_gives_no_verdict_on_starvation(show, browser):
    show("--duration=1h", "--vary=NEGOTIATOR_MODE=event,cycle")
    assert browser.texts(".headline h1")[0].endswith("in a run too short for anything to starve")
    assert not any("starved" in finding for finding in browser.texts(".findings li"))


def test_names_stay_text(show, browser):
    farm = f'Name = "slot1@{MARKUP}"\nMachine = "{MARKUP}"\nRack = "{MARKUP}"\n'
    show(f"--vary=NOTE={MARKUP},b", farm=farm + "Cpus = 8\nMemory = 8000\nDisk = 9000000\n")
    assert browser.texts(".tabs button")[0] == MARKUP
    assert browser.texts(".machine-map .racks .name") == [MARKUP]
    browser.point(".machine-map svg", across=0.1)
    assert browser.texts(".tooltip strong") == [MARKUP]
    assert browser.texts("img") == [] and len(browser.texts("script")) == 2


def test_a_narrow_dark_screen_does_not_scroll_sideways(show, browser):
    show("--vary=NEGOTIATOR_MODE=event,cycle", width=400, scheme="dark")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 400
