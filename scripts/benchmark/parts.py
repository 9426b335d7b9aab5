"""The measurements. Each starts the processes that it needs, and gives its figures."""

import asyncio
import math
import random
import statistics
import time
from dataclasses import replace

import aiohttp

from .clients import AfterwordClient
from .processes import sleep_until
from .reading import Figures, drain, emitted_tokens, take_reading
from .systems import SERVER_ROLES, SYSTEMS, Afterword, running
from .tally import arrival_times, count_lost, percentiles_ms
from .workload import Plan, Workload

_MOST_STEPS = 6
_PRECISION = 1.1


async def stream(name: str, workload: Workload, patience: float = 20) -> Figures:
    async with running(SYSTEMS[name](), workload) as system:
        return await take_reading(system, workload, patience=patience)


async def highest_rate(name: str, workload: Workload, most: int) -> Figures:
    """Doubles the conversations until the system falls behind, then halves the gap."""
    held, failed = 0, math.inf
    count = min(most, 2 * workload.conversations)
    steps: list[Figures] = []
    while len(steps) < _MOST_STEPS and count not in (0, held) and failed > held * _PRECISION:
        try:
            step = replace(workload, conversations=count, seconds=workload.seconds / 2)
            reading = await stream(name, step, patience=0.5)
        except Exception as error:
            reading = {"error": describe(error)}
        holds = "error" not in reading and not reading["saturated"] and not reading["lost"]
        steps.append({"conversations": count, "held": holds, **reading})
        held, failed = (count, failed) if holds else (held, count)
        count = int(min(most, 2 * held, math.sqrt(held * failed))) if held else count // 2
    if not held:
        raise RuntimeError(f"no rate was held; the last step gave {steps[-1]}")
    return {"tokens_per_s": held * workload.rate, "found_limit": failed < math.inf, "steps": steps}


async def idle_sockets(name: str, count: int, seconds: float | None) -> Figures:
    """By default it watches for one ping interval, in which each socket is pinged once."""
    async with running(SYSTEMS[name](), Workload(conversations=20)) as system:
        measured = {role: system.processes[role] for role in ("hub", "redis")}
        await asyncio.sleep(0.5)
        resident = {role: process.resident_bytes() for role, process in measured.items()}
        await system.connect(count)
        seconds, before = seconds or system.heartbeat, system.cpu()
        await asyncio.sleep(seconds)
        used = system.cpu_since(before)
        if dropped := sum(client.wire.transport.is_closing() for client in system.clients):
            raise RuntimeError(f"{dropped} sockets were dropped")
        kib = {
            role: (each.resident_bytes() - resident[role]) / count / 1024 for role, each in measured.items()
        }
        return {
            "sockets": count,
            "kib_per_socket": sum(kib.values()),
            **{f"{role}_kib_per_socket": value for role, value in kib.items()},
            "cpu_percent": 100 * sum(used[role] for role in SERVER_ROLES) / seconds,
        }


async def submit_idle(name: str, seconds: float) -> Figures:
    async with running(SYSTEMS[name](), Workload(conversations=1)) as system:
        await _ask_repeatedly(system.clients[0], 0.3)
        return await _ask_repeatedly(system.clients[0], seconds)


async def submit_loaded(workload: Workload) -> Figures:
    async with running(Afterword(), workload) as system:
        [asker] = await system.connect(1)
        await _ask_repeatedly(asker, 0.3)
        return await take_reading(
            system, workload, alongside=lambda: _ask_repeatedly(asker, workload.seconds)
        )


async def _ask_repeatedly(client: AfterwordClient, seconds: float) -> Figures:
    acks, texts = [], []
    chance, stop_at = random.Random(1), time.monotonic() + seconds
    while (sent_at := time.monotonic()) < stop_at:
        start = await client.submit("instant")
        acks.append(await client.arrival("run.accepted", start) - sent_at)
        texts.append(await client.arrival("draft.delta", start) - sent_at)
        await client.arrival("run.ended", start)
        await asyncio.sleep(chance.uniform(0.005, 0.03))  # out of step with the worker's tick
    return {
        "runs": len(acks),
        **dict(zip(("ack_p50_ms", "ack_p99_ms"), percentiles_ms(acks, 50, 99), strict=True)),
        **dict(zip(("text_p50_ms", "text_p99_ms"), percentiles_ms(texts, 50, 99), strict=True)),
    }


async def reconnect(count: int) -> Figures:
    """Every socket is cut mid-answer. Two seconds later, all come back in the same instant."""
    workload = Workload(conversations=count, rate=1, warm_up=0, seconds=8)
    async with running(Afterword(), workload) as system:
        plan, clients = Plan(workload), system.clients
        await system.prepare(plan)
        start_at = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            playing = tasks.create_task(system.play(start_at))
            await sleep_until(start_at + 1)
            for client in clients:
                client.wire.transport.abort()
            await asyncio.sleep(2)
            returned_at = time.monotonic()
            for client in clients:
                tasks.create_task(client.resume())
        emitted = emitted_tokens(plan, playing.result())
        await drain(clients, emitted, patience=20)
        exact = missed = 0
        caught_up_at = returned_at
        for client, tokens, stamps in zip(clients, emitted, playing.result(), strict=True):
            exact += count_lost(tokens, client.pieces()) == 0
            arrivals = zip(stamps, arrival_times(tokens, client.pieces()), strict=False)
            late = [at for stamp, at in arrivals if stamp < returned_at < at]
            missed += len(late)
            caught_up_at = max(caught_up_at, client.wire.times[1], *late)  # frame 1 answers `subscribe`
        return {
            "clients": count,
            "exact": exact,
            "missed_tokens": missed,
            "seconds": caught_up_at - returned_at,
        }


async def parallel_calls(protocol: str, count: int) -> Figures:
    """The hub's CPU for a run of that many tool calls, read through an adapter."""
    async with running(Afterword(), Workload(conversations=1)) as system, aiohttp.ClientSession() as http:
        [client], costs = system.clients, []
        for turn in ("warm", "a", "b", "c"):
            message = {
                "id": turn,
                "role": "user",
                "content": str(count),
                "parts": [{"type": "text", "text": str(count)}],
            }
            body = {"id": turn, "threadId": turn, "runId": turn, "messages": [message]}
            url, before = f"http://127.0.0.1:{client.port}/{protocol}/calls", system.cpu()
            async with http.post(
                url, json=body, headers={"Authorization": f"Bearer {client.token}"}
            ) as response:
                stream = await response.text()
            costs.append(1000 * system.cpu_since(before)["hub"])
            if (
                stream.count('"tool-output-available"' if protocol == "ai-sdk" else '"TOOL_CALL_RESULT"')
                != count
            ):
                raise RuntimeError(f"the calls did not all arrive: {stream[-300:]}")
        return {"calls": count, "hub_ms": statistics.median(costs[1:])}


def describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return f"{type(error).__name__}: {error}".removesuffix(": ")
