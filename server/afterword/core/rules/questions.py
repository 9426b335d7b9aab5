"""What a run waits for: the user's answer, a tool in their browser, or the clock. Its budget stands still."""

from typing import Any

import orjson

from afterword.core.errors import Refused
from afterword.core.rules import budget, diagnosis, line, outbox
from afterword.core.rules.change import Change
from afterword.core.rules.records import OpenQuestion, Run
from afterword.core.runs.events import QuestionAsked, QuestionClosed, RunAwake
from afterword.core.runs.journal import Asked, BrowserReply, dump_asked
from afterword.core.wire.codec import as_answer, as_browsers_send, short_digest
from afterword.core.wire.values import shown

CLAIM_TIME = 10.0
"""For how long a page has a browser tool's call to itself, unless it claims it again."""
_ERROR_LENGTH = 2000


def ask(change: Change, run: Run, asked: Asked, timeout: float, by_link: bool) -> None:
    """One that was asked before, also by an earlier attempt, stays as it is."""
    name, prompt = asked.question, asked.prompt or ""
    if name in run.answers or (run.question and run.question["question"] == name):
        return
    close(change, run)
    run.question = {
        "question": name,
        "prompt": prompt,
        "choices": [as_answer(choice).decode() for choice in asked.choices or ()],
        "by_link": by_link,
        "asked_at": change.now,
        "closes_at": change.now + timeout,
    }
    change.items[run.id, f"asked:{name}"] = dump_asked(asked)
    if asked.sleep:
        run.question["sleep"] = True
        change.emit(run, {"type": "run.asleep", "wakes_at": run.question["closes_at"]})
        line.yield_turn(change, run)
        return
    choices = [orjson.loads(choice) for choice in run.question["choices"]] or None
    event: QuestionAsked = {
        "type": "question",
        "question": name,
        "prompt": prompt,
        "choices": choices,
        "details": asked.details,
    }
    change.emit(run, event)
    if asked.anyone:
        run.question["anyone"] = event["anyone"] = True
    if asked.browser:
        run.question["browser"] = event["browser"] = True
        return
    change.changes_questions = True
    outbox.owe_news(change, run, "question")
    outbox.owe_webhook(change, run, "run.waiting", name)
    line.yield_turn(change, run)


def claim(change: Change, run: Run, question: str, by: str) -> None:
    """A claim runs out, so that the call outlives a page that is closed or reloaded."""
    if (asked := _if_open(run, question)) is None:
        raise Refused("conflict", "The call is over.")
    if "browser" not in asked:
        raise Refused("bad_request", "This is a question to the user. Only a browser tool's call is claimed.")
    if asked.get("claimed_by", by) != by and change.now < asked["claimed_at"] + CLAIM_TIME:
        raise Refused("conflict", "Another page is running this call.")
    asked["claimed_by"], asked["claimed_at"] = by, change.now


def answer(
    change: Change,
    run: Run,
    question: str,
    value: Any,
    error: str | None = None,
    page: dict[str, Any] | None = None,
) -> None:
    """The first answer wins. Repeating it changes nothing, and another is a conflict."""
    digest = answer_digest(value if error is None else {"error": error})
    if (asked := _if_open(run, question)) is None:
        if (first := run.answers.get(question)) != digest:
            why = "The question has been answered already." if first else "The question is closed."
            raise Refused("conflict", why)
    elif "browser" in asked:
        reply: BrowserReply = {"value": value} if error is None else {"error": error[:_ERROR_LENGTH]}
        reply["page"] = page or {}
        if len(json := orjson.dumps(reply)) > (limit := change.config.max_body_bytes):
            raise Refused("too_large", f"A browser tool's result may have {limit} bytes at most, as JSON.")
        change.items[run.id, f"answer:{question}"] = json
        if "ui_state" in reply["page"]:
            change.emit(run, {"type": "ui_state", "value": reply["page"]["ui_state"]})
        _close(change, run, asked, digest, shown(reply.get("value")))
    elif error is not None:
        raise Refused("bad_request", "`error` is for a browser tool's call.")
    elif (json := as_answer(value)).decode() in asked["choices"] or not asked["choices"]:
        close(change, run, json)
    else:
        raise Refused("bad_request", f"value must be one of: {', '.join(asked['choices'])}")


def close(change: Change, run: Run, json: bytes | None = None) -> None:
    """Closes the open question, if there is one: with this answer, or with none."""
    if (asked := run.question) is None:
        return
    if json is not None or "claimed_by" in asked or "sleep" in asked:
        change.items[run.id, f"answer:{asked['question']}"] = json or orjson.dumps(BrowserReply())
    value = orjson.loads(json or "null")
    _close(change, run, asked, None if json is None else answer_digest(value), value)


def _if_open(run: Run, question: str) -> OpenQuestion | None:
    if run.question and run.question["question"] == question and "sleep" not in run.question:
        return None if run.outcome else run.question
    if question not in run.answers:
        raise Refused("not_found", "The run has asked no such question.")
    return None


def _close(change: Change, run: Run, asked: OpenQuestion, digest: str | None, value: Any) -> None:
    name, run.question = asked["question"], None
    budget.resume(change, run, asked["asked_at"], diagnosis.kind_of_wait(asked))
    run.answers[name] = digest
    change.changes_questions |= "browser" not in asked and "sleep" not in asked
    outbox.withdraw_unwanted(change, run)
    event: QuestionClosed | RunAwake = {"type": "run.awake"}
    if "sleep" not in asked:
        event = {"type": "question.closed", "question": name, "answered": digest is not None, "value": value}
    event["expected_at"], event["deadline_at"] = budget.expected_at(change, run), run.deadline_at
    if run.detach_at is not None:
        event["detach_at"] = run.detach_at
    change.emit(run, event)
    if not run.outcome:
        line.hold_turn(change, run)
        if run.lease is None and run.ready_at is None:  # it was parked
            run.ready_at = run.orphaned_at = change.now


def answer_digest(value: Any) -> str:
    return short_digest(as_browsers_send(value))
