"""The command line of scripts/bench."""

import argparse
import asyncio
import gc
import json
import resource
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import uvloop

from .report import publish
from .schedule import COMPARED, PARTS, Options, Results, measure
from .systems import KEPT, SYSTEMS, OtherCommit, install_commit
from .table import render_table
from .workload import Workload

_JSON_FIELDS = ("cpu_us_per_token", "producer_us_per_token", "p50_ms", "p99_ms", "lost")
_DOCS = Path(__file__).parents[2] / "docs"


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/bench", description="Measures Afterword beside NATS and Socket.IO."
    )
    add = parser.add_argument
    add("--quick", action="store_true", help="only CPU and latency, in under three minutes")
    add("--against", metavar="COMMIT", help="measure that commit of Afterword too, by turns")
    add("--json", action="store_true", help="print only CPU, latency and losses, as one object")
    add("--write", action="store_true", help="put the table and the chart into docs/performance.md")
    add("--only", nargs="*", choices=PARTS, help="parts to run; name none to show the figures that are kept")
    add("--systems", nargs="+", choices=list(SYSTEMS), help="default: all that a part applies to")
    add("--conversations", type=_positive, default=Workload.conversations, help="default: %(default)s")
    add("--crowd", type=_positive, default=1000, help="conversations in `crowd`; default: %(default)s")
    add("--rate", type=_positive, default=Workload.rate, help="tokens a second in each; default: %(default)s")
    add(
        "--seconds",
        type=_positive,
        help=f"the measured window; default: {Workload.seconds}, or 6 with --quick",
    )
    add("--warm-up", type=_positive, default=Workload.warm_up, help="seconds; default: %(default)s")
    add("--repeats", type=_positive, default=3, help="turns for each system; default: %(default)s")
    add("--max-conversations", type=_positive, default=4000, help="where `rate` stops; default: %(default)s")
    add("--idle-sockets", type=_positive, default=10_000, help="default: %(default)s")
    add("--idle-seconds", type=_positive, help="default: one ping interval")
    add("--reconnects", type=_positive, default=5000, help="default: %(default)s")
    add("--time-limit", type=_positive, default=1800, help="seconds for all parts; default: %(default)s")
    add("--results", type=Path, help="where the raw figures are kept; default: in .venv/bench")
    return parser.parse_args()


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def main() -> int:
    args = _parse()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    gc.disable()  # a pause in the clients would count as latency; `measure` collects between readings
    seconds = args.seconds or (6 if args.quick else Workload.seconds)
    workload = Workload(args.conversations, args.rate, args.warm_up, seconds)
    parts = ["cpu"] if args.quick else PARTS
    systems = args.systems or list(COMPARED if args.quick else SYSTEMS)
    if other := (args.against and install_commit(args.against)) or "":
        SYSTEMS[other] = partial(OtherCommit, other)
    options = Options(
        parts=parts if args.only is None else args.only,
        systems=[*systems, other] if other else systems,
        other_commit=other,
        workload=workload,
        crowd=replace(workload, conversations=args.crowd),
        repeats=args.repeats,
        max_conversations=args.max_conversations,
        idle_sockets=args.idle_sockets,
        idle_seconds=args.idle_seconds,
        reconnects=args.reconnects,
        time_limit=args.time_limit,
        verbose=not args.json,
    )
    results = Results(args.results or KEPT / ("quick.json" if args.quick else "full.json"))
    try:
        succeeded = uvloop.run(measure(options, results))
    except (KeyboardInterrupt, asyncio.CancelledError):
        sys.exit(f"Stopped. The figures so far are in {results.path}.")
    if args.json:
        readings = {name: results.figures.get(f"cpu/{name}", {}) for name in args.systems or COMPARED}
        print(json.dumps({name: {key: it.get(key) for key in _JSON_FIELDS} for name, it in readings.items()}))
    else:
        print(render_table(results.figures, other), f"The raw figures are in {results.path}.", sep="\n\n")
    if args.write:
        publish(results.figures, _DOCS)
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main())
