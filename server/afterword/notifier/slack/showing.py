"""Showing one run in a thread, from wherever an earlier notifier left off."""

import asyncio
from contextlib import suppress

import structlog
from pydantic import BaseModel

from afterword.core.errors import Refused
from afterword.core.notify.slack import Thread
from afterword.core.rules.records import Run
from afterword.core.runs.parts import FilePart, QuestionPart
from afterword.notifier.slack.bot import Bot, Declined, Unreachable
from afterword.notifier.slack.stream import Message, Stream, find_message
from afterword.notifier.slack.view import View
from afterword.store import files, slack
from afterword.store.reading import read_stored
from afterword.store.slack import Work
from afterword.store.store import Store, patiently

# Slack allows a workspace some hundred appends a minute.
_PAUSE_PER_STREAM = 0.7
_LONGEST_PAUSE = 15.0
log = structlog.get_logger()


class Shown(BaseModel):
    """How far it has got. It holds none of the run's words."""

    thread: Thread
    member: str
    viewer: str | None
    tenant: str | None
    messages: list[Message] = []
    questions: dict[str, str] = {}
    """The `ts` of each message that still has buttons. It is empty until Slack has replied."""
    is_whole: bool = False
    files: dict[str, str | None] = {}
    """By our id, Slack's for an upload that is yet to be completed, and then None."""
    failing_since: float | None = None


class Showing:
    def __init__(self, store: Store, bot: Bot, work: Work, shown: Shown) -> None:
        self._store, self._bot, self._work, self._shown = store, bot, work, shown
        self._thread = shown.thread
        self._stream = Stream(bot, shown.thread, shown.member, shown.messages, self._save)

    async def show(self) -> Run | None:
        """Until the run has ended, or until it asks or sleeps, and then it gives its record."""
        self._bot.streams += 1
        try:
            return await self._follow()
        except Declined:
            await self._leave()
            raise
        finally:
            self._bot.streams -= 1

    async def _follow(self) -> Run | None:
        stream, shown, is_first_look = self._stream, self._shown, True
        while found := await patiently(lambda: look_at(self._store, self._work.id, self._shown.viewer)):
            record, view = found
            if is_first_look and stream.is_open:
                await stream.repair(view.text)
            is_first_look = False
            await self._close_questions(record, view)
            if not (shown.is_whole or await self._write(view)):
                continue
            if view.has_ended:
                for part in view.run["parts"]:
                    if part["type"] == "file":
                        await self._share(part)
                await show_status(self._store, self._bot, self._thread)
                return None
            if view.is_waiting:
                if view.asking:
                    await self._ask(view, view.asking)
                await show_status(self._store, self._bot, self._thread)
                return record
            await asyncio.sleep(min(_PAUSE_PER_STREAM * self._bot.streams, _LONGEST_PAUSE))
        await self._withdraw_unfinished()
        return None

    async def _write(self, view: View) -> bool:
        """True once the thread has all that there is so far."""
        stream = self._stream
        await stream.withdraw_what_changed(view.text)
        if not stream.is_open:
            if view.is_waiting and not stream.has_news(view):
                return True
            await stream.open(view)
            if not (view.has_ended or view.is_waiting):
                with suppress(Unreachable):
                    await show_status(self._store, self._bot, self._thread)
        has_all = await stream.write(view)
        self._shown.is_whole, self._shown.failing_since = has_all and view.has_ended, None
        if self._shown.model_dump() != self._work.state:
            await self._save()
        return has_all

    async def _ask(self, view: View, part: QuestionPart) -> None:
        name, asked = part["question"], self._shown.questions
        if asked.get(name) == "":
            asked[name] = await find_message(self._bot, self._thread, view.mark_of(name))
        if not asked.get(name):
            asked[name] = ""
            await self._save()
            where = {"channel": self._thread.channel, "thread_ts": self._thread.ts}
            posted = await self._bot.call(
                self._bot.api.chat_postMessage, **where, **view.question(part), unfurl_links=False
            )
            asked[name] = posted["ts"]
        await self._save()

    async def _close_questions(self, record: Run, view: View) -> None:
        for name, ts in list(self._shown.questions.items()):
            if (part := view.questions.get(name)) and part["state"] == "open":
                continue
            if ts := ts or await find_message(self._bot, self._thread, view.mark_of(name)):
                await close_question(self._bot, self._thread.channel, ts, (record, view), name)
            del self._shown.questions[name]

    async def _share(self, part: FilePart) -> None:
        """Slack completes an upload only once, so repeating that step shares nothing twice."""
        bot, uploads, file = self._bot, self._shown.files, part["file"]
        try:
            if file not in uploads:
                content = await files.read(
                    self._store, await slack.author_of(self._store, self._work.id), file
                )
                uploads[file] = await bot.upload(part["name"], content)
                await self._save()
            if uploads[file]:
                await bot.call(
                    bot.api.files_completeUploadExternal,
                    files=[{"id": uploads[file], "title": part["name"]}],
                    channel_id=self._thread.channel,
                    thread_ts=self._thread.ts,
                )
        except (Declined, Refused) as refusal:
            if isinstance(refusal, Refused) and refusal.retry:
                raise
            log.warning("a file was not shared in Slack", run=self._work.id, reason=str(refusal))
        uploads[file] = None
        await self._save()

    async def _withdraw_unfinished(self) -> None:
        """The run has been erased."""
        if self._stream.is_open:
            await self._stream.repair("")
        for ts in filter(None, self._shown.questions.values()):
            await self._bot.try_to(self._bot.api.chat_delete, channel=self._thread.channel, ts=ts)
        await show_status(self._store, self._bot, self._thread)

    async def _leave(self) -> None:
        """Slack refuses the rest, so nothing may go on spinning."""
        bot, thread, found = (
            self._bot,
            self._thread,
            await look_at(self._store, self._work.id, self._shown.viewer),
        )
        if self._stream.is_open:
            await self._stream.repair(found[1].text if found else "")
        await bot.try_to(
            bot.api.agents_sessions_setStatus, channel_id=thread.channel, thread_ts=thread.ts, status="active"
        )

    async def _save(self) -> None:
        self._work.state = self._shown.model_dump()
        await patiently(lambda: slack.save(self._store, self._work))


async def look_at(store: Store, run: str, viewer: str | None = None) -> tuple[Run, View] | None:
    """None if it has been erased, or the viewer no longer has its conversation."""
    try:
        stored = await read_stored(store, run, viewer)
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        return None
    record = stored.run
    return record, View(
        store.config, store.texts, stored.shown(), record.locale, "sleep" in (record.question or ())
    )


async def close_question(
    bot: Bot, channel: str, ts: str, look: tuple[Run, View] | None, question: str
) -> None:
    """Replaces the buttons with who chose what."""
    if look and (part := look[1].questions.get(question)):
        message = look[1].question(part, look[0].slack_answerers.get(question))
        await bot.try_to(bot.api.chat_update, channel=channel, ts=ts, **message)
    else:  # the run is erased, or a new attempt has not asked it
        await bot.try_to(bot.api.chat_delete, channel=channel, ts=ts)


async def show_status(store: Store, bot: Bot, thread: Thread) -> None:
    """It gives Slack its Stop button. It is checked again afterwards, as another run may have set it meanwhile."""
    shown = None
    while True:
        waiting = (await patiently(lambda: slack.unended_in(store, thread))).values()
        status = "active" if not waiting else "suspended" if all(waiting) else "processing"
        if status == shown:
            return
        await bot.try_to(
            bot.api.agents_sessions_setStatus, channel_id=thread.channel, thread_ts=thread.ts, status=status
        )
        shown = status
