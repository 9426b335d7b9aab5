"""What becomes of a received email."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NotRequired

import structlog
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.rules.outbox import queue_of
from afterword.hub.email.proof import Check, proves
from afterword.store import files, replies
from afterword.store.email import Summary, emails_in_a_row, find_summary, refuse
from afterword.store.store import Store

if TYPE_CHECKING:
    from afterword.hub.email.reading import Email

# An autoresponder that doesn't say what it is would otherwise answer each of our answers for ever.
MOST_IN_A_ROW = 20
_MOST_RECIPIENTS = 100
log = structlog.get_logger()


class Received(TypedDict):
    outcome: Literal["taken", "ignored", "refused"]
    """The sender is told of a refusal, by email."""
    run: NotRequired[str]
    reason: NotRequired[str]


async def receive(
    store: Store, source: bytes, checks: Sequence[Check] = (), *, is_whole: bool = True
) -> Received:
    """`checks` came beside the email. Raises Refused only if it should be sent again."""
    try:
        email = await asyncio.to_thread(_read, source)
    except Exception as error:  # the parser has errors of many types
        return _not_taken("ignored", f"It can't be read as an email: {type(error).__name__}.")
    if email.is_automatic:
        return _not_taken("ignored", "It is an automatic reply, a bounce or list mail.")
    if (summary := await _summary_of(store, email)) is None:
        return _not_taken("ignored", "It is not to a reply address that is still valid.")
    channel = summary.delivery["channel"]
    if str(summary.profile.contacts.get(channel)).lower() != email.sender.lower():
        return _not_taken("ignored", "Its sender is not the user's present address.")
    thread = {
        "channel": channel,
        "queue": queue_of(summary.delivery),
        "key": email.key,
        "subject": email.subject,
        "references": " ".join(email.references),
    }
    try:
        if not is_whole:
            raise Refused("too_large", f"A file may have {store.config.max_file_bytes} bytes at most.")
        return {"outcome": "taken", "run": await _take(store, email, checks or email.checks, summary, thread)}
    except Refused as refusal:
        if refusal.code == "unavailable":
            raise
        reason = refusal.message
    try:
        await refuse(store, summary.run, thread, reason)
    except Refused as failure:
        if failure.code != "not_found":  # it has been erased meanwhile
            raise
    return _not_taken("refused", reason)


def _read(source: bytes) -> "Email":
    from afterword.hub.email.reading import Email  # slow to import, and many hubs never need it

    return Email(source)


async def _summary_of(store: Store, email: "Email") -> Summary | None:
    for address in email.recipients[:_MOST_RECIPIENTS]:
        if summary := await find_summary(store, address):
            return summary
    return None


async def _take(
    store: Store, email: "Email", checks: Sequence[Check], summary: Summary, thread: dict[str, str]
) -> str:
    run, user = summary.run, summary.profile.user

    def refusal(code: str) -> Refused:
        locale = summary.profile.preferences.locale or run.locale
        return Refused("forbidden", store.texts.get(code, locale, product=store.config.product_name))

    if checks and not proves(checks, email.sender):
        raise refusal("reply_unproved")
    if not replies.are_allowed(store):
        raise refusal("reply_in_app")
    try:
        text, attachments = await asyncio.to_thread(email.content)
    except Exception as error:
        raise Refused("bad_request", f"The email can't be read: {type(error).__name__}.") from None
    if not text and not attachments:
        raise refusal("reply_empty")
    number = await emails_in_a_row(store, run.conversation) + 1

    async def stop_a_loop(_: object) -> None:
        if number > MOST_IN_A_ROW:
            raise refusal("reply_too_many")

    stored = [await files.add(store, user, it.name, it.media_type, it.content) for it in attachments]
    reply = replies.Reply(
        user=user,
        session=run.session,
        via="email",
        key=email.key,
        text=text,
        after=run.id,
        file_ids=[it["file"] for it in stored],
        reply_to=thread | {"number": str(number)},
        needs_link=True,
        question=summary.delivery.get("question"),
    )
    return (await replies.take(store, reply, check=stop_a_loop)).run


def _not_taken(outcome: Literal["ignored", "refused"], reason: str) -> Received:
    log.info(f"email {outcome}", reason=reason)
    return {"outcome": outcome, "reason": reason}
