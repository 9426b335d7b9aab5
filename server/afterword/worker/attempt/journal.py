"""One run's journal: its writes, its questions, and the records of calls that a later attempt must not repeat.

A record is found by its request, not by its place in the run, so parallel calls can't swap their results. Equal
requests get their records in turn. Beside the records are notes: named values that later attempts may look up.
"""

import asyncio
import time
import zlib
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import msgpack
import orjson
import structlog

from afterword.core.errors import Failure
from afterword.core.runs.events import Event
from afterword.core.runs.journal import Past, Write
from afterword.core.wire.codec import digest
from afterword.worker.attempt.changed_requests import ChangedRequests, ModelRequest
from afterword.worker.attempt.host import Host

STALL_TIME = 2.0
"""A replay that has got no further for this long has taken another way."""
_TURN_TIME = 0.05
_LOOK_EVERY = 0.005
_USUAL_CAUSES = (
    "A time, a random value or fresh data in a message or an argument: put it in run.step(). A field that differs "
    "in every request: name it in http_client(ignore=...). Or the deploy changed the agent's code."
)
_SENT = "sent "
log = structlog.get_logger()


@dataclass(frozen=True)
class Request:
    name: str
    """For the log, so nothing that a user or a model wrote."""
    fields: Mapping[str, str]
    """A digest of each part of the request."""
    to_model: ModelRequest | None = None

    @classmethod
    def of(cls, name: str, /, **fields: Any) -> "Request":
        return cls(name, {field: digest(value) for field, value in fields.items()})


@dataclass(eq=False)
class Recording:
    """A call under way. What happens inside it is not repeated once it is recorded, so its record carries that."""

    key: str
    request: Request
    outer: "Recording | None"
    records: list[int] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    said: list[Event] = field(default_factory=list)
    saved: dict[str, bytes] = field(default_factory=dict)
    incomplete: bool = False

    def and_outer(self) -> Iterator["Recording"]:
        yield self
        yield from self.outer.and_outer() if self.outer else ()


_inside: ContextVar[Recording | None] = ContextVar("recording", default=None)


def enclosing() -> list[Recording]:
    """The recordings that this code runs in, innermost first."""
    innermost = _inside.get()
    return [] if innermost is None else list(innermost.and_outer())


class Owner(Protocol):
    """The attempt."""

    over: asyncio.Future[None]

    def say_again(self, said: list[Event]) -> None: ...

    async def save_again(self, saved: Mapping[str, bytes]) -> None: ...

    def fail(self, failure: Failure) -> None: ...


