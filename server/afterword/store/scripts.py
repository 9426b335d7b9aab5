"""The Lua files, with their `--#use NAME` lines resolved."""

import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import NamedTuple

_FOLDER = files("afterword.store") / "lua"
_USE = re.compile(r"^--#use (\w+)$", re.MULTILINE)


class Script(NamedTuple):
    source: str
    sha: str


@cache
def script(name: str) -> Script:
    included: set[str] = set()

    def include(use: re.Match[str]) -> str:
        if use[1] in included:
            return ""
        included.add(use[1])
        return _USE.sub(include, (_FOLDER / "lib" / f"{use[1]}.lua").read_text("utf-8"))

    source = _USE.sub(include, (_FOLDER / f"{name}.lua").read_text("utf-8"))
    return Script(source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest())
