"""All of a worker's writers: their common tick, and hearing of stops and answers."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress

from afterword.core.errors import Refused
from afterword.core.rules.records import standing_of
from afterword.core.runs.journal import Start
from afterword.live.pen import Pens
from afterword.producer.writer import Writer
from afterword.store import attempts, recovery
from afterword.store.alarm import Alarm, each, guarded
from afterword.store.attempts import Held, Version
from afterword.store.store import Store, patiently

_TIMER_SLACK = 0.002
_COMPARE_EVERY = 3.0
# With more, a second's saves would hold up a tick.
_MANY_WRITERS = 100


class Writers:
    def __init__(self, store: Store) -> None:
        self.tokens: set[str] = set()
        """Of the attempts that this process has begun, or is about to."""
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._writers: dict[str, Writer] = {}
        self._at_tick: dict[Writer, None] = {}
        self._at_once: dict[Writer, None] = {}
        self._tick_at = 0.0
        self.pens = Pens(store.logs) if store.logs else None
        self._alarm = Alarm(store)
        self._looking: set[asyncio.Task[None]] = set()

    @contextmanager
    def writer(self, start: Start, held: Held, version: Version) -> Iterator[Writer]:
        if replaced := self._writers.get(
            start.run
        ):  # a worker that was frozen can be handed its own run again
            replaced.close()
        writer = self._writers[start.run] = Writer(self._store, self, start, held, version)
        try:
            yield writer
        finally:
            writer.abandon()
            if self._writers.get(start.run) is writer:
                del self._writers[start.run]

    @property
    def saving_together(self) -> float:
        return 1.0 if len(self._writers) < _MANY_WRITERS else 0.5

    def at_next_tick(self, writer: Writer) -> None:
        if not self._at_tick:
            self._loop.call_at(self._tick_at, self._tick)
        self._at_tick[writer] = None

    def at_once(self, writer: Writer) -> None:
        if not self._at_once:
            self._loop.call_soon(self._send_now)
        self._at_once[writer] = None

    def wake(self, run: str) -> None:
        if not run:
            self._alarm.set()
        elif writer := self._writers.get(run):
            self._looking.add(task := asyncio.create_task(self._look(writer)))
            task.add_done_callback(self._looking.discard)

    async def keep_comparing(self) -> None:
        """Makes up for lost hints, with one query for all writers."""
        while True:
            await self._alarm.ring(_COMPARE_EVERY, needs_hints=bool(self._writers))
            await guarded(self._compare)

    def _tick(self) -> None:
        """All workers tick at the same instants, so Redis and a hub wake once for them all."""
        if interval := self._store.config.flush_interval:
            past = (self._store.now() + _TIMER_SLACK) % interval
            self._tick_at = self._loop.time() + _TIMER_SLACK + interval - past
        due, self._at_tick = self._at_tick, {}
        self._send(due)

    def _send_now(self) -> None:
        due, self._at_once = self._at_once, {}
        self._send(due)

    def _send(self, due: dict[Writer, None]) -> None:
        now = self._loop.time()
        for writer in due:
            writer.send(now)
        if self.pens:
            self.pens.send()

    async def _look(self, writer: Writer) -> None:
        with suppress(Refused):
            if not await patiently(writer.look):  # then a reader has asked for what the log has lost
                writer.save_now()

    async def _compare(self) -> None:
        writers, tokens = list(self._writers.values()), set(self.tokens)
        held = await attempts.standings(self._store)
        expected = {writer: standing_of(writer.hold.token, writer.question) for writer in writers}
        await each(
            *(
                it.look()
                for it in writers
                if held.get(it.run, ("", ""))[1] != expected[it] and not it.is_closed
            )
        )
        for run, (owner, standing) in held.items():
            if (
                token := standing.split()[0]
            ) not in tokens and token not in self.tokens:  # its task has failed
                await each(recovery.lose(self._store, run, owner, token))


@asynccontextmanager
async def open_writers(store: Store) -> AsyncIterator[Writers]:
    writers = Writers(store)
    with store.hints.listening(f"worker:{store.process}", writers.wake):
        comparing = asyncio.create_task(writers.keep_comparing())
        try:
            yield writers
        finally:
            comparing.cancel()
