"""What a run's record keeps only so that the operator can see what went wrong."""

from collections.abc import Mapping

from afterword.core.rules.records import OpenQuestion, PauseKind, Run
from afterword.core.runs.events import Event
from afterword.core.runs.raised import Raised

_MOST_OUTAGES = _MOST_EXCEPTIONS = 10


def kind_of_wait(asked: OpenQuestion) -> PauseKind:
    return "sleeping" if "sleep" in asked else "browser" if "browser" in asked else "waiting"


def note_progress(run: Run, event: Event) -> None:
    """An endpoint is unreachable from the report that says so, until any other report or the next attempt."""
    is_unreachable = event.get("code") == "endpoint_unreachable"
    if run.outages and run.outages[-1]["ended_at"] is None:
        run.outages[-1]["ended_at"] = None if is_unreachable else event["at"]
    elif is_unreachable:
        run.outages = run.outages[1 - _MOST_OUTAGES :]
        run.outages.append({"kind": "unreachable", "began_at": event["at"], "ended_at": None})


def note_exceptions(run: Run, by_call: Mapping[str, Raised]) -> None:
    """The latest few, as the record is stored again with each change."""
    if by_call:
        run.call_exceptions = dict([*{**run.call_exceptions, **by_call}.items()][-_MOST_EXCEPTIONS:])
