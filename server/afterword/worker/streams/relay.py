"""`run.relay`: what a stream says becomes the run's parts."""

import asyncio
import inspect
import mimetypes
import time
from base64 import b64decode
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import orjson
import structlog

from afterword.core.errors import Refused
from afterword.core.runs.run import CallState
from afterword.worker.attempt.calls import ReportedCall
from afterword.worker.attempt.journal import Recording, enclosing
from afterword.worker.models.calls import model_calls
from afterword.worker.models.meter import RelayedUsage
from afterword.worker.streams import said
from afterword.worker.streams.readers import Stream
from afterword.worker.streams.readers.base import patched

if TYPE_CHECKING:
    from afterword.worker.run import Run

_TURN = 0.01
_PARAGRAPH = "\n\n"
log = structlog.get_logger()


@dataclass
class Relayed:
    """What is left for the agent to act on, once a stream has ended."""

    text: str = ""
    calls: list[said.Call] = field(default_factory=list)
    """Those that are left for the agent to run, unless the stream was cut short. Each has `id`, `name` and `input`."""
    interrupts: list[said.Interrupt] = field(default_factory=list)
    """What the stream stopped to ask. Each has `id`, `call`, `message`, `schema` and `value`."""
    finish_reason: said.FinishReason = "unknown"
    """One of "stop", "length", "content_filter", "refusal" and "unknown"."""

    @property
    def message(self) -> dict[str, Any]:
        """The text and the calls as a Chat Completions message, for the next request of a tool loop."""
        calls = [
            {"id": it.id, "type": "function", "function": {"name": it.name, "arguments": _json(it.input)}}
            | it.extra
            for it in self.calls
        ]
        return {"role": "assistant", "content": self.text} | ({"tool_calls": calls} if calls else {})


@dataclass
class _Totals:
    """What all the streams of one attempt have in common."""

    sources: set[str] = field(default_factory=set)
    left_open: WeakKeyDictionary[Any, "Relay"] = field(default_factory=WeakKeyDictionary)
    """The latest stream of each task."""
    texts: list[list[str]] = field(default_factory=list)
    """What each stream has added to the draft."""
    cut_short: dict["Relay", said.FinishReason] = field(default_factory=dict)


def _totals(run: "Run") -> _Totals:
    totals: _Totals = vars(run).setdefault("_stream_totals", _Totals())
    return totals


async def relay(run: "Run", events: AsyncIterable[Any] | Iterable[Any], show: bool = False) -> Relayed:
    current, task = Relay(run, Stream(), show), asyncio.current_task()
    if earlier := _totals(run).left_open.get(task):
        current.take_over(earlier)
    _totals(run).left_open[task] = current
    relayed = await current.read(events)
    if relayed.finish_reason != "stop":
        current.mark_incomplete(relayed.finish_reason)
    return relayed


