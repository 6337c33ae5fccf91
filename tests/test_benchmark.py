"""The live benchmark checks what it measures, so a small one tests a farm that dials in over TLS."""

from benchmark import large_pool


def test_a_played_farm_fills_turns_over_and_outlasts_a_restart():
    size = large_pool.Size(machines=70, running=600, idle=1000, replaced=200, update_interval_s=1)
    rows = {row.work: row.measured.value for row in large_pool.measure(size)}
    assert rows["Large pool: machines"] == 70
    assert rows["Large pool: every machine back"] >= rows["Large pool: serving after SIGKILL"]
