"""The pages behind a message's links, which need no sign-in. Mail scanners open links, so only a POST acts."""

from dataclasses import dataclass
from html import escape
from typing import Any
from urllib.parse import parse_qsl

import orjson
from aiohttp import web

from afterword.core.errors import Refused
from afterword.core.notify.choices import choice_label
from afterword.hub.http import markdown
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.store import profiles, runs
from afterword.store.profiles import OpenQuestion, Profile, read_answer_token

_LONGEST_RENDERED = 20_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Robots-Tag": "noindex",
}
_STYLE = """
:root { color-scheme: light dark; accent-color: #1f5fd6 }
body { max-width: 30em; margin: 12vh auto; padding: 1em; font: 17px/1.5 system-ui; overflow-wrap: anywhere }
h1 { font-size: 1.25em }
fieldset { margin: 0; padding: 0; border: 0; min-width: 0 }
label, pre, textarea { display: block; box-sizing: border-box; width: 100%; margin: 8px 0 }
fieldset label, pre, textarea { padding: 10px 14px; border: 1px solid #8886; border-radius: 8px }
label:has(:checked) { border-color: #1f5fd6; background: #1f5fd618 }
pre { font-size: 14px; white-space: pre-wrap }
textarea, button { font: inherit }
button { margin-top: 8px; padding: 10px 20px; border: 0; border-radius: 8px; background: #1f5fd6; color: #fff }
[role=alert] { color: #d1372b }
"""
_PAGE = {200: "text/html", 404: "text/html"}
routes = Routes()


@dataclass(frozen=True)
class _Writer:
    hub: Hub
    locale: str | None

    def say(self, code: str, **values: object) -> str:
        return escape(
            self.hub.store.texts.get(code, self.locale, product=self.hub.config.product_name, **values)
        )

    def page(self, heading: str, html: str = "", status: int = 200, **values: object) -> web.Response:
        language, title = self.hub.store.texts.language(self.locale, heading), self.say(heading, **values)
        text = (
            f'<!doctype html><html lang="{escape(language)}"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width,initial-scale=1">'
            f"<title>{escape(self.hub.config.product_name)}</title><style>{_STYLE}</style>"
            f'<main><h1 dir="auto">{title}</h1>{html}</main>'
        )
        return web.Response(text=text, status=status, content_type="text/html", headers=_HEADERS)


@routes("GET", "/v1/answer/{token}", "anyone", replies=_PAGE)
async def show_question(hub: Hub, request: web.Request, token: str) -> web.Response:
    """The question that a message's link is for."""
    if (asked := await read_answer_token(hub.store, token)) is None:
        return _writer(hub, request).page("answer_closed", status=404)
    writer = _writer(hub, request, asked.profile, asked.locale)
    return writer.page("answer_title", _question_form(writer, asked, request.query.get("choice")))


@routes("POST", "/v1/answer/{token}", "anyone", replies={**_PAGE, 400: "text/html"})
async def answer_question(hub: Hub, request: web.Request, token: str) -> web.Response:
    """Takes that page's form: `choice`, counting from 0, or for a question without choices `text`."""
    if (asked := await read_answer_token(hub.store, token)) is None:
        return _writer(hub, request).page("answer_closed", status=404)
    writer, form = _writer(hub, request, asked.profile, asked.locale), await _read_form(request)
    choices = {str(place): choice for place, choice in enumerate(asked.question["choices"] or [])}
    text = form.get("text", "").replace("\r\n", "\n").strip()
    if form.get("choice") not in choices and (choices or not text):
        problem = f'<p role="alert">{writer.say("answer_missing")}</p>'
        return writer.page("answer_title", _question_form(writer, asked, None) + problem, 400)
    value = choices[form["choice"]] if choices else text
    try:
        await runs.answer(hub.store, asked.run, asked.profile.user, asked.question["question"], value)
    except Refused as refusal:
        if refusal.code not in ("conflict", "not_found"):
            raise
        return writer.page("answer_closed", status=404)
    label = choice_label(value, hub.store.texts, writer.locale)
    return writer.page("answer_done", f"<p>{writer.say('answer_done_next')}</p>", answer=label)


