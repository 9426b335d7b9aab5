"""Who has a conversation besides its owner, and what becomes of a person's words there."""

from typing import Any, cast

from afterword.core.accounts import name_of
from afterword.core.errors import Refused
from afterword.core.rules import inbox, outbox, questions, stopping
from afterword.core.rules.change import Change
from afterword.core.rules.records import Member, Run
from afterword.core.runs.run import RunObject

MAX_MEMBERS = 500


def put(change: Change, key: str, member: Member) -> None:
    members = change.conversation.members
    if key == change.conversation.user:
        raise Refused("conflict", "This user owns the conversation.")
    if key not in members and len(members) >= MAX_MEMBERS:
        raise Refused("too_large", f"A conversation may have {MAX_MEMBERS} members at most.")
    members[key] = member
    change.conversation.barred = [it for it in change.conversation.barred if it != key]
    for run in [run for run in change.unended() if run.user == key and member["role"] == "reader"]:
        stopping.cancel(change, run)
    tell_everyone(change)


def remove(change: Change, key: str) -> None:
    """Their questions stay. Those that are unended stop, as they work under that person's claims."""
    del change.conversation.members[key]
    change.user_frames.append((key, {**_hint(change), "gone": True}))
    tell_everyone(change)
    for run in [run for run in change.runs.values() if run.user == key]:
        stopping.cancel(change, run)
        inbox.remove(change, run)
        run.key = run.digest = None  # it is free again for their own conversation of that name
        if run.ended_at is not None:
            run.seen = True
            outbox.withdraw_unwanted(change, run)


def set_title(change: Change, title: str) -> None:
    conversation, key = change.conversation, change.user.key
    conversation.title, conversation.titled_by = title, None if key == conversation.user else key


def tell_everyone(change: Change, **facts: bool) -> None:
    """That the conversation's entry in their list has changed."""
    people = (change.conversation.user, *change.conversation.members)
    change.user_frames += [(key, {**_hint(change), **facts}) for key in people]


def require_may_answer(change: Change, run: Run, question: str) -> None:
    change.require("writer")
    is_open = run.question and run.question["question"] == question
    if change.user.key != run.user and run.question and is_open and not run.question.get("anyone"):
        raise Refused("forbidden", "Only the person who asked can answer this question.")


def answer(
    change: Change,
    run: Run,
    question: str,
    value: Any,
    error: str | None = None,
    page: dict[str, Any] | None = None,
) -> None:
    require_may_answer(change, run, question)
    told = len(change.events)
    questions.answer(change, run, question, value, error, page)
    if len(change.events) > told:
        sign(change, run)


def sign(change: Change, run: Run) -> None:
    """The latest event holds the words of whoever acts."""
    if (key := change.user.key) != run.user:
        cast(Any, change.events[-1])["author"] = name_of(change.user.name or "")
        run.guests = sorted({*run.guests, key})


def without_words(shown: RunObject, name: str, *, is_author: bool) -> RunObject:
    """What is left of a run when that person is erased. The agent's words stay."""
    for part in cast(list[dict[str, Any]], shown["parts"]):
        if (
            part["type"] in ("message", "question")
            and part.get("author", name if is_author else None) == name
        ):
            part["input" if part["type"] == "message" else "value"] = None
            part.pop("author", None)
    if is_author:
        shown |= {"author": None, "input": None, "files": [], "message_id": None, "ui_state": None}
    return shown


def _hint(change: Change) -> dict[str, Any]:
    return {"type": "sessions", "session": change.conversation.session}
