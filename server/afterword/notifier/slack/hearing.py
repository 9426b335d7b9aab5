"""Acting on what a person did in Slack. Doing so again, after a crash, changes nothing."""

import asyncio
from dataclasses import dataclass
from html import escape

import orjson
import structlog

from afterword.core.accounts import tenant_of
from afterword.core.errors import Refused
from afterword.core.notify.slack import Attachment, Heard
from afterword.core.runs.run import Feedback
from afterword.notifier.message import Composer
from afterword.notifier.slack.bot import Bot, Declined
from afterword.notifier.slack.markdown import as_typed, silence
from afterword.notifier.slack.showing import show_status
from afterword.notifier.slack.workspaces import Workspaces
from afterword.store import files, members, replies, runs, slack
from afterword.store.profiles import read_profile
from afterword.store.replies import Reply
from afterword.store.slack import Place
from afterword.store.store import Store

# Only Slack's reply says which message a summary is, and a quick person may be ahead of our record of it.
_SUMMARY_RECORDED_IN = 1.0
log = structlog.get_logger()


async def act_on(store: Store, workspaces: Workspaces, heard: Heard) -> None:
    """Raises `Unreachable`, or `Refused` with `unavailable`, if it is to be tried again."""
    thread = heard.thread
    if (found := await workspaces.find(thread.team)) is None:
        log.warning(
            "an event came from a Slack workspace that no channel named slack is for", team=thread.team
        )
        return
    bot, tenant = found
    if thread.is_direct and thread.ts != heard.at and not await slack.places_of(store, thread):
        await asyncio.sleep(_SUMMARY_RECORDED_IN)
    places = [
        it
        for it in await slack.places_of(store, thread)
        if await workspaces.bot_of(tenant_of(it.owner), bot.team)
    ]
    if heard.member == bot.user or not (places or heard.is_for_the_bot):
        return
    user, place = await _who_and_where(
        store, heard, await workspaces.users(bot, tenant, heard.member), places
    )
    locale = (await read_profile(store, user)).preferences.locale if user else None
    await _Deed(store, bot, heard, user or "", place, locale).carry_out()


async def _who_and_where(
    store: Store, heard: Heard, users: list[str], places: list[Place]
) -> tuple[str | None, Place | None]:
    """A channel's thread is open to the tenant's users. A direct one continues only what its user has already."""
    for place in places:
        for user in (it for it in users if tenant_of(it) == tenant_of(place.owner)):
            if not heard.thread.is_direct or await members.role_of(store, place.owner, place.session, user):
                return user, place
    return (users[0] if users and (heard.thread.is_direct or not places) else None), None


@dataclass
class _Deed:
    store: Store
    bot: Bot
    heard: Heard
    user: str
    """Empty for a stranger."""
    place: Place | None
    locale: str | None

    async def carry_out(self) -> None:
        deeds = {"message": self._reply, "stop": self._stop, "answer": self._answer, "feedback": self._rate}
        try:
            await (deeds[self.heard.kind]() if self.user else self._tell("slack_stranger"))
        except Refused as refusal:
            if refusal.code == "unavailable":
                raise
            log.info("something from Slack was refused", kind=self.heard.kind, code=refusal.code)
            await self._tell("slack_refused", reason=refusal.message)
        if self.heard.kind == "stop":
            await show_status(self.store, self.bot, self.heard.thread)

    async def _reply(self) -> None:
        store, heard, place = self.store, self.heard, self.place
        session, after = (place.session, place.run) if place else (heard.thread.name, None)
        if not replies.are_allowed(store):
            link = Composer(store.config, store.texts).link(session, after or "")
            return await self._tell("slack_use_app", link=link)
        text = as_typed(heard.text, self.bot.user)
        file_ids = [id for it in heard.files if (id := await self._fetch(it))]
        if not (text or file_ids):
            return None if heard.files else await self._tell("slack_empty")
        await self._join()
        reply = Reply(
            user=self.user,
            session=session,
            via="slack",
            key=f"{heard.thread.channel} {heard.at}",
            text=text,
            after=after,
            file_ids=file_ids,
            agent=store.config.slack_agent,
            locale=self.locale,
        )
        return await slack.take_reply(store, reply, heard)

    async def _stop(self) -> None:
        await self._join()
        for run in reversed(await slack.unended_in(self.store, self.heard.thread) if self.place else {}):
            await runs.cancel(self.store, run, self.user)

    async def _answer(self) -> None:
        run, question, choice = orjson.loads(self.heard.text)
        await self._join()
        await slack.choose(self.store, self.user, run, question, choice, self.heard)

    async def _rate(self) -> None:
        run, rating = orjson.loads(self.heard.text)
        await self._join()
        await runs.give_feedback(self.store, run, self.user, Feedback(rating=rating, comment=None))

    async def _join(self) -> None:
        """Whoever takes part in a channel's thread has its conversation. A reader stays one."""
        place = self.place
        if place and not await members.role_of(self.store, place.owner, place.session, self.user):
            await members.put(self.store, place.owner, place.session, self.user, "writer", is_joining=True)

    async def _fetch(self, file: Attachment) -> str | None:
        store, bot = self.store, self.bot
        try:
            files.blobs_of(store)
            if not (file.url_private_download or file.url_private):  # as in a channel that is shared
                file = Attachment(**(await bot.call(bot.api.files_info, file=file.id))["file"])
            files.check_size(store, file.size)
            url = file.url_private_download or file.url_private or ""
            content = await bot.download(url, store.config.max_file_bytes)
            return (await files.add(store, self.user, file.name or file.id, file.mimetype, content))["file"]
        except (Declined, Refused) as refusal:
            if isinstance(refusal, Refused) and refusal.retry:
                raise
            log.info("a file from Slack was left out", reason=str(refusal))
            await self._tell("slack_file_refused", name=file.name or file.id)
            return None

    async def _tell(self, code: str, **values: str) -> None:
        """In a channel, only that person sees it."""
        thread, api = self.heard.thread, self.bot.api
        words = self.store.texts.get(code, self.locale, product=self.store.config.product_name, **values)
        message = {"channel": thread.channel, "text": silence(escape(words, quote=False))}
        if thread.is_direct:
            await self.bot.call(api.chat_postMessage, **message, thread_ts=thread.ts, unfurl_links=False)
        else:  # Slack shows none in a thread that has no replies yet
            within = None if thread.ts == self.heard.at else thread.ts
            await self.bot.call(api.chat_postEphemeral, **message, user=self.heard.member, thread_ts=within)
