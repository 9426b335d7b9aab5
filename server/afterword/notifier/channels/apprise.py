"""The operator's channels, an Apprise URL each. All that reaches into Apprise is in this module."""

import asyncio
import base64
import hashlib
import logging
import re
import ssl
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import structlog
from apprise import Apprise, AppriseAsset, AppriseAttachment, NotifyFormat
from apprise.attachment.file import AttachFile
from apprise.plugins.email import AppriseEmailException
from apprise.utils.parse import is_email as parse_email

from afterword.core.config import Config
from afterword.core.errors import SetupError
from afterword.core.notify.channels import (
    MAIL_APIS,
    SAMPLE_EMAIL,
    SAMPLES,
    address_of,
    fill,
    kind_of,
    sample_of,
)
from afterword.core.notify.contacts import Contact, is_email
from afterword.core.rules.profiles import Needs
from afterword.notifier.channels import chats, mail
from afterword.notifier.channels.channel import BlockingChannel
from afterword.notifier.channels.exchange import note_error, observe
from afterword.notifier.channels.outcome import Outcome
from afterword.notifier.channels.replies import Codes
from afterword.notifier.message import Message
from afterword.notifier.render import as_html, as_mail_text, as_text
from afterword.store.profiles import Profile

_INEXACT = Outcome("failed", "This channel can't take the user's address exactly as it is.")
_FOR_PROGRAMS = ("JSON", "Form", "XML")
_WITHOUT_REPLY_TO = ("SendGrid", "SendPulse", "SparkPost")
log = structlog.get_logger()


def _drop_record(record: logging.LogRecord) -> bool:
    """Apprise swallows exceptions, but logs while it handles them. Its records hold secrets and messages."""
    note_error(sys.exception())
    return False


class Service(BlockingChannel):
    """Any service that Apprise knows."""

    def __init__(self, name: str, url: str, config: Config, sample: Any) -> None:
        needs: Needs = "address" if "{address}" in url else "consent"
        super().__init__(name, needs, hashlib.sha256(url.encode()).hexdigest()[:16], config)
        self._url, self._sample, self._kind = url, sample, kind_of(sample)
        self._codes = chats.CODES.get(self._kind, Codes())
        pace = chats.ROBOT_INTERVALS.get(self._kind, 0.0)
        address_is_robot = self.is_addressed and any(it in str(sample.url_identifier) for it in SAMPLES)
        self.interval, self.address_interval = (0.0, pace) if address_is_robot else (pace, 0.0)
        self._asset = AppriseAsset(
            app_id=config.product_name if config.product_name.isascii() else "Afterword",  # goes into headers
            app_desc=config.product_name,
            app_url=config.base_url,
            image_url_mask="",
            image_url_logo="",
            image_path_mask="",
        )

    def is_private(self, profile: Profile) -> bool:
        return False

    def send(self, contact: Contact, message: Message) -> Outcome:
        service = self._open(contact if isinstance(contact, str) else "")
        if service is None:
            return _INEXACT
        if "cto=" not in self._url:
            service.socket_connect_timeout = self._timeout
        if "rto=" not in self._url:
            service.socket_read_timeout = self._timeout
        return self._send(service, message)

    def _open(self, address: str) -> Any:
        """Apprise drops an address that it doesn't like, or reads o'brien@ as the name "o" and brien@."""
        service = self._instantiate(address)
        if service is None or self._kind in _FOR_PROGRAMS or not self.is_addressed:
            return service
        parsed = parse_email(address) or {}  # type: ignore[no-untyped-call]
        if is_email(address) and parsed.get("full_email") != address:
            return None
        # It rewrites a phone number, so those can't be looked for.
        return (
            service if address.lstrip("+").isdigit() or _letters(address) in _letters(service.url()) else None
        )

    def _instantiate(self, address: str) -> Any:
        return Apprise.instantiate(fill(self._url, address), asset=self._asset)

    def _send(self, service: Any, message: Message) -> Outcome:
        return self._observe(lambda: self._notify(service, message))

    def _observe(self, send: Callable[[], object]) -> Outcome:
        return observe(send, self._url, self._codes)

    def _notify(self, service: Any, message: Message) -> Any:
        if self._kind in _FOR_PROGRAMS:
            body = as_text(message, service.body_maxlen)
            return service.notify(body=body, title=message.title, body_format=NotifyFormat.TEXT)
        shares_room = service.title_maxlen <= 0 or service.overflow_amalgamate_title
        in_bytes = self._kind in chats.LIMITED_IN_BYTES
        title, body = chats.words(message, service.body_maxlen, shares_room=shares_room, in_bytes=in_bytes)
        # On the way to Markdown, Apprise would escape the `_` and `&` of a link like any others.
        body, restore = chats.hide_links(body, message)
        plain_send = service.send
        service.send = lambda body, **rest: plain_send(body=restore(body), **rest)
        return service.notify(body=body, title=title, body_format=NotifyFormat.TEXT)


