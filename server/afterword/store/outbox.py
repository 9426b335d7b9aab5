"""A notifier's side of deliveries: planning them, leasing them, and recording their fate."""

import math
import secrets
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass

from afterword.core.errors import Refused
from afterword.core.rules import outbox
from afterword.core.rules.profiles import Route
from afterword.core.rules.records import Delivery, Kind, Run
from afterword.core.runs.run import DeliveryState
from afterword.store.alarm import each
from afterword.store.backlog import Waiting
from afterword.store.changes.committer import HAS_WEBHOOK
from afterword.store.changes.scope import Scope
from afterword.store.profiles import Profile
from afterword.store.settings import put_settings
from afterword.store.store import Store

TENANTS_QUEUES = "queues"

# Each kind has its own line, so that no summary waits behind a mailing.
_TO_PLAN = " UNION ALL ".join(
    "SELECT * FROM (SELECT id, user_key, unended_in, tenant, news_at FROM afterword_run "
    f"WHERE via = '{via}' AND news_at IS NOT NULL ORDER BY news_at LIMIT {most}) AS line{via}"
    for via, most in (("", 100), ("schedule", 25), ("notice", 25))
)
_DIGEST_LIMIT = 500
# It steps from one name to the next, so it costs no more for a long queue.
_QUEUES = """
WITH RECURSIVE found (queue) AS (
    SELECT min(queue) FROM afterword_delivery WHERE due_at IS NOT NULL
    UNION ALL SELECT (SELECT min(queue) FROM afterword_delivery d WHERE due_at IS NOT NULL AND d.queue > found.queue)
    FROM found WHERE queue IS NOT NULL
) SELECT queue FROM found WHERE queue IS NOT NULL
"""
_ALSO_DUE = f"""
SELECT run, name FROM afterword_delivery WHERE user_key = $1 AND due_at <= $2 AND queue = $3 LIMIT {_DIGEST_LIMIT - 1}
"""


@dataclass(frozen=True)
class Claim:
    """One message to send."""

    owner: str
    token: str
    names: list[tuple[str, str]]
    """Runs and their deliveries. A digest has several, oldest first."""
    traceparents: dict[str, str | None]
    delivery: Delivery
    profile: Profile
    locale: str | None
    by_link: bool
    now: float
    due_at: float

    @property
    def kind(self) -> Kind:
        return self.delivery["kind"]

    @property
    def runs(self) -> list[str]:
        return [run for run, _ in self.names]


async def declare_webhook(store: Store, *, is_set: bool) -> None:
    await put_settings(store, {HAS_WEBHOOK: "1" if is_set else None})


async def plan(store: Store, routes_of: Callable[[str | None], Awaitable[Sequence[Route]]]) -> float | None:
    """Makes deliveries of the news whose grace is over, each exactly once. Says when to look again."""

    async def plan_one(run: str, owner: str, unended_in: str | None, tenant: str | None) -> None:
        is_watched = bool(unended_in) and await _may_be_watched(store, unended_in or "")
        is_here = is_watched and await _may_be_watched(store, owner)

        def step(scope: Scope, it: Run) -> None:
            """Whoever watches a shared conversation may be a colleague."""
            outbox.plan(
                scope, it, routes[tenant], is_watched=is_here if scope.conversation.members else is_watched
            )

        await store.change_run(run, owner, step)

    grace, now = store.config.notify_grace, store.now()
    found = await store.database.fetch(_TO_PLAN)
    due = [row[:4] for row in found if row[4] + grace <= now]
    routes = {tenant: await routes_of(tenant) for tenant in {row[3] for row in due}}
    await each(*(plan_one(*row) for row in due))
    if any(route.tenant for some in routes.values() for route in some):
        store.hints.send(TENANTS_QUEUES)
    return min(row[4] for row in found) + grace if found else None


async def pending_queues(store: Store) -> list[str]:
    return [queue for (queue,) in await store.database.fetch(_QUEUES)]


