"""Streams conversations through a whole deployment while it is being broken, then checks what came of it."""

import argparse
import asyncio
import json
import random
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

import uvloop

from tests.chaos import checks
from tests.chaos.conversation import Conversation
from tests.chaos.faults import Faults
from tests.harness.agents import Board
from tests.harness.processes import until
from tests.harness.relay import Relay
from tests.harness.servers import start_redis
from tests.harness.smtp import Smtp
from tests.harness.stack import Stack

LEASE = 3
# The fault that each safeguard is there for.
PROVOKED_BY = {"fencing": ["freeze worker"], "gap-repair": ["cut pub/sub"]}


async def storm(folder, *, seed, conversations=200, seconds=45, rate=10, shape="single", sabotage=None):
    chance = random.Random(seed)
    async with AsyncExitStack() as cleanup:
        redis = cleanup.enter_context(closing(start_redis(folder, shape)))
        smtp = cleanup.enter_context(Smtp())
        timing = {
            "lease": LEASE,
            "drain_timeout": 1,
            "notify_grace": 2,
            "notify_timeout": 3,
            "log_retention": 10,
        }
        stack = cleanup.enter_context(Stack(redis, folder, channels__email=smtp.url, **timing))
        if sabotage:
            stack.program = [sys.executable, "-m", "tests.chaos.sabotage"]
        options = {"wait": False, "env": {"CHAOS_BREAK": sabotage or ""}}
        roles = {
            "hub": [stack.hub(**options) for _ in range(2)],
            "worker": [stack.worker("tests.chaos.agents:app", **options) for _ in range(2)],
            "notifier": [stack.notifier(**options) for _ in range(2)],
        }
        stack.ready()
        relays = [await cleanup.enter_async_context(Relay(hub.port)) for hub in roles["hub"]]
        people = [
            Conversation(
                f"u{n}",
                random.Random(f"{seed}/{n}"),
                [it.url for it in (roles["hub"] if n % 4 else relays)],
                rate,
            )
            for n in range(conversations)
        ]
        for person in people:
            cleanup.push_async_callback(person.leave)

        last_call = asyncio.Event()
        talking = [asyncio.create_task(person.talk(last_call)) for person in people]
        for task in talking:
            cleanup.callback(task.cancel)
        await asyncio.sleep(2)
        faults = Faults(chance, redis, roles, relays, people, LEASE)
        every = 6 if sabotage == "fencing" else min(1.5, seconds / 14.5)
        await faults.strike(seconds, every, PROVOKED_BY.get(sabotage))
        last_call.set()
        done, stuck = await asyncio.wait(talking, timeout=15 if sabotage else 100)
        for task in stuck:
            task.cancel()
        for task in done:
            task.result()
        await asyncio.gather(*(person.settle() for person in people))

        board, stored = Board(folder, "shop"), {}

        async def violations():
            for person in people:
                snapshot = await roles["hub"][0].http("GET", "/v1/sessions/s?limit=1000", person.user)
                stored.update({run["id"]: run for run in snapshot.json["runs"]})
            return checks.violations(people, stored, board, smtp, may_roll_back=len(redis.servers) > 1)

        async def all_is_well():
            await asyncio.sleep(1)
            return not await violations()

        # Mail and on_end come at least once, and may take a retry.
        with suppress(AssertionError):
            await until(all_is_well, timeout=3 if sabotage else 60)
        found = await violations() + [f"{len(stuck)} conversations are stuck"] * bool(stuck)
        found += [f"a traceback in {it.log_path.name}" for it in stack.processes if "Traceback" in it.log]
        mails = checks.mails_by_run(smtp)
        return {
            "seed": seed,
            "redis": shape,
            "faults": faults.done.total(),
            "runs": dict(Counter(run["cause"] or run["state"] for run in stored.values())),
            "restarted": sum(run["attempt"] > 1 for run in stored.values()),
            "rolled_back": sum(person.rolled_back for person in people),
            "words": sum(len(run["text"].split()) for run in stored.values()),
            "reconnects": sum(person.connections - 1 for person in people),
            "writes": len(board.notes("orders")),
            "mails": mails.total(),
            "repeated_mails": mails.total() - len(mails),
            "violations": found,
        }


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--conversations", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=45, help="how long faults keep coming")
    parser.add_argument("--rate", type=int, default=10, help="words a second in each conversation")
    parser.add_argument(
        "--redis", dest="shape", choices=["single", "valkey", "sentinel", "cluster"], default="single"
    )
    parser.add_argument(
        "--break", dest="sabotage", choices=PROVOKED_BY, help="take a safeguard out: it should fail"
    )
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="afterword-chaos-"))
    print(f"seed {options.seed}", file=sys.stderr)
    figures = uvloop.run(storm(folder, **vars(options)))
    found = figures["violations"]
    print(json.dumps(figures | {"violations": len(found)}), *found[:10], sep="\n")
    if found:
        sys.exit(f"FAILED. The logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
