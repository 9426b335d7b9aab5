"""Sending a notice to many users. The call only stores it, and hubs hand out the copies a few at a time."""

import secrets
from collections.abc import Sequence
from functools import partial

import orjson

from afterword.core.accounts import account, name_of, tenant_of
from afterword.core.errors import Refused
from afterword.core.rules import inbox, notices
from afterword.core.rules.records import Notice
from afterword.db.tables import Writes
from afterword.store.alarm import each
from afterword.store.changes.rows import json_text, load_run, load_user
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.store import Store

NOTICES = "mailings"

_USERS_AT_ONCE = 50
# It rests for as long as it has worked, which leaves the database and the notifiers room for answers.
_REST = 1.0


async def send_notice(
    store: Store,
    tenant: str | None,
    users: Sequence[str] | None,
    title: str,
    text: str,
    url: str | None,
    key: str | None,
) -> str:
    """To these users of the tenant, or else to all of them. Gives the notice's id."""
    id, writes = notices.id_of(tenant or "", secrets.token_hex(16) if key is None else key), Writes()
    notice, now = Notice(notice=id, title=title, text=text, url=url), store.now()
    names = (
        [None]
        if users is None
        else [users[at : at + _USERS_AT_ONCE] for at in range(0, len(users), _USERS_AT_ONCE)]
    )
    for turn, some in enumerate(names):
        json = json_text({"notice": notice, "tenant": tenant, "users": some, "after": "", "at": now})
        writes.put("mailing", id=secrets.token_hex(8), tenant=tenant, turn=turn, json=json)
    await store.database.write(lambda connection: connection.apply(writes))
    store.hints.send(NOTICES)
    return id


async def hand_out(store: Store) -> float | None:
    """A part of one mailing. The first parts of all come before the second, so a small one waits for no large one."""
    began_at, execute = store.now(), store.database.execute
    for id, json in await store.database.fetch(
        "SELECT id, json FROM afterword_mailing ORDER BY turn LIMIT 1"
    ):
        mailing = orjson.loads(json)
        if is_of_tenant := mailing["users"] is None:
            sql = "SELECT record FROM afterword_user WHERE tenant = $1 AND key > $2"
            sql += f" ORDER BY key LIMIT {_USERS_AT_ONCE}"
            found = [
                load_user(it)
                for (it,) in await store.database.fetch(sql, mailing["tenant"], mailing["after"])
            ]
            users = [it.name or "" for it in found]
        else:
            users = [account(name, mailing["tenant"]) for name in mailing["users"]]
        await each(*(_give(store, user, mailing["notice"], mailing["at"]) for user in users))
        if is_of_tenant and found:
            sql = "UPDATE afterword_mailing SET turn = turn + 1, json = $3 WHERE id = $1 AND json = $2"
            await execute(sql, id, json, json_text({**mailing, "after": found[-1].key}))
        else:
            await execute("DELETE FROM afterword_mailing WHERE id = $1", id)
        return store.now() + _REST * (store.now() - began_at)
    return None


async def mark_seen(store: Store, notice: str, user: str) -> None:
    try:
        await store.change_run(notices.id_of(notice, name_of(user)), store.user_key(user), inbox.mark_seen)
    except Refused as refusal:
        raise (
            Refused("not_found", "There is no such notice.") if refusal.code == "not_found" else refusal
        ) from None


async def read_notices(store: Store, copies: Sequence[str]) -> dict[str, Notice]:
    """For a delivery's runs: those of them that are notices."""
    ids = [it for it in copies if it.startswith(notices.MARK)]
    found = (
        await store.database.fetch("SELECT id, record FROM afterword_run WHERE id = ANY($1)", ids)
        if ids
        else ()
    )
    return {id: notice for id, json in found if (notice := load_run(json).notice)}


async def delete_old(store: Store, whose: str, before: float, *tenant: str) -> None:
    def step(id: str, scope: Scope) -> None:
        if run := scope.runs.get(id):
            inbox.remove(scope, run)
            scope.transaction.remove(run)

    sql = f"SELECT id, user_key FROM afterword_run c WHERE {whose} AND via = 'notice' AND created_at < $1 LIMIT 100"
    while found := await store.database.fetch(sql, before, *tenant):
        await each(*(store.change(key, partial(step, id), wants=Wants(runs=[id])) for id, key in found))


async def _give(store: Store, user: str, notice: Notice, sent_at: float) -> None:
    copy, tenant = notices.id_of(notice["notice"], name_of(user)), tenant_of(user)

    def step(scope: Scope) -> None:
        is_going = tenant is not None and scope.transaction.tenants[tenant].erasing_since is not None
        was_erased = (
            is_going or scope.user.erasing or (scope.user.erased_at or 0) > sent_at + 1
        )  # it is rounded up
        if copy not in scope.runs and not was_erased:
            scope.enrol(user)
            notices.add(scope, scope.user, notice)

    await store.change(
        store.user_key(user), step, wants=Wants(runs=[copy], tenants=[tenant] if tenant else [])
    )
