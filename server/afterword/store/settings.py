"""What the whole deployment shares: the agents and tools that workers have declared, and the operator's timeouts."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

import orjson

from afterword.core.errors import Refused
from afterword.core.runs.agent import AgentSpec
from afterword.core.timeouts import Timeouts, TimeoutsDocument, check_reserves
from afterword.core.wire.requests import validate
from afterword.db.database import Connection
from afterword.db.tables import Writes, storable
from afterword.store.changes.rows import json_text
from afterword.store.store import Store

TIMEOUTS = "timeouts"

_LOCK = int.from_bytes(b"settings") >> 1


def agent_setting(name: str) -> str:
    return f"agent:{storable(name)}"


async def put_settings(store: Store, values: Mapping[str, str | None]) -> None:
    """None removes one."""
    await store.database.write(lambda connection: connection.apply(_as_writes(values)), [_LOCK])


async def register(store: Store, agents: Iterable[AgentSpec], tools: Mapping[str, float]) -> None:
    """A registration outlives its worker, so that hubs acknowledge questions while none is running."""
    declared = {agent_setting(spec.name): spec.model_dump_json() for spec in agents}
    await put_settings(store, declared | {f"tool:{storable(name)}": repr(it) for name, it in tools.items()})


async def list_agents(store: Store) -> list[AgentSpec]:
    specs = map(AgentSpec.model_validate_json, (await _starting(store, "agent:")).values())
    return sorted(specs, key=lambda spec: spec.name)


async def find_agent(store: Store, name: str) -> AgentSpec:
    """As its worker declared it."""
    declared = await list_agents(store)
    for spec in declared:
        if spec.name == name:
            return spec
    known = ", ".join(spec.name for spec in declared) or "none, as no worker has started"
    raise Refused("unknown_agent", f"There is no agent named {name!r}. Known agents: {known}.")


async def forget_agents(store: Store, names: Iterable[str]) -> None:
    await put_settings(store, dict.fromkeys(map(agent_setting, names)))


async def declared_tools(store: Store) -> dict[str, float]:
    return {name: float(seconds) for name, seconds in (await _starting(store, "tool:")).items()}


def timeouts_in(json: str | None) -> TimeoutsDocument:
    document: TimeoutsDocument = orjson.loads(json or '{"tools":{},"agents":{}}')
    return document


async def read_timeouts(store: Store) -> TimeoutsDocument:
    return timeouts_in(await store.database.read(_stored_timeouts))


async def write_timeouts(store: Store, timeouts: Timeouts) -> None:
    check_reserves(timeouts.document(), await read_timeouts(store), await list_agents(store))
    await put_settings(store, {TIMEOUTS: json_text(timeouts.document())})
    store.hints.send(TIMEOUTS)


async def change_timeouts(store: Store, edit: Callable[[Any], Awaitable[None]]) -> TimeoutsDocument:
    """If someone else saves meanwhile, the edit is made again on top of theirs."""

    async def swap(connection: Connection) -> bool:
        if is_unchanged := await _stored_timeouts(connection) == held:
            await connection.apply(_as_writes({TIMEOUTS: json_text(document)}))
        return is_unchanged

    while True:
        await edit(changed := timeouts_in(held := await store.database.read(_stored_timeouts)))
        document = validate(Timeouts, dict(changed)).document()
        check_reserves(document, timeouts_in(held), await list_agents(store))
        if await store.database.write(swap, [_LOCK]):
            store.hints.send(TIMEOUTS)
            return document


async def _stored_timeouts(connection: Connection) -> str | None:
    found = await connection.fetch("SELECT value FROM afterword_setting WHERE name = $1", TIMEOUTS)
    return found[0][0] if found else None


async def _starting(store: Store, start: str) -> dict[str, str]:
    found = await store.database.fetch(
        "SELECT name, value FROM afterword_setting WHERE name LIKE $1", f"{start}%"
    )
    return {name.removeprefix(start): value for name, value in found}


def _as_writes(values: Mapping[str, str | None]) -> Writes:
    writes = Writes()
    for name, value in values.items():
        writes.delete("setting", name) if value is None else writes.put("setting", name=name, value=value)
    return writes
