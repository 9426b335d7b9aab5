"""`concurrency` on an agent or a tenant. The runs' own rows are the count, so a worker that dies leaks nothing."""

import hashlib
from typing import NamedTuple

from afterword.core.errors import Refused
from afterword.core.rules.records import Run
from afterword.db.tables import storable
from afterword.store.backlog import Waiting
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.store import Store


class Holding(NamedTuple):
    run: str
    agent: str
    owner: str
    tenant: str | None
    tenants_limit: int | None
    is_working: int
    via: str

    @property
    def account(self) -> str:
        return Waiting(self.run, self.owner, 0, self.tenant, self.via).account


async def holdings(store: Store) -> list[Holding]:
    """The runs that any worker has."""
    found = await store.database.fetch(
        "SELECT id, agent, user_key, tenant, (SELECT concurrency FROM afterword_tenant t WHERE t.name = r.tenant), "
        "is_working, via FROM afterword_run r WHERE process IS NOT NULL"
    )
    return [Holding(*row) for row in found]


def likely_locks(store: Store, agent: str, tenant: str | None, agents_limit: int | None) -> list[str]:
    limited = [("agent", storable(agent))] if agents_limit else []
    return [
        _lock(*it)
        for it in limited + ([("tenant", tenant)] if tenant and tenant in store.limited_tenants else [])
    ]


async def check_room(store: Store, scope: Scope, run: Run, agents_limit: int | None) -> bool:
    """Raises `busy` if a limit is reached, and says whether there is any. A run that resumes goes before new ones."""
    transaction, limits = scope.transaction, {("agent", storable(run.agent)): agents_limit}
    if run.tenant:
        if run.tenant not in transaction.tenants:
            await transaction.load(Wants(tenants=[run.tenant]))
        limit = limits["tenant", run.tenant] = transaction.tenants[run.tenant].concurrency
        (store.limited_tenants.add if limit else store.limited_tenants.discard)(run.tenant)
    transaction.need(_lock(*of) for of, limit in limits.items() if limit)
    for (column, name), limit in limits.items():
        sql = f"SELECT count(*) FROM afterword_run WHERE process IS NOT NULL AND {column} || '' = $1 AND is_working"
        if limit and (await scope.fetch(f"{sql} {'= 1' if run.lease else '> 0'}", name))[0][0] >= limit:
            raise Refused("busy", f"This {column} has as many runs working as it may.")
    return any(limits.values())


def _lock(column: str, name: str) -> str:
    return hashlib.sha256(f"{column} {name}".encode()).hexdigest()
