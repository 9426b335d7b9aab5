"""What a run remembers from one attempt to the next."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

import orjson

from afterword.core.runs.run import RunObject


@dataclass(frozen=True)
class Write:
    key: str
    tool: str
    call: str
    json: bytes | None = None
    """Its result, once that is certain."""
    saved: bool = False
    """The agent saved its state afterwards, so a later attempt may rightly leave it out."""
    began_at: float | None = None


def remote_answer_name(run: str) -> str:
    """Under which a remote agent saves its endpoint's own form of an answer."""
    return f"afterword.remote.{run}"


def dump_write(write: Write) -> bytes:
    return orjson.dumps({**vars(write), "json": write.json and write.json.decode()})


def load_write(json: bytes | str) -> Write:
    stored = orjson.loads(json)
    return Write(**{**stored, "json": stored["json"] and stored["json"].encode()})


@dataclass(frozen=True, kw_only=True)
class Asked:
    question: str
    key: str
    prompt: str | None = None
    """None if only its key is known."""
    choices: list[Any] | None = None
    details: Any = None
    anyone: bool = False
    browser: bool = False
    """It is a call of a browser tool."""
    sleep: bool = False
    """Only its timeout is awaited."""
    after: int = 0
    """The number of the last record before it."""
    state: Literal["open", "answered", "unanswered"] = "open"
    value: Any = None


def dump_asked(asked: Asked) -> bytes:
    """A worker of an earlier release can take over a question only if it knows each of its fields."""
    return orjson.dumps({name: it for name, it in vars(asked).items() if it is not False})


class BrowserReply(TypedDict, total=False):
    """What is stored as the answer to a browser tool's call. It is empty if a page took the call and fell silent."""

    value: Any
    error: str
    page: dict[str, Any]
    """What the page said of itself meanwhile."""


@dataclass(frozen=True, kw_only=True)
class Start:
    """What an attempt is told as it begins."""

    run: str
    token: str
    number: int
    user: str
    session: str
    remaining: float
    now: float
    deadline_at: float
    reserve: float
    reassure_after: float | None = None
    age: float
    request: dict[str, Any]
    """`Submission.request`."""
    locale: str | None = None
    traceparent: str | None = None


@dataclass
class Past:
    """All that earlier attempts left."""

    run: RunObject | None = None
    records: dict[int, bytes] = field(default_factory=dict)
    writes: dict[str, Write] = field(default_factory=dict)
    questions: list[Asked] = field(default_factory=list)
