"""What a run costs besides its tokens, and what a whole conversation costs."""

import asyncio
import random
import time
from dataclasses import replace

from .agents import ANSWER_TOKENS, INSTANT_ANSWER, REASONING_TOKENS
from .clients import AfterwordClient
from .processes import sleep_until
from .reading import HELD_UNDER_MS, Figures
from .systems import SYSTEMS, running
from .tally import count_lost, percentiles_ms
from .workload import Plan, Workload

_ASK_EVERY = 2
_SETTLING = 3
# A real model is silent for a while too. Tokens that came due before their run began would be merged for free.
_FIRST_TOKEN_AFTER = 0.1


async def run_cost(name: str, workload: Workload) -> Figures:
    """Every conversation asks at its own fixed moments, so each system meets the same rate of runs."""
    async with running(SYSTEMS[name](), workload) as system:
        await _ask_in_rounds(system.clients, 1)
        before = system.cpu()
        await asyncio.sleep(1)
        upkeep, before, began_at = system.cpu_since(before), system.cpu(), time.monotonic()
        rounds = max(1, round(workload.seconds / 2 / _ASK_EVERY))
        delays = await _ask_in_rounds(system.clients, rounds)
        used, seconds = system.cpu_since(before), time.monotonic() - began_at
        costs = {role: 1000 * (cpu - upkeep[role] * seconds) / len(delays) for role, cpu in used.items()}
        answers = [INSTANT_ANSWER] * (1 + rounds)
        return {
            "ms": sum(costs.values()),
            **{f"{role}_ms": cost for role, cost in costs.items()},
            "lost": sum(count_lost(answers, client.pieces()) for client in system.clients),
            "saturated": percentiles_ms(delays, 99)[0] >= HELD_UNDER_MS,
        }


async def _ask_in_rounds(clients: list[AfterwordClient], rounds: int) -> list[float]:
    """Gives the time from when each question was due to its run's end."""
    chance, start_at, delays = random.Random(1), time.monotonic(), []

    async def ask(client: AfterwordClient, phase: float) -> None:
        for index in range(rounds):
            await sleep_until(due_at := start_at + (index + phase) * _ASK_EVERY)
            delays.append(await client.arrival("run.ended", await client.submit("instant")) - due_at)

    await asyncio.gather(*(ask(client, chance.random()) for client in clients))
    return delays


async def run_rate(name: str, workload: Workload) -> Figures:
    """Every conversation asks again as soon as it has its answer."""
    async with running(SYSTEMS[name](), workload) as system:
        opens_at = time.monotonic() + workload.warm_up
        closes_at, ended = opens_at + workload.seconds, list[float]()

        async def ask(client: AfterwordClient) -> int:
            answers = []
            while time.monotonic() < closes_at:
                ended.append(await client.arrival("run.ended", await client.submit("instant")))
                answers.append(INSTANT_ANSWER)
            return count_lost(answers, client.pieces())

        lost = sum(await asyncio.gather(*map(ask, system.clients)))
        return {
            "runs_per_s": sum(opens_at <= at < closes_at for at in ended) / workload.seconds,
            "lost": lost,
        }


async def whole_conversations(name: str, workload: Workload) -> Figures:
    """From the first question until every run is seen, and what follows from that has had time to be stored."""
    workload = replace(workload, tokens=REASONING_TOKENS + ANSWER_TOKENS)
    plan = Plan(workload)
    async with running(SYSTEMS[name](), workload) as system:
        await system.load(plan)
        before, start_at = system.cpu(), time.monotonic() + _FIRST_TOKEN_AFTER
        asked_at = [start_at + due[0] / 1000 - _FIRST_TOKEN_AFTER for due in plan.due]
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(system.play(start_at))
            for client, at in zip(system.clients, asked_at, strict=True):
                tasks.create_task(_converse(client, at))
        await asyncio.sleep(_SETTLING)
        used = system.cpu_since(before)
    costs = {role: 1000 * cpu / workload.conversations for role, cpu in used.items()}
    return {
        "ms": sum(costs.values()),
        **{f"{role}_ms": cost for role, cost in costs.items()},
        "lost": sum(_lost(client, it) for client, it in zip(system.clients, plan.tokens, strict=True)),
    }


async def _converse(client: AfterwordClient, ask_at: float) -> None:
    await sleep_until(ask_at)
    await client.submit("whole")
    ended = await client.end_of_run()
    if ended["state"] != "completed":
        raise RuntimeError(f"a run ended as {ended['state']}")
    await client.see(ended["run"])


def _lost(client: AfterwordClient, tokens: list[str]) -> int:
    reasoning, answer = tokens[:REASONING_TOKENS], tokens[REASONING_TOKENS:]
    return count_lost(reasoning, client.reasoning()) + count_lost(answer, client.pieces())
