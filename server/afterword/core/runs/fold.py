"""Events in, run objects out. The browser client has this function's twin; one set of vectors tests both."""

import pickle
from collections.abc import Iterable, Mapping
from typing import Any, cast

from afterword.core.runs.events import DeliveryChanged, Event, QuestionAsked, RunAccepted, ToolStarted
from afterword.core.runs.parts import Part, QuestionPart, Words, merged, text_of
from afterword.core.runs.run import Call, RunObject


def fold(runs: Mapping[str, RunObject], events: Iterable[Event]) -> dict[str, RunObject]:
    """The runs, by id and oldest first, after these events. Neither argument is changed.

    Events of an unknown type, or about a run that is not held, are ignored.
    """
    folded = dict(runs)
    touched: dict[str, _Words] = {}
    calls: dict[str, dict[str, Call]] = {}
    for event in events:
        run_id = event.get("run", "")
        words = touched.get(run_id)
        if words is None:
            if event["type"] == "signal":  # not worth a copy of the run
                continue
            if run_id in folded:
                folded[run_id] = pickle.loads(pickle.dumps(folded[run_id]))  # ten times as fast as deepcopy
            elif event["type"] == "run.accepted":
                folded[run_id] = new_run(event)
            else:
                continue
            words = touched[run_id] = _Words(folded[run_id])
            calls[run_id] = {call["call"]: call for call in folded[run_id]["tools"]}
        if event["type"] == "draft.delta" or event["type"] == "reasoning.delta":
            words.add("text" if event["type"] == "draft.delta" else "reasoning", event["text"])
        else:
            words.join()
            _apply(folded[run_id], calls[run_id], event)
    for run_id, words in touched.items():
        words.join()
        folded[run_id]["text"] = text_of(folded[run_id]["parts"])
    return folded


class _Words:
    """Deltas of one kind that follow each other. Appending each to its part would be quadratic."""

    def __init__(self, run: RunObject) -> None:
        self._run = run
        self._kind: Words = "text"
        self._deltas: list[str] = []

    def add(self, kind: Words, text: str) -> None:
        if kind != self._kind:
            self.join()
            self._kind = kind
        self._deltas.append(text)

    def join(self) -> None:
        if self._deltas:
            parts = self._run["parts"]
            parts[-1:] = merged([*parts[-1:], {"type": self._kind, "text": "".join(self._deltas)}])
            self._deltas = []


def new_run(accepted: RunAccepted) -> RunObject:
    return {
        "id": accepted["run"],
        "session": accepted["session"],
        "agent": accepted["agent"],
        "author": accepted.get("author"),
        "via": accepted.get("via"),
        "parent": accepted.get("parent"),
        "input": accepted.get("input"),
        "files": accepted.get("files", []),
        "message_id": accepted.get("message_id"),
        "state": "queued",
        "cause": None,
        "error": None,
        "canceled_by": None,
        "attempt": 0,
        "detached": False,
        "message": accepted.get("message"),
        "text": "",
        "parts": [],
        "format": accepted.get("format", "markdown"),
        "partial": False,
        "preview": None,
        "summary": None,
        "progress": None,
        "milestones": [],
        "data": {},
        "ui_state": accepted.get("ui_state"),
        "metadata": {},
        "tools": [],
        "question": None,
        "forwarded": 0,
        "feedback": None,
        "seen": False,
        "expired": False,
        "deliveries": [],
        "created_at": accepted["at"],
        "detach_at": accepted.get("detach_at"),
        "deadline_at": accepted.get("deadline_at"),
        "expected_at": accepted.get("expected_at"),
        "wakes_at": None,
        "ended_at": None,
    }


def new_call(started: ToolStarted) -> Call:
    call: Call = {
        "call": started["call"],
        "tool": started["tool"],
        "label": started.get("label"),
        "state": "running",
        "stale": False,
        "partial": False,
        "fraction": None,
        "message": None,
        "elapsed": None,
        "input": started.get("input"),
        "output": None,
        "parent": started.get("parent"),
        "fallback": False,
    }
    _copy(started, call, "browser")
    return call


def part_of(event: Event) -> Part | None:
    """The part that stands for this event, unless the run has it already."""
    match event["type"]:
        case "tool.started":
            return {"type": "tool", "call": event["call"]}
        case "data":
            return {"type": "data", "name": event["name"]}
        case "source":
            return {"type": "source", "url": event["url"], "title": event.get("title")}
        case "file":
            file, name, media_type, size = event["file"], event["name"], event["media_type"], event["size"]
            return {"type": "file", "file": file, "name": name, "media_type": media_type, "size": size}
        case "message":
            return {"type": "message", "input": event.get("input")}
    return None


