"""An old run as today's records."""

from dataclasses import asdict
from typing import Any, cast

import orjson

from afterword.core.rules.draft import Draft, as_accepted
from afterword.core.rules.questions import answer_digest
from afterword.core.rules.records import Conversation, Delivery, Run, Terms, new_lease
from afterword.core.runs.events import ToolStarted
from afterword.core.runs.fold import fold, new_call, question_part
from afterword.core.runs.journal import Asked, Write, dump_write
from afterword.core.runs.parts import Part, merged, text_of
from afterword.core.runs.run import RunObject
from afterword.upgrade.old_redis import OldRun, Owed

Items = dict[tuple[str, str], str]
"""By kind and name."""

_TIMES = (
    "deadline_at",
    "detach_at",
    "turn_ends_at",
    "started_at",
    "first_text_at",
    "detached_at",
    "milestone_told_at",
)
_QUESTION_TIME = 86400


def shown_run(old: OldRun, events: list[Any], previous: str | None) -> RunObject | None:
    """As the old release showed it. None if Redis had lost it."""
    run = fold({old.id: _load(old.json)} if old.json else {}, events).get(old.id)
    if run:
        run["parent"] = old.record.get("parent", previous) or None  # format 1 has only the order of the runs
    return run


def draft_of(old: OldRun, shown: RunObject) -> Draft:
    began = {
        name.removeprefix("began:"): float(at) for name, at in old.work.items() if name.startswith("began:")
    }
    return Draft(
        shown,
        [{**it, "input": None, "output": None, "began_at": began.get(it["call"])} for it in shown["tools"]],
    )


def convert(
    old: OldRun, shown: RunObject, conversation: Conversation, owed: Owed, now: float
) -> tuple[Run, Items]:
    record = old.record
    run = Run(
        id=old.id,
        user=conversation.user,
        conversation=conversation.id,
        session=conversation.session,
        position=conversation.positions,
        terms=_terms(old, shown),
        **{
            name: cast(Any, shown)[name]
            for name in ("parent", "agent", "created_at", "ended_at", "error", "feedback")
        },
        **{name: cast(Any, float(record[name])) for name in _TIMES if name in record},
        **{
            name: cast(Any, record.get(name))
            for name in ("locale", "traceparent", "digest", "cause", "canceled_by")
        },
        key=record.get("submit_key"),
        outcome=cast(Any, record.get("ending") or (shown["ended_at"] and shown["state"])),
        attempt=int(record.get("attempt", 0)),
        detached=cast(Any, record.get("detached")),
        waited=float(record.get("waited", 0)),
        quiet_since=now,
        watched="watched" in record,
        incomplete="incomplete" in record,
        exception=orjson.loads(record.get("exception", "null")),
        summary=old.work.get("summary") or shown["summary"],
        usage={name: int(record[name]) for name in ("input_tokens", "output_tokens") if name in record},
        seen=shown["seen"],
        expired=shown["expired"],
        inbox_position=old.inbox_position,
        news=cast(Any, owed.news.get(old.id, {})),
        messages_made=int(record.get("deliveries", 0)),
        webhooks_made=int(record.get("hooks", 0)),
        deliveries=_deliveries(shown, owed.deliveries.get(old.id, {}), now),
    )
    run.error = run.error or old.work.get("error")
    for kind, began_at, ended_at in (it.split() for it in record.get("pauses", "").split(";") if it):
        run.pauses.append({"kind": cast(Any, kind), "began_at": float(began_at), "ended_at": float(ended_at)})
    items = _request(old) | _writes(old, run) | _questions(old, run, shown, owed, now)
    steered = {name.removeprefix("steer:"): it for name, it in old.work.items() if name.startswith("steer:")}
    run.messages, run.messages_read = steered, int(record.get("read", 0))
    if run.ended_at is None:
        return run, items | _work_under_way(old, run, owed, now)
    if f"on_end:{old.id}" in owed.timers:
        run.hooks["on_end"] = now
    if run.writes_begun > run.writes_confirmed:
        run.hooks["confirm"] = now
    items = {key: json for key, json in items.items() if key[0] in ("request", "write")}
    run.keeps_items = bool(items or run.hooks)
    return run, items


def _load(json: bytes | str) -> RunObject:
    stored: Any = orjson.loads(json)
    run = cast(RunObject, {**as_accepted(stored), **stored})
    if "parts" not in stored:  # format 1 kept no order, so its tools come first, then its text
        run["tools"] = [{**new_call(cast(ToolStarted, call)), **call} for call in run["tools"]]
        parts: list[Part] = [{"type": "tool", "call": call["call"]} for call in run["tools"]]
        parts.append({"type": "text", "text": run["text"]})
        for name in run["data"]:
            parts.append({"type": "data", "name": name})
        if asked := run["question"]:
            parts.append(question_part(asked["question"], asked["prompt"], asked["choices"], None))
        run["parts"] = merged(parts)
    run["text"] = text_of(run["parts"])
    return run


