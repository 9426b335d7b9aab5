"""A worker's hold on a run's `on_end` or `confirm`, and what it and a webhook are told of the run."""

from typing import Any, NamedTuple

import orjson

from afterword.core.rules import hooks
from afterword.core.rules.change import no_such_run
from afterword.core.rules.draft import erased
from afterword.core.rules.records import Hook, Run
from afterword.core.runs.run import RunObject
from afterword.db.database import Connection
from afterword.store.attempts import Job
from afterword.store.changes import rows
from afterword.store.changes.scope import Scope
from afterword.store.reading import read_whole
from afterword.store.store import Store


class Told(NamedTuple):
    run: RunObject
    user: str
    """An account."""
    request: dict[str, Any]
    """Empty once the run's hooks and webhooks are done."""
    traceparent: str | None


async def take_hook(store: Store, job: Job, token: str, only: Hook | None = None) -> Hook | None:
    """One that is due. With `only`, it renews the lease on that one."""

    def step(scope: Scope, run: Run) -> Hook | None:
        wanted = [only] if only else sorted(run.hooks, reverse=True)
        return next((hook for hook in wanted if hooks.take(scope, run, hook, token)), None)

    return await store.change_run(job.run, job.owner, step, even_if_erased=True)


async def report_hook(store: Store, job: Job, hook: Hook, token: str, *, done: bool) -> None:
    await store.change_run(
        job.run,
        job.owner,
        lambda scope, run: hooks.report(scope, run, hook, token, done=done),
        even_if_erased=True,
    )


async def read_for_backend(store: Store, run: str) -> Told:
    async def read(connection: Connection) -> Told:
        for record, user, json in await connection.fetch(
            "SELECT r.record, u.record, (SELECT json FROM afterword_item WHERE run = r.id AND kind = 'request') "
            "FROM afterword_run r JOIN afterword_user u ON u.key = r.user_key WHERE r.id = $1",
            run,
        ):
            found, request = rows.load_run(record), orjson.loads(json or "{}")
            shown = erased(found) if found.erased else (await read_whole(connection, [run]))[0].shown()
            return Told(
                shown, request.get("user") or rows.load_user(user).name or "", request, found.traceparent
            )
        raise no_such_run()

    return await store.database.read(read)
