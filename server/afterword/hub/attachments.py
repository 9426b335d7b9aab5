"""Attaching a user's files to a question."""

import asyncio
import base64
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote_to_bytes

from afterword.files.attachments import default_name, media_type_of, no_file_store
from afterword.core.errors import Refused
from afterword.core.runs.parts import FileEntry
from afterword.store.redis.store import Store

if TYPE_CHECKING:
    from afterword.archive.files import FileStore


def file_store(store: Store) -> "FileStore":
    if store.files is None:
        raise no_file_store()
    return store.files


@asynccontextmanager
async def attaching(
    store: Store, user: str, session: str, ids: Sequence[str]
) -> AsyncIterator[list[FileEntry]]:
    """Around a submit. The files are kept before it, so that no crash leaves a run without them."""
    if not ids:
        yield []
        return
    files, ids = file_store(store), list(dict.fromkeys(ids))
    entries, use = await files.use(user, session, ids)
    try:
        yield entries
    except Refused as refusal:
        if refusal.code != "unavailable":  # then the run may exist after all
            with suppress(Refused):
                await files.take_back(user, ids, use)
        raise


async def store_data_url(store: Store, user: str, url: str, name: str | None = None) -> str | None:
    """Gives the id for a submit's `files`, the same one each time.

    None if it is another kind of URL, which is never fetched, or if there is no file store.
    """
    if store.files is None or url[:5].lower() != "data:":
        return None
    declared, content = await asyncio.to_thread(_decode, url)
    entry = await store.files.add(user, name or default_name(media_type_of("", declared)), declared, content)
    return entry["file"]


def _decode(url: str) -> tuple[str, bytes]:
    header, comma, data = url[5:].partition(",")
    try:
        if not comma:
            raise ValueError
        content = unquote_to_bytes(data)
        return header, base64.b64decode(content, validate=True) if header.endswith(";base64") else content
    except ValueError:
        raise Refused("bad_request", "An attachment's data URL can't be decoded.") from None
