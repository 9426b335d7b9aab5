"""AG-UI's events."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from afterword.core.runs.usage import tokens_in
from afterword.worker.streams.readers.base import Reader, arguments, json_or_text, patched
from afterword.worker.streams.readers.turns import Turns
from afterword.worker.streams.said import (
    Call,
    Data,
    Interrupt,
    Metadata,
    Reasoning,
    Result,
    Said,
    Step,
    Text,
    UiState,
    UiStatePatch,
    Usage,
)


class AgUiReader(Reader):
    def __init__(self) -> None:
        self._message: str | None = None
        self._not_answers: set[str | None] = set()
        self._has_text = False
        self._calls: dict[str, tuple[str, list[str]]] = {}
        self._chunked: str | None = None
        self._snapshot: list[Any] = []
        self._langgraph_interrupts: list[Interrupt] = []
        self._turns = Turns()
        self._activities: dict[str | None, Any] = {}
        self._called: set[str] = set()
        self._answered: set[str] = set()

    def read(self, event: Any) -> Iterator[Said]:
        for each in self._turns.take(event):
            yield from self._read(each)

    def finish(self) -> Iterator[Said]:
        for each in self._turns.flush():
            yield from self._read(each)

    def _read(self, event: Any) -> Iterator[Said]:
        kind = event["type"]
        # A call that comes in chunks has no end of its own: it is over when anything else comes.
        goes_on = kind == "RAW" or (
            kind == "TOOL_CALL_CHUNK" and event.get("toolCallId") in (None, self._chunked)
        )
        if self._chunked and not goes_on:
            yield self._end_call(self._chunked)
        match kind:
            case "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK":
                yield from self._read_text(event)
            case "REASONING_MESSAGE_CONTENT" | "THINKING_TEXT_MESSAGE_CONTENT" | "REASONING_MESSAGE_CHUNK":
                yield Reasoning(event.get("delta") or "")
            case "TOOL_CALL_START":
                self._calls[event["toolCallId"]] = event["toolCallName"], []
            case "TOOL_CALL_ARGS":
                self._calls[event["toolCallId"]][1].append(event["delta"])
            case "TOOL_CALL_CHUNK":
                if self._chunked is None:
                    self._chunked = event["toolCallId"]
                    self._calls[event["toolCallId"]] = event["toolCallName"], []
                self._calls[self._chunked or ""][1].append(event.get("delta") or "")
            case "TOOL_CALL_END" if event["toolCallId"] in self._calls:
                yield self._end_call(event["toolCallId"])
            case "TOOL_CALL_RESULT":
                self._answered.add(event["toolCallId"])
                yield Result(event["toolCallId"], "ok", json_or_text(event.get("content")))
            case "CUSTOM" if event["name"] == "on_interrupt":
                self._langgraph_interrupts.append(Interrupt(None, value=json_or_text(event.get("value"))))
            case "CUSTOM":
                yield Data(event["name"], event.get("value"))
            case "ACTIVITY_SNAPSHOT" | "ACTIVITY_DELTA":
                yield from self._read_activity(event)
            case "STATE_SNAPSHOT":
                yield UiState(event.get("snapshot"))
            case "STATE_DELTA":
                yield UiStatePatch(event["delta"])
            case "MESSAGES_SNAPSHOT":
                self._snapshot = event["messages"]
            case "RUN_FINISHED":
                yield from self._end(event)

    def _read_text(self, event: Any) -> Iterator[Said]:
        message = event.get("messageId") or self._message
        if event.get("role") not in (None, "assistant"):
            self._not_answers.add(message)
        if message != self._message:
            self._message = message
            yield Step()
        delta = event["delta"] if event["type"] == "TEXT_MESSAGE_CONTENT" else event.get("delta")
        if delta and message not in self._not_answers:
            self._has_text = True
            yield Text(delta)

    def _read_activity(self, event: Any) -> Iterator[Said]:
        id = event.get("messageId")
        if event["type"] == "ACTIVITY_DELTA":
            self._activities[id] = patched(self._activities.get(id, {}), event["patch"])
        elif id not in self._activities or event.get("replace") is not False:
            self._activities[id] = event["content"]
        yield Data(event["activityType"], self._activities[id], id=id)

    def _end_call(self, id: str) -> Call:
        name, pieces = self._calls.pop(id)
        self._chunked = None
        self._called.add(id)
        return Call(id, name, arguments("".join(pieces)))

    def _read_snapshot(self) -> Iterator[Said]:
        """An agent, or a node of a graph, that doesn't stream tells of its answer only here."""
        answer = list(takewhile(lambda it: it["role"] != "user", reversed(self._snapshot)))
        streamed = self._has_text
        for message in reversed(answer):
            if message["role"] == "assistant" and message.get("content") and not streamed:
                self._has_text = True
                yield from (Step(), Text(message["content"]))
            for call in message.get("toolCalls") or ():
                if call["id"] not in self._called:
                    self._called.add(call["id"])
                    yield Call(
                        call["id"], call["function"]["name"], arguments(call["function"].get("arguments"))
                    )
            if message["role"] == "tool" and (id := message["toolCallId"]) not in self._answered:
                self._answered.add(id)
                yield Result(
                    id, "tool_failed" if message.get("error") else "ok", json_or_text(message.get("content"))
                )

    def _end(self, event: Any) -> Iterator[Said]:
        yield from self._read_snapshot()
        for used in event.get("usage") or ():
            if used.get("model"):
                yield Metadata({"model": used["model"]})
            yield Usage(tokens_in(used), of="several calls")
        outcome = event.get("outcome") or {}
        self.reason = "stop" if outcome.get("type") in (None, "success", "interrupt") else "unknown"
        interrupts = outcome.get("interrupts")
        yield from self._langgraph_interrupts if interrupts is None else map(_interrupt, interrupts)
        self._langgraph_interrupts = []


def _interrupt(given: Any) -> Interrupt:
    value = ((given.get("metadata") or {}).get("langgraph") or {}).get("raw")
    return Interrupt(
        given["id"], given.get("toolCallId"), given.get("message"), given.get("responseSchema"), value
    )