class Relay:
    """One answer, which may come as several streams with questions between them."""

    def __init__(self, run: "Run", stream: Stream, show: bool) -> None:
        self._run, self._stream, self._show = run, stream, show
        self._totals = _totals(run)
        self._usage = RelayedUsage(model_calls(run._attempt).meter)
        self._model: str | None = None
        self._open: dict[str, tuple[said.Call, ReportedCall]] = {}
        self._inherited: dict[str, tuple[said.Call, ReportedCall]] = {}
        self._interrupts: list[said.Interrupt] = []
        self._text: list[str] = []
        self._totals.texts.append(self._text)
        self._step_began = 0
        self._new_step = False
        self._files = 0
        self._data_names: dict[tuple[str, object], str] = {}
        self._marked: list[Recording] = []

    async def read(self, events: AsyncIterable[Any] | Iterable[Any]) -> Relayed:
        """Closes the stream however this ends, so that a model stops writing when the run is stopped."""
        self._interrupts = []
        iterator = _iterate(events)
        turn_ends_at = time.monotonic() + _TURN
        try:
            async for event in iterator:
                await self._apply(self._stream.read(event))
                if time.monotonic() > turn_ends_at:  # a stream that never waits would hold the event loop
                    await asyncio.sleep(0)
                    await self._run._attempt.host.keep_pace()
                    turn_ends_at = time.monotonic() + _TURN
        except Exception as error:
            # The Agents SDK passes on a response that was cut short, and then raises because of it.
            if type(error).__name__ != "ModelBehaviorError" or self._stream.reason in (None, "stop"):
                raise
        finally:
            await _close(iterator)
            await _close(events)
        await self._apply(self._stream.finish())
        may_run = self._stream.reason == "stop" or self._interrupts
        calls = [call for call, _ in self._open.values() if may_run and not call.by_provider]
        return Relayed("".join(self._text), calls, self._interrupts, self._stream.reason or "unknown")

    def take_over(self, earlier: "Relay") -> None:
        """A resumed graph, or a provider that runs a tool, gives the results of calls from its last stream."""
        self._inherited = earlier._inherited | earlier._open
        if earlier._stream.is_paused and earlier in self._totals.cut_short:
            earlier._unmark()

    def mark_incomplete(self, reason: said.FinishReason) -> None:
        # What the agent has marked by itself is not for a stream to take back.
        if self._totals.cut_short or not self._run._attempt.journal.is_incomplete:
            self._totals.cut_short[self] = reason
        self._marked = [recording for recording in enclosing() if not recording.incomplete]
        self._run.incomplete(reason)

    def _unmark(self) -> None:
        """The pause that ended this stream is being continued."""
        others = self._totals.cut_short
        del others[self]
        for recording in self._marked:
            recording.incomplete = False
        self._run._attempt.journal.is_incomplete = bool(others)
        self._run.metadata(finish_reason=next(reversed(others.values()), None))

    def end_call(self, id: str, state: CallState, output: Any = None) -> None:
        if known := self._open.pop(id, None) or self._inherited.pop(id, None):
            known[1].end(state, output)

    def end_calls(self, state: CallState) -> None:
        for id in list(self._open):
            self.end_call(id, state)

    async def _apply(self, all_said: list[said.Said]) -> None:
        run = self._run
        for each in all_said:
            if self._inherited and isinstance(each, said.Text | said.Reasoning | said.Call):
                self._move_on(each)
            match each:
                case said.Text(text):
                    if self._new_step:
                        self._end_paragraph()
                    self._text.append(text)
                    run.write(text)
                    self._usage.add_words(text)
                case said.Reasoning(text):
                    run.reason(text)
                    self._usage.add_words(text)
                case said.Step():
                    self._new_step, self._step_began = True, len(self._text)
                case said.Retraction():
                    self.end_calls("tool_failed")
                    self._take_back_step()
                case said.Afterthought(text):
                    self._turn_into_reasoning(text)
                case said.Unknown(kind, content):
                    self._keep_unknown(kind, content)
                case said.Call(id, name, input) if id not in self._open:
                    self._end_paragraph()
                    self._open[id] = each, run._attempt.calls.reported(name, input, show=self._show)
                case said.Result(call, state, output):
                    self.end_call(call, state, output)
                case said.Interrupt():
                    self._interrupts.append(each)
                case said.Source(url, title) if url not in self._totals.sources:
                    self._totals.sources.add(url)
                    run.source(url, title)
                case said.File(url, media_type):
                    await self._attach(url, media_type)
                case said.Data():
                    self._add_data(each)
                case said.UiState(value):
                    run.set_ui_state(value)
                case said.UiStatePatch(patch):
                    run.set_ui_state(patched(run.ui_state or {}, patch))
                case said.Metadata(fields):
                    run.metadata(**fields)
                    self._model = str(fields["model"]) if "model" in fields else self._model
                case said.Usage():
                    self._usage.add(each, self._model)

    def _end_paragraph(self) -> None:
        """A run's `text` is its text parts joined, and must not run one response into the next."""
        self._new_step = False
        if self._text and not self._text[-1].endswith("\n"):
            self._text.append(_PARAGRAPH)
            self._run.write(_PARAGRAPH)

    def _move_on(self, new: said.Text | said.Reasoning | said.Call) -> None:
        """An earlier stream's calls will get no result now. But the provider's own go on until there is text."""
        for id, (call, _) in list(self._inherited.items()):
            if call.by_provider and isinstance(new, said.Call) and new.id == id:  # it has been approved
                self._open[id] = self._inherited.pop(id)
            elif not call.by_provider or isinstance(new, said.Text):
                self._inherited.pop(id)[1].end("deferred")

    def _take_back_step(self) -> bool:
        """False if the draft holds the agent's own text too, which a reset would take with it."""
        self._new_step = True
        if self._step_began == len(self._text):
            return True
        texts = self._totals.texts
        if self._run._attempt.output._chars != sum(len(piece) for text in texts for piece in text):
            return False
        del self._text[self._step_began :]
        self._run.reset()
        self._run.write("".join(piece for text in texts for piece in text))
        return True

    def _turn_into_reasoning(self, text: str) -> None:
        if self._take_back_step():
            self._run.reason(text)

    def _add_data(self, data: said.Data) -> None:
        if data.transient:
            self._run.data(data.name, data.value, transient=True)
        elif data.id is None:
            self._run.data(data.name, data.value)
        elif known := self._data_names.get((data.name, data.id)):
            self._run.data(known, data.value)
        else:
            self._data_names[data.name, data.id] = self._run.data(data.name, data.value, append=True)

    def _keep_unknown(self, kind: str, content: Any) -> None:
        """It may hold a call's arguments or result, which clients see only with `show`."""
        log.warning("a stream has an item that relay doesn't know; it is kept as data", type=kind)
        self._run.data(kind, content if self._show else {"type": kind}, append=True)

    async def _attach(self, url: str, media_type: str) -> None:
        """A file that is elsewhere is not fetched, and with no file store there is nowhere to put one."""
        self._files += 1
        name = f"file-{self._files}{mimetypes.guess_extension(media_type) or ''}"
        head, _, content = url.partition(";base64,")
        if head.startswith("data:") and content and self._run._attempt.config.files_url:
            await self._run.attach(name, b64decode(content), media_type)
            return
        try:
            self._run.data(name, {"url": url, "media_type": media_type})
        except Refused:
            log.warning("a stream's file is too large to keep without AFTERWORD_FILES_URL")
            self._run.data(name, {"url": None, "media_type": media_type})


def _iterate(events: AsyncIterable[Any] | Iterable[Any]) -> AsyncIterator[Any]:
    if isinstance(events, AsyncIterable):
        return aiter(events)
    if isinstance(events, list | tuple) or inspect.isgenerator(events):

        async def each() -> AsyncIterator[Any]:
            for event in events:
                yield event

        return each()
    hint = "Use the async client, and ask it for a stream."
    if inspect.isawaitable(events):
        hint = "Await it first."
    elif hasattr(events, "__aenter__"):
        hint = "Enter it with `async with` first."
    raise TypeError(f"relay takes a stream of events, not {type(events).__name__}. {hint}")


async def _close(stream: object) -> None:
    close = getattr(stream, "aclose", None) or getattr(stream, "close", None)
    if close and inspect.isawaitable(closing := close()):
        await closing


def _json(input: Any) -> str:
    return input if isinstance(input, str) else orjson.dumps(input).decode()
