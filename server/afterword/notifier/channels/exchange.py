"""Judging a send by the HTTP exchange behind it, for a library that says only yes or no."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import requests
from urllib3.connection import HTTPConnection

from afterword.notifier.channels.outcome import Outcome, judge_error
from afterword.notifier.channels.replies import Codes, Reply


@dataclass
class _Exchange:
    """The latest of a send."""

    response: requests.Response | None = None
    error: BaseException | None = None
    handed_over: bool = False


_exchange: ContextVar[_Exchange | None] = ContextVar("afterword_exchange", default=None)


def observe(send: Callable[[], object], url: str, codes: Codes) -> Outcome:
    """Runs a blocking send in this thread. `url` is the channel's, which no reason may give away."""
    _watch_requests()
    token = _exchange.set(exchange := _Exchange())
    try:
        accepted = send()
    finally:
        _exchange.reset(token)
    if (response := exchange.response) is not None:
        reply = Reply(response.status_code, response.text, response.headers.get("Retry-After"))
        secrets = f"{url.partition('://')[2]} {response.request.headers.get('Authorization', '')!s}"
        return reply.judge(secrets, codes, accepted=bool(accepted))
    if accepted:
        return Outcome("sent")
    if exchange.error is not None:
        return judge_error(exchange.error, handed_over=exchange.handed_over)
    return Outcome("failed", "Nothing was sent. Check the address and the channel's URL.")


def note_error(error: BaseException | None) -> None:
    """For an exception that the library is about to swallow."""
    if error is not None and (exchange := _exchange.get()) is not None:
        exchange.error = error


@cache
def _watch_requests() -> None:
    """Outside `observe` both methods act as before. Also keeps urllib3 from logging URLs."""
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    plain_send, plain_getresponse = requests.Session.send, HTTPConnection.getresponse

    def send(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> Any:
        exchange = _exchange.get() or _Exchange()
        exchange.response, exchange.handed_over = None, False
        try:
            exchange.response = plain_send(session, request, **options)
        except requests.RequestException as error:
            exchange.error = error
            raise
        return exchange.response

    def getresponse(connection: HTTPConnection) -> Any:
        if exchange := _exchange.get():
            exchange.handed_over = True
        return plain_getresponse(connection)

    requests.Session.send = send  # type: ignore[method-assign, assignment]
    HTTPConnection.getresponse = getresponse  # type: ignore[method-assign, assignment]
