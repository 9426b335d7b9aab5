"""What users and operators do to runs. `owner` is the user on whose behalf: another's run is `not_found`."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from afterword.core.errors import Refused
from afterword.core.rules import accepting, budget, inbox, jobs, questions, stopping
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


@dataclass(frozen=True)
class Accepted:
    run: str
    created: bool
    needs_presence: bool
    """It is canceled once nobody is on its session."""


async def submit(
    store: Store, new: Submission, file_ids: Sequence[str] = (), *, is_job: bool = False
) -> Accepted:
    """Stores the run and its acknowledgement, on the agent's present terms. An outside job is running at once."""
    id, conversation = store.run_id(new.user), store.conversation_id(new.user, new.session)

    async def step(scope: Scope) -> tuple[Accepted, Scope]:
        settings, spec = scope.transaction.settings, None
        if not (run := accepting.repeat_of(scope, new)):
            if not is_job:
                spec = _with_overrides(
                    settings.get(agent_setting(new.agent)), settings.get(TIMEOUTS), new.agent
                )
                await scope.learn_durations(new.agent)
            replaced = scope.runs.get(new.replaces or "")
            parents = await scope.parents_since(replaced) if replaced else {}
            entries = await files.describe_in(scope, file_ids)
            run = accepting.submit(scope, id, replace(new, files=entries) if entries else new, spec, parents)
            await files.attach(scope, file_ids)
        return Accepted(run.id, run.id == id, "cancel_after" in run.terms), scope

    wants = Wants(
        conversations=[conversation],
        runs=[storable(run) for run in (new.parent, new.replaces) if run],
        submit_keys=[conversation + key] if (key := new.key_digest) else [],
        settings=[agent_setting(new.agent), TIMEOUTS],
    )
    try:
        accepted, scope = await store.change(
            store.user_key(new.user), step, wants=wants, session=new.session, name=new.user
        )
    except Refused as refusal:
        if refusal.code == "unknown_agent":
            await find_agent(store, new.agent)  # names those that there are
        raise
    await collect_revoked(store, scope)
    return accepted


async def steer(store: Store, run: str, owner: str, input: Any, key: str | None) -> None:
    digest = secrets.token_hex(12) if key is None else short_digest(key)
    await store.change_run(
        run, store.user_key(owner), lambda scope, it: accepting.steer(scope, it, input, digest)
    )


async def cancel(store: Store, run: str, owner: str | None) -> None:
    """Ends the run at once, whether or not its worker hears of it. With no owner, the operator does."""

    def step(scope: Scope, run: Run) -> Scope:
        stopping.cancel(scope, run, by_operator=owner is None)
        return scope

    await collect_revoked(store, await store.change_run(run, await store.owner_of(run, owner), step))


async def detach(store: Store, run: str, owner: str) -> None:
    async def step(scope: Scope, run: Run) -> None:
        await scope.learn_durations(run.agent)
        budget.detach_by_hand(scope, run)

    await store.change_run(run, store.user_key(owner), step)


async def answer(store: Store, run: str, owner: str, question: str, value: Any) -> None:
    async def step(scope: Scope, run: Run) -> None:
        await scope.learn_durations(run.agent)
        questions.answer(scope, run, question, value)

    await store.change_run(run, store.user_key(owner), step)


async def mark_seen(store: Store, run: str, owner: str) -> None:
    await store.change_run(run, store.user_key(owner), inbox.mark_seen)


async def give_feedback(store: Store, run: str, owner: str, feedback: Feedback | None) -> None:
    await store.change_run(
        run, store.user_key(owner), lambda scope, it: inbox.give_feedback(scope, it, feedback)
    )


async def write_batch(store: Store, run: str, owner: str | None, batch: JobBatch) -> Receipt:
    key = await store.owner_of(run, owner)
    return await store.change_run(run, key, lambda scope, it: jobs.write_batch(scope, it, batch))


@lru_cache(256)
def _with_overrides(declared: str | None, timeouts: str | None, name: str) -> AgentSpec:
    if declared is None or (spec := AgentSpec.model_validate_json(declared)).name != name:
        raise Refused("unknown_agent", f"There is no agent named {name!r}.")
    return spec.with_budget(timeouts_in(timeouts)["agents"].get(name, {}))
