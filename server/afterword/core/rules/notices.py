"""A plain message to a user. Its record is that of an ended run with no conversation, so the inbox and the outbox
carry it as they carry any result."""

from afterword.core.accounts import name_of, tenant_of
from afterword.core.rules import inbox, outbox
from afterword.core.rules.change import Change
from afterword.core.rules.records import Notice, Run, User
from afterword.core.wire.codec import short_digest

MARK = "n_"


def id_of(*names: str) -> str:
    return MARK + short_digest(list(names))


def add(change: Change, user: User, notice: Notice, locale: str | None = None) -> None:
    """The copy's id is the same for a repeat, and after a move. A notice's own id is of one tenant."""
    run = Run(
        id=id_of(notice["notice"], name_of(user.name or "")),
        user=user.key,
        tenant=tenant_of(user.name or ""),
        conversation="",
        session="",
        position=0,
        parent=None,
        agent="",
        terms={},
        created_at=change.now,
        locale=locale,
        outcome="completed",
        ended_at=change.now,
        keeps_items=False,
        notice=notice,
    )
    change.notices.append(run)
    inbox.add(change, run)
    outbox.owe_news(change, run, "result")
