"""Streams in, what they said out. Nothing here waits, and no provider's library is imported."""

from collections.abc import Iterator
from typing import Any

from afterword.worker.streams.readers.ag_ui import AgUiReader
from afterword.worker.streams.readers.ai_sdk import AiSdkReader
from afterword.worker.streams.readers.anthropic import AnthropicReader
from afterword.worker.streams.readers.base import Reader
from afterword.worker.streams.readers.chat import ChatReader
from afterword.worker.streams.readers.langchain import LangChainReader
from afterword.worker.streams.readers.pydantic_ai import PydanticAiReader
from afterword.worker.streams.readers.responses import ResponsesReader
from afterword.worker.streams.said import (
    Call,
    File,
    FinishReason,
    Reasoning,
    Result,
    Said,
    Source,
    StreamError,
    Text,
)

_AI_SDK = ("start", "finish", "text-", "reasoning-", "tool-", "data-", "source-", "message-metadata", "file")
# The OpenAI SDK's `.stream()` follows each chunk with events of its own, which hold the whole answer so far.
_CHAT_HELPERS = ("content.", "refusal.", "tool_calls.", "logprobs.")

_REPEAT = object()
"""An event that only says again what others have said."""
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError)
_TEXT_FIELDS: dict[type, tuple[str, ...]] = {
    Text: ("text",),
    Reasoning: ("text",),
    Call: ("id", "name"),
    Result: ("call",),
    Source: ("url",),
    File: ("url", "media_type"),
}


class Stream:
    """Reads events of the given format, or of the one that they turn out to have."""

    def __init__(self, reader: Reader | None = None) -> None:
        self._reader = reader
        self._unknown: str | None = None
        self._recognized = False

    @property
    def reason(self) -> FinishReason | None:
        return self._reader.reason if self._reader else None

    @property
    def is_paused(self) -> bool:
        return self._reader is not None and self._reader.is_paused

    def read(self, event: Any) -> list[Said]:
        try:
            event = _plain(event)
            if event is _REPEAT:
                return []
            if isinstance(event, dict) and (
                event.get("type") in ("error", "RUN_ERROR")
                or event.get("error")
                or event.get("object") == "error"
            ):
                told = event.get("error") or event.get("errorText") or event.get("message")
                raise StreamError(f"The stream reported an error: {told}")
            if not self._recognized:
                self._recognize(event)
            return _checked(self._reader.read(event)) if self._reader else []
        except _MALFORMED as error:
            fault = f"{error} is missing" if isinstance(error, KeyError) else error
            raise StreamError(f"The stream has a malformed event, {_describe(event)}: {fault}") from error

    def finish(self) -> list[Said]:
        if self._reader is None and self._unknown:
            raise StreamError(
                f"The stream is in no format that relay reads: it began with {self._unknown}. It takes the events "
                "of OpenAI, Anthropic, the AI SDK, AG-UI, Pydantic AI or LangChain. For plain text, use run.write."
            )
        if self._unknown and not self._recognized:
            raise StreamError(f"The stream is not in that protocol: it began with {self._unknown}.")
        try:
            return _checked(self._reader.finish()) if self._reader else []
        except _MALFORMED as error:
            raise StreamError(f"The stream has a malformed tool call or count: {error}") from error

    def _recognize(self, event: Any) -> None:
        fitting = _reader_for(event)
        self._reader = self._reader or fitting
        self._recognized = fitting is not None and type(fitting) is type(self._reader)
        if not self._recognized and not (self._reader and event == {"type": "done"}):
            self._unknown = self._unknown or _describe(event)


def _checked(all_said: Iterator[Said]) -> list[Said]:
    kept = []
    for each in all_said:
        for name in _TEXT_FIELDS.get(type(each), ()):
            if not isinstance(value := getattr(each, name), str):
                raise TypeError(f"its {name} is {type(value).__name__}")
        if not isinstance(each, Text | Reasoning) or each.text:
            kept.append(each)
    return kept


def _plain(event: Any) -> Any:
    """The event as it is on the wire, if it has such a form."""
    if isinstance(event, dict) or _is_langchain(event) or hasattr(event, "event_kind"):
        return event
    match getattr(event, "type", None):
        case "chunk":
            return _plain(event.chunk)
        case "raw_response_event":
            return _plain(event.data)
        case "run_item_stream_event" if event.name == "tool_output":
            raw = _plain(event.item.raw_item)
            return {"type": "tool_output", "call_id": raw.get("call_id"), "output": raw.get("output")}
        case "run_item_stream_event" | "agent_updated_stream_event":
            return _REPEAT
        case str(kind) if kind.startswith(_CHAT_HELPERS):
            return _REPEAT
    # SDKs don't validate what they stream, so a field may well have another type than its model says.
    return (
        event.model_dump(by_alias=True, exclude_none=True, warnings=False)
        if hasattr(event, "model_dump")
        else event
    )


def _is_langchain(event: Any) -> bool:
    return hasattr(type(event[0] if isinstance(event, tuple) and event else event), "content_blocks")


def _reader_for(event: Any) -> Reader | None:
    if not isinstance(event, dict):
        return (
            LangChainReader()
            if _is_langchain(event)
            else PydanticAiReader()
            if hasattr(event, "event_kind")
            else None
        )
    if "choices" in event:
        return ChatReader()
    kind = event.get("type")
    if not isinstance(kind, str):
        return None
    if kind.startswith("response."):
        return ResponsesReader()
    if kind.startswith(("message_", "content_block_")):
        return AnthropicReader()
    return AiSdkReader() if kind.startswith(_AI_SDK) else AgUiReader() if kind.isupper() else None


def _describe(event: Any) -> str:
    if isinstance(event, dict):
        return (
            f"an event of type {event['type']!r}" if "type" in event else f"an event with {list(event)[:8]}"
        )
    return f"a value of type {type(event).__name__}"
