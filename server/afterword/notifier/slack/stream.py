"""A run's text and tasks, streamed into as many messages of a thread as they need.

A stream can only be added to, and Slack ends it after about five minutes. Nor can it say whether a call arrived.
So whenever there is doubt, the open message is rewritten to exactly the text that was recorded, and another begins.
"""

import time
from collections.abc import Awaitable, Callable
from typing import Any

import orjson
from pydantic import BaseModel

from afterword.core.notify.slack import Thread
from afterword.core.wire.codec import short_digest
from afterword.notifier.slack.bot import Bot, Declined
from afterword.notifier.slack.markdown import closing, last_break, reopening, where_to_cut
from afterword.notifier.slack.view import Block, Task, View
from afterword.store.slack import LeaseLost

LONGEST_STREAM = 240.0
_LONGEST_SILENCE = 20.0
_MOST_TASKS = 15
_IS_OVER = ("message_not_in_streaming_state", "stopped_by_user", "message_not_found")


class Message(BaseModel):
    """It has the run's text from `start` to `end`."""

    mark: str
    """The id of its first task."""
    start: int
    end: int
    digest: str = short_digest("")
    ts: str = ""
    """Empty until Slack has replied."""
    is_open: bool = True
    tasks: list[str] = []
    """Those that were finished when it was closed."""


