"""One exception root, and the table of error codes."""

import traceback
from typing import Literal, NotRequired

from typing_extensions import TypedDict

Code = Literal[
    "bad_request",
    "unauthorized",
    "forbidden",
    "not_found",
    "unknown_agent",
    "busy",
    "conflict",
    "too_large",
    "rate_limited",
    "internal",
    "unavailable",
]

STATUS: dict[Code, int] = {
    "bad_request": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "not_found": 404,
    "unknown_agent": 404,
    "busy": 409,
    "conflict": 409,
    "too_large": 413,
    "rate_limited": 429,
    "internal": 500,
    "unavailable": 503,
}
WORTH_RETRYING: frozenset[Code] = frozenset({"busy", "rate_limited", "unavailable"})


class ErrorObject(TypedDict):
    code: Code
    message: str
    retry: bool
    until: NotRequired[float]


class AfterwordError(Exception):
    """The root of every exception that Afterword raises on purpose."""


class SetupError(AfterwordError):
    """A setting, an app or a service is wrong. Commands print the message without a traceback."""


class Failure(AfterwordError):
    """Ends the run as `failed`. Unlike any other exception's, this message is shown to the user."""


class Refused(AfterwordError):
    """A request was not carried out. `retry` says whether the same request may succeed later."""

    def __init__(self, code: Code, message: str, until: float | None = None) -> None:
        """`until` is when a spent quota begins again."""
        super().__init__(code, message)
        self.code: Code = code
        self.message = message
        self.until = until
        self.retry = code in WORTH_RETRYING and until is None

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"

    def as_object(self) -> ErrorObject:
        error: ErrorObject = {"code": self.code, "message": self.message, "retry": self.retry}
        return error if self.until is None else {**error, "until": self.until}


def plain_traceback(error: BaseException) -> str:
    """For a log line. In someone else's process, structlog's default would print local variables, secrets included."""
    return "".join(traceback.format_exception(error)).rstrip()
