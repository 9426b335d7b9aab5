"""An attempt's view of the store. It waits out an outage: the run's deadline bounds that."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

import orjson

from afterword.core.errors import Refused
from afterword.core.rules.output import Notes
from afterword.core.runs.events import Event
from afterword.core.runs.journal import Asked, Start, Write
from afterword.core.runs.parts import Part
from afterword.core.runs.raised import Raised
from afterword.core.runs.run import RunObject
from afterword.core.wire.requests import Named, ScheduleBody, validate
from afterword.producer.emitter import Sink
from afterword.producer.writer import Writer
from afterword.store import journal, schedules
from afterword.store.journal import Cached, LeaseGone
from afterword.store.reading import read_history
from afterword.store.store import Store, patiently
from afterword.worker.files import RunFiles
from afterword.worker.places import Places

T = TypeVar("T")

_ASKS_FOR_ROOM_EVERY = 0.25


class Reply(NamedTuple):
    answered: bool
    value: Any = None
    remaining: float | None = None
    """Of the budget, by the store's clock."""


class Confirmer:
    def __init__(self, store: Store, run: str, owner: str) -> None:
        self._store, self._run, self._owner = store, run, owner

    async def confirm_write(self, key: str, json: bytes, output: Any, elapsed: float | None) -> None:
        """Records the result and ends the call as `ok`, in one step. Works after the run's end too."""
        await patiently(
            partial(journal.confirm_write, self._store, self._run, self._owner, key, json, output, elapsed)
        )


class Host(Confirmer):
    """Whatever it stores comes after all output so far. Once the attempt is over, a step cancels its caller."""

    def __init__(self, store: Store, start: Start, writer: Writer, places: Places) -> None:
        super().__init__(store, start.run, writer.hold.owner)
        self.sink: Sink = writer
        self.files = RunFiles(store, start.user, start.run)
        self._start, self._writer, self._places = start, writer, places
        self._held, self._is_resting = (store, writer.hold), False

    async def flush(self) -> None:
        await self._writer.flush()

    async def keep_pace(self) -> None:
        """Waits while too much output is on its way."""
        if self._writer.is_behind:
            await self._writer.flush()

    def revise(self, events: list[Event], longer: list[Part] | None) -> None:
        """Logs the events in one step. `longer` is what they replace, if that had more text."""
        self._writer.add_together(events, Notes(replaced=longer) if longer else None)

    def add_record(self, number: int, record: bytes) -> None:
        self._writer.add_together([], Notes(records={number: record}), len(record))
        self._writer.hurry()

    def note_exception(self, call: str, exception: Raised) -> None:
        self._writer.add_together([], Notes(exceptions={call: exception}))

    def drop_records(self, numbers: Iterable[int]) -> None:
        self._writer.add_together([], Notes(records=dict.fromkeys(numbers)))

    async def history(self, limit: int | None) -> list[RunObject]:
        it = self._start
        return await patiently(partial(read_history, self._store, it.user, it.session, it.run, limit))

    async def save(self, name: str, json: bytes, covers: list[str]) -> None:
        await self._fenced(partial(journal.save_state, *self._held, name, json, covers))

    async def load(self, name: str) -> bytes | None:
        return await patiently(partial(journal.load_state, self._store, self._writer.hold.conversation, name))

    async def read_messages(self, after: int, upto: int | None) -> list[Any]:
        return await self._fenced(partial(journal.read_messages, *self._held, after, upto))

    async def ask(self, asked: Asked, timeout: float, by_link: bool) -> None:
        """Opens the question, unless an earlier attempt has."""
        await self.flush()
        self._is_resting = await self._fenced(partial(journal.ask, *self._held, asked, timeout, by_link))

    async def wait_for_answer(self, asked: Asked, will_park: bool) -> Reply:
        with self._places.vacated():
            answer = await self._writer.wait_for_answer(asked.question)
            while self._is_resting and not await self._fenced(partial(journal.resume, *self._held)):
                await asyncio.sleep(_ASKS_FOR_ROOM_EVERY)
                answer = answer._replace(remaining=answer.remaining - _ASKS_FOR_ROOM_EVERY)
        return Reply(answer.json is not None, orjson.loads(answer.json or "null"), answer.remaining)

    async def withdraw(self, question: str) -> None:
        with suppress(Refused, LeaseGone):
            await patiently(partial(journal.withdraw, *self._held, question))

    async def schedule(self, name: str, wish: dict[str, Any] | None) -> Any:
        """For the run's user, agent and session, with its context. With no `wish`, it removes the schedule."""
        store, start = self._store, self._start
        if wish is None:
            return await patiently(partial(schedules.remove, store, start.user, name))
        own = {"session": start.session, "locale": start.locale, "context": start.request["context"]}
        body = validate(ScheduleBody, wish | own)
        validate(Named, {"name": name})
        how = {"sets_context": True, "by_tick": start.request.get("via") == "schedule"}
        return await patiently(partial(schedules.put, store, start.user, name, body, **how))

    async def remember(self, name: str, json: bytes) -> None:
        await journal.remember(*self._held, name, json)

    async def recall(self, name: str) -> Cached | None:
        return await journal.recall(*self._held, name)

    async def begin_write(self, write: Write) -> bool:
        """False if this attempt is over, and must not execute it."""
        with suppress(LeaseGone):
            if await self._writer.flush():
                await patiently(partial(journal.begin_write, *self._held, write))
                return True
        return False

    async def drop_write(self, key: str) -> None:
        """It certainly had no effect, so it may be tried again."""
        await self.flush()
        with suppress(LeaseGone):
            await patiently(partial(journal.drop_write, *self._held, key))

    async def confirm_write(self, key: str, json: bytes, output: Any, elapsed: float | None) -> None:
        await self.flush()
        await super().confirm_write(key, json, output, elapsed)

    async def _fenced(self, step: Callable[[], Awaitable[T]]) -> T:
        try:
            return await patiently(step)
        except LeaseGone:  # its writer is about to learn why, and the agent is canceled then
            await patiently(self._writer.look)
            await asyncio.sleep(0.1)
            raise asyncio.CancelledError from None