def _apply(run: RunObject, calls: dict[str, Call], event: Event) -> None:
    """`calls` has the run's latest call of each id."""
    parts = run["parts"]
    match event["type"]:
        case "run.started":
            if run["state"] == "queued":  # all that its progress can say is that it waits
                run["progress"] = None
            run["state"] = "waiting" if run["question"] or run["wakes_at"] else "running"
            run["attempt"] = event["attempt"]
            run["message"] = event.get("message") or run["message"]
            _copy(event, run, "deadline_at", "expected_at")
        case "progress":
            # A reassurance says nothing about how far the work is, so the bar stays where it was.
            kept = run["progress"]["fraction"] if event.get("auto") and run["progress"] else None
            run["progress"] = {"message": event["message"], "fraction": event.get("fraction", kept)}
            _copy(event, run, "expected_at")
        case "milestone":
            run["milestones"].append({"message": event["message"], "at": event["at"]})
        case "preview":
            run["preview"] = event["text"]
        case "draft.reset":
            run["parts"] = merged(part for part in parts if part["type"] != "text")
        case "parts.revised":
            _revise(run, event["parts"])
            calls.clear()
            calls.update({call["call"]: call for call in run["tools"]})
        case "data":
            if event["name"] not in run["data"]:
                parts.append({"type": "data", "name": event["name"]})
            run["data"][event["name"]] = event.get("value")
        case "ui_state":
            run["ui_state"] = event.get("value")
        case "metadata":
            run["metadata"] |= event["fields"]
        case "source" | "file":
            parts.append(cast(Part, part_of(event)))
        case "message":
            parts.append(cast(Part, part_of(event)))
            _copy(event, parts[-1], "author")
        case "tool.started":
            _start_call(run, calls, event)
        case "tool.progress":
            _copy(event, calls.get(event["call"]), "fraction", "message")
        case "tool.ended":
            fields = ("state", "stale", "partial", "elapsed", "output", "fallback")
            _copy(event, calls.get(event["call"]), *fields)
        case "question":
            _ask(run, event)
        case "question.closed":
            _close_question(run, event)
            run["state"] = "running"
            _copy(event, run, "detach_at", "deadline_at", "expected_at")
        case "run.asleep":
            run["state"], run["wakes_at"] = "waiting", event["wakes_at"]
        case "run.awake":
            run["state"], run["wakes_at"] = "running", None
            _copy(event, run, "detach_at", "deadline_at", "expected_at")
        case "run.detached":
            run["detached"], run["message"] = True, event.get("message")
            _copy(event, run, "expected_at")
        case "run.ended":
            _close_question(run, {})
            run["state"], run["cause"], run["ended_at"] = event["state"], event.get("cause"), event["at"]
            run["summary"], run["partial"] = event.get("summary"), event.get("partial", False)
            _copy(event, run, "error", "canceled_by", "forwarded")
        case "run.seen":
            run["seen"] = True
        case "run.feedback":
            run["feedback"] = event.get("feedback")
        case "delivery":
            _record_delivery(run, event)


def _copy(event: Mapping[str, object], target: Any, *fields: str) -> None:
    if target is not None:
        target.update({field: event[field] for field in fields if field in event})


def _start_call(run: RunObject, calls: dict[str, Call], event: ToolStarted) -> None:
    if known := event.get("again") and calls.get(event["call"]):
        known.update(new_call(event))
    else:
        calls[event["call"]] = new_call(event)
        run["tools"].append(calls[event["call"]])
        run["parts"].append({"type": "tool", "call": event["call"]})


def _ask(run: RunObject, event: QuestionAsked) -> None:
    name, prompt, choices = event["question"], event["prompt"], event.get("choices")
    _close_question(run, {})
    run["parts"].append(question_part(name, prompt, choices, event.get("details")))
    _copy(event, run["parts"][-1], "anyone", "browser")
    run["state"], run["question"] = "waiting", {"question": name, "prompt": prompt, "choices": choices}
    if event.get("browser"):
        _copy(event, run["question"], "browser", "details")


def question_part(question: str, prompt: str, choices: list[Any] | None, details: Any) -> QuestionPart:
    return {
        "type": "question",
        "question": question,
        "prompt": prompt,
        "choices": choices,
        "details": details,
        "state": "open",
        "value": None,
    }


def _close_question(run: RunObject, closed: Mapping[str, object]) -> None:
    if run["question"] is not None:
        run["question"] = None
        for part in run["parts"]:
            if part["type"] == "question" and part["state"] == "open":
                part["state"], part["value"] = (
                    ("answered", closed.get("value")) if closed.get("answered") else ("unanswered", None)
                )
                _copy(closed, part, "author")


def _revise(run: RunObject, listed: list[Part]) -> None:
    """Messages and questions change behind the writer's back, so the listed ones only mark places.

    The run's own fill those places in order, and any that are left come last.
    """
    users = {kind: [it for it in run["parts"] if it["type"] == kind] for kind in ("question", "message")}
    calls = {call["call"] for call in run["tools"]}
    parts: list[Part] = []
    for part in listed:
        if part["type"] in users:
            parts += users[part["type"]][:1]
            del users[part["type"]][:1]
        elif not (part["type"] == "tool" and part["call"] not in calls) and not (
            part["type"] == "data" and part["name"] not in run["data"]
        ):
            parts.append(part)
    run["parts"] = merged([*parts, *users["question"], *users["message"]])
    calls = {part["call"] for part in parts if part["type"] == "tool"}
    names = {part["name"] for part in parts if part["type"] == "data"}
    run["tools"] = [call for call in run["tools"] if call["call"] in calls]
    run["data"] = {name: value for name, value in run["data"].items() if name in names}


def _record_delivery(run: RunObject, event: DeliveryChanged) -> None:
    for known in run["deliveries"]:
        if known["delivery"] == event["delivery"]:
            known["state"] = event["state"]
            return
    run["deliveries"].append(
        {
            "delivery": event["delivery"],
            "kind": event["kind"],
            "channel": event["channel"],
            "state": event["state"],
        }
    )
