"""What a stream can say, whatever its format."""

from dataclasses import dataclass, field
from typing import Any, Literal

from afterword.core.errors import AfterwordError
from afterword.core.runs.run import CallState
from afterword.core.runs.usage import Tokens

FinishReason = Literal["stop", "length", "content_filter", "refusal", "unknown"]


class StreamError(AfterwordError):
    """A stream reported an error, or can't be read. The message is for operators: users never see it."""


@dataclass(slots=True)
class Text:
    text: str


@dataclass(slots=True)
class Reasoning:
    text: str


@dataclass(slots=True)
class Step:
    """A new response of the model begins."""


@dataclass(slots=True)
class Retraction:
    """The current step is taken back."""


@dataclass(slots=True)
class Afterthought:
    """The current step's text so far turns out to have been reasoning."""

    text: str


@dataclass(slots=True)
class Unknown:
    """A piece of a response, of a type that no reader knows."""

    type: str
    content: Any


@dataclass(slots=True)
class Source:
    url: str
    title: str | None = None


@dataclass(slots=True)
class File:
    url: str
    media_type: str


@dataclass(slots=True)
class Data:
    name: str
    value: Any
    transient: bool = False
    id: object = None
    """Tells apart the parts of one name. Without it, the name's part is replaced."""


@dataclass(slots=True)
class UiState:
    value: Any


@dataclass(slots=True)
class UiStatePatch:
    patch: list[Any]


@dataclass(slots=True)
class Metadata:
    fields: dict[str, Any]


@dataclass(slots=True)
class Usage:
    tokens: Tokens
    id: str | None = None
    """The provider's, for the response."""
    of: Literal["a call", "the same call", "several calls"] = "a call"
    """A report of the same call replaces the one before it."""


@dataclass(slots=True)
class Call:
    id: str
    name: str
    input: Any
    """The parsed arguments, or their text if that is not JSON."""
    extra: dict[str, Any] = field(default_factory=dict)
    """Fields that the provider wants back with the call, such as Gemini's thought signature."""
    by_provider: bool = False
    """It is not for the agent to run. Its result may come in a later response."""


@dataclass(slots=True)
class Result:
    call: str
    state: CallState
    output: Any = None


@dataclass(slots=True)
class Interrupt:
    """The agent has stopped to ask. With a `call`, it asks whether that call may run."""

    id: str | None
    call: str | None = None
    message: str | None = None
    schema: dict[str, Any] | None = None
    value: Any = None


Said = (
    Text
    | Reasoning
    | Afterthought
    | Step
    | Retraction
    | Unknown
    | Source
    | File
    | Data
    | UiState
    | UiStatePatch
    | Metadata
    | Usage
    | Call
    | Result
    | Interrupt
)
