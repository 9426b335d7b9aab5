"""Reading the usage, and holding tenants to their quotas. `rules/usage.py` says what a run adds."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

from afterword.core.accounts import tenant_of
from afterword.core.errors import Refused
from afterword.db.database import Connection
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.store import Store

Grouping = Literal["tenant", "user", "agent", "model", "day"]

_MOST_ROWS = 100_000
# A month's sum is used again for a second for each so many rows, which bounds what a large tenant's checks cost.
_ROWS_PER_SECOND = 5000
_COLUMNS = {"tenant": "s.tenant", "user": "u.name", "agent": "s.agent", "model": "s.model", "day": "s.day"}


async def read_usage(
    store: Store, by: Sequence[Grouping], tenant: str | None, first: date, last: date
) -> list[dict[str, Any]]:
    """The same name in two tenants is two users, so `user` brings `tenant` with it. An erased one has no name."""
    names = list(dict.fromkeys([*by, "tenant"] if "user" in by else by))
    columns = ", ".join(_COLUMNS[name] for name in names)
    found = await store.database.fetch(
        "SELECT sum(runs), sum(input_tokens), sum(output_tokens), sum(estimated_tokens), sum(waited_ms)"
        f"{columns and ', '}{columns} FROM afterword_usage s "
        + ("LEFT JOIN afterword_user u ON u.key = s.user_key " if "user" in by else "")
        + f"WHERE day BETWEEN $1 AND $2 {'AND s.tenant = $3' if tenant else ''} "
        + (columns and f"GROUP BY {columns} ORDER BY {columns} LIMIT {_MOST_ROWS + 1}"),
        *(first.isoformat(), last.isoformat(), *([tenant] if tenant else [])),
    )
    if len(found) > _MOST_ROWS:
        raise Refused("too_large", f"That is over {_MOST_ROWS} rows. Ask for fewer days, or for one tenant.")
    return [
        {
            **{name: value or None for name, value in zip(names, values, strict=True)},
            "runs": int(runs or 0),
            "input_tokens": int(input or 0),
            "output_tokens": int(output or 0),
            **({"estimated_tokens": int(estimated)} if estimated else {}),
            "waited": int(waited or 0) / 1000,
        }
        for runs, input, output, estimated, waited, *values in found
        if runs or input or output or estimated or not names
    ]


async def tokens_this_month(connection: Connection, tenant: str, now: float) -> tuple[int, int]:
    """With the number of rows that it took."""
    [(tokens, rows)] = await connection.fetch(
        "SELECT sum(input_tokens + output_tokens + estimated_tokens), count(*) FROM afterword_usage "
        "WHERE tenant = $1 AND day >= $2",
        *(tenant, _first_of_month(now).date().isoformat()),
    )
    return int(tokens or 0), rows


async def check_may_ask(store: Store, scope: Scope, user: str) -> None:
    if (name := tenant_of(user)) is None:
        return
    transaction, now = scope.transaction, scope.now
    if name not in transaction.tenants:
        await transaction.load(Wants(tenants=[name]))
    if (tenant := transaction.tenants[name]).erasing_since is not None:
        raise Refused("unavailable", "This organisation's data is being erased. Try again in a moment.")
    if tenant.monthly_tokens is None:
        return
    renews_at = _first_of_month((_first_of_month(now) + timedelta(32)).timestamp())
    good_until, used = store.tokens_used.get(name, (0, 0))
    if now >= good_until:
        used, rows = await tokens_this_month(transaction.connection, name, now)
        store.tokens_used[name] = min(now + rows / _ROWS_PER_SECOND, renews_at.timestamp()), used
    if used >= tenant.monthly_tokens:
        raise Refused(
            "rate_limited",
            f"Your organisation has used up its allowance for this month. You can ask again on {renews_at.date()}.",
            renews_at.timestamp(),
        )


def _first_of_month(at: float) -> datetime:
    return datetime.fromtimestamp(at, UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
