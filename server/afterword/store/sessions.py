"""A user's sessions: listing, searching, renaming, and turns brought from another system."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NotRequired, cast

import orjson
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.rules import accepting, members, quota
from afterword.core.rules.accepting import PastRun
from afterword.core.rules.draft import Draft
from afterword.core.rules.records import Conversation, Role
from afterword.core.text.search import searchable, snippet, words_of
from afterword.store.changes.rows import load_conversation
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants
from afterword.store.reading import find_conversation, read_run
from afterword.store.store import Store

_MOST_WORDS = 16
_CURSOR = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,20})?)_([0-9a-f]*)")
_SHARED = "afterword_member m JOIN afterword_conversation c ON c.id = m.conversation WHERE m.user_key = $1"
# The sum keeps PostgreSQL from walking everybody's conversations in the order of that index.
_SOURCES = {
    "own": ("afterword_conversation c WHERE c.user_key = $1", "updated_at"),
    "shared": (_SHARED, "updated_at + 0"),
}
_STEP_RUNS, _STEP_BYTES = 100, 1024 * 1024


class Match(TypedDict):
    run: str
    snippet: str


class SessionEntry(TypedDict):
    session: str
    title: str
    updated_at: float
    role: Role
    match: NotRequired[Match | None]


class SessionList(TypedDict):
    sessions: list[SessionEntry]
    next: str | None


async def search_sessions(store: Store, user: str, query: str, before: str | None, limit: int) -> SessionList:
    """Those whose title, or one of whose runs, has all the words. `match` is the newest such run."""
    if len(words := words_of(query)) > _MOST_WORDS:
        raise Refused("bad_request", f"q: may have {_MOST_WORDS} words at most")
    if not (cursor := _CURSOR.fullmatch(before or f"{'9' * 12}_")):
        raise Refused("bad_request", "before: must be the `next` of the previous page")

    def has_words(table: str) -> str:
        return " AND ".join(f"{table}.words LIKE ${5 + n} ESCAPE '\\'" for n in range(len(words)))

    newest = (
        "(SELECT r.id FROM afterword_run r JOIN afterword_draft d ON d.run = r.id "
        f"WHERE r.conversation = c.id AND {has_words('d')} ORDER BY r.position DESC LIMIT 1)"
    )
    wanted = f"AND (({has_words('c')}) OR {newest} IS NOT NULL) " if words else ""
    own, shared = (
        f"SELECT * FROM (SELECT record, {newest if words else 'NULL'} AS newest, updated_at, c.id FROM {source} "
        f"AND ({time}, c.id) < ($2, $3) {wanted} ORDER BY {time} DESC, c.id DESC LIMIT $4) AS {name}"
        for name, (source, time) in _SOURCES.items()
    )
    found = await store.database.fetch(
        f"SELECT record, newest FROM ({own} UNION ALL {shared}) AS found ORDER BY updated_at DESC, id DESC LIMIT $4",
        *(key := store.user_key(user), float(cursor[1]), cursor[2], limit + 1, *map(containing, words)),
    )
    conversations = [load_conversation(record) for record, _ in found[:limit]]
    entries = [_entry(it, key) for it in conversations]
    for entry, (_, run) in zip(entries if words else (), found, strict=False):
        entry["match"] = (
            None
            if run is None
            else {
                "run": run,
                "snippet": snippet(searchable(await read_run(store, run, user)), words),
            }
        )
    last = conversations[-1] if len(found) > limit else None
    return {"sessions": entries, "next": f"{last.updated_at!r}_{last.id}" if last else None}


async def all_sessions(store: Store, user: str) -> list[SessionEntry]:
    page = await search_sessions(store, user, "", None, 1000)
    entries = page["sessions"]
    while page["next"]:
        page = await search_sessions(store, user, "", page["next"], 1000)
        entries += page["sessions"]
    return entries


async def rename(store: Store, user: str, session: str, title: str) -> SessionEntry:
    """That doesn't count as using it."""

    def step(scope: Scope) -> SessionEntry:
        if not scope.conversation.positions:
            raise Refused("not_found", "There is no such session.")
        scope.require("writer")
        members.set_title(scope, title)
        members.tell_everyone(scope)
        return _entry(scope.conversation, scope.user.key)

    return cast(SessionEntry, await store.change_session(user, session, step))


async def read_conversation(store: Store, user: str, session: str) -> Conversation | None:
    sql = "SELECT record FROM afterword_conversation WHERE id = $1"
    found = await store.database.fetch(sql, await find_conversation(store, user, session))
    return load_conversation(found[0][0]) if found else None


async def import_runs(
    store: Store, user: str, session: str, runs: Sequence[PastRun]
) -> tuple[list[str], int]:
    """Adds them to the session's end, in the order of their dates. Gives their ids, and how many were new."""
    # An id follows from the key, so an import can be repeated at any later time.
    digests = {it.key: hashlib.blake2b(orjson.dumps([user, session, it.key]), digest_size=8) for it in runs}
    ids, imported = {key: store.run_id(user, digest.hexdigest()) for key, digest in digests.items()}, 0

    def step(some: list[PastRun], scope: Scope) -> int:
        scope.require("writer")
        new = [it for it in some if ids[it.key] not in scope.runs]
        quota.check_room(scope, sum(map(_size, new)))
        for past in new:
            told, draft = len(scope.events), Draft()
            run = scope.closed[ids[past.key]] = accepting.add_past_run(scope, ids[past.key], past, user)
            draft.add(run.id, scope.events[told:])
            scope.keep_draft(run, draft)
        return len(new)

    for some in _in_steps(sorted(runs, key=lambda it: it.created_at)):
        wants = Wants(runs=[ids[it.key] for it in some])
        imported += await store.change_session(user, session, partial(step, some), wants, name=user)
    return list(ids.values()), imported


def containing(text: str) -> str:
    """For `LIKE … ESCAPE '\\'`."""
    return "%" + re.sub(r"[%_\\]", r"\\\g<0>", text) + "%"


def _entry(conversation: Conversation, user: str) -> SessionEntry:
    return {
        "session": conversation.session,
        "title": conversation.title,
        "updated_at": conversation.updated_at,
        "role": conversation.role_of(user) or "reader",
    }


def _size(run: PastRun) -> int:
    return len(orjson.dumps([run.input, run.text]))


def _in_steps(runs: list[PastRun]) -> Iterator[list[PastRun]]:
    step, size = [], 0
    for run in runs:
        step.append(run)
        if (size := size + _size(run)) >= _STEP_BYTES or len(step) == _STEP_RUNS:
            yield step
            step, size = [], 0
    if step:
        yield step
