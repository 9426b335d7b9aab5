"""Pydantic AI's own events, from `run_stream_events`."""

from collections.abc import Iterator
from typing import Any

from afterword.core.runs.usage import tokens_in
from afterword.worker.streams.readers.base import Reader, ThinkTags, arguments, finish_reason
from afterword.worker.streams.said import Call, Metadata, Reasoning, Result, Said, Source, Step, Usage


class PydanticAiReader(Reader):
    def __init__(self) -> None:
        self._tags = ThinkTags()

    def finish(self) -> Iterator[Said]:
        return self._tags.flush()

    def read(self, event: Any) -> Iterator[Said]:
        match event.event_kind:
            case "part_delta" if event.delta.part_delta_kind == "text":
                yield from self._tags.split(event.delta.content_delta)
            case "part_delta" if event.delta.part_delta_kind == "thinking":
                yield Reasoning(event.delta.content_delta or "")
            case "part_start":
                if event.previous_part_kind is None:
                    yield Step()
                if event.part.part_kind == "text":
                    yield from self._tags.split(event.part.content)
                yield from _start(event.part)
            case "part_end" if event.part.part_kind == "text":
                yield from self._tags.flush()
                cited = (
                    source for it in getattr(event.part, "citations", None) or () for source in it.sources
                )
                yield from (Source(it.url, it.title) for it in cited if it.kind == "web")
            case "part_end" if event.part.part_kind == "builtin-tool-call":
                yield _call(event.part)
            case "function_tool_call":
                yield _call(event.part)
            case "function_tool_result":
                yield _result(event.part)
            case "agent_run_result":
                response = event.result.response
                self.reason = finish_reason(response.finish_reason or "unknown")
                if self.reason == "stop" and (own := (response.provider_details or {}).get("finish_reason")):
                    self.reason = finish_reason(own)
                yield Metadata({"model": response.model_name})
                yield from _usage(event.result)


def _usage(result: Any) -> Iterator[Usage]:
    """The run's total also holds the calls of agents that it has shared its usage with."""
    rest = tokens_in(vars(result.usage))
    for message in result.new_messages():
        if message.kind == "response":
            yield Usage(tokens := tokens_in(vars(message.usage)), message.provider_response_id)
            rest -= tokens
    if rest:
        yield Usage(rest, of="several calls")


def _start(part: Any) -> Iterator[Said]:
    match part.part_kind:
        case "thinking":
            yield Reasoning(part.content)
        case "builtin-tool-return":
            yield _result(part)


def _call(part: Any) -> Call:
    return Call(part.tool_call_id, part.tool_name, arguments(part.args))


def _result(part: Any) -> Result:
    outcome = getattr(part, "outcome", None)
    if outcome == "success":
        return Result(part.tool_call_id, "ok", part.content)
    return Result(part.tool_call_id, "user_canceled" if outcome == "denied" else "tool_failed")
