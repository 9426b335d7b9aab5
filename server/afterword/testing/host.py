"""An attempt's world in a unit test: the real store, but for what the test hands in as plain values."""

import asyncio
import time
from collections.abc import Callable, MutableMapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import orjson

from afterword.core.rules import questions
from afterword.core.runs.events import Event
from afterword.core.runs.fold import fold
from afterword.core.runs.journal import Asked, Start
from afterword.core.runs.parts import FileEntry, Part
from afterword.core.runs.run import RunObject
from afterword.core.wire.codec import as_answer
from afterword.producer.writer import Writer
from afterword.store.journal import CACHED_BYTES, Cached
from afterword.store.reading import read_run
from afterword.store.store import Store
from afterword.testing.person import Person
from afterword.worker.attempt.host import Host, Reply
from afterword.worker.files import Content, RunFiles
from afterword.worker.places import Places


@dataclass
class World:
    history: Sequence[RunObject]
    state: MutableMapping[str, Any]
    cache: MutableMapping[str, Any]
    attached: MutableMapping[str, bytes]
    signals: list[tuple[str, Any]]
    person: Person
    run: RunObject
    """As a client would have it at this instant."""
    asked: Asked | None = None
    on_change: Callable[[], None] | None = None

    async def answer(self, store: Store, owner: str) -> None:
        """With no answer, the question times out at once. So does a sleep."""
        asked = self.asked
        assert asked is not None
        if asked.browser and (made := await self.person.run_tool(asked)):
            await store.change_run(
                self.run["id"], owner, lambda scope, run: questions.answer(scope, run, asked.question, *made)
            )
            return
        reply = Reply(False) if asked.browser or asked.sleep else await self.person.answer(asked)
        json = as_answer(reply.value) if reply.answered else None
        await store.change_run(self.run["id"], owner, lambda scope, run: questions.close(scope, run, json))


class TestHost(Host):
    __test__ = False

    def __init__(self, world: World, store: Store, start: Start, writer: Writer, places: Places) -> None:
        super().__init__(store, start, writer, places)
        self.sink, self.files = self, _Files(store, start, world.attached)
        self._world = world

    def add_text(self, text: str) -> None:
        self._writer.add_text(text)
        self._show([{"type": "draft.delta", "text": text}])

    def add_reasoning(self, text: str) -> None:
        self._writer.add_reasoning(text)
        self._show([{"type": "reasoning.delta", "text": text}])

    def add_event(self, event: Event) -> None:
        self._writer.add_event(event)
        if event["type"] == "signal":
            self._world.signals.append((event["name"], event["value"]))
        self._show([event])

    def set_summary(self, text: str) -> None:
        self._writer.set_summary(text)

    def revise(self, events: list[Event], longer: list[Part] | None) -> None:
        super().revise(events, longer)
        self._show(events)

    async def history(self, limit: int | None) -> list[RunObject]:
        return deepcopy(list(self._world.history[-limit:] if limit else self._world.history))

    async def save(self, name: str, json: bytes, covers: list[str]) -> None:
        await asyncio.shield(self._save(name, json, covers))

    async def load(self, name: str) -> bytes | None:
        return orjson.dumps(self._world.state[name]) if name in self._world.state else None

    async def ask(self, asked: Asked, timeout: float, by_link: bool) -> None:
        self._world.asked = asked
        await super().ask(asked, timeout, by_link)
        await self._read_again()

    async def wait_for_answer(self, asked: Asked, will_park: bool) -> Reply:
        """A run that can park does, so that a test of a durable agent goes through the replay."""
        if will_park:
            await asyncio.Future()
        await self._world.answer(self._store, self._owner)
        await self._read_again()
        return await super().wait_for_answer(asked, will_park)

    async def confirm_write(self, key: str, json: bytes, output: Any, elapsed: float | None) -> None:
        await super().confirm_write(key, json, output, elapsed)
        await self._read_again()

    async def remember(self, name: str, json: bytes) -> None:
        self._world.cache[name] = json if len(json) <= CACHED_BYTES else None, time.time()

    async def recall(self, name: str) -> Cached | None:
        json, at = self._world.cache.get(name, (None, 0))
        return None if json is None else Cached(json, time.time() - at)

    async def _save(self, name: str, json: bytes, covers: list[str]) -> None:
        await super().save(name, json, covers)
        self._world.state[name] = orjson.loads(json)

    def _show(self, events: list[Event]) -> None:
        if (world := self._world).on_change:
            stamped: Any = [{**deepcopy(event), "run": self._run, "at": time.time()} for event in events]
            world.run = fold({self._run: world.run}, stamped)[self._run]
            world.on_change()

    async def _read_again(self) -> None:
        while self._world.on_change and not self._writer.is_closed:
            added = self._writer.added
            await self.flush()
            if added == self._writer.added and not self._writer.has_output:
                self._world.run = await read_run(self._store, self._run, None)
                return self._world.on_change()
        return None


class _Files(RunFiles):
    def __init__(self, store: Store, start: Start, attached: MutableMapping[str, bytes]) -> None:
        super().__init__(store, start.user, start.run)
        self._attached = attached

    async def attach(self, name: str, content: Content, media_type: str | None) -> FileEntry:
        entry = await super().attach(name, content, media_type)
        self._attached[entry["name"]] = await self._read(entry["file"])
        return entry
