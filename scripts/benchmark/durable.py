"""The command line of scripts/bench-durable."""

import argparse
import asyncio
import random
import secrets
import statistics
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import orjson
import uvloop
from aiohttp import web

from afterword.core.config import Config
from afterword.core.runs.submission import Submission
from afterword.store import runs as lifecycle
from afterword.store.opening import open_store
from afterword.store.reading import read_run
from afterword.store.store import Store

from .processes import free_port, until
from .systems import Afterword
from .workload import Workload

_TOKENS = 500
_AT_ONCE = 20
_ENDED, _ASKED = "ended_at IS NOT NULL", "asked_at IS NOT NULL"


class Deployment(Afterword):
    app = "benchmark.durable_agents:app"
    store: Store

    async def submit(self, agent: str, count: int) -> list[tuple[str, str]]:
        """Each run has a user and a session of its own. Gives the runs and their users."""
        asked = (Submission(user=secrets.token_hex(8), session="s", agent=agent) for _ in range(count))
        return [((await lifecycle.submit(self.store, it)).run, it.user) for it in asked]

    async def reach(self, runs: list[tuple[str, str]], condition: str) -> None:
        async def all_meet_it() -> bool:
            sql = f"SELECT count(*) FROM afterword_run WHERE id = ANY($1) AND {condition}"
            return bool((await self.store.database.fetch(sql, [run for run, _ in runs]))[0][0] == len(runs))

        await until(all_meet_it, condition, timeout=300)

    async def idle_share(self, seconds: float) -> float:
        """Of a core, for all processes."""
        before = self.cpu()
        await asyncio.sleep(seconds)
        return sum(self.cpu_since(before).values()) / seconds


@asynccontextmanager
async def deployed(model_url: str = "http://127.0.0.1:1") -> AsyncIterator[Deployment]:
    system = Deployment()
    system.environment = {"MODEL_URL": model_url}
    async with system.stack:
        await system.start(Workload(conversations=1))
        config = Config.model_validate({"redis_url": system.redis_url, "database_url": system.database_url})
        system.store = await system.stack.enter_async_context(open_store(config))
        yield system


async def _complete(request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    chance = random.Random(1)
    for _ in range(_TOKENS):
        delta = {"content": " " + "".join(chance.choices("etaoinshrdlu", k=4))}
        chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "any"}
        choices = [{"index": 0, "delta": delta, "logprobs": None, "finish_reason": None}]
        await response.write(b"data: %b\n\n" % orjson.dumps({**chunk, "choices": choices}))
        await asyncio.sleep(0.005)
    await response.write(b"data: [DONE]\n\n")
    return response


async def recording(repeats: int) -> None:
    server, port = web.Application(), free_port()
    server.router.add_post("/chat/completions", _complete)
    await (runner := web.AppRunner(server)).setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    costs: dict[str, list[float]] = {"plain": [], "durable": []}
    async with deployed(f"http://127.0.0.1:{port}") as system:
        for _ in range(repeats + 1):
            for kind, readings in costs.items():
                before = system.cpu()
                await system.reach(runs := await system.submit(f"{kind}_call", _AT_ONCE), _ENDED)
                readings.append(1000 * system.cpu_since(before)["producer"] / _AT_ONCE)
                for run, _ in runs:
                    if len((await read_run(system.store, run, None))["text"]) != 5 * _TOKENS:
                        sys.exit("An answer did not arrive whole.")
    await runner.cleanup()
    plain, durable = (readings[1:] for readings in costs.values())  # the first warms up
    ratios = sorted(it / base for it, base in zip(durable, plain, strict=True))
    print(
        f"Worker CPU for a model call of {_TOKENS} tokens: {statistics.median(plain):.1f} ms plain, "
        f"{statistics.median(durable):.1f} ms recorded; ratio {statistics.median(ratios):.2f} "
        f"({ratios[0]:.2f}-{ratios[-1]:.2f})"
    )


async def waiting(kind: str, count: int, seconds: float) -> None:
    async with deployed() as system:
        worker = system.processes["producer"]
        waits = f"{_ASKED} AND process IS NULL" if kind == "durable" else _ASKED
        idle = await system.idle_share(seconds / 2)
        resident, runs = [], []
        for _ in range(2):  # the first half also brings the heap to the size that a burst needs
            await system.reach(half := await system.submit(f"{kind}_ask", count // 2), waits)
            await asyncio.sleep(1)
            resident.append(worker.resident_bytes())
            runs += half
        share, delays = await system.idle_share(seconds), []
        for run, user in runs[:20]:
            answered_at = time.monotonic()
            await lifecycle.answer(system.store, run, user, "q1", "Yes.")
            await system.reach([(run, user)], _ENDED)
            delays.append(time.monotonic() - answered_at)
    print(
        f"{count:,} waiting {kind} runs: {share:.2%} of a core ({idle:.2%} with none), "
        f"{(resident[1] - resident[0]) / (count / 2):,.0f} B of worker memory each, "
        f"at most {max(delays):.2f} s from an answer to the end"
    )


async def main() -> None:
    parser = argparse.ArgumentParser(
        "scripts/bench-durable", description="Measures durable and waiting runs."
    )
    parser.add_argument("--repeats", type=int, default=5, help="pairs of readings; default: %(default)s")
    parser.add_argument("--parked", type=int, default=10_000, help="default: %(default)s")
    parser.add_argument(
        "--waiting", type=int, default=2000, help="that are not durable; default: %(default)s"
    )
    parser.add_argument("--seconds", type=float, default=20, help="the idle window; default: %(default)s")
    args = parser.parse_args()
    await recording(args.repeats)
    await waiting("durable", args.parked, args.seconds)
    await waiting("plain", args.waiting, args.seconds)


if __name__ == "__main__":
    uvloop.run(main())
