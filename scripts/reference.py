"""Prints docs/reference.md, from the signatures and docstrings of what the public modules export."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from typing import Any

INTRODUCTION = """\
# Python API reference

Every public name, with its signature. A name that is not here may change in any release. If you are new, start with
the [tutorial](tutorial.md). The [protocol](protocol.md) has the HTTP routes and frames, [settings](settings.md) the
commands, and [browser](browser.md) the JavaScript client.

This page is made from the code, by `python scripts/reference.py > docs/reference.md`."""
SECTIONS = {
    "Agents": ("afterword", "agents.md", "App Budget Run File Relayed http_client"),
    "Tools": ("afterword", "tools.md", "Tool ToolResult current_call ToolCall BrowserTool"),
    "Outside jobs": ("afterword", "jobs.md", "Publisher Job"),
    "The run object": ("afterword", "protocol.md", "RunObject EndedRun"),
    "Exceptions": (
        "afterword",
        "agents.md",
        "AfterwordError Failure AnswerTimeout Refused ConnectionFailed UpstreamError InvalidArguments "
        "AlreadyCalled StreamError",
    ),
    "The client": ("afterword.client", "python-client.md", "connect Client Session"),
    "Testing": ("afterword.testing", "testing.md", "run_agent"),
}
HANDED_TO_YOU = {"Run", "File", "Tool", "ToolCall", "Job", "Client", "Session", "AlreadyCalled"}
WIDTH = 100
Function = ast.FunctionDef | ast.AsyncFunctionDef


def page() -> str:
    blocks = [INTRODUCTION]
    for title, (module, manual, names) in SECTIONS.items():
        blocks += [f"## {title}", f"These are in `{module}`, and [the manual]({manual}) explains them."]
        for name in names.split():
            blocks += [f"### `{name}`", *_describe(getattr(import_module(module), name))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _describe(value: Any) -> Iterator[str]:
    node = _parse(value)
    if isinstance(node, Function):
        yield from (_code(_signature(node, node.name)), ast.get_docstring(node) or "")
        return
    is_error = issubclass(value, BaseException)
    ours = [it for it in value.__mro__ if it.__module__.startswith("afterword")]
    body = [statement for it in (ours[:1] if is_error else ours) for statement in _parse(it).body]
    methods: dict[str, Function] = {}
    for method in body:
        if isinstance(method, Function) and "overload" not in map(ast.unparse, method.decorator_list):
            methods.setdefault(method.name, method)
    bases = [base for base in node.bases if is_error or issubclass(value, dict)]
    members = list(_fields(body))
    if (start := methods.get("__init__")) and node.name not in HANDED_TO_YOU:
        members.append(_signature(start, "__init__", indent=4))
    head = f"class {node.name}({', '.join(map(ast.unparse, bases))})".removesuffix("()")
    yield _code(f"{head}:\n" + textwrap.indent("\n".join(members), "    ") if members else head)
    yield ast.get_docstring(node) or ""
    if start and (attributes := sorted(_attributes(start) - _names(body))):
        yield f"Attributes: {', '.join(f'`{name}`' for name in attributes)}."
    for name, method in methods.items():
        if not name.startswith("_"):
            yield f"#### `{node.name}.{name}`"
            yield from (_code(_signature(method, name)), ast.get_docstring(method) or "")


def _fields(body: list[ast.stmt]) -> Iterator[str]:
    for field, following in pairwise([*body, ast.Pass()]):
        if isinstance(field, ast.AnnAssign) and not ast.unparse(field.target).startswith("_"):
            note = ast.get_docstring(ast.Module([following], [])) or ""
            yield from (f"# {line}" for line in textwrap.wrap(note, WIDTH - 6))
            yield ast.unparse(field)


def _names(body: list[ast.stmt]) -> set[str]:
    return {ast.unparse(field.target) for field in body if isinstance(field, ast.AnnAssign)}


def _attributes(start: Function) -> set[str]:
    assigned = (
        it for it in ast.walk(start) if isinstance(it, ast.Attribute) and isinstance(it.ctx, ast.Store)
    )
    return {it.attr for it in assigned if ast.unparse(it.value) == "self" and not it.attr.startswith("_")}


def _signature(function: Function, name: str, indent: int = 0) -> str:
    returns = ast.unparse(function.returns) if function.returns else "None"
    if "property" in map(ast.unparse, function.decorator_list):
        return f"{name}: {returns}"
    start = f"{'async ' if isinstance(function, ast.AsyncFunctionDef) else ''}def {name}("
    parameters = list(_parameters(function.args))
    if len(line := f"{start}{', '.join(parameters)}) -> {returns}") + indent <= WIDTH:
        return line
    return "\n".join([start, *(f"    {each}," for each in parameters), f") -> {returns}"])


def _parameters(args: ast.arguments) -> Iterator[str]:
    def written(arg: ast.arg, default: ast.expr | None) -> str:
        return ast.unparse(arg) + (f" = {ast.unparse(default)}" if default else "")

    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
    for arg, default in zip(positional, defaults, strict=True):
        if arg.arg != "self":
            yield written(arg, default)
            if arg in args.posonlyargs[-1:]:
                yield "/"
    if args.vararg or args.kwonlyargs:
        yield "*" + (ast.unparse(args.vararg) if args.vararg else "")
    yield from map(written, args.kwonlyargs, args.kw_defaults)
    if args.kwarg:
        yield "**" + ast.unparse(args.kwarg)


def _parse(value: Any) -> ast.ClassDef | Function:
    [node] = ast.parse(inspect.getsource(value)).body
    assert isinstance(node, ast.ClassDef | Function)
    return node


def _code(text: str) -> str:
    return "```python\n" + re.sub(r"(?<!\w)'([\w-]*)'", r'"\1"', text) + "\n```"


if __name__ == "__main__":
    print(page(), end="")
