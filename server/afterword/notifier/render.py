"""A message as text and as an email's HTML."""

from collections.abc import Callable
from dataclasses import replace
from html import escape

from afterword.core.text.plain import shorten
from afterword.notifier.message import Button, Item, Message

_FONT = "font:16px/1.5 -apple-system,'Segoe UI',Roboto,'PingFang SC','Microsoft YaHei',sans-serif"
_SMALL = "font-size:12px;color:#656d76;word-break:break-all"
_NOTE = "padding:8px 12px;background:#fff8e1;border-left:3px solid #d4a72c;font-size:14px"
_BUTTON = "display:inline-block;margin:0 4px 6px 0;padding:10px 18px;border-radius:6px;background:#1f5fd6;color:#fff"
_ANSWER_STYLE = (
    ".answer>:first-child{margin-top:0}.answer h1,.answer h2,.answer h3{font-size:18px}"
    ".answer pre{padding:12px;background:#f4f5f7;white-space:pre-wrap;font-size:14px}"
    ".answer blockquote{margin:0;padding-left:12px;border-left:3px solid #d0d7de}"
    ".answer .table{overflow-x:auto}.answer table{border-collapse:collapse;overflow-wrap:normal}"
    ".answer th,.answer td{padding:4px 10px;border:1px solid #d0d7de}"
    ".answer .right{text-align:right}.answer .center{text-align:center}"
)


def as_text(message: Message, limit: int, size: Callable[[str], int] = len) -> str:
    """The body, without the title. To fit `limit` the words give way, never the first link."""
    while size(text := _text(message, ": ")) > limit and len(message.items) > 1:
        message = replace(message, items=message.items[:-1], more="…")
    if size(text) <= limit:
        return text
    item = message.items[0]
    link = item.answer.url if item.answer else item.link
    words = " ".join([item.summary or item.outcome, *item.notes])
    room = limit - size(link) - 1
    while size(short := shorten(words, room)) + size(link) >= limit and short:
        room = len(short) - 1
    return f"{short}\n{link}".lstrip()


def as_mail_text(message: Message) -> str:
    """Each link has a line of its own, which mail programs neither break nor run into the next word."""
    leave = message.unsubscribe_url and f"{message.unsubscribe_label}:\n{message.unsubscribe_url}"
    title = "" if message.references else message.title
    blocks = [title, _text(message, ":\n"), message.reply_hint, message.product, leave]
    return "\n\n".join(filter(None, blocks)) + "\n"


def words_of(item: Item) -> list[str]:
    """The summary comes first, because a phone shows only the start."""
    opening = f"{item.whole.text}\n" if item.whole else item.summary
    return list(filter(None, [opening, item.outcome, *item.notes, item.asked]))


def _text(message: Message, before_link: str) -> str:
    parts = []
    for item in message.items:
        buttons = [*item.answers, Button(message.open_label, item.link), *filter(None, [item.schedules])]
        heading = [] if item.title == message.title else [item.title]
        parts.append(
            "\n".join([*heading, *words_of(item), *(it.label + before_link + it.url for it in buttons)])
        )
    return "\n\n".join(filter(None, [*parts, message.more]))


def as_html(message: Message) -> str:
    title = f'<h1 dir="auto" style="margin:0 0 16px;font-size:20px">{escape(message.title)}</h1>'
    parts = [] if message.references else [title]
    parts += [_item(item, message) for item in message.items]
    parts.append(_paragraph(message.more))
    style = f"<style>{_ANSWER_STYLE}</style>" if any(item.whole for item in message.items) else ""
    footer = _paragraph(message.reply_hint, "font-size:14px") + _paragraph(message.product, _SMALL)
    if message.unsubscribe_url:
        footer += (
            f'<p style="{_SMALL}">{escape(message.unsubscribe_label)}: {_url(message.unsubscribe_url)}</p>'
        )
    return (
        f'<!doctype html><html lang="{escape(message.language)}"><head><meta charset="utf-8">'
        f'<meta name="viewport" content="width=device-width,initial-scale=1">{style}</head>'
        f'<body style="margin:0;padding:16px;background:#f4f5f7;color:#1f2328;{_FONT}">'
        '<div style="max-width:560px;margin:0 auto;overflow-wrap:anywhere">'
        f'<div style="padding:24px 24px 12px;border-radius:8px;background:#fff">{"".join(parts)}</div>'
        f'<div style="padding:12px 24px">{footer}</div></div></body></html>'
    )


def _item(item: Item, message: Message) -> str:
    alone = item.title == message.title
    heading = (
        "" if alone else f'<h2 dir="auto" style="margin:24px 0 8px;font-size:16px">{escape(item.title)}</h2>'
    )
    buttons = " ".join(map(_button, item.answers or [Button(message.open_label, item.link)]))
    return "".join(
        [
            heading,
            _paragraph(item.outcome, "color:#656d76") if alone or not item.summary else "",
            f'<div class="answer">{item.whole.html}</div>' if item.whole else _paragraph(item.summary),
            *(_paragraph(note, _NOTE) for note in item.notes),
            _paragraph(item.asked, "color:#656d76;font-size:14px") + f"<p>{buttons}</p>" if alone else "",
            f'<p style="{_SMALL}">{_url(item.link)}</p>',
            f'<p style="{_SMALL}">{_url(item.schedules.url, item.schedules.label)}</p>'
            if item.schedules
            else "",
        ]
    )


def _button(button: Button) -> str:
    return f'<a href="{escape(button.url)}" style="{_BUTTON};text-decoration:none">{escape(button.label)}</a>'


def _paragraph(text: str, style: str = "") -> str:
    lines = "<br>".join(map(escape, text.splitlines()))
    return f'<p dir="auto" style="margin:0 0 12px;{style}">{lines}</p>' if text else ""


def _url(url: str, label: str = "") -> str:
    return f'<a href="{escape(url)}" style="color:inherit">{escape(label or url)}</a>'
