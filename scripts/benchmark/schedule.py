"""Which measurements are taken, in what order, and keeping their figures."""

import asyncio
import gc
import json
import signal
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

from . import parts
from .conversations import run_cost, run_rate, whole_conversations
from .figures import CALLS
from .floor import send_cost_us
from .reading import Figures
from .report import describe_machine
from .workload import Workload

PARTS = (
    "cpu",
    "crowd",
    "runs",
    "run-rate",
    "whole",
    "submit",
    "floor",
    "scale",
    "calls",
    "reconnect",
    "idle",
    "rate",
)
COMPARED = ("afterword", "nats", "socketio", "socketio-merged", "python-socketio")
_LONGEST_JOB = 120

Job = Callable[[], Awaitable[Figures]]


@dataclass(frozen=True)
class Options:
    parts: Sequence[str]
    systems: Sequence[str]
    other_commit: str
    """Its name among the systems, or empty."""
    workload: Workload
    crowd: Workload
    repeats: int
    max_conversations: int
    idle_sockets: int
    idle_seconds: float | None
    reconnects: int
    time_limit: float
    verbose: bool


class Results:
    """Figures by "part/name". They are saved as they come, and replace only the earlier ones of that name."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.figures: dict[str, Figures] = json.loads(path.read_text()) if path.exists() else {}

    def keep(self, key: str, figures: Figures) -> None:
        self.figures[key] = figures
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(json.dumps(self.figures, indent=1))


async def measure(options: Options, results: Results) -> bool:
    """False if anything failed. A failure is kept in place of its figures, and the rest still run."""
    if task := asyncio.current_task():  # unwinding is what ends the children
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    stop_at = time.monotonic() + options.time_limit
    taken: dict[str, list[Figures]] = defaultdict(list)
    if options.parts:
        results.keep("machine", await describe_machine())
    for key, job in _jobs(options):
        if (part := key.partition("/")[0]) not in options.parts:
            continue
        began_at = time.monotonic()
        try:
            if began_at >= stop_at:
                raise TimeoutError("the --time-limit was reached")
            async with asyncio.timeout(min(stop_at - began_at, _LONGEST_JOB + options.workload.duration)):
                figures = await job()
        except Exception as error:
            figures = {"error": parts.describe(error)}
        gc.collect()
        if options.verbose or "error" in figures:
            print(f"{key} ({time.monotonic() - began_at:.0f} s): {_brief(figures)}", file=sys.stderr)
        taken[key].append(figures)
        workload = options.crowd if part == "crowd" else options.workload
        results.keep(key, {**_median(taken[key]), "workload": asdict(workload)})
    return not any("error" in figures for repeats in taken.values() for figures in repeats)


def _jobs(options: Options) -> Iterator[tuple[str, Job]]:
    workload, names = options.workload, options.systems

    def in_turns(*wanted: str) -> Iterator[str]:
        taking = [name for name in names if name in wanted]
        for repeat in range(options.repeats):
            yield from reversed(taking) if repeat % 2 else taking

    for name in in_turns(*names):
        yield f"cpu/{name}", partial(parts.stream, name, workload)
    for name in in_turns("afterword", "nats"):
        yield f"crowd/{name}", partial(parts.stream, name, options.crowd)
    for name in in_turns("afterword", options.other_commit):
        yield f"runs/{name}", partial(run_cost, name, workload)
        yield f"run-rate/{name}", partial(run_rate, name, workload)
        yield f"whole/{name}", partial(whole_conversations, name, workload)
        yield f"submit/{name}", partial(parts.submit_idle, name, workload.seconds / 2)
    yield "floor/send", partial(send_cost_us, workload.conversations)
    if "afterword" in names:
        yield "submit/loaded", partial(parts.submit_loaded, workload)
        for protocol, count in product(("ai-sdk", "ag-ui"), CALLS):
            yield f"calls/{protocol}-{count}", partial(parts.parallel_calls, protocol, count)
        longer = replace(workload, lead_in=int(9 * workload.rate * workload.duration))
        yield "scale/length", partial(parts.stream, "afterword", longer)
        yield "reconnect/afterword", partial(parts.reconnect, options.reconnects)
    rivals = [name for name in ("afterword", "socketio") if name in names]
    for name in rivals:
        yield f"idle/{name}", partial(parts.idle_sockets, name, options.idle_sockets, options.idle_seconds)
    for name in rivals:
        yield f"rate/{name}", partial(parts.highest_rate, name, workload, options.max_conversations)


def _median(repeats: list[Figures]) -> Figures:
    """Losses add up, and one failure fails all, so that a median hides neither."""
    failures = [figures for figures in repeats if "error" in figures]
    if failures or len(repeats) == 1:
        return (failures or repeats)[0]
    return {
        **{name: statistics.median(figures[name] for figures in repeats) for name in repeats[0]},
        "lost": sum(figures.get("lost", 0) for figures in repeats),
        "saturated": any(figures.get("saturated") for figures in repeats),
        "repeats": repeats,
    }


def _brief(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name.replace('_us_per_token', ' µs')} {_brief(it)}" for name, it in value.items())
    if isinstance(value, list):
        return "".join(f"\n  {_brief(it)}" if isinstance(it, dict) else f"[{_brief(it)}]" for it in value)
    return f"{value:.2f}" if isinstance(value, float) else str(value)
