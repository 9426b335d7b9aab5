"""A question's choices, which may be any JSON values, as people read them."""

from collections.abc import Sequence
from typing import Any

import orjson

from afterword.core.text.plain import one_line
from afterword.core.text.texts import Texts

_LABEL_FIELDS = ("label", "title", "text", "name", "question", "prompt", "query", "message", "content")


def choice_label(choice: Any, texts: Texts, locale: str | None) -> str:
    """Never empty."""
    if isinstance(choice, bool):
        return texts.get("answer_yes" if choice else "answer_no", locale)
    words = choice
    if isinstance(choice, dict):
        words = next((choice[name] for name in _LABEL_FIELDS if isinstance(choice.get(name), str)), None)
    return (isinstance(words, str) and one_line(words)) or orjson.dumps(choice).decode()


def typed_answer(text: str, choices: Sequence[str], texts: Texts, locales: Sequence[str | None]) -> list[Any]:
    """The one value that a person means by these words, or none. `choices` are JSON, and with none any text will do."""
    if not choices:
        return [text] if text.strip() else []
    values = [orjson.loads(choice) for choice in choices]
    for form in (one_line, _loosely):
        meant = [
            value
            for value in values
            if any(
                form(choice_label(value, texts, locale)) == form(text) != "" for locale in (*locales, None)
            )
        ]
        if len(meant) == 1:
            return meant
    return []


def _loosely(text: str) -> str:
    return one_line(text).casefold().rstrip(".!。！ ")
