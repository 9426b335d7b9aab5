"""What users and operators do to runs. A run is `not_found` to a user who doesn't have its conversation."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, cast

from afterword.core.accounts import tenant_of
from afterword.core.errors import Refused
from afterword.core.rules import accepting, budget, inbox, jobs, members, questions, stopping
from afterword.core.rules.records import Run
from afterword.core.runs.agent import AgentSpec
from afterword.core.runs.run import Feedback
from afterword.core.runs.submission import Submission
from afterword.core.wire.codec import short_digest
from afterword.core.wire.jobs import JobBatch, Receipt
from afterword.db.tables import storable
from afterword.store import files
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.recovery import collect_revoked
from afterword.store.settings import TIMEOUTS, agent_setting, find_agent, timeouts_in
from afterword.store.store import Store
from afterword.store.usage import check_may_ask


@dataclass(frozen=True)
class Accepted:
    run: str
    conversation: str
    created: bool
    needs_presence: bool
    """It is canceled once nobody is on its session."""


async def submit(
    store: Store, new: Submission, file_ids: Sequence[str] = (), *, is_job: bool = False
) -> Accepted:
    """Stores the run and its acknowledgement, on the agent's present terms. An outside job is running at once."""
    id = store.run_id(new.user)

    async def step(scope: Scope) -> tuple[Accepted, Scope]:
        run = await accept(store, scope, id, new, file_ids, is_job=is_job)
        return Accepted(run.id, run.conversation, run.id == id, "cancel_after" in run.terms), scope

    try:
        accepted, scope = await store.change_session(
            new.user, new.session, step, wants_of(store, new), name=new.user
        )
    except Refused as refusal:
        if refusal.code == "unknown_agent":
            await find_agent(store, new.agent)  # names those that there are
        raise
    await collect_revoked(store, scope)
    return cast(Accepted, accepted)


def wants_of(store: Store, new: Submission) -> Wants:
    """What `accept` needs."""
    return Wants(
        runs=[storable(run) for run in (new.parent, new.replaces) if run],
        submit_keys=[store.conversation_id(new.user, new.session) + key] if (key := new.key_digest) else [],
        settings=[agent_setting(new.agent), TIMEOUTS],
        tenants=[tenant] if (tenant := tenant_of(new.user)) else [],
    )


async def accept(
    store: Store,
    scope: Scope,
    id: str,
    new: Submission,
    file_ids: Sequence[str] = (),
    *,
    is_job: bool = False,
) -> Run:
    """It refuses before it changes anything. A repeated key gives the first run."""
    if run := accepting.repeat_of(scope, new):
        return run
    settings, spec = scope.transaction.settings, None
    await check_may_ask(store, scope, new.user)
    if not is_job:
        spec = _with_overrides(settings.get(agent_setting(new.agent)), settings.get(TIMEOUTS), new.agent)
        await scope.learn_durations(new.agent)
    replaced = scope.runs.get(new.replaces or "")
    parents = await scope.parents_since(replaced) if replaced else {}
    entries = await files.describe_in(scope, file_ids)
    run = accepting.submit(scope, id, replace(new, files=entries) if entries else new, spec, parents)
    await files.attach(scope, file_ids)
    return run


async def steer(
    store: Store, run: str, user: str, input: Any, key: str | None, claims: dict[str, Any] | None = None
) -> None:
    """A message may become a new question, so it needs the same room in the tenant's quota."""
    digest = secrets.token_hex(12) if key is None else short_digest(key)

    async def step(scope: Scope, run: Run) -> None:
        if digest not in run.messages:
            await check_may_ask(store, scope, user)
        accepting.steer(scope, run, input, digest, claims)

    await store.act_on(run, user, step)


async def cancel(store: Store, run: str, user: str | None) -> None:
    """Ends the run at once, whether or not its worker hears of it. With no user, the operator does."""

    def step(scope: Scope, run: Run) -> Scope:
        if user is not None:
            scope.require("writer")
        stopping.cancel(scope, run, by_operator=user is None)
        return scope

    change = (
        store.change_run(run, await store.owner_of(run), step)
        if user is None
        else store.act_on(run, user, step)
    )
    await collect_revoked(store, await change)


async def detach(store: Store, run: str, user: str) -> None:
    async def step(scope: Scope, run: Run) -> None:
        scope.require("writer")
        await scope.learn_durations(run.agent)
        budget.detach_by_hand(scope, run)

    await store.act_on(run, user, step)


async def answer(
    store: Store,
    run: str,
    user: str,
    question: str,
    value: Any,
    error: str | None = None,
    page: dict[str, Any] | None = None,
) -> None:
    async def step(scope: Scope, run: Run) -> None:
        await scope.learn_durations(run.agent)
        members.answer(scope, run, question, value, error, page)

    await store.act_on(run, user, step)


async def claim(store: Store, run: str, user: str, question: str, by: str) -> None:
    def step(scope: Scope, run: Run) -> None:
        members.require_may_answer(scope, run, question)
        questions.claim(scope, run, question, by)

    await store.act_on(run, user, step)


async def mark_seen(store: Store, run: str, user: str) -> None:
    await store.act_on(run, user, inbox.mark_seen)


async def give_feedback(store: Store, run: str, user: str, feedback: Feedback | None) -> None:
    await store.act_on(run, user, lambda scope, it: inbox.give_feedback(scope, it, feedback))


async def write_batch(store: Store, run: str, owner: str | None, batch: JobBatch) -> Receipt:
    key = await store.owner_of(run, owner)
    return await store.change_run(run, key, lambda scope, it: jobs.write_batch(scope, it, batch))


@lru_cache(256)
def _with_overrides(declared: str | None, timeouts: str | None, name: str) -> AgentSpec:
    if declared is None or (spec := AgentSpec.model_validate_json(declared)).name != name:
        raise Refused("unknown_agent", f"There is no agent named {name!r}.")
    return spec.with_budget(timeouts_in(timeouts)["agents"].get(name, {}))
