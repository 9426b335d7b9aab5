"""What every channel has in common."""

import asyncio
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future

from afterword.core.config import Config
from afterword.core.notify.contacts import Contact
from afterword.core.rules.profiles import Needs, Route
from afterword.notifier.channels.outcome import Outcome
from afterword.notifier.message import Message
from afterword.store.profiles import Profile

# NOTIFY_TIMEOUT limits each wait for the server. This many of them limit a server that drips its answer.
_TIMEOUTS_PER_SEND = 8


class Channel(ABC):
    interval = 0.0
    """The least time between two sends on this channel, by all notifiers together."""
    address_interval = 0.0
    """The same for one address."""

    def __init__(self, name: str, needs: Needs, identity: str, config: Config) -> None:
        """Channels with one `identity` share their pace."""
        self.name = name
        self.identity = identity
        self.is_addressed = needs != "consent"
        self.route = Route(name, needs, config.channel_delays.get(name, 0))
        self._timeout = config.notify_timeout

    @abstractmethod
    def is_private(self, profile: Profile) -> bool:
        """Whether it is certain that only this user reads what goes to them here."""

    @abstractmethod
    async def deliver(self, profile: Profile, message: Message, reached: Sequence[str] = ()) -> Outcome:
        """`reached` is that of the last attempt's outcome."""


class BlockingChannel(Channel):
    """One that sends to a contact, through a library that blocks."""

    @abstractmethod
    def send(self, contact: Contact, message: Message) -> Outcome:
        """Blocks until the service has answered or timed out."""

    async def deliver(self, profile: Profile, message: Message, reached: Sequence[str] = ()) -> Outcome:
        try:
            async with asyncio.timeout(_TIMEOUTS_PER_SEND * self._timeout):
                return await _in_thread(lambda: self.send(profile.contacts[self.name], message))
        except TimeoutError:
            return Outcome("unknown", "The service never finished answering.")


def _in_thread(work: Callable[[], Outcome]) -> asyncio.Future[Outcome]:
    """A daemon thread: Python waits for an executor's threads at exit, however long they hang."""
    future: Future[Outcome] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="afterword-send", daemon=True).start()
    return asyncio.wrap_future(future)
