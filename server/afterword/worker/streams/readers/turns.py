"""Puts AG-UI's interleaved messages one after the other, as a run has one text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_IN_ORDER = ("TEXT_", "REASONING_", "THINKING_", "TOOL_CALL_", "SUBAGENT_")


@dataclass
class _Message:
    id: str | None
    agent: str | None
    kind: str
    is_chunked: bool
    """It has no end of its own, and is over when its agent goes on to something else."""


class Turns:
    """The first message to have words streams. What would cut into it waits until it is over."""

    def __init__(self) -> None:
        self._speaking: _Message | None = None
        self._waiting: list[Any] = []

    def take(self, event: Any) -> Iterator[Any]:
        if event["type"] == "RUN_FINISHED":
            yield from self.flush()
        if not event["type"].startswith(_IN_ORDER):
            yield event
            return
        kind, _, phase = event["type"].partition("_MESSAGE_")
        id, agent = event.get("messageId"), event.get("subagentRunId")
        if speaking := self._speaking:
            is_alike = kind == speaking.kind
            if is_alike and (id == speaking.id if id else agent == speaking.agent):
                yield event
                if phase == "END":
                    yield from self._next_turn()
                return
            if agent != speaking.agent or (is_alike and not speaking.is_chunked):
                self._waiting.append(event)
                return
            if speaking.is_chunked or phase == "CONTENT" or kind in ("SUBAGENT_FINISHED", "SUBAGENT_ERROR"):
                self._waiting.append(event)
                yield from self._next_turn()
                return
        elif phase in ("CONTENT", "CHUNK"):
            self._speaking = _Message(id, agent, kind, phase == "CHUNK")
        yield event

    def flush(self) -> Iterator[Any]:
        while self._speaking:
            yield from self._next_turn()

    def _next_turn(self) -> Iterator[Any]:
        waiting, self._waiting, self._speaking = self._waiting, [], None
        for event in waiting:
            yield from self.take(event)
