"""What has changed in one run, from its events or a snapshot, told to a protocol's translator."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, Protocol

from afterword.core.runs.events import Event
from afterword.core.runs.fold import fold
from afterword.core.runs.parts import FilePart, Part, QuestionPart, SourcePart, Words, text_of
from afterword.core.runs.run import Call, RunObject

Interruption = Literal["restarted", "reconnect", "gone"]
Note = Literal["run", "progress", "preview", "milestone", "tool", "question", "message"]

INTERRUPTIONS: dict[Interruption, str] = {
    "restarted": "The answer was started again. Resume to read the new one.",
    "reconnect": "The connection was ended while the answer goes on. Resume to read the rest.",
    "gone": "This answer has expired or was erased.",
}
_STATUS = (
    "id",
    "state",
    "cause",
    "message",
    "detached",
    "partial",
    "question",
    "agent",
    "parent",
    "author",
    "canceled_by",
    "wakes_at",
)
_WORDS: tuple[Words, ...] = ("text", "reasoning")
_DELTA_CHARS = 64 * 1024
_UNFOLDED_EVENTS = 500
_SHORT_SLEEP = 60


class Translator(Protocol):
    """`begin` comes first. Exactly one of `end`, `interrupt`, `hand_over` and a taken `pause` or `rest` comes last."""

    def begin(self, run: str) -> None: ...

    def words(self, kind: Words, delta: str) -> None: ...

    def make_room(self, part: Part) -> None:
        """Comes before any other kind of part is first told. Later words belong after that part."""

    def start_call(self, call: Call) -> None:
        """Comes a second time if a later attempt starts the call again."""

    def end_call(self, call: Call) -> None:
        """Comes a second time if an `unknown` is settled."""

    def source(self, name: str, source: SourcePart) -> None: ...

    def file(self, name: str, file: FilePart) -> None: ...

    def note(self, kind: Note, name: str, value: dict[str, Any]) -> None:
        """Replaces the note of the same name."""

    def data(self, name: str, value: Any) -> None: ...

    def signal(self, name: str, value: Any) -> None: ...

    def ui_state(self, value: Any) -> None:
        """It may be the same as before."""

    def metadata(self, fields: dict[str, Any]) -> None:
        """In a replay, it comes before the parts."""

    def restart(self) -> bool:
        """Takes back what was sent, which is then told anew; or says that the client can't."""

    def pause(self, question: QuestionPart, call: Call | None) -> bool:
        """True if it ends the response, for the client's next request to bring the answer.

        `call` is the running call that the question's details name.
        """

    def rest(self) -> bool:
        """The run has begun a long sleep. True if that ends the response."""

    def runs_tool(self, name: str) -> bool:
        """Whether the client may be handed a call of that browser tool."""

    def hand_over(self, question: QuestionPart) -> None:
        """Ends the response, for the client to make the call. Its next request brings the result."""

    def end(self, run: RunObject) -> None: ...

    def interrupt(self, why: Interruption) -> None: ...


