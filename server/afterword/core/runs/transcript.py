"""Runs as the chat messages that a model reads. Many models refuse them unless the roles alternate."""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import groupby
from typing import Any, NotRequired, TypedDict

import orjson

from afterword.core.runs.parts import FileEntry
from afterword.core.runs.run import Call, CallState, RunObject, State

Message = dict[str, Any]

_ARGUMENTS_LENGTH = 500
_OUTCOMES: dict[CallState, str] = {
    "ok": "It succeeded.",
    "running": "It has no result yet.",
    "unknown": "It may or may not have taken effect.",
    "user_canceled": "It was declined, or stopped before it gave a result.",
}
_NEVER_MADE = ("deferred", "invalid_arguments")
_NO_ANSWER: dict[State, str] = {
    "completed": "[No answer was written.]",
    "canceled": "[The answer was stopped.]",
    "timed_out": "[The answer ran out of time.]",
    "failed": "[The answer failed.]",
}


class Turn(TypedDict):
    """A question and its answer. Journals hold these, and a replay must make the same messages of them."""

    input: Any
    files: list[FileEntry]
    answer: list[Message]
    no_answer: NotRequired[str]
    """What stands in for last words that the run never wrote."""
    is_named: NotRequired[bool]
    """Several people speak in the conversation, so each message says whose it is."""


def user_message(input: Any) -> list[Message]:
    """None for no input, such as a job's. What is not text goes as JSON."""
    return [{"role": "user", "content": text}] if (text := _text(input)) else []


def has_others(runs: Iterable[RunObject], name: str) -> bool:
    """Whether anyone speaks in them but that person."""
    return any(it.get("author", name) != name for run in runs for it in (run, *run["parts"]))


def named(input: Any, author: object) -> str:
    """In the text, as few providers take a `name`, and none takes any."""
    return f"[{'Someone' if author is None else orjson.dumps(author).decode()} writes] {_text(input)}"


def turn_of(run: RunObject, reads: Container[str] = (), *, is_named: bool = False) -> Turn:
    """It begins with the user and ends with the assistant. Calls of the tools in `reads` are left out."""

    def words(input: Any, author: object) -> str:
        return named(input, author) if is_named and input is not None else _text(input)

    no_answer = _NO_ANSWER.get(run["state"], "[The answer is still being worked on.]")
    asked = (
        "[The question was erased.]"
        if run["author"] is None and run["input"] is None
        else words(run["input"], run["author"])
    )
    said = [("user", asked), *(it for it in _said(run, reads, words) if it[1].strip())]
    question, *answer = (
        {"role": role, "content": _paragraphs([text for _, text in same])}
        for role, same in groupby(said, lambda it: it[0])
    )
    if not answer or answer[-1]["role"] == "user":
        answer.append({"role": "assistant", "content": no_answer})
    input = question["content"]
    if not input.strip() and not run["files"]:
        input = f"[Started without a message: {run['agent']}]"
    return {
        "input": input,
        "files": run["files"],
        "answer": answer,
        "no_answer": no_answer,
        "is_named": is_named,
    }


def _said(
    run: RunObject, reads: Container[str], words_of: Callable[[Any, object], str]
) -> Iterator[tuple[str, str]]:
    """Who said what, however the run ended."""
    calls = {call["call"]: call for call in run["tools"]}
    # The last `forwarded` messages went unread, and are the next run's input.
    unforwarded = sum(part["type"] == "message" for part in run["parts"]) - run["forwarded"]
    words = [run["summary"] or ""] if run["expired"] else []
    for part in run["parts"]:
        between: list[tuple[str, str]] = []
        if part["type"] == "text":
            words.append(part["text"])
        elif part["type"] == "file":
            between = [("assistant", f"[Attached: {part['name']}]")]
        elif part["type"] == "tool":
            if (call := calls[part["call"]])["tool"] not in reads and call["state"] not in _NEVER_MADE:
                between = [("assistant", _note(call))]
        elif part["type"] == "question" and part["state"] == "answered" and "browser" not in part:
            between = [
                ("assistant", part["prompt"]),
                ("user", words_of(part["value"], part.get("author", run["author"]))),
            ]
        elif part["type"] == "message" and (unforwarded := unforwarded - 1) >= 0:
            between = [("user", words_of(part["input"], part.get("author", run["author"])))]
        if between:
            yield from (("assistant", "".join(words)), *between)
            words = []
    yield "assistant", "".join(words)


def _note(call: Call) -> str:
    """Without the result: that is anybody's text, and must not pass for the assistant's own."""
    arguments = "" if call["input"] is None else f" with {orjson.dumps(call['input']).decode()}"
    if len(arguments) > _ARGUMENTS_LENGTH:
        arguments = f"{arguments[:_ARGUMENTS_LENGTH]}…"
    return f"[Called {call['tool']}{arguments}. {_OUTCOMES.get(call['state'], 'It failed or was cut off.')}]"


def _text(input: Any) -> str:
    return "" if input is None else input if isinstance(input, str) else orjson.dumps(input).decode()


def _paragraphs(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else "\n\n".join(it.strip("\n").rstrip() for it in texts if it.strip())
