"""Tool calls that are open, and writes. They are tracked so that they can be ended without their worker."""

from dataclasses import replace
from typing import Any

from afterword.core.rules import hooks
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run
from afterword.core.runs.events import ToolEnded
from afterword.core.runs.journal import Write, dump_write
from afterword.core.runs.run import CallState


def close_calls(change: Change, run: Run, state: CallState | None) -> None:
    """A write that was cut off may have happened, so it is `unknown` whatever cut it off.

    With no `state`, the other calls stay open for the next attempt.
    """
    if run.writes_begun > run.writes_confirmed or any(call["writes"] for call in run.calls.values()):
        hooks.owe(change, run, "confirm")
    for name, call in list(run.calls.items()):
        ends_as: CallState | None = "unknown" if call["writes"] else state
        if ends_as:
            change.emit(run, _ended(name, call["tool"], ends_as, change.now - call["at"]))
            del run.calls[name]


def begin_write(change: Change, run: Run, write: Write, stored: Write | None) -> None:
    """Stores that a write is about to execute."""
    run.writes_begun += stored is None
    call = run.calls.get(write.call)
    begun = replace(stored or write, call=write.call, began_at=call["at"] if call else change.now)
    change.items[run.id, f"write:{write.key}"] = dump_write(begun)


def drop_write(change: Change, run: Run, stored: Write) -> None:
    """It certainly had no effect, so a later attempt may execute it."""
    run.writes_begun -= 1
    change.items[run.id, f"write:{stored.key}"] = None


def confirm_write(
    change: Change, run: Run, stored: Write, json: bytes, output: Any, elapsed: float | None
) -> None:
    """The first result wins. It needs no lease: what has happened stays true whoever learns of it."""
    if stored.json is not None:
        return
    run.writes_confirmed += 1
    run.calls.pop(stored.call, None)
    change.items[run.id, f"write:{stored.key}"] = dump_write(replace(stored, json=json))
    since_start = change.now - (stored.began_at or change.now)
    event = _ended(stored.call, stored.tool, "ok", since_start if elapsed is None else elapsed)
    if output is not None:
        event["output"] = output
    change.emit(run, event)


def _ended(call: str, tool: str, state: CallState, elapsed: float) -> ToolEnded:
    return {
        "type": "tool.ended",
        "call": call,
        "tool": tool,
        "state": state,
        "stale": False,
        "partial": False,
        "elapsed": max(0, round(elapsed, 3)),
    }
