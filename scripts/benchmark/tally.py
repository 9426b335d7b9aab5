"""Comparing the text that a client got with the tokens that were emitted."""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_TOKEN = re.compile(r" ?[^ ]+| ")


class Piece(NamedTuple):
    at: float
    text: str


def count_lost(tokens: Sequence[str], pieces: Sequence[Piece]) -> int:
    """Tokens that are missing, repeated, changed or out of place. Zero only if the text is exactly right."""
    sent, received = "".join(tokens), "".join(piece.text for piece in pieces)
    if sent.startswith(received):
        return len(_TOKEN.findall(sent[len(received) :]))
    edits = SequenceMatcher(
        None, _TOKEN.findall(sent), _TOKEN.findall(received), autojunk=False
    ).get_opcodes()
    return sum(max(a_end - a, b_end - b) for kind, a, a_end, b, b_end in edits if kind != "equal")


def arrival_times(tokens: Sequence[str], pieces: Sequence[Piece]) -> list[float]:
    """When the client had each token whole, up to the first fault in its text."""
    received = "".join(piece.text for piece in pieces)
    times: list[float] = []
    remaining = iter(pieces)
    checked, reached, at = 0, 0, 0.0
    for token in tokens:
        if not received.startswith(token, checked):
            break
        checked += len(token)
        while reached < checked:
            at, text = next(remaining)
            reached += len(text)
        times.append(at)
    return times


def percentiles_ms(seconds: list[float], *ranks: int) -> list[float]:
    if not seconds:
        raise RuntimeError("nothing arrived")
    seconds.sort()
    return [1000 * seconds[math.ceil(len(seconds) * rank / 100) - 1] for rank in ranks]
