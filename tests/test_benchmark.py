"""The live benchmark checks what it measures, so a small one tests a farm that dials in over TLS."""

from benchmark import large_pool, tasks


def test_a_played_farm_fills_turns_over_and_outlasts_a_restart():
    size = large_pool.Size(machines=70, running=600, idle=1000, replaced=200, update_interval_s=1)
    rows = {row.work: row.measured.value for row in large_pool.measure(size)}
    assert rows["Large pool: machines"] == 70
    assert rows["Large pool: every machine back"] >= rows["Large pool: serving after SIGKILL"]


def test_played_machines_run_tasks_of_files_and_of_ranges():
    size = tasks.Size(files=5000, jobs=100, machines=2, nodes=4, processes=8, ranges=2000)
    rows = [*tasks.intake(size), *tasks.ranges(size)]
    assert len(rows) == 7 and all(row.measured.value > 0 for row in rows)
