"""Showing a run in a terminal, as it changes."""

from collections import Counter
from typing import Any

import orjson

from afterword.cli.chat.screen import Screen
from afterword.core.runs.parts import Part, Words, text_of
from afterword.core.runs.run import RunObject

_INPUT_WIDTH = 200
_ENDINGS = {
    "user_canceled": "Stopped.",
    "disconnected": "Stopped, as nobody was connected.",
    "superseded": "Stopped by a newer question.",
    "request_timeout": "Ran out of time.",
    "agent_error": "Failed.",
    "worker_lost": "Failed: its worker was lost.",
}


class RunView:
    """Shows what is new in each state of a run, so a snapshot after a reconnection repeats nothing."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._words: dict[Words, str] = {"text": "", "reasoning": ""}
        self._noted: set[object] = set()
        self._progress_before_text: object = None

    def show(self, run: RunObject, *, connected: bool = True) -> None:
        if run["preview"] and not run["text"]:
            self._once(("preview", run["preview"]), f"Preview: {run['preview']}")
        for number, milestone in enumerate(run["milestones"]):
            self._once(number, f"✓ {milestone['message']}")
        for call in run["tools"]:
            if call["state"] not in ("running", "ok", "deferred"):
                outcome = call["state"].replace("_", " ") + (", so an older result is used" * call["stale"])
                self._once((call["call"], call["state"]), f"! {call['tool']}: {outcome}")
        self._show_parts(run)
        if run["ended_at"] is not None:
            self._show_end(run)
            return
        if run["detached"] and run["message"]:
            self._once("detached", run["message"])
        self._screen.status(self._activity(run) if connected else "Reconnecting…")

    def _show_parts(self, run: RunObject) -> None:
        words: dict[Words, str] = {"text": run["text"], "reasoning": text_of(run["parts"], "reasoning")}
        if not words["text"].startswith(self._words["text"]):
            self._screen.end_line()
            self._screen.note("The answer starts over.")
        if words["text"] != self._words["text"]:
            self._progress_before_text = run["progress"]
        to_skip = {kind: len(old) if words[kind].startswith(old) else 0 for kind, old in self._words.items()}
        if self._words["reasoning"].startswith(words["reasoning"]):  # a new attempt has kept only some
            to_skip["reasoning"] = len(words["reasoning"])
        self._words = words
        lines: Counter[str] = Counter()
        for part in run["parts"]:
            if part["type"] == "text" or part["type"] == "reasoning":
                kind = part["type"]
                write = self._screen.text if kind == "text" else self._screen.thought
                write(part["text"][to_skip[kind] :])
                to_skip[kind] = max(0, to_skip[kind] - len(part["text"]))
            elif line := _describe(part, run):
                # Counted and not numbered, as a new attempt may move the parts that it keeps.
                lines[line] += 1
                self._once(("part", line, lines[line]), line)

    def _activity(self, run: RunObject) -> str:
        for call in reversed(run["tools"]):
            if call["state"] == "running":
                label = call["label"] or call["tool"]
                return _with_bar(f"{label} {call['message'] or ''}", call["fraction"])
        if run["progress"] and run["progress"] != self._progress_before_text:
            return _with_bar(run["progress"]["message"], run["progress"]["fraction"])
        return "" if run["text"] or run["detached"] else run["message"] or ""

    def _show_end(self, run: RunObject) -> None:
        self._screen.end_line()
        if not run["text"] and run["summary"]:
            self._screen.note(run["summary"])
        if run["cause"] or run["partial"]:
            ending = run["error"] or _ENDINGS.get(run["cause"] or "", "The model stopped early.")
            self._screen.note(ending + " The answer is incomplete." * run["partial"])

    def _once(self, what: object, message: str) -> None:
        if what not in self._noted:
            self._noted.add(what)
            self._screen.note(message)


def _with_bar(message: str, fraction: float | None) -> str:
    if fraction is None:
        return message
    return f"{'█' * round(10 * fraction):░<10} {fraction:.0%} {message}"


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def _describe(part: Part, run: RunObject) -> str | None:
    """A part that is not words, as a line of its own."""
    match part["type"]:
        case "source":
            return f"Source: {part['title']} <{part['url']}>" if part["title"] else f"Source: {part['url']}"
        case "file":
            return f"File: {part['name']} ({part['size']:,} bytes) at /v1/files/{part['file']}"
        case "message":
            return f"> {as_text(part['input'])}"
        case "question" if part["state"] != "open" and not part.get("browser"):
            return f"? {part['prompt']} → {as_text(part['value']) if part['state'] == 'answered' else 'no answer'}"
        case "tool":
            for call in run["tools"]:
                if call["call"] == part["call"] and call["input"] is not None:
                    return f"· {call['tool']} {as_text(call['input'])[:_INPUT_WIDTH]}"
    return None
