"""Asking the user. An answer belongs to the question that was shown, in whichever attempt."""

import asyncio
import hashlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from afterword.core.runs.fold import question_part
from afterword.core.runs.journal import Asked
from afterword.core.wire.codec import canonical
from afterword.worker.attempt.countdown import Countdown, call_clocks
from afterword.worker.attempt.host import Host, Reply
from afterword.worker.attempt.journal import Journal, Recording, enclosing
from afterword.worker.attempt.screen import Screen

# A quick answer is cheaper than a replay, and parallel branches get to begin their calls.
PARK_AFTER = 0.25
SLEEP = "sleep"


class Questions:
    def __init__(
        self,
        host: Host,
        journal: Journal,
        screen: Screen,
        clock: Countdown,
        attempt: int,
        park: Callable[[], None] | None,
    ) -> None:
        """`park` ends the attempt until the question closes. Only a durable run has it."""
        self.keeps_open = False
        """The attempt is over, and its question waits for the next one."""
        self._host = host
        self._journal = journal
        self._screen = screen
        self._clock = clock
        self._suffix = f"-{attempt}" if attempt > 1 else ""
        self._park = park
        self._earlier = _unrecorded(journal)
        self._browser_calls = [it for it in self._earlier if it.browser]
        # One with a record after it may lie inside that call, and then no replay asks it.
        self._last = [it.question for it in journal.questions[-1:] if it.after >= journal.last_number]
        self._count = len(journal.questions)
        self._turn = asyncio.Lock()
        self._times_asked: Counter[bytes] = Counter()
        self._answers: dict[str, Reply] = {}
        self._waiting: list[Recording] = []

    @property
    def is_behind(self) -> bool:
        """The earlier attempts got as far as a question, and this one has come to neither that nor a new one."""
        has_asked_anew = self._count > len(self._journal.questions)
        return not has_asked_anew and any(it.question in self._last for it in self._earlier)

    def next_key(self, prompt: str, choices: list[Any] | None) -> str:
        same = canonical([prompt, choices])
        self._times_asked[same] += 1
        return f"{hashlib.sha256(same).hexdigest()[:16]}.{self._times_asked[same]}"

    def earlier_call(self, key: str) -> str | None:
        """The id that an earlier attempt gave the next browser call with this key. A page may hold it."""
        if earlier := next((it for it in self._browser_calls if it.key == key), None):
            self._browser_calls.remove(earlier)
        return earlier.details["call"] if earlier else None

    async def ask(self, wanted: Asked, timeout: float, *, by_link: bool, may_park: bool) -> Reply:
        key, recordings, called_at = wanted.key, enclosing(), time.monotonic()
        self._waiting += recordings
        try:
            async with self._turn:  # a run has one open question at a time
                if wanted.sleep:
                    timeout = max(0.0, timeout - (time.monotonic() - called_at))
                reply = self._answers.get(key) or await self._ask(wanted, timeout, by_link, may_park)
        finally:
            for recording in recordings:
                self._waiting.remove(recording)
        if reply.answered and not (wanted.browser or wanted.sleep):
            self._answers[key] = reply
        return reply

    async def _ask(self, wanted: Asked, timeout: float, by_link: bool, may_park: bool) -> Reply:
        earlier = await self._find_earlier(wanted)
        if earlier is None:
            self._count += 1
            wanted = replace(
                wanted, question=f"q{self._count}{self._suffix}", after=self._journal.last_number
            )
        else:
            wanted = replace(wanted, question=earlier.question)
        part = question_part(wanted.question, wanted.prompt or "", wanted.choices, wanted.details)
        if wanted.anyone:
            part["anyone"] = True
        if wanted.browser:
            part["browser"] = True
        if earlier is not None:
            if not wanted.sleep:
                self._screen.reach(part)
            if earlier.state != "open":
                return Reply(earlier.state == "answered", earlier.value)
        await self._screen.catch_up()
        if earlier is None and not wanted.sleep:
            self._screen.note_question(part)
        if self._park and not await self._journal.is_replayed(self._journal.last_number):
            self._journal.report_divergence()
            self._journal.drop_unreplayed()
        # A run whose replay goes astray would never get past this question.
        return await self._wait(wanted, timeout, by_link, may_park and not self._journal.has_diverged)

    async def _find_earlier(self, wanted: Asked) -> Asked | None:
        """In a durable run, a closed question counts only if all that led up to it was the same too."""
        for earlier in self._earlier:
            if earlier.key != wanted.key or not (earlier.prompt is None or _shown(earlier) == _shown(wanted)):
                continue
            if self._park is None:
                counts = earlier.state != "unanswered"
            else:
                counts = earlier.state == "open" or await self._journal.is_replayed(earlier.after)
            if counts:
                self._earlier.remove(earlier)
                return earlier
        return None

    async def _wait(self, asked: Asked, timeout: float, by_link: bool, may_park: bool) -> Reply:
        clocks = (self._clock, *call_clocks.get())  # a tool that asks is not slow
        for clock in clocks:
            clock.pause()
        parking, reply = None, Reply(False)
        try:
            await self._host.ask(asked, timeout, by_link)
            if may_park and self._park:
                parking = asyncio.create_task(self._park_when_idle(self._park))
            reply = await self._host.wait_for_answer(asked, parking is not None)
        except asyncio.CancelledError:
            if not self.keeps_open:
                await self._host.withdraw(asked.question)
            raise
        finally:
            if parking:
                parking.cancel()
            if not self.keeps_open:
                for clock in clocks:
                    clock.resume(reply.remaining if clock is self._clock else None)
        return reply

    async def _park_when_idle(self, park: Callable[[], None]) -> None:
        """From outside, as frameworks swallow what `ask` raises. Calls under way finish first, to be paid once."""
        await asyncio.sleep(PARK_AFTER)
        while not self._journal.open.issubset(self._waiting):
            await asyncio.sleep(PARK_AFTER)
        park()


def _unrecorded(journal: Journal) -> list[Asked]:
    """A browser call or a sleep that has a record is replayed from there, and must not pass for a later one."""
    calls, slept = journal.recorded_calls(), journal.last_record_of(SLEEP)
    asked = [it for it in journal.questions if not (it.sleep or (it.browser and it.details["call"] in calls))]
    sleeps = [it for it in journal.questions if it.sleep][-1:]
    # No run object shows a sleep as its question, but one that is over has an answer.
    return asked + [
        it if it.state == "answered" else replace(it, state="open") for it in sleeps if it.after >= slept
    ]


def _shown(asked: Asked) -> bytes:
    """A browser call's key stands for its tool and input. The call's id may differ from attempt to attempt."""
    return canonical([asked.prompt, asked.choices, None if asked.browser else asked.details])
