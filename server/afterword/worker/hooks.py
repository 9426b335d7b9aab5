"""What a worker does for a run besides running it: `on_end`, and confirming writes that were left unknown."""

import asyncio
import inspect
import secrets
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import cast

import structlog

from afterword.core import tracing
from afterword.core.accounts import name_of, tenant_of
from afterword.core.errors import Refused, plain_traceback
from afterword.core.rules.records import Hook
from afterword.core.runs.journal import Write
from afterword.store.attempts import Job
from afterword.store.hooks import Told, read_for_backend, report_hook, take_hook
from afterword.store.journal import list_writes
from afterword.store.store import Store, patiently
from afterword.worker.agents import Agents, EndedRun
from afterword.worker.attempt.host import Confirmer
from afterword.worker.tools.confirming import Confirmation
from afterword.worker.tools.shared import SharedTools
from afterword.worker.tools.threads import Threads

log = structlog.get_logger()
# Not the tools' threads, so that a hook that hangs takes none of theirs.
threads = Threads(32)


async def run_end_hooks(app: Agents, told: Told) -> None:
    given = {
        "user": name_of(told.user),
        "tenant": tenant_of(told.user),
        "context": told.request.get("context"),
        "claims": told.request.get("claims", {}),
    }
    run = cast(EndedRun, {**told.run, **given})
    for hook in app._end_hooks:
        result = (
            hook(run)
            if inspect.iscoroutinefunction(hook)
            else await threads.run("on_end", partial(hook, run), told.user)
        )
        if inspect.isawaitable(result):
            await result


async def handle_hooks(store: Store, app: Agents, tools: SharedTools, job: Job, confirming: set[Job]) -> None:
    """Holds one due hook by a lease. Whatever keeps it from being done, it comes due again."""
    token, done = secrets.token_hex(6), False
    if (hook := await take_hook(store, job, token)) is None:
        return
    leased = partial(_while_leased, store, job, hook, token)
    try:
        if hook == "confirm":
            confirming.add(job)
            writes = await list_writes(store, job.run)  # a failure here is no fault of the hook
            done = await leased(partial(_confirm_writes, store, app, tools, job, writes), None)
        else:
            told = await read_for_backend(store, job.run)
            with tracing.after_run("on_end", {job.run: told.traceparent}):
                done = await leased(partial(run_end_hooks, app, told), store.config.hook_timeout)
    finally:
        confirming.discard(job)
        with suppress(Refused, TimeoutError):
            async with asyncio.timeout(None if done else 1):
                await patiently(partial(report_hook, store, job, hook, token, done=done))


async def _while_leased(
    store: Store, job: Job, hook: Hook, token: str, work: Callable[[], Awaitable[None]], timeout: float | None
) -> bool:
    async def guarded() -> BaseException | None:
        try:
            await work()
        except BaseException as error:  # a sys.exit() in a hook must not end the worker
            return error
        return None

    loop, task = asyncio.get_running_loop(), asyncio.create_task(guarded(), name=f"{hook} {job.run}")
    until = loop.time() + (timeout or float("inf"))
    try:
        while not (await asyncio.wait([task], timeout=min(store.config.lease / 3, until - loop.time())))[0]:
            if loop.time() >= until:
                log.error(f"{hook} took too long, and will be called again; see AFTERWORD_HOOK_TIMEOUT")
                return False
            with suppress(Refused):
                await take_hook(store, job, token, hook)
    finally:
        task.cancel()
    if error := task.result():
        log.error(f"{hook} raised, and will be called again", exception=plain_traceback(error))
    return error is None


async def _confirm_writes(
    store: Store, app: Agents, tools: SharedTools, job: Job, writes: Iterable[Write]
) -> None:
    """Their own worker may be gone."""
    unknown = [it for it in writes if it.json is None and it.tool in app._tools]
    confirmer = Confirmer(store, job.run, job.owner)
    tasks = [Confirmation(app._tools[it.tool], it.key, confirmer, {}).begin(tools, job.run) for it in unknown]
    await asyncio.gather(*(asyncio.shield(task) for task in tasks if task))
