"""OpenAI's Responses events, bare or as the Agents SDK wraps them."""

from collections.abc import Iterator
from dataclasses import replace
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
    File,
    Interrupt,
    Metadata,
    Reasoning,
    Result,
    Said,
    Source,
    Step,
    StreamError,
    Text,
    Unknown,
    Usage,
)

# A call without a `call_id` takes no reply, so the provider has run it. These may have one all the same.
_HOSTED = (
    "web_search_call",
    "x_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)
# Each tool has its own names for these.
_INPUTS = ("arguments", "revised_prompt", "prompt", "action", "actions", "operation", "queries", "code")
_OUTPUTS = ("output", "outputs", "results", "result", "tools")
_ENVELOPE = ("type", "id", "call_id", "name", "status", "execution", "error", *_OUTPUTS)
_FOR_THE_MODEL = (
    "additional_tools",
    "compaction",
    "configuration_update",
    "current_time_reminder",
    "mcp_approval_response",
    "mcp_list_tools",
    "reasoning_deadline",
)
# The Agents SDK marks a failed call only by what it tells the model.
_AGENTS_SDK_FAILURE = "An error occurred while running the tool"


class ResponsesReader(Reader):
    def __init__(self) -> None:
        self._tags = ThinkTags()
        self._refused = False
        self._streamed: set[str] = set()
        """Of "message" and "reasoning", those whose words have come as deltas. Some gateways change an item's id."""
        self._tools: list[Any] = []
        self._unnamed: dict[str, list[str]] = {}
        """The open calls of each type whose results will not name them."""

    def read(self, event: Any) -> Iterator[Said]:
        match event.get("type"):
            case "response.output_text.delta":
                self._streamed.add("message")
                yield from self._tags.split(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._streamed.add("reasoning")
                yield Reasoning(event["delta"])
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                yield Reasoning("\n\n")
            case "response.refusal.delta":
                self._refused = True
                self._streamed.add("message")
                yield Text(event["delta"])
            case "response.created":
                self.reason, self._refused = None, False
                self._streamed, self._tools = set(), (event.get("response") or {}).get("tools") or []
                yield Step()
            case "response.output_text.annotation.added" if event["annotation"].get("url"):
                yield Source(event["annotation"]["url"], event["annotation"].get("title"))
            case "response.output_item.done":
                yield from self._read_item(event["item"])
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

    def _read_item(self, item: Any) -> Iterator[Said]:
        match kind := item["type"]:
            case "message":
                yield from self._end_message(item)
            case "reasoning":
                if kind not in self._streamed:
                    yield Reasoning(
                        "\n\n".join(it["text"] for it in item.get("summary") or item.get("content") or ())
                    )
            case "mcp_approval_request":
                id, name, server, input = item["id"], item["name"], item["server_label"], _input(item)
                yield Call(id, name, input, by_provider=True)
                asked = {"server": server, "tool": name, "input": input}
                yield Interrupt(id, id, f"Allow {name} on {server}?", value=asked)
            case _ if kind.endswith("_call") or kind == "program":
                yield from self._read_call(item)
            case _ if kind.endswith("_output") and (id := self._call_of(item)):
                yield _result(id, item)
            case _ if kind not in _FOR_THE_MODEL or item.get("error"):
                yield Unknown(kind, item)

    def _end_message(self, item: Any) -> Iterator[Said]:
        for part in () if "message" in self._streamed else item.get("content") or ():
            self._refused |= "refusal" in part
            yield from self._tags.split(part.get("text") or part.get("refusal") or "")
            yield from (
                Source(it["url"], it.get("title")) for it in part.get("annotations") or () if it.get("url")
            )
        yield from (*self._tags.flush(), Step())

    def _read_call(self, item: Any) -> Iterator[Said]:
        tool = item["type"].removesuffix("_call")
        id = item.get("approval_request_id") or item.get("call_id") or item["id"]
        call = Call(id, item.get("name") or tool, _input(item), by_provider=True)
        if _has_a_separate_result(item):
            if not item.get("call_id"):
                self._unnamed.setdefault(tool, []).append(id)
            yield call
        elif self._is_for_the_agent(item):
            if item.get("status") != "incomplete":
                yield replace(call, by_provider=False)
        elif tool == "image_generation" and item.get("result"):
            format = item.get("output_format") or ("jpeg" if item["result"].startswith("/9j/") else "png")
            media_type = "image/svg+xml" if format == "svg" else f"image/{format}"
            yield from (
                call,
                Result(id, "ok"),
                File(f"data:{media_type};base64,{item['result']}", media_type),
            )
        else:
            yield from (call, _result(id, item))

    def _is_for_the_agent(self, item: Any) -> bool:
        if item["type"] == "custom_tool_call" and any(it["type"] == "x_search" for it in self._tools):
            return any(it.get("name") == item["name"] for it in self._tools)  # xAI reports its searches so
        return item["type"] == "function_call" or (bool(item.get("call_id")) and item["type"] not in _HOSTED)

    def _call_of(self, output: Any) -> str | None:
        unnamed = self._unnamed.get(output["type"].removesuffix("_output").removesuffix("_call"))
        return output.get("call_id") or (unnamed.pop(0) if unnamed else None)


def _has_a_separate_result(item: Any) -> bool:
    """The provider runs this call, and gives its result as another item."""
    in_container = (item.get("environment") or {}).get("type", "").startswith("container")
    return in_container or item.get("execution") == "server" or item["type"] in ("program", "clock_call")


def _input(item: Any) -> Any:
    if item["type"] == "custom_tool_call":
        return item.get("input")
    if item["type"] == "function_call":
        return arguments(item.get("arguments"))
    given = next((item[name] for name in _INPUTS if item.get(name)), None)
    return json_or_text(given) or {name: it for name, it in item.items() if name not in _ENVELOPE}


def _result(id: str, item: Any) -> Result:
    if item.get("error") or item.get("status") in ("failed", "incomplete"):
        return Result(id, "tool_failed")
    return Result(id, "ok", next((item[name] for name in _OUTPUTS if item.get(name)), None))