class Changes:
    """Tells each change once, in whatever mix of events and snapshots the run arrives."""

    def __init__(self, run: str, translator: Translator, held: list[Part] | None = None) -> None:
        """`held` has the words, sources and files that the client keeps from an earlier response."""
        self.id = run
        self.is_over = False
        self.ended: RunObject | None = None
        """Set if the run's end was told."""
        self.browser_call: QuestionPart | None = None
        """The open one, if the client can make it. Whoever wins its claim calls `hand_over`."""
        self._translator = translator
        self._held = held or []
        self._whole: dict[str, RunObject] = {}
        self._unfolded: list[Event] = []
        self._changeable: dict[str, RunObject] = {}
        """The fold copies what it is given, so each event is folded into only what it can change."""
        self._open_calls: dict[str, Call] = {}
        self._told: dict[str, Any] = {}
        self._counts: Counter[str] = Counter()
        self._placed = {self._name(part) for part in self._held if part["type"] not in _WORDS}

    def apply(self, event: Event) -> None:
        if event["type"] == "signal":
            self._translator.signal(event["name"], event.get("value"))
            return
        if event["type"] in ("draft.reset", "parts.revised"):
            self.reconcile(fold(self._fold(), [event])[self.id])
            return
        self._unfolded.append(event)
        if len(self._unfolded) >= _UNFOLDED_EVENTS + sum(len(it["parts"]) for it in self._whole.values()):
            self._fold()
        if event["type"] == "draft.delta" or event["type"] == "reasoning.delta":
            self._write("text" if event["type"] == "draft.delta" else "reasoning", event["text"])
        elif event["type"] == "ui_state":
            self._translator.ui_state(event.get("value"))
        elif run := fold(self._changeable_by(event), [event]).get(self.id):
            self._compare(run, Counter())

    def reconcile(self, run: RunObject) -> None:
        if run["expired"]:
            self.interrupt("gone")
            return
        before = self._fold().get(self.id)
        shown = before["parts"] if before else self._held
        adds_only = _keeps_indelible(run["parts"], shown)
        if not (_extends(run["parts"], shown) if before else adds_only):
            if self._translator.restart():
                shown, self._told, self._placed = [], {}, set()
            elif not adds_only:
                self.interrupt("restarted")
                return
            elif before:
                self._fail_dropped_calls(before, run)
        self._whole, self._counts, self._open_calls = {self.id: run}, Counter(), {}
        self._compare(run, Counter({kind: len(text_of(shown, kind)) for kind in _WORDS}))

    def hand_over(self, question: str) -> None:
        if not self.is_over and self.browser_call and self.browser_call["question"] == question:
            self.is_over = True
            self._translator.hand_over(self.browser_call)

    def interrupt(self, why: Interruption) -> None:
        if not self.is_over:
            self.is_over = True
            self._translator.interrupt(why)

    def _fold(self) -> dict[str, RunObject]:
        self._whole, self._unfolded = fold(self._whole, self._unfolded), []
        return self._whole

    def _compare(self, run: RunObject, shown_chars: Counter[str]) -> None:
        """`run` may lack the parts and milestones that have been counted."""
        if run["ended_at"] is None:
            self._tell_status(run)
        if run["progress"] is not None:
            self._note("progress", "progress", run["progress"])
        if run["preview"] is not None:
            self._note("preview", "preview", {"text": run["preview"]})
        for milestone in run["milestones"]:
            self._note("milestone", self._next("milestone"), milestone)
        if run["metadata"] and self._has_changed("metadata", run["metadata"]):
            self._translator.metadata(run["metadata"])
        if run["ui_state"] is not None:
            self._translator.ui_state(run["ui_state"])
        calls = {call["call"]: call for call in run["tools"]}
        for part in run["parts"]:
            if part["type"] == "text" or part["type"] == "reasoning":
                self._write(part["type"], part["text"][max(shown_chars[part["type"]], 0) :])
                shown_chars[part["type"]] -= len(part["text"])
            else:
                self._tell_part(part, calls, run["data"])
        self._keep_changeable(run)
        self._finish_if_due(run)

    def _keep_changeable(self, run: RunObject) -> None:
        for call in run["tools"]:
            if call["state"] in ("running", "unknown"):
                self._open_calls[call["call"]] = call
            else:
                self._open_calls.pop(call["call"], None)
        self._changeable[self.id] = {
            **run,
            "input": None,
            "text": "",
            "parts": [*_open_questions(run)],
            "milestones": [],
            "data": {},
            "ui_state": None,
            "tools": [],
        }

    def _changeable_by(self, event: Event) -> dict[str, RunObject]:
        """Of the calls, only the one that it names."""
        if (call := self._open_calls.get(str(event.get("call")))) is None:
            return self._changeable
        run = self._changeable[self.id]
        return {
            self.id: {
                **run,
                "tools": [call],
                "parts": [{"type": "tool", "call": call["call"]}, *run["parts"]],
            }
        }

    def _finish_if_due(self, run: RunObject) -> None:
        if run["ended_at"] is not None:
            self._tell_status(run)  # only now, so that a replay that is cut short doesn't look ended
            self.is_over, self.ended = True, run
            self._translator.end(run)
        elif run["wakes_at"] and run["wakes_at"] > time.time() + _SHORT_SLEEP:
            self.is_over = self._translator.rest()
        self.browser_call = None
        for question in _open_questions(run):
            if "browser" not in question:
                self.is_over = self._translator.pause(
                    question, _call_in_question(question, self._open_calls.values())
                )
            elif self._translator.runs_tool(question["details"]["tool"]):
                self.browser_call = question

    def _write(self, kind: Words, text: str) -> None:
        for start in range(0, len(text), _DELTA_CHARS):
            self._translator.words(kind, text[start : start + _DELTA_CHARS])

    def _tell_part(self, part: Part, calls: dict[str, Call], data: dict[str, Any]) -> None:
        if part.get("browser"):  # its call stands for it
            return
        name = self._name(part)
        if is_new := name not in self._placed:
            self._placed.add(name)
            self._translator.make_room(part)
        if part["type"] == "tool":
            self._tell_call(calls[part["call"]])
        elif part["type"] == "data":
            if self._has_changed(name, data[part["name"]]):
                self._translator.data(part["name"], data[part["name"]])
        elif part["type"] == "question" or part["type"] == "message":
            self._note(part["type"], name, {field: it for field, it in part.items() if field != "type"})
        elif part["type"] == "source" and is_new:
            self._translator.source(name, part)
        elif part["type"] == "file" and is_new:
            self._translator.file(name, part)

    def _tell_call(self, call: Call) -> None:
        name = f"tool:{call['call']}"
        was = self._told[name]["state"] if name in self._told else None
        if was is None or (was != "running" and call["state"] == "running"):
            self._translator.start_call(call)
        if call["state"] not in ("running", was):
            self._translator.end_call(call)
        self._note(
            "tool", name, {field: it for field, it in call.items() if field not in ("input", "output")}
        )

    def _fail_dropped_calls(self, before: RunObject, run: RunObject) -> None:
        kept = {call["call"] for call in run["tools"]}
        for call in before["tools"]:
            if call["call"] not in kept and call["state"] == "running":
                self._tell_call({**call, "state": "tool_failed"})

    def _tell_status(self, run: RunObject) -> None:
        status = {field: value for field, value in run.items() if field in _STATUS}
        self._note("run", "run", status | ({"error": run["error"]} if run["error"] else {}))

    def _note(self, kind: Note, name: str, value: Any) -> None:
        if self._has_changed(name, value):
            self._translator.note(kind, name, value)

    def _has_changed(self, name: str, value: Any) -> bool:
        has_changed = name not in self._told or self._told[name] != value
        self._told[name] = value
        return has_changed

    def _name(self, part: Part) -> str:
        return _own_name(part) or self._next(part["type"])

    def _next(self, kind: str) -> str:
        self._counts[kind] += 1
        return f"{kind}:{self._counts[kind]}"


