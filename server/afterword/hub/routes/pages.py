"""The chat page, the console, their files, and answers as HTML."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from html import escape
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.text import markdown
from afterword.core.text.marks import close_marks
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.store.reading import read_run

LONGEST_RENDERED = 250_000
_PACKAGED = Path(__file__).parents[1] / "static"
_ROOT = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[4] / "client_js"
_TYPES = {
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".woff2": "font/woff2",
}
_HEADERS = {
    "Cache-Control": "no-cache",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
    "manifest-src 'self'; connect-src 'self'{token_origin}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
# Rendering is pure Python. On more threads it would be no faster, and would crowd out the sockets.
_RENDERER = ThreadPoolExecutor(1, "markdown")
routes = Routes()


class Rendered(TypedDict):
    html: str


@routes("GET", "/v1/runs/{run}/html")
async def get_html(hub: Hub, caller: Caller, run: str) -> Rendered:
    """The run's text, rendered from Markdown, with no raw HTML and no images."""
    found = await read_run(hub.store, run, caller.user)
    text, render = found["text"], markdown.render_plain if found["format"] == "plain" else markdown.render
    if len(text) > LONGEST_RENDERED:
        raise Refused("too_large", f"Only texts of up to {LONGEST_RENDERED} characters are rendered.")
    if found["partial"] and found["format"] != "plain":
        text = close_marks(text)
    return {"html": await asyncio.get_running_loop().run_in_executor(_RENDERER, render, text)}


@routes("GET", "/", "anyone", replies={200: "text/html"})
async def chat_page(hub: Hub) -> web.Response:
    """The chat page."""
    config = hub.config
    largest = str(config.max_file_bytes if config.files_url else 0)
    return _page(
        "chat.html",
        product=config.product_name,
        token_url=config.token_url or "",
        tenant_claim=config.tenant_claim or "",
        largest_file=largest,
    )


@routes("GET", "/console", "anyone", replies={200: "text/html"})
async def console_page(hub: Hub) -> web.Response:
    """The operator's console. The page holds no data: it asks for the API key."""
    return _page("console.html", product=hub.config.product_name)


@routes("GET", "/static/{name:.+}", "anyone")
async def static_file(name: str) -> web.FileResponse:
    if (file := _files().get(name)) is None:
        raise Refused("not_found", "There is no such file.")
    return web.FileResponse(file, headers={**_HEADERS, "Content-Type": _TYPES[file.suffix]})


@cache
def _files() -> dict[str, Path]:
    """Listed once, so that no request ever names a path on disk."""
    found = (file for folder in ("src", "pages") for file in (_ROOT / folder).rglob("*") if file.is_file())
    return {file.relative_to(_ROOT).as_posix(): file for file in found if file.suffix in _TYPES}


def _page(name: str, /, **values: str) -> web.Response:
    """Each `{name}` in the page is replaced by its value."""
    parts = urlsplit(values.get("token_url", ""))
    policy = _POLICY.format(token_origin=f" {parts.scheme}://{parts.netloc}" if parts.scheme else "")
    template = (_ROOT / "pages" / name).read_text("utf-8")
    text = re.sub(r"\{(\w+)\}", lambda blank: escape(values[blank[1]]), template)
    headers = {**_HEADERS, "Content-Security-Policy": policy}
    return web.Response(text=text, content_type="text/html", headers=headers)