def _terms(old: OldRun, shown: RunObject) -> Terms:
    """A steerable run kept them whole."""
    record, terms = old.record, dict[str, Any]()
    if "deadline_at" in record:
        terms["deadline"] = (
            float(record["deadline_at"]) - shown["created_at"] - float(record.get("waited", 0))
        )
        if "foreground" not in record:
            terms["detach_after"] = float(record.get("turn_length", terms["deadline"]))
    terms |= {
        name: float(record[name]) for name in ("reassure_after", "reserve", "cancel_after") if name in record
    }
    terms |= {name: True for name in ("external", "on_end", "durable") if name in record}
    terms |= {"attempts": int(record.get("attempts", 0)) or None, "format": record.get("format")}
    whole = orjson.loads(old.work.get("terms", "{}"))
    terms |= {name: it for name, it in whole.items() if name in Terms.__annotations__}
    terms["ack"] = None if whole.get("ack_code") else whole.get("ack")
    return cast(Terms, {name: it for name, it in terms.items() if it is not None and it is not False})


def _request(old: OldRun) -> Items:
    if not old.work.get("request"):  # an outside job has none
        return {}
    request = orjson.loads(old.work["request"])
    if "input" in old.work:  # it carries on another run's request, with that run's unread messages
        request |= {"input": orjson.loads(old.work["input"]), "messages": [], "files": []}
    return {("request", ""): orjson.dumps(request).decode()}


def _writes(old: OldRun, run: Run) -> Items:
    items = {}
    for key in (name.removeprefix("write:") for name in old.work if name.startswith("write:")):
        begun, result = orjson.loads(old.work[f"write:{key}"]), old.work.get(f"written:{key}")
        began_at = float(old.work.get(f"began:{begun['call']}", 0)) or None
        write = Write(
            key,
            begun["tool"],
            begun["call"],
            result.encode() if result else None,
            f"saved:{key}" in old.work,
            began_at,
        )
        items["write", key] = dump_write(write).decode()
        run.writes_begun += 1
        run.writes_confirmed += result is not None
    return items


def _questions(old: OldRun, run: Run, shown: RunObject, owed: Owed, now: float) -> Items:
    """Format 1 has `key_of:QUESTION` and `answer:KEY` in place of `asked:QUESTION` and `value:QUESTION`."""
    items, work, asking = {}, old.work, shown["question"]
    for kind, _, name in (field.partition(":") for field in work):
        if kind not in ("asked", "key_of"):
            continue
        fields = orjson.loads(work[f"asked:{name}"]) if kind == "asked" else {"key": work[f"key_of:{name}"]}
        if asking and asking["question"] == name:
            fields = {"prompt": asking["prompt"], "choices": asking["choices"], **fields}
            run.question = {
                "question": name,
                "prompt": asking["prompt"],
                "choices": list(orjson.loads(work.get("choices", "[]"))),
                "by_link": old.record.get("by_link") == name,
                "asked_at": float(old.record.get("paused_at", now)),
                "closes_at": owed.timers.get(f"question:{old.id}", now + _QUESTION_TIME),
            }
        elif value := work.get(f"value:{name}") or work.get(f"answer:{fields['key']}"):
            run.answers[name], items["answer", name] = answer_digest(orjson.loads(value)), value
        else:
            run.answers[name] = None
        items["asked", name] = orjson.dumps(asdict(Asked(question=name, **fields))).decode()
    return items


def _work_under_way(old: OldRun, run: Run, owed: Owed, now: float) -> Items:
    """A run whose worker was still on it is handed on, as in any deploy."""
    record, fence = old.record, owed.fences.get(old.id)
    run.calls = {name: orjson.loads(json) for name, json in old.calls.items()}
    run.message_bytes = int(record.get("message_bytes", 0))
    run.starts_used = max(0, int(record.get("spent", 0)) - (fence is not None))
    run.time_kept = float(record["kept"]) if "kept" in record else None
    if run.is_external and not run.outcome:
        token, written, *_ = (fence or "job:0").split(":")
        run.lease = new_lease(token, None, now)
        run.lease["saved"], run.lease["counted"] = int(written), int(record.get("heartbeat_batch", 0))
    elif "dispatched_at" in record and not run.outcome:
        run.ready_at = min(now, float(record["dispatched_at"]))
    items = {("message", str(number)): json for number, json in enumerate(old.messages)}
    if "fullest" in old.work:
        run.longest_draft, items["longest", ""] = int(record.get("fullest", 1)), old.work["fullest"]
    return items


def _deliveries(shown: RunObject, records: dict[str, Any], now: float) -> dict[str, Delivery]:
    """The run lists every message. Records were kept only of those that were recent, pending or failed."""
    deliveries = {}
    listed: dict[str, Any] = {each["delivery"]: each for each in shown["deliveries"]}
    for name, it in (listed | records).items():
        kept = ("kind", "channel", "state", "question", "reason", "held", "delay", "reached", "event_at")
        delivery = {field: it[field] for field in kept if it.get(field)} | {"attempts": it.get("attempts", 1)}
        delivery |= {
            "changed_at": it.get("changed_at") or shown["ended_at"] or now,
            "due_at": it.get("due_at") or now,
        }
        deliveries[name] = cast(
            Delivery, delivery | ({"failing_since": it["since"]} if it.get("since") else {})
        )
    return deliveries
