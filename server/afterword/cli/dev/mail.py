"""The mail catcher of `afterword dev`: an SMTP server on loopback that delivers to a page."""

import asyncio
import email
import email.policy
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from html import escape
from pathlib import Path

from aiohttp import web
from aiosmtpd.smtp import SMTP, Envelope, Session

from afterword.core.errors import Refused
from afterword.hub.email.receiving import receive
from afterword.hub.hub import HUB

_KEPT = 200
_SHOWN = 30
# Frames made from `srcdoc` inherit this: a message can run no script and load nothing.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'"
_SANDBOX = "allow-popups allow-popups-to-escape-sandbox"
_STYLE = """
:root { color-scheme: light dark }
body { max-width: 720px; margin: 0 auto; padding: 16px; font: 15px/1.5 system-ui, sans-serif }
article { margin: 24px 0; border: 1px solid #8886; border-radius: 8px; overflow: hidden }
header, details, form { padding: 10px 16px; overflow-wrap: anywhere }
h2 { margin: 0; font-size: 16px }
small, body > p { color: light-dark(#656d76, #a1aaa6) }
iframe { display: block; width: 100%; height: 460px; border: 0 }
pre { white-space: pre-wrap }
form { display: flex; gap: 8px; border-top: 1px solid #8886 }
textarea { flex: 1; min-width: 0; padding: 6px; font: inherit }
button { padding: 0 16px; font: inherit }
"""


class MailCatcher:
    def __init__(self, folder: Path) -> None:
        self.port = 0
        self.routes = [web.get("/dev/mail", self._page), web.post("/dev/mail", self._reply)]
        self._folder = folder

    @property
    def channel_url(self) -> str:
        return f"mailto://127.0.0.1:{self.port}?from=afterword@example.com&to={{address}}"

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        self._keep(envelope.original_content or b"")
        return "250 OK"

    def _keep(self, source: bytes) -> str:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (file := self._folder / f"{time.time_ns()}.eml").write_bytes(source)
        for old in self._files()[_KEPT:]:
            old.unlink()
        return file.stem

    async def _reply(self, request: web.Request) -> web.Response:
        """It takes the same way as a reply that a provider posts."""
        form = await request.post()
        if (file := next((it for it in self._files() if it.stem == form.get("mail")), None)) is None:
            raise Refused("not_found", "That email is no longer kept.")
        source = _reply_to(_read(file), str(form.get("text", "")))
        kept = self._keep(source)
        received = await receive(request.app[HUB].store, source)
        if received["outcome"] == "ignored":
            raise Refused("conflict", f"The reply was ignored. {received['reason']}")
        raise web.HTTPSeeOther(f"/dev/mail?after={kept}")

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("*.eml"), reverse=True)

    async def _page(self, request: web.Request) -> web.Response:
        files = self._files()[:_SHOWN]
        articles = "".join(map(_article, files))
        is_waiting = not files or files[0].stem == request.query.get("after")
        page = (
            '<!doctype html><html lang="en"><meta charset="utf-8"><title>Caught mail</title>'
            '<meta name="viewport" content="width=device-width,initial-scale=1">'
            + ('<meta http-equiv="refresh" content="2">' if is_waiting else "")
            + f"<style>{_STYLE}</style><h1>Caught mail</h1>"
            '<p>Emails stop here and go nowhere else. The newest is first. <a href="">Refresh</a></p>'
            + ("<p>Waiting for the answer…</p>" if files and is_waiting else "")
            + (articles or "<p>Nothing yet. Ask something slow, then close its tab before it ends.</p>")
        )
        headers = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-store"}
        return web.Response(text=page, content_type="text/html", headers=headers)


@asynccontextmanager
async def catch_mail(data_dir: Path) -> AsyncIterator[MailCatcher]:
    """The latest messages are files in `data_dir/mail`, so they outlive a restart."""
    catcher = MailCatcher(data_dir / "mail")
    loop = asyncio.get_running_loop()
    server = await loop.create_server(
        lambda: SMTP(catcher, hostname="localhost", enable_SMTPUTF8=True, loop=loop), "127.0.0.1", 0
    )
    catcher.port = server.sockets[0].getsockname()[1]
    try:
        yield catcher
    finally:
        server.close()


def _read(file: Path) -> EmailMessage:
    return email.message_from_bytes(file.read_bytes(), EmailMessage, policy=email.policy.default)


def _reply_to(original: EmailMessage, text: str) -> bytes:
    reply = EmailMessage(email.policy.SMTPUTF8.clone(max_line_length=998))
    reply["From"], reply["To"] = original["To"], original["Reply-To"]
    reply["Subject"] = f"Re: {original['Subject'].removeprefix('Re: ')}"
    reply["Date"], reply["Message-ID"] = formatdate(usegmt=True), make_msgid(domain="example.com")
    reply["References"] = f"{original.get('References', '')} {original['Message-ID']}".strip()
    reply.set_content(text)
    return reply.as_bytes()


def _article(file: Path) -> str:
    message = _read(file)
    names = ", ".join(it.get_filename("") for it in message.iter_attachments())
    form = (
        f'<form method="post"><input type="hidden" name="mail" value="{escape(file.stem)}">'
        '<textarea name="text" aria-label="Your reply" placeholder="Write a reply" required></textarea>'
        "<button>Reply</button></form>"
    )
    html, text = _part(message, "html"), _part(message, "plain")
    subject = escape(message.get("Subject", ""))
    details = escape(
        f"From {message['From']} to {message['To']}, {message['Date']}" + (names and f". Attached: {names}")
    )
    document = escape(f'<!doctype html><base target="_blank">{html}')
    frame = f'<iframe title="{subject}" sandbox="{_SANDBOX}" srcdoc="{document}">'
    return (
        f"<article><header><h2>{subject}</h2><small>{details}</small></header>"
        + (f"{frame}</iframe><details>" if html else "<details open>")
        + f"<summary>Text part</summary><pre>{escape(text)}</pre></details>"
        + (form if message["Reply-To"] else "")
        + "</article>"
    )


def _part(message: EmailMessage, kind: str) -> str:
    part = message.get_body((kind,))
    return "" if part is None else str(part.get_content())