class Telegram(Service):
    def is_private(self, profile: Profile) -> bool:
        """A person's chat has a positive number. Groups and channels have negative ones, or names."""
        chat = str(profile.contacts.get(self.name))
        return chat.isdigit() and [str(to) for to, _ in self._instantiate(chat).targets] == [chat]

    def _notify(self, service: Any, message: Message) -> Any:
        # Past `notify`, whose conversion to Telegram's HTML takes the text's own `<` for a tag.
        title, body = chats.words(message, service.body_maxlen, shares_room=True)
        html = f"<b>{escape(title, quote=False)}</b>\n{escape(body, quote=False)}"
        return service.send(body=html, body_format=NotifyFormat.HTML, body_passthrough=False)


class GoogleChat(Service):
    def _notify(self, service: Any, message: Message) -> Any:
        # Past `notify`, which adds escapes that Google Chat shows as they are.
        words = chats.words(message, service.body_maxlen, shares_room=True)
        return service.send(body=chats.for_google_chat("\n".join(words)))


class Slack(Service):
    """Slack allows one message a second per webhook or conversation, and a bot several hundred a minute."""

    def __init__(self, name: str, url: str, config: Config, sample: Any) -> None:
        super().__init__(name, url, config, sample)
        self._is_direct = sample.mode == "bot" and self.is_addressed
        self.interval, self.address_interval = (0.25, 1.1) if self._is_direct else (1.1, 0.0)
        self.bot_token: str | None = sample.access_token if sample.mode == "bot" else None
        self._api_url = config.slack_api_url

    def is_private(self, profile: Profile) -> bool:
        targets = self._open(str(profile.contacts.get(self.name))).channels if self._is_direct else []
        return len(targets) == 1 and (is_email(targets[0]) or targets[0][:2] in ("+U", "+W", "+D"))

    def _open(self, address: str) -> Any:
        url = self._url.replace("@{address}", "{address}") if address.startswith("@") else self._url
        stand_in = SAMPLE_EMAIL if is_email(address) else address
        service: Any = Apprise.instantiate(fill(url, stand_in), asset=self._asset)
        if service is not None:
            targets = [to and to.replace(SAMPLE_EMAIL, address) for to in service.channels]
            # Without the `+`, Apprise takes an id for a channel's name.
            service.channels = [to and chats.SLACK_ID.sub(r"+\1", to) for to in targets]
        return service

    def _send(self, service: Any, message: Message) -> Outcome:
        if self._api_url:
            service.api_url = self._api_url.rstrip("/") + "/{}"
        for place, to in enumerate(service.channels):
            if to and is_email(to):
                found = self._observe(lambda: service.lookup_userid(to))  # noqa: B023
                if found.state != "sent":  # a look-up delivers nothing, so its fate is never in doubt
                    return (
                        Outcome("retry", "The look-up got no answer.") if found.state == "unknown" else found
                    )
                service.channels[place] = f"+{service.lookup_userid(to)}"
        plain_post, posted = service._send, dict[str, Any]()

        def post(url: str, payload: dict[str, Any]) -> Any:
            reply = plain_post(url, chats.for_slack(message, payload, service.template))
            posted.update(reply if isinstance(reply, dict) else {})
            return reply

        service._send, body = post, as_text(message, 30_000)
        outcome = self._observe(
            lambda: service.notify(body=body, title=message.title, body_format=NotifyFormat.TEXT)
        )
        return replace(outcome, posted=(posted["channel"], posted["ts"])) if "ts" in posted else outcome


class MailApi(Service):
    """Email through a provider's HTTP API."""

    def __init__(self, name: str, url: str, config: Config, sample: Any) -> None:
        super().__init__(name, url, config, sample)
        self.takes_replies = self._kind not in _WITHOUT_REPLY_TO
        if config.reply_address and not self.takes_replies:
            log.warning(
                f"{self._kind}'s emails get no reply address; send through its SMTP server", channel=name
            )

    def is_private(self, profile: Profile) -> bool:
        return (
            self.is_addressed and len(self._sample.targets) == 1 and not (self._sample.cc or self._sample.bcc)
        )

    def _open(self, address: str) -> Any:
        """The address never passes through Apprise's parser."""
        if self.is_addressed and not is_email(address):
            return None
        service = self._instantiate(SAMPLE_EMAIL)
        for place, to in enumerate(service.targets):
            if address_of(to) == SAMPLE_EMAIL:
                service.targets[place] = address if isinstance(to, str) else (to[0], address)
        return service

    def send(self, contact: Contact, message: Message) -> Outcome:
        try:
            return super().send(contact, message)
        except UnicodeEncodeError:  # from a provider's plugin that writes the address into a header
            return _INEXACT

    def _notify(self, service: Any, message: Message) -> Any:
        if hasattr(service, "headers"):
            service.headers |= mail.headers_of(message)
        if address := message.reply_address:
            if hasattr(service, "reply_to"):  # each plugin has its own form
                forms = {"Brevo": (False, address), "SES": (False, address), "MailerSend": address}
                service.reply_to = forms.get(self._kind, {address})
            else:
                service.headers["Reply-To"] = address
        body = as_html(message) if _takes_html(service) else as_mail_text(message)
        with _attachments(message) as files:
            return service.notify(body=body, title=mail.subject_of(message), attach=files)


