"""Listing, searching and resending deliveries."""

from collections.abc import Sequence
from typing import get_args

import orjson
from typing_extensions import TypedDict

from afterword.core.accounts import split
from afterword.core.errors import Refused
from afterword.core.rules import outbox
from afterword.core.rules.records import Kind
from afterword.core.runs.run import DeliveryState
from afterword.db.tables import storable
from afterword.store.sessions import containing
from afterword.store.store import Store

CURSOR = r"^[0-9]{1,12}(\.[0-9]{1,9})?:[rn]_[0-9a-f]+:[dw][0-9]+$"

_STATES = get_args(DeliveryState)
_COUNTED_UP_TO = 100_000


class DeliveryRecord(TypedDict):
    run: str
    delivery: str
    user: str
    tenant: str | None
    kind: Kind
    channel: str
    state: DeliveryState
    reason: str | None
    attempts: int
    at: float


class DeliveryPage(TypedDict):
    deliveries: list[DeliveryRecord]
    next: str | None
    totals: dict[DeliveryState, int]


async def read_page(
    store: Store,
    states: Sequence[DeliveryState],
    limit: int,
    q: str = "",
    before: str | None = None,
    tenant: str | None = None,
) -> DeliveryPage:
    """The most recently changed first. No states means all. `totals` counts every state, whatever is asked for."""
    at, run, name = (before or f"{'9' * 12}::").split(":")
    found: list[DeliveryRecord] = []
    pattern, tenants = containing(storable(q.strip().casefold())), [storable(tenant)] if tenant else []
    of_tenant = "AND user_key IN (SELECT key FROM afterword_user WHERE tenant = $7)" if tenant else ""
    for state in states or _STATES:
        page = await store.database.fetch(
            "SELECT json FROM afterword_delivery WHERE state = $1 AND changed_at <= $2 AND (changed_at, run, name) "
            f"< ($2, $3, $4) AND words LIKE $5 ESCAPE '\\' {of_tenant} "
            "ORDER BY changed_at DESC, run DESC, name DESC LIMIT $6",
            *(state, float(at), run, name, pattern, limit + 1, *tenants),
        )
        found += [_record(json) for (json,) in page]
    found.sort(key=_place, reverse=True)
    count = f"SELECT count(*) FROM (SELECT 1 FROM afterword_delivery WHERE state = $1 LIMIT {_COUNTED_UP_TO}) AS listed"
    return {
        "deliveries": found[:limit],
        "next": ":".join(map(str, _place(found[limit - 1]))) if len(found) > limit else None,
        "totals": {state: (await store.database.fetch(count, state))[0][0] for state in _STATES},
    }


async def resend(store: Store, run: str, delivery: str) -> None:
    """It goes to the user's present address, and is skipped if they have seen the run since."""
    owner = await store.owner_of(run)
    await store.change_run(
        run, owner, lambda scope, it: outbox.resend(scope, it, delivery), even_if_erased=True
    )


async def resend_all(store: Store, state: DeliveryState, q: str = "", tenant: str | None = None) -> int:
    """Each once: one that fails again meanwhile is newer than the page that comes next."""
    resent, before = 0, None
    while True:
        page = await read_page(store, [state], 1000, q, before, tenant)
        for record in page["deliveries"]:
            try:
                await resend(store, record["run"], record["delivery"])
                resent += 1
            except Refused as refusal:
                if refusal.code not in ("not_found", "conflict"):  # erased or sent meanwhile
                    raise
        if (before := page["next"]) is None:
            return resent


def _record(json: str) -> DeliveryRecord:
    record: DeliveryRecord = orjson.loads(json)
    record["user"], record["tenant"] = split(record["user"])
    return record


def _place(record: DeliveryRecord) -> tuple[float, str, str]:
    return record["at"], record["run"], record["delivery"]
