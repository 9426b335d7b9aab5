"""In a shared conversation, some events are one person's own. The others get a blank, which keeps `seq` gapless."""

import re

import orjson

PERSONAL = ("run.seen", "run.feedback", "delivery")

# A nested value would be followed by another brace, and a quote in a text is escaped.
_READER = re.compile(rb',"reader":"([0-9a-f]+)"}')
_TAIL = len(',"reader":""}') + 32


def as_read_by(reader: str, frames: list[bytes]) -> list[bytes]:
    """`reader` is a user's key."""
    return [_shown(reader, frame) for frame in frames]


def _shown(reader: str, frame: bytes) -> bytes:
    if not (marked := _READER.fullmatch(frame[-_TAIL:])):
        return frame
    if marked[1].decode() == reader:
        return frame[:-_TAIL] + b"}"
    event = orjson.loads(frame)
    return orjson.dumps(
        {**{name: event[name] for name in ("seq", "session", "run", "at")}, "type": "private"}
    )