class Ses(MailApi):
    """SES takes the email's source, and Apprise's has no text part and leaves a long subject unfolded."""

    def _notify(self, service: Any, message: Message) -> Any:
        def post(payload: dict[str, str], to: str) -> Any:
            sender = (service.from_name or message.product, service.from_addr)
            people = _people(service, sender, to, [service.reply_to[1]] if service.reply_to else [])
            source = mail.write_mail(message, people, {}, html=_takes_html(service))
            return plain_post(
                payload={**payload, "RawMessage.Data": base64.b64encode(source).decode()}, to=to
            )

        plain_post, service._post = service._post, post
        return super()._notify(service, replace(message, attachments=()))


class Smtp(MailApi):
    """Apprise reads the URL, and does PGP. Its own sending can't do SMTPUTF8, nor say how far a failed attempt got."""

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Kept, since loading the root certificates is most of what an email would cost."""
        context = ssl.create_default_context()
        if not self._sample.verify_certificate:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def _send(self, service: Any, message: Message) -> Outcome:
        name, mailbox = service.from_addr
        service.from_addr = (message.product if name in (False, service.app_id) else name, mailbox)
        server = mail.MailServer(
            service.smtp_host,
            service.port,
            service.secure_mode,
            self._tls,
            service.socket_connect_timeout,
            service.user,
            service.password,
        )
        outcomes = []
        for _, to in service.targets:
            try:
                source = self._write(service, message, to)
            except AppriseEmailException as error:
                return Outcome("retry", f"PGP: {error}")  # a key may not be found for the moment
            recipients = [to, *(service.cc | service.bcc) - {to}]
            outcomes.append(asyncio.run(server.send(mailbox, recipients, source)))
        return max(outcomes, key=lambda each: each.state != "sent", default=_INEXACT)

    def _write(self, service: Any, message: Message, to: str) -> bytes:
        is_html = _takes_html(service)
        if message.reply_address:
            service.reply_to = {message.reply_address}
        if service.pgp_mode == "no":
            people = _people(service, service.from_addr, to, service.reply_to)
            return mail.write_mail(message, people, service.headers, html=is_html)
        body = as_html(message) if is_html else as_mail_text(message)
        with _attachments(message) as files:
            [sealed] = service.prepare_emails(
                mail.subject_of(message),
                body,
                service.from_addr,
                [(False, to)],
                notify_format=service.resolve_format(),
                headers=service.headers | mail.headers_of(message) | service._protocol_headers(body),
                attach=files,
                **{
                    name: getattr(service, name)
                    for name in ("cc", "bcc", "reply_to", "names", "pgp", "pgp_mode")
                },
            )
        return str(sealed.body).encode()


_CLASSES: dict[str, type[Service]] = {
    "Email": Smtp,
    "SES": Ses,
    "Slack": Slack,
    "Telegram": Telegram,
    "GoogleChat": GoogleChat,
    **dict.fromkeys(MAIL_APIS, MailApi),
}


def open_channels(config: Config) -> dict[str, Service]:
    """The deployment's. Raises SetupError for a URL that can't work, without repeating it."""
    channels = {}
    for name, url in config.channels.items():
        try:
            channels[name] = open_channel(name, url.get_secret_value(), config)
        except ValueError as error:
            raise SetupError(f"AFTERWORD_CHANNELS__{name.upper()} {error}") from None
    return channels


def open_channel(name: str, url: str, config: Config) -> Service:
    logger = logging.getLogger("apprise")
    logger.setLevel(logging.DEBUG)
    logger.addFilter(_drop_record)
    sample = sample_of(url := url.strip())
    return _CLASSES.get(kind_of(sample), Service)(name, url, config, sample)


def _people(service: Any, sender: mail.Mailbox, to: str, reply_to: Any) -> dict[str, list[mail.Mailbox]]:
    others = {"To": [to], "Cc": sorted(service.cc - service.bcc - {to}), "Reply-To": sorted(reply_to)}
    named = {role: [(service.names.get(it) or "", it) for it in each] for role, each in others.items()}
    return {"From": [sender], **named}


@contextmanager
def _attachments(message: Message) -> Iterator[AppriseAttachment | None]:
    """On disk, since some plugins open a file by its path."""
    if not message.attachments:
        yield None
        return
    with TemporaryDirectory() as folder:
        files: list[Any] = []
        for number, file in enumerate(message.attachments):
            (path := Path(folder, str(number))).write_bytes(file.content)
            files.append(AttachFile(str(path), name=file.name, mimetype=file.media_type))  # type: ignore[no-untyped-call]
        yield AppriseAttachment(files)


def _takes_html(service: Any) -> bool:
    return bool(service.resolve_format() == NotifyFormat.HTML)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unquote(text)).lower()
