"""Every event of a session's log. `scripts/wire-types` derives the JavaScript types from this union."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from afterword.core.runs.parts import FileEntry, Part
from afterword.core.runs.run import (
    CallState,
    Cause,
    DeliveryKind,
    DeliveryState,
    EndState,
    Feedback,
    Format,
    Via,
)

DELTA_CHARS = 32 * 1024


class _Event(TypedDict):
    """The writer and the store add these on the way into the log. Deltas get no `at`."""

    session: NotRequired[str]
    run: NotRequired[str]
    seq: NotRequired[int]
    at: NotRequired[float]


class _Notice(_Event):
    """`code` names a built-in message."""

    message: str | None
    code: NotRequired[str]
    expected_at: NotRequired[float | None]


class RunAccepted(_Notice):
    type: Literal["run.accepted"]
    agent: str
    input: Any
    detach_at: float | None
    deadline_at: float | None
    parent: NotRequired[str | None]
    files: NotRequired[list[FileEntry]]
    message_id: NotRequired[str]
    format: NotRequired[Format]
    author: NotRequired[str]
    via: NotRequired[Via]
    ui_state: NotRequired[Any]


class RunStarted(_Notice):
    type: Literal["run.started"]
    attempt: int
    deadline_at: NotRequired[float]


class RunDetached(_Notice):
    type: Literal["run.detached"]


class Progressed(_Event):
    type: Literal["progress"]
    message: str
    fraction: NotRequired[float | None]
    auto: NotRequired[bool]
    code: NotRequired[str]
    expected_at: NotRequired[float | None]


class MilestoneReached(_Event):
    type: Literal["milestone"]
    message: str


class Delta(_Event):
    type: Literal["draft.delta", "reasoning.delta"]
    text: str


class DraftReset(_Event):
    type: Literal["draft.reset"]


class PartsRevised(_Event):
    type: Literal["parts.revised"]
    parts: list[Part]


class Previewed(_Event):
    type: Literal["preview"]
    text: str


class DataSet(_Event):
    type: Literal["data"]
    name: str
    value: Any


class Signaled(_Event):
    """Only those who are reading get it. It changes no run, and is not stored."""

    type: Literal["signal"]
    name: str
    value: Any


class UiStateSet(_Event):
    type: Literal["ui_state"]
    value: Any


class MetadataSet(_Event):
    type: Literal["metadata"]
    fields: dict[str, Any]
    model: NotRequired[str | None]
    estimated: NotRequired[int]


class SourceCited(_Event):
    type: Literal["source"]
    url: str
    title: str | None


class FileAttached(_Event, FileEntry):
    type: Literal["file"]


class Steered(_Event):
    type: Literal["message"]
    input: Any
    author: NotRequired[str]


class _AboutCall(_Event):
    call: str
    tool: str


class ToolStarted(_AboutCall):
    type: Literal["tool.started"]
    label: str | None
    writes: NotRequired[bool]
    input: NotRequired[Any]
    parent: NotRequired[str]
    again: NotRequired[bool]
    browser: NotRequired[bool]


class ToolProgressed(_AboutCall):
    type: Literal["tool.progress"]
    fraction: float | None
    message: str | None


class ToolEnded(_AboutCall):
    type: Literal["tool.ended"]
    state: CallState
    stale: bool
    partial: bool
    elapsed: float
    output: NotRequired[Any]
    fallback: NotRequired[bool]


class QuestionAsked(_Event):
    type: Literal["question"]
    question: str
    prompt: str
    choices: list[Any] | None
    details: NotRequired[Any]
    anyone: NotRequired[bool]
    browser: NotRequired[bool]


class _Resumed(_Event):
    """The run's clocks, which stood still."""

    detach_at: NotRequired[float | None]
    deadline_at: NotRequired[float | None]
    expected_at: NotRequired[float | None]


class QuestionClosed(_Resumed):
    type: Literal["question.closed"]
    question: str
    answered: bool
    value: Any
    author: NotRequired[str]


class RunAsleep(_Event):
    type: Literal["run.asleep"]
    wakes_at: float


class RunAwake(_Resumed):
    type: Literal["run.awake"]


class RunEnded(_Event):
    type: Literal["run.ended"]
    state: EndState
    cause: Cause | None
    summary: str | None
    partial: bool
    error: NotRequired[str | None]
    canceled_by: NotRequired[Literal["operator"]]
    forwarded: NotRequired[int]


class RunSeen(_Event):
    type: Literal["run.seen"]


class FeedbackGiven(_Event):
    type: Literal["run.feedback"]
    feedback: Feedback | None


class DeliveryChanged(_Event):
    type: Literal["delivery"]
    delivery: str
    kind: DeliveryKind
    channel: str
    state: DeliveryState


Event = (
    RunAccepted
    | RunStarted
    | RunDetached
    | Progressed
    | MilestoneReached
    | Delta
    | DraftReset
    | PartsRevised
    | Previewed
    | DataSet
    | Signaled
    | UiStateSet
    | MetadataSet
    | SourceCited
    | FileAttached
    | Steered
    | ToolStarted
    | ToolProgressed
    | ToolEnded
    | QuestionAsked
    | QuestionClosed
    | RunAsleep
    | RunAwake
    | RunEnded
    | RunSeen
    | FeedbackGiven
    | DeliveryChanged
)
