"""What chat services need of a message so that it arrives as the text that it is, and how they refuse one."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

from afterword.core.text.plain import shorten
from afterword.notifier.channels.replies import Codes
from afterword.notifier.message import Button, Message
from afterword.notifier.render import as_text, words_of

# Its 9499 stands both for a bad request and for too many, so the words beside it decide.
_FEISHU = Codes(zero_is_success=True, limited=("11232", "11233", "99991400"))
CODES = {
    "Slack": Codes(
        passing=("internal_error", "fatal_error", "service_unavailable", "request_timeout", "rollup_error")
    ),
    # Over 20 messages a minute, DingTalk shuts a robot out for ten minutes.
    "DingTalk": Codes(limited=("130101", "410100", "660026"), passing=("-1",), pause=600),
    "WeComBot": Codes(limited=("45009", "45033"), passing=("-1",), pause=60),
    "Feishu": _FEISHU,
    "Lark": _FEISHU,
}
# Seconds between a robot's messages, for limits of 20 and 100 a minute
ROBOT_INTERVALS = {"DingTalk": 3.1, "WeComBot": 3.1, "Feishu": 0.65, "Lark": 0.65}
LIMITED_IN_BYTES = ("DingTalk", "WeComBot", "Feishu", "Lark")
# A channel's name is in lower case. Someone may still type #GENERAL, but not with a digit.
SLACK_ID = re.compile(r"^(?:#(?=[A-Z]*[0-9]))?([UWCDG](?:[A-Z]*[0-9][A-Z0-9]*|[A-Z]{8,}))$")

_ZERO_WIDTH_SPACE = "\u200b"
_MENTION = re.compile(r"(?<![\w/])@(?=[\w&!*])|<(?=!|users/|at\b)")
_LABELED_LINK = re.compile(r"<(?=[a-z]+:)")


@dataclass(frozen=True, kw_only=True)
class WithBlocks(Message):
    blocks: list[dict[str, Any]]
    """What Slack shows in place of the text."""


def words(message: Message, limit: int, *, shares_room: bool, in_bytes: bool = False) -> tuple[str, str]:
    """The title and the body. A zero-width space keeps a model's "@everyone" from calling anyone."""

    def size(text: str) -> int:
        text = _silence(text)
        return len(text.encode()) if in_bytes else len(text)

    room = limit - (size(message.title) + 2 if shares_room or in_bytes else 0)
    return _silence(message.title), _silence(as_text(message, room, size))


def hide_links(body: str, message: Message) -> tuple[str, Callable[[str], str]]:
    """The body with a plain word for each of our links, and how to put them back."""
    mark = f"link{secrets.token_hex(4)}x"
    links = sorted(message.links, key=len, reverse=True)
    for number, link in enumerate(links):
        body = body.replace(link, f"{mark}{number}x")
    return body, lambda text: re.sub(rf"{mark}([0-9]+)x", lambda found: links[int(found[1])], text)


def for_google_chat(text: str) -> str:
    """It has no escapes. `<url|label>` would be a link in disguise."""
    return _LABELED_LINK.sub(f"<{_ZERO_WIDTH_SPACE}", text)


def for_slack(message: Message, payload: dict[str, Any], is_templated: object) -> dict[str, Any]:
    """In place of a payload with the words in an attachment, which leaves a phone's preview empty."""
    text = escape(f"{message.title}\n{as_text(message, 30_000)}", quote=False)
    if "attachments" not in payload:  # a workflow
        return payload if is_templated else {"text": text}
    if is_templated:
        return {**payload, "text": text}
    kept = {name: it for name, it in payload.items() if name in ("channel", "thread_ts", "username")}
    plain = {**kept, "text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    item = message.items[0]
    if isinstance(message, WithBlocks):
        return {**plain, "blocks": message.blocks}
    if not item.answers:
        return plain
    buttons = [*item.answers, Button(message.open_label, item.link)]
    elements = [{"type": "button", "text": _plain(shorten(it.label, 75)), "url": it.url} for it in buttons]
    section = {"type": "section", "text": _plain("\n".join([message.title, *words_of(item)]))}
    return {**plain, "blocks": [section, {"type": "actions", "elements": elements}]}


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _silence(text: str) -> str:
    return _MENTION.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", text)
