"""What a tool call may spend, how it can end, and how that is put to a model."""

from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

import orjson

from afterword.core.errors import AfterwordError
from afterword.core.runs.run import CallState
from afterword.core.wire.values import jsonable, valid_text

Speed = Literal["fast", "medium", "slow"]
SPEEDS: dict[Speed, float] = {"fast": 5, "medium": 15, "slow": 60}
KINDS: dict[str, tuple[Speed, float]] = {
    "cache_get": ("fast", 1),
    "db_query": ("fast", 5),
    "web_search": ("medium", 8),
    "api_call": ("medium", 10),
    "code_execute": ("slow", 20),
    "pdf_parse": ("slow", 30),
    "image_generate": ("slow", 60),
}
FALLBACK_TIME = 1.0
CONFIRM_TIME = 30.0
WORTH_A_FALLBACK: frozenset[CallState] = frozenset({"tool_timeout", "request_timeout", "connection_failed"})
# A gateway says these when it has passed the request on and heard nothing usable back.
_NO_VERDICT = (502, 504)

T = TypeVar("T", covariant=True)


class InvalidArguments(AfterwordError):
    """The tool did nothing, because of its arguments. The model reads the message, to correct its call."""


class ConnectionFailed(AfterwordError):
    """The tool could not reach its service, or lost the connection."""


class UpstreamError(AfterwordError):
    """The tool's service answered with an error."""

    def __init__(self, *args: object, status: int | None = None, for_model: str | None = None) -> None:
        """`for_model` is what the service said, if the model may read it."""
        super().__init__(*args)
        self.for_model = for_model
        self.status = args[0] if status is None and args and isinstance(args[0], int) else status


@dataclass(frozen=True, kw_only=True)
class ToolResult(Generic[T]):
    """How a call ended. It is true only for a success: a fallback fills `value` and keeps the state."""

    tool: str
    state: CallState
    value: T | None = None
    stale: bool = False
    """`value` is from the cache, and `age` seconds old."""
    age: float | None = None
    partial: bool = False
    """`value` is the part that the tool had finished."""
    from_fallback: bool = False
    repeated: bool = False
    """The write was not made again, and this is the earlier call's result."""
    error: str | None = None
    """What went wrong, in a sentence. It quotes no exception but `InvalidArguments`."""
    exception: BaseException | None = field(default=None, repr=False, compare=False)
    elapsed: float = 0.0

    @property
    def ok(self) -> bool:
        return self.state == "ok"

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.for_model()

    def for_model(self) -> str:
        """The value as text, after a note on whatever is missing, stale, partial, repeated or unconfirmed."""
        repeat = f"[{self.tool}: repeated] This call equals an earlier one, so it was not executed again."
        if self.ok:
            text = _as_text(self.value)
            return f"{repeat} Below is the earlier result.\n{text}" if self.repeated else text
        if self.state == "unknown":
            advice = (
                "The action is unconfirmed: it may or may not have happened. Do not repeat it, and do not "
                "report success or failure. Tell the user that it is still to be confirmed."
            )
        elif self.stale:
            advice = (
                f"Below is a stale result, cached {_span(self.age or 0)} ago. Say that it may be outdated."
            )
        elif self.partial:
            advice = "Below is a partial result. The rest is missing: say so, and do not invent it."
        elif self.from_fallback:
            advice = "Below is a substitute from its fallback, not the tool's own result. Say so."
        else:
            advice = "There is no result. Say that this is missing, and do not invent it."
        note = f"[{self.tool}: {self.state}] {self.error} {advice}"
        if self.repeated:
            return f"{repeat}\n{note}"
        return f"{note}\n{_as_text(self.value)}" if self.from_fallback or self.partial else note


class Allowance(NamedTuple):
    seconds: float
    state: Literal["tool_timeout", "request_timeout"]
    """Of a call that uses it up."""

    @property
    def complaint(self) -> str:
        if self.state == "request_timeout":
            return "The call timed out, as the run has no more time for tools."
        return f"The call timed out after {self.seconds:g} s."


def allowance(timeout: float, remaining: float, reserve: float) -> Allowance:
    spare = max(0.0, remaining - reserve)
    return Allowance(timeout, "tool_timeout") if timeout <= spare else Allowance(spare, "request_timeout")


def fallback_allowance(remaining: float) -> float:
    """A fallback may dip into the reserve, but never takes all that is left for the answer."""
    return min(FALLBACK_TIME, remaining / 2)


def speed_and_timeout(name: str, speed: Speed | None, timeout: float | None) -> tuple[Speed, float]:
    if speed is None and timeout is None and name in KINDS:
        return KINDS[name]
    return speed or "medium", SPEEDS[speed or "medium"] if timeout is None else timeout


def diagnose(error: BaseException) -> tuple[CallState, str]:
    if isinstance(error, InvalidArguments):
        return (
            "invalid_arguments",
            f"The arguments were refused: {valid_text(str(error)).rstrip('.') or 'invalid'}.",
        )
    if isinstance(error, UpstreamError):
        status = "" if error.status is None else f" (status {error.status})"
        said = f" It said: {valid_text(error.for_model)}" if error.for_model else ""
        return "upstream_error", f"The service answered with an error{status}.{said}"
    if isinstance(error, ConnectionFailed | ConnectionError) or _was_refused(error):
        return "connection_failed", "The connection to the service failed."
    if isinstance(error, TimeoutError):
        return "tool_timeout", "The call timed out."
    return "tool_failed", "The tool failed."


def proves_no_effect(error: BaseException) -> bool:
    """Any other exception in a write may have come after the commit."""
    if isinstance(error, UpstreamError):
        return error.status not in _NO_VERDICT
    return isinstance(error, InvalidArguments) or _was_refused(error)


def _was_refused(error: BaseException | None, depth: int = 10) -> bool:
    """Follows `raise ... from`, as HTTP clients wrap the refusal. A plain context may be an earlier connection."""
    if error is None or isinstance(error, ConnectionRefusedError) or not depth:
        return isinstance(error, ConnectionRefusedError)
    if isinstance(error, BaseExceptionGroup):  # one for each of the host's addresses
        return all(_was_refused(each, depth - 1) for each in error.exceptions)
    return error.__suppress_context__ and _was_refused(error.__cause__ or error.__context__, depth - 1)


def _as_text(value: object) -> str:
    return valid_text(value) if isinstance(value, str) else orjson.dumps(jsonable(value)).decode()


def _span(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"
