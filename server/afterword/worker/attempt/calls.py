"""An attempt's tool calls as the user sees them: each call is one part, whoever tells of it and in which attempt."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from afterword.core.runs.events import ToolEnded, ToolStarted
from afterword.core.runs.journal import Past
from afterword.core.runs.run import Call, CallState
from afterword.core.wire.codec import as_browsers_send
from afterword.core.wire.values import jsonable, shown, valid_text
from afterword.producer.emitter import Emitter
from afterword.worker.attempt.journal import Journal
from afterword.worker.attempt.screen import Screen

enclosing_call: ContextVar[str | None] = ContextVar("enclosing_call", default=None)
# Of the agent's own calls, so many wait for a stream to tell of them. Most agents relay none.
_UNPAIRED = 100


@dataclass(eq=False)
class ReportedCall:
    """A call that a model's or a framework's stream tells of. It may also be made through `@app.tool`."""

    calls: "Calls"
    tool: str
    input: Any
    show: bool
    id: str | None = None
    """None while it is paired from the start, or may be an earlier attempt's."""
    is_open: bool = True
    began_at: float = field(default_factory=time.monotonic)

    def end(self, state: CallState = "ok", output: Any = None) -> None:
        """Does nothing if the tool's own call has taken its place."""
        self.calls.end_reported(self, state, output)


class Calls:
    def __init__(self, output: Emitter, screen: Screen, journal: Journal, past: Past, attempt: int) -> None:
        """The calls in `past` that no record stands for were cut, and are started again in their places."""
        self.turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """For each write, so that equal ones don't overlap."""
        self.results: dict[str, Any] = {}
        """Of completed writes, as they were returned."""
        self.first_names: dict[object, Any] = {}
        self.latest_names: dict[str, Any] = {}
        """Of writes whose arguments have no JSON form. See `WriteCall`."""
        self._output = output
        self._screen = screen
        self._suffix = f"-{attempt}" if attempt > 1 else ""
        self._count = 0
        recorded = journal.recorded_calls()
        shown_calls = past.run["tools"] if past.run else []
        self._cut = [it for it in shown_calls if it["call"] not in recorded]
        self._recorded_tools = Counter(it["tool"] for it in shown_calls if it["call"] in recorded)
        self._unreported = [it for it in shown_calls if not it["parent"]]
        self._unpaired_own: list[tuple[str, Mapping[str, Any]]] = []
        self._unpaired_reported: list[ReportedCall] = []

    def pair(self, tool: str, arguments: Mapping[str, Any]) -> str | None:
        """The agent makes a call through `@app.tool`. Gives its id, if a stream has shown it already."""
        if self._recorded_tools[tool]:
            self._recorded_tools[tool] -= 1
        for reported in self._unpaired_reported:
            if reported.tool == tool and _agree(reported.input, arguments):
                self._unpaired_reported.remove(reported)
                reported.is_open = False
                return reported.id
        self._unpaired_own = [*self._unpaired_own[1 - _UNPAIRED :], (tool, arguments)]
        return None

    def start(
        self,
        tool: str,
        label: str | None,
        input: Any,
        *,
        writes: bool = False,
        in_browser: bool = False,
        known: str | None = None,
        is_new: bool = False,
    ) -> str:
        cut = None if known or is_new else self._claim(tool)
        known = known or (cut and cut["call"])
        self._cut = [it for it in self._cut if it["call"] != known]
        self._count += not known
        call = known or f"c{self._count}{self._suffix}"
        event: ToolStarted = {"type": "tool.started", "call": call, "tool": tool, "label": label}
        if known:
            event["again"] = True
        if writes:
            event["writes"] = True
        if in_browser:
            event["browser"] = True
        if input is not None:
            event["input"] = input
        if parent := enclosing_call.get():
            event["parent"] = parent
        self._output.emit(event)
        return call

    def reported(self, name: str, input: Any, show: bool = False) -> ReportedCall:
        call = ReportedCall(self, valid_text(name), jsonable(input), show)
        for place, (tool, arguments) in enumerate(self._unpaired_own):
            if tool == call.tool and _agree(call.input, arguments):
                del self._unpaired_own[place]
                call.is_open = False
                return call
        self._unpaired_reported.append(call)
        waiting = sum(it.tool == call.tool and it.id is None for it in self._unpaired_reported)
        if waiting > self._recorded_tools[call.tool] + sum(it["tool"] == call.tool for it in self._cut):
            call.id = self.start(call.tool, None, shown(call.input) if show else None, is_new=True)
        elif earlier := next((it for it in self._unreported if it["tool"] == call.tool), None):
            self._unreported.remove(earlier)  # it keeps its place, though it may be made or ended much later
            self._screen.reach({"type": "tool", "call": earlier["call"]})
        return call

    def end_reported(self, call: ReportedCall, state: CallState, output: Any) -> None:
        if not call.is_open:
            return
        call.is_open = False
        self._unpaired_reported.remove(call)
        earlier = next((it for it in self._cut if it["tool"] == call.tool), None) if call.id is None else None
        if earlier and earlier["state"] == state:
            self._cut.remove(earlier)
            self._screen.repeat(
                [{"type": "tool.started", "call": earlier["call"], "tool": call.tool, "label": None}]
            )
            return
        event: ToolEnded = {
            "type": "tool.ended",
            "call": call.id or self.start(call.tool, None, shown(call.input) if call.show else None),
            "tool": call.tool,
            "state": state,
            "stale": False,
            "partial": False,
            "elapsed": round(time.monotonic() - call.began_at, 3),
        }
        if call.show and output is not None:
            event["output"] = shown(output)
        self._output.emit(event)

    def defer_unmade(self) -> None:
        """A model asked for these, and the agent ended without making them."""
        for call in list(self._unpaired_reported):
            call.end("deferred")

    def _claim(self, tool: str) -> Call | None:
        """One that was still running, if there is one: a finished one may be a stream's."""
        same = [call for call in self._cut if call["tool"] == tool]
        cut = next((call for call in same if call["state"] == "running"), same[0] if same else None)
        if cut:
            self._cut.remove(cut)
        return cut


def _agree(reported: Any, arguments: Mapping[str, Any]) -> bool:
    """A framework adds context arguments and a model leaves defaults out, so only the shared ones count."""
    shared = reported.keys() & arguments.keys() if isinstance(reported, dict) else ()
    return all(_is_within(reported[name], jsonable(arguments[name])) for name in shared)


def _is_within(given: Any, parsed: Any) -> bool:
    """Parsing fills in a model's defaults, and turns "5" into 5."""
    if isinstance(given, dict) and isinstance(parsed, dict):
        return all(_is_within(given[name], parsed[name]) for name in given.keys() & parsed.keys())
    if isinstance(given, list) and isinstance(parsed, list):
        return len(given) == len(parsed) and all(map(_is_within, given, parsed))
    return bool(given == parsed) or str(as_browsers_send(given)) == str(as_browsers_send(parsed))
