"""The pages behind a message's links, which need no sign-in. Mail scanners open links, so only a POST acts."""

from collections.abc import Awaitable, Callable
from functools import wraps
from html import escape
from urllib.parse import parse_qsl

from aiohttp import web

from afterword.core.errors import STATUS, Refused
from afterword.core.notify.choices import choice_label
from afterword.core.text import markdown
from afterword.hub.http.api import Routes
from afterword.hub.http.link_page import LinkPage
from afterword.hub.hub import Hub
from afterword.store import profiles, runs
from afterword.store.links import LinkedQuestion, read_answer_token
from afterword.store.profiles import Profile

_LONGEST_RENDERED = 20_000
_RETRY_AFTER = "5"
_PAGE = dict.fromkeys((200, 404, 503), "text/html")
_FORM = _PAGE | dict.fromkeys((400, 409, 413), "text/html")
Handler = Callable[..., Awaitable[web.Response]]
routes = Routes()


def _for_people(handler: Handler) -> Handler:
    """A refusal is a page too. In an outage a GET comes again by itself, and a form can be sent again as it was."""

    @wraps(handler)
    async def handle(hub: Hub, request: web.Request, token: str) -> web.Response:
        page, form = _page(hub, request), {}
        try:
            form = await _read_form(request)
            return await handler(hub, request, token)
        except Refused as refusal:
            if not refusal.retry:
                heading = "page_too_long" if refusal.code == "too_large" else "page_refused"
                return page.respond(heading, status=STATUS[refusal.code])
        if request.method == "POST":
            fields = "".join(
                f'<input type="hidden" name="{escape(name)}" value="{escape(it)}">'
                for name, it in form.items()
            )
            again = f'<form method="post">{fields}<button>{page.say("page_retry")}</button></form>'
            response = page.respond("page_unavailable", f"<p>{page.say('page_unsaved')}</p>{again}", 503)
        else:
            response = page.respond("page_unavailable", f"<p>{page.say('page_retrying')}</p>", 503)
            response.headers["Refresh"] = _RETRY_AFTER
        response.headers["Retry-After"] = _RETRY_AFTER
        return response

    return handle


@routes("GET", "/v1/answer/{token}", "anyone", replies=_PAGE)
@_for_people
async def show_question(hub: Hub, request: web.Request, token: str) -> web.Response:
    """The question that a message's link is for, or how it was answered."""
    if (asked := await read_answer_token(hub.store, token)) is None:
        return _page(hub, request).respond("answer_closed", status=404)
    page = _page(hub, request, asked.profile, asked.run.locale)
    if not asked.is_open:
        return _outcome(page, asked, "answer_already")
    return page.respond(
        "answer_title", _question(page, asked, _form(page, asked, request.query.get("choice")))
    )


@routes("POST", "/v1/answer/{token}", "anyone", replies=_FORM)
@_for_people
async def answer_question(hub: Hub, request: web.Request, token: str) -> web.Response:
    """Takes that page's form: `choice`, counting from 0, or for a question without choices `text`."""
    if (asked := await read_answer_token(hub.store, token)) is None:
        return _page(hub, request).respond("answer_closed", status=404)
    page, form = _page(hub, request, asked.profile, asked.run.locale), await _read_form(request)
    choices = {str(place): choice for place, choice in enumerate(asked.part["choices"] or [])}
    text = form.get("text", "").replace("\r\n", "\n").strip()
    if form.get("choice") not in choices and (choices or not text):
        if not asked.is_open:
            return _outcome(page, asked, "answer_already", 409)
        problem = f'<p role="alert">{page.say("answer_missing")}</p>'
        return page.respond("answer_title", _question(page, asked, _form(page, asked, None) + problem), 400)
    value, heading, status = choices[form["choice"]] if choices else text, "answer_done", 200
    try:  # the same answer again, as after a double tap or a reload, is accepted
        await runs.answer(hub.store, asked.run.id, asked.profile.user, asked.part["question"], value)
    except Refused as refusal:
        if refusal.code == "not_found":
            return page.respond("answer_closed", status=404)
        if refusal.code != "conflict":
            raise
        heading, status = "answer_already", 409
    return _outcome(page, await read_answer_token(hub.store, token) or asked, heading, status)


