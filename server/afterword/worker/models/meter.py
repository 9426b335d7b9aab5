"""A run's usage. `http_client()` and `relay` may each see a call, and the client always sees it first."""

import re
from collections.abc import AsyncIterable, AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any

from afterword.core.runs.usage import Tokens, tokens_in
from afterword.worker.models.body import EventData, json_or_none
from afterword.worker.streams.said import Usage

_HAS_USAGE = re.compile(rb'"usage(?:Metadata)?"\s*:\s*[{\[]')


@dataclass(eq=False)
class ModelCall:
    is_paid: bool = True
    """False if an earlier attempt, or the client, has counted it."""
    id: str | None = None
    model: str | None = None
    tokens: Tokens = field(default_factory=Tokens)


class Meter:
    def __init__(self, earlier: Any, report: Callable[[dict[str, int], str | None], None]) -> None:
        """`earlier` is the usage that lost attempts have reported."""
        self.clock = 0
        """Moves on each time that the client hears of usage."""
        self.unrelayed: dict[ModelCall, int] = {}
        """The client's calls that no relay has accounted for, and when it last heard of each."""
        self._report = report
        self._total = tokens_in(earlier)

    def overhear(self, call: ModelCall, tokens: Tokens) -> None:
        self.clock += 1
        if not call.tokens or call in self.unrelayed:
            self.unrelayed[call] = self.clock
        self.count(call, tokens)

    def count(self, call: ModelCall, tokens: Tokens) -> None:
        """`tokens` is all that the call has used so far."""
        more = tokens - call.tokens
        call.tokens += more
        if more and call.is_paid:
            self._total += more
            self._report({"input_tokens": 0, "output_tokens": 0, **self._total}, call.model)


class RelayedUsage:
    """Counts what one relay is told, apart from what the client has seen."""

    def __init__(self, meter: Meter) -> None:
        self._meter = meter
        self._began = meter.clock
        self._latest = ModelCall()
        self._overheard = Tokens()

    def add(self, usage: Usage, model: str | None) -> None:
        unrelayed, tokens = self._meter.unrelayed, usage.tokens
        if usage.of == "a call":
            same = next((call for call in reversed(unrelayed) if _is_same(call, usage)), None)
            self._latest = ModelCall(is_paid=same is None, model=model)
            if same:
                del unrelayed[same]
        elif usage.of == "several calls":  # taken to be those that the client has seen meanwhile
            for call in [call for call, heard in unrelayed.items() if heard > self._began]:
                self._overheard += call.tokens
                del unrelayed[call]
            tokens, self._overheard = tokens - self._overheard, self._overheard - tokens
            self._latest = ModelCall(model=model)
        self._meter.count(self._latest, tokens)


def _is_same(call: ModelCall, usage: Usage) -> bool:
    if call.id and usage.id:
        return call.id == usage.id
    return call.tokens["input_tokens"] == usage.tokens["input_tokens"]


async def overheard(
    chunks: AsyncIterable[bytes],
    call: ModelCall,
    hear: Callable[[ModelCall, Tokens], None],
    *,
    is_events: bool,
) -> AsyncIterator[bytes]:
    """Passes on server-sent events or JSON. A report of usage is heard before its reader gets it."""
    events, whole, so_far = EventData(), bytearray(), dict[str, Any]()

    def read(data: bytes) -> None:
        if not _HAS_USAGE.search(data) or not isinstance(event := json_or_none(data), dict):
            return
        nested = event.get("response") or event.get("message")
        event = nested if isinstance(nested, dict) and "usage" in nested else event
        usage = event.get("usage") or event.get("usageMetadata")
        call.id = call.id or event.get("id") or event.get("responseId")
        if isinstance(model := event.get("model") or event.get("modelVersion"), str):
            call.model = model
        if isinstance(usage, dict):  # Anthropic's second report need not repeat its first
            so_far.update({name: it for name, it in usage.items() if it})
        if tokens := tokens_in(
            {"iterations": usage} if isinstance(usage, list) else so_far
        ):  # AG-UI's is a list
            hear(call, tokens)

    async for chunk in chunks:
        if is_events:
            for data in events.feed(chunk):
                read(data)
        else:
            whole += chunk
        yield chunk
    read(bytes(whole))
