"""What the readers share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import jsonpatch
import orjson
import structlog

from afterword.worker.streams.said import Afterthought, FinishReason, Reasoning, Said, StreamError, Text

# LangChain joins the reasons of a message's chunks, as in "stopstop".
_FINISHED = re.compile(
    r"(stop|stop_sequence|end_turn|eos|eos_token|completed?|tool_calls?|tool_use|function_call)\1*"
)
_CUT_SHORT: dict[str, FinishReason] = {
    "length": "length",
    "max_tokens": "length",
    "max_output_tokens": "length",
    "model_length": "length",
    "model_context_window_exceeded": "length",
    "content_filter": "content_filter",
    "content_filtered": "content_filter",
    "guardrail_intervened": "content_filter",
    "sensitive": "content_filter",
    "blocklist": "content_filter",
    "prohibited_content": "content_filter",
    "spii": "content_filter",
    "image_safety": "content_filter",
    "error_toxic": "content_filter",
    "error_limit": "length",
    "token_limit": "length",
    "safety": "content_filter",
    "recitation": "content_filter",
    "refusal": "refusal",
}
_OPEN, _CLOSE = "<think>", "</think>"
log = structlog.get_logger()


class Reader(ABC):
    """Reads one stream. It skips events of a type that it doesn't know, as formats grow."""

    reason: FinishReason | None = None
    """Why the latest response ended. None while the stream hasn't said."""
    is_paused = False
    """The latest response is to be continued by another request."""

    @abstractmethod
    def read(self, event: Any) -> Iterator[Said]: ...

    def finish(self) -> Iterator[Said]:
        """What was held back in case more would come."""
        yield from ()


def finish_reason(given: str) -> FinishReason:
    """Providers keep adding reasons, so one that is not known never counts as a normal end."""
    word = given.lower().replace("-", "_").partition(":")[0]  # as in "content_filter: SAFETY"
    if word in _CUT_SHORT:
        return _CUT_SHORT[word]
    if "error" in word or "malformed" in given.lower():
        raise StreamError(f"The model stopped with an error: {given}")
    return "stop" if _FINISHED.fullmatch(word) else "unknown"


def json_or_text(text: Any) -> Any:
    try:
        return orjson.loads(text) if isinstance(text, str) else text
    except orjson.JSONDecodeError:
        return text


def arguments(text: Any) -> Any:
    return json_or_text(text or "{}")


def patched(value: Any, patch: list[Any]) -> Any:
    """A copy with a JSON Patch applied. One that doesn't fit is skipped, as AG-UI's own client does."""
    try:
        return jsonpatch.JsonPatch(patch).apply(value)
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException, TypeError) as error:
        log.warning("a stream's patch doesn't fit, and is skipped", error=type(error).__name__)
        return value


class ThinkTags:
    """Takes `<think>…</think>` at the start of a response for reasoning. Later on, the tags are just text.

    Some models' templates open the block themselves. That shows only when the closing tag comes.
    """

    def __init__(self) -> None:
        self._state = "start"
        self._held = ""
        self._unsure: list[str] = []

    def split(self, text: str) -> Iterator[Said]:
        text, self._held = self._held + text, ""
        if self._state == "start":
            opening = text.lstrip()
            if opening.startswith(_OPEN):
                self._state, text = "thinking", opening.removeprefix(_OPEN)
            elif _OPEN.startswith(opening):
                self._held = text
                return
            else:
                self._state = "unsure"
        if self._state == "thinking":
            thought, closed, text = self._until_closed(text)
            yield Reasoning(thought)
            self._state = "after" if closed else "thinking"
        elif self._state == "unsure":
            words, closed, text = self._until_closed(text)
            self._unsure.append(words)
            yield Text(words)
            if closed and _mentions_the_tag("".join(self._unsure)):
                self._state, text = "text", closed + text
            elif closed:
                self._state = "after"
                yield Afterthought("".join(self._unsure))
        if self._state == "after":
            text = text.lstrip()
        if text:
            self._state = "text"
            yield Text(text)

    def flush(self) -> Iterator[Said]:
        """Ends a response."""
        held, state = self._held, self._state
        self._held, self._state, self._unsure = "", "start", []
        if held:
            yield Reasoning(held) if state == "thinking" else Text(held)

    def _until_closed(self, text: str) -> tuple[str, str, str]:
        """Holds back what may be the start of the tag."""
        before, closed, after = text.partition(_CLOSE)
        if not closed and (tag := before.rfind("<")) >= 0 and _CLOSE.startswith(before[tag:]):
            before, self._held = before[:tag], before[tag:]
        return before, closed, after


def _mentions_the_tag(before: str) -> bool:
    return _OPEN in before or before.endswith((" ", "`", "'", '"', "(", "*")) or before.count("```") % 2 == 1
