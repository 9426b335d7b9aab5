"""The routes for uploading and downloading files."""

import asyncio
import re
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import IO
from urllib.parse import quote

from aiohttp import web
from pydantic import BaseModel

from afterword.core.errors import Refused
from afterword.core.limits import MIB
from afterword.core.runs.parts import FileEntry
from afterword.files.attachments import UNKNOWN_TYPE, file_name, media_type_of
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.http.streaming import send_stream
from afterword.hub.hub import Hub
from afterword.store import files

_UPLOADS_PER_USER = 32
# What curl and HTML forms say of any body.
_SAYS_NOTHING = "application/x-www-form-urlencoded"
# A page may turn a download into a blob: URL, which has the page's origin and none of these headers. So a file
# keeps its type only if no browser runs scripts in that type.
_INERT_TYPE = re.compile(
    r"image/(png|jpeg|gif|webp|avif|heic)|text/(plain|csv|markdown)|application/(pdf|json|zip)"
    r"|(audio|video)/(mpeg|mp4|ogg|wav|webm)"
)
_NOT_A_PAGE = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "Cache-Control": "no-store",
}
_uploading: Counter[str] = Counter()
routes = Routes()


class Upload(BaseModel):
    name: str


@routes("POST", "/v1/files", takes=UNKNOWN_TYPE)
async def upload_file(request: web.Request, hub: Hub, caller: Caller, query: Upload) -> FileEntry:
    """Stores the body as a file of the request's Content-Type. It expires unless a submit's `files` names it."""
    files.blobs_of(hub.store)
    name = file_name(query.name)
    declared = request.headers.get("Content-Type", "").lower()
    if declared.startswith("multipart/form-data"):
        raise Refused("bad_request", "Send the file itself as the body, and not a form.")
    media_type = media_type_of(name, None if declared.startswith(_SAYS_NOTHING) else declared)
    # By way of the disk, so that a slow or broken upload leaves nothing half done in the store.
    with _counting(caller.user), tempfile.TemporaryFile() as spool:
        await files.check_room(hub.store, caller.user, request.content_length or 0)
        async for chunk in _body(request, hub.config.stall_timeout):
            files.check_size(hub.store, spool.tell() + len(chunk))
            await _write(spool, chunk)
        return await files.add_stream(hub.store, caller.user, name, media_type, spool)


@routes("GET", "/v1/files/{file}", replies={200: "*/*"})
async def download_file(request: web.Request, hub: Hub, caller: Caller, file: str) -> web.StreamResponse:
    """The file's bytes, as a download."""
    entry, content = await files.open_file(hub.store, caller.user, file)
    headers = {
        **_NOT_A_PAGE,
        "Content-Type": entry["media_type"] if _INERT_TYPE.fullmatch(entry["media_type"]) else UNKNOWN_TYPE,
        "Content-Length": str(entry["size"]),
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(entry['name'], safe='')}",
    }
    return await send_stream(request, headers, content, hub.config.stall_timeout)


@contextmanager
def _counting(user: str) -> Iterator[None]:
    if _uploading[user] >= _UPLOADS_PER_USER:
        raise Refused("rate_limited", f"This user already has {_UPLOADS_PER_USER} uploads on this hub.")
    _uploading[user] += 1
    try:
        yield
    finally:
        _uploading[user] -= 1
        if not _uploading[user]:
            del _uploading[user]


async def _body(request: web.Request, patience: float) -> AsyncIterator[bytes]:
    async def read() -> bytes:
        async with asyncio.timeout(patience):
            return await request.content.read(MIB)

    try:
        while chunk := await read():
            yield chunk
    except (web.RequestPayloadError, TimeoutError):
        raise Refused("bad_request", "The body is cut short or wrongly encoded.") from None


async def _write(spool: IO[bytes], chunk: bytes) -> None:
    try:
        await asyncio.to_thread(spool.write, chunk)
    except OSError:
        raise Refused("unavailable", "The hub's temporary folder is full.") from None
