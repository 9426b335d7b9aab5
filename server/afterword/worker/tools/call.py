"""`current_call()`, and running one function against a call's clock."""

import asyncio
import copy
import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Self

import structlog

from afterword.core.errors import AfterwordError
from afterword.core.wire.values import valid_text
from afterword.producer.output import as_fraction
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.attempt.calls import enclosing_call
from afterword.worker.attempt.countdown import Countdown, call_clocks, unblocked_time
from afterword.worker.tools.threads import threads

_UNTHROTTLED_REPORTS = 200
_REPORT_EVERY = 0.1
_CLEAN_UP_TIME = 2.0
# A client that was handed `remaining` may give up a moment before we do, with an exception of its own.
_TIMER_SLACK = 0.005
log = structlog.get_logger()
_leftovers: set[asyncio.Task[Any]] = set()


class Finish(NamedTuple):
    value: Any = None
    error: BaseException | None = None
    late: bool = False


class ToolCall:
    """What a tool knows of its own call. All of it works from the tool's thread too."""

    def __init__(
        self,
        attempt: Attempt | None,
        tool: str,
        call: str,
        seconds: float,
        idempotency_key: str,
        writes: bool = False,
    ) -> None:
        self.run = attempt.run if attempt else None
        """None outside a run."""
        self.output: Any = None
        """In a `run.tool_call` block, set this to the call's result."""
        self.idempotency_key = idempotency_key
        """For a write: the same whenever this run makes this call, in every attempt."""
        self._attempt = attempt
        self._write = idempotency_key if writes else enclosing_write()
        self._tool = tool
        self._id = call
        self._clock = Countdown(seconds, unblocked_time)
        self._clocks = (*call_clocks.get(), self._clock)
        self._canceled = False
        self._began = False
        self._closed = False
        self._partial: Any = None
        self._reports = 0
        self._reported_at = 0.0

    @property
    def remaining(self) -> float:
        """Seconds until the call is given up on. Pass it on to whatever the tool waits for."""
        return 0.0 if self._canceled else min(clock.remaining for clock in self._clocks)

    @property
    def canceled(self) -> bool:
        """Nobody waits for the result any more. A blocking tool should check this, and return."""
        return self._canceled

    def progress(
        self, fraction: float | None = None, message: str | None = None, partial: Any = None
    ) -> None:
        """Shows how far the call is. If it doesn't finish, its caller gets the last `partial`."""
        if self._closed or self._canceled:
            return
        if partial is not None:
            self._partial = copy.copy(partial)  # an abandoned thread goes on adding to its own
        fraction, now = as_fraction(fraction), time.monotonic()
        too_many = self._reports >= _UNTHROTTLED_REPORTS and now < self._reported_at + _REPORT_EVERY
        if self._attempt is not None and not too_many:
            self._reports, self._reported_at = self._reports + 1, now
            self._attempt.output.on_loop(
                self._report, fraction, None if message is None else valid_text(str(message))
            )

    def _report(self, fraction: float | None, message: str | None) -> None:
        if self._attempt is not None and not (self._closed or self._canceled):
            self._attempt.output.emit(
                {
                    "type": "tool.progress",
                    "call": self._id,
                    "tool": self._tool,
                    "fraction": fraction,
                    "message": message,
                }
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._clock.pause()

    async def _execute(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Finish | None:
        """None if time runs out first. Raises CancelledError if the run ends. Waits for no clean-up."""
        if self.remaining <= 0:
            return None
        task = asyncio.create_task(self._invoke(function, args, kwargs), name=f"tool {self._tool}")
        ends: list[asyncio.Future[Any]] = [
            task,
            self._clock.expired,
            *([self._attempt.over] if self._attempt else []),
        ]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not task.done():
                self._canceled = True
                _leftovers.add(task)
                task.add_done_callback(_leftovers.discard)
                _insist(task, self._tool, times=3)
        if (self._attempt and self._attempt.over.done()) or task.cancelled():
            raise asyncio.CancelledError
        return task.result() if task.done() else None

    @contextmanager
    def _as_current(self) -> Iterator[None]:
        call, clocks, outer = (
            _current.set(self),
            call_clocks.set(self._clocks),
            enclosing_call.set(self._id or None),
        )
        try:
            yield
        finally:
            _current.reset(call)
            call_clocks.reset(clocks)
            enclosing_call.reset(outer)

    async def _invoke(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Finish:
        def begin() -> Any:
            # Set first, checked second: whoever cancels and then finds it unset knows that nothing ran.
            self._began = True
            return None if self._canceled else function(*args, **kwargs)

        account = self._attempt.start.user if self._attempt else ""
        try:
            with self._as_current():
                value = begin() if is_async(function) else await threads.run(self._tool, begin, account)
                value = await value if inspect.isawaitable(value) else value
        except BaseException as error:  # a sys.exit() in a tool must not end the worker
            while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
                error = error.exceptions[0]
            return Finish(error=error, late=self._clock.remaining <= _TIMER_SLACK)
        return Finish(value, late=self._clock.remaining <= 0)


_current: ContextVar[ToolCall] = ContextVar("current_call")


def current_call() -> ToolCall:
    """The call that this code is running in."""
    try:
        return _current.get()
    except LookupError:
        raise AfterwordError("current_call() works only inside a function declared with @app.tool.") from None


def enclosing_write() -> str | None:
    """The key of the write that this code is running in."""
    call = _current.get(None)
    return None if call is None else call._write


def is_inside_write() -> bool:
    return enclosing_write() is not None


def is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def _insist(task: asyncio.Task[Any], tool: str, times: int) -> None:
    if task.done():
        return
    if times:
        task.cancel()
        task.get_loop().call_later(_CLEAN_UP_TIME, _insist, task, tool, times - 1)
    else:
        log.warning("the tool ignores cancellation and is still running; its result is dropped", tool=tool)
