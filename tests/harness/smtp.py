"""A real SMTP server on loopback, with faults for each recipient."""

import asyncio
import email
import email.policy
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from email.message import EmailMessage

from aiosmtpd.smtp import SMTP


@dataclass
class Mail:
    recipients: list[str]
    message: EmailMessage
    source: bytes
    at: float

    @property
    def subject(self):
        return str(self.message["Subject"])

    @property
    def text(self):
        return self.message.get_body(("plain",)).get_content()

    @property
    def html(self):
        return self.message.get_body(("html",)).get_content()


class Threaded:
    """A server with its own thread and loop, so that blocking and async tests can both use it."""

    def __enter__(self):
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._main()), daemon=True)
        self._thread.start()
        assert self._ready.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _main(self):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        close = await self._listen()
        self._ready.set()
        await self._stop.wait()
        await close()


class Smtp(Threaded):
    def __init__(self, **options):
        self.mails = []
        self.tries = defaultdict(int)
        self._options = options
        self._refusals = defaultdict(list)
        self._hanging = {}

    @property
    def url(self):
        """The value for AFTERWORD_CHANNELS__EMAIL."""
        return f"mailto://127.0.0.1:{self.port}?from=bot@example.com&to={{address}}"

    def to(self, address):
        return [mail for mail in self.mails if address in mail.recipients]

    def refuse(self, address, reply, times=1):
        self._refusals[address] += [reply] * times

    def hang(self, address, *, after_taking_it):
        self._hanging[address] = after_taking_it

    def recover(self, address):
        self._hanging.pop(address, None)
        self._refusals[address].clear()

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.tries[address] += 1
        while self._hanging.get(address) is False:
            await asyncio.sleep(0.02)
        if self._refusals[address]:
            return self._refusals[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.mails.append(Mail(list(envelope.rcpt_tos), message, envelope.content, time.time()))
        while self._hanging.get(envelope.rcpt_tos[0]):
            await asyncio.sleep(0.02)
        return "250 OK"

    async def _listen(self):
        def connection():
            return SMTP(self, hostname="localhost", loop=self._loop, **self._options)

        server = await self._loop.create_server(connection, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]

        async def close():
            server.close()

        return close