def _own_name(part: Part) -> str | None:
    """Of the parts that change in place."""
    match part["type"]:
        case "tool":
            return f"tool:{part['call']}"
        case "data":
            return f"data:{part['name']}"
        case "question":
            return f"question:{part['question']}"
    return None


def _extends(parts: list[Part], shown: list[Part]) -> bool:
    """Whether `parts` can be reached by adding to the end of `shown`."""
    if len(parts) < len(shown):
        return False
    for index, (now, was) in enumerate(zip(parts, shown, strict=False), 1):
        if index == len(shown) and now["type"] == was["type"] and was["type"] in _WORDS:
            return _keeps_indelible([now], [was])
        if (_own_name(now) or now) != (_own_name(was) or was):
            return False
    return True


def _keeps_indelible(parts: list[Part], shown: list[Part]) -> bool:
    """Words, sources and files can't be corrected in place, as the other parts can."""

    def cited(parts: list[Part]) -> list[str]:
        return [
            part["url"] if part["type"] == "source" else part["file"]
            for part in parts
            if part["type"] == "source" or part["type"] == "file"
        ]

    keeps_words = all(text_of(parts, kind).startswith(text_of(shown, kind)) for kind in _WORDS)
    return keeps_words and cited(parts)[: len(cited(shown))] == cited(shown)


def _open_questions(run: RunObject) -> list[QuestionPart]:
    return [part for part in run["parts"] if part["type"] == "question" and part["state"] == "open"]


def _call_in_question(question: QuestionPart, calls: Iterable[Call]) -> Call | None:
    """Only a sure match: an approval must never sit on another call than the one that it lets through."""
    details = question["details"] if isinstance(question["details"], dict) else {}
    named = [call for call in calls if call["state"] == "running" and call["tool"] == details.get("tool")]
    if "input" in details:
        named = [call for call in named if call["input"] in (None, details["input"])]
    return named[0] if len(named) == 1 else None
