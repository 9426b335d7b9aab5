"""Running an agent in a unit test, with no server: the store is SQLite in memory."""

import asyncio
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from contextlib import aclosing, nullcontext
from copy import deepcopy
from dataclasses import replace
from typing import Any

from afterword.core.accounts import account
from afterword.core.config import Config
from afterword.core.runs.agent import Budget
from afterword.core.runs.run import RunObject, Via
from afterword.core.runs.submission import Submission
from afterword.core.wire.requests import FromPage, validate
from afterword.core.wire.values import jsonable
from afterword.db.opening import prepare
from afterword.db.sqlite import Sqlite
from afterword.files.blobs import Blobs
from afterword.store import runs
from afterword.store.files import add as add_file
from afterword.store.hooks import read_for_backend
from afterword.store.reading import read_run
from afterword.store.settings import register
from afterword.store.store import Store
from afterword.testing.attempts import Moment, run_attempts
from afterword.testing.host import World
from afterword.testing.person import Answers, BrowserTools, Person
from afterword.worker.agents import Agent, AgentFunction
from afterword.worker.app import App
from afterword.worker.hooks import run_end_hooks
from afterword.worker.tools.shared import SharedTools

__all__ = ["run_agent"]

_FROM_LIFESPAN: Any = object()


async def run_agent(
    agent: AgentFunction,
    input: Any = None,
    *,
    budget: Budget | None = None,
    answers: Answers = (),
    timeouts: Mapping[str, float] | None = None,
    cancel_after: float | None = None,
    interrupts: Sequence[Moment] = (),
    incoming: Iterable[Any] = (),
    options: Any = None,
    browser_tools: BrowserTools | None = None,
    ui_state: Any = None,
    ui_context: Iterable[Mapping[str, Any]] | None = None,
    signals: list[tuple[str, Any]] | None = None,
    files: Mapping[str, bytes] | None = None,
    attached: MutableMapping[str, bytes] | None = None,
    user: str = "user",
    tenant: str | None = None,
    via: Via | None = None,
    session: str = "session",
    claims: Mapping[str, Any] | None = None,
    context: Any = None,
    locale: str | None = None,
    messages: Iterable[Any] = (),
    history: Sequence[RunObject] = (),
    state: MutableMapping[str, Any] | None = None,
    cache: MutableMapping[str, Any] | None = None,
    resources: Any = _FROM_LIFESPAN,
    confirm_for: float = 1.0,
    raise_errors: bool = False,
) -> RunObject:
    """Runs the agent as a worker would, on real clocks, and gives the ended run as a client would see it.

    `answers` are given in order, or by a question's key or prompt, or by a function of the question. A
    question with no answer times out at once. `timeouts` overrides tools' by name. `cancel_after` presses
    stop. `state` backs `save` and `load`, and `cache` backs `fallback="cache"`: pass the same dict to several
    runs. Unknown writes get `confirm_for` seconds to be confirmed after the end. An exception in the agent
    ends the run as `failed`; with `raise_errors` it is raised here as well.

    Each of `interrupts` hands the run to a new attempt, as a deploy does: after that many seconds, or once that
    function of the run is true. `incoming` are messages that steer the run from its start. `files` are the question's,
    by name, and `attached` gets those that the agent attaches.

    `browser_tools` are the page's, by name: functions of the input. A call of any other times out at once.
    `signals` gets the name and the value of all transient data.
    """
    declared: Agent = getattr(agent, "_afterword_agent", None) or vars(App().agent(agent))["_afterword_agent"]
    spec = declared.spec.model_copy(update={"budget": budget or declared.spec.budget, "has_on_end": True})
    given = jsonable({"input": input, "options": options, "context": context, "claims": dict(claims or {})})
    person = Person(answers, browser_tools or {})
    page = {"ui_state": ui_state, "ui_context": ui_context and list(ui_context)}
    given["page"] = validate(FromPage, jsonable(page) | {"browser_tools": person.declared_tools}).page
    user, given["via"] = account(user, tenant), via
    submission = Submission(
        user=user, session=session, agent=spec.name, locale=locale, messages=jsonable(list(messages)), **given
    )
    tools, config = SharedTools(dict(timeouts or {})), Config()
    async with (
        declared.app._open() if resources is _FROM_LIFESPAN else nullcontext(resources) as opened,
        aclosing(Sqlite(None, config.database_timeout)) as database,
        aclosing(Store(config, database, await prepare(database, None), None, Blobs(None))) as store,
    ):
        await register(store, [spec], {})
        uploads = [
            await add_file(store, user, name, None, content) for name, content in (files or {}).items()
        ]
        run = (await runs.submit(store, submission, [it["file"] for it in uploads])).run
        for message in incoming:
            await runs.steer(store, run, user, jsonable(message), None)
        state, cache, attached = ({} if it is None else it for it in (state, cache, attached))
        signals = [] if signals is None else signals
        world = World(history, state, cache, attached, signals, person, await read_run(store, run, None))
        try:
            error = await run_attempts(
                store, replace(declared, spec=spec), user, world, tools, opened, cancel_after, interrupts
            )
            if tools.background:
                await asyncio.wait(tools.background.values(), timeout=confirm_for)
        finally:
            for task in tools.background.values():
                task.cancel()
        if person.mistake:
            raise person.mistake
        told = await read_for_backend(store, run)
        told.run["parent"] = history[-1].get("id") if history else None
        await run_end_hooks(declared.app, told._replace(run=deepcopy(told.run)))
    if error and raise_errors:
        raise error
    return told.run