async def next_due(store: Store, route: Route, after: float) -> float:
    sql = "SELECT min(due_at) FROM afterword_delivery WHERE queue = $1 AND due_at > $2"
    return float((await store.database.fetch(sql, route.queue, after))[0][0] or math.inf)


async def count_pending(store: Store) -> dict[str, int]:
    sql = "SELECT queue, count(*) FROM afterword_delivery WHERE due_at IS NOT NULL GROUP BY queue"
    return dict(await store.database.fetch(sql))


async def claim(store: Store, route: Route, due: Waiting, busy: Collection[tuple[str, str]]) -> Claim | None:
    """Leases it, with the others that belong in its digest. `busy` are those that the caller is still sending."""
    token, busy = secrets.token_hex(6), set(busy)

    async def step(scope: Scope, run: Run) -> Claim | None:
        if not outbox.take(scope, run, due.name, route, token):
            return None
        delivery, taken = run.deliveries[due.name], [(run, due.name)]
        may_wait = "thread" not in delivery  # the answer to an email goes alone, and at once
        if delivery["kind"] == "result" and may_wait and scope.user.preferences.get("digest"):
            others = {
                (id, name) for id, name in await scope.fetch(_ALSO_DUE, run.user, scope.now, route.queue)
            }
            for change, other in await scope.visit(list({id for id, _ in others})):
                for name, it in list(other.deliveries.items()):
                    is_wanted = (
                        (other.id, name) in others and (other.id, name) not in busy and it["kind"] == "result"
                    )
                    if is_wanted and "thread" not in it and outbox.take(change, other, name, route, token):
                        taken.append((other, name))
        profile = Profile.of(scope.user.name or "", scope.user)
        if route.needs and may_wait and (quiet_until := profile.preferences.quiet_until(scope.now)):
            for held, name in taken:
                outbox.hold_for_quiet_hours(held.deliveries[name], quiet_until + route.delay)
            return None
        taken.sort(key=lambda it: it[0].inbox_position or 0)
        return Claim(
            owner=run.user,
            token=token,
            names=[(it.id, name) for it, name in taken],
            traceparents={it.id: it.traceparent for it, _ in taken},
            delivery=delivery.copy(),
            profile=profile,
            locale=run.locale,
            by_link=delivery["kind"] == "question" and bool(run.question and run.question["by_link"]),
            now=scope.now,
            due_at=due.due_at,
        )

    try:
        return await store.change_run(due.run, due.owner, step, even_if_erased=True)
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        return None


async def renew(store: Store, claim: Claim) -> None:
    await _on_each(
        store, claim, lambda scope, run, name: outbox.renew(scope, run.deliveries[name], claim.token)
    )


async def put_back(store: Store, claim: Claim, due_at: float) -> None:
    await _on_each(
        store, claim, lambda scope, run, name: outbox.put_back(scope, run, name, claim.token, due_at)
    )


async def record(
    store: Store,
    claim: Claim,
    state: DeliveryState,
    reason: str | None,
    retry_after: float,
    reached: Sequence[str],
) -> None:
    await _on_each(
        store,
        claim,
        lambda scope, run, name: outbox.record_try(
            scope, run, name, claim.token, state, reason, retry_after, reached
        ),
    )


async def _on_each(store: Store, claim: Claim, rule: Callable[[Scope, Run, str], None]) -> None:
    async def on(run: str, name: str) -> None:
        await store.change_run(
            run,
            claim.owner,
            lambda scope, it: rule(scope, it, name) if name in it.deliveries else None,
            even_if_erased=True,
        )

    await each(*(on(run, name) for run, name in claim.names))


async def _may_be_watched(store: Store, conversation: str) -> bool:
    """Nobody counts as having left because Redis is away."""
    try:
        return store.logs is not None and await store.logs.is_watched(conversation)
    except Refused:
        return True