@routes("GET", "/v1/unsubscribe/{token}", "anyone", replies=_PAGE)
@_for_people
async def offer_to_unsubscribe(hub: Hub, request: web.Request, token: str) -> web.Response:
    """The page behind an email's unsubscribe link."""
    if (found := await profiles.read_unsubscribe_token(hub.store, token)) is None:
        return _page(hub, request).respond("unsubscribe_invalid", status=404)
    profile, channel = found
    chosen = profile.preferences.channels
    heading = "unsubscribe_ask" if chosen is None or channel in chosen else "unsubscribe_done"
    return _subscription(_page(hub, request, profile), heading, profile, channel)


@routes("POST", "/v1/unsubscribe/{token}", "anyone", replies=_FORM)
@_for_people
async def unsubscribe(hub: Hub, request: web.Request, token: str) -> web.Response:
    """Turns the link's channel off, or with the form field `resubscribe` on again."""
    if (found := await profiles.read_unsubscribe_token(hub.store, token)) is None:
        return _page(hub, request).respond("unsubscribe_invalid", status=404)
    (profile, channel), wanted = found, "resubscribe" in await _read_form(request)
    await profiles.set_subscribed(hub.store, profile.user, channel, wanted)
    heading = "resubscribe_done" if wanted else "unsubscribe_done"
    return _subscription(_page(hub, request, profile), heading, profile, channel)


def _subscription(page: LinkPage, heading: str, profile: Profile, channel: str) -> web.Response:
    is_off, address = heading == "unsubscribe_done", profile.contacts.get(channel)
    code, action = (
        ("unsubscribe_stopped", "resubscribe") if is_off else ("unsubscribe_address", "unsubscribe")
    )
    where = f"<p>{page.say(code, address=address)}</p>" if isinstance(address, str) else ""
    form = f'<form method="post"><button name="{action}" value="1">{page.say(action)}</button></form>'
    if profile.preferences.when != "never":
        return page.respond(heading, where + form)
    # Nothing comes on any channel, so the page must neither promise mail nor offer to bring it back.
    if is_off:
        return page.respond(heading, f"{where}<p>{page.say('unsubscribe_never')}</p>")
    return page.respond("unsubscribe_never", form)


def _outcome(page: LinkPage, asked: LinkedQuestion, heading: str, status: int = 200) -> web.Response:
    if asked.part["state"] != "answered":
        return page.respond("answer_unanswered", _question(page, asked, ""), status)
    goes_on = "" if asked.run.outcome or asked.run.question else f"<p>{page.say('answer_done_next')}</p>"
    label = choice_label(asked.part["value"], page.hub.store.texts, page.locale)
    return page.respond(heading, _question(page, asked, goes_on), status, answer=label)


def _question(page: LinkPage, asked: LinkedQuestion, then: str) -> str:
    prompt, details = asked.part["prompt"], asked.part["details"]
    shown = markdown.render(prompt) if len(prompt) <= _LONGEST_RENDERED else f"<pre>{escape(prompt)}</pre>"
    facts = "" if details is None else f'<div class="details" dir="auto">{page.details(details)}</div>'
    return f'<div dir="auto">{shown}</div>{facts}{then}{page.conversation(asked.run.session, asked.run.id)}'


def _form(page: LinkPage, asked: LinkedQuestion, picked: str | None) -> str:
    options = "".join(
        f'<label dir="auto"><input type="radio" name="choice" value="{place}" required'
        f"{' checked' * (picked == str(place))}> {page.label(choice)}</label>"
        for place, choice in enumerate(asked.part["choices"] or [])
    )
    label = page.say("answer_label")
    fields = (
        f'<fieldset aria-label="{label}">{options}</fieldset>'
        if options
        else f'<label>{label}<textarea name="text" rows="4" dir="auto" required></textarea></label>'
    )
    return f'<form method="post">{fields}<button>{page.say("answer_send")}</button></form>'


def _page(
    hub: Hub, request: web.Request, profile: Profile | None = None, locale: str | None = None
) -> LinkPage:
    return LinkPage(
        hub, (profile and profile.preferences.locale) or locale or request.headers.get("Accept-Language")
    )


async def _read_form(request: web.Request) -> dict[str, str]:
    try:
        return dict(parse_qsl((await request.read()).decode(errors="replace"), max_num_fields=100))
    except web.HTTPRequestEntityTooLarge:
        raise Refused("too_large", "The form is too large.") from None
    except (ValueError, web.RequestPayloadError):
        raise Refused("bad_request", "The body is not the page's form.") from None
