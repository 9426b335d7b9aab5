"""One reading: a plan played through a running system, with its CPU, its latency and its text checked."""

import asyncio
import math
import time
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from .clients import Client
from .processes import sleep_until
from .systems import SERVER_ROLES, System
from .tally import arrival_times, count_lost, percentiles_ms
from .workload import Plan, Workload

Figures = dict[str, Any]
HELD_UNDER_MS = 250
_SILENCE = 3.0


async def take_reading(
    system: System[Any],
    workload: Workload,
    *,
    alongside: Callable[[], Awaitable[Figures]] | None = None,
    patience: float = 20,
) -> Figures:
    """`alongside` runs from the window's start. What is still on its way after `patience` counts as lost."""
    plan, clients = Plan(workload), system.clients[: workload.conversations]
    await system.prepare(plan)
    start_at = time.monotonic() + 0.05
    async with asyncio.TaskGroup() as tasks:
        playing = tasks.create_task(system.play(start_at))
        await sleep_until(start_at + workload.warm_up)
        opened_at, before, own_before = time.monotonic(), system.cpu(), time.process_time()
        extra = await alongside() if alongside else {}
        await sleep_until(start_at + workload.warm_up + workload.seconds)
        closed_at, used = time.monotonic(), system.cpu_since(before)
        used["clients"] = time.process_time() - own_before
    emitted_at = playing.result()
    emitted = emitted_tokens(plan, emitted_at)
    await drain(clients, emitted, patience)

    latencies: list[float] = []
    delays: list[float] = []
    delivered = frames = lost = 0
    for client, tokens, stamps, due in zip(clients, emitted, emitted_at, plan.due, strict=True):
        arrivals = arrival_times(tokens, client.pieces())
        lost += count_lost(tokens, client.pieces())
        delivered += len(_within(arrivals, opened_at, closed_at))
        frames += len(_within(client.wire.times, opened_at, closed_at))
        latencies += [arrivals[i] - stamps[i] for i in _within(stamps[: len(arrivals)], opened_at, closed_at)]
        # Counted from when a token was due, so that a producer can't hide a backlog by emitting late.
        for i in _within(due, 1000 * (opened_at - start_at), 1000 * (closed_at - start_at)):
            delays.append(arrivals[i] - start_at - due[i] / 1000 if i < len(arrivals) else math.inf)
    p50, p99 = percentiles_ms(latencies, 50, 99)
    return {
        "cpu_us_per_token": 1e6 * sum(used[role] for role in SERVER_ROLES) / delivered,
        **{f"{name}_us_per_token": 1e6 * seconds / delivered for name, seconds in used.items()},
        "p50_ms": p50,
        "p99_ms": p99,
        "lost": lost,
        "tokens_per_s": delivered / (closed_at - opened_at),
        "tokens_per_frame": delivered / frames,
        "busiest_producer_share": system.busiest_share,
        "saturated": percentiles_ms(delays, 99)[0] >= HELD_UNDER_MS,
        "cpu_us_per_frame": 1e6 * sum(used[role] for role in SERVER_ROLES) / frames,
        **extra,
    }


def emitted_tokens(plan: Plan, emitted_at: list[list[float]]) -> list[list[str]]:
    return [tokens[: len(stamps)] for tokens, stamps in zip(plan.tokens, emitted_at, strict=True)]


async def drain(clients: Sequence[Client], emitted: list[list[str]], patience: float) -> None:
    """Waits until the clients have as much text as was emitted, or no more comes."""
    owed = {client: sum(map(len, tokens)) for client, tokens in zip(clients, emitted, strict=True)}
    began_at = heard_at = time.monotonic()
    while time.monotonic() < min(began_at + patience, heard_at + _SILENCE):
        owed = {each: size for each, size in owed.items() if sum(len(it.text) for it in each.pieces()) < size}
        if not owed:
            return
        await asyncio.sleep(0.2)
        heard_at = max(heard_at, *(client.wire.times[-1] for client in owed))


def _within(ordered: Sequence[float], start: float, end: float) -> range:
    return range(bisect_left(ordered, start), bisect_left(ordered, end))
