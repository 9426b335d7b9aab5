"""What the user sees when an attempt takes over from an earlier one.

A `Screen` stands between the agent and the log. The plain one passes everything on. `Restarting` clears away what
a lost attempt showed, as the new one gets going. `Replaying` holds back what is on the screen already.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, cast, get_args

from afterword.core.runs.events import Event, ToolEnded, ToolStarted
from afterword.core.runs.fold import part_of
from afterword.core.runs.journal import Past
from afterword.core.runs.parts import Part, Words, merged, text_of
from afterword.core.wire.codec import canonical
from afterword.worker.attempt.held_values import HeldValues
from afterword.worker.attempt.host import Host
from afterword.worker.attempt.journal import STALL_TIME, Journal, enclosing

_REPEATED = frozenset({"draft.reset", "data", "source", "file", "metadata", "tool.started", "ui_state"})
# A lost attempt's tokens were spent, and the calls that stay need their types.
_LASTING_METADATA = frozenset({"usage", "typed_tools"})
# The last record's own output follows it at once, and must not be taken for missing.
_SETTLE_TIME = 0.05


class Screen:
    """Also tells each recorded call what was said inside it."""

    def __init__(self, host: Host, past: Past) -> None:
        self._host = host
        self._sink = host.sink
        self._past = past
        self._write_calls = {write.call for write in past.writes.values()}
        self._shown: list[Part] = list(past.run["parts"]) if past.run else []
        self._milestones = Counter(it["message"] for it in past.run["milestones"]) if past.run else Counter()

    def add_text(self, text: str) -> None:
        _note({"type": "draft.delta", "text": text})
        self._say("text", text)

    def add_reasoning(self, text: str) -> None:
        _note({"type": "reasoning.delta", "text": text})
        self._say("reasoning", text)

    def add_event(self, event: Event) -> None:
        if event["type"] in _REPEATED:
            _note(event)
        if event["type"] == "milestone" and self._milestones[event["message"]]:
            self._milestones[event["message"]] -= 1
        else:
            self._pass_on(event)

    def set_summary(self, text: str) -> None:
        self._sink.set_summary(text)

    def repeat(self, said: list[Event]) -> None:
        for event in said:
            if event["type"] == "draft.delta":
                self.add_text(event["text"])
            elif event["type"] == "reasoning.delta":
                self.add_reasoning(event["text"])
            elif event["type"] == "tool.started":
                _note(event)
                self.reach({"type": "tool", "call": event["call"]})
            else:
                self.add_event(event)

    def reach(self, part: Part) -> None:
        """This attempt has come to an earlier one's call or question, and doesn't make it again."""

    def note_question(self, part: Part) -> None:
        """The store has added this new question to the parts."""

    async def catch_up(self) -> None:
        """Before a question: all that this attempt has said is shown."""

    def finish(self, *, completed: bool) -> None:
        """An attempt that is cut short takes nothing away."""

    def _say(self, kind: Words, text: str) -> None:
        (self._sink.add_text if kind == "text" else self._sink.add_reasoning)(text)

    def _pass_on(self, event: Event) -> None:
        self._sink.add_event(event)

    def _revise(self, parts: list[Part]) -> None:
        shown, self._shown = merged(self._shown), merged(parts)
        if shown != self._shown:
            longer = shown if len(text_of(shown)) > len(text_of(parts)) else None
            self._host.revise([{"type": "parts.revised", "parts": list(self._shown)}], longer)

    def _is_lasting(self, part: Part) -> bool:
        """What the user said, and what may have changed the world, stays whatever a later attempt does."""
        if part["type"] == "tool":
            return part["call"] in self._write_calls
        return part["type"] in ("message", "question")

    def _show_again(self, call: str) -> None:
        """A finished call that was taken off the screen turns out to be needed."""
        for known in self._past.run["tools"] if self._past.run else ():
            if known["call"] == call:
                started = {field: known.get(field) for field in ("call", "tool", "label", "input", "parent")}
                ended = {
                    field: known.get(field)
                    for field in (
                        "call",
                        "tool",
                        "state",
                        "stale",
                        "partial",
                        "elapsed",
                        "output",
                        "fallback",
                    )
                }
                self._sink.add_event(cast(ToolStarted, {**started, "type": "tool.started"}))
                self._sink.add_event(cast(ToolEnded, {**ended, "type": "tool.ended"}))
                self._shown.append({"type": "tool", "call": call})


class Restarting(Screen):
    """The agent starts from the top. The old steps go with its first output, and the old text with its first text."""

    def __init__(self, host: Host, past: Past, ui_state: Any) -> None:
        """`ui_state` is the one that the run began with."""
        super().__init__(host, past)
        self._first_ui_state = ui_state
        self._has_old_ui_state = past.run is not None and past.run["ui_state"] != ui_state
        self._has_old_steps = self._has_old_text = True
        self._old_metadata = set(past.run["metadata"] if past.run else ()) - _LASTING_METADATA

    def reach(self, part: Part) -> None:
        self._clear(text_too=False)
        found = [it for it in self._shown if _is_same(it, part)]
        if found:
            self._revise([it for it in self._shown if not _is_same(it, part)] + found)
        elif part["type"] == "tool":
            self._show_again(part["call"])

    def note_question(self, part: Part) -> None:
        self._shown.append(part)

    def finish(self, *, completed: bool) -> None:
        if completed:
            self._clear(text_too=True)
            if self._has_old_ui_state:
                self._sink.add_event({"type": "ui_state", "value": self._first_ui_state})
            if self._old_metadata:  # clients merge metadata, so a field can be emptied but not removed
                self._sink.add_event(
                    {"type": "metadata", "fields": dict.fromkeys(sorted(self._old_metadata))}
                )

    def _say(self, kind: Words, text: str) -> None:
        self._clear(text_too=kind == "text")
        self._shown.append({"type": kind, "text": text})
        super()._say(kind, text)

    def _pass_on(self, event: Event) -> None:
        if event["type"] == "draft.reset":
            self._clear(text_too=True)
            self._shown = [part for part in self._shown if part["type"] != "text"]
        elif event["type"] == "metadata":
            self._old_metadata -= event["fields"].keys()
        elif event["type"] == "ui_state":
            self._has_old_ui_state = False
        elif part := part_of(event):
            self._clear(text_too=False)
            if part["type"] in ("source", "file") or part not in self._shown:
                self._shown.append(part)
        super()._pass_on(event)

    def _clear(self, *, text_too: bool) -> None:
        parts = self._shown
        if self._has_old_steps:
            parts = [part for part in parts if part["type"] == "text" or self._is_lasting(part)]
        if self._has_old_text and text_too:
            parts = [part for part in parts if part["type"] != "text"]
        if parts is not self._shown:
            self._has_old_steps, self._has_old_text = False, self._has_old_text and not text_too
            self._revise(parts)


class Replaying(Screen):
    """A durable agent says again what is on the screen, and then something new.

    Until then its words are held back. Once the journal is used up too, the screen is settled: it becomes exactly
    what this attempt has said, which drops the call that was cut.
    """

    def __init__(self, host: Host, past: Past, journal: Journal, is_retracing: Callable[[], bool]) -> None:
        super().__init__(host, past)
        self._journal = journal
        self._is_retracing = is_retracing
        self._values = HeldValues(past.run)
        self._releasing: asyncio.Task[None] | None = None
        self._inherited = len(self._shown)
        self._unclaimed = Counter(canonical(it) for it in self._shown if it["type"] in ("source", "file"))
        self._said: list[Part] = []
        self._in_said: set[bytes] = set()
        self._in_shown = set(map(canonical, self._shown))
        self._is_settled = not self._shown
        self._old = {kind: text_of(self._shown, kind) for kind in get_args(Words)}
        self._matched = {"text": 0, "reasoning": 0}
        self._settling: asyncio.Task[None] | None = None

    def repeat(self, said: list[Event]) -> None:
        self._values.drop_status()
        super().repeat(said)

    def reach(self, part: Part) -> None:
        if part["type"] != "tool":
            return
        if _add(self._in_shown, part):
            self._show_again(part["call"])
        if not self._is_settled and _add(self._in_said, part):
            self._said.append(part)

    async def catch_up(self) -> None:
        if not self._is_settled:
            await self._journal.replays_until(lambda: self._journal.is_used_up)
            self._settle()
        self._release()

    def finish(self, *, completed: bool) -> None:
        if completed or not self._is_retracing():
            self._release()
        if self._releasing:
            self._releasing.cancel()
        if completed or (self._settling and self._journal.is_used_up):
            self._settle()
        self._is_settled = True

    def _say(self, kind: Words, text: str) -> None:
        if self._is_settled:
            return super()._say(kind, text)
        self._said.append({"type": kind, "text": text})
        if self._old[kind].startswith(text, self._matched[kind]):
            self._matched[kind] += len(text)
        elif self._settling is None:
            self._settling = asyncio.create_task(self._settle_soon())
        return None

    def _pass_on(self, event: Event) -> None:
        if event["type"] == "signal":  # an earlier attempt has sent it, unless a call that is made now does
            return self._sink.add_event(event) if self._journal.open or not self._is_retracing() else None
        if self._is_settled:
            return self._send_or_hold(event)
        if event["type"] == "draft.reset":
            self._said = [part for part in self._said if part["type"] != "text"]
            self._matched["text"] = 0
            return None
        if part := part_of(event):
            repeats = part["type"] in ("source", "file")
            if _add(self._in_said, part) or repeats:
                self._said.append(part)
            if self._unclaimed[name := canonical(part)]:
                self._unclaimed[name] -= 1
                return None
            if _add(self._in_shown, part) or repeats:
                self._shown.append(part)
        return self._send_or_hold(event)

    def _send_or_hold(self, event: Event) -> None:
        if rest := self._values.hold(event):
            self._sink.add_event(rest)
        if self._values.are_waiting and self._releasing is None:
            self._releasing = asyncio.create_task(self._release_soon())

    async def _release_soon(self) -> None:
        await self._wait_for_replay(lambda: not self._is_retracing())
        self._release()

    def _release(self) -> None:
        for event in self._values.release():
            self._sink.add_event(event)

    async def _settle_soon(self) -> None:
        await self._wait_for_replay(lambda: self._is_settled or self._journal.is_used_up)
        self._settle()

    async def _wait_for_replay(self, is_over: Callable[[], bool]) -> None:
        """An agent may do slow work that is not recorded, so a stalled replay is given up late, unless it is live."""
        journal, give_up_at = self._journal, time.monotonic() + 5 * STALL_TIME
        while not await journal.replays_until(is_over):
            if journal.is_live or journal.open or time.monotonic() > give_up_at:
                break
        await asyncio.sleep(_SETTLE_TIME)

    def _settle(self) -> None:
        if self._is_settled:
            return
        self._is_settled = True
        self._release()
        parts, shown = merged(self._with_lasting(merged(self._said))), merged(self._shown)
        if (rest := _words_after(shown, parts)) is None:
            self._revise(parts)
            self._in_shown = set(map(canonical, parts))
        for kind, text in rest or ():
            if text:
                super()._say(kind, text)
        self._said = []

    def _with_lasting(self, said: list[Part]) -> Iterator[Part]:
        """Puts each lasting part back after as much of the answer as came before it."""
        places, length = [], 0
        for part in self._shown[: self._inherited]:
            if self._is_lasting(part) and canonical(part) not in self._in_said:
                places.append((length, part))
            else:
                length += _length(part)
        length = 0
        for part in said:
            while places and places[0][0] < length + _length(part):
                place, lasting = places.pop(0)
                if part["type"] == "text" or part["type"] == "reasoning":
                    yield {"type": part["type"], "text": part["text"][: place - length]}
                    part, length = {"type": part["type"], "text": part["text"][place - length :]}, place
                yield lasting
            yield part
            length += _length(part)
        yield from (lasting for _, lasting in places)


def _note(event: Event) -> None:
    for recording in enclosing():
        recording.said.append(event)


def _add(parts: set[bytes], part: Part) -> bool:
    """False if it was there already."""
    count = len(parts)
    parts.add(canonical(part))
    return len(parts) > count


def _is_same(one: Part, other: Part) -> bool:
    if one["type"] == "question" and other["type"] == "question":
        return one["question"] == other["question"]
    return one == other


def _length(part: Part) -> int:
    return len(part["text"]) if part["type"] == "text" or part["type"] == "reasoning" else 1


def _words_after(shown: list[Part], parts: list[Part]) -> list[tuple[Words, str]] | None:
    """What to add to `shown` to get `parts`, if plain deltas can do it."""
    rest = parts[len(shown) :]
    for last in parts[len(shown) - 1 : len(shown)] if shown else ():
        if last["type"] == "text" or last["type"] == "reasoning":
            rest.insert(0, {"type": last["type"], "text": last["text"][_length(shown[-1]) :]})
    words = [(it["type"], it["text"]) for it in rest if it["type"] == "text" or it["type"] == "reasoning"]
    return words if len(words) == len(rest) and merged([*shown, *rest]) == parts else None
