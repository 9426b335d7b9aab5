"""An email's source, read into what a reply needs."""

import codecs
import email
import email.policy
import hashlib
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.message import EmailMessage
from email.utils import getaddresses
from typing import cast

import chardet

from afterword.core.notify.contacts import read_contact
from afterword.core.text.plain import one_line
from afterword.core.wire.values import valid_text
from afterword.hub.email.proof import checks_in_header
from afterword.hub.email.words import as_markdown, marks_a_signature, new_words

_RECIPIENTS = ("To", "Cc", "Delivered-To", "X-Original-To", "Envelope-To")
_OF_MACHINES = (
    "X-Autoreply",
    "X-Autorespond",
    "X-Failed-Recipients",
    "X-QQ-AUTO-REPLY",
    "List-Id",
    "List-Post",
)
_AUTOMATIC_SUBJECT = re.compile(
    r"(automatic reply|auto[- ]?(reply|response)|out of (the )?office|[^:：]{0,8}自动回复)( ?[:：]|$)"
)
_SIGNATURE_TYPES = ("pgp-signature", "pkcs7-signature", "x-pkcs7-signature")
# Mail programs name a small character set, and use its superset.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "iso8859-1": "cp1252",
    "shift_jis": "cp932",
}
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_INLINE_IMAGE = re.compile(r"!\[\]\(cid:[^)\n]{1,250}\)|\[cid:[^\]\n]{1,250}\]|\ufffc")
_MOST_REFERENCES, _LONGEST_SUBJECT, _LONGEST_BODY = 10, 200, 1_000_000


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    content: bytes


class Email:
    """Its headers are read at once, and its body only on demand."""

    def __init__(self, source: bytes) -> None:
        self._mail = email.message_from_bytes(source, policy=email.policy.default)
        self._headers = [(name.lower(), value) for name, value in self._mail.raw_items()]
        ids = _MESSAGE_ID.findall(self._header("Message-ID"))
        self.key = hashlib.sha256(ids[0].encode() if ids else source).hexdigest()[:32]
        """The same for each copy of one email."""
        earlier = _MESSAGE_ID.findall(self._header("References") or self._header("In-Reply-To"))
        self.references = list(dict.fromkeys([*earlier[:1], *earlier[-_MOST_REFERENCES:], *ids[:1]]))
        self.subject = one_line(self._decoded(self._header("Subject")))[:_LONGEST_SUBJECT]
        self.recipients = [it for name in _RECIPIENTS for _, it in getaddresses([self._header(name)])]
        senders = getaddresses([self._header("From")])
        name, address = senders[0] if len(senders) == 1 else ("", "")
        self.sender_name, self.sender = self._decoded(name), _plain_address(address)
        results = (value for name, value in self._headers if name == "authentication-results")
        self.checks = checks_in_header(next(results, ""))
        """The provider puts its own header above any that the sender wrote."""

    @property
    def is_automatic(self) -> bool:
        """An out-of-office reply, a bounce, list mail, or one of our own."""
        return bool(
            self._header("Auto-Submitted").lower().partition(";")[0].strip() not in ("", "no")
            or self._header("Precedence").lower() in ("bulk", "junk", "list", "auto_reply")
            or self._header("Return-Path") == "<>"
            or any(map(self._header, (*_OF_MACHINES, "List-Unsubscribe")))
            or self._mail.get_content_type() == "multipart/report"
            or _AUTOMATIC_SUBJECT.match(self.subject.lower())
        )

    def content(self) -> tuple[str, list[Attachment]]:
        """The new words, and the files apart from the pictures in a signature or in the quoted mail."""
        parts, sender = list(_leaves(self._mail)), (self.sender_name, self.sender)
        plain, html = (
            "\n".join(_text_of(it) for it in parts if _is_body(it) and it.get_content_subtype() == kind)
            for kind in ("plain", "html")
        )
        html = re.sub(r";base64,[A-Za-z0-9+/=\s]+", "", html)[:_LONGEST_BODY]
        of_html = new_words(as_markdown(html), sender)
        words = new_words(plain[:_LONGEST_BODY], sender)
        if not plain.strip() or (of_html and marks_a_signature(html)):
            words = of_html

        def is_decoration(part: EmailMessage) -> bool:
            reference = f"cid:{str(part.get('Content-ID', '')).strip('<> ') or '<none>'}"
            return part.get_content_subtype() in _SIGNATURE_TYPES or (
                reference in html and reference not in of_html
            )

        files = [_attachment(it) for it in parts if not _is_body(it) and not is_decoration(it)]
        return valid_text(_INLINE_IMAGE.sub("", words).strip()), files

    def _header(self, name: str) -> str:
        raw = ", ".join(value for known, value in self._headers if known == name.lower())
        return " ".join(_decode(raw.encode(errors="surrogateescape"), None).split())

    def _decoded(self, words: str) -> str:
        words = re.sub(r"=\?gb2312\?", "=?gb18030?", words, flags=re.IGNORECASE)
        return valid_text(str(email.policy.default.header_factory("Subject", words)))


def _plain_address(address: str) -> str:
    try:
        return str(read_contact("email", address) or "")
    except ValueError:
        return ""


def _leaves(part: EmailMessage) -> Iterator[EmailMessage]:
    """An attached email is one of them."""
    if part.get_content_maintype() == "multipart":
        for inner in part.iter_parts():
            yield from _leaves(cast(EmailMessage, inner))
    else:
        yield part


def _is_body(part: EmailMessage) -> bool:
    is_text = part.get_content_type() in ("text/plain", "text/html")
    return is_text and not part.is_attachment() and not part.get_filename()


def _text_of(part: EmailMessage) -> str:
    text = _decode(cast(bytes, part.get_payload(decode=True)), part.get_content_charset()).replace(
        "\r\n", "\n"
    )
    if str(part.get_param("format")).lower() == "flowed":  # a space at a line's end joins it to the next
        joint = "" if str(part.get_param("delsp")).lower() == "yes" else " "
        text = re.sub(r"(?<!^--) \n(?![>\n])", joint, re.sub(r"(?m)^ ", "", text), flags=re.MULTILINE)
    return text


def _decode(content: bytes, charset: str | None) -> str:
    try:
        name = codecs.lookup(charset or "utf-8").name
        return content.decode(_SUPERSETS.get(name, name))
    except (LookupError, ValueError):  # the label is missing, unknown or wrong
        found = chardet.detect(content, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
        return content.decode(found["encoding"] or "utf-8", errors="replace")


def _attachment(part: EmailMessage) -> Attachment:
    media_type = part.get_content_type()
    if part.is_multipart():
        content = b"".join(cast(EmailMessage, it).as_bytes() for it in part.get_payload())
    else:
        content = cast(bytes, part.get_payload(decode=True))
    name = part.get_filename() or f"attachment{mimetypes.guess_extension(media_type) or ''}"
    return Attachment(valid_text(name), media_type, content)
