"""Anthropic's Messages events."""

from collections.abc import Iterator
from typing import Any

from afterword.core.runs.usage import tokens_in
from afterword.worker.streams.readers.base import Reader, ThinkTags, arguments, finish_reason
from afterword.worker.streams.said import (
    Call,
    Metadata,
    Reasoning,
    Result,
    Retraction,
    Said,
    Source,
    Step,
    Unknown,
    Usage,
)

_FOR_THE_MODEL = ("compaction", "redacted_thinking")


class AnthropicReader(Reader):
    def __init__(self) -> None:
        self._tags = ThinkTags()
        self._calls: dict[int, tuple[Any, list[str]]] = {}
        self._counts: dict[str, Any] = {}
        self._unfinished: str | None = None

    def read(self, event: Any) -> Iterator[Said]:
        match event.get("type"):
            case "content_block_delta":
                yield from self._read_delta(event["index"], event["delta"])
            case "content_block_start":
                yield from self._read_block(event["index"], event["content_block"])
            case "content_block_stop":
                yield from self._end_block(event["index"])
            case "message_start":
                yield from self._start(event["message"])
            case "message_delta":
                self._counts |= {name: it for name, it in (event.get("usage") or {}).items() if it}
                yield Usage(tokens_in(self._counts), of="the same call")
                self._stop(event["delta"].get("stop_reason"))
            case "message_stop":
                yield from self.finish()

    def finish(self) -> Iterator[Said]:
        yield from self._tags.flush()
        calls, self._calls = self._calls, {}
        if self.reason == "stop":
            yield from (_call(*each) for each in calls.values())

    def _start(self, message: Any) -> Iterator[Said]:
        """A gateway may announce a message twice, or begin again after a fault."""
        if self._unfinished and self._unfinished == message.get("id"):
            return
        yield from self.finish()
        if self._unfinished:
            yield Retraction()
        self.reason, self.is_paused, self._unfinished = None, False, message.get("id")
        self._counts = dict(message.get("usage") or {})
        yield Step()
        if model := message.get("model"):
            yield Metadata({"model": model})
        yield Usage(tokens_in(self._counts), message.get("id"))
        # When code that Anthropic runs calls a tool, the whole message is in this one event.
        for index, block in enumerate(message.get("content") or ()):
            yield from self._read_block(index, block)
            yield from self._end_block(index)
        self._stop(message.get("stop_reason"))

    def _stop(self, given: str | None) -> None:
        if given:
            self.reason, self.is_paused = finish_reason(given), given in ("pause_turn", "compaction")
            self._unfinished = None

    def _end_block(self, index: int) -> Iterator[Said]:
        if index in self._calls and self._calls[index][0]["type"] != "tool_use":
            yield _call(*self._calls.pop(index))

    def _read_block(self, index: int, block: Any) -> Iterator[Said]:
        kind = block["type"]
        if kind == "text":
            yield from self._tags.split(block.get("text") or "")
            yield from (
                Source(it["url"], it.get("title")) for it in block.get("citations") or () if it.get("url")
            )
        elif kind == "thinking":
            yield Reasoning(block.get("thinking") or "")
        elif kind.endswith("tool_use"):
            self._calls[index] = block, []
        elif kind.endswith("tool_result"):
            content = block.get("content")
            failed = isinstance(content, dict) and content.get("type", "").endswith("_error")
            if failed or block.get("is_error"):
                yield Result(block["tool_use_id"], "tool_failed")
            elif kind == "web_search_tool_result":  # each result also holds its page, encrypted
                found = [{"url": it["url"], "title": it.get("title")} for it in content]
                yield Result(block["tool_use_id"], "ok", found)
            else:
                yield Result(block["tool_use_id"], "ok", content)
        elif kind == "fallback":
            yield Metadata({"model": block["to"]["model"]})
        elif kind not in _FOR_THE_MODEL:
            yield Unknown(kind, block)

    def _read_delta(self, index: int, delta: Any) -> Iterator[Said]:
        match delta["type"]:
            case "text_delta":
                yield from self._tags.split(delta["text"])
            case "thinking_delta":
                yield Reasoning(delta["thinking"])
            case "input_json_delta" if index in self._calls:
                self._calls[index][1].append(delta["partial_json"])
            case "citations_delta" if delta["citation"].get("url"):
                yield Source(delta["citation"]["url"], delta["citation"].get("title"))


def _call(block: Any, pieces: list[str]) -> Call:
    input = arguments("".join(pieces) or block.get("input"))
    return Call(block["id"], block["name"], input, by_provider=block["type"] != "tool_use")
