"""A run's question as the protocols name it, and as a yes or a no."""

from typing import Any

from afterword.core.runs.parts import QuestionPart
from afterword.core.runs.run import RunObject

_YES = ("yes", "true", "approve", "allow", "accept", "confirm", "ok")
_NO = ("no", "false", "decline", "deny", "reject", "cancel")


def question_id(run: str, question: QuestionPart) -> str:
    """Of an approval or an interrupt."""
    return f"{run}:{question['question']}"


def find_question(run: RunObject, wanted: str) -> QuestionPart | None:
    questions = (part for part in run["parts"] if part["type"] == "question")
    return next((part for part in questions if question_id(run["id"], part) == wanted), None)


def browser_question(run: RunObject, call: str) -> QuestionPart | None:
    """The latest that carries this call of a browser tool."""
    questions = (part for part in reversed(run["parts"]) if part["type"] == "question")
    return next((part for part in questions if "browser" in part and part["details"]["call"] == call), None)


def verdicts(choices: list[Any] | None) -> dict[bool, Any] | None:
    """The choice that approves and the one that denies, if those are all that there are.

    Their order says nothing: ["No", "Yes"] is as natural as its reverse.
    """
    words = [(str(choice).lower(), choice) for choice in choices or ()]
    found = {word in _YES: choice for word, choice in words if word in _YES or word in _NO}
    return found if len(found) == len(words) == 2 else None
