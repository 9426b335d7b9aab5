"""An exception, as the operator reads it in the console. It never reaches a client."""

from typing import NotRequired

from typing_extensions import TypedDict

from afterword.core.wire.values import valid_text

_MOST_CAUSES, _CAUSE_LENGTH = 4, 300


class Raised(TypedDict):
    type: str
    message: str
    causes: NotRequired[list[str]]
    """What led to it, the nearest first, each as `Type: message`."""


def as_raised(error: BaseException, length: int) -> Raised:
    raised = Raised(type=type(error).__name__, message=_message(error, length))
    causes: list[str] = []
    while len(causes) < _MOST_CAUSES and (cause := _cause(error)) is not None:
        causes.append(f"{type(cause).__name__}: {_message(cause, _CAUSE_LENGTH)}".removesuffix(": "))
        error = cause
    if causes:
        raised["causes"] = causes
    return raised


def _cause(error: BaseException) -> BaseException | None:
    if isinstance(error, BaseExceptionGroup):
        return error.exceptions[0]
    return error.__cause__ if error.__suppress_context__ else error.__context__


def _message(error: BaseException, length: int) -> str:
    try:
        return valid_text(str(error)[:length])
    except Exception:  # a library's own __str__ can fail, which must not fail the call that it describes
        return ""
