"""A message as an email, and handing one to an SMTP server."""

import ssl
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP, SMTPUTF8
from email.utils import formataddr, formatdate, make_msgid
from typing import Literal

import aiosmtplib
from yarl import URL

from afterword.core.text.plain import shorten
from afterword.notifier.channels.outcome import Outcome, judge_error
from afterword.notifier.message import Attachment, Message
from afterword.notifier.render import as_html, as_mail_text

Mailbox = tuple[str, str]
"""A name, which may be empty, and an address."""


def subject_of(message: Message) -> str:
    # Mail programs decode "=?utf-8?…?=" in a subject, and it can hold a line break.
    return message.title.replace("=?", "= ?")


def headers_of(message: Message) -> dict[str, str]:
    """The first two keep out-of-office replies away."""
    headers = {"Auto-Submitted": "auto-generated", "X-Auto-Response-Suppress": "OOF, AutoReply"}
    if message.references:
        headers["Auto-Submitted"] = "auto-replied"
        headers["In-Reply-To"], headers["References"] = message.references[-1], " ".join(message.references)
    if message.unsubscribe_url:
        headers["List-Unsubscribe"] = f"<{URL(message.unsubscribe_url)}>"
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return headers


def write_mail(
    message: Message, people: Mapping[str, Sequence[Mailbox]], headers: Mapping[str, str], *, html: bool
) -> bytes:
    """`people` has From, To and the like. It is ASCII unless an address isn't."""
    mail = EmailMessage(SMTPUTF8.clone(max_line_length=76, refold_source="none"))
    if message.reply_address:
        people = {**people, "Reply-To": [(message.product, message.reply_address)]}
    # Raw, because its own folding unquotes a long name, encodes a long URL, and adds spaces to a subject.
    for role, boxes in people.items():
        if boxes:
            mail.set_raw(role, ", ".join(formataddr(it) if it[1].isascii() else it[1] for it in boxes))
    texts = {
        "Subject": subject_of(message),
        "Date": formatdate(usegmt=True),
        "Message-ID": make_msgid(domain=people["From"][0][1].rpartition("@")[2]),
        **headers_of(message),
        **{name: text for name, text in headers.items() if name.title() not in mail},
    }
    if "References" in texts:
        texts["References"] = texts["References"].replace(" ", "\r\n ")  # a line may have 998 characters
    for name, text in texts.items():
        mail.set_raw(name, text if text.isascii() else Header(text, "utf-8", 76, name).encode())
    mail.set_content(as_mail_text(message), cte="base64")
    if html:
        mail.add_alternative(as_html(message), "html", cte="base64")
    for file in message.attachments:
        _attach(mail, file)
    return mail.as_string().encode()


def _attach(mail: EmailMessage, file: Attachment) -> None:
    main, _, sub = file.media_type.partition("/")
    if main in ("message", "multipart"):  # which may not be encoded
        main, sub = "application", "octet-stream"
    mail.add_attachment(file.content, main, sub, filename=file.name)
    *_, part = mail.iter_parts()
    # Its name is encoded, so that it doesn't take a server with SMTPUTF8.
    folded = SMTP.fold("Content-Disposition", part["Content-Disposition"])
    del part["Content-Disposition"]
    part.set_raw("Content-Disposition", folded.partition(":")[2].strip())


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    security: str
    """`ssl`, `starttls` or `insecure`."""
    tls: ssl.SSLContext
    timeout: float
    user: str | None
    password: str | None = field(repr=False)

    async def send(self, sender: str, recipients: Sequence[str], mail: bytes) -> Outcome:
        """Only the first recipient's fate counts: the others get copies."""
        smtp = aiosmtplib.SMTP(
            hostname=self.host,
            port=self.port,
            use_tls=self.security == "ssl",
            start_tls=self.security == "starttls",
            tls_context=self.tls,
            timeout=self.timeout,
            username=self.user if self.password else None,
            password=self.password,
        )
        options, handed_over = [] if mail.isascii() else ["SMTPUTF8", "BODY=8BITMIME"], False
        try:
            async with smtp:
                if options and "SMTPUTF8" not in (await smtp.ehlo()).message.upper():
                    return Outcome("failed", "The address is not ASCII, and the mail server lacks SMTPUTF8.")
                await smtp.mail(sender, options=options, encoding="utf-8")
                await smtp.rcpt(recipients[0], encoding="utf-8")
                for other in recipients[1:]:
                    with suppress(aiosmtplib.SMTPRecipientRefused):
                        await smtp.rcpt(other, encoding="utf-8")
                handed_over = True
                await smtp.data(mail)
        except aiosmtplib.SMTPResponseException as refusal:
            state: Literal["failed", "retry"] = "failed" if refusal.code >= 500 else "retry"
            return Outcome(state, f"SMTP {refusal.code}: {shorten(refusal.message, 200)}")
        except OSError as error:
            return judge_error(error, handed_over=handed_over)
        except aiosmtplib.SMTPException as error:  # it lacks STARTTLS or AUTH
            return Outcome("failed", f"SMTP: {error}")
        return Outcome("sent")
