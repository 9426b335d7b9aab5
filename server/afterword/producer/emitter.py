"""Takes what a run says, from any thread, and passes it to a sink in order."""

import asyncio
from collections import Counter
from collections.abc import Callable
from threading import RLock, get_ident
from typing import Any, Protocol

import orjson

from afterword.core.errors import Refused
from afterword.core.limits import Limits
from afterword.core.runs.events import Event
from afterword.core.wire.values import valid_text


class Sink(Protocol):
    """Takes a run's output in order, on the event loop's thread."""

    def add_text(self, text: str) -> None: ...

    def add_reasoning(self, text: str) -> None: ...

    def add_event(self, event: Event) -> None: ...

    def set_summary(self, text: str) -> None: ...


class Emitter:
    """Once closed, it drops whatever is said."""

    def __init__(self, sink: Sink, limits: Limits, *, inherits_draft: bool = False) -> None:
        """With `inherits_draft`, an earlier writer's parts stay until this one has one to show."""
        self.sink = sink
        self.loop = asyncio.get_running_loop()
        self.closed = False
        self._thread = get_ident()
        self._max_chars = limits.max_draft_chars
        self._max_data = limits.max_data_bytes
        self._chars = self._reasoning_chars = 0
        self._data_sizes: dict[str, int] = {}
        self._data_bytes = 0
        self._appended: Counter[str] = Counter()
        self._data_lock = RLock()
        self.ui_state = b"null"
        """As JSON."""
        self._halves = {"text": "", "reasoning": ""}
        self._is_plain = not inherits_draft
        """Nothing is held back, so ASCII text can take the short way."""
        self._inherits_draft = inherits_draft

    def write(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"The draft takes text, not {type(text).__name__}.")
        self._chars += len(text)
        if self._chars > self._max_chars:
            raise Refused("too_large", f"A draft may have {self._max_chars} characters at most.")
        if get_ident() != self._thread:
            self.on_loop(self._write, text)
        elif self._is_plain and text and text.isascii():
            self.sink.add_text(text)
        elif not self.closed:
            self._write(text)

    def reason(self, text: str) -> None:
        if not isinstance(text, str):
            raise TypeError(f"Reasoning is text, not {type(text).__name__}.")
        self._reasoning_chars += len(text)
        if self._reasoning_chars > self._max_chars:
            raise Refused("too_large", f"Reasoning may have {self._max_chars} characters at most.")
        if self._is_plain and text and text.isascii() and get_ident() == self._thread:
            self.sink.add_reasoning(text)
        else:
            self.on_loop(self._reason, text)

    def reset(self) -> None:
        self._chars = 0
        self.on_loop(self._reset)

    def data(self, name: str, value: Any) -> None:
        self._count_data(name, value)
        self.emit({"type": "data", "name": name, "value": value})

    def append_data(self, name: str, value: Any) -> str:
        """Gives the name that it is kept under: the first that is free of `name`, `name#2` and so on."""
        with self._data_lock:
            free = name
            while free in self._data_sizes:
                self._appended[name] += 1
                free = f"{name}#{self._appended[name] + 1}"
            self.data(free, value)
        return free

    def signal(self, name: str, value: Any) -> None:
        self._as_json(value, "Transient data")
        self.emit({"type": "signal", "name": name, "value": value})

    def set_ui_state(self, value: Any) -> None:
        self.ui_state = self._as_json(value, "The shared state")
        self.emit({"type": "ui_state", "value": value})

    def recall(self, said: list[Event]) -> None:
        """A call that is replayed said these in an earlier attempt."""
        for event in said:
            if event["type"] == "data":
                self._count_data(event["name"], event["value"])
            elif event["type"] == "ui_state":
                self.ui_state = orjson.dumps(event["value"])

    def emit(self, event: Event) -> None:
        self.on_loop(self._emit, event)

    def summary(self, text: str) -> None:
        self.on_loop(self.sink.set_summary, text)

    def close(self, *, completed: bool) -> None:
        if not self.closed:
            if completed and self._inherits_draft:
                self._reset()
            for kind, say in (("reasoning", self._reason), ("text", self._write)):
                if self._halves[kind]:
                    self._halves[kind] = ""
                    say("\N{REPLACEMENT CHARACTER}")
            self.closed, self._is_plain = True, False

    def on_loop(self, action: Callable[..., None], *args: Any) -> None:
        if self.closed:
            return
        if get_ident() == self._thread:
            action(*args)
        else:
            self.loop.call_soon_threadsafe(self.on_loop, action, *args)

    def _count_data(self, name: str, value: Any) -> None:
        size = len(orjson.dumps(value))
        with self._data_lock:
            if (total := self._data_bytes + size - self._data_sizes.get(name, 0)) > self._max_data:
                raise Refused("too_large", f"A run's data may have {self._max_data} bytes at most, as JSON.")
            self._data_sizes[name], self._data_bytes = size, total

    def _as_json(self, value: Any, what: str) -> bytes:
        if len(json := orjson.dumps(value)) > self._max_data:
            raise Refused("too_large", f"{what} may have {self._max_data} bytes at most, as JSON.")
        return json

    def _write(self, text: str) -> None:
        if text := self._whole_characters("text", text):
            self.sink.add_text(text)

    def _reason(self, text: str) -> None:
        if text := self._whole_characters("reasoning", text):
            self.sink.add_reasoning(text)

    def _whole_characters(self, kind: str, text: str) -> str:
        """A model may split an emoji between two tokens, as lone surrogates."""
        text, half = self._halves[kind] + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, half = text[:-1], text[-1]
        if text:
            self._take_over()
        self._halves[kind] = half
        self._is_plain = not (self._inherits_draft or any(self._halves.values()))
        return valid_text(text)

    def _emit(self, event: Event) -> None:
        if event["type"] in ("source", "data"):
            self._take_over()
        self.sink.add_event(event)

    def _take_over(self) -> None:
        if self._inherits_draft:
            self._reset()

    def _reset(self) -> None:
        self._halves["text"] = ""
        if self._inherits_draft:
            self._inherits_draft = False
            self.emit({"type": "parts.revised", "parts": []})
        else:
            self.emit({"type": "draft.reset"})
