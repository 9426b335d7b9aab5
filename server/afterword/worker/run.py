"""`Run`: what an agent is handed."""

import asyncio
import inspect
import zlib
from collections.abc import AsyncIterable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from functools import partial
from typing import Any, cast

import orjson

from afterword.core.accounts import split
from afterword.core.errors import AfterwordError, Refused
from afterword.core.runs.agent import is_duration
from afterword.core.runs.events import FileAttached
from afterword.core.runs.journal import Asked
from afterword.core.runs.run import RunObject, Via
from afterword.core.runs.transcript import Message
from afterword.core.tool import ToolResult
from afterword.core.wire.values import jsonable, valid_text
from afterword.files.attachments import File
from afterword.producer.output import Output
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.attempt.journal import Request
from afterword.worker.attempt.questions import SLEEP
from afterword.worker.files import Content
from afterword.worker.streams.relay import Relayed, relay
from afterword.worker.tools.arguments import data_among
from afterword.worker.tools.block import tool_block
from afterword.worker.tools.browser import BrowserTool, call_browser_tool
from afterword.worker.tools.call import ToolCall, is_async, is_inside_write
from afterword.worker.tools.declaration import Show
from afterword.worker.transcript import transcript


class AnswerTimeout(AfterwordError, TimeoutError):
    """Nobody answered the question in time."""


