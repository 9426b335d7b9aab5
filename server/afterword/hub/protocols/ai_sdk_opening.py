"""The start of an AI SDK message whose id is yet to come from an endpoint."""

from typing import Any

from afterword.hub.protocols.responses import Emit

_NEWS = ("data-run", "data-progress")


class Opening:
    """Passes chunks on, after `start`. A client that learned the id any later would show the message twice."""

    def __init__(self, emit: Emit, awaits_id: bool) -> None:
        self._emit, self._awaits_id = emit, awaits_id
        self._id = ""
        self._held: list[dict[str, Any]] | None = []

    def begin(self, id: str) -> None:
        """That id serves if words, a call or the end come before another."""
        self._id = id
        if not self._awaits_id:
            self.start(id)

    def start(self, id: str) -> None:
        if self._held is not None:
            held, self._held = self._held, None
            for chunk in ({"type": "start", "messageId": id}, *held):
                self._emit(chunk)

    def __call__(self, chunk: dict[str, Any]) -> None:
        kind = chunk["type"]
        if self._held is None or chunk.get("transient"):
            self._emit(chunk)
        elif kind.startswith("data-") or kind in ("start-step", "message-metadata"):
            self._held.append(chunk)
            if kind in _NEWS:
                self._emit(chunk | {"transient": True})
        else:
            self.start(self._id)
            self._emit(chunk)
