"""Text on its way to Slack, and from it."""

import re

LONGEST_MESSAGE = 10_000
"""Slack takes 12,000 characters, and the rest is for the tasks and a reopened code fence."""

_MENTION = re.compile(
    r"<[@!](?=here|channel|everyone|group|subteam)|<@|@(?=here|channel|everyone|(?-i:[UWS][A-Z0-9]{8}))", re.I
)
_MAY_BECOME_A_MENTION = re.compile(r"(?:<[@!]?|@)[A-Za-z0-9]{0,8}\Z")
_FENCE = re.compile(r"^( *)(`{3,}|~{3,})([^`\n]*)$", re.M)
_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
# The longer a message has grown, the less it takes to end it.
_BREAKS = ((7000, "\n\n"), (8500, "\n"), (9500, " "), (LONGEST_MESSAGE, ""))


def silence(text: str) -> str:
    """A zero-width space keeps it from calling anyone. Other code is left as it is, so that it can be copied."""
    return _MENTION.sub("\\g<0>\u200b", text)


def settled(text: str) -> str:
    """Of a text that is still growing, the part that `silence` will treat the same whatever follows."""
    unsure = _MAY_BECOME_A_MENTION.search(text, max(0, len(text) - 10))
    return text[: unsure.start()] if unsure else text


def where_to_cut(text: str, start: int, sent: int, *, is_due: bool) -> int | None:
    """Where the message that began at `start` ends, if it is full or `is_due`. It has the text up to `sent`."""
    for length, mark in _BREAKS:
        earliest = max(sent, start + length) if not is_due or not mark else sent
        if (at := text.find(mark, earliest, start + LONGEST_MESSAGE)) >= 0:
            return at + len(mark)
    return len(text) if is_due else None


def last_break(text: str, start: int, end: int) -> int:
    """After the last whole line of that stretch, or else the last whole word."""
    return text.rfind("\n", start, end) + 1 or text.rfind(" ", start, end) + 1 or end


def reopening(text: str, at: int) -> str:
    """What a message that begins there needs first."""
    fence = _open_fence(text, at)
    return f"{fence[0][:80]}\n" if fence else ""


def closing(text: str, at: int) -> str:
    """What a message that ends there needs last."""
    fence = _open_fence(text, at)
    return ("" if text[at - 1] == "\n" else "\n") + fence[1] + fence[2] if fence else ""


def as_typed(text: str, bot: str) -> str:
    """A person's message without Slack's markup, and without the mention of the bot."""

    def plain(markup: re.Match[str]) -> str:
        target, label = markup[1], markup[2]
        if target == f"@{bot}":
            return ""
        if target.startswith(("@", "#", "!")):
            return target[0].replace("!", "@") + (label or target[1:]).lstrip("@")
        is_only_linked = label and target.endswith((f":{label}", f"://{label}"))
        return label if is_only_linked else f"{label} ({target})" if label else target

    words = _MARKUP.sub(plain, text)
    return words.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _open_fence(text: str, at: int) -> re.Match[str] | None:
    opened = None
    for fence in _FENCE.finditer(text, 0, at):
        if opened is None:
            opened = fence
        elif fence[2].startswith(opened[2]) and not fence[3].strip():
            opened = None
    return opened
