"""One attempt's output on its way to clients and to the database.

A writer that has a pen puts each batch in the log at once, and saves what it has logged every few seconds. So text
streams while the database is down. Without a pen, it saves first, and the log gets the events with that change. So
nothing is lost while Redis is down. Such a save gives it a pen again as soon as the log hears of it.
"""

import asyncio
import math
import random
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, get_args

import orjson

from afterword.core.errors import Refused
from afterword.core.rules.change import Change
from afterword.core.rules.output import Notes
from afterword.core.rules.records import Run
from afterword.core.runs.events import DELTA_CHARS
from afterword.core.runs.journal import Start
from afterword.live.log import UNKNOWN_EPOCH
from afterword.live.pen import Pen, Pens, Written
from afterword.producer.buffer import BATCH_BYTES, Batch, Buffer, Delta
from afterword.store import attempts
from afterword.store.attempts import Answer, Held, Logged, Save, Stopped, Version
from afterword.store.store import Store, patiently

SAVE_EVERY = 3.0

_SAVE_WITHOUT_PEN_EVERY = 0.25
_BATCHES_PER_SAVE = 8


class Ticks(Protocol):
    pens: Pens | None

    @property
    def saving_together(self) -> float:
        """Saves that come due within this time share a transaction."""

    def at_next_tick(self, writer: "Writer") -> None: ...

    def at_once(self, writer: "Writer") -> None: ...


