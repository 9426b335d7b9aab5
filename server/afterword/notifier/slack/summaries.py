"""A summary that can be replied to."""

from collections.abc import Sequence
from contextlib import suppress

from afterword.core.errors import Refused
from afterword.notifier.channels.apprise import Slack
from afterword.notifier.channels.channel import Channel
from afterword.notifier.channels.chats import WithBlocks
from afterword.notifier.channels.outcome import Outcome
from afterword.notifier.message import Message
from afterword.notifier.slack.showing import look_at
from afterword.store import slack
from afterword.store.profiles import Profile
from afterword.store.store import Store, patiently


class TwoWay(Channel):
    """The bot's channel, where Slack's events reach us. Only a direct message about one run can be continued."""

    def __init__(self, plain: Slack, store: Store) -> None:
        super().__init__(plain.name, plain.route.needs or "consent", plain.identity, store.config)
        self.route, self.interval, self.address_interval = plain.route, plain.interval, plain.address_interval
        self._plain, self._store = plain, store

    def is_private(self, profile: Profile) -> bool:
        return self._plain.is_private(profile)

    async def deliver(self, profile: Profile, message: Message, reached: Sequence[str] = ()) -> Outcome:
        run = message.items[0].run
        is_personal = len(message.items) == 1 and not message.items[0].is_notice and self.is_private(profile)
        if not (look := await look_at(self._store, run) if is_personal else None):
            return await self._plain.deliver(profile, message)
        view = look[1]
        if asking := view.asking if profile.preferences.content != "link" else None:
            view.locale = profile.preferences.locale or view.locale
            blocks = [view.title(message.title), *view.question(asking)["blocks"], view.link()]
            message = WithBlocks(**vars(message), blocks=blocks)
        outcome = await self._plain.deliver(profile, message)
        if posted := outcome.posted:
            with suppress(Refused):  # it has been erased meanwhile
                question = asking["question"] if asking else None
                await patiently(lambda: slack.link_summary(self._store, run, *posted, question))
        return outcome
