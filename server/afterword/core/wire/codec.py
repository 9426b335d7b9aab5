"""What may travel as JSON. It is strict with what clients send; `values` converts what agents produce."""

import hashlib
import math
from typing import Any

import msgpack
import orjson

from afterword.core.errors import Refused
from afterword.core.limits import MAX_VALUES


def parse_object(data: bytes | str, max_nesting: int, *, packed: bool = False) -> dict[str, Any]:
    """A frame or a body. Whatever passes can be written again, as JSON and as MessagePack."""
    try:
        value = msgpack.unpackb(data) if packed else orjson.loads(data)
    except (ValueError, TypeError) as error:
        if isinstance(error, msgpack.StackError) or "depth" in str(error):
            raise _too_deep(max_nesting) from None
        encoding = "MessagePack" if packed else "JSON"
        raise Refused("bad_request", f"Not valid {encoding}: {str(error) or 'bad format'}") from None
    if not isinstance(value, dict):
        raise Refused("bad_request", "Expected an object.")
    level: list[Any] = [value]
    values = 0
    for _ in range(max_nesting):
        # Looking at a value holds up every socket, however few bytes it took.
        if (values := values + sum(map(len, level))) > MAX_VALUES:
            raise Refused("too_large", f"A frame or a body may hold {MAX_VALUES} values at most.")
        members = [member for each in level for member in (each.values() if type(each) is dict else each)]
        if packed:
            _require_json_types(level, members)
        level = [member for member in members if type(member) in (dict, list)]
        if not level:
            return value
    raise _too_deep(max_nesting)


def canonical(value: Any) -> bytes:
    """Equal values give equal bytes."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def digest(*parts: Any) -> str:
    return hashlib.sha256(canonical(parts)).hexdigest()[:32]


def short_digest(value: Any) -> str:
    return hashlib.blake2b(canonical(value), digest_size=12).hexdigest()


def as_answer(value: Any) -> bytes:
    """The form in which answers and choices are stored and compared."""
    return canonical(as_browsers_send(value))


def as_browsers_send(value: Any) -> Any:
    """JavaScript has one kind of number, and writes 1.0 as 1."""
    if isinstance(value, dict):
        return {key: as_browsers_send(each) for key, each in value.items()}
    if isinstance(value, list):
        return [as_browsers_send(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _require_json_types(containers: list[Any], members: list[Any]) -> None:
    keys = (key for each in containers if type(each) is dict for key in each)
    if not all(type(key) is str for key in keys) or not all(map(_is_json, members)):
        raise Refused("bad_request", "Only JSON values are allowed: no binary data, extensions or NaN.")


def _is_json(value: Any) -> bool:
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) in (str, int, bool, dict, list)


def _too_deep(max_nesting: int) -> Refused:
    return Refused("too_large", f"Values may be nested {max_nesting} levels deep at most.")
