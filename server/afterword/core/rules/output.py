"""What the rules must know of a writer's output, when it is saved."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import orjson

from afterword.core.rules import budget, diagnosis, outbox, usage
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run
from afterword.core.runs.events import Event
from afterword.core.runs.parts import Part, text_of
from afterword.core.runs.raised import Raised


@dataclass
class Notes:
    """What a writer stores beside its events. Clients see none of it."""

    summary: str | None = None
    records: dict[int, bytes | None] = field(default_factory=dict)
    """For the journal, by number. None drops a record."""
    replaced: list[Part] = field(default_factory=list)
    """The longest draft that this attempt has replaced with a shorter one."""
    first_text_at: float | None = None
    exceptions: dict[str, Raised] = field(default_factory=dict)
    """Of tool calls, by call."""

    def add(self, later: "Notes") -> None:
        self.summary = self.summary if later.summary is None else later.summary
        self.records |= later.records
        self.exceptions |= later.exceptions
        self.replaced = max(self.replaced, later.replaced, key=lambda parts: len(text_of(parts)))
        self.first_text_at = self.first_text_at or later.first_text_at


def take_events(change: Change, run: Run, events: Iterable[Event], last_at: float) -> None:
    for event in events:
        run.quiet_since = max(run.quiet_since, last_at)
        match event["type"]:
            case "draft.delta":
                run.first_text_at = run.first_text_at or last_at
            case "tool.started":
                call = event["call"]
                run.calls[call] = {
                    "tool": event["tool"],
                    "writes": event.get("writes", False),
                    "at": event["at"],
                }
            case "tool.ended":
                run.calls.pop(event["call"], None)
            case "metadata":
                usage.note(run, event)
            case "progress" | "run.started":
                diagnosis.note_progress(run, event)
            case "milestone":
                outbox.owe_news(change, run, "milestone")


def take_notes(change: Change, run: Run, notes: Notes) -> None:
    run.summary = run.summary if notes.summary is None else notes.summary
    run.first_text_at = run.first_text_at or notes.first_text_at
    diagnosis.note_exceptions(run, notes.exceptions)
    if (length := len(text_of(notes.replaced))) > run.longest_draft:
        run.longest_draft, change.items[run.id, "longest"] = length, orjson.dumps(notes.replaced)
    if run.is_durable and any(notes.records.values()):
        run.time_kept = budget.remaining(change, run)
        if "attempts" not in run.terms:  # a run that gets further with each start has used none of them up
            run.starts_used = 1
