"""Users' files. The database says which exist and where they are attached, and the file store has their bytes.

Bytes that no file has are listed as garbage until they are deleted, so a crash at any point leaves nothing behind.
"""

import asyncio
import hashlib
import secrets
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO

import msgpack
import orjson

from afterword.core.errors import Refused
from afterword.core.rules.records import Run, User
from afterword.core.runs.parts import FileEntry
from afterword.db.database import Connection, Row
from afterword.db.tables import storable
from afterword.files.attachments import Rendition, file_name, media_type_of, no_file_store
from afterword.files.blobs import Blobs, no_such_file
from afterword.store.alarm import each
from afterword.store.changes.rows import json_text
from afterword.store.changes.scope import Scope
from afterword.store.profiles import read_user
from afterword.store.store import Store

MAX_FILES_PER_USER = 20_000
ATTACHED = "afterword_attachment a JOIN afterword_file f ON f.user_key = a.user_key AND f.id = a.file"

_UPLOAD_TIME = 2 * 3600
_AT_ONCE = 500
# Each may hold hundreds of megabytes of pixels.
_RENDERERS = ThreadPoolExecutor(2)


def blobs_of(store: Store) -> Blobs:
    if store.blobs is None:
        raise no_file_store()
    return store.blobs


def check_size(store: Store, size: int) -> None:
    if size > store.config.max_file_bytes:
        raise Refused("too_large", f"A file may have {store.config.max_file_bytes} bytes at most.")


async def check_room(store: Store, user: str, size: int) -> None:
    check_size(store, size)
    _require_room(store, await read_user(store, user), size)


async def add(store: Store, user: str, name: str, media_type: str | None, content: bytes) -> FileEntry:
    """The same file gets the same id, so repeating this stores nothing twice."""
    name = file_name(name)
    media_type = media_type_of(name, media_type)
    digest = await asyncio.to_thread(_digest, orjson.dumps([user, name, media_type]), content)
    entry: FileEntry = {"file": f"f_{digest}", "name": name, "media_type": media_type, "size": len(content)}
    if not await _find(store, user, entry["file"]):
        await check_room(store, user, len(content))
        await _put(store, user, entry, content)
    return entry


async def add_stream(store: Store, user: str, name: str, media_type: str, content: IO[bytes]) -> FileEntry:
    size = content.seek(0, 2)
    content.seek(0)
    entry: FileEntry = {
        "file": f"f_{secrets.token_hex(16)}",
        "name": name,
        "media_type": media_type,
        "size": size,
    }
    await _put(store, user, entry, content)
    return entry


async def open_file(store: Store, user: str, file: str) -> tuple[FileEntry, AsyncIterator[bytes]]:
    """It is `not_found` unless it is the user's own, or attached to a conversation that they have."""
    if store.blobs is None or (found := await _find(store, user, file)) is None:
        raise no_such_file()
    return orjson.loads(found[1]), store.blobs.stream(found[0])


async def read(store: Store, user: str, file: str) -> bytes:
    return b"".join([chunk async for chunk in (await open_file(store, user, file))[1]])


async def rendition(store: Store, user: str, file: str) -> Rendition:
    """It is made once, since every later turn of the conversation shows the file again."""
    if (found := await _find(store, user, file)) is None:
        raise no_such_file()
    blobs, path = blobs_of(store), f"{found[0]}.shown"
    if kept := await blobs.get(path):
        return Rendition(*msgpack.unpackb(kept))
    content = await read(store, user, file)
    made = await asyncio.get_running_loop().run_in_executor(_RENDERERS, _render, content)

    async def keep() -> None:
        with suppress(Refused):  # a store that is full can still be read
            await blobs.put(path, msgpack.packb(made))
            if await _find(store, user, file) != found:  # erased meanwhile
                await blobs.delete(path)

    await asyncio.shield(keep())  # an erasure cancels the agent
    return made


async def describe_in(scope: Scope, files: Sequence[str]) -> list[FileEntry]:
    if not files:
        return []
    sql = (
        "SELECT id, json FROM afterword_file WHERE user_key = $1 AND id = ANY($2) "
        f"UNION ALL SELECT f.id, f.json FROM {ATTACHED} WHERE a.file = ANY($2) AND a.conversation = $3"
    )
    found = dict(
        await scope.fetch(sql, scope.user.key, [storable(it) for it in files], scope.conversation.id)
    )
    if not all(file in found for file in files):
        raise no_such_file()
    return [orjson.loads(found[file]) for file in dict.fromkeys(files)]


async def attach(scope: Scope, files: Sequence[str]) -> None:
    """Keeps these files until the conversation is erased."""
    if files:
        key = scope.user.key
        sql = (
            "UPDATE afterword_file SET unused_since = NULL WHERE user_key = $1 AND id = ANY($2) RETURNING id"
        )
        for (file,) in await scope.fetch(sql, key, list(files)):  # another member's is attached here already
            scope.transaction.writes.put(
                "attachment", conversation=scope.conversation.id, file=file, user_key=key
            )


