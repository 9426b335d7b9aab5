"""Finding a model call's record after a deploy has changed its instructions, its tools, its model or its parameters.

One conversation may go to a model under several prompts, as to a router and then to a writer. Each must get its own
answer or none.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from afterword.core.wire.codec import digest

# For calls made side by side to arrive, so that none takes the record of another.
_GATHER_TIME = 0.1


class ModelRequest(NamedTuple):
    conversation: str
    """A digest of all that must be the same."""
    settings: Mapping[str, str]
    """A digest of each part that a deploy may change."""
    words: Sequence[int]
    """A sample of the instructions' words, hashed."""


Requests = dict[str, ModelRequest]
"""By their keys in the journal."""


class ChangedRequests:
    def __init__(self, earlier: Iterable[tuple[str, ModelRequest]]) -> None:
        self._unmet: dict[str, Requests] = defaultdict(dict)
        """By conversation, the earlier attempts' requests that this one has not made, oldest first."""
        for key, request in earlier:
            self._unmet[request.conversation][key] = request
        self._known = {key for requests in self._unmet.values() for key in requests}
        self._gathering: dict[str, tuple[Requests, asyncio.Task[dict[str, str]]]] = {}
        self._changes: set[str] = set()

    @property
    def is_gathering(self) -> bool:
        return bool(self._gathering)

    def meet(self, key: str, request: ModelRequest) -> None:
        self._unmet.get(request.conversation, {}).pop(key, None)

    async def earlier_key(self, key: str, request: ModelRequest) -> str | None:
        """Of the request that this one is the changed form of, if that is beyond doubt."""
        conversation = request.conversation
        if key in self._known or not self._unmet.get(conversation):
            return None
        if conversation not in self._gathering:
            if [_change(it, request) in self._changes for it in self._unmet[conversation].values()] == [True]:
                return self._pair(conversation, {key: request})[key]
            self._gathering[conversation] = {}, asyncio.create_task(self._gather(conversation))
        asked, pairing = self._gathering[conversation]
        asked[key] = request
        return (await asyncio.shield(pairing)).get(key)

    async def _gather(self, conversation: str) -> dict[str, str]:
        await asyncio.sleep(_GATHER_TIME)
        return self._pair(conversation, self._gathering.pop(conversation)[0])

    def _pair(self, conversation: str, asked: Requests) -> dict[str, str]:
        unmet = self._unmet[conversation]
        pairs = paired(asked, unmet)
        for key, earlier in pairs.items():
            self._changes.add(_change(unmet.pop(earlier), asked[key]))
        if len(pairs) < len(asked):
            unmet.clear()  # what is left may be the record of a request that is now made again
        return pairs


def paired(asked: Requests, earlier: Requests) -> dict[str, str]:
    """Those that resemble each other most. While some requests are still to come, it must be their turn too."""
    pairs = {}
    for key, request in asked.items():
        closest = _closest(request, earlier)
        if closest is None or _closest(earlier[closest], asked) != key:
            continue
        if len(asked) >= len(earlier) or closest in list(earlier)[: len(asked)]:
            pairs[key] = closest
    return pairs


def _closest(request: ModelRequest, others: Requests) -> str | None:
    """The one that differs least, both in its settings and in the words of its instructions."""
    differences = {
        key: (
            {name for name, _ in request.settings.items() ^ other.settings.items()},
            len(set(request.words) ^ set(other.words)),
        )
        for key, other in others.items()
    }
    if not differences:
        return None
    best = min(differences, key=lambda key: (len(differences[key][0]), differences[key][1]))
    names, words = least = differences.pop(best)
    is_clear = all(it != least and names <= it[0] and words <= it[1] for it in differences.values())
    return best if is_clear else None


def _change(before: ModelRequest, after: ModelRequest) -> str:
    return digest(before.settings, after.settings)
