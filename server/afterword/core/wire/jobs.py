"""What an outside job may send, and what it is told."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator
from typing_extensions import TypedDict

from afterword.core.runs.run import EndState, State
from afterword.core.wire.requests import WHOLE, Request


class Text(Request):
    type: Literal["draft.delta", "reasoning.delta", "preview"]
    text: str


class Reset(Request):
    type: Literal["draft.reset"]


class StartOver(Request):
    """Removes every part. A job can't list the parts of the writer before it, so it can keep none."""

    type: Literal["parts.revised"]
    parts: Annotated[list[Any], Field(max_length=0)]


class Progress(Request):
    type: Literal["progress"]
    message: str
    fraction: Annotated[float, Field(ge=0, le=1)] | None = None


class Milestone(Request):
    type: Literal["milestone"]
    message: str


class Data(Request):
    type: Literal["data", "signal"]
    name: str
    value: Any = None


class Source(Request):
    type: Literal["source"]
    url: str
    title: str | None = None


class Metadata(Request):
    type: Literal["metadata"]
    fields: dict[str, Any]


class Ended(Request):
    type: Literal["run.ended"]
    state: EndState = "completed"
    summary: str | None = None


JobEvent = Annotated[
    Text | Reset | StartOver | Progress | Milestone | Data | Source | Metadata | Ended,
    Field(discriminator="type"),
]


class JobBatch(Request):
    batch: Annotated[int, Field(ge=0, lt=10**12), WHOLE] = Field(
        0, description="From 1. A heartbeat needs none."
    )
    events: Annotated[list[JobEvent], Field(max_length=20_000)]
    summary: str | None = Field(None, description="For the inbox and notifications, however the run ends.")
    writer: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")] = Field(
        "job", description="Names this process, where another may take the run over."
    )
    claim: bool = Field(False, description="Replaces the run's writer. Batches count from 1 again.")

    @property
    def is_empty(self) -> bool:
        return not self.events and self.summary is None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.batch and not self.is_empty:
            raise ValueError("`batch` must number this batch, counting from 1")
        if any(isinstance(event, Ended) for event in self.events[:-1]):
            raise ValueError("`run.ended` must be the last event")
        return self


class Receipt(TypedDict):
    canceled: bool
    """The job should stop: it was canceled, ran out of time, was given up for lost, or was taken over."""
    state: State
    lease: float | None
    """The seconds of silence after which the job counts as lost. Null once it can't write."""
