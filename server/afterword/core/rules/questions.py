"""A question to the user. The run's budget stands still while it is open."""

from dataclasses import asdict
from typing import Any

import orjson

from afterword.core.errors import Refused
from afterword.core.rules import budget, line, outbox
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run
from afterword.core.runs.events import QuestionClosed
from afterword.core.runs.journal import Asked
from afterword.core.wire.codec import as_answer, as_browsers_send, short_digest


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
    change.items[run.id, f"asked:{name}"] = orjson.dumps(asdict(asked))
    choices = [orjson.loads(choice) for choice in run.question["choices"]] or None
    change.emit(
        run,
        {
            "type": "question",
            "question": name,
            "prompt": prompt,
            "choices": choices,
            "details": asked.details,
        },
    )
    change.changes_questions = True
    outbox.owe_notice(change, run, "question")
    outbox.owe_webhook(change, run, "run.waiting", name)
    line.yield_turn(change, run)


def answer(change: Change, run: Run, question: str, value: Any) -> None:
    """The first answer wins. Repeating it changes nothing, and another is a conflict."""
    json, is_open = as_answer(value), run.question and run.question["question"] == question
    if not is_open and question not in run.answers:
        raise Refused("not_found", "The run has asked no such question.")
    if not run.question or not is_open or run.outcome:
        first = run.answers.get(question)
        if first != answer_digest(value):
            why = "The question has been answered already." if first else "The question is closed."
            raise Refused("conflict", why)
    elif (choices := run.question["choices"]) and json.decode() not in choices:
        raise Refused("bad_request", f"value must be one of: {', '.join(choices)}")
    else:
        close(change, run, json)


def close(change: Change, run: Run, json: bytes | None = None) -> None:
    """Closes the open question, if there is one: with this answer, or with none."""
    if run.question is None:
        return
    asked, run.question, value = run.question, None, orjson.loads(json or "null")
    name = asked["question"]
    budget.resume(change, run, asked["asked_at"])
    run.answers[name] = None if json is None else answer_digest(value)
    if json is not None:
        change.items[run.id, f"answer:{name}"] = json
    change.changes_questions = True
    outbox.withdraw_unwanted(change, run)
    event: QuestionClosed = {
        "type": "question.closed",
        "question": name,
        "answered": json is not None,
        "value": value,
        "expected_at": budget.expected_at(change, run),
        "deadline_at": run.deadline_at,
    }
    if run.detach_at is not None:
        event["detach_at"] = run.detach_at
    change.emit(run, event)
    if not run.outcome:
        line.hold_turn(change, run)
        if run.lease is None and run.ready_at is None:  # it was parked
            run.ready_at = run.orphaned_at = change.now


def answer_digest(value: Any) -> str:
    return short_digest(as_browsers_send(value))
