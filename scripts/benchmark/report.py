"""What the figures were taken on, and putting them into the docs."""

import json
import os
import platform
import re
import subprocess
from importlib.metadata import distributions, version
from pathlib import Path

from afterword.live.embedded import find_server

from .chart import render_chart
from .figures import Results
from .postgres import find_postgres
from .systems import HERE, PYTHON_PEER, find_nats
from .table import render_table

_BEGIN, _END = "<!-- scripts/bench --write: begin -->", "<!-- scripts/bench --write: end -->"


async def describe_machine() -> dict[str, str]:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    server = await find_server()
    peer = {each.name: each.version for each in distributions(path=[str(PYTHON_PEER)])}
    node_packages = json.loads((HERE / "node/package.json").read_text())["dependencies"]
    versions = [
        f"{Path(server).name} {_printed(server).split('v=')[1].split()[0]}",
        _printed(str(find_postgres())).split(" (Debian")[0].replace("postgres (PostgreSQL)", "PostgreSQL"),
        f"Python {platform.python_version()}",
        f"uvloop {version('uvloop')}",
        *(f"{name} {peer[name]}" for name in ("python-socketio", "nats-py")),
        *([_printed(nats).replace(": v", " ")] if (nats := find_nats()) else []),
    ]
    node_versions = [f"Node.js {_printed('node').removeprefix('v')}", *map(" ".join, node_packages.items())]
    cores = f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
    return {
        "Hardware": f"{cores}, {memory:.0f} GiB, Linux {platform.release().partition('-')[0]}",
        "Versions": f"{', '.join(versions)}; {', '.join(node_versions)}",
    }


def publish(results: Results, docs: Path) -> None:
    page = docs / "performance.md"
    before, _, rest = page.read_text().partition(_BEGIN)
    _, has_end, after = rest.partition(_END)
    if not has_end:
        raise SystemExit(f"{page} needs the lines {_BEGIN} and {_END}.")
    blocks = [
        "![CPU per delivered token and latency, by system](performance.svg)",
        render_table(results),
        *(f"{name}: {value}." for name, value in results.get("machine", {}).items()),
    ]
    (docs / "performance.svg").write_text(render_chart(results))
    page.write_text("\n\n".join([before + _BEGIN, *blocks, _END + after]))


def _printed(program: str) -> str:
    return subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout.strip()
