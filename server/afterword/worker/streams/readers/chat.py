"""OpenAI's Chat Completions, as the many servers that speak it really send it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from afterword.core.runs.usage import tokens_in
from afterword.worker.streams.readers.base import Reader, ThinkTags, arguments, finish_reason
from afterword.worker.streams.said import Call, Metadata, Reasoning, Said, Source, Text, Usage


@dataclass
class _Draft:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""
    extra: dict[str, Any] = field(default_factory=dict)


class ChatReader(Reader):
    def __init__(self) -> None:
        self._tags = ThinkTags()
        self._drafts: list[_Draft] = []
        self._ids: set[str] = set()
        self._usage: Usage | None = None
        self._model: str | None = None
        self._refused = False

    def read(self, event: Any) -> Iterator[Said]:
        if event.get("model") and event["model"] != self._model:
            self._model = event["model"]
            yield Metadata({"model": self._model})
        if event.get("usage"):  # some servers send a running total with every chunk
            self._usage = Usage(tokens_in(event["usage"]), event.get("id"))
        for choice in event.get("choices") or ():
            if choice.get("index"):
                continue
            yield from self._read_delta(choice.get("delta") or {})
            if choice.get("finish_reason"):
                self.reason = "refusal" if self._refused else finish_reason(choice["finish_reason"])
        yield from (Source(url) for url in event.get("citations") or () if isinstance(url, str))

    def finish(self) -> Iterator[Said]:
        yield from self._tags.flush()
        # A response that was cut short may have been cut inside a call, so none of its calls is made.
        for number, draft in enumerate(self._drafts if self.reason == "stop" else ()):
            id = draft.id or f"call_{number}"
            while id in self._ids:
                id = f"{id}_{number}"
            self._ids.add(id)
            yield Call(id, draft.name, arguments(draft.arguments), draft.extra)
        if self._usage:
            yield self._usage

    def _read_delta(self, delta: Any) -> Iterator[Said]:
        if thought := delta.get("reasoning_content") or delta.get("reasoning"):
            yield Reasoning(thought)
        if content := delta.get("content"):
            yield from self._read_content(content)
        if refusal := delta.get("refusal"):
            self._refused = True
            yield Text(refusal)
        for note in delta.get("annotations") or ():
            if cited := note.get("url_citation"):
                yield Source(cited["url"], cited.get("title"))
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)

    def _read_content(self, content: Any) -> Iterator[Said]:
        for block in content if isinstance(content, list) else [content]:
            if isinstance(block, str):
                yield from self._tags.split(block)
            elif block["type"] == "text":
                yield from self._tags.split(block["text"])
            elif block["type"] == "thinking":
                thought = block["thinking"]
                yield Reasoning(
                    thought if isinstance(thought, str) else "".join(it["text"] for it in thought)
                )

    def _add_to_call(self, piece: Any) -> None:
        """Servers number calls properly, or all 0, or not at all; and some repeat the id or the name."""
        function, index, id = piece.get("function") or {}, piece.get("index"), piece.get("id")
        name, text = function.get("name"), function.get("arguments")
        alike = (it for it in reversed(self._drafts) if index in (None, it.index) and (not id or id == it.id))
        draft = next(alike, None)
        if draft is None and not name and self._drafts:
            draft = next((it for it in reversed(self._drafts) if it.index == index), self._drafts[-1])
        if draft is None or (name and _is_over(draft, name, text, id)):
            draft = _Draft(index, id)
            self._drafts.append(draft)
        draft.name = name or draft.name
        draft.arguments += orjson.dumps(text).decode() if isinstance(text, dict) else text or ""
        if "extra_content" in piece:
            draft.extra["extra_content"] = piece["extra_content"]


def _is_over(draft: _Draft, name: str, text: Any, id: str | None) -> bool:
    """Whether a piece that names a tool begins another call, when neither its index nor its id says so."""
    if draft.name and draft.name != name:
        return True
    return bool(draft.arguments and (text or not id)) and isinstance(arguments(draft.arguments), dict)
