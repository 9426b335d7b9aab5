"""The typed front of `append.lua`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from afterword.core.run import Cause, EndState
from afterword.store.store import Store

# Lua's stack holds 8,000 values, and a batch puts two on it.
_BATCHES_PER_CALL = 1000


@dataclass(slots=True)
class Batch:
    run: str
    partition: int
    path: str
    fence: str
    """What the store must hold for this batch to be next."""
    following: str
    """What it holds afterwards. The same as `fence` if the writer is only checking in."""
    bodies: list[bytes]
    """Each event's JSON without its opening brace: the store puts the seq there."""
    notes: dict[str, Any] | None = None


@dataclass(frozen=True)
class Rejection:
    exists: bool
    fence: str | None = None
    state: EndState | None = None
    cause: Cause | None = None


@dataclass(frozen=True)
class Answer:
    question: str
    remaining: float
    value: str | None = None
    """JSON, or None if the question closed unanswered."""


@dataclass(slots=True)
class Appended:
    rejected: dict[str, Rejection] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)
    deferred: set[str] = field(default_factory=set)
    """Not written, as Redis is full."""


async def append(store: Store, batches: Sequence[Batch]) -> Appended:
    """Writes batches of one lane in one round trip, each whole or not at all. A repeat changes nothing."""
    by_partition: dict[int, list[Batch]] = defaultdict(list)
    for batch in batches:
        by_partition[batch.partition].append(batch)
    calls = [
        (partition, _columns(group[start : start + _BATCHES_PER_CALL]))
        for partition, group in by_partition.items()
        for start in range(0, len(group), _BATCHES_PER_CALL)
    ]
    appended = Appended()
    for result in await store.call_each("append", calls):
        if result:
            appended.rejected |= {run: Rejection(**why) for run, why in result.get("rejected", {}).items()}
            appended.answers |= {run: Answer(**how) for run, how in result.get("answers", {}).items()}
            appended.deferred.update(result.get("deferred", ()))
    return appended


def _columns(batches: list[Batch]) -> dict[str, Any]:
    return {
        "runs": [batch.run for batch in batches],
        "paths": [batch.path for batch in batches],
        "fences": [batch.fence for batch in batches],
        "following": [batch.following for batch in batches],
        "bodies": [batch.bodies for batch in batches],
        "notes": {batch.run: batch.notes for batch in batches if batch.notes},
    }
