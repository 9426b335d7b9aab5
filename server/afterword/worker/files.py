"""A run's files: those that the user attached, and those that the agent hands back."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from afterword.files.attachments import File, Rendition, content_parts, no_file_store
from afterword.core.runs.parts import FileEntry
from afterword.core.runs.transcript import Message, user_message
from afterword.core.wire.values import valid_text
from afterword.store.redis.store import Store, patiently
from afterword.store.runs.lifecycle import Start

if TYPE_CHECKING:
    from afterword.archive.files import FileStore

Content = bytes | bytearray | memoryview | str | os.PathLike[str]


class RunFiles:
    """It waits out an outage of the file store: the run's deadline bounds that."""

    def __init__(
        self, files: "FileStore | None", user: str, session: str, is_erased: Callable[[], Awaitable[bool]]
    ) -> None:
        self._files = files
        self._user, self._session = user, session
        self._is_erased = is_erased

    def open(self, entries: Sequence[FileEntry]) -> list[File]:
        return [
            File(**it, _read=partial(self._read, it["file"]), _rendition=partial(self._rendition, it["file"]))
            for it in entries
        ]

    async def attach(self, name: str, content: Content, media_type: str | None) -> FileEntry:
        files = self._store()
        if isinstance(content, os.PathLike):
            files.check_size((await asyncio.to_thread(Path(content).stat)).st_size)
            content = await asyncio.to_thread(Path(content).read_bytes)
        elif isinstance(content, str):
            content = valid_text(content).encode()
        elif not isinstance(content, bytes | bytearray | memoryview):
            raise TypeError(f"attach() takes bytes, text or a Path, not {type(content).__name__}.")
        # An erasure cancels the agent, and a file that was on its way must still be cleared away.
        return await patiently(lambda: asyncio.shield(self._keep(files, name, bytes(content), media_type)))

    async def questions(self, turns: Sequence[tuple[Any, Sequence[FileEntry]]]) -> list[list[Message]]:
        """Each turn's input and files as chat messages. One with no files is plain text."""
        parts = await content_parts([self.open(entries) for _, entries in turns])
        asked = []
        for (input, _), attached in zip(turns, parts, strict=True):
            messages = user_message(input)
            words = [{"type": "text", "text": message["content"]} for message in messages]
            asked.append([{"role": "user", "content": [*words, *attached]}] if attached else messages)
        return asked

    async def _keep(self, files: "FileStore", name: str, content: bytes, media_type: str | None) -> FileEntry:
        entry = await files.add(self._user, name, media_type, content)
        await files.use(self._user, self._session, [entry["file"]])
        if await self._is_erased():
            await files.erase_session(self._user, self._session, only=entry["file"])
        return entry

    async def _read(self, file: str) -> bytes:
        return await patiently(partial(self._store().read, self._user, file))

    async def _rendition(self, file: str) -> Rendition:
        return await patiently(partial(self._store().rendition, self._user, file))

    def _store(self) -> "FileStore":
        if self._files is None:
            raise no_file_store()
        return self._files


def files_in_store(store: Store, start: Start) -> RunFiles:
    async def is_erased() -> bool:
        async with store.redis(store.keys.partition_of_run(start.run)) as redis:
            return not await redis.exists(store.keys.run(start.run))

    return RunFiles(store.files, start.user, start.session, is_erased)
