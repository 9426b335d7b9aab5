"""A run's usage. `http_client()` and `relay` may each see a call, and the client always sees it first."""

import math
import re
from collections.abc import AsyncIterable, AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any

from afterword.core.runs.usage import Tokens, tokens_in
from afterword.worker.models.body import EventData, json_or_none
from afterword.worker.streams.said import Usage

_HAS_USAGE = re.compile(rb'"usage(?:Metadata)?"\s*:\s*[{\[]')
_ASKS_A_MODEL = re.compile(rb'"(?:messages|message|input|contents|prompt)"\s*:')
_WORDS = re.compile(
    rb'"(?:content|text|delta|thinking|reasoning(?:_content)?|arguments|partial_json)": ?"((?:[^"\\]|\\.)*)"'
)
_BASE64 = re.compile(rb'[",][A-Za-z0-9+/=]{1000,}')
_BYTES_PER_TOKEN = 4
# An estimate is rounded up to this many tokens, as each change of it is an event.
_STEP = 100


@dataclass(eq=False)
class ModelCall:
    is_paid: bool = True
    """False if an earlier attempt, or the client, has counted it."""
    id: str | None = None
    model: str | None = None
    tokens: Tokens = field(default_factory=Tokens)
    unreported: int = 0
    """The bytes that it has read and written since its provider last gave a count."""


class Meter:
    def __init__(
        self,
        earlier: Any,
        report: Callable[[dict[str, int], str | None], None],
        estimate: Callable[[int], None],
    ) -> None:
        """`earlier` is the usage that lost attempts have reported. `estimate` is told each change of the estimate."""
        self.clock = 0
        """Moves on each time that the client hears of usage, or passes on a model's words."""
        self.unrelayed: dict[ModelCall, int] = {}
        """The client's calls that no relay has accounted for, and when it last heard of each."""
        self._report, self._estimate = report, estimate
        self._unreported = self._estimated = 0
        self._total = tokens_in(earlier)

    def overhear(self, call: ModelCall, tokens: Tokens) -> None:
        self.clock += 1
        if not call.tokens or call in self.unrelayed:
            self.unrelayed[call] = self.clock
        self.count(call, tokens)

    def overhear_words(self, call: ModelCall, size: int) -> None:
        self.clock += 1
        self.add_unreported(call, size)

    def add_unreported(self, call: ModelCall, size: int) -> None:
        """At once, as nothing can be added to a run that has been stopped."""
        if call.is_paid:
            call.unreported += size
            self._unreported += size
            estimated = _STEP * math.ceil(self._unreported / _BYTES_PER_TOKEN / _STEP)
            if estimated != self._estimated:
                self._estimate(estimated - self._estimated)
                self._estimated = estimated

    def count(self, call: ModelCall, tokens: Tokens) -> None:
        """`tokens` is all that the call has used so far."""
        if tokens:
            self.add_unreported(call, -call.unreported)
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
        self._words = ModelCall()

    def add_words(self, text: str) -> None:
        if self._meter.clock == self._began:  # or else the client is taken to see this stream too
            self._meter.add_unreported(self._words, len(text.encode(errors="replace")))

    def add(self, usage: Usage, model: str | None) -> None:
        unrelayed, tokens = self._meter.unrelayed, usage.tokens
        if tokens:
            self._meter.add_unreported(self._words, -self._words.unreported)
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
    hear_words: Callable[[ModelCall, int], None],
    *,
    request: bytes,
    is_events: bool,
) -> AsyncIterator[bytes]:
    """Passes on server-sent events or JSON. A report of usage is heard before its reader gets it."""
    is_models = is_events and _ASKS_A_MODEL.search(request)
    prompt = len(_BASE64.sub(b"", request)) if is_models else 0
    events, whole, so_far = EventData(), bytearray(), dict[str, Any]()

    def read(data: bytes) -> bool:
        if not _HAS_USAGE.search(data) or not isinstance(event := json_or_none(data), dict):
            return False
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
        return bool(tokens)

    async for chunk in chunks:
        if is_events:
            for data in events.feed(chunk):
                if not read(data) and is_models and (size := prompt + sum(map(len, _WORDS.findall(data)))):
                    hear_words(call, size)
                prompt = 0
        else:
            whole += chunk
        yield chunk
    read(bytes(whole))
