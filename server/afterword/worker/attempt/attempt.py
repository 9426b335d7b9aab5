"""One attempt at a run: its clock, its output and its journal. `Run` is its public face."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import orjson

from afterword.core.config import Config
from afterword.core.errors import Failure
from afterword.core.runs.agent import AgentSpec
from afterword.core.runs.events import Event
from afterword.core.runs.journal import Past, Start
from afterword.core.runs.run import Cause, EndState
from afterword.core.wire.values import jsonable
from afterword.producer.emitter import Emitter
from afterword.worker.attempt.calls import Calls
from afterword.worker.attempt.countdown import Countdown
from afterword.worker.attempt.graph_nodes import GraphNodes
from afterword.worker.attempt.host import Host
from afterword.worker.attempt.journal import Journal, Request, enclosing
from afterword.worker.attempt.questions import Questions
from afterword.worker.attempt.saved_state import SavedState
from afterword.worker.attempt.screen import Replaying, Restarting, Screen
from afterword.worker.attempt.write_keys import WriteKeys
from afterword.worker.tools.shared import SharedTools

if TYPE_CHECKING:
    from afterword.worker.run import Run


class Outcome(NamedTuple):
    state: EndState
    cause: Cause | None = None
    error: BaseException | None = None


class Diverged(Failure):
    """A later attempt wanted another write than the one that had been made."""


class Attempt:
    run: "Run"
    """Its driver gives it that."""

    def __init__(
        self,
        start: Start,
        spec: AgentSpec,
        past: Past,
        host: Host,
        tools: SharedTools,
        config: Config,
        resources: Any,
    ) -> None:
        self.start = start
        self.agent = spec.name
        self.is_durable = spec.durable
        self.page: dict[str, Any] = dict(start.request.get("page", {}))
        """What the page has last said of itself."""
        self.host = host
        self.tools = tools
        self.config = config
        self.resources = resources
        self.loop = asyncio.get_running_loop()
        self.clock = Countdown(start.remaining)
        self.over: asyncio.Future[None] = self.loop.create_future()
        self.ended_by: Outcome | None = None
        """Once it is over: how the run ended, if that is why."""
        self.cut: asyncio.Future[Outcome | Literal["parking"]] = self.loop.create_future()
        """Set when the attempt ends itself, whatever its agent does."""
        self.journal = Journal(host, past, config.max_journal_bytes, self)
        self.state = SavedState(host, self.journal)
        self.screen = self._screen(past)
        # The screen has nothing to do for most runs, and would be on every token's way.
        self.output = Emitter(self.screen if spec.durable or past.run else host.sink, config)
        self.output.ui_state = orjson.dumps(self.page.get("ui_state"))
        self.calls = Calls(
            self.output, self.screen, self.journal, past if spec.durable else Past(), start.number
        )
        self.write_keys = WriteKeys(start.run, self.journal, self.calls.results)
        self.graph_nodes = GraphNodes()
        park = (lambda: self._cut("parking")) if spec.durable else None
        self.questions = Questions(host, self.journal, self.screen, self.clock, start.number, park)
        self._messages_read = 0
        self._looks_for_messages: Counter[str] = Counter()

    async def step(self, request: Request, call: Callable[[], Awaitable[Any]], *, wait: bool = True) -> Any:
        """The call's JSON result, from the journal if an earlier attempt has finished it."""

        async def encoded() -> bytes:
            return orjson.dumps(jsonable(await call()))

        self.output.sink = self.screen
        return orjson.loads(await self.journal.once(request, encoded, wait=wait))

    async def stable(self, request: Request, read: Callable[[], Awaitable[Any]]) -> Any:
        """Reads something that may change. A durable run gets the same in every attempt."""
        return await (self.step(request, read, wait=False) if self.is_durable else read())

    async def incoming(self) -> list[Any]:
        """A durable run records at which look it found messages, and how many it had read then."""
        place = next((recording.key for recording in enclosing()), "")
        self._looks_for_messages[place] += 1
        request, upto = Request.of("incoming", look=self._looks_for_messages[place]), None
        if self.is_durable:
            if record := await self.journal.replay(request, expected=False):
                self._messages_read, upto = orjson.loads(record)
            elif self._is_retracing():
                return []
            else:
                self._messages_read = max(self._messages_read, self.journal.messages_read)
        after = self._messages_read
        inputs = await self.host.read_messages(after, upto)
        inputs = inputs[self._messages_read - after :]  # another task may have been given some meanwhile
        after, self._messages_read = self._messages_read, self._messages_read + len(inputs)
        if inputs and self.is_durable and upto is None:
            with self.journal.recording(request) as recording:
                await self.journal.record(recording, orjson.dumps([after, self._messages_read]), wait=False)
        return inputs

    def diverge(self, write: Request) -> None:
        self.journal.report_divergence(write)
        self.output.emit({"type": "metadata", "fields": {"diverged": True}})
        made = ", ".join(dict.fromkeys(it.tool for it in self.journal.writes.values()))
        self.fail(
            Diverged(
                "This answer was interrupted, and then took another way. It was stopped so that nothing is done "
                f"twice. Check what may already have been carried out: {made}."
            )
        )

    def fail(self, failure: Failure) -> None:
        """Ends the run, whatever its agent catches."""
        self._cut(Outcome("failed", "agent_error", failure))

    def say_again(self, said: list[Event]) -> None:
        self.output.recall(said)
        self.output.on_loop(self.screen.repeat, said)

    async def save_again(self, saved: Mapping[str, bytes]) -> None:
        for name, json in saved.items():
            await self.state.save_again(name, json)

    def close(self, outcome: Outcome | None) -> None:
        """Takes no more output, and ends its calls."""
        completed = outcome is not None and outcome.state == "completed"
        if completed:
            self.journal.report_divergence()
            self.calls.defer_unmade()
        self.output.close(completed=completed)
        self.screen.finish(completed=completed)
        self.ended_by, self.questions.keeps_open = outcome, True
        self.clock.pause()
        self.over.set_result(None)  # also ends calls in tasks that the agent has let go of

    def _is_retracing(self) -> bool:
        """An earlier attempt went on from here to a call, a write or a question."""
        journal = self.journal
        if journal.is_live or journal.has_diverged:
            return False
        return not journal.is_used_up or journal.has_unreached_writes or self.questions.is_behind

    def _screen(self, past: Past) -> Screen:
        if past.run is None:
            return Screen(self.host, past)
        if self.is_durable:
            return Replaying(self.host, past, self.journal, self._is_retracing)
        return Restarting(self.host, past, self.page.get("ui_state"))

    def _cut(self, how: Outcome | Literal["parking"]) -> None:
        if not self.cut.done():
            self.cut.set_result(how)


current_attempt: ContextVar[Attempt | None] = ContextVar("current_attempt", default=None)
