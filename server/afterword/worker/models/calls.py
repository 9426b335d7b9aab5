"""One attempt's calls to models."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING

import httpx2
import structlog

from afterword.core.runs.usage import Tokens
from afterword.core.text.texts import Texts
from afterword.worker.attempt.countdown import call_clocks
from afterword.worker.models.body import Body
from afterword.worker.models.meter import Meter, ModelCall
from afterword.worker.models.refusals import asked_wait, refusal_in

if TYPE_CHECKING:
    from afterword.worker.attempt.attempt import Attempt

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 8.0
# Giving up this long before a deadline lets the refusal be what is reported, and not a timeout.
_MARGIN = 1.0
_texts = cache(Texts.load)
log = structlog.get_logger()


class ModelCalls:
    def __init__(self, attempt: "Attempt", earlier_usage: object) -> None:
        self.meter = Meter(earlier_usage, self._report, self._estimate)
        self.refusal: str | None = None
        """For the user, if the agent fails now: why its latest request got no answer."""
        self._attempt = attempt
        self._waiting: set[httpx2.Request] = set()

    def overhear(self, call: ModelCall, tokens: Tokens) -> None:
        self._attempt.output.on_loop(self.meter.overhear, call, tokens)

    def overhear_words(self, call: ModelCall, size: int) -> None:
        self._attempt.output.on_loop(self.meter.overhear_words, call, size)

    async def send_patiently(
        self, request: httpx2.Request, send: Callable[[], Awaitable[httpx2.Response]], max_wait: float
    ) -> Body:
        """Sends the request again while its provider is busy. A refusal that stands is the response."""
        self.refusal, backoff, give_up_at = None, _FIRST_PAUSE, time.monotonic() + max_wait
        try:
            while True:
                body = Body(await send())
                try:
                    if (refusal := await refusal_in(body, request)) is None:
                        return body
                except BaseException:
                    await body.aclose()
                    raise
                asked, left = (
                    asked_wait(body.live.headers),
                    min(self._time_left, give_up_at - time.monotonic()),
                )
                if refusal == "model_quota" or left <= asked:
                    self.refusal = self._text(refusal)
                    body.live.headers["x-should-retry"] = "false"  # which OpenAI's and Anthropic's SDKs obey
                    return body
                await body.aclose()
                if request not in self._waiting:
                    self._waiting.add(request)
                    log.warning(
                        "the provider is busy; waiting", host=request.url.host, status=body.live.status_code
                    )
                pause = max(asked * random.uniform(1, 1.2), backoff * random.uniform(0.5, 1))
                await self._wait(min(pause, left))
                backoff = min(2 * backoff, _LONGEST_PAUSE)
        finally:
            if self._waiting == {request}:
                self.tell("still_working")
            self._waiting.discard(request)

    @property
    def _time_left(self) -> float:
        if self._attempt.over.done():
            return 0
        return min(clock.remaining for clock in (self._attempt.clock, *call_clocks.get())) - _MARGIN

    async def _wait(self, seconds: float) -> None:
        """Says so now and then, since a run that is silent for long shows a reassurance instead."""
        while seconds > 0:
            self.tell("model_waiting")
            await asyncio.sleep(min(seconds, _LONGEST_PAUSE))
            seconds -= _LONGEST_PAUSE

    def tell(self, code: str) -> None:
        self._attempt.output.emit(
            {"type": "progress", "message": self._text(code), "code": code, "auto": True}
        )

    def _text(self, code: str) -> str:
        return _texts(self._attempt.config.messages).get(code, self._attempt.start.locale)

    def _report(self, usage: dict[str, int], model: str | None) -> None:
        """Past the screen, whose records would say an old total again in a replay."""
        attempt = self._attempt
        attempt.output.on_loop(
            attempt.host.sink.add_event, {"type": "metadata", "fields": {"usage": usage}, "model": model}
        )

    def _estimate(self, more: int) -> None:
        event = {"type": "metadata", "fields": {}, "estimated": more}
        self._attempt.output.on_loop(self._attempt.host.sink.add_event, event)


def model_calls(attempt: "Attempt") -> ModelCalls:
    if (calls := vars(attempt).get("_model_calls")) is None:
        past = attempt.screen._past.run
        calls = vars(attempt).setdefault(
            "_model_calls", ModelCalls(attempt, past and past["metadata"].get("usage"))
        )
    assert isinstance(calls, ModelCalls)
    return calls
