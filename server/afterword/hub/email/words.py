"""What the sender of an email has newly written, without the quoted mail and the signature.

A line that may be the user's own is kept: a model can read past a signature, but can't guess a lost word.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from bs4 import BeautifulSoup, Tag
from mailparser_reply import EmailMessage
from mailparser_reply.constants import MAIL_LANGUAGES
from markdownify import MarkdownConverter

# The library is asked only for its patterns. Its own cutting takes away indentation, and all after "Thanks,".
_KNOWN_HEADING = EmailMessage("", list(MAIL_LANGUAGES)).HEADER_REGEX
_CLOSINGS = {
    phrase.lower().rstrip(",，") for it in MAIL_LANGUAGES.values() for phrase in it.get("signatures", ())
} | {"cheers", "sincerely", "many thanks"}
_OTHER_HEADING = re.compile(
    r"-{3,} ?(原始邮件|原始郵件|回复的原邮件|Original|Original Message|Replied Message) ?-{3,}$"
    r"|原始邮件$|.*(写道|寫道)[:：]$|\**(发件人|寄件者) ?[:：].*\n+\**(发送时间|发件时间|日期|寄件日期|收件人)"
    r"|\**From:.*\n+\**(Sent|Date):",
    re.IGNORECASE | re.MULTILINE,
)
_RULE = re.compile(r"[-_]{3,}")
_DEVICE = re.compile(
    r"(Sent from (my|Outlook|Mail for|Yahoo Mail|Gmail)|Get \[?Outlook for|Von meinem .* gesendet|Envoyé de mon"
    r"|Enviado desde mi|获取 ?\[?Outlook|[发来]自我的|发自 ?QQ|从我的.*发送)"
    r"[\w ]{0,30}(\]?[(<]http\S*)?"
)
_SIGNATURES = (
    ".gmail_signature, .gmail_signature_prefix, .moz-signature, "
    "#Signature, #ms-outlook-mobile-signature, sign"
)
_APPLE_SIGNATURE = "lineBreakAtBeginningOfSignature"
_LINES_SEARCHED = 1000
_HEADING_LINES, _SIGNATURE_LINES, _SHORT_LINE, _LONGEST_HEADING = 6, 6, 60, 240


def new_words(text: str, sender: tuple[str, str]) -> str:
    """`sender` is a name and an address."""
    lines = [line.rstrip() for line in text.replace("&nbsp;", " ").replace("\xa0", " ").splitlines()]
    return "\n".join(_unsigned(list(_unquoted(lines)), sender)).strip("\n")


def marks_a_signature(html: str) -> bool:
    return _APPLE_SIGNATURE in html or BeautifulSoup(html, "html.parser").select_one(_SIGNATURES) is not None


def as_markdown(html: str) -> str:
    page = BeautifulSoup(html, "html.parser")
    for unwanted in page.select(f"head, style, script, {_SIGNATURES}"):
        unwanted.extract()
    for mark in page.select(f"#{_APPLE_SIGNATURE}"):
        mark.replace_with(BeautifulSoup("<p>--</p>", "html.parser"))
    try:
        return str(
            _Converter(escape_asterisks=False, escape_underscores=False, bullets="-").convert_soup(page)
        )
    except RecursionError:
        return page.get_text("\n")


class _Converter(MarkdownConverter):
    def convert_div(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Mail programs put each line in a `div`."""
        return f"\n{text.strip()}\n" if text.strip() else "\n\n"

    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        """Only an attached picture is worth a mention."""
        return f"![]({el['src']})" if str(el.get("src")).startswith("cid:") else ""


def _unquoted(lines: Sequence[str]) -> Iterator[str]:
    """Where the quoted lines are marked, what is written between and below them counts too."""
    for place in range(min(len(lines), _LINES_SEARCHED)):
        if length := _heading_at(lines, place):
            yield from lines[:place]
            below = lines[place + length :]
            if next(filter(None, below), "").startswith(">"):
                kept = "\n".join("" if it.startswith(">") else it for it in below)
                yield from re.sub(r"\n{3,}", "\n\n", kept).splitlines()
            return
    yield from lines


def _heading_at(lines: Sequence[str], place: int) -> int:
    """How many lines the heading of a quoted mail has, if one begins here."""
    near = lines[place : place + _HEADING_LINES]
    plain = [it.lstrip("> ")[:_LONGEST_HEADING] for it in near]
    if not plain[0]:
        return 0

    def is_above_a_quote(length: int) -> bool:
        return next(filter(None, near[length:]), "").startswith(">")

    window = "\n".join(plain)
    if found := _OTHER_HEADING.match(window) or _KNOWN_HEADING.match(window):
        length = found[0].rstrip().count("\n") + 1
        # With none of these signs, "From: Berlin" and "To: Paris" are the user's own.
        if plain[0].startswith("---") or "@" in "".join(plain[:2]) or is_above_a_quote(length):
            return length
    # In any other language: a date, an address and a colon, on one line or two.
    for length in (1, 2) if re.search(r"\d{4}", plain[0]) else ():
        if re.search(r"@.*[:：]$", " ".join(plain[:length])) and is_above_a_quote(length):
            return length
    return 0


def _unsigned(lines: list[str], sender: tuple[str, str]) -> list[str]:
    written = [
        place for place, line in enumerate(lines) if line.strip() and not _RULE.fullmatch(line.strip())
    ]
    for count, place in enumerate(written[1:], 1):
        below = [lines[it].strip() for it in written[count + 1 : count + 2 + _SIGNATURE_LINES]]
        if _begins_signature(lines[place].strip(), below, sender):
            return lines[: written[count - 1] + 1]
    if len(written) == 1 and _DEVICE.fullmatch(lines[written[0]].strip()):
        return []
    return lines[: written[-1] + 1] if written else []


def _begins_signature(line: str, below: list[str], sender: tuple[str, str]) -> bool:
    if line == "--":
        return True
    if len(below) > _SIGNATURE_LINES or not all(map(_may_be_on_a_card, below)):
        return False
    name, address = sender
    if line.lower().rstrip(",，") in _CLOSINGS and below:
        return below[0].split()[0].strip("*") in name.split() or (
            below[0].istitle() and len(below[0].split()) < 4
        )
    return bool(_DEVICE.fullmatch(line)) or (line == name and address.lower() in " ".join(below).lower())


def _may_be_on_a_card(line: str) -> bool:
    is_short = len(re.sub(r"[(<](http|mailto|cid)\S*", "", line)) <= _SHORT_LINE
    return is_short and not re.search(r"[?？。]|^P\.?S\b", line)
