"""Reads "every Monday at 9" and "in two minutes" out of a question."""

import re
from dataclasses import dataclass

_DAYS = {"day": "*", "weekday": "MON-FRI"} | {
    f"{stem}day": stem[:3].upper() for stem in ("mon", "tues", "wednes", "thurs", "fri", "satur", "sun")
}
_NUMBERS = {"a": 1, "an": 1} | {
    word: number
    for number, word in enumerate(
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"], 1
    )
}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600}
_EVERY = re.compile(rf"\bevery ({'|'.join(_DAYS)})(?: at (\w+)(?::([0-5]\d))? ?([ap]m)?)?\b", re.IGNORECASE)
_IN = re.compile(rf"\bin (\d{{1,4}}|{'|'.join(_NUMBERS)}) ({'|'.join(_SECONDS)})s?\b", re.IGNORECASE)


@dataclass(frozen=True)
class Later:
    question: str
    """Without the words about time."""
    when: str
    cron: str | None = None
    seconds: int = 0


def read_later(text: str) -> Later | None:
    if found := _EVERY.search(text):
        days, hour, minute, half = (it.lower() for it in found.groups(""))
        clock = _number(hour or "9")
        if clock is None or clock > (12 if half else 23):
            return None
        if half:
            clock = clock % 12 + 12 * (half == "pm")
        return Later(_without(found), found[0].strip(), cron=f"{int(minute or 0)} {clock} * * {_DAYS[days]}")
    if (found := _IN.search(text)) and (count := _number(found[1].lower())):
        return Later(_without(found), found[0], seconds=count * _SECONDS[found[2].lower()])
    return None


def _number(word: str) -> int | None:
    return int(word) if re.fullmatch(r"\d{1,4}", word) else _NUMBERS.get(word)


def _without(found: re.Match[str]) -> str:
    return " ".join(found.string.replace(found[0], " ").split()).strip(" ,.:")