async def attach_to_run(store: Store, run: str, user: str, file: str) -> None:
    """If the run has been erased meanwhile, the file goes too."""

    async def step(scope: Scope, _: Run) -> None:
        await describe_in(scope, [file])
        await attach(scope, [file])

    try:
        await store.change_run(run, store.user_key(user), step)
    except Refused as refusal:
        if refusal.code == "not_found":
            await _discard_unused(store, store.user_key(user), file)
            await purge(store)
        raise


def discard(scope: Scope, files: Sequence[Row]) -> None:
    """Each row has a file's user, id, path and JSON."""
    for key, id, path, json in files:
        user = scope.transaction.user(key)
        scope.transaction.writes.delete("file", key, id)
        scope.transaction.writes.put("garbage", path=path, due_at=0)
        user.files -= 1
        user.file_bytes -= orjson.loads(json)["size"]


async def purge(store: Store) -> None:
    """Deletes the garbage that is due."""
    sql = f"SELECT path FROM afterword_garbage WHERE due_at < $1 LIMIT {_AT_ONCE}"
    while store.blobs and (paths := [path for (path,) in await store.database.fetch(sql, store.now())]):
        await store.blobs.delete(*(f"{path}{ending}" for path in paths for ending in ("", ".shown")))
        await store.database.execute("DELETE FROM afterword_garbage WHERE path = ANY($1)", paths)


async def expire(store: Store) -> None:
    """Erases the uploads that nobody attached in time."""
    sql = f"SELECT user_key, id FROM afterword_file WHERE unused_since < $1 LIMIT {_AT_ONCE}"
    while found := await store.database.fetch(sql, store.now() - store.config.upload_ttl):
        await each(*(_discard_unused(store, *row) for row in found))
    await purge(store)


async def _discard_unused(store: Store, owner: str, file: str) -> None:
    async def step(scope: Scope) -> None:
        sql = "SELECT user_key, id, path, json FROM afterword_file WHERE user_key = $1 AND id = $2"
        discard(scope, await scope.fetch(f"{sql} AND unused_since IS NOT NULL", owner, file))

    await store.change(owner, step)


async def _put(store: Store, user: str, entry: FileEntry, content: bytes | IO[bytes]) -> None:
    blobs, path, began_at = blobs_of(store), f"files/{secrets.token_hex(16)}", store.now()

    async def step(scope: Scope) -> None:
        if (scope.user.erased_at or 0) > began_at:
            raise Refused("conflict", "The user was erased during the upload.")
        writes, key = scope.transaction.writes, (scope.user.key, entry["file"])
        if await scope.fetch("SELECT 1 FROM afterword_file WHERE user_key = $1 AND id = $2", *key):
            return writes.put("garbage", path=path, due_at=0)
        _require_room(store, scope.user, entry["size"])
        scope.user.files += 1
        scope.user.file_bytes += entry["size"]
        writes.put(
            "file", user_key=key[0], id=key[1], path=path, unused_since=scope.now, json=json_text(entry)
        )
        return writes.delete("garbage", path)

    async def list_as_garbage(connection: Connection) -> None:
        await connection.fetch("INSERT INTO afterword_garbage VALUES ($1, $2)", path, began_at + _UPLOAD_TIME)

    await store.database.write(list_as_garbage)
    await blobs.put(path, content)
    try:
        await store.change(store.user_key(user), step, name=user)
    except Refused as refusal:
        if not refusal.retry:
            await blobs.delete(path)
        raise


def _require_room(store: Store, user: User, size: int) -> None:
    if user.file_bytes + size > store.config.max_user_bytes or user.files >= MAX_FILES_PER_USER:
        raise Refused(
            "too_large",
            f"This user's storage for files is full: it takes {store.config.max_user_bytes} bytes, in "
            f"{MAX_FILES_PER_USER} files at most. Delete some conversations to make room.",
        )


async def _find(store: Store, user: str, file: str) -> tuple[str, str] | None:
    """Its path and its JSON."""
    sql = f"""SELECT path, json FROM afterword_file WHERE user_key = $1 AND id = $2
    UNION ALL SELECT f.path, f.json FROM {ATTACHED} JOIN afterword_conversation c ON c.id = a.conversation
    WHERE a.file = $2 AND (c.user_key = $1 OR EXISTS (
        SELECT 1 FROM afterword_member m WHERE m.conversation = c.id AND m.user_key = $1)) LIMIT 1"""
    found = await store.database.fetch(sql, store.user_key(user), storable(file))
    return (found[0][0], found[0][1]) if found else None


def _render(content: bytes) -> Rendition:
    from afterword.files.renditions import render  # slow to import, and only workers need it

    return render(content)


def _digest(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:32]
