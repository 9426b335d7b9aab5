"""Reading runs: from the database, and what their writers have not saved yet from the log."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from afterword.core.errors import Refused
from afterword.core.rules.change import no_such_run
from afterword.core.rules.draft import Draft, as_shown
from afterword.core.rules.records import Lease, Run
from afterword.core.runs.fold import fold
from afterword.core.runs.run import RunObject, Snapshot
from afterword.db.database import Connection, Row
from afterword.db.tables import storable
from afterword.live.log import Entry, Head, Logs
from afterword.store.changes import rows
from afterword.store.store import Store

SNAPSHOT_RUNS = 50

_RUNS_AT_ONCE = 500
_MOST_UNENDED = 1000
# A page of very large runs has fewer of them.
_PAGE_BYTES, _SMALL_RUN = 8 * 1024 * 1024, 64 * 1024
_LAST_POSITION = 2**62
_WAITS_FOR_WRITERS = (0.05, 0.1, 0.2, 0.3, 0.3)
_SHARED = "SELECT conversation FROM afterword_member WHERE id = $1"
_WHOLE = """
SELECT id, -2, 0, record FROM afterword_run WHERE id = ANY($1) AND conversation IS NOT NULL
UNION ALL SELECT run, -1, 0, json FROM afterword_draft WHERE run = ANY($1)
UNION ALL SELECT run, version, batch, json FROM afterword_event WHERE run = ANY($1)
"""


@dataclass
class Stored:
    run: Run
    json: str | None = None
    events: list[tuple[tuple[int, int], str]] = field(default_factory=list)

    @property
    def lease(self) -> Lease | None:
        """Of a writer that goes to the log first."""
        return None if self.run.is_external else self.run.lease

    def add_unsaved(self, entries: Sequence[Entry]) -> None:
        for entry in unsaved(self.lease, entries) if self.lease else ():
            self.events.append(((entry.version, entry.batch), rows.json_text(entry.events())))

    def draft(self) -> Draft:
        draft = rows.load_draft(self.json)
        if self.events:
            draft.add(self.run.id, rows.load_events(self.events))
        return draft

    def shown(self, reader: str | None = None) -> RunObject:
        """To the user with that key, or else to its author."""
        folded = self.draft().run
        assert folded is not None
        return as_shown(self.run, folded, reader)


class _Page(NamedTuple):
    conversation: str
    version: int
    runs: list[Stored]
    has_more: bool


class Reading(NamedTuple):
    snapshot: Snapshot
    version: int
    conversation: str


async def read_stored(store: Store, run: str, user: str | None = None) -> Stored:
    """It is `not_found` unless the user has its conversation. With no user, anyone's is read."""
    for stored in _assemble(await store.database.fetch(_WHOLE, [storable(run)])):
        if user is None or await has_conversation(store, user, stored.run.session, stored.run.conversation):
            await _add_unsaved(store, [stored])
            return stored
    raise no_such_run()


async def read_run(store: Store, run: str, user: str | None) -> RunObject:
    return (await read_stored(store, run, user)).shown(user and store.user_key(user))


async def has_conversation(store: Store, user: str, session: str, id: str) -> bool:
    return id == store.conversation_id(user, session) or id == await find_conversation(store, user, session)


async def find_conversation(store: Store, user: str, session: str) -> str:
    """The id of what the user knows by that name: one that is shared with them, or else their own."""
    found = await store.database.fetch(_SHARED, own := store.conversation_id(user, session))
    return str(found[0][0]) if found else own


async def read_whole(connection: Connection, runs: list[str]) -> list[Stored]:
    """Oldest first."""
    return _assemble(await connection.fetch(_WHOLE, runs)) if runs else []


async def read_versions(
    store: Store, conversations: list[str], changed_after: int | None = None
) -> dict[str, int]:
    """Of these, where one that isn't stored has 0, and of all whose version is higher than `changed_after`.

    A membership has a version too, which sends those who follow the member's own conversation to look again.
    """
    found = await store.database.fetch(
        " UNION ALL ".join(
            f"SELECT id, version FROM afterword_{table} WHERE {wanted}"
            for table, column in (("conversation", "notable_version"), ("member", "version"))
            for wanted in ("id = ANY($1)", f"{column} > $2")
        ),
        conversations,
        _LAST_POSITION if changed_after is None else changed_after,
    )
    return dict.fromkeys(conversations, 0) | dict(found)


async def read_snapshot(
    store: Store, user: str, session: str, *, before: str | None = None, limit: int = SNAPSHOT_RUNS
) -> Snapshot:
    return (await take_snapshot(store, user, session, before=before, limit=limit)).snapshot


