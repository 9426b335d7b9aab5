"""The session's saved state, as an attempt finds it.

An agent that starts from the top saves again what it had saved. So the journal keeps what a run's first save under a
name replaced, and a later attempt loads that. A save in or after a write stands, since the write does.
"""

import asyncio
import hashlib
from collections import defaultdict

from afterword.worker.attempt.host import Host
from afterword.worker.attempt.journal import Journal, enclosing

_FOUND = "found "


class SavedState:
    def __init__(self, host: Host, journal: Journal) -> None:
        self._host = host
        self._journal = journal
        self._instead: dict[str, bytes] = {
            note.removeprefix(_FOUND): json
            for note, json in journal.notes.items()
            if note.startswith(_FOUND) and json is not None
        }
        """What this attempt loads in place of what is stored."""
        self._tentative = set(self._instead)
        """The names whose saves a later attempt would not find."""
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def load(self, name: str) -> bytes:
        return self._instead.get(name) or await self._stored(name)

    async def save(self, name: str, json: bytes, *, stands: bool) -> None:
        async with self._turns[name]:
            if stands or self._journal.reached:
                await self._save_for_good(name, json)
            else:
                await self._save_tentatively(name, json)

    async def save_again(self, name: str, json: bytes) -> None:
        """For a step that had saved this, and is replayed."""
        async with self._turns[name]:
            if name in self._tentative:
                await self._save_tentatively(name, json)

    async def _save_for_good(self, name: str, json: bytes) -> None:
        await self._store(name, json)
        if name in self._tentative:
            self._tentative.remove(name)
            self._journal.note(_FOUND + name, None)
            await self._host.flush()
        for recording in enclosing():
            recording.saved.pop(name, None)

    async def _save_tentatively(self, name: str, json: bytes) -> None:
        if name not in self._tentative:
            self._journal.note(_FOUND + name, await self._stored(name))
            self._tentative.add(name)
        is_redone = name in self._instead and _fingerprint(name, json) in self._journal.notes
        if is_redone and _fingerprint(name, await self._stored(name)) not in self._journal.notes:
            self._instead[name] = json  # another run has saved since, on top of this very value
        else:
            await self._store(name, json)
            self._journal.keep(_fingerprint(name, json), True)
        for recording in enclosing():
            recording.saved[name] = json

    async def _store(self, name: str, json: bytes) -> None:
        await self._host.flush()  # a crash must not leave the new value without the journal's old one
        covers = list(self._journal.unsaved_writes)
        await self._host.save(name, json, covers)
        self._journal.unsaved_writes.difference_update(covers)
        self._instead.pop(name, None)

    async def _stored(self, name: str) -> bytes:
        return await self._host.load(name) or b"null"


def _fingerprint(name: str, json: bytes) -> str:
    return f"saved {hashlib.sha256(json).hexdigest()[:32]} {name}"
