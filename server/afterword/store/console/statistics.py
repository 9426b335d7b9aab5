"""How runs have been ending, and how long tool calls take. Processes count both, and add them up by the hour."""

from collections import Counter, defaultdict
from typing import get_args

from typing_extensions import TypedDict

from afterword.core.runs.run import EndState
from afterword.core.timeouts import ToolTimes, percentile, proposed_timeout
from afterword.store.roster import HOUR, store_counts
from afterword.store.settings import declared_tools, read_timeouts
from afterword.store.store import Store

_HOURS = 24


class Hour(TypedDict):
    at: int
    outcomes: dict[str, int]
    first_text_p50: float | None
    first_text_p95: float | None
    input_tokens: int
    output_tokens: int


async def read_hours(store: Store) -> list[Hour]:
    """The last day, oldest first. A run counts in the hour of its end."""
    return [_hour(hour, counts) for hour, counts in (await _last_day(store)).items()]


async def list_tools(store: Store) -> list[ToolTimes]:
    """With the calls of the last day, on all workers."""
    changed, by_tool = (await read_timeouts(store))["tools"], defaultdict[str, Counter[str]](Counter)
    for name, count in sum((await _last_day(store)).values(), Counter[str]()).items():
        if name.startswith("tool:"):
            _, bucket, tool = name.split(":", 2)
            by_tool[tool][bucket] = count
    declared = sorted((await declared_tools(store)).items())
    return [_times(tool, changed.get(tool, seconds), seconds, by_tool[tool]) for tool, seconds in declared]


async def _last_day(store: Store) -> dict[int, Counter[str]]:
    await store_counts(store)
    hours = {int(store.now() // HOUR) - ago: Counter[str]() for ago in reversed(range(_HOURS))}
    sql = "SELECT hour, name, count FROM afterword_count WHERE hour >= $1 AND hour <= $2"
    for hour, name, count in await store.database.fetch(sql, min(hours), max(hours)):
        hours[hour][name] = count
    return hours


def _buckets(counts: Counter[str], start: str = "") -> Counter[int]:
    rests = ((name.removeprefix(start), count) for name, count in counts.items() if name.startswith(start))
    return Counter({int(rest): count for rest, count in rests if rest.isdecimal()})


def _hour(hour: int, counts: Counter[str]) -> Hour:
    buckets = _buckets(counts, "first_text:")
    return {
        "at": hour * HOUR,
        "outcomes": {state: counts[f"ended:{state}"] for state in get_args(EndState)},
        "first_text_p50": percentile(buckets, 0.5),
        "first_text_p95": percentile(buckets, 0.95),
        "input_tokens": counts["tokens:input_tokens"],
        "output_tokens": counts["tokens:output_tokens"],
    }


def _times(tool: str, timeout: float, declared: float, counts: Counter[str]) -> ToolTimes:
    buckets = _buckets(counts)
    p99, calls = percentile(buckets, 0.99), buckets.total()
    return {
        "tool": tool,
        "timeout": timeout,
        "declared_timeout": declared,
        "calls": calls,
        "timeouts": counts["timeouts"],
        "errors": counts["errors"],
        "proposed_timeout": proposed_timeout(p99, calls, counts["timeouts"] + counts["errors"]),
        "p50": percentile(buckets, 0.5),
        "p95": percentile(buckets, 0.95),
        "p99": p99,
    }