class Run(Output):
    id: str
    user: str
    """Who asked."""
    tenant: str | None
    via: Via | None
    session: str
    input: Any
    files: list[File]
    """What the user attached to the question."""
    options: Any
    """The client's own JSON, such as a chosen model, or None. Check it as you would any input."""
    claims: dict[str, Any]
    """Of the verified token; empty if the API key submitted."""
    context: Any
    """Set only with the API key, and never sent to clients."""
    messages: list[Any]
    """An AI SDK or AG-UI client's own list of messages."""
    locale: str | None
    resources: Any
    attempt: int

    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt.output)
        start, request = attempt.start, attempt.start.request
        self.id, self.session, self.via = start.run, start.session, request.get("via")
        self.user, self.tenant = split(start.user)
        self.input, self.options, self.claims = request["input"], request.get("options"), request["claims"]
        self.context, self.messages = request["context"], request["messages"]
        self.locale, self.resources, self.attempt = start.locale, attempt.resources, start.number
        self.files = attempt.host.files.open(request.get("files", []))
        self._attempt = attempt
        self._owner: str = request.get("owner", start.user)
        """The account whose conversation this is."""

    @property
    def remaining(self) -> float:
        """Seconds until the deadline."""
        return self._attempt.clock.remaining

    @property
    def browser_tools(self) -> list[BrowserTool]:
        """Those that the page has declared."""
        return [BrowserTool(**it) for it in self._attempt.page.get("browser_tools", ())]

    @property
    def ui_context(self) -> list[dict[str, Any]]:
        """What the page wants the agent to know, each with `description` and `value`. It is not trusted."""
        return list(self._attempt.page.get("ui_context", ()))

    @property
    def ui_state(self) -> Any:
        """A copy of the state that is shared with the page, or None. What the page put there is not trusted."""
        return orjson.loads(self._emitter.ui_state)

    def set_ui_state(self, value: Any) -> None:
        """Replaces the shared state with this JSON value."""
        self._emitter.set_ui_state(jsonable(value))

    def incomplete(self, reason: str) -> None:
        """Says that the model stopped early. The run still completes, with `partial` set."""
        self._attempt.journal.note_incomplete()
        self.metadata(finish_reason=str(reason))

    async def attach(self, name: str, content: Content, media_type: str | None = None) -> None:
        """Hands the user a file, at this point of the answer: bytes, text, or the file at a `Path`."""

        async def attach() -> None:
            entry = await self._attempt.host.files.attach(name, content, media_type)
            self._emitter.emit(cast(FileAttached, {"type": "file", **entry}))

        await self._attempt.stable(Request.of("attach", name=valid_text(str(name))), attach)

    async def relay(self, events: AsyncIterable[Any] | Iterable[Any], show: bool = False) -> Relayed:
        """Turns a model's or a framework's stream into parts, and closes it.

        With `show`, clients see the arguments and results of the tool calls in it.
        """
        return await relay(self, events, show)

    async def history(self, limit: int | None = None) -> list[RunObject]:
        """The runs that this one follows on its branch, oldest first: all of them, or the last `limit`."""
        if limit is not None and limit <= 0:
            return []
        read = partial(self._attempt.host.history, limit)
        runs: list[RunObject] = await self._attempt.stable(Request.of("history", limit=limit), read)
        return runs

    async def transcript(self, limit: int | None = None) -> list[Message]:
        """The last `limit` runs of `history`, and this run's input, as OpenAI-style chat messages."""
        return await transcript(self._attempt, limit)

    async def incoming(self) -> list[Any]:
        """What the user has sent to this run since the last call. It never waits for a message."""
        return await self._attempt.incoming()

    async def save(self, name: str, value: Any) -> None:
        """Stores a JSON value in the session, where only agents can read it, until the session is erased."""
        attempt, name, json = self._attempt, valid_text(name), orjson.dumps(jsonable(value))
        if len(json) > (limit := attempt.config.max_data_bytes):
            raise Refused("too_large", f"A saved value may have {limit} bytes at most, as JSON.")
        fingerprint = zlib.crc32(json)

        async def save() -> int:
            await attempt.state.save(name, json, stands=attempt.is_durable or is_inside_write())
            return fingerprint

        # A replay must not put the same old value over one that another run has saved since.
        if await attempt.stable(Request.of("save", name=name), save) != fingerprint:
            await save()

    async def load(self, name: str) -> Any:
        """What was last saved under this name, or None. Of a lost attempt's saves, only those after a write count."""

        async def read() -> Any:
            return orjson.loads(await self._attempt.state.load(valid_text(name)))

        return await self._attempt.stable(Request.of("load", name=valid_text(name)), read)

    async def step(self, name: str, function: Callable[..., Any], *args: Any) -> Any:
        """Calls the function, async or blocking, and gives its result as JSON. A later attempt gets that result."""
        if not isinstance(name, str) or not callable(function):
            raise TypeError('step() takes a name and a function, as in run.step("now", time.time).')

        async def call() -> Any:
            value = function(*args) if is_async(function) else await asyncio.to_thread(function, *args)
            return await value if inspect.isawaitable(value) else value

        return await self._attempt.step(
            Request.of(f"step {valid_text(name)}", arguments=data_among(args)), call
        )

    def tool_call(
        self,
        name: str,
        input: Any = None,
        *,
        timeout: float | None = None,
        writes: bool = False,
        label: str | None = None,
        show: Show = False,
    ) -> AbstractAsyncContextManager[ToolCall]:
        """Gives a block the clocks and events of `@app.tool`. When its time is up, it raises TimeoutError."""
        return tool_block(self._attempt, name, input, timeout, writes, label, show)

    async def browser_tool(self, name: str, input: Any = None, timeout: float = 60) -> ToolResult[Any]:
        """Has one open page of the user run that tool. The budget is paused meanwhile. The value is not trusted."""
        return await call_browser_tool(self._attempt, name, input, timeout)

    async def sleep(self, seconds: float) -> None:
        """Waits, for weeks if need be, with the budget paused. A steering message ends the wait early."""
        if not is_duration(seconds):
            raise ValueError(f"sleep({seconds!r}): give a number of seconds, from 0.")

        async def sleep() -> None:
            asked = Asked(question="", key=SLEEP, prompt="", sleep=True)
            await self._attempt.questions.ask(asked, seconds, by_link=False, may_park=not is_inside_write())

        # Without the seconds, which a replay may work out from another time of day.
        await self._attempt.step(Request.of(SLEEP), sleep, wait=False)

    async def schedule(
        self,
        name: str,
        input: Any = None,
        *,
        cron: str | None = None,
        at: datetime | str | float | None = None,
        timezone: str | None = None,
    ) -> dict[str, Any]:
        """Has this agent run again in this session, once `at` a time or by `cron`. The same name replaces it."""
        when = {"cron": cron, "at": at.isoformat() if isinstance(at, datetime) else at, "timezone": timezone}
        wish = {"agent": self._attempt.agent, "input": jsonable(input)}
        wish |= {field: value for field, value in jsonable(when).items() if value is not None}
        request, put = Request.of("schedule", name=name), partial(self._attempt.host.schedule, name, wish)
        schedule: dict[str, Any] = await self._attempt.stable(request, put)
        return schedule

    async def unschedule(self, name: str) -> None:
        """Removes the user's schedule of that name, if there is one."""
        remove = partial(self._attempt.host.schedule, name, None)
        await self._attempt.stable(Request.of("unschedule", name=name), remove)

    async def ask(
        self,
        prompt: str,
        choices: Sequence[Any] | None = None,
        key: str | None = None,
        timeout: float = 3600,
        *,
        details: Any = None,
        by_link: bool = False,
        anyone: bool = False,
    ) -> Any:
        """The user's answer, from any device; or raises AnswerTimeout. The budget is paused meanwhile.

        Within an attempt, a key that has been answered gives that answer again. A later attempt gets it only for
        the same prompt, choices and details. With `by_link`, a notification can be answered without signing in.
        With `anyone`, every writer of a shared conversation may answer, and not only the one who asked.
        """
        if not isinstance(prompt, str):
            raise TypeError(
                f"ask() takes the prompt as text, not {type(prompt).__name__}. Give data as details=."
            )
        if not is_duration(timeout):
            raise ValueError(f"ask(timeout={timeout!r}): give a number of seconds.")
        if isinstance(choices, str):
            raise TypeError('ask(choices=...) takes a list, as in ["yes", "no"].')
        questions, prompt = self._attempt.questions, valid_text(prompt)
        offered = (None if choices is None else jsonable(list(choices))) or None
        asked = Asked(
            question="",
            key=questions.next_key(prompt, offered) if key is None else valid_text(str(key)),
            prompt=prompt,
            choices=offered,
            details=jsonable(details),
            anyone=bool(anyone),
        )
        reply = await questions.ask(asked, timeout, by_link=by_link, may_park=not is_inside_write())
        if not reply.answered:
            raise AnswerTimeout(f"Nobody answered within {timeout:g} s.")
        return reply.value
