"""`afterword timeouts`."""

import asyncio
import difflib
import re
from collections.abc import Awaitable, Callable, Collection
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from afterword.core.errors import SetupError
from afterword.core.timeouts import BudgetChanges

if TYPE_CHECKING:
    from afterword.store.store import Store

_TIERS = tuple(BudgetChanges.model_fields)
_DURATION = re.compile(r"(-?(?:\d+\.?\d*|\.\d+)) ?(ms|s|m|min|h)?")
_UNITS = {None: 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600}
commands = typer.Typer()
timeouts = typer.Typer()
commands.add_typer(timeouts, name="timeouts")


@timeouts.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """Show or change tools' timeouts and agents' budgets, without a release."""
    if context.invoked_subcommand is None:
        _run(None)


@timeouts.command("set")
def set_timeouts(changes: Annotated[list[str], typer.Argument(metavar="NAME=SECONDS...")]) -> None:
    """Override the code, as in: web_search=12 analyst.detach_after=10 checkout.detach_after=none"""

    async def edit(store: "Store", document: dict[str, Any]) -> None:
        from afterword.store.console.statistics import list_tools
        from afterword.store.settings import list_agents

        known = [tool["tool"] for tool in await list_tools(store)]
        known += [f"{agent.name}.{tier}" for agent in await list_agents(store) for tier in _TIERS]
        for change in changes:
            name, _, typed = change.rpartition("=")
            if not name:
                raise SetupError(f"Write each change as NAME=SECONDS, as in web_search=12, not {change!r}.")
            _require(name, known, "No worker has declared")
            agent, _, tier = name.rpartition(".")
            if agent and tier in _TIERS:
                document["agents"].setdefault(agent, {})[tier] = _seconds(typed)
            else:
                document["tools"][name] = _seconds(typed)

    _run(edit)


@timeouts.command()
def reset(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Remove every override.")] = False,
) -> None:
    """Go back to what the code says, for a tool, an agent or AGENT.TIER."""
    if not names and not everything:
        raise SetupError("Name what to reset, or give --all.")

    async def edit(store: "Store", document: dict[str, Any]) -> None:
        tools, agents = document["tools"], document["agents"]
        changed = [*tools, *agents, *(f"{agent}.{tier}" for agent in agents for tier in agents[agent])]
        for name in changed if everything else names or ():
            _require(name, changed, "There is no override for")
            agent, _, tier = name.rpartition(".")
            tools.pop(name, None)
            agents.pop(name, None)
            agents.get(agent, {}).pop(tier, None)
        document["agents"] = {agent: tiers for agent, tiers in agents.items() if tiers}

    _run(edit)


def _run(edit: Callable[["Store", dict[str, Any]], Awaitable[None]] | None) -> None:
    from afterword.cli.admin.deployment import open_deployment
    from afterword.store.settings import change_timeouts

    async def main() -> None:
        async with open_deployment() as store:
            if edit is not None:
                await change_timeouts(store, lambda document: edit(store, document))
            await _print(store)

    asyncio.run(main())


async def _print(store: "Store") -> None:
    from afterword.store.console.statistics import list_tools
    from afterword.store.settings import list_agents, read_timeouts

    changes, tools, agents = await read_timeouts(store), await list_tools(store), await list_agents(store)
    rows = [["TOOL", "TIMEOUT", "CALLS", "P50", "P95", "P99"]]
    for it in tools:
        times = ("-" if took is None else f"{took:.3g}" for took in (it["p50"], it["p95"], it["p99"]))
        rows.append([it["tool"], _setting(it["timeout"], it["declared_timeout"]), str(it["calls"]), *times])
    _print_table(rows)
    rows = [["AGENT", *(tier.upper() for tier in _TIERS)]]
    for agent in agents:
        wanted = changes["agents"].get(agent.name, {})
        budget, declared = asdict(agent.with_budget(wanted).budget), asdict(agent.budget)
        for tiers in (budget, declared):
            tiers["reserve"] = tiers["deadline"] / 10 if tiers["reserve"] is None else tiers["reserve"]
        rows.append([agent.name, *(_setting(budget[tier], declared[tier]) for tier in _TIERS)])
        if (reserve := wanted.get("reserve")) and reserve != budget["reserve"]:
            rows[-1][-1] += f", as {reserve:g} doesn't fit the deadline"
    print()
    _print_table(rows)
    idle = changes["tools"].keys() - {it["tool"] for it in tools}
    if idle := idle | (changes["agents"].keys() - {agent.name for agent in agents}):
        print(f"\nOverridden, but declared by no worker: {', '.join(sorted(idle))}")


def _print_table(rows: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def _setting(now: float | None, declared: float | None) -> str:
    shown = ["none" if seconds is None else f"{seconds:g}" for seconds in (now, declared)]
    return shown[0] if now == declared else f"{shown[0]} (code: {shown[1]})"


def _seconds(typed: str) -> float | None:
    text = typed.strip().lower()
    if text in ("none", "null", "never"):
        return None
    if not (match := _DURATION.fullmatch(text)):
        raise SetupError(f"{typed!r} is not a duration. Write seconds, as in 12, or 500ms or 2m.")
    return float(match[1]) * _UNITS[match[2]]


def _require(name: str, known: Collection[str], complaint: str) -> None:
    if name not in known:
        alike = difflib.get_close_matches(name, known, n=1, cutoff=0.5)
        raise SetupError(f"{complaint} {name!r}." + (f" Did you mean {alike[0]}?" if alike else ""))
