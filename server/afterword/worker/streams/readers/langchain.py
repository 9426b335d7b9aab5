"""LangChain's message chunks, from a model's `astream` or a graph's with `stream_mode="messages"`."""

from collections.abc import Iterator
from typing import Any

from afterword.core.runs.usage import tokens_in
from afterword.worker.streams.readers.base import Reader, ThinkTags, finish_reason
from afterword.worker.streams.said import (
    Call,
    FinishReason,
    Metadata,
    Reasoning,
    Result,
    Said,
    Source,
    Step,
    Usage,
)

_REASON_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason")


class LangChainReader(Reader):
    reason: FinishReason | None = "stop"
    """A graph may end, or be resumed, without calling a model."""

    def __init__(self) -> None:
        self._tags = ThinkTags()
        self._message: str | None = None
        self._with_calls: dict[str | None, Any] = {}

    def read(self, event: Any) -> Iterator[Said]:
        message = event[0] if isinstance(event, tuple) else event
        if message.type == "tool":
            failed = message.status == "error"
            yield Result(
                message.tool_call_id, "tool_failed" if failed else "ok", None if failed else message.content
            )
        elif message.type in ("AIMessageChunk", "ai"):
            yield from self._read_answer(message, whole=message.type == "ai")

    def finish(self) -> Iterator[Said]:
        return self._tags.flush()

    def _read_answer(self, message: Any, *, whole: bool) -> Iterator[Said]:
        for block in message.content_blocks:
            if block["type"] in ("text", "reasoning") and message.id != self._message:
                self._message, self.reason = message.id, None
                yield from (*self._tags.flush(), Step())
            if block["type"] == "text":
                yield from self._tags.split(block["text"])
                yield from (
                    Source(it["url"], it.get("title")) for it in block.get("annotations", ()) if it.get("url")
                )
            elif block["type"] == "reasoning":
                yield Reasoning(block.get("reasoning") or "")
        if whole or message.tool_call_chunks:
            earlier = self._with_calls.get(message.id)
            self._with_calls[message.id] = message if earlier is None else earlier + message
        facts = message.response_metadata
        if model := facts.get("model_name"):
            yield Metadata({"model": model})
        if message.usage_metadata:
            yield Usage(tokens_in(message.usage_metadata))
        cut = (facts.get("incomplete_details") or {}).get("reason")
        given = cut or next(filter(None, map(facts.get, _REASON_FIELDS)), None)
        if given or whole or facts.get("status") == "completed":
            self.reason = finish_reason(given or facts.get("status") or "stop")
            calls = getattr(self._with_calls.pop(message.id, None), "tool_calls", ())
            yield from (Call(it["id"], it["name"], it["args"]) for it in calls if self.reason == "stop")