class Stream:
    def __init__(
        self,
        bot: Bot,
        thread: Thread,
        member: str,
        messages: list[Message],
        save: Callable[[], Awaitable[None]],
    ) -> None:
        """`save` stores `messages`, which this changes."""
        self._bot, self._thread, self._member, self._messages, self._save = (
            bot,
            thread,
            member,
            messages,
            save,
        )
        self._tasks: dict[str, Task] = {}
        """As the open message has them."""
        self._opened_at = self._written_at = 0.0

    @property
    def is_open(self) -> bool:
        return bool(self._messages) and self._messages[-1].is_open

    def has_news(self, view: View) -> bool:
        return self._sent < len(view.text) or bool(self._unshown(view))

    async def open(self, view: View) -> None:
        """With no text yet, so that a message whose `ts` we never learn holds none."""
        mark = short_digest([view.run["id"], len(self._messages), time.time()])
        self._messages.append(message := Message(mark=mark, start=self._sent, end=self._sent))
        await self._save()
        heading = view.heading(mark)
        started = await self._bot.call(
            self._bot.api.chat_startStream,
            channel=self._thread.channel,
            thread_ts=self._thread.ts,
            recipient_team_id=self._thread.team,
            recipient_user_id=self._member,
            chunks=[heading.chunk],
        )
        message.ts, self._tasks = started["ts"], {mark: heading}
        self._opened_at = self._written_at = time.monotonic()
        try:
            await self._save()
        except LeaseLost:  # whoever took over may have looked for the message before it was there
            await self._discard_open()
            raise

    async def write(self, view: View) -> bool:
        """One call, which closes the message if the run has ended or waits. False if there is more already."""
        message, text, now = self._messages[-1], view.text, time.monotonic()
        is_resting = view.has_ended or view.is_waiting
        is_due = now - self._opened_at > LONGEST_STREAM and not is_resting
        if is_due and message.start == len(text):
            await self.repair(view.text)
            return False
        cut = where_to_cut(text, message.start, message.end, is_due=is_due)
        chunks, end, is_full = self._news(view, len(text) if cut is None else cut)
        goes_on = is_full or is_due or end < len(text)
        heading = view.heading(message.mark)
        try:
            if goes_on or is_resting:
                await self._close(view, chunks, end, goes_on=goes_on)
            elif chunks or heading != self._tasks[message.mark] or now - self._written_at > _LONGEST_SILENCE:
                await self._call(self._bot.api.chat_appendStream, message, chunks=[heading.chunk, *chunks])
                self._tasks[message.mark], self._written_at = heading, time.monotonic()
            else:
                return True
        except Declined as refusal:
            is_too_long = str(refusal) == "msg_too_long" and message.end > message.start
            if not (str(refusal) in _IS_OVER or is_too_long):
                raise
            await self.repair(text)
            return False
        self._extend(message, text, end)
        return not goes_on

    async def repair(self, text: str) -> None:
        """Closes the open message, with none of its tasks left spinning. The next one shows those again."""
        message, bot = self._messages[-1], self._bot
        await self._save()  # which fails if another notifier has taken over
        message.ts = message.ts or await find_message(bot, self._thread, message.mark)
        if message.ts:
            await bot.try_to(bot.api.chat_stopStream, channel=self._thread.channel, ts=message.ts)
        if text[message.start : message.end].strip() and self._holds(message, text):
            end = last_break(text, message.start, message.end)
            end = end if text[message.start : end].strip() else message.end
            whole = reopening(text, message.start) + text[message.start : end] + closing(text, end)
            if await bot.try_to(
                bot.api.chat_update, channel=self._thread.channel, ts=message.ts, markdown_text=whole
            ):
                self._extend(message, text, end)
            message.is_open = False
        else:
            await self._delete_last()
        await self._save()

    async def withdraw_what_changed(self, text: str) -> None:
        """Deletes the messages from the first one whose words the run no longer says."""
        kept = next((at for at, it in enumerate(self._messages) if not self._holds(it, text)), None)
        while kept is not None and len(self._messages) > kept:
            await (self.repair("") if self.is_open else self._delete_last())
            await self._save()

    @property
    def _sent(self) -> int:
        return self._messages[-1].end if self._messages else 0

    def _unshown(self, view: View) -> list[Task]:
        finished = {id for message in self._messages for id in message.tasks}
        return [task for task in view.tasks if task.id not in finished]

    def _news(self, view: View, end: int) -> tuple[list[Block], int, bool]:
        """Text and tasks in their order, how far that text goes, and whether a task found no room."""
        message, text, chunks = self._messages[-1], view.text, list[Block]()
        at, is_full = message.end, False

        def add_text(upto: int) -> int:
            if upto > at:
                before = reopening(text, at) if at == message.start else ""
                chunks.append(_markdown(before + text[at:upto]))
            return max(at, upto)

        for task in (it for it in self._unshown(view) if it.at <= end and it != self._tasks.get(it.id)):
            if task.id not in self._tasks and len(self._tasks) > _MOST_TASKS:
                end, is_full = min(end, max(at, task.at)), True
            else:
                at = add_text(task.at)
                chunks.append(task.chunk)
                self._tasks[task.id] = task
        return chunks, add_text(end), is_full

    async def _close(self, view: View, chunks: list[Block], end: int, *, goes_on: bool) -> None:
        message, text = self._messages[-1], view.text
        del self._tasks[message.mark]
        unfinished = [task for task in self._tasks.values() if task.status == "in_progress"]
        continued = view.say("slack_continued")
        heading = Task(message.mark, continued, "complete") if goes_on else view.heading(message.mark)
        chunks += [Task(it.id, f"{continued}: {it.title}", "complete").chunk for it in unfinished]
        if end > message.start and (fence := closing(text, end)):
            chunks.append(_markdown(fence))
        blocks = view.footer() if view.has_ended and not goes_on else None
        await self._call(
            self._bot.api.chat_stopStream, message, chunks=[heading.chunk, *chunks], blocks=blocks
        )
        message.tasks = [id for id, task in self._tasks.items() if task.status != "in_progress"]
        message.is_open = False

    async def _discard_open(self) -> None:
        await self._bot.try_to(
            self._bot.api.chat_stopStream, channel=self._thread.channel, ts=self._messages[-1].ts
        )
        await self._delete_last()

    async def _delete_last(self) -> None:
        if ts := self._messages[-1].ts:
            await self._bot.try_to(self._bot.api.chat_delete, channel=self._thread.channel, ts=ts)
        self._messages.pop()

    async def _call(self, method: Callable[..., Awaitable[Any]], message: Message, **arguments: Any) -> None:
        await self._bot.call(method, channel=self._thread.channel, ts=message.ts, **arguments)

    @staticmethod
    def _extend(message: Message, text: str, end: int) -> None:
        message.end, message.digest = end, short_digest(text[message.start : end])

    @staticmethod
    def _holds(message: Message, text: str) -> bool:
        return message.digest == short_digest(text[message.start : message.end])


async def find_message(bot: Bot, thread: Thread, mark: str) -> str:
    """The `ts` of the bot's message that has this mark, for a call whose reply was lost. Empty if there is none."""
    cursor = None
    try:
        while True:
            page = await bot.call(
                bot.api.conversations_replies, channel=thread.channel, ts=thread.ts, cursor=cursor, limit=200
            )
            for message in page["messages"]:
                if message.get("user") == bot.user and mark.encode() in orjson.dumps(message):
                    return str(message["ts"])
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return ""
    except Declined:
        return ""


def _markdown(text: str) -> Block:
    return {"type": "markdown_text", "text": text}
