import pytest

from scripts.benchmark.table import render_table

LOAD = {"conversations": 200, "rate": 50, "seconds": 8}
COST = "Server CPU a token, against `nats`"


def reading(cost=10, **changes):
    costs = {"cpu": cost, "hub": cost, "redis": 0, "postgres": 0, "producer": 10}
    return {
        **{f"{role}_us_per_token": it for role, it in costs.items()},
        "p50_ms": 25,
        "p99_ms": 45,
        "tokens_per_frame": 2.3,
        "lost": 0,
        "saturated": False,
        "workload": LOAD,
        **changes,
    }


@pytest.mark.parametrize(
    ("ours", "theirs", "ratio"),
    [
        (reading(7), reading(), "0.70"),
        (reading(1, saturated=True), reading(), ""),
        (reading(1), reading(saturated=True), ""),
        (reading(1, lost=1), reading(), ""),
        (reading(1, workload=LOAD | {"conversations": 5}), reading(), ""),
    ],
)
def test_only_sound_readings_under_one_load_give_a_ratio(ours, theirs, ratio):
    table = render_table({"cpu/afterword": ours, "cpu/nats": theirs})

    [row] = [line for line in table.splitlines() if line.startswith(f"| {COST} |")]
    assert row.split("|")[-2].strip() == ratio


def test_a_failure_is_shown_in_place_of_its_figures():
    table = render_table({"cpu/afterword": reading(), "cpu/nats": {"error": "it exited", "workload": LOAD}})

    assert COST not in table
    assert "`cpu/nats` failed: it exited" in table
