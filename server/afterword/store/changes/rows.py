"""Records and drafts as rows of `db/schema.sql`."""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

import orjson

from afterword.core.accounts import split
from afterword.core.config import Config
from afterword.core.rules import usage
from afterword.core.rules.draft import Draft
from afterword.core.rules.outbox import queue_of
from afterword.core.rules.records import (
    Conversation,
    Run,
    Schedule,
    Tenant,
    User,
    conversation_id,
    standing_of,
)
from afterword.core.rules.timers import timers
from afterword.core.runs.events import Event
from afterword.core.runs.parts import text_of
from afterword.core.runs.run import RunObject
from afterword.core.text.search import plain, searchable
from afterword.core.wire.codec import short_digest
from afterword.db.tables import TABLES, Values, storable

Record = TypeVar("Record", Run, User, Conversation, Tenant, Schedule)


def json_text(value: Any) -> str:
    return orjson.dumps(value).decode()


def load_run(json: str) -> Run:
    return _load(Run, json)


def load_user(json: str) -> User:
    return _load(User, json)


def load_conversation(json: str) -> Conversation:
    return _load(Conversation, json)


def load_tenant(json: str) -> Tenant:
    return _load(Tenant, json)


def load_schedule(json: str) -> Schedule:
    return _load(Schedule, json)


def wake_time(run: Run, config: Config) -> float | None:
    early = [run.looked_at_by] if run.looked_at_by and run.lease else []
    return min([*timers(run, config).values(), *early], default=None)


def via_of(run: Run) -> str:
    """As far as the queues care."""
    return "notice" if run.notice else "schedule" if run.schedule else ""


def schedule_row(schedule: Schedule) -> Values:
    return {
        "user_key": schedule.user,
        "digest": short_digest(schedule.name),
        "tenant": schedule.tenant,
        "agent": storable(schedule.agent),
        "target": schedule.session and conversation_id(schedule.user, schedule.session),
        "due_at": schedule.next_at,
        "record": json_text(schedule),
    }


def load_draft(json: str | None) -> Draft:
    draft = Draft(**orjson.loads(json or "{}"))
    if draft.run:
        draft.run["text"] = text_of(draft.run["parts"])
    return draft


def load_events(rows: Iterable[tuple[Any, str]]) -> list[Event]:
    """From each row's place in the order, and its JSON."""
    return [event for _, json in sorted(rows) for event in orjson.loads(json)]


def user_row(user: User) -> Values:
    (name, tenant), slack = split(user.name or ""), user.contacts.get("slack")
    return {
        "key": user.key,
        "name": storable(name) or None,
        "tenant": tenant,
        "words": storable(name.casefold()) or None,
        "slack": slack.lstrip("@+").lower() if isinstance(slack, str) else None,
        "revoked_at": max(user.revoked_at or 0, user.erased_at or 0) or None,
        "erasing_since": user.erased_at if user.erasing else None,
        "record": json_text(user),
    }


def conversation_row(conversation: Conversation) -> Values:
    return {
        "id": conversation.id,
        "user_key": conversation.user,
        "tenant": conversation.tenant,
        "session": storable(conversation.session),
        "updated_at": conversation.updated_at,
        "version": conversation.version,
        "notable_version": conversation.notable_version,
        "titled_by": conversation.titled_by,
        "words": plain(conversation.title),
        "record": json_text(conversation),
    }


def work_of(run: Run, config: Config) -> Values:
    """The columns that say who has to do something about it, and when."""
    lease = run.lease
    is_held = lease is not None and "revoked_at" not in lease
    may_be_left = run.outcome is None and not run.detached
    return {
        "ready_at": run.ready_at,
        "process": lease["process"] if lease and is_held else None,
        "is_working": 0 if not (lease and is_held) or run.is_idle else 2 if "resting" in lease else 1,
        "standing": lease and standing_of(lease["token"], run.question and run.question["question"]),
        "wake_at": wake_time(run, config),
        "hook_at": min(run.hooks.values(), default=None),
        "news_at": min(run.news.values(), default=None),
        "cancel_after": run.terms.get("cancel_after") if may_be_left else None,
    }


def run_row(run: Run, config: Config, json: str = "") -> Values:
    is_unended = run.ended_at is None
    is_typical = run.state == "completed" and "deadline" in run.terms and not run.is_external
    return {
        "id": run.id,
        "user_key": run.user,
        "tenant": run.tenant,
        "conversation": None if run.erased or run.notice else run.conversation,
        "position": run.position,
        "parent": run.parent,
        "agent": storable(run.agent),
        "via": via_of(run),
        "state": run.state,
        "cause": None if is_unended else run.cause,
        "created_at": run.created_at,
        "ended_at": run.ended_at,
        "input_tokens": run.usage.get("input_tokens"),
        "output_tokens": run.usage.get("output_tokens"),
        "rating": run.feedback and run.feedback["rating"],
        "bytes": run.bytes,
        "unread": int(run.inbox_position is not None and not run.seen),
        "submit_key": run.key and conversation_id(run.user, run.session) + run.key,
        "unended_in": run.conversation if is_unended else None,
        "unended_since": run.created_at if is_unended else None,
        "asked_at": run.question["asked_at"] if run.question and run.asks_user else None,
        "watched": int(run.watched),
        "inbox_position": run.inbox_position,
        "duration": (run.ended_at or 0) - run.created_at - run.waited if is_typical else None,
        "record": json or json_text(run),
        **work_of(run, config),
    }


def delivery_row(run: Run, name: str, user: str | None) -> Values:
    delivery = run.deliveries[name]
    shown = {"run": run.id, "delivery": name, "user": user or "", "reason": delivery.get("reason")}
    shown |= {field: cast(Any, delivery)[field] for field in ("kind", "channel", "state", "attempts")}
    return {
        "run": run.id,
        "name": name,
        "user_key": run.user,
        "tenant": run.tenant,
        "via": via_of(run),
        "queue": queue_of(delivery),
        "due_at": delivery["due_at"] if delivery["state"] == "pending" else None,
        "state": delivery["state"],
        "changed_at": delivery["changed_at"],
        "words": storable(
            "\n".join(shown[it] or "" for it in ("user", "run", "channel", "reason")).casefold()
        ),
        "json": json_text({**shown, "at": delivery["changed_at"]}),
    }


def usage_rows(run: Run, before: Run | None) -> list[Values]:
    return [
        {
            "user_key": run.user,
            "day": usage.day_of(run.created_at),
            "agent": storable(run.agent),
            "model": storable(model),
            "tenant": run.tenant,
            **{column: sums[column] for column in TABLES["usage"].sums},
        }
        for model, sums in usage.added(run, before).items()
    ]


def draft_row(run: RunObject, draft: Draft) -> Values:
    """Without `text`, which its parts hold."""
    return {
        "run": run["id"],
        "whole_since": None if run["expired"] else run["ended_at"],
        "words": "" if run["ended_at"] is None else plain(searchable(run)),
        "json": json_text({"run": {**run, "text": ""}, "calls": draft.calls}),
    }


def _load(kind: type[Record], json: str) -> Record:
    """Fields that a later release has added are kept, so that both can run side by side."""
    fields, known = orjson.loads(json), kind.__dataclass_fields__.keys()
    if known <= fields.keys():  # matching so many keywords would be a tenth of a run's cost
        record = object.__new__(kind)
    else:
        record = kind(**{name: fields[name] for name in known & fields.keys()})
    vars(record).update(fields)
    return record
