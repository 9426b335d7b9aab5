"""Prints docs/reference.md, from the signatures and docstrings of what the public modules export."""

import ast
import inspect
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from itertools import pairwise
from typing import Any

INTRODUCTION = """\
# Python API reference

Every public name, with its signature. A name that is not here may change in any release. This page is made from the
code, by `python scripts/reference.py > docs/reference.md`."""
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
DESCRIBED_ELSEWHERE = {"RunObject": "A `TypedDict` with [these fields](protocol.md#the-run-object)."}
WIDTH = 100
Function = ast.FunctionDef | ast.AsyncFunctionDef


def page() -> str:
    blocks = [INTRODUCTION]
    owners: dict[str, str] = {}
    for title, (module, manual, names) in SECTIONS.items():
        blocks += [f"## {title}", f"In `{module}`; see [the guide]({manual})."]
        for name in names.split():
            value = getattr(import_module(module), name)
            blocks += [f"### `{name}`", *_describe(value, owners)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _describe(value: Any, owners: dict[str, str]) -> Iterator[str]:
    """`owners` says under which class each method so far was described, so that an inherited one appears once."""
    node = _parse(value)
    if node.name in DESCRIBED_ELSEWHERE:
        yield DESCRIBED_ELSEWHERE[node.name]
    elif isinstance(node, Function):
        yield from (_code(_signature(node, node.name)), ast.get_docstring(node) or "")
    else:
        yield from _describe_class(value, node, owners)


def _describe_class(value: type, node: ast.ClassDef, owners: dict[str, str]) -> Iterator[str]:
    is_error = issubclass(value, BaseException)
    ours = [it for it in value.__mro__ if it.__module__.startswith("afterword")]
    body = [statement for it in (ours[:1] if is_error else ours) for statement in _parse(it).body]
    methods: dict[str, Function] = {}
    for method in body:
        if isinstance(method, Function) and not _is_marked(method, "overload"):
            methods.setdefault(method.name, method)
    members = list(_fields(body))
    if (start := methods.get("__init__")) and node.name not in HANDED_TO_YOU:
        members.append(_signature(start, "__init__", indent=4))
    listed, sections, shared = [], [], defaultdict(list)
    for name, method in methods.items():
        if name.startswith("_"):
            continue
        signature, note = _signature(method, name), ast.get_docstring(method) or ""
        if _is_marked(method, "property"):
            members += [*_comment(note), signature]
        elif (owner := owners.setdefault(getattr(value, name).__qualname__, node.name)) != node.name:
            shared[owner].append(f"`{name}`")
        elif "\n" in signature:
            sections += [f"#### `{node.name}.{name}`", _code(signature), note]
        else:
            listed.append(_list_item(signature, note))
    bases = ", ".join(ast.unparse(base) for base in node.bases if is_error or issubclass(value, dict))
    head = f"class {node.name}({bases})".removesuffix("()")
    if members:
        yield _code(f"{head}:\n" + textwrap.indent("\n".join(members), "    "))
    elif bases:
        yield f"`{head}`"
    yield ast.get_docstring(node) or ""
    if start and (attributes := sorted(_attributes(start) - _names(body))):
        yield f"Attributes: {', '.join(f'`{name}`' for name in attributes)}."
    for owner, names in shared.items():
        yield f"These methods work as [`{owner}`'s](#{owner.lower()}) do: {', '.join(names)}."
    yield "\n".join(listed)
    yield from sections


def _is_marked(function: Function, decorator: str) -> bool:
    return decorator in map(ast.unparse, function.decorator_list)


def _list_item(signature: str, note: str) -> str:
    short = _quoted(signature.replace("def ", "", 1).removesuffix(" -> None"))
    lines = textwrap.wrap(" ".join(note.split()), WIDTH + 20, break_on_hyphens=False)
    return "\n  ".join([f"- `{short}`{':' if note else ''}", *lines])


def _comment(note: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(note, WIDTH - 6)]


def _fields(body: list[ast.stmt]) -> Iterator[str]:
    for field, following in pairwise([*body, ast.Pass()]):
        if isinstance(field, ast.AnnAssign) and not ast.unparse(field.target).startswith("_"):
            yield from _comment(ast.get_docstring(ast.Module([following], [])) or "")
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
    if _is_marked(function, "property"):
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
    return f"```python\n{_quoted(text)}\n```"


def _quoted(code: str) -> str:
    return re.sub(r"(?<!\w)'([\w-]*)'", r'"\1"', code)


if __name__ == "__main__":
    print(page(), end="")
