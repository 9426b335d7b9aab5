"""What a search looks at, and how it compares.

A word matches wherever its characters occur, so languages without spaces need no dictionary.
"""

import unicodedata
from collections.abc import Iterator
from typing import Any

from afterword.core.runs.run import RunObject
from afterword.core.text.plain import without_marks

_SNIPPET_BEFORE, _SNIPPET_LENGTH = 30, 160
_EXCERPT_REACH = 400
# Only marks that people leave out when they type. Those of Japanese, Thai and Indian scripts make other words.
_ACCENTS = (
    *range(0x0300, 0x0370),  # Latin, Greek and Cyrillic
    *range(0x0591, 0x05C8),  # Hebrew
    *range(0x064B, 0x0660),  # Arabic
    0x0670,
)
_FOLDED = str.maketrans(
    {chr(it): "" for it in _ACCENTS if unicodedata.combining(chr(it))}
    # Unicode doesn't take these apart.
    | {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "\0": " "}
)


def plain(text: str) -> str:
    """Without differences of case, accents and width."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).casefold().translate(_FOLDED))


def words_of(query: str) -> list[str]:
    return list(dict.fromkeys(plain(query).split()))


def searchable(run: RunObject) -> str:
    """The question, the answer, what was asked and said meanwhile, and the names of files."""
    found = [run["input"], *(file["name"] for file in run["files"]), run["text"] or run["summary"] or ""]
    for part in run["parts"]:
        if part["type"] == "message":
            found.append(part["input"])
        elif part["type"] == "question" and not part.get("browser"):
            found += [part["prompt"], part["value"]]
        elif part["type"] == "file":
            found.append(part["name"])
    return "\n".join(_texts(found))


def snippet(text: str, words: list[str]) -> str:
    """The text around the first word, without Markdown's marks unless the word is among them."""
    at = _find(text, words[0])
    low, high = max(0, at - _EXCERPT_REACH), at + _EXCERPT_REACH
    if low:
        low = text.find("\n", low, at - _SNIPPET_BEFORE) + 1 or low
    excerpt = without_marks(text[low:high])
    if words[0] not in plain(excerpt):
        excerpt = " ".join(text[low:high].split())
    start = max(0, _find(excerpt, words[0]) - _SNIPPET_BEFORE)
    end = start + _SNIPPET_LENGTH
    is_cut = end < len(excerpt) or high < len(text)
    return ("…" if low or start else "") + excerpt[start:end].strip() + ("…" if is_cut else "")


def _find(text: str, word: str) -> int:
    """Where the word is in the text as written, whose length differs from that of its plain form."""
    ahead, low, high = plain(text).find(word), 0, len(text)
    while high - low > 1:
        middle = (low + high) // 2
        if (passed := len(plain(text[low:middle]))) <= ahead:
            low, ahead = middle, ahead - passed
        else:
            high = middle
    return low


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
