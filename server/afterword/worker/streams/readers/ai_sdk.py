"""The AI SDK's UI message chunks."""

from collections.abc import Iterator
from typing import Any

from afterword.worker.streams.readers.base import Reader, finish_reason
from afterword.worker.streams.said import (
    Call,
    Data,
    File,
    Interrupt,
    Metadata,
    Reasoning,
    Result,
    Retraction,
    Said,
    Source,
    Step,
    Text,
)


class AiSdkReader(Reader):
    def __init__(self) -> None:
        self._typed_tools: list[str] = []

    def read(self, event: Any) -> Iterator[Said]:
        match kind := event["type"]:
            case "text-delta":
                yield Text(event["delta"])
            case "reasoning-delta":
                yield Reasoning(event["delta"])
            case "start-step":
                yield Step()
            case "reset-step":
                yield Retraction()
            case "source-url":
                yield Source(event["url"], event.get("title"))
            case "source-document":
                described = {name: event.get(name) for name in ("title", "filename", "mediaType")}
                yield Data("source-document", described, id=event["sourceId"])
            case "file":
                yield File(event["url"], event["mediaType"])
            case "finish":
                self.reason = finish_reason(event.get("finishReason") or self.reason or "stop")
            case "abort":
                self.reason = "unknown"
            case "done":  # a route that writes its own chunks need not send `finish`
                self.reason = self.reason or "stop"
            case _ if kind.startswith("tool-"):
                name = event.get("toolName")
                if name and not event.get("dynamic") and name not in self._typed_tools:
                    # The page knows these as parts of the type `tool-NAME`, and the hub gives them so.
                    self._typed_tools = [*self._typed_tools, name]
                    yield Metadata({"typed_tools": self._typed_tools})
                yield from _read_tool(kind, event)
            case _ if kind.startswith("data-"):
                name, id = kind.removeprefix("data-"), event.get("id") or object()
                yield Data(name, event.get("data"), transient=bool(event.get("transient")), id=id)
        if isinstance(event.get("messageMetadata"), dict):
            yield Metadata(event["messageMetadata"])


def _read_tool(kind: str, event: Any) -> Iterator[Said]:
    match kind:
        case "tool-input-available":
            yield Call(event["toolCallId"], event["toolName"], event.get("input"))
        case "tool-input-error":
            yield Call(event["toolCallId"], event["toolName"], event.get("input"))
            yield Result(event["toolCallId"], "invalid_arguments")
        case "tool-output-available" if not event.get("preliminary"):
            yield Result(event["toolCallId"], "ok", event.get("output"))
        case "tool-output-error":
            yield Result(event["toolCallId"], "tool_failed")
        case "tool-output-denied":
            yield Result(event["toolCallId"], "user_canceled")
        case "tool-approval-request" if not event.get("isAutomatic"):
            yield Interrupt(event["approvalId"], event["toolCallId"], event.get("reason"))