class Writer(Buffer):
    # Python is slow to find the attributes of an object that has over thirty in a dict.
    __slots__ = (
        *("hold", "stopped", "question", "_loop", "_answer", "_store", "_ticks", "_pen", "_awaits_pen"),
        *("_batches", "_sending", "_logged", "_unlogged", "_relies_on", "_taken", "_being_saved", "_saved"),
        *("_due", "_due_at", "_alarm", "_saved_at", "_wrote_at", "_saved_wrote_at", "_quiet_for"),
        *("_flushes", "_ending", "_saver", "_openings"),
    )

    def __init__(self, store: Store, ticks: Ticks, start: Start, held: Held, version: Version) -> None:
        super().__init__(start.run, start.session, store.now, store.config.max_unconfirmed_bytes)
        self._loop = asyncio.get_running_loop()
        self.hold = held
        self.stopped: asyncio.Future[Stopped] = self._loop.create_future()
        self.question: str | None = None
        """The one whose answer it waits for."""
        self._answer: asyncio.Future[Answer] | None = None
        self._store, self._ticks = store, ticks

        self._pen: Pen | None = None
        self._awaits_pen = True
        self._batches = 0
        self._openings = {kind: orjson.dumps(self._delta(kind, ""))[1:-3] for kind in get_args(Delta)}
        """A delta's body, up to its text."""
        self._sending: Batch | tuple[Delta, str, bytes] | None = None
        self._logged: list[Batch] = []
        self._unlogged: list[Batch] = []
        self._relies_on = ""
        self._taken = self._being_saved = self._saved = 0
        """How far along `added` it has got."""

        self._due = asyncio.Event()
        self._due_at = math.inf
        self._alarm: asyncio.TimerHandle | None = None
        self._saved_at = -math.inf
        self._wrote_at = self._saved_wrote_at = self._loop.time()
        # Hubs tell a silent run by its saves, so they must hear of its words before they reassure its user.
        self._quiet_for = start.reassure_after and start.reassure_after - min(1, start.reassure_after / 2)
        self._flushes: deque[tuple[int, asyncio.Future[None]]] = deque()
        self._ending: Callable[[Change, Run], None] | None = None
        self._saver = asyncio.create_task(self._keep_saving(version), name=f"saving {start.run}")

    @property
    def is_behind(self) -> bool:
        """Whoever can wait should `flush` before adding more."""
        return self.held > min(self._max_held // 2, 8 * BATCH_BYTES)

    async def flush(self) -> bool:
        """Waits until the database has all that was added so far. False if the attempt is over."""
        self.seal()
        if not self.stopped.done() and self._saved < self.added:
            self._flushes.append((self.added, flushed := self._loop.create_future()))
            self._advance()
            await flushed
        return not self.stopped.done()

    async def end(self, how: Callable[[Change, Run], None]) -> None:
        """Saves the rest, and in the same change ends the attempt, unless someone else has."""
        self._ending = how
        self._advance()
        await self._saver

    def abandon(self) -> None:
        self.close()
        self._saver.cancel()
        if self._alarm:
            self._alarm.cancel()

    def close(self, why: Stopped | None = None) -> None:
        super().close()
        if not self.stopped.done():
            self.stopped.set_result(why or Stopped())
        self._resolve_flushes(self.added)

    async def wait_for_answer(self, question: str) -> Answer:
        self.question, self._answer = question, self._loop.create_future()
        try:
            await patiently(self.look)  # it may be closed already
            return await self._answer
        finally:
            self.question = None

    async def look(self) -> bool:
        """Asks the database whether the attempt is over or its question closed. False if neither."""
        question, answer = self.question, self._answer
        found = await attempts.check(self._store, self.hold, question)
        if isinstance(found, Stopped):
            self.close(found)
        elif found and answer and not answer.done():
            answer.set_result(found)
        return found is not None

    def hurry(self) -> None:
        self._at_once()

    def save_now(self) -> None:
        self._save_by(0)

    def send(self, now: float) -> None:
        """At a tick. Nearly every one finds words alone, which need no batch of their own."""
        if self._pen is None or self._sending:
            return self._advance()
        if self._words and not self._queue and self.held < self._max_held and not self.is_closed:
            text = "".join(self._words)
            body = b"%b%b}" % (self._openings[self._kind], orjson.dumps(text))
            self._words.clear()
            self._sending, self._chars, self._wrote_at = (self._kind, text, body), 0, now
            self._taken = self.added = self.added + 1
            self._batches += 1
            self.held += len(body)
            return self._pen.write(self._batches, [body])
        if not (batch := self._next_batch()):
            return self._advance()
        self._sending = batch
        return self._pen.write(batch.number, batch.bodies) if batch.bodies else self._on_written("ok")

    def _at_next_tick(self) -> None:
        self._ticks.at_next_tick(self)

    def _at_once(self) -> None:
        self._ticks.at_once(self)

    def _next_batch(self) -> Batch | None:
        if batch := self.take():
            self._batches += bool(batch.bodies)
            batch.number, self._taken = self._batches, batch.upto
            self._wrote_at = self._loop.time() if batch.bodies else self._wrote_at
        return batch

    def _on_written(self, outcome: Written) -> None:
        batch, self._sending = self._sending, None
        assert batch and self._pen
        if isinstance(batch, tuple):
            kind, text, body = batch
            last = self._logged[-1] if self._logged and outcome == "ok" else None
            if (
                last
                and last.words == kind
                and last.version == self._pen.version
                and (size := last.size + len(body)) <= DELTA_CHARS
            ):
                delta: Any = last.events[0]
                delta["text"] += text
                last.size, last.upto, last.number = size, self._taken, self._batches
                if self._queue or self._flushes or self._ending or self.held > BATCH_BYTES:
                    self._advance()
                elif self._words:
                    self._ticks.at_next_tick(self)
                return  # their save is planned already
            batch = Batch(
                [self._delta(kind, text)], [body], None, len(body), self._taken, self._batches, 0, kind
            )
        if outcome == "ok":
            batch.version = self._pen.version
            self._logged.append(batch)
            if _is_urgent(batch):
                self.save_now()
        else:
            self._pen = None
            self._unlogged.append(batch)
            if outcome == "missing":  # the log has begun again, and has none of them
                self._logged, self._unlogged = [], self._logged + self._unlogged
            elif outcome == "unknown":
                self._relies_on = UNKNOWN_EPOCH
        self._advance()

    def _advance(self) -> None:
        if self._sending or self._awaits_pen or self._saver.done():
            return
        awaited = next((upto for upto, _ in self._flushes if upto > self._being_saved), None)
        is_pressed = awaited is not None or self._ending is not None or self.held > BATCH_BYTES
        if self._pen is None:
            if is_pressed or self.has_output or self._unlogged or self._logged:
                self._save_by(0 if is_pressed else self._saved_at + _SAVE_WITHOUT_PEN_EVERY)
            return
        if self.has_output:
            self._at_once() if is_pressed else self._at_next_tick()
        is_wanted = (awaited is not None and awaited <= self._taken) or self.held > BATCH_BYTES
        if (self._ending and not self.has_output) or (self._logged and is_wanted):
            self.save_now()
        elif self._logged and self._due_at == math.inf:
            # Runs that began together would save together ever after, and hold up a tick each time.
            after = SAVE_EVERY if self._saved else random.uniform(SAVE_EVERY / 3, SAVE_EVERY)
            at = self._loop.time() + after
            at -= at % self._ticks.saving_together
            self._save_by(min(at, self._saved_wrote_at + (self._quiet_for or math.inf)))

    def _save_by(self, at: float) -> None:
        if at < self._due_at:
            self._due_at = at
            if self._alarm:
                self._alarm.cancel()
            self._alarm = self._loop.call_at(at, self._due.set) if at > self._loop.time() else None
            if self._alarm is None:
                self._due.set()

    async def _keep_saving(self, version: Version) -> None:
        await self._take_pen(version)
        for number in range(1, 2**62):
            await self._due.wait()
            self._due.clear()
            self._due_at = math.inf
            save, size = self._next_save(number)
            result: Version | Stopped = Stopped()
            with suppress(Refused):  # the store has logged its fault, and the run goes to a new attempt
                result = await patiently(partial(attempts.save, self._store, self.hold, save))
            self.held -= size
            self._saved, self._saved_at = self._being_saved, self._loop.time()
            if save.then:
                return
            if isinstance(result, Stopped):
                self._awaits_pen = False
                self.close(result)
            else:
                self._resolve_flushes(self._saved)
                await (self._take_pen(result) if self._awaits_pen else self._note_version(result))
            self._advance()

    def _next_save(self, number: int) -> tuple[Save, int]:
        self._awaits_pen = self._pen is None
        while self._awaits_pen and len(self._unlogged) < _BATCHES_PER_SAVE and (batch := self._next_batch()):
            self._unlogged.append(batch)
        logged, unlogged, self._logged, self._unlogged = self._logged, self._unlogged, [], []
        batches, notes = logged + unlogged, Notes()
        for batch in batches:
            if batch.notes:
                notes.add(batch.notes)
        self._being_saved, self._saved_wrote_at = (
            batches[-1].upto if batches else self._being_saved,
            self._wrote_at,
        )
        shown = [Logged(it.version, it.number, it.events) for it in logged if it.bodies]
        save = Save(
            number=number,
            logged=shown,
            relies_on=self._relies_on if shown or self._relies_on == UNKNOWN_EPOCH else "",
            unlogged=[event for it in unlogged for event in it.events],
            batches=batches[-1].number if batches else 0,
            notes=notes,
            wrote_at=self._store.now() - (self._loop.time() - self._wrote_at),
            version=self._pen.version if self._pen else 0,
            then=None if self.has_output or self._sending else self._ending,
        )
        self._relies_on = self._pen.epoch if self._pen else ""
        return save, sum(batch.size for batch in batches)

    async def _take_pen(self, version: Version) -> None:
        if (epoch := await asyncio.shield(version.epoch)) and (pens := self._ticks.pens):
            self._pen = Pen(
                pens, self.hold.conversation, self.hold.token, epoch, version.number, self._on_written
            )
            self._relies_on = epoch
        self._awaits_pen = False
        self._at_once()

    async def _note_version(self, version: Version) -> None:
        if await asyncio.shield(version.epoch) == (self._pen and self._pen.epoch) and self._pen:
            self._pen.version = max(self._pen.version, version.number)

    def _resolve_flushes(self, upto: int) -> None:
        while self._flushes and self._flushes[0][0] <= upto:
            if not (flushed := self._flushes.popleft()[1]).done():
                flushed.set_result(None)


def _is_urgent(batch: Batch) -> bool:
    """The log doesn't have notes, so a stop or a crash would lose them. A milestone may owe a notification."""
    notes = batch.notes
    if notes and (notes.records or notes.replaced or notes.summary is not None):
        return True
    return any(event["type"] == "milestone" for event in batch.events)