async def take_snapshot(
    store: Store, user: str, session: str, *, before: str | None = None, limit: int = SNAPSHOT_RUNS
) -> Reading:
    """The latest runs and the unended ones, or with `before` the runs before that one. Exact as of its `seq`.

    With no log to be had, it is of the database alone, under an epoch that no event continues.
    """
    own, waits = store.conversation_id(user, session), list(_WAITS_FOR_WRITERS)
    while True:
        page = await store.database.read(lambda connection: _read_page(connection, own, before, limit))
        id = page.conversation
        try:
            head = await agreed_head(store, id, page.version)
            if head.base > page.version and waits:  # it began again after the page was read
                del waits[0]
                continue
            if head.base > page.version:
                raise Refused("unavailable", "The log keeps beginning again.")
            if waits and _ask_writers_to_save(store, page.runs, head):
                await asyncio.sleep(waits.pop(0))
                continue
            entries = await recent_entries(store.logs, id, head, page.runs, page.version)
        except Refused:
            head, entries = Head(f"stored-{page.version}", page.version, 0, 0, 0), []
        runs = _merge(page, entries, store.user_key(user), with_new_runs=before is None)
        snapshot = Snapshot(
            type="snapshot",
            session=session,
            epoch=head.epoch,
            seq=head.seq,
            runs=runs,
            has_more=page.has_more,
        )
        return Reading(snapshot, head.version, id)


async def where_log_stands(store: Store, user: str, session: str) -> Head | None:
    """A cursor to read on from, if there is a log or the session is new."""
    with suppress(Refused):
        if store.logs:
            id = await find_conversation(store, user, session)
            return await store.logs.look(id) or await agreed_head(
                store, id, (await read_versions(store, [id]))[id]
            )
    return None


async def read_history(store: Store, user: str, session: str, run: str, limit: int | None) -> list[RunObject]:
    """The run's ancestors as that user sees them, oldest first: all of them, or the nearest `limit`."""
    found = await store.database.fetch(
        """WITH RECURSIVE branch AS (
            SELECT id, parent, bytes, 0 AS depth FROM afterword_run WHERE id = $1 AND conversation = $3
            UNION ALL SELECT r.id, r.parent, r.bytes, depth + 1 FROM branch JOIN afterword_run r ON r.id = branch.parent
            WHERE depth < $2
        ) SELECT id, bytes FROM branch ORDER BY depth DESC""",
        *(storable(run), 2**31 - 1 if limit is None else min(limit, 2**31 - 1)),
        await find_conversation(store, user, session),
    )
    if not found:
        raise no_such_run()
    return [run async for page in _in_pages(store, user, list(found[:-1])) for run in page]


async def read_all(store: Store, user: str, session: str) -> AsyncIterator[list[RunObject]]:
    """Every run, oldest first, a page at a time."""
    sql = "SELECT id, bytes FROM afterword_run WHERE conversation = $1 ORDER BY position"
    found = await store.database.fetch(sql, await find_conversation(store, user, session))
    async for page in _in_pages(store, user, list(found)):
        yield page


async def recent_entries(
    logs: Logs | None, conversation: str, head: Head, runs: Sequence[Stored], version: int
) -> list[Entry]:
    """Oldest first: all that the database lacked at that version, and a little more."""
    open_ends = {lease["token"]: lease for run in runs if (lease := run.lease)}
    entries, has_all_changes = list[Entry](), head.version <= version
    if logs and (open_ends or not has_all_changes):
        async with aclosing(logs.newest_first(conversation, head)) as older:
            async for entry in older:
                entries.append(entry)
                if not entry.batch:
                    has_all_changes = entry.version <= version
                    open_ends = {
                        token: it for token, it in open_ends.items() if it["version"] < entry.version
                    }
                elif entry.token in open_ends and entry.batch <= open_ends[entry.token]["saved"] + 1:
                    del open_ends[entry.token]
                if has_all_changes and not open_ends:
                    break
    return entries[::-1]


def unsaved(lease: Lease, entries: Sequence[Entry]) -> list[Entry]:
    """The writer's batches that follow its saved ones, without a gap."""
    own = [entry for entry in entries if entry.token == lease["token"] and entry.batch > lease["saved"]]
    return [entry for number, entry in enumerate(own, lease["saved"] + 1) if entry.batch == number]


async def agreed_head(store: Store, conversation: str, version: int) -> Head:
    """A log may be ahead of what was read a moment ago. One that is ahead of the database is of an erased past."""
    if store.logs is None:
        raise Refused("unavailable", "There is no log.")
    head = await store.logs.reach(conversation, version)
    if (
        head.version > version
        and (stored := (await read_versions(store, [conversation]))[conversation]) < head.version
    ):
        return await store.logs.begin_again(conversation, stored, head)
    return head


