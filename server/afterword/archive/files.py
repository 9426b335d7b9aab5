"""Files in a folder or in S3. All that is known about a file lies beside it, so files need no database.

    users/USER/content/FILE            the bytes
    users/USER/about/FILE              its name, type and size; a file exists exactly while this does
    users/USER/shown/FILE              its rendition, once a model has been shown it
    users/USER/uses/FILE/SESSION.N     one for each time that it was attached
    new/USER/FILE                      written first; after UPLOAD_TTL, the file goes unless it has a use

USER and SESSION are digests, so no name that a user chose becomes a path.
"""

import asyncio
import hashlib
import re
import secrets
import time
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO

import msgpack
import orjson

from afterword.archive.attachments import Rendition, file_name, media_type_of
from afterword.archive.blobs import Blobs, no_such_file
from afterword.core.archive_config import ArchiveConfig
from afterword.core.errors import Refused
from afterword.core.runs.parts import FileEntry

MAX_FILES_PER_USER = 20_000
_FILE_ID = re.compile(r"f_[0-9a-f]{32}")
# Each may hold hundreds of megabytes of pixels.
_RENDERERS = ThreadPoolExecutor(2)


class FileStore:
    """Another user's file is `not_found`. A store that fails is `unavailable`."""

    def __init__(self, config: ArchiveConfig) -> None:
        self._config = config
        self._blobs = Blobs(config.files_url.get_secret_value() if config.files_url else None)

    @property
    def trouble(self) -> str | None:
        return self._blobs.trouble

    async def add(self, user: str, name: str, media_type: str | None, content: bytes) -> FileEntry:
        """The same file gets the same id, so repeating this stores nothing twice."""
        name = file_name(name)
        media_type = media_type_of(name, media_type)
        digest = await asyncio.to_thread(_digest, orjson.dumps([user, name, media_type]), content)
        entry: FileEntry = {
            "file": f"f_{digest}",
            "name": name,
            "media_type": media_type,
            "size": len(content),
        }
        if not await self._about(_digest_of(user), entry["file"]):
            await self.check_room(user, len(content))
            await self._put(user, entry, content)
        return entry

    async def add_stream(self, user: str, name: str, media_type: str, content: IO[bytes]) -> FileEntry:
        size = content.seek(0, 2)
        content.seek(0)
        entry: FileEntry = {
            "file": f"f_{secrets.token_hex(16)}",
            "name": name,
            "media_type": media_type,
            "size": size,
        }
        await self._put(user, entry, content)
        return entry

    def check_size(self, size: int) -> None:
        if size > self._config.max_file_bytes:
            raise Refused("too_large", f"A file may have {self._config.max_file_bytes} bytes at most.")

    async def check_room(self, user: str, size: int, count: int = 1) -> None:
        self.check_size(size)
        sizes = [it["size"] async for it in self._blobs.under(f"users/{_digest_of(user)}/content")]
        if sum(sizes) + size > self._config.max_user_bytes or len(sizes) + count > MAX_FILES_PER_USER:
            raise Refused(
                "too_large",
                f"This user's storage for files is full: it takes {self._config.max_user_bytes} bytes, in "
                f"{MAX_FILES_PER_USER} files at most. Delete some conversations to make room.",
            )

    async def describe(self, user: str, file: str) -> FileEntry:
        if entry := _FILE_ID.fullmatch(file) and await self._about(_digest_of(user), file):
            return entry
        raise no_such_file()

    async def read(self, user: str, file: str) -> bytes:
        return b"".join([chunk async for chunk in self.stream(user, file)])

    def stream(self, user: str, file: str) -> AsyncIterator[bytes]:
        return self._blobs.stream(f"users/{_digest_of(user)}/content/{file}")

    async def rendition(self, user: str, file: str) -> Rendition:
        """It is made once, since every later turn of the conversation shows the file again."""
        owner = _digest_of(user)
        if kept := await self._blobs.get(path := f"users/{owner}/shown/{file}"):
            return Rendition(*msgpack.unpackb(kept))
        content = await self.read(user, file)
        made = await asyncio.get_running_loop().run_in_executor(_RENDERERS, _render, content)

        async def keep() -> None:
            with suppress(Refused):  # a store that is full can still be read
                await self._blobs.put(path, msgpack.packb(made))
                if not await self._about(owner, file):  # erased meanwhile
                    await self._blobs.delete(path)

        await asyncio.shield(keep())  # an erasure cancels the agent
        return made

    async def use(self, user: str, session: str, files: Sequence[str]) -> tuple[list[FileEntry], str]:
        """Keeps these files until the session is erased. The second value is for `take_back`."""
        owner, use = _digest_of(user), f"{_digest_of(session)}.{secrets.token_hex(4)}"
        entries = [await self.describe(user, file) for file in files]
        for file in files:
            await self._blobs.put(f"users/{owner}/uses/{file}/{use}", b"")
        if not all([await self._about(owner, file) for file in files]):  # see `_drop_unless_used`
            await self.take_back(user, files, use)
            raise no_such_file()
        return entries, use

    async def take_back(self, user: str, files: Sequence[str], use: str) -> None:
        """The files were not attached after all, so they can expire again."""
        owner = _digest_of(user)
        for file in files:
            await self._blobs.put(f"new/{owner}/{file}", b"")
            await self._blobs.delete(f"users/{owner}/uses/{file}/{use}")

    async def erase_session(self, user: str, session: str, only: str | None = None) -> None:
        """Erases the files, or the one file, that no other session has."""
        owner, mine = _digest_of(user), _digest_of(session)
        uses = [it["path"] async for it in self._blobs.under(f"users/{owner}/uses/{only or ''}")]
        for path in uses:
            *_, file, use = path.split("/")
            if use.startswith(mine):
                await self._drop_unless_used(owner, file, besides=mine)
                await self._blobs.delete(path)

    async def erase_user(self, user: str) -> None:
        owner = _digest_of(user)
        # In this order, so that an upload or a rendition that is on its way notices.
        for prefix in (f"new/{owner}", f"users/{owner}/about", f"users/{owner}"):
            await self._blobs.delete(*[it["path"] async for it in self._blobs.under(prefix)])

    async def expire(self) -> None:
        """Erases the uploads that nobody attached in time."""
        before = time.time() - self._config.upload_ttl
        for path in [
            it["path"] async for it in self._blobs.under("new") if it["last_modified"].timestamp() < before
        ]:
            _, owner, file = path.split("/")
            await self._drop_unless_used(owner, file)
            await self._blobs.delete(path)

    async def _put(self, user: str, entry: FileEntry, content: bytes | IO[bytes]) -> None:
        owner, file = _digest_of(user), entry["file"]
        await self._blobs.put(f"new/{owner}/{file}", b"")
        await self._blobs.put(f"users/{owner}/content/{file}", content)
        await self._blobs.put(f"users/{owner}/about/{file}", orjson.dumps(entry))
        try:
            await self.check_room(user, 0, 0)  # again, for uploads side by side
            if await self._blobs.get(f"new/{owner}/{file}") is None:
                raise Refused("conflict", "The user was erased during the upload.")
        except Refused as refusal:
            if not refusal.retry:
                await self._drop_unless_used(owner, file)
            raise

    async def _drop_unless_used(self, owner: str, file: str, besides: str | None = None) -> None:
        """This hides the file and then looks for a use; `use` adds one and then looks for the file.

        So if the two meet, one of them notices.
        """

        async def is_used() -> bool:
            uses = [
                it["path"].rpartition("/")[2] async for it in self._blobs.under(f"users/{owner}/uses/{file}")
            ]
            return any(use.partition(".")[0] != besides for use in uses)

        if await is_used():
            return
        about = await self._blobs.get(path := f"users/{owner}/about/{file}")
        await self._blobs.delete(path)
        if about and await is_used():
            await self._blobs.put(path, about)
        else:
            await self._blobs.delete(
                f"users/{owner}/content/{file}", f"users/{owner}/shown/{file}", f"new/{owner}/{file}"
            )

    async def _about(self, owner: str, file: str) -> FileEntry | None:
        entry: FileEntry | None = orjson.loads(await self._blobs.get(f"users/{owner}/about/{file}") or "null")
        return entry


def _render(content: bytes) -> Rendition:
    from afterword.archive.renditions import render  # slow to import, and only workers need it

    return render(content)


def _digest_of(name: str) -> str:
    return _digest(name.encode())


def _digest(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:32]