class Journal:
    def __init__(self, host: Host, past: Past, max_bytes: int, owner: Owner) -> None:
        entries = {number: _unpack(past.records[number]) for number in sorted(past.records)}
        records = OrderedDict((number, it) for number, it in entries.items() if "note" not in it)
        self.notes: dict[str, Any] = {it["note"]: it["value"] for it in entries.values() if "note" in it}
        self.questions = past.questions
        self.writes = dict(past.writes)
        """Those that may have had an effect, in any attempt."""
        self.reached: dict[str, int] = {}
        """The writes that this attempt has made or come to, numbered from 1."""
        self.unsaved_writes: set[str] = set()
        """Of those, the ones that no save has followed."""
        self.write_calls: Counter[str] = Counter()
        """How often the agent has called each write, in replayed calls too."""
        self.last_number = max(records, default=0)
        self.is_live = False
        """This attempt has finished a call of its own."""
        self.has_diverged = False
        self.is_incomplete = False
        self.messages_read = 0
        """By calls that have been replayed, those inside others too."""
        self.open: set[Recording] = set()
        self.streams_replaying = 0
        self._host = host
        self._owner = owner
        self._last_entry = max(entries, default=0)
        self._room = max_bytes - sum(len(past.records[number]) for number in records)
        self._unreached_writes = set(past.writes)
        self._unreplayed = records
        self._by_key: dict[str, deque[int]] = defaultdict(deque)
        for number, record in self._unreplayed.items():
            self._by_key[record["key"]].append(number)
        inner = {number for record in self._unreplayed.values() for number in record["records"]}
        self._turns = deque(number for number in self._unreplayed if number not in inner)
        self._changed = ChangedRequests(_model_requests(entries.values()))
        self._first_sent: dict[str, tuple[str, ModelRequest]] = {}
        self._first_miss: Request | None = None
        self._advanced_at = time.monotonic()

    @property
    def is_used_up(self) -> bool:
        return not self._unreplayed and not self.streams_replaying

    @property
    def has_unreached_writes(self) -> bool:
        return bool(self._unreached_writes)

    async def replay(self, request: Request, *, expected: bool = True) -> bytes | None:
        """The request's next record, in the order that the calls finished. Not `expected`, a miss means nothing."""
        key, to_model = _key(request), _in_its_place(request)
        number = await self._claim_for_model(key, to_model) if to_model else self._claim(key)
        if number is None:
            if expected and self._unreplayed:
                self._first_miss = self._first_miss or request
            return None
        record = self._unreplayed[number]
        announced = int(bool(record["said"]) and record["said"][0]["type"] == "tool.started")
        self._owner.say_again(record["said"][:announced])
        await self._wait_for_turn(number)
        self._owner.say_again(record["said"][announced:])
        await self._owner.save_again(record.get("saved", {}))
        for each in (*record["records"], number):
            if (done := self._unreplayed.pop(each, None)) and done["name"] == "incoming":
                self.messages_read = max(self.messages_read, orjson.loads(done["value"])[1])
            for recording in enclosing():
                recording.records.append(each)
        self.write_calls.update(record["writes"])
        for key in record["writes"]:
            self.reach_write(key)
        if record.get("incomplete"):
            self.note_incomplete()
        self._advanced_at = time.monotonic()
        value: bytes = record["value"]
        return value

    def begin(self, request: Request) -> Recording:
        """For a call that nothing runs inside. The caller takes it out of `open` when it is over."""
        recording = Recording(_key(request), replace(request, to_model=_in_its_place(request)), _inside.get())
        self.open.add(recording)
        return recording

    @contextmanager
    def recording(self, request: Request) -> Iterator[Recording]:
        recording = self.begin(request)
        outside = _inside.set(recording)
        try:
            yield recording
        finally:
            _inside.reset(outside)
            self.open.discard(recording)

    async def record(self, recording: Recording, value: bytes, *, wait: bool = True) -> None:
        self.is_live = True
        if self._unreplayed and time.monotonic() > self._advanced_at + STALL_TIME:
            self.report_divergence()
        packed = _pack(recording, value)
        if len(packed) > self._room:
            log.error("the journal is full; see AFTERWORD_MAX_JOURNAL_BYTES", call=recording.request.name)
            failure = Failure("This answer grew too long to keep track of, so it was stopped.")
            self._owner.fail(failure)
            raise failure
        self._room -= len(packed)
        self.last_number = self._add(packed)
        for outer in recording.outer.and_outer() if recording.outer else ():
            outer.records.append(self.last_number)
        if wait:
            await self._host.flush()

    async def once(
        self, request: Request, call: Callable[[], Awaitable[bytes]], *, wait: bool = True
    ) -> bytes:
        if (value := await self.replay(request)) is None:
            with self.recording(request) as recording:
                await self.record(recording, value := await call(), wait=wait)
        return value

    def note(self, name: str, value: Any) -> None:
        """For the `notes` of later attempts. It is stored with the next output, and takes none of the room."""
        if not self._owner.over.done():
            self._add(_compress({"note": name, "value": value}))

    def keep(self, name: str, value: Any) -> Any:
        """Gives the first value that was kept under this name, in any attempt."""
        if name not in self.notes:
            self.notes[name] = value
            self.note(name, value)
        return self.notes[name]

    def note_incomplete(self) -> None:
        self.is_incomplete = True
        for recording in enclosing():
            recording.incomplete = True

    def recorded_calls(self) -> set[str]:
        said = (event for record in self._unreplayed.values() for event in record["said"])
        return {it["call"] for it in said if it["type"] == "tool.started"} | {
            it.call for it in self.writes.values()
        }

    def last_record_of(self, name: str) -> int:
        return max((number for number, it in self._unreplayed.items() if it["name"] == name), default=0)

    def reach_write(self, key: str) -> bool:
        """This attempt has made the write, or has come to it. True if it is an earlier attempt's, reached just now."""
        is_earlier = key in self._unreached_writes
        self._unreached_writes.discard(key)
        if key not in self.reached and key in self.writes:
            self.unsaved_writes.add(key)
        self.reached.setdefault(key, len(self.reached) + 1)
        self._advanced_at = time.monotonic()
        for recording in enclosing():
            recording.writes.append(key)
        return is_earlier

    async def writes_are_reached(self, matters: Callable[[Write], bool]) -> bool:
        return await self.replays_until(
            lambda: not any(matters(self.writes[key]) for key in self._unreached_writes)
        )

    async def is_replayed(self, upto: int) -> bool:
        return await self.replays_until(lambda: next(iter(self._unreplayed), upto + 1) > upto)

    async def replays_until(self, condition: Callable[[], bool]) -> bool:
        """Parallel branches may still be on their way. False once the replay stalls."""
        began_at = time.monotonic()
        while not condition():
            if time.monotonic() > max(began_at, self._advanced_at) + STALL_TIME:
                return False
            await asyncio.sleep(_LOOK_EVERY)
        return True

    def report_divergence(self, request: Request | None = None) -> None:
        """Once. With no `request`, only if records are left that this attempt has not asked for."""
        if self.has_diverged or not (request or self._unreplayed):
            return
        self.has_diverged = True
        first = self._first_miss or request
        expected = next((it for it in self._unreplayed.values() if first and it["name"] == first.name), None)
        fields = {**expected["fields"], **first.fields} if first and expected else {}
        log.warning(
            "the replay took another way than the earlier attempt",
            first_difference=first.name if first else "a recorded call was left out",
            fields=[
                it
                for it in fields
                if expected and first and expected["fields"].get(it) != first.fields.get(it)
            ],
            usual_causes=_USUAL_CAUSES,
        )

    def drop_unreplayed(self) -> None:
        """So that the next attempt is judged by this one's way."""
        if self._unreplayed:
            self._host.drop_records(self._unreplayed)

    def _add(self, entry: bytes) -> int:
        self._last_entry += 1
        self._host.add_record(self._last_entry, entry)
        return self._last_entry

    def _claim(self, key: str) -> int | None:
        numbers = self._by_key.get(key)
        while numbers:
            if (number := numbers.popleft()) in self._unreplayed:
                return number
        return None

    async def _claim_for_model(self, key: str, request: ModelRequest) -> int | None:
        self._changed.meet(key, request)
        if f"was {key}" not in self.notes and (found := await self._changed.earlier_key(key, request)):
            self.keep(f"was {key}", found)
        earlier = self.notes.get(f"was {key}", key)
        self._changed.meet(earlier, request)
        number = self._claim(earlier) or self._claim(key)
        # A request that is cut leaves no record. Unless it is noted, it could be taken for a change of its like.
        first = self._first_sent.setdefault(request.conversation, (earlier, request))
        if number is None and first[0] != earlier:
            for each, sent in (first, (key, request)):
                self.keep(_SENT + each, sent)
        return number

    async def _wait_for_turn(self, number: int) -> None:
        """An agent may act on which of two calls finished first. One that is not asked for soon loses its turn."""
        give_up_at = time.monotonic() + _TURN_TIME
        await asyncio.sleep(0)
        while self._turns and self._turns[0] < number:
            if self._changed.is_gathering:
                give_up_at = time.monotonic() + _TURN_TIME
            if self._turns[0] not in self._unreplayed or time.monotonic() > give_up_at:
                self._turns.popleft()
            else:
                await asyncio.sleep(0.001)


def _key(request: Request) -> str:
    outer = _inside.get()
    return digest(outer and outer.key, request.name, request.fields)


def _in_its_place(request: Request) -> ModelRequest | None:
    """One conversation counts as another inside another recorded call."""
    outer, it = _inside.get(), request.to_model
    return it and it._replace(conversation=digest(outer and outer.key, it.conversation))


def _model_requests(entries: Iterable[dict[str, Any]]) -> Iterator[tuple[str, ModelRequest]]:
    for entry in entries:
        if entry.get("to_model"):
            yield entry["key"], ModelRequest(*entry["to_model"])
        elif entry.get("note", "").startswith(_SENT):
            yield entry["note"].removeprefix(_SENT), ModelRequest(*entry["value"])


def _pack(recording: Recording, value: bytes) -> bytes:
    carried = ("key", "records", "writes", "said", "saved", "incomplete")
    return _compress(
        {name: getattr(recording, name) for name in carried} | vars(recording.request) | {"value": value}
    )


def _compress(entry: dict[str, Any]) -> bytes:
    return zlib.compress(msgpack.packb(entry), 1)


def _unpack(packed: bytes) -> dict[str, Any]:
    record: dict[str, Any] = msgpack.unpackb(zlib.decompress(packed))
    return record