def _ask_writers_to_save(store: Store, runs: Sequence[Stored], head: Head) -> bool:
    """Those that may have shown words in an earlier log. Without them, a client's text would shrink for a moment."""
    behind = [(it.run, lease) for it in runs if (lease := it.lease) and lease["saved_at"] < head.base]
    for run, lease in behind:
        store.hints.send(f"worker:{lease['process']}", run.id)
    return bool(behind)


def _merge(page: _Page, entries: list[Entry], reader: str, *, with_new_runs: bool) -> list[RunObject]:
    """A run's own order is by version, so what followed the page's version comes after all the rest."""
    saved = {lease["token"]: lease["saved"] for it in page.runs if (lease := it.lease)}
    earlier = [entry for entry in entries if entry.version <= page.version]
    later = [
        it
        for it in entries
        if it.version > page.version and (not it.batch or it.batch > saved.get(it.token, 0))
    ]
    for stored in page.runs:
        stored.add_unsaved(earlier)
    runs = {stored.run.id: stored.shown(reader) for stored in page.runs}
    events = (event for entry in later for event in entry.events() if with_new_runs or event["run"] in runs)
    return list(fold(runs, (it for it in events if it.get("reader", reader) == reader)).values())


async def _add_unsaved(store: Store, runs: list[Stored]) -> None:
    if store.logs and (written := [it for it in runs if it.lease]):
        with suppress(Refused):
            if head := await store.logs.look(id := written[0].run.conversation):
                entries = await recent_entries(store.logs, id, head, written, head.version)
                for stored in written:
                    stored.add_unsaved(entries)


async def _read_page(connection: Connection, own: str, before: str | None, limit: int) -> _Page:
    [(conversation,)] = await connection.fetch(_SHARED, own) or [(own,)]
    upto = _LAST_POSITION
    if before is not None:
        sql = "SELECT position FROM afterword_run WHERE id = $1 AND conversation = $2"
        if not (named := await connection.fetch(sql, storable(before), conversation)):
            raise Refused("not_found", "`before` is not a run of this session.")
        upto = named[0][0]
    lists: dict[str, list[Row]] = defaultdict(list)
    for kind, *row in await connection.fetch(
        """SELECT 'version', id, 0, version FROM afterword_conversation WHERE id = $1
        UNION ALL SELECT 'unended', id, bytes, position FROM afterword_run WHERE unended_in = $1
        UNION ALL SELECT * FROM (SELECT 'latest', id, bytes, position FROM afterword_run
            WHERE conversation = $1 AND position < $2 ORDER BY position DESC LIMIT $3) AS latest""",
        *(conversation, upto, limit),
    ):
        lists[kind].append(row)
    ids, size = _fitting(sorted(lists["latest"], key=lambda row: -row[2])), 0
    for id, bytes, _ in (
        sorted(lists["unended"], key=lambda row: row[2])[:_MOST_UNENDED] if before is None else ()
    ):
        if id not in ids and (bytes <= _SMALL_RUN or size <= _PAGE_BYTES):
            ids[id], size = None, size + bytes
    total = max((row[2] for row in lists["latest"]), default=0)  # positions count from 1, with no gaps
    version = lists["version"][0][2] if lists["version"] else 0
    return _Page(conversation, version, await read_whole(connection, list(ids)), len(ids) < total)


async def _in_pages(store: Store, user: str, sizes: list[Row]) -> AsyncIterator[list[RunObject]]:
    start = 0
    while ids := _fitting(sizes[start : start + _RUNS_AT_ONCE]):
        start += len(ids)
        await _add_unsaved(store, page := _assemble(await store.database.fetch(_WHOLE, list(ids))))
        yield [stored.shown(store.user_key(user)) for stored in page]


def _fitting(sizes: Sequence[Row]) -> dict[str, None]:
    """Of ids and their sizes, those that make up one page. That is one at least."""
    ids, total = dict[str, None](), 0
    for id, size, *_ in sizes:
        ids[id] = None
        if (total := total + size) > _PAGE_BYTES:
            break
    return ids


def _assemble(found: Sequence[Row]) -> list[Stored]:
    runs = {id: Stored(rows.load_run(json)) for id, version, _, json in found if version == -2}
    for id, version, batch, json in found:
        if version == -1 and id in runs:
            runs[id].json = json
        elif version >= 0 and id in runs:
            runs[id].events.append(((version, batch), json))
    return sorted(runs.values(), key=lambda stored: stored.run.position)
