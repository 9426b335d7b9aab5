"""A run's output, merged into batches, until someone takes it."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import orjson

from afterword.core.rules.output import Notes
from afterword.core.runs.events import DELTA_CHARS, Event

BATCH_BYTES = 512 * 1024

Delta = Literal["draft.delta", "reasoning.delta"]


@dataclass(slots=True)
class Batch:
    events: list[Event]
    bodies: list[bytes]
    """Each event's JSON without its opening brace, where the log puts the seq."""
    notes: Notes | None
    size: int
    upto: int
    """The buffer's count of `added`, with the last of these."""
    number: int = 0
    version: int = 0
    words: Delta | None = None
    """If it is one delta of that kind and nothing else, later words can join it."""


class Buffer(ABC):
    __slots__ = (
        *("run", "added", "held", "is_closed", "on_first_text", "_session", "_now", "_max_held"),
        *("_kind", "_words", "_chars", "_has_had_text", "_queue", "_replaceable"),
    )

    def __init__(self, run: str, session: str, now: Callable[[], float], max_held: int) -> None:
        self.run = run
        self.added = 0
        self.held = 0
        """About how many bytes are not yet stored. Whoever stores a batch takes its size off."""
        self.is_closed = False
        self.on_first_text: Callable[[], None] = lambda: None
        self._session, self._now, self._max_held = session, now, max_held
        self._kind: Delta = "draft.delta"
        self._words: list[str] = []
        self._chars = 0
        self._has_had_text = False
        self._queue: deque[Batch] = deque()
        self._replaceable: dict[tuple[str, str], Batch] = {}

    def add_text(self, text: str) -> None:
        if not self._words or self._kind != "draft.delta":
            self._begin_words("draft.delta")
        self._words.append(text)
        self._chars += len(text)
        if not self._has_had_text:
            self._has_had_text = True
            self.on_first_text()
            self.add_together([], Notes(first_text_at=self._now()))
            self._at_once()
        elif self._chars > DELTA_CHARS:
            self.seal()

    def add_reasoning(self, text: str) -> None:
        if not self._words or self._kind != "reasoning.delta":
            self._begin_words("reasoning.delta")
        self._words.append(text)
        self._chars += len(text)
        if self._chars > DELTA_CHARS:
            self.seal()

    def add_event(self, event: Event) -> None:
        """Data, progress and the shared state replace their like that has not been taken yet."""
        if event["type"] not in ("data", "progress", "ui_state"):
            self.add_together([event])
        elif earlier := self._replaceable.get(slot := (event["type"], str(event.get("name")))):
            earlier.events = [self._addressed(event)]
            earlier.bodies = [orjson.dumps(earlier.events[0])[1:]]
            self.held += len(earlier.bodies[0]) - earlier.size
            earlier.size = len(earlier.bodies[0])
        else:
            self._replaceable[slot] = self.add_together([event])

    def add_together(self, events: list[Event], notes: Notes | None = None, size: int = 0) -> Batch:
        """They stay in one batch, after all that came before. `size` is that of the notes, if they are large."""
        self.seal()
        self._at_next_tick()
        return self._enqueue([self._addressed(event) for event in events], notes, size)

    def set_summary(self, text: str) -> None:
        self.add_together([], Notes(summary=text))

    @property
    def has_output(self) -> bool:
        return bool(self._queue or self._words)

    def seal(self) -> None:
        """Words that come after this are another event."""
        if self._words:
            text, self._chars = "".join(self._words), 0
            self._words.clear()
            for start in range(0, len(text), DELTA_CHARS):
                self._enqueue([self._delta(self._kind, text[start : start + DELTA_CHARS])], None, 0)

    def take(self) -> Batch | None:
        self.seal()
        self._replaceable.clear()
        batch = self._queue.popleft() if self._queue else None
        while batch and self._queue and batch.size < BATCH_BYTES:
            more = self._queue.popleft()
            batch.events += more.events
            batch.bodies += more.bodies
            batch.size, batch.upto = batch.size + more.size, more.upto
            if more.notes:
                batch.notes = batch.notes or Notes()
                batch.notes.add(more.notes)
        return batch

    def close(self) -> None:
        """Drops what has not been taken, and all that comes later."""
        self.is_closed = True
        self._queue.clear()
        self._words.clear()

    @abstractmethod
    def _at_next_tick(self) -> None: ...

    @abstractmethod
    def _at_once(self) -> None: ...

    def _delta(self, kind: Delta, text: str) -> Any:
        return {"type": kind, "session": self._session, "run": self.run, "text": text}

    def _addressed(self, event: Event) -> Event:
        addressed = event.copy()
        addressed["session"], addressed["run"] = self._session, self.run
        if event["type"] not in ("draft.delta", "reasoning.delta"):
            addressed["at"] = self._now()
        return addressed

    def _begin_words(self, kind: Delta) -> None:
        if self._words:
            self.seal()
        self._kind = kind
        self._at_next_tick()

    def _enqueue(self, events: list[Event], notes: Notes | None, size: int) -> Batch:
        bodies = [orjson.dumps(event)[1:] for event in events]
        self.added += 1
        self._queue.append(batch := Batch(events, bodies, notes, size + sum(map(len, bodies)), self.added))
        self.held += batch.size
        if self.held > self._max_held or self.is_closed:
            self.close()
        return batch
