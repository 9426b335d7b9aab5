"""The routes behind the console's view of runs and processes."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from afterword.core.runs.run import State
from afterword.core.wire.requests import Name
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.routes.sessions import Done
from afterword.store import runs
from afterword.store.console.runs import (
    FoundRuns,
    RunEntry,
    RunIndex,
    Timeline,
    Wanted,
    find_runs,
    list_runs,
    queue_depths,
    read_entry,
    read_timeline,
)
from afterword.store.console.statistics import Hour, read_hours
from afterword.store.roster import list_processes
from afterword.store.settings import list_agents, read_timeouts

routes = Routes()


class Size(BaseModel):
    limit: Annotated[int, Field(ge=1, le=100)] = 25


class RunFilter(Size):
    user: Annotated[str, Field(min_length=1, max_length=512)] | None = None
    q: Annotated[str, Field(max_length=514)] | None = None
    tenant: Annotated[str, Field(max_length=512)] | None = None
    agent: Name | None = None
    state: Literal[State, "live"] | None = None
    before: Annotated[str, Field(max_length=60)] | None = None


class AgentStatus(TypedDict):
    name: str
    workers: int
    budget: dict[str, float | None]
    declared_budget: dict[str, float | None]


class Statistics(TypedDict):
    hours: list[Hour]


class Overview(RunIndex):
    agents: list[AgentStatus]
    now: float
    processes: list[dict[str, Any]]
    queues: dict[str, int]


@routes("GET", "/v1/admin/overview", "operator")
async def get_overview(hub: Hub, query: Size) -> Overview:
    """The processes that are up, each agent's queue depth, and the newest live and ended runs."""
    processes, changes = await list_processes(hub.store), (await read_timeouts(hub.store))["agents"]
    return {
        **await list_runs(hub.store, query.limit),
        "processes": processes,
        "agents": [
            {
                "name": spec.name,
                "workers": sum(spec.name in process.get("agents", ()) for process in processes),
                "budget": asdict(spec.with_budget(changes.get(spec.name, {})).budget),
                "declared_budget": asdict(spec.budget),
            }
            for spec in await list_agents(hub.store)
        ],
        "queues": await queue_depths(hub.store),
        "now": hub.store.now(),
    }


@routes("GET", "/v1/admin/statistics", "operator")
async def get_statistics(hub: Hub) -> Statistics:
    """For each of the last 24 hours: how runs ended, the time to their first text, and their tokens."""
    return {"hours": await read_hours(hub.store)}


@routes("GET", "/v1/admin/runs", "operator")
async def search_runs(hub: Hub, query: RunFilter) -> FoundRuns:
    """Any user's runs, newest first. `before` takes a time in Unix seconds, or the previous page's `next`.

    `user` is one user of `tenant`, or of none. `q` is part of a user's name, or in double quotes the whole of it.
    """
    wanted = Wanted(query.user, query.agent, query.state, query.tenant, query.q)
    return await find_runs(hub.store, wanted, query.before, query.limit)


@routes("GET", "/v1/admin/runs/{run}", "operator")
async def get_any_run(hub: Hub, run: str) -> RunEntry:
    """Any user's run, without what was said. A failed one has its exception."""
    return await read_entry(hub.store, run)


@routes("GET", "/v1/admin/runs/{run}/timeline", "operator")
async def get_timeline(hub: Hub, run: str) -> Timeline:
    """Any user's run: its tool calls, each with the time it began and what it raised, and its milestones."""
    return await read_timeline(hub.store, run)


@routes("POST", "/v1/admin/runs/{run}/cancel", "operator")
async def cancel_any_run(hub: Hub, run: str) -> Done:
    """Stops any user's run."""
    await runs.cancel(hub.store, run, None)
    return {"ok": True}
