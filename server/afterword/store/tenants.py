"""Tenants' limits and channels, and erasing one. A tenant needs no record to be used."""

import base64
import hashlib
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from typing_extensions import TypedDict

from afterword.core.accounts import tenant_of
from afterword.core.errors import Refused
from afterword.core.rules.records import Tenant
from afterword.db.database import Connection
from afterword.db.tables import Writes
from afterword.store.alarm import each
from afterword.store.changes.rows import json_text, load_tenant, load_user
from afterword.store.erasure import REVOCATIONS, begin_erasure, finish_erasure
from afterword.store.store import Store
from afterword.store.usage import tokens_this_month

ERASURES = "tenant erasures"

_LOCK = int.from_bytes(b"tenants.") >> 1
_USERS_AT_ONCE = 20


class Progress(TypedDict):
    since: float
    users_left: int


class Limits(TypedDict):
    tenant: str
    concurrency: int | None
    monthly_tokens: int | None
    delete_after: float | None
    channels: list[str]


class Standing(Limits):
    users: int
    tokens_this_month: int
    erasing: Progress | None


async def list_tenants(store: Store) -> list[Limits]:
    """Those with a record or a user."""
    found = await store.database.fetch(
        "SELECT name, record FROM afterword_tenant "
        "UNION ALL SELECT DISTINCT tenant, NULL FROM afterword_user WHERE tenant IS NOT NULL"
    )
    records = {name: load_tenant(json) for name, json in found if json}
    return [_limits(records.get(name) or Tenant(name=name)) for name in sorted({name for name, _ in found})]


async def read_limits(store: Store, name: str) -> Limits:
    return _limits(await store.database.read(lambda connection: _load(connection, name)))


async def read_tenant(store: Store, name: str) -> Standing:
    async def read(connection: Connection) -> Standing:
        tenant, (tokens, _) = (
            await _load(connection, name),
            await tokens_this_month(connection, name, store.now()),
        )
        [(users,)] = await connection.fetch("SELECT count(*) FROM afterword_user WHERE tenant = $1", name)
        since = tenant.erasing_since
        erasing = None if since is None else Progress(since=since, users_left=users)
        return {**_limits(tenant), "users": users, "tokens_this_month": tokens, "erasing": erasing}

    return await store.database.read(read)


async def put_tenant(
    store: Store, name: str, limits: Mapping[str, Any], channels: Mapping[str, str] | None
) -> None:
    """What is left out stays, so setting a channel lifts no quota."""
    sealed = channels and {it: _cipher(store).encrypt(url.encode()).decode() for it, url in channels.items()}

    def edit(tenant: Tenant) -> None:
        if tenant.erasing_since is not None:
            raise Refused("conflict", "This tenant is being erased.")
        vars(tenant).update(limits, channels=tenant.channels if sealed is None else sealed)

    await _change(store, name, edit)
    store.hints.send("retention")


async def channels_of(store: Store, name: str | None) -> dict[str, str]:
    """Its own, by name, as URLs."""
    if name is None:
        return {}
    found = await store.database.fetch("SELECT record FROM afterword_tenant WHERE name = $1", name)
    return {
        channel: _open(store, url) for (json,) in found for channel, url in load_tenant(json).channels.items()
    }


async def with_channel(store: Store, channel: str) -> dict[str, str]:
    """By tenant, the URL of its own channel of that name."""
    sql = "SELECT record FROM afterword_tenant WHERE record LIKE $1"
    tenants = [load_tenant(json) for (json,) in await store.database.fetch(sql, f"%{json_text(channel)}:%")]
    return {it.name: _open(store, it.channels[channel]) for it in tenants if channel in it.channels}


async def users_after(store: Store, name: str, after: str) -> AsyncIterator[tuple[str, str, int]]:
    """In the order of their keys: each one's key and account, and how many follow."""
    users = "FROM afterword_user WHERE tenant = $1 AND key > $2"
    [(left,)] = await store.database.fetch(f"SELECT count(*) {users}", name, after)
    while page := await store.database.fetch(f"SELECT record {users} ORDER BY key LIMIT 500", name, after):
        for user in (load_user(json) for (json,) in page):
            after, left = user.key, max(0, left - 1)
            yield after, user.name or "", left


async def erase_tenant(store: Store, name: str) -> None:
    """This only begins it. A hub goes on in `finish_erasures`."""

    def edit(tenant: Tenant) -> None:
        tenant.erasing_since, tenant.channels = tenant.erasing_since or store.now(), {}

    await _change(store, name, edit)
    store.hints.send(ERASURES)


async def finish_erasures(store: Store) -> float | None:
    """A few users of each tenant at a time. Says when there is more to do."""

    async def erase(tenant: str, key: str) -> None:
        await store.change(
            key,
            lambda scope: begin_erasure(store, scope) if tenant_of(scope.user.name or "") == tenant else None,
        )
        store.hints.send(REVOCATIONS)
        await finish_erasure(store, key)

    tenants = await store.database.fetch("SELECT name FROM afterword_tenant WHERE erasing_since IS NOT NULL")
    for (name,) in tenants:
        await store.database.execute("DELETE FROM afterword_mailing WHERE tenant = $1", name)
        sql = f"SELECT key FROM afterword_user WHERE tenant = $1 ORDER BY key LIMIT {_USERS_AT_ONCE}"
        if users := await store.database.fetch(sql, name):
            await each(*(erase(name, key) for (key,) in users))
        else:
            await store.database.execute(
                "DELETE FROM afterword_tenant WHERE name = $1 AND erasing_since > 0", name
            )
    return store.now() if tenants else None


async def _change(store: Store, name: str, edit: Callable[[Tenant], None]) -> None:
    async def write(connection: Connection) -> None:
        edit(tenant := await _load(connection, name))
        copies = {it: getattr(tenant, it) for it in ("name", "concurrency", "delete_after", "erasing_since")}
        (writes := Writes()).put("tenant", **copies, record=json_text(tenant))
        await connection.apply(writes)

    await store.database.write(write, [_LOCK])


async def _load(connection: Connection, name: str) -> Tenant:
    found = await connection.fetch("SELECT record FROM afterword_tenant WHERE name = $1", name)
    return load_tenant(found[0][0]) if found else Tenant(name=name)


def _limits(tenant: Tenant) -> Limits:
    return {
        "tenant": tenant.name,
        "concurrency": tenant.concurrency,
        "monthly_tokens": tenant.monthly_tokens,
        "delete_after": tenant.delete_after,
        "channels": sorted(tenant.channels),
    }


def _cipher(store: Store) -> MultiFernet:
    """The first key encrypts, and any decrypts. None of them is in the database."""
    own, api_key = (
        it.get_secret_value() if it else "" for it in (store.config.encryption_key, store.config.api_key)
    )
    keys = [
        hashlib.sha256(f"channels {it}".encode()).digest()
        for it in (*own.replace(",", " ").split(), api_key)
        if it
    ]
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in keys])


def _open(store: Store, sealed: str) -> str:
    try:
        return _cipher(store).decrypt(sealed).decode()
    except (InvalidToken, ValueError):  # the latter if there is no key
        raise Refused(
            "internal",
            "A tenant's channel can't be decrypted. This process needs the AFTERWORD_ENCRYPTION_KEY, or else the "
            "AFTERWORD_API_KEY, that the hub had when the channel was set.",
        ) from None
