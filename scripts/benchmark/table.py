"""The figures beside their targets, as Markdown. A row whose figures are missing says so."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from .reading import HELD_UNDER_MS, Figures
from .systems import DEFAULTS, SYSTEMS

Results = dict[str, Figures]


class Cells(NamedTuple):
    afterword: str
    peer: str = ""
    ratio: str = ""
    met: bool | None = None


class _Incomparable(Exception):
    pass


def render_table(results: Results) -> str:
    systems = [_system_row(name, it) for name, it in streamed(results).items()]
    targets = []
    for figure, target, cells_of in _rows(results):
        try:
            cells = cells_of()
        except KeyError:
            cells = Cells("not measured")
        except _Incomparable:
            cells = Cells("measured under different loads")
        verdict = {True: "yes", False: "**no**", None: ""}[cells.met]
        targets.append([figure, cells.afterword, cells.peer, cells.ratio, target, verdict])
    failures = [f"- `{key}` failed: {it['error']}" for key, it in results.items() if "error" in it]
    heads = [
        "System",
        "Hub + Redis, µs",
        "Hub",
        "Redis",
        "Producer",
        "p50, ms",
        "p99, ms",
        "Tokens/s",
        "Lost",
    ]
    blocks = [
        _caption(results),
        _markdown(heads, systems),
        _markdown(["Figure", "Afterword", "Peer", "Ratio", "Target", "Met"], targets),
        "\n".join(failures),
    ]
    return "\n\n".join(filter(None, blocks))


def streamed(results: Results) -> Results:
    return {name: results[f"cpu/{name}"] for name in SYSTEMS if "lost" in results.get(f"cpu/{name}", {})}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def _caption(results: Results) -> str:
    """Lists every load that the kept figures were taken under, which is one unless parts were run apart."""
    loads = {
        "{conversations} conversations at {rate} tokens/s for {seconds} s".format(**it["workload"])
        for it in results.values()
        if "workload" in it
    }
    return f"CPU per delivered token, and latency. Load: {'; '.join(sorted(loads)) or 'none'}."


def _system_row(name: str, reading: Figures) -> list[str]:
    costs = [f"{part}_us_per_token" for part in ("cpu", "hub", "redis", "producer")]
    cells = [number(reading[field]) for field in (*costs, "p50_ms", "p99_ms", "tokens_per_s")]
    return [f"`{name}`{_saturation(reading)}", *cells, str(reading["lost"])]


def _rows(results: Results) -> Iterator[tuple[str, str, Callable[[], Cells]]]:
    def row(
        figure: str, target: str, cells: Callable[..., Cells], *args: object
    ) -> tuple[str, str, Callable[[], Cells]]:
        return figure, target, partial(cells, results, *args)

    for peer, over, under in (("socketio", 1, 4), ("socketio-merged", 2, 3), ("python-socketio", 1, 8)):
        yield row(f"CPU per token, against `{peer}`", f"≤ {over}/{under}", _cost, peer, over / under, ["cpu"])
    yield row("Whole chain, against `socketio`", "≤ 1/2", _cost, "socketio", 1 / 2, ["cpu", "producer"])
    yield row("A bare `send()`: the floor for each frame", "", _floor)
    yield row(f"Highest rate with p99 under {HELD_UNDER_MS} ms, against `socketio`", "≥ 2", _rate)
    for rank in ("p50", "p99"):
        figure = f"{rank} with `FLUSH_INTERVAL=0`, against `socketio`"
        yield row(figure, "≤ 1", _latency, "afterword-unmerged", f"{rank}_ms", 0)
    interval = 1000 * DEFAULTS.flush_interval
    figure = f"p99 at the default, against `socketio` plus {interval:g} ms"
    yield row(figure, "≤ 1", _latency, "afterword", "p99_ms", interval)
    yield row("Memory per idle socket, against `socketio`", "≤ 1.25", _idle_memory)
    yield row("CPU with those sockets idle", "", _idle_cpu)
    for field, moment in (("ack_ms", "acknowledgement"), ("text_ms", "first text")):
        for load, words in (("idle", "idle"), ("loaded", "under load")):
            yield row(f"Submit to {moment}, {words}", "", _submit, load, field)
    yield row("CPU to accept, start and end a run", "", _run_cost)
    yield row("Clients reconnecting at once", "all exact", _reconnect)
    for which, words in (("first", "a new user's first run"), ("later", "a later run")):
        yield row(f"Redis memory once trimmed, {words}", "≤ 2 × text + 2 KB", _stored, which)
    for what, words in (("conversations", "conversations"), ("length", "answer length")):
        yield row(f"CPU per token at ten times the {words}", "≤ 1.25 × the base", _scale, what)
    yield row("CPU per token at the highest rate held", "", _scale_while_held)


def _cost(results: Results, peer: str, limit: float, parts: list[str]) -> Cells:
    readings = _pair(results, "cpu/afterword", f"cpu/{peer}")
    ours, theirs = (sum(it[f"{part}_us_per_token"] for part in parts) for it in readings)
    shown = [
        f"{number(cost)} µs, p99 {number(it['p99_ms'])} ms{_saturation(it)}"
        for cost, it in zip((ours, theirs), readings, strict=True)
    ]
    return Cells(
        shown[0], shown[1], f"{ours / theirs:.3f}", ours <= limit * theirs and _is_sound(readings[0])
    )


def _floor(results: Results) -> Cells:
    cost, merged = results["floor/send"]["us"], results["cpu/afterword"]["tokens_per_frame"]
    return Cells(f"{number(cost)} µs; {number(cost / merged)} a token at {merged:.1f} tokens a frame")


def _rate(results: Results) -> Cells:
    ours, theirs = _pair(results, "rate/afterword", "rate/socketio")
    shown = [
        f"{'' if it['found_limit'] else '≥ '}{it['tokens_per_s']:,.0f} tokens/s" for it in (ours, theirs)
    ]
    ratio = ours["tokens_per_s"] / theirs["tokens_per_s"]
    return Cells(shown[0], shown[1], f"{ratio:.2f}", ratio >= 2 and theirs["found_limit"])


def _latency(results: Results, name: str, field: str, allowance: float) -> Cells:
    reading, peer = _pair(results, f"cpu/{name}", "cpu/socketio")
    ours, theirs = reading[field], peer[field] + allowance
    met = ours <= theirs and _is_sound(reading)
    return Cells(
        f"{number(ours)} ms{_saturation(reading)}", f"{number(theirs)} ms", f"{ours / theirs:.2f}", met
    )


def _idle_memory(results: Results) -> Cells:
    readings = results["idle/afterword"], results["idle/socketio"]
    ours, theirs = (it["kib_per_socket"] for it in readings)
    shown = [f"{number(it['kib_per_socket'])} KiB at {it['sockets']:,}" for it in readings]
    return Cells(shown[0], shown[1], f"{ours / theirs:.2f}" if theirs > 0 else "", ours <= 1.25 * theirs)


def _idle_cpu(results: Results) -> Cells:
    ours, theirs = (results[f"idle/{name}"]["cpu_percent"] for name in ("afterword", "socketio"))
    return Cells(f"{number(ours)}% of a core", f"{number(theirs)}% of a core", f"{ours / theirs:.2f}")


def _submit(results: Results, load: str, field: str) -> Cells:
    figures = results[f"submit/{load}"]
    p50, p99 = map(number, figures[field])
    return Cells(f"p50 {p50} ms, p99 {p99} ms ({figures['runs']} runs)")


def _run_cost(results: Results) -> Cells:
    figures = results["submit/idle"]
    return Cells(
        f"{number(figures['cpu_ms_per_run'])} ms; worker {number(figures['producer_ms_per_run'])} ms"
    )


def _reconnect(results: Results) -> Cells:
    it = results["reconnect/afterword"]
    shown = f"{it['exact']:,} of {it['clients']:,} exact, in {number(it['seconds'])} s"
    return Cells(shown, met=it["exact"] == it["clients"])


def _stored(results: Results, which: str) -> Cells:
    it = results["stored/afterword"][which]
    allowed = 2 * it["text_bytes"] + 2000
    shown = f"{it['bytes']:,.0f} B for {it['text_bytes']:,.0f} B of text"
    return Cells(shown, f"{allowed:,.0f} B allowed", f"{it['bytes'] / allowed:.2f}", it["bytes"] <= allowed)


def _scale(results: Results, what: str) -> Cells:
    scaled, base = _pair(results, f"scale/{what}", "cpu/afterword")
    ratio = scaled["cpu_us_per_token"] / base["cpu_us_per_token"]
    shown = f"{number(scaled['cpu_us_per_token'])} µs, p99 {number(scaled['p99_ms'])} ms{_saturation(scaled)}"
    met = ratio <= 1.25 and _is_sound(scaled)
    return Cells(shown, f"base: {number(base['cpu_us_per_token'])} µs", f"{ratio:.2f}", met)


def _scale_while_held(results: Results) -> Cells:
    rate, base = _pair(results, "rate/afterword", "cpu/afterword")
    step = max((it for it in rate["steps"] if it["held"]), key=lambda it: it["conversations"])
    cost, usual = step["cpu_us_per_token"], base["cpu_us_per_token"]
    shown = f"{number(cost)} µs, p99 {number(step['p99_ms'])} ms, at {step['conversations']:,} conversations"
    return Cells(shown, f"base: {number(usual)} µs", f"{cost / usual:.2f}")


def _pair(results: Results, first: str, second: str) -> tuple[Figures, Figures]:
    if results[first]["workload"] != results[second]["workload"]:
        raise _Incomparable
    return results[first], results[second]


def _is_sound(reading: Figures) -> bool:
    """A system that falls behind merges more and looks cheaper, so such a reading meets no target."""
    return not reading["saturated"] and not reading["lost"]


def _saturation(reading: Figures) -> str:
    return " (saturated)" if reading["saturated"] else ""


def _markdown(heads: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heads, ["---"] * len(heads), *rows))
