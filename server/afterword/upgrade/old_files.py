"""Format 2 kept all that it knew of a file beside it. The bytes stay where they are.

    users/USER/content/FILE            the bytes
    users/USER/about/FILE              its name, type and size
    users/USER/uses/FILE/SESSION.N     one for each time that it was attached
    new/USER/FILE                      while it could still expire

USER and SESSION are digests of their names.
"""

import hashlib
from collections import defaultdict
from functools import partial

import orjson

from afterword.files.blobs import Blobs
from afterword.store.changes.rows import load_conversation
from afterword.store.changes.scope import Scope
from afterword.store.store import Store

_FILES_AT_ONCE = 200


async def import_files(store: Store, blobs: Blobs) -> int:
    """Gives their number. It can be repeated, also while other processes serve."""
    contents, uses, notes = defaultdict[str, list[str]](list), defaultdict[str, set[str]](set), []
    async for found in blobs.under("users"):
        _, owner, kind, file, *rest = found["path"].split("/")
        if kind == "content":
            contents[owner].append(file)
        else:
            notes.append(found["path"])
            uses[f"{owner}/{file}"].update(use.partition(".")[0] for use in rest)

    async def add(owner: str, files: dict[str, bytes | None], scope: Scope) -> None:
        key, writes = scope.user.key, scope.transaction.writes
        found = await scope.fetch("SELECT record FROM afterword_conversation WHERE user_key = $1", key)
        conversations = {_digest(it.session): it.id for it in (load_conversation(json) for (json,) in found)}
        sql = "SELECT id FROM afterword_file WHERE user_key = $1 AND id = ANY($2)"
        known = {id for (id,) in await scope.fetch(sql, key, list(files))}
        for file, about in ((file, about) for file, about in files.items() if file not in known):
            path = f"users/{owner}/content/{file}"
            if about is None or scope.user.erased_at:
                writes.put("garbage", path=path, due_at=0)
                continue
            used_in = [conversations[it] for it in uses[f"{owner}/{file}"] if it in conversations]
            writes.put(
                "file",
                user_key=key,
                id=file,
                path=path,
                unused_since=None if used_in else scope.now,
                json=about.decode(),
            )
            for conversation in used_in:
                writes.put("attachment", conversation=conversation, file=file, user_key=key)
            scope.user.files += 1
            scope.user.file_bytes += orjson.loads(about)["size"]

    for owner, ids in contents.items():
        for start in range(0, len(ids), _FILES_AT_ONCE):
            files = {
                id: await blobs.get(f"users/{owner}/about/{id}") for id in ids[start : start + _FILES_AT_ONCE]
            }
            await store.change(store.key_of_digest(owner), partial(add, owner, files))
    await blobs.delete(*notes, *[found["path"] async for found in blobs.under("new")])
    return sum(map(len, contents.values()))


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
