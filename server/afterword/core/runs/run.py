"""The run object, which is the same in snapshots, over HTTP and in Python."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # pydantic can't describe typing's before Python 3.12

from afterword.core.runs.parts import FileEntry, Part

EndState = Literal["completed", "canceled", "timed_out", "failed"]
State = Literal["queued", "running", "waiting", "completed", "canceled", "timed_out", "failed"]
Cause = Literal[
    "user_canceled", "disconnected", "superseded", "request_timeout", "agent_error", "worker_lost"
]
CallState = Literal[
    "running",
    "ok",
    "tool_timeout",
    "request_timeout",
    "user_canceled",
    "invalid_arguments",
    "connection_failed",
    "upstream_error",
    "tool_failed",
    "deferred",
    "unknown",
]
DeliveryKind = Literal["result", "milestone", "question"]
DeliveryState = Literal["pending", "sent", "failed", "unknown", "skipped"]
Format = Literal["markdown", "plain"]
Via = Literal["slack", "email", "schedule"]

CUT_SHORT: dict[EndState, CallState] = {
    "completed": "tool_failed",
    "failed": "tool_failed",
    "canceled": "user_canceled",
    "timed_out": "request_timeout",
}
"""The state of a call that is still open when its run ends."""


class Progress(TypedDict):
    message: str
    fraction: float | None


class Milestone(TypedDict):
    message: str
    at: float


class Call(TypedDict):
    call: str
    tool: str
    label: str | None
    state: CallState
    stale: bool
    partial: bool
    fraction: float | None
    message: str | None
    elapsed: float | None
    input: Any
    output: Any
    parent: str | None
    fallback: bool
    browser: NotRequired[bool]


class Question(TypedDict):
    question: str
    prompt: str
    choices: list[Any] | None
    browser: NotRequired[bool]
    """It carries a browser tool's call, whose `tool`, `input` and `call` are the `details`."""
    details: NotRequired[Any]


class Delivery(TypedDict):
    delivery: str
    kind: DeliveryKind
    channel: str
    state: DeliveryState


class Feedback(TypedDict):
    rating: Literal[1, -1] | None
    comment: str | None


class RunObject(TypedDict):
    id: str
    session: str
    agent: str
    author: str | None
    via: Via | None
    parent: str | None
    input: Any
    files: list[FileEntry]
    message_id: str | None
    state: State
    cause: Cause | None
    error: str | None
    canceled_by: Literal["operator"] | None
    attempt: int
    detached: bool
    message: str | None
    text: str
    parts: list[Part]
    format: Format
    partial: bool
    preview: str | None
    summary: str | None
    progress: Progress | None
    milestones: list[Milestone]
    data: dict[str, Any]
    ui_state: Any
    metadata: dict[str, Any]
    tools: list[Call]
    question: Question | None
    forwarded: int
    feedback: Feedback | None
    seen: bool
    expired: bool
    deliveries: list[Delivery]
    created_at: float
    detach_at: float | None
    deadline_at: float | None
    expected_at: float | None
    wakes_at: float | None
    ended_at: float | None


class Snapshot(TypedDict):
    type: Literal["snapshot"]
    session: str
    epoch: str
    seq: int
    runs: list[RunObject]
    has_more: bool
