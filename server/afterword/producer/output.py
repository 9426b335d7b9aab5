"""What an agent or an outside job can say. Nothing here waits, and all of it works from any thread."""

import math
from typing import Any

from afterword.core.wire.values import jsonable, valid_text
from afterword.producer.emitter import Emitter


class Output:
    """Once the run has ended, whatever is said here is dropped."""

    def __init__(self, emitter: Emitter) -> None:
        self._emitter = emitter

    def write(self, text: str) -> None:
        """Adds to the draft."""
        self._emitter.write(text)

    def reason(self, text: str) -> None:
        """Adds to the model's reasoning, which is shown apart from the draft and never enters a summary."""
        self._emitter.reason(text)

    def reset(self) -> None:
        """Empties the draft. Parts that are not text stay."""
        self._emitter.reset()

    def progress(self, message: str, fraction: float | None = None) -> None:
        """Says what is going on. Each replaces the last; `fraction` runs from 0 to 1."""
        self._emitter.emit({"type": "progress", "message": _text(message), "fraction": as_fraction(fraction)})

    def milestone(self, message: str) -> None:
        """Records a step that is done. Milestones add up."""
        self._emitter.emit({"type": "milestone", "message": _text(message)})

    def preview(self, text: str) -> None:
        """Gives a quick, provisional answer, shown until the draft begins."""
        self._emitter.emit({"type": "preview", "text": _text(text)})

    def source(self, url: str, title: str | None = None) -> None:
        """Cites a source at this point of the answer."""
        self._emitter.emit(
            {"type": "source", "url": _text(url), "title": None if title is None else _text(title)}
        )

    def data(self, name: str, value: Any, *, append: bool = False, transient: bool = False) -> str:
        """Attaches a JSON value, such as a table or a chart. The same name replaces it, in its first place.

        With `append` it is a part of its own, and the name that it got is returned, such as `step#2`. With
        `transient` it is no part: those who are reading now get each one in order, and the run keeps none.
        """
        name, value = _text(name), jsonable(value)
        if append and transient:
            raise ValueError("data() takes append or transient, not both: transient data is no part.")
        if append:
            return self._emitter.append_data(name, value)
        (self._emitter.signal if transient else self._emitter.data)(name, value)
        return name

    def metadata(self, /, **fields: Any) -> None:
        """Adds to the run's `metadata`, such as `usage` or `model`. Clients see it."""
        self._emitter.emit({"type": "metadata", "fields": jsonable(fields)})

    def summary(self, text: str) -> None:
        """Sets what notifications and the inbox say. Without it, they take the opening of the final text."""
        self._emitter.summary(_text(text))


def as_fraction(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else min(1.0, max(0.0, float(value)))


def _text(value: object) -> str:
    return valid_text(str(value))
