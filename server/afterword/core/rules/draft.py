"""All that a run has said and done, folded from its events."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from afterword.core.rules.outbox import is_webhook
from afterword.core.rules.records import Run
from afterword.core.runs.events import Event, RunAccepted
from afterword.core.runs.fold import fold, new_call, new_run
from afterword.core.runs.run import Call, DeliveryKind, RunObject

_OUTLIVE_THE_ANSWER = ("state", "cause", "error", "canceled_by", "summary", "feedback", "seen", "ended_at")


class TimedCall(Call):
    began_at: float | None


@dataclass
class Draft:
    run: RunObject | None = None
    calls: list[TimedCall] = field(default_factory=list)
    """For the operator: those of every attempt, without their input and output."""

    def add(self, id: str, events: Sequence[Event]) -> RunObject:
        self.run = fold({id: self.run} if self.run else {}, events)[id]
        latest = {call["call"]: call for call in self.calls}
        for event in events:
            if event["type"] == "tool.started":
                started: TimedCall = {**new_call(event), "input": None, "began_at": event.get("at")}
                if event.get("again") and event["call"] in latest:
                    latest[event["call"]].update(started)
                else:
                    self.calls.append(started)
                    latest[event["call"]] = started
            elif event["type"] in ("tool.progress", "tool.ended") and (
                call := latest.get(str(event.get("call")))
            ):
                told = {name: it for name, it in event.items() if name in call and name != "output"}
                call.update(cast(TimedCall, told))
        return self.run


def as_shown(run: Run, folded: RunObject, reader: str | None = None) -> RunObject:
    """What can change after the end is kept in the record, so that the answer itself is written only once."""
    if reader not in (None, run.user):
        return {**folded, "seen": reader in run.seen_by, "feedback": None, "deliveries": []}
    folded["seen"], folded["feedback"] = run.seen, run.feedback
    folded["deliveries"] = [
        {
            "delivery": name,
            "kind": cast(DeliveryKind, it["kind"]),
            "channel": it["channel"],
            "state": it["state"],
        }
        for name, it in run.deliveries.items()
        if not is_webhook(it) and not run.expired
    ]
    return folded


def as_accepted(run: RunObject) -> RunObject:
    accepted = {**run, "run": run["id"], "at": run["created_at"], "message": None, "expected_at": None}
    accepted["ui_state"] = None
    return new_run(cast(RunAccepted, accepted))


def expired(run: RunObject) -> RunObject:
    """What KEEP_ANSWERS leaves of a run."""
    kept = {name: value for name, value in run.items() if name in _OUTLIVE_THE_ANSWER}
    return cast(RunObject, {**as_accepted(run), **kept, "expired": True})


def erased(run: Run) -> RunObject:
    """What `on_end` and webhooks are told of a run that was erased before they were done."""
    bare = {"id": run.id, "session": run.session, "agent": run.agent, "created_at": run.created_at}
    facts = {
        name: getattr(run, name)
        for name in ("parent", "state", "cause", "canceled_by", "attempt", "ended_at")
    }
    metadata = {"usage": run.usage} if run.usage else {}
    return cast(
        RunObject, {**as_accepted(cast(RunObject, bare)), **facts, "metadata": metadata, "erased": True}
    )
