"""What a user does with an ended run: the inbox, having seen it, and feedback."""

from typing import Any, cast

import orjson
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.rules import outbox, quota
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run
from afterword.core.runs.run import Cause, EndState, Feedback


class InboxItem(TypedDict):
    run: str
    session: str
    agent: str
    state: EndState
    cause: Cause | None
    summary: str | None
    seen: bool
    ended_at: float


class NoticeItem(TypedDict):
    notice: str
    title: str
    summary: str | None
    """Its text."""
    url: str | None
    seen: bool
    ended_at: float


def item_of(run: Run) -> InboxItem | NoticeItem:
    assert run.outcome and run.ended_at is not None
    if it := run.notice:
        told = {"notice": it["notice"], "title": it["title"], "summary": it["text"], "url": it["url"]}
        return cast(NoticeItem, {**told, "seen": run.seen, "ended_at": run.ended_at})
    return {
        "run": run.id,
        "session": run.session,
        "agent": run.agent,
        "state": run.outcome,
        "cause": run.cause,
        "summary": run.summary,
        "seen": run.seen,
        "ended_at": run.ended_at,
    }


def add(change: Change, run: Run) -> None:
    _announce(change, run, dict(item_of(run)), 1)
    run.inbox_position = change.author(run).inbox_version


def remove(change: Change, run: Run) -> None:
    if run.inbox_position is not None:
        _announce(change, run, {**item_of(run), "summary": None, "seen": True, "erased": True}, run.seen - 1)
        run.inbox_position = None


def mark_seen(change: Change, run: Run) -> None:
    """A person has looked, which withdraws what has not been sent."""
    if run.ended_at is None:
        raise Refused("conflict", "The run has not ended yet.")
    if (reader := change.user.key) != run.user:
        if reader not in run.seen_by:
            run.seen_by.append(reader)
            change.emit(run, {"type": "run.seen"}, reader)
    elif not run.seen:
        run.seen = True
        change.emit(run, {"type": "run.seen"})
        if run.inbox_position is not None:
            _announce(change, run, dict(item_of(run)), -1)
        outbox.withdraw_unwanted(change, run)


def give_feedback(change: Change, run: Run, feedback: Feedback | None) -> None:
    if change.user.key != run.user:
        raise Refused("forbidden", "Only the person who asked can rate the answer.")
    if feedback != run.feedback:
        quota.count_submit(change, len(orjson.dumps(feedback)))  # each change is an event and a webhook
        run.feedback = feedback
        change.emit(run, {"type": "run.feedback", "feedback": feedback})
        outbox.owe_webhook(change, run, "run.feedback")


def _announce(change: Change, run: Run, item: dict[str, Any], more_unread: int) -> None:
    """Versions follow the clock, so they go on rising after an erasure."""
    user = change.author(run)
    user.unread += more_unread
    user.inbox_last = None if "erased" in item else run.id
    user.inbox_version = max(user.inbox_version, int(change.now * 1000)) + 1
    frame = {"type": "inbox", "item": item, "unread": user.unread, "version": user.inbox_version}
    change.user_frames.append((user.key, frame))
