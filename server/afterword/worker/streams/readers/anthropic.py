"""Anthropic's Messages events."""

from collections.abc import Iterator
from typing import Any

from afterword.core.runs.usage import tokens_in
from afterword.worker.streams.readers.base import Reader, ThinkTags, arguments, finish_reason
from afterword.worker.streams.said import Call, Metadata, Reasoning, Result, Said, Source, Step, Usage


class AnthropicReader(Reader):
    def __init__(self) -> None:
        self._tags = ThinkTags()
        self._calls: dict[int, tuple[Any, list[str]]] = {}
        self._counts: dict[str, Any] = {}

    def read(self, event: Any) -> Iterator[Said]:
        match event.get("type"):
            case "content_block_delta":
                yield from self._read_delta(event["index"], event["delta"])
            case "content_block_start":
                yield from self._read_block(event["index"], event["content_block"])
            case "content_block_stop" if event["index"] in self._calls:
                if self._calls[event["index"]][0]["type"] != "tool_use":  # Anthropic runs this one itself
                    yield _call(*self._calls.pop(event["index"]))
            case "message_start":
                yield from self.finish()
                self.reason, self._counts = None, dict(event["message"].get("usage") or {})
                yield Step()
                if model := event["message"].get("model"):
                    yield Metadata({"model": model})
                yield Usage(tokens_in(self._counts), event["message"].get("id"))
            case "message_delta":
                self._counts |= {name: it for name, it in (event.get("usage") or {}).items() if it}
                yield Usage(tokens_in(self._counts), of="the same call")
                if given := event["delta"].get("stop_reason"):
                    self.reason, self.is_paused = finish_reason(given), given in ("pause_turn", "compaction")
            case "message_stop":
                yield from self.finish()

    def finish(self) -> Iterator[Said]:
        yield from self._tags.flush()
        calls, self._calls = self._calls, {}
        if self.reason == "stop":
            yield from (_call(*each) for each in calls.values())

    def _read_block(self, index: int, block: Any) -> Iterator[Said]:
        kind = block["type"]
        if kind == "text":
            yield from self._tags.split(block.get("text") or "")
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
    return Call(block["id"], block["name"], arguments("".join(pieces) or block.get("input")))
