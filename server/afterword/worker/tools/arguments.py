"""A tool's arguments and results as data: naming a call, and reading a stored value back."""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, get_type_hints

import orjson
from pydantic import BaseModel, TypeAdapter
from pydantic_core import to_jsonable_python

from afterword.core.wire.codec import canonical, digest
from afterword.core.wire.values import as_data, jsonable

# What frameworks inject. It differs from call to call, even where it is JSON.
_CONTEXT = re.compile(
    r"\b(RunContext(Wrapper)?|ToolContext|RunnableConfig|ToolRuntime|Injected(State|Store|ToolCallId))\b"
)


class CallName(NamedTuple):
    """What tells a call from others."""

    of_json: str
    """Of the arguments that have a JSON form. It is the same for the same call, in every process."""
    plain: dict[str, Any]
    """The attributes of arguments that are plain objects."""
    opaque: dict[str, Any]
    """Arguments such as a connection, which may or may not say what the call is about."""
    objects: list[Any]
    """The plain and the opaque arguments themselves."""

    @property
    def whole(self) -> str:
        return digest(self.of_json, self.plain) if self.plain else self.of_json


UNNAMED = CallName("", {}, {}, [])


class Signature:
    def __init__(self, tool: str, function: Callable[..., Any], key: Callable[..., object] | None) -> None:
        self._tool = tool
        self._function = function
        self._key = key
        self.has_key = key is not None
        self._signature = inspect.signature(function)
        self._unnamed = {
            name for name, it in self._signature.parameters.items() if _CONTEXT.search(str(it.annotation))
        }

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> inspect.BoundArguments:
        """With defaults filled in, so that every way to spell a call gives the same. Raises TypeError."""
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound

    def check_companion(self, function: Callable[..., Any]) -> None:
        """Raises TypeError unless `function` takes the same arguments."""
        named = [it for it in self._signature.parameters.values() if it.kind.name[:3] != "VAR"]
        args = [None for it in named if it.kind is not it.KEYWORD_ONLY]
        kwargs = {it.name: None for it in named if it.kind is it.KEYWORD_ONLY}
        with suppress(ValueError):  # some built-ins have no signature
            inspect.signature(function).bind(*args, **kwargs)

    def name(self, bound: inspect.BoundArguments) -> CallName:
        if self._key is not None:
            return CallName(digest(self._tool, _as_data(self._key(*bound.args, **bound.kwargs))), {}, {}, [])
        json, plain, opaque, objects = {}, {}, {}, []
        for name, value in self.given(bound).items():
            try:
                json[name] = _as_data(value)
            except (ValueError, RecursionError):
                objects.append(value)
                try:
                    plain[name] = _as_data(value, _attributes)
                except (ValueError, RecursionError):
                    opaque[name] = value
        return CallName(digest(self._tool, json), plain, opaque, objects)

    def given(self, bound: inspect.BoundArguments) -> dict[str, Any]:
        """The arguments by name, without what a framework has injected."""
        given: dict[str, Any] = {}
        for name, value in bound.arguments.items():
            if name not in self._unnamed and not _CONTEXT.search(type(value).__name__):
                is_open = self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
                given |= value if is_open else {name: value}
        return given

    def encode(self, value: Any) -> bytes:
        with suppress(Exception):
            return self._result.dump_json(value, by_alias=True, round_trip=True, warnings="error")
        return orjson.dumps(jsonable(value))

    def decode(self, json: bytes | str) -> Any:
        """As the function's return annotation has it, or else as plain JSON."""
        with suppress(Exception):
            return self._result.validate_json(json)
        return orjson.loads(json)

    @cached_property
    def _result(self) -> TypeAdapter[Any]:
        with suppress(Exception):
            return TypeAdapter(get_type_hints(self._function, include_extras=True)["return"])
        return TypeAdapter(Any)


def data_among(values: Iterable[Any]) -> list[Any]:
    """Those that have a stable form, in that form."""
    data = []
    for value in values:
        with suppress(ValueError, RecursionError):
            data.append(_as_data(value))
    return data


def _as_data(value: Any, fallback: Callable[[Any], Any] | None = None) -> Any:
    """Raises ValueError for a value with no stable form. Unlike an encoder, it never consumes an iterator."""
    inner = partial(_as_data, fallback=fallback)
    if value is None or isinstance(value, str | int | float):
        return jsonable(value)
    if isinstance(value, bytes | bytearray):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, Mapping):
        return {str(inner(key)): inner(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [inner(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=canonical)
    if isinstance(value, BaseModel):
        return inner(dict(value))
    if is_dataclass(value) and not isinstance(value, type):
        return {it.name: inner(getattr(value, it.name)) for it in fields(value)}
    if hasattr(value, "get_secret_value"):
        return inner(value.get_secret_value())
    if (data := as_data(value)) is not value:
        return inner(data)
    if isinstance(value, Iterable):
        raise ValueError("not data")
    return jsonable(to_jsonable_python(value, fallback=fallback))


def _attributes(value: Any) -> Any:
    """Of an object that hides nothing, as if it were a dataclass."""
    attributes = getattr(value, "__dict__", None)
    if not attributes or callable(value) or any(name.startswith("_") for name in attributes):
        raise ValueError("not data")
    return [type(value).__name__, _as_data(attributes, _attributes)]
