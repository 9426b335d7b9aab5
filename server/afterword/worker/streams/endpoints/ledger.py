"""What is stored of a run's requests: how many the endpoint has taken, and what it has answered.

An endpoint may act on a request, and a run can be stopped or lost at any moment. So each request is stored before it
is sent, and each tool call before it is shown. `Host.save` is fenced, so a replaced attempt gets no further.
"""

import uuid
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypedDict

import orjson
import structlog

from afterword.core.errors import Failure, Refused
from afterword.core.runs.journal import remote_answer_name
from afterword.core.runs.transcript import Message
from afterword.core.wire.values import jsonable
from afterword.worker.attempt.journal import Request

if TYPE_CHECKING:
    from afterword.worker.run import Run

under_way: dict[str, "Ledger"] = {}
"""By run, the requests that no other worker may send again. A leaving worker waits for them."""
log = structlog.get_logger()


class Kept(TypedDict, total=False):
    taken: int
    """The number of the last request that may not be sent again."""
    messages: list[Message]
    """The answer, in the endpoint's protocol."""
    question: Message
    """As the endpoint got it, if the endpoint stores it."""
    length: int
    """Unless the answer is whole: how much of the run's text those messages hold."""


async def load_kept(run: "Run", earlier: str) -> Kept:
    stored: Kept | list[Message] | None = await run.load(remote_answer_name(earlier))
    return {"messages": stored} if isinstance(stored, list) else stored or {}


def interrupted(tools: Iterable[str]) -> Failure:
    names = ", ".join(dict.fromkeys(tools))
    return Failure(
        f"The answer was interrupted{f' after it had called {names}' if names else ''}. "
        "What you asked for may or may not have been carried out. Please check before you ask again."
    )


class Ledger:
    def __init__(
        self, run: "Run", answer: Callable[[], list[Message]], repeatable: bool, question: Message | None
    ) -> None:
        """`answer` gives what is worth keeping of the answer so far."""
        self._run, self._attempt = run, run._attempt
        self._answer, self._question = answer, question
        self._repeatable = repeatable
        self._shown = self._attempt.screen._past.run
        self._number = self._taken = 0
        self._is_sent = False
        self._stored = b"{}"

    @property
    def idempotency_key(self) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"afterword:{self._run.id}:{self._number}"))

    async def next_request(self) -> None:
        self._number, self._is_sent = self._number + 1, False
        if self._shown is None:
            return
        if self._number == 1:
            self._stored = await self._attempt.host.load(remote_answer_name(self._run.id)) or self._stored
            kept: Any = orjson.loads(self._stored)
            self._taken = kept.get("taken", 0) if isinstance(kept, dict) else 0
        # An earlier release stored no count. It left what it had shown, and a step before each approved request.
        if self._number == 1:
            was_taken = bool(self._shown["text"] or self._shown["tools"])
        else:
            step = Request.of("step approved", arguments=[])
            was_taken = await self._attempt.journal.replay(step, expected=False) is not None
        if was_taken and not self._repeatable:
            self._taken = max(self._taken, self._number)

    async def before_sending(self) -> None:
        """Once there is a connection. A response that comes from the journal never gets here."""
        if not self._repeatable:
            if self._taken >= self._number:
                raise self._give_up()
            self._taken, under_way[self._run.id] = self._number, self
        self._is_sent = True
        await self.keep()

    async def turned_away(self) -> None:
        self._taken = min(self._taken, self._number - 1)
        await self.keep()
        self.release()

    def release(self) -> None:
        if under_way.get(self._run.id) is self:
            del under_way[self._run.id]

    async def keep(self, *, whole: bool = False) -> None:
        if not (whole or self._is_sent):  # a replay is behind what is stored
            return
        count: Kept = {"taken": self._taken} if self._taken else {}
        kept = count.copy()
        if messages := self._answer():
            kept["messages"] = messages
            if self._question:
                kept["question"] = self._question
            if not whole:
                kept["length"] = self._attempt.output._chars
        try:
            await self._store(kept)
        except Refused as refusal:
            log.warning("the endpoint will see this answer again only as text", why=refusal.message)
            await self._store(count)

    async def _store(self, kept: Kept) -> None:
        json = orjson.dumps(jsonable(kept))
        if len(json) > self._attempt.config.max_data_bytes:
            raise Refused("too_large", "It is larger than AFTERWORD_MAX_DATA_BYTES.")
        if json != self._stored:
            await self._attempt.host.save(remote_answer_name(self._run.id), json, [])
            self._stored = json

    def _give_up(self) -> Failure:
        calls = self._shown["tools"] if self._shown else []
        for call in calls:
            if call["state"] == "running":
                self._attempt.output.emit(
                    {
                        "type": "tool.ended",
                        "call": call["call"],
                        "tool": call["tool"],
                        "state": "unknown",
                        "stale": False,
                        "partial": False,
                        "elapsed": 0,
                    }
                )
        return interrupted(call["label"] or call["tool"] for call in calls)
