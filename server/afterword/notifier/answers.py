"""The email that answers one of the user's own: in its thread, whole, and with its files."""

import re
from dataclasses import replace
from html import escape

from afterword.core.errors import Refused
from afterword.core.limits import MIB
from afterword.core.runs.run import RunObject
from afterword.core.text.markdown import render, render_plain
from afterword.core.text.marks import close_marks
from afterword.core.text.plain import one_line
from afterword.notifier.message import Attachment, Composer, Message, Whole
from afterword.store import files
from afterword.store.outbox import Claim
from afterword.store.store import Store

# Encoding adds a third, and Outlook takes 20 MB.
_ROOM_FOR_FILES = 14 * MIB
_IS_A_REPLY = re.compile(r"\w{2,3} ?[:：]")


async def in_thread(
    message: Message, run: RunObject, claim: Claim, composer: Composer, store: Store
) -> Message:
    thread, item = claim.delivery["thread"], message.items[0]
    subject = message.title if composer.link_only else thread["subject"] or message.title
    subject = subject if subject != message.title and _IS_A_REPLY.match(subject) else f"Re: {subject}"
    item = replace(item, title=subject, asked="")
    if reason := thread.get("refusal"):
        item = replace(item, outcome=composer.say("reply_refused", reason=reason), summary="", notes=())
    elif claim.kind == "result" and not composer.link_only:
        attached, left = await _files_of(run, claim.profile.user, store)
        notes = [run["error"], *item.notes, left and composer.say("reply_files_left", files=", ".join(left))]
        item = replace(item, notes=tuple(it for it in notes if it), whole=_whole(run, composer))
        if item.whole and run["state"] == "completed":
            item = replace(item, outcome="")
        message = replace(message, attachments=attached)
    return replace(message, title=subject, items=[item], references=thread["references"].split())


def _whole(run: RunObject, composer: Composer) -> Whole | None:
    if not (text := run["text"].strip()):
        return None
    if run["partial"] and run["format"] == "markdown":
        text = close_marks(text)
    html = render(text) if run["format"] == "markdown" else render_plain(text)
    sources = {
        it["url"]: one_line(it["title"] or it["url"])
        for it in run["parts"]
        if it["type"] == "source" and it["url"].lower().startswith(("http://", "https://"))
    }
    if sources:
        heading = composer.say("reply_sources")
        text += f"\n\n{heading}\n" + "\n".join(
            url if url == title else f"{title}\n{url}" for url, title in sources.items()
        )
        listed = "".join(
            f'<li><a href="{escape(url)}">{escape(title)}</a></li>' for url, title in sources.items()
        )
        html += f"<p><b>{escape(heading)}</b></p><ol>{listed}</ol>"
    return Whole(text, html)


async def _files_of(run: RunObject, user: str, store: Store) -> tuple[list[Attachment], list[str]]:
    """Those that go with the email, and the names of the rest."""
    attached, left, room = [], [], _ROOM_FOR_FILES
    for file in {it["file"]: it for it in run["parts"] if it["type"] == "file"}.values():
        try:
            content = await files.read(store, user, file["file"]) if file["size"] <= room else None
        except Refused as refusal:
            if refusal.code != "not_found":
                raise
            content = None
        if content is None:
            left.append(file["name"])
        else:
            attached.append(Attachment(file["name"], file["media_type"], content))
            room -= len(content)
    return attached, left
