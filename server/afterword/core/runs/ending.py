"""What is said of a run as it ends."""

from dataclasses import dataclass

import orjson

from afterword.core.runs.events import Event
from afterword.core.runs.parts import Part, final_text, text_of
from afterword.core.runs.raised import Raised
from afterword.core.runs.run import RunObject
from afterword.core.text.plain import OPENING, shorten, summarize

_SUMMARY_LENGTH = 280


@dataclass(frozen=True)
class Ending:
    error: str | None = None
    """For the user."""
    exception: Raised | None = None
    """For the operator."""
    incomplete: bool = False


def opening_of(run: RunObject) -> str | None:
    """The summary of a run that set none."""
    if run["format"] == "plain":
        return shorten(run["text"][:OPENING], _SUMMARY_LENGTH) or None
    return summarize(final_text(run["parts"])) or None


def restoration(run: RunObject, longest: bytes | None) -> list[Event]:
    """Brings back an earlier attempt's parts, if the run is cut short with less text than the user has seen."""
    parts: list[Part] = orjson.loads(longest or "[]")
    if len(text_of(parts)) <= len(run["text"]):
        return []
    parts += [
        it for it in run["parts"] if it["type"] in ("tool", "source", "data", "file") and it not in parts
    ]
    return [{"type": "parts.revised", "session": run["session"], "run": run["id"], "parts": parts}]
