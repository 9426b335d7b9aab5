"""A small page with no script, for a reader who has come from a message."""

from dataclasses import dataclass
from html import escape
from typing import Any
from urllib.parse import quote

import orjson
from aiohttp import web

from afterword.core.notify.choices import choice_label
from afterword.hub.hub import Hub

_DEEPEST = 6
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
label, pre, textarea, .details { display: block; box-sizing: border-box; width: 100%; margin: 8px 0 }
fieldset label, pre, textarea, .details { padding: 10px 14px; border: 1px solid #8886; border-radius: 8px }
label:has(:checked) { border-color: #1f5fd6; background: #1f5fd618 }
pre, .details { font-size: 15px; white-space: pre-wrap }
.details dl { display: grid; grid-template-columns: fit-content(40%) 1fr; gap: 2px 14px; margin: 0 }
.details dt { opacity: .75 }
.details dd, .details ol { margin: 0 }
.details dd:has(dl, ol), .details dt:has(+ dd dl, + dd ol) { grid-column: 1 / -1 }
.details dd > dl, .details ol { padding-inline-start: 1.5em }
textarea, button { font: inherit }
button { margin-top: 8px; padding: 10px 20px; border: 0; border-radius: 8px; background: #1f5fd6; color: #fff }
[role=alert] { color: light-dark(#c22e22, #ff8a80) }
"""


@dataclass(frozen=True)
class LinkPage:
    """Its methods give HTML, in which all that they are handed is escaped but for `html`."""

    hub: Hub
    locale: str | None

    def say(self, code: str, **values: object) -> str:
        return escape(
            self.hub.store.texts.get(code, self.locale, product=self.hub.config.product_name, **values)
        )

    def label(self, choice: Any) -> str:
        return escape(choice_label(choice, self.hub.store.texts, self.locale))

    def details(self, value: Any, depth: int = _DEEPEST) -> str:
        """Any JSON, as names beside their values."""
        if depth and value and isinstance(value, dict):
            fields = (
                f'<dt dir="auto">{escape(name.replace("_", " "))}</dt><dd dir="auto">{self.details(it, depth - 1)}</dd>'
                for name, it in value.items()
            )
            return f"<dl>{''.join(fields)}</dl>"
        if depth and value and isinstance(value, list):
            return f"<ol>{''.join(f'<li>{self.details(it, depth - 1)}</li>' for it in value)}</ol>"
        if value is None or value in ("", [], {}):
            return "–"
        if isinstance(value, bool):
            return self.label(value)
        return escape(value if isinstance(value, str) else orjson.dumps(value).decode())

    def conversation(self, session: str, run: str) -> str:
        """The default is relative, as only notifiers need to be told the hub's public address."""
        template = self.hub.config.session_url or "../../?session={session}&run={run}"
        address = template.replace("{session}", quote(session, safe="")).replace("{run}", run)
        return f'<p><a href="{escape(address)}">{self.say("open")}</a></p>'

    def respond(self, heading: str, html: str = "", status: int = 200, **values: object) -> web.Response:
        language, title = self.hub.store.texts.language(self.locale, heading), self.say(heading, **values)
        text = (
            f'<!doctype html><html lang="{escape(language)}"><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width,initial-scale=1">'
            f"<title>{escape(self.hub.config.product_name)}</title><style>{_STYLE}</style>"
            f'<main><h1 dir="auto">{title}</h1>{html}</main>'
        )
        return web.Response(text=text, status=status, content_type="text/html", headers=_HEADERS)
