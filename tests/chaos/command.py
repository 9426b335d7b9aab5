"""Streams conversations through a whole deployment while it is being broken, then checks what came of it."""

import argparse
import json
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import uvloop

from tests.chaos.storm import PROVOKED_BY, storm

SHAPES = ["single", "valkey", "sentinel", "cluster"]
DATABASES = ["postgresql", "sqlite"]
OUTCOMES = {
    "completed": "Completed",
    "user_canceled": "Stopped",
    "superseded": "Replaced by an edit",
    "worker_lost": "Out of attempts",
}
COUNTS = {
    "faults": "Faults",
    "accepted": "Runs accepted",
    "taken_back": "Acceptances taken back",
    "restarted": "Runs that had a second attempt",
    "model_calls": "Model calls",
    "repeated_model_calls": "Finished model calls that were made again",
    "repeated_instant": "… that ended in the instant of a kill",
    "repeated_frozen": "… that ended while their worker was frozen",
    "repeated_outage": "… whose worker was lost while the database was down",
    "repeated_slow": "… whose worker was lost later, while still storing them",
    "questions": "Questions answered",
    "messages": "Steering messages",
    "behind_flood": "Runs that passed a flood",
    "replies": "Replies by email and in Slack",
    "writes": "Writes",
    "reconnects": "Reconnects",
    "mails": "Emails",
    "repeated_mails": "Repeated emails",
    "webhooks": "Webhooks",
}


def seeds(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def tables(results):
    """As Markdown."""
    shapes = [shape for shape in SHAPES if any(it["redis"] == shape for it in results)]

    def row(title, count):
        cells = [sum(count(it) for it in results if it["redis"] == shape) for shape in shapes]
        return [title, *(f"{cell:,}" for cell in (*cells, sum(cells)))]

    totals = [["", *(f"`{shape}`" for shape in shapes), "All"], row("Seeds", lambda _: 1)]
    totals.append(row("Violations", lambda it: len(it["violations"])))
    totals += [row(title, lambda it, name=name: it.get(name, 0)) for name, title in COUNTS.items()]
    outcomes = [["Agent", *OUTCOMES.values(), "Any other end"]]
    for agent in ("defaults", "persistent", "durable"):
        ends = sum((Counter(it.get("outcomes", {}).get(agent)) for it in results), Counter())
        counts = [*(ends.pop(name, 0) for name in OUTCOMES), ends.total()]
        outcomes.append([f"`{agent}`", *(f"{count:,}" for count in counts)])
    return "\n\n".join(
        "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))
        for head, *rows in (totals, outcomes)
    )


def one_seed(seed, shape, database, **options):
    """With `all`, any eight seeds in a row have each shape of Redis with each database."""
    shape = SHAPES[seed % len(SHAPES)] if shape == "all" else shape
    database = DATABASES[seed // len(SHAPES) % len(DATABASES)] if database == "all" else database
    folder, began_at = Path(tempfile.mkdtemp(prefix="afterword-chaos-")), time.monotonic()
    print(f"seed {seed} on {shape} and {database}", file=sys.stderr)
    try:
        result = uvloop.run(storm(folder, seed=seed, shape=shape, database=database, **options))
    except Exception:  # such as a role that never came back: the other seeds still run
        result = {"seed": seed, "redis": shape, "database": database, "violations": [traceback.format_exc()]}
    result["seconds"] = round(time.monotonic() - began_at)
    found = result["violations"]
    print(json.dumps(result | {"violations": len(found)}), *found[:10], sep="\n", flush=True)
    if found:
        print(f"Seed {seed} FAILED. The logs are in {folder}", file=sys.stderr)
    else:
        shutil.rmtree(folder)
    return result


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    add = parser.add_argument
    add("--seeds", "--seed", type=seeds, default=str(random.randrange(10**6)), help="one, or a range: 1-40")
    add("--redis", dest="shape", choices=[*SHAPES, "all"], default="all", help="with `all`, the seed picks")
    add("--database", choices=[*DATABASES, "all"], default="all", help="with `all`, the seed picks")
    add("--jobs", type=int, default=1, help="how many seeds run at a time")
    add("--conversations", type=int, default=200)
    add("--seconds", type=float, default=45, help="how long faults keep coming")
    add("--rate", type=int, default=10, help="words a second in each conversation")
    add("--break", dest="sabotage", choices=PROVOKED_BY, help="take a safeguard out: it should fail")
    options = vars(parser.parse_args())
    chosen, jobs = options.pop("seeds"), options.pop("jobs")
    with ProcessPoolExecutor(jobs, max_tasks_per_child=1) as pool:
        results = list(pool.map(partial(one_seed, **options), chosen))
    print("", tables(results), sep="\n")
    if failed := [f"{it['seed']} ({it['redis']}, {it['database']})" for it in results if it["violations"]]:
        sys.exit(f"These seeds failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
