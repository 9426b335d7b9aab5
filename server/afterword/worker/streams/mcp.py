"""An MCP server's tools as Afterword's own."""

import inspect
import keyword
import re
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import WithJsonSchema

from afterword.core.tool import ConnectionFailed, InvalidArguments, UpstreamError
from afterword.worker.tools.call import current_call
from afterword.worker.tools.tool import Tool

if TYPE_CHECKING:
    from afterword.worker.tools.toolbox import Toolbox

# JSON-RPC's codes, and those that MCP's client gives when it is the one that gave up.
_INVALID_PARAMS, _CONNECTION_CLOSED, _REQUEST_TIMEOUT = -32602, -32000, -32001


async def mcp_tools(
    app: "Toolbox",
    session: Any,
    *,
    only: Collection[str] | None = None,
    reads: Collection[str] = (),
    writes: Collection[str] = (),
    prefix: str = "",
    timeout: float | None = None,
    show: Any = False,
) -> list[Tool[..., Any]]:
    """`session` is a `Client` or a `ClientSession` of the `mcp` package. `reads` and `writes` overrule what
    the server says of a tool; one that says nothing is a write."""
    listed = await _list_tools(session)
    offered = [it.name for it in listed]
    for option, names in (("only", only or ()), ("reads", reads), ("writes", writes)):
        if isinstance(names, str):
            raise TypeError(f"mcp_tools({option}=...) takes a list, as in [{names!r}].")
        if unknown := sorted(set(names) - set(offered)):
            raise ValueError(
                f"mcp_tools({option}=...): the server has no tool {unknown[0]!r}. It has {offered}."
            )
    tools = []
    for tool in (it for it in listed if only is None or it.name in only):
        only_reads = tool.name in reads or bool(tool.annotations and tool.annotations.read_only_hint)
        declare = app.tool(
            name=prefix + tool.name,
            label=tool.title or (tool.annotations and tool.annotations.title),
            timeout=timeout,
            writes=tool.name in writes or not only_reads,
            show=show,
        )
        tools.append(declare(_function(session, tool)))
    return tools


async def _list_tools(session: Any) -> list[Any]:
    from mcp.types import PaginatedRequestParams

    page = await session.list_tools()
    tools = list(page.tools)
    takes_cursor = "cursor" in inspect.signature(session.list_tools).parameters
    while cursor := page.next_cursor:
        where = {"cursor": cursor} if takes_cursor else {"params": PaginatedRequestParams(cursor=cursor)}
        page = await session.list_tools(**where)
        tools += page.tools
    return tools


def _function(session: Any, tool: Any) -> Callable[..., Any]:
    """Its signature carries the tool's schema, since that is where frameworks look for one."""
    schema = tool.input_schema
    properties = {
        name: it if isinstance(it, dict) else {} for name, it in schema.get("properties", {}).items()
    }
    required = schema.get("required") or ()
    spelled = _python_names(properties)

    async def call(**given: Any) -> Any:
        named = {spelled.get(name, name): value for name, value in given.items()}
        return await _call(
            session, tool.name, {n: it for n, it in named.items() if it is not None or n in required}
        )

    parameters = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if original in required else properties[original].get("default"),
            annotation=Annotated[Any, WithJsonSchema(_standing_alone(properties[original], schema))],
        )
        for name, original in spelled.items()
    ]
    if schema.get("additionalProperties"):
        parameters.append(inspect.Parameter("more_", inspect.Parameter.VAR_KEYWORD, annotation=Any))
    call.__name__, call.__doc__ = tool.name, tool.description or tool.title or tool.name
    call.__annotations__ = {it.name: it.annotation for it in parameters}
    vars(call)["__signature__"] = inspect.Signature(parameters)
    return call


async def _call(session: Any, name: str, arguments: dict[str, Any]) -> Any:
    from mcp import MCPError

    call = current_call()  # the session calls back from a task of its own

    async def on_progress(progress: float, total: float | None, message: str | None) -> None:
        call.progress(progress / total if total else None, message)

    try:
        result = await session.call_tool(name, arguments, progress_callback=on_progress)
    except MCPError as error:
        if error.code == _INVALID_PARAMS:
            raise InvalidArguments(error.message) from error
        if error.code == _CONNECTION_CLOSED:
            raise ConnectionFailed(error.message) from error
        if error.code == _REQUEST_TIMEOUT:
            raise TimeoutError from error
        raise
    text = "\n".join(block.text for block in result.content if block.type == "text")
    if result.is_error:
        raise UpstreamError(text, for_model=text)
    if all(block.type == "text" for block in result.content):
        return text if result.content else result.structured_content
    return [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]


def _python_names(properties: Collection[str]) -> dict[str, str]:
    """From a parameter's name to the server's: `from_` stands for `from`, and `page_id` for `page-id`."""
    names: dict[str, str] = {}
    for original in properties:
        name = re.sub(r"\W", "_", original, flags=re.ASCII).lstrip("_")
        name = name if name.isidentifier() else f"p_{name}"
        while keyword.iskeyword(name) or name in names or (name != original and name in properties):
            name += "_"
        names[name] = original
    return names


def _standing_alone(parameter: dict[str, Any], root: dict[str, Any]) -> Any:
    """Without references. Where a type contains itself, or is in another document, anything goes."""
    from referencing import Registry, Resource  # it comes with `mcp`
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    resource = Resource.from_contents(root, default_specification=DRAFT202012)

    def inlined(schema: Any, resolver: Any, within: tuple[int, ...]) -> Any:
        if isinstance(schema, list):
            return [inlined(it, resolver, within) for it in schema]
        if not isinstance(schema, dict):
            return schema
        rest = {
            key: inlined(it, resolver, (*within, id(schema)))
            for key, it in schema.items()
            if key not in ("$ref", "$anchor") or not isinstance(it, str)
        }
        if not isinstance(schema.get("$ref"), str):
            return rest
        try:
            found = resolver.lookup(schema["$ref"])
        except (Unresolvable, ValueError, TypeError):  # the last two, for a pointer into a list or a word
            return rest
        if id(found.contents) in within or not isinstance(found.contents, dict):
            return rest
        return inlined(found.contents, found.resolver, (*within, id(found.contents))) | rest

    return inlined(parameter, Registry().resolver_with_root(resource), (id(root),))
