"""What became of a send.

No reason holds a URL or an HTTP library's error text: a webhook's URL is its secret.
"""

import re
import socket
import ssl
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Literal

UNSTATED_PAUSE = 30.0
_LONGEST_PAUSE = 3600.0


@dataclass(frozen=True)
class Outcome:
    state: Literal["sent", "retry", "failed", "unknown", "skipped"]
    reason: str | None = None
    pause: float | None = None
    """How long the service asked to be left alone."""
    reached: Sequence[str] = ()
    """The user's devices that have the message by now."""
    posted: tuple[str, str] | None = field(default=None, compare=False)
    """The channel and the `ts` of a Slack bot's message."""


def judge_refusal(status: int, retry_after: str | None, reason: str | None = None) -> Outcome:
    """An HTTP reply that is no success."""
    reason, pause = reason or f"HTTP {status}", read_retry_after(retry_after)
    if status == 429:
        return Outcome("retry", reason, pause or UNSTATED_PAUSE)
    if status >= 500 or status in (408, 425) or (pause and status != 410):
        return Outcome("retry", reason, pause)
    return Outcome("failed", reason)


def read_retry_after(header: str | None) -> float | None:
    if header is None:
        return None
    try:
        is_number = re.fullmatch(r"[0-9]+(\.[0-9]+)?", header)
        seconds = float(header) if is_number else parsedate_to_datetime(header).timestamp() - time.time()
    except ValueError:
        return None
    return min(max(seconds, 1), _LONGEST_PAUSE)


def judge_error(error: BaseException, *, handed_over: bool) -> Outcome:
    """`handed_over` says that the service may have had the whole message when this went wrong."""
    if handed_over:
        return Outcome("unknown", f"The message was handed over, and then: {_describe(error)}")
    return Outcome("retry", _describe(error))


def _describe(error: BaseException) -> str:
    for kind, words in (
        (ssl.SSLCertVerificationError, "the server's certificate is not trusted"),
        (ssl.SSLError, "TLS failed; check the port and the mode"),
        (socket.gaierror, "the host's name can't be resolved"),
        (ConnectionRefusedError, "the connection was refused"),
        (TimeoutError, "no answer in time"),
        (ConnectionError, "the connection was lost"),
    ):
        if any(isinstance(cause, kind) for cause in _causes(error)):
            return words
    return type(error).__name__


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
