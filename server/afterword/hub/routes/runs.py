"""The routes for asking an agent, and for one run."""

import asyncio
import time
from typing import Annotated, NotRequired

import orjson
from aiohttp import web
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.runs.run import RunObject
from afterword.core.wire.requests import AnswerBody, ClaimBody, NewRun, SteerBody
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes, json_response
from afterword.hub.hub import Hub
from afterword.hub.live.watch import wait_for_end
from afterword.store import runs
from afterword.store.reading import read_run
from afterword.store.settings import list_agents

_LONGEST_WAIT = 3600
routes = Routes()


class Wait(BaseModel):
    wait: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0


class AgentEntry(TypedDict):
    name: str
    examples: list[str]
    steerable: bool


class AgentList(TypedDict):
    agents: list[AgentEntry]
    tenant_claim: NotRequired[str]


@routes("GET", "/v1/agents")
async def get_agents(hub: Hub) -> AgentList:
    """The agents that workers have declared."""
    specs = await list_agents(hub.store)
    listed: AgentList = {
        "agents": [
            {"name": spec.name, "examples": list(spec.examples), "steerable": spec.steerable}
            for spec in specs
        ]
    }
    if hub.config.tenant_claim:  # a client with no socket has this as its `hello`
        listed["tenant_claim"] = hub.config.tenant_claim
    return listed


@routes("POST", "/v1/sessions/{session}/runs", replies={202: RunObject, 200: RunObject})
async def submit(request: web.Request, hub: Hub, caller: Caller, session: str, body: NewRun) -> web.Response:
    """Asks a question. A repeated key gives the first run, with status 200."""
    accepted = await hub.submit(caller, session, body, traceparent=request.headers.get("traceparent"))
    run = await read_run(hub.store, accepted.run, caller.user)
    return json_response(run, 202 if accepted.created else 200)


@routes("GET", "/v1/runs/{run}", replies={200: RunObject})
async def get_run(
    request: web.Request, hub: Hub, caller: Caller, run: str, query: Wait
) -> RunObject | web.StreamResponse:
    """The run. `wait` holds the response until it ends, for that many seconds at most."""
    found = await read_run(hub.store, run, caller.user)
    if found["ended_at"] is not None or not query.wait:
        return found
    if hub.long_polls[caller.user] >= (limit := hub.config.max_sockets_per_user):
        raise Refused("rate_limited", f"This user already has {limit} long polls on this hub.")
    seconds = min(query.wait, _LONGEST_WAIT, caller.expires_at - time.time())
    waiting = asyncio.create_task(wait_for_end(hub.feeds, caller.user, found, seconds))
    hub.connections.hold(waiting.cancel, caller)
    hub.long_polls[caller.user] += 1
    try:
        if not (await asyncio.wait([waiting], timeout=hub.config.heartbeat))[0]:
            return await _keep_open(request, waiting, found, hub.config.heartbeat)
    finally:
        hub.long_polls[caller.user] -= 1
        if not hub.long_polls[caller.user]:
            del hub.long_polls[caller.user]
        hub.connections.let_go(waiting.cancel)
        waiting.cancel()
    if waiting.cancelled():
        raise Refused("unavailable", "This hub is restarting. Ask again.")
    return waiting.result()


async def _keep_open(
    request: web.Request, waiting: asyncio.Task[RunObject], before: RunObject, every: float
) -> web.StreamResponse:
    """Routers cut a response that is silent for 30 seconds or so, and JSON may begin with spaces."""
    headers = {"Content-Type": "application/json", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    response = web.StreamResponse(headers=headers)
    await response.prepare(request)
    while not waiting.done():
        await response.write(b" ")
        await asyncio.wait([waiting], timeout=every)
    # The status is sent, so a failure shows as a run that has not ended. The next request gets the reason.
    failed = waiting.cancelled() or isinstance(waiting.exception(), Refused)
    await response.write_eof(orjson.dumps(before if failed else waiting.result()))
    return response


@routes("POST", "/v1/runs/{run}/steer")
async def steer(hub: Hub, caller: Caller, run: str, body: SteerBody) -> RunObject:
    """Gives a live run a message. A repeated key changes nothing."""
    await hub.steer(caller, run, body)
    return await read_run(hub.store, run, caller.user)


@routes("POST", "/v1/runs/{run}/cancel")
async def cancel(hub: Hub, caller: Caller, run: str) -> RunObject:
    """Stops the run. After its end, this changes nothing."""
    await runs.cancel(hub.store, run, caller.user)
    return await read_run(hub.store, run, caller.user)


@routes("POST", "/v1/runs/{run}/detach")
async def detach(hub: Hub, caller: Caller, run: str) -> RunObject:
    """Moves the run to the background."""
    await runs.detach(hub.store, run, caller.user)
    return await read_run(hub.store, run, caller.user)


@routes("POST", "/v1/runs/{run}/seen")
async def seen(hub: Hub, caller: Caller, run: str) -> RunObject:
    """Says that a person looked at the ended run."""
    await runs.mark_seen(hub.store, run, caller.user)
    return await read_run(hub.store, run, caller.user)


@routes("POST", "/v1/runs/{run}/answer")
async def answer(hub: Hub, caller: Caller, run: str, body: AnswerBody) -> RunObject:
    """Answers the run's question. The first answer wins."""
    await runs.answer(hub.store, run, caller.user, body.question, body.value, body.error, body.page)
    return await read_run(hub.store, run, caller.user)


@routes("POST", "/v1/runs/{run}/claim")
async def claim(hub: Hub, caller: Caller, run: str, body: ClaimBody) -> RunObject:
    """Takes a browser tool's call for 10 seconds. `conflict` if another page has it."""
    await runs.claim(hub.store, run, caller.user, body.question, body.by)
    return await read_run(hub.store, run, caller.user)
