"""A run's files: those that the user attached, and those that the agent hands back."""

import asyncio
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from afterword.core.runs.parts import FileEntry
from afterword.core.runs.transcript import Message, user_message
from afterword.core.wire.values import valid_text
from afterword.files.attachments import File, Rendition, content_parts
from afterword.store import files
from afterword.store.store import Store, patiently

Content = bytes | bytearray | memoryview | str | os.PathLike[str]


class RunFiles:
    """It waits out an outage of the file store: the run's deadline bounds that."""

    def __init__(self, store: Store, user: str, run: str) -> None:
        self._store, self._user, self._run = store, user, run

    def open(self, entries: Sequence[FileEntry]) -> list[File]:
        return [
            File(**it, _read=partial(self._read, it["file"]), _rendition=partial(self._rendition, it["file"]))
            for it in entries
        ]

    async def attach(self, name: str, content: Content, media_type: str | None) -> FileEntry:
        files.blobs_of(self._store)
        if isinstance(content, os.PathLike):
            files.check_size(self._store, (await asyncio.to_thread(Path(content).stat)).st_size)
            content = await asyncio.to_thread(Path(content).read_bytes)
        elif isinstance(content, str):
            content = valid_text(content).encode()
        elif not isinstance(content, bytes | bytearray | memoryview):
            raise TypeError(f"attach() takes bytes, text or a Path, not {type(content).__name__}.")
        # An erasure cancels the agent, and a file that was on its way must still be cleared away.
        return await patiently(lambda: asyncio.shield(self._keep(name, bytes(content), media_type)))

    async def questions(self, turns: Sequence[tuple[Any, Sequence[FileEntry]]]) -> list[list[Message]]:
        """Each turn's input and files as chat messages. One with no files is plain text."""
        parts = await content_parts([self.open(entries) for _, entries in turns])
        asked = []
        for (input, _), attached in zip(turns, parts, strict=True):
            messages = user_message(input)
            words = [{"type": "text", "text": message["content"]} for message in messages]
            asked.append([{"role": "user", "content": [*words, *attached]}] if attached else messages)
        return asked

    async def _keep(self, name: str, content: bytes, media_type: str | None) -> FileEntry:
        entry = await files.add(self._store, self._user, name, media_type, content)
        await files.attach_to_run(self._store, self._run, self._user, entry["file"])
        return entry

    async def _read(self, file: str) -> bytes:
        return await patiently(partial(files.read, self._store, self._user, file))

    async def _rendition(self, file: str) -> Rendition:
        return await patiently(partial(files.rendition, self._store, self._user, file))
