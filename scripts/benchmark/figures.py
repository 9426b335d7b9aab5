"""The rows of the report."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from .reading import HELD_UNDER_MS, Figures

Results = dict[str, Figures]
CALLS = (30, 300, 3000)
_SERVER, _WITH_PRODUCER = ("cpu_us_per_token",), ("cpu_us_per_token", "producer_us_per_token")


class Cells(NamedTuple):
    afterword: str
    peer: str = ""
    ratio: float | None = None


class Incomparable(Exception):
    pass


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def saturation(reading: Figures) -> str:
    return " (saturated)" if reading.get("saturated") else ""


def _compare(ours: str, theirs: str, fields: tuple[str, ...], unit: str, results: Results) -> Cells:
    """A system that falls behind merges more and looks cheaper, so such a reading gives no ratio."""
    readings = results[ours], results[theirs]
    if readings[0]["workload"] != readings[1]["workload"]:
        raise Incomparable
    values = [sum(it[field] for field in fields) for it in readings]
    shown = [f"{number(value)} {unit}{saturation(it)}" for value, it in zip(values, readings, strict=True)]
    is_sound = not any(it.get("saturated") or it.get("lost") for it in readings)
    return Cells(shown[0], shown[1], values[0] / values[1] if is_sound and values[1] > 0 else None)


def _against(part: str, peer: str, fields: tuple[str, ...], unit: str = "µs") -> Callable[[Results], Cells]:
    return partial(_compare, f"{part}/afterword", f"{part}/{peer}", fields, unit)


def _by_role(key: str, results: Results) -> Cells:
    roles = {"hub": "hub", "producer": "worker", "redis": "Redis", "postgres": "database"}
    shares = ", ".join(f"{words} {number(results[key][f'{role}_ms'])}" for role, words in roles.items())
    return Cells(f"{number(results[key]['ms'])} ms ({shares}){saturation(results[key])}")


def _floor(results: Results) -> Cells:
    cost, merged = results["floor/send"]["us"], results["cpu/afterword"]["tokens_per_frame"]
    return Cells(f"{number(cost)} µs a frame, {number(cost / merged)} a token")


def _rate(results: Results) -> Cells:
    cells = _against("rate", "socketio", ("tokens_per_s",), "tokens/s")(results)
    return (
        cells
        if results["rate/afterword"]["found_limit"]
        else cells._replace(afterword=f"≥ {cells.afterword}")
    )


def _submit(key: str, moment: str, results: Results) -> Cells:
    return Cells(
        ", ".join(f"{rank} {number(results[key][f'{moment}_{rank}_ms'])} ms" for rank in ("p50", "p99"))
    )


def _calls(protocol: str, results: Results) -> Cells:
    return Cells(", ".join(number(results[f"calls/{protocol}-{count}"]["hub_ms"]) for count in CALLS) + " ms")


def _reconnect(results: Results) -> Cells:
    it = results["reconnect/afterword"]
    return Cells(f"{it['exact']:,} of {it['clients']:,} exact, in {number(it['seconds'])} s")


ROWS: dict[str, Callable[[Results], Cells]] = {
    "Server CPU a token, against `nats`": _against("cpu", "nats", _SERVER),
    "The same, against `socketio-merged`": _against("cpu", "socketio-merged", _SERVER),
    "CPU a token with the producer, against `nats`": _against("cpu", "nats", _WITH_PRODUCER),
    "Server CPU a frame in a crowd, against `nats`": _against("crowd", "nats", ("cpu_us_per_frame",)),
    "Server CPU a token with four hubs and four workers, against one of each": partial(
        _compare, "cpu/afterword-4x4", "cpu/afterword", _SERVER, "µs"
    ),
    "Server CPU a token at ten times the answer length, against the usual": partial(
        _compare, "scale/length", "cpu/afterword", _SERVER, "µs"
    ),
    "A bare `send()`, which every system pays": _floor,
    f"Highest rate with p99 under {HELD_UNDER_MS} ms, against `socketio`": _rate,
    "Memory for an idle socket, against `socketio`": _against("idle", "socketio", ("kib_per_socket",), "KiB"),
    "CPU with idle sockets, against `socketio`": _against(
        "idle", "socketio", ("cpu_percent",), "% of a core"
    ),
    "CPU to accept, start and end a run": partial(_by_role, "runs/afterword"),
    "Highest rate of runs": lambda results: Cells(
        f"{number(results['run-rate/afterword']['runs_per_s'])} a second"
    ),
    "CPU for a whole conversation": partial(_by_role, "whole/afterword"),
    "Submit to acknowledgement, idle": partial(_submit, "submit/afterword", "ack"),
    "Submit to acknowledgement, under load": partial(_submit, "submit/loaded", "ack"),
    "Submit to first text, under load": partial(_submit, "submit/loaded", "text"),
    **{
        f"Hub CPU for {', '.join(f'{it:,}' for it in CALLS)} parallel calls through `/{protocol}`": partial(
            _calls, protocol
        )
        for protocol in ("ai-sdk", "ag-ui")
    },
    "Clients reconnecting at once": _reconnect,
}


def against_commit(commit: str) -> dict[str, Callable[[Results], Cells]]:
    return {
        f"{figure}, against {commit}": _against(part, commit, fields, unit)
        for figure, part, fields, unit in (
            ("Server CPU a token", "cpu", _SERVER, "µs"),
            ("CPU for a run", "runs", ("ms",), "ms"),
            ("Highest rate of runs", "run-rate", ("runs_per_s",), "a second"),
            ("CPU for a whole conversation", "whole", ("ms",), "ms"),
            ("Idle acknowledgement", "submit", ("ack_p50_ms",), "ms"),
        )
    }
