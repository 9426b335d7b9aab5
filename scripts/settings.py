"""Rewrites the table that ends docs/settings.md, from the fields of `Config` and their docstrings."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from afterword.core.config import Config
from afterword.core.limits import MIB, Limits
from afterword.core.notify.config import NotifyConfig
from afterword.core.remote import RemoteConfig
from afterword.core.storage_config import StorageConfig

PAGE = Path(__file__).parents[1] / "docs/settings.md"
HEAD = "| `AFTERWORD_…` | Default | Meaning |\n| --- | --- | --- |\n"
GROUPS = {
    "Storage": StorageConfig,
    "Processes and sign-in": Config,
    "Notifications and replies": NotifyConfig,
    "Remote agents": RemoteConfig,
    "Limits": Limits,
}


def page() -> str:
    rows = []
    for title, model in GROUPS.items():
        rows.append(f"| **{title}** |||\n")
        rows += (_row(name, meaning) for name, meaning in described(model))
    return PAGE.read_text().partition(HEAD)[0] + HEAD + "".join(rows)


def described(model: type) -> Iterator[tuple[str, str]]:
    """The fields that this class itself declares, and that have a docstring."""
    [node] = ast.parse(inspect.getsource(model)).body
    assert isinstance(node, ast.ClassDef)
    for field, following in pairwise(node.body):
        if isinstance(field, ast.AnnAssign) and (meaning := ast.get_docstring(ast.Module([following], []))):
            yield ast.unparse(field.target), " ".join(meaning.split())


def _row(name: str, meaning: str) -> str:
    default = Config.model_fields[name].default
    suffix = "__<NAME>" if isinstance(default, dict) else ""
    return f"| `{name.upper()}{suffix}` | {_shown(name, default)} | {meaning} |\n"


def _shown(name: str, default: object) -> str:
    match default:
        case bool():
            return str(default).lower()
        case int() if name.endswith("_bytes"):
            return f"{default // MIB} MiB" if default >= MIB else f"{default // 1024} KiB"
        case int() | float():
            return str(default)
        case str():
            return f"`{default}`"
        case tuple():
            return ", ".join(f"`{it}`" for it in default)
    return ""


if __name__ == "__main__":
    PAGE.write_text(page())
