"""The pieces of an answer, in the order that they happened."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # pydantic can't describe typing's before Python 3.12

Words = Literal["text", "reasoning"]


class TextPart(TypedDict):
    type: Words
    text: str


class ToolPart(TypedDict):
    type: Literal["tool"]
    call: str


class SourcePart(TypedDict):
    type: Literal["source"]
    url: str
    title: str | None


class DataPart(TypedDict):
    type: Literal["data"]
    name: str


class QuestionPart(TypedDict):
    type: Literal["question"]
    question: str
    prompt: str
    choices: list[Any] | None
    details: Any
    state: Literal["open", "answered", "unanswered"]
    value: Any
    anyone: NotRequired[bool]
    author: NotRequired[str]
    """Who answered, if not the run's own author."""
    browser: NotRequired[bool]
    """It carries a browser tool's call, and is not for the user."""


class FileEntry(TypedDict):
    file: str
    name: str
    media_type: str
    size: int


class FilePart(FileEntry):
    type: Literal["file"]


class MessagePart(TypedDict):
    type: Literal["message"]
    input: Any
    author: NotRequired[str]
    """If not the run's own."""


Part = TextPart | ToolPart | SourcePart | DataPart | QuestionPart | FilePart | MessagePart


def text_of(parts: Iterable[Part], kind: Words = "text") -> str:
    return "".join(part["text"] for part in parts if part["type"] == kind)


def final_text(parts: Iterable[Part]) -> str:
    """The last stretch of text between tool calls. What comes before a call only announces it."""
    final, stretch = "", ""
    for part in parts:
        if part["type"] == "text":
            stretch += part["text"]
        elif part["type"] == "tool":
            final, stretch = stretch if stretch.strip() else final, ""
    return stretch if stretch.strip() else final or stretch


def merged(parts: Iterable[Part]) -> list[Part]:
    """Neighbouring text is one part, and so is neighbouring reasoning. None is empty."""
    result: list[Part] = []
    for kind, group in groupby((part for part in parts if part.get("text") != ""), lambda part: part["type"]):
        if kind == "text" or kind == "reasoning":
            result.append({"type": kind, "text": text_of(group, kind)})
        else:
            result += group
    return result
