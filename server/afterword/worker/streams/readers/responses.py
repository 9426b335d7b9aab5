"""OpenAI's Responses events, bare or as the Agents SDK wraps them."""

from collections.abc import Iterator
from typing import Any

from afterword.core.runs.usage import tokens_in
from afterword.worker.streams.readers.base import (
    Reader,
    ThinkTags,
    arguments,
    finish_reason,
    json_or_text,
)
from afterword.worker.streams.said import (
    Call,
    Metadata,
    Reasoning,
    Result,
    Said,
    Source,
    Step,
    StreamError,
    Text,
    Usage,
)

# Tools that OpenAI runs itself, and the field that holds each one's input.
_HOSTED = {
    "web_search_call": "action",
    "file_search_call": "queries",
    "code_interpreter_call": "code",
    "image_generation_call": "revised_prompt",
    "mcp_call": "arguments",
}
# The Agents SDK marks a failed call only by what it tells the model.
_AGENTS_SDK_FAILURE = "An error occurred while running the tool"


class ResponsesReader(Reader):
    def __init__(self) -> None:
        self._tags = ThinkTags()
        self._refused = False

    def read(self, event: Any) -> Iterator[Said]:
        match event.get("type"):
            case "response.output_text.delta":
                yield from self._tags.split(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                yield Reasoning(event["delta"])
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                yield Reasoning("\n\n")
            case "response.refusal.delta":
                self._refused = True
                yield Text(event["delta"])
            case "response.created":
                self.reason, self._refused = None, False
                yield Step()
            case "response.output_text.annotation.added" if event["annotation"].get("url"):
                yield Source(event["annotation"]["url"], event["annotation"].get("title"))
            case "response.output_item.done":
                yield from _read_item(event["item"])
            case "response.completed" | "response.incomplete":
                yield from self._end(event["response"], whole=event["type"] == "response.completed")
            case "response.failed":
                raise StreamError(f"The stream reported an error: {event['response'].get('error')}")
            case "tool_output" if str(event.get("output")).startswith(_AGENTS_SDK_FAILURE):
                yield Result(event["call_id"], "tool_failed")
            case "tool_output":
                yield Result(event["call_id"], "ok", event.get("output"))

    def finish(self) -> Iterator[Said]:
        return self._tags.flush()

    def _end(self, response: Any, *, whole: bool) -> Iterator[Said]:
        yield from self._tags.flush()
        if whole and response.get("status") in (None, "completed"):
            self.reason = "refusal" if self._refused else "stop"
        else:
            reason = finish_reason((response.get("incomplete_details") or {}).get("reason") or "unknown")
            self.reason = "unknown" if reason == "stop" else reason
        if response.get("model"):
            yield Metadata({"model": response["model"]})
        if response.get("usage"):
            yield Usage(tokens_in(response["usage"]), response.get("id"))


def _read_item(item: Any) -> Iterator[Said]:
    kind = item["type"]
    if kind == "function_call" and item.get("status") != "incomplete":
        yield Call(item["call_id"], item["name"], arguments(item.get("arguments")))
    elif kind == "custom_tool_call":
        yield Call(item["call_id"], item["name"], item.get("input"))
    elif kind in _HOSTED:
        name = item.get("name") or kind.removesuffix("_call")
        yield Call(item["id"], name, json_or_text(item.get(_HOSTED[kind])))
        if item.get("error") or item.get("status") in ("failed", "incomplete"):
            yield Result(item["id"], "tool_failed")
        else:
            yield Result(item["id"], "ok", item.get("output") or item.get("outputs") or item.get("results"))