@routes("GET", "/v1/unsubscribe/{token}", "anyone", replies=_PAGE)
async def offer_to_unsubscribe(hub: Hub, request: web.Request, token: str) -> web.Response:
    """The page behind an email's unsubscribe link."""
    if (found := await profiles.read_unsubscribe_token(hub.store, token)) is None:
        return _writer(hub, request).page("unsubscribe_invalid", status=404)
    profile, channel = found
    chosen = profile.preferences.channels
    heading = "unsubscribe_ask" if chosen is None or channel in chosen else "unsubscribe_done"
    return _subscription_page(_writer(hub, request, profile), heading, profile, channel)


@routes("POST", "/v1/unsubscribe/{token}", "anyone", replies=_PAGE)
async def unsubscribe(hub: Hub, request: web.Request, token: str) -> web.Response:
    """Turns the link's channel off, or with the form field `resubscribe` on again."""
    if (found := await profiles.read_unsubscribe_token(hub.store, token)) is None:
        return _writer(hub, request).page("unsubscribe_invalid", status=404)
    (profile, channel), wanted = found, "resubscribe" in await _read_form(request)
    await profiles.set_subscribed(hub.store, profile.user, channel, wanted)
    heading = "resubscribe_done" if wanted else "unsubscribe_done"
    return _subscription_page(_writer(hub, request, profile), heading, profile, channel)


def _subscription_page(writer: _Writer, heading: str, profile: Profile, channel: str) -> web.Response:
    is_off = heading == "unsubscribe_done"
    code, action = (
        ("unsubscribe_stopped", "resubscribe") if is_off else ("unsubscribe_address", "unsubscribe")
    )
    address = profile.contacts.get(channel)
    where = f"<p>{writer.say(code, address=address)}</p>" if isinstance(address, str) else ""
    form = f'<form method="post"><button name="{action}" value="1">{writer.say(action)}</button></form>'
    return writer.page(heading, where + form)


def _question_form(writer: _Writer, asked: OpenQuestion, picked: str | None) -> str:
    prompt, choices = asked.question["prompt"], asked.question["choices"]
    shown = markdown.render(prompt) if len(prompt) <= _LONGEST_RENDERED else f"<pre>{escape(prompt)}</pre>"
    details = "" if asked.details is None else f"<pre>{escape(_readable(asked.details))}</pre>"
    options = "".join(
        f'<label dir="auto"><input type="radio" name="choice" value="{place}" required'
        f"{' checked' * (picked == str(place))}> "
        f"{escape(choice_label(choice, writer.hub.store.texts, writer.locale))}</label>"
        for place, choice in enumerate(choices or [])
    )
    label = writer.say("answer_label")
    fields = (
        f'<fieldset aria-label="{label}">{options}</fieldset>'
        if options
        else f'<label>{label}<textarea name="text" rows="4" dir="auto" required></textarea></label>'
    )
    send = f"<button>{writer.say('answer_send')}</button>"
    return f'<div dir="auto">{shown}</div>{details}<form method="post">{fields}{send}</form>'


def _readable(details: Any) -> str:
    return details if isinstance(details, str) else orjson.dumps(details, option=orjson.OPT_INDENT_2).decode()


def _writer(
    hub: Hub, request: web.Request, profile: Profile | None = None, locale: str | None = None
) -> _Writer:
    return _Writer(
        hub, (profile and profile.preferences.locale) or locale or request.headers.get("Accept-Language")
    )


async def _read_form(request: web.Request) -> dict[str, str]:
    try:
        return dict(parse_qsl((await request.read()).decode(errors="replace"), max_num_fields=100))
    except (ValueError, web.RequestPayloadError):
        raise Refused("bad_request", "The body is not the page's form.") from None
