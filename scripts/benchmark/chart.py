"""CPU and latency side by side, as merging buys the one with the other."""

from collections.abc import Iterator

from .figures import Results, number
from .table import streamed

_WIDTH, _TOP, _ROW = 880, 62, 38
_CPU_LEFT, _LATENCY_LEFT, _BAR = 160, 540, 230
_OURS, _THEIRS = ("#0b62c4", "#a9cdf5"), ("#57606a", "#c9d0d7")


def render_chart(results: Results) -> str:
    readings = streamed(results)
    costs = {
        name: (it["cpu_us_per_token"], it["cpu_us_per_token"] + it["producer_us_per_token"])
        for name, it in readings.items()
    }
    latencies = {name: (it["p50_ms"], it["p99_ms"]) for name, it in readings.items()}
    # A saturated system's latency is its backlog, and on that scale no other bar could be seen.
    steady = [it["p99_ms"] for it in readings.values() if not it["saturated"]]
    height = _TOP + _ROW * len(readings) + 4
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}"'
        ' font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">',
        "<title>CPU per delivered token and latency, by system</title>",
        f'<rect width="{_WIDTH}" height="{height}" rx="6" fill="#fff"/>',
        *_panel(_CPU_LEFT, "CPU per delivered token, µs", "server / with the producer", costs, None),
        *_panel(_LATENCY_LEFT, "Latency, ms", "p50 / p99", latencies, max(steady, default=None)),
    ]
    for index, (name, reading) in enumerate(readings.items()):
        y = _TOP + index * _ROW + 15
        lines.append(f'<text x="{_CPU_LEFT - 12}" y="{y}" text-anchor="end">{name}</text>')
        if reading["saturated"]:
            lines.append(
                f'<text x="{_CPU_LEFT - 12}" y="{y + 13}" text-anchor="end" font-size="11">saturated</text>'
            )
    return "\n".join([*lines, "</svg>\n"])


def _panel(
    left: int, title: str, legend: str, pairs: dict[str, tuple[float, float]], longest: float | None
) -> Iterator[str]:
    longest = longest or max((whole for _, whole in pairs.values()), default=1)
    yield f'<text x="{left}" y="26" font-weight="600" font-size="14">{title}</text>'
    yield f'<text x="{left}" y="44" fill="{_THEIRS[0]}">{legend}</text>'
    for index, (name, (part, whole)) in enumerate(pairs.items()):
        y = _TOP + index * _ROW
        dark, light = _OURS if name.startswith("afterword") else _THEIRS
        short, long = (max(1, min(1, value / longest) * _BAR) for value in (part, whole))
        yield f'<rect x="{left}" y="{y}" width="{long:.1f}" height="22" fill="{light}"/>'
        yield f'<rect x="{left}" y="{y}" width="{short:.1f}" height="22" fill="{dark}"/>'
        if whole > longest:
            yield f'<path d="M{left + _BAR - 14} {y - 1}l-8 24" stroke="#fff" stroke-width="5"/>'
        yield f'<text x="{left + long + 6:.1f}" y="{y + 15}">{number(part)} / {number(whole)}</text>'
