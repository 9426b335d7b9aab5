"""The figures as Markdown."""

from collections.abc import Callable, Iterator

from .figures import ROWS, Cells, Incomparable, Results, against_commit, number, saturation
from .reading import Figures
from .systems import SYSTEMS

_SYSTEM_HEADS = [
    "System",
    "Server, µs",
    "Its range",
    "Hub",
    "Redis",
    "Database",
    "Producer",
    "p50, ms",
    "p99, ms",
    "Tokens a frame",
    "Lost",
]


def render_table(results: Results, other_commit: str = "") -> str:
    rows = list(_filled(ROWS | against_commit(other_commit), results))
    blocks = [
        *_systems(streamed(results)),
        *_systems(streamed(results, "crowd")),
        _markdown(["Figure", "Afterword", "Against", "Ratio"], rows) if rows else "",
        "\n".join(f"- `{key}` failed: {it['error']}" for key, it in results.items() if "error" in it),
    ]
    return "\n\n".join(filter(None, blocks))


def streamed(results: Results, part: str = "cpu") -> Results:
    readings = {name: results.get(f"{part}/{name}", {}) for name in SYSTEMS}
    return {name: reading for name, reading in readings.items() if "lost" in reading}


def _systems(readings: Results) -> Iterator[str]:
    """The caption lists every load of the kept figures, which is one unless they were taken apart."""
    loads = {
        "{conversations:,} conversations at {rate} tokens/s for {seconds} s".format(**it["workload"])
        for it in readings.values()
    }
    if loads:
        yield f"CPU for each delivered token, and latency, with {'; '.join(sorted(loads))}:"
        yield _markdown(_SYSTEM_HEADS, [_system_row(name, it) for name, it in readings.items()])


def _system_row(name: str, reading: Figures) -> list[str]:
    costs = sorted(it["cpu_us_per_token"] for it in reading.get("repeats", ()))
    fields = (
        "hub_us_per_token",
        "redis_us_per_token",
        "postgres_us_per_token",
        "producer_us_per_token",
        "p50_ms",
        "p99_ms",
        "tokens_per_frame",
    )
    return [
        f"`{name}`{saturation(reading)}",
        number(reading["cpu_us_per_token"]),
        f"{number(costs[0])}-{number(costs[-1])}" if costs else "",
        *(number(reading[field]) if reading[field] else "" for field in fields),
        str(reading["lost"]),
    ]


def _filled(rows: dict[str, Callable[[Results], Cells]], results: Results) -> Iterator[list[str]]:
    """Those that were measured."""
    for figure, fill in rows.items():
        try:
            ours, theirs, ratio = fill(results)
        except KeyError:
            continue
        except Incomparable:
            ours, theirs, ratio = Cells("measured under different loads")
        yield [figure, ours, theirs, "" if ratio is None else f"{ratio:.2f}"]


def _markdown(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *rows))
