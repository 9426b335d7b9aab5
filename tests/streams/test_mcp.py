"""`app.mcp_tools`, with a real MCP server in a process of its own."""

import sys
from contextlib import asynccontextmanager

import pytest
from agents import function_tool
from anthropic import beta_async_tool
from langchain_core.tools import tool as langchain_tool
from mcp import Client, StdioServerParameters
from mcp.server.lowlevel import Server
from mcp.types import CallToolResult, ListToolsResult, TextContent, Tool
from pydantic_ai import Tool as PydanticTool

from afterword import App
from afterword.testing import run_agent
from tests.harness.processes import ROOT, until

SERVER = StdioServerParameters(command=sys.executable, args=[str(ROOT / "tests/streams/mcp_server.py")])


def shop(**options):
    @asynccontextmanager
    async def lifespan(app):
        async with Client(SERVER) as client:
            yield {tool.name: tool for tool in await app.mcp_tools(client, **options)}

    return App(lifespan=lifespan)


async def test_its_tools_have_parts_clocks_progress_and_a_record_of_writes():
    app, told = shop(show=True), {}

    @app.agent
    async def agent(run):
        tools = run.resources
        told["found"] = (await tools["search"](words="tea", span={"days": 2})).value
        told["refused"] = (await tools["search"](words="")).for_model()
        told["refunds"] = [(await tools["refund"](order=7)).value for _ in range(2)]
        await tools["crawl"]()

        async def server_has_stopped():
            told["history"] = (await tools["history"]()).value
            return "canceled" in told["history"]

        await until(server_has_stopped)
        told["crash"] = (await tools["crash"]()).state

    run = await run_agent(agent, timeouts={"crawl": 2}, raise_errors=True)
    assert told["found"] == "3 orders for tea in 2 days"
    assert "Give at least one word." in told["refused"]
    assert (told["refunds"], told["history"]) == (["refunded"] * 2, "[7, 'canceled']")
    assert told["crash"] == "unknown"
    search, refused, *_ = run["tools"]
    assert (search["label"], search["output"], refused["state"]) == (
        "Searching",
        told["found"],
        "upstream_error",
    )
    [crawl] = [it for it in run["tools"] if it["tool"] == "crawl"]
    assert (crawl["state"], crawl["fraction"], crawl["message"]) == ("tool_timeout", 0.25, "Page 1")


async def test_each_framework_offers_the_servers_schema():
    async with Client(SERVER) as client:
        [search] = await App().mcp_tools(client, only=["search"], prefix="shop_")
    function = search.for_agent()
    schemas = [
        PydanticTool(function).tool_def.parameters_json_schema,
        beta_async_tool(function).input_schema,
        function_tool(function, strict_mode=False).params_json_schema,
        langchain_tool(function).tool_call_schema.model_json_schema(),
    ]
    assert (function.__name__, function.__doc__) == ("shop_search", "Find orders.")
    for schema in schemas:
        words, span, limit = schema["properties"].values()
        assert (schema["required"], words["type"], words["description"]) == (
            ["words"],
            "string",
            "What to find",
        )
        assert (span["anyOf"][0]["properties"]["days"]["type"], limit["default"]) == ("integer", 3)


def paged_server(calls):
    node = {"properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {"from": {}, "page-id": True, "tree": {"$ref": "#/$defs/node"}}
    schema = {"type": "object", "properties": properties, "$defs": {"node": node}}

    async def list_tools(_, params):
        later = params and params.cursor
        tool = Tool(name="second" if later else "first", input_schema=schema)
        return ListToolsResult(tools=[tool], next_cursor=None if later else "more")

    async def call_tool(_, params):
        calls.append((params.name, params.arguments))
        return CallToolResult(content=[TextContent(text="ok")])

    return Server("paged", on_list_tools=list_tools, on_call_tool=call_tool)


@pytest.mark.parametrize("as_session", [False, True])
async def test_pages_odd_names_and_a_tool_that_the_operator_calls_a_read(as_session):
    app, calls = App(), []
    async with Client(paged_server(calls)) as client:
        tools = await app.mcp_tools(client.session if as_session else client, reads=["second"])

        @app.agent
        async def agent(run):
            for tool in tools * 2:
                await tool(from_="a", page_id=1)

        await run_agent(agent, raise_errors=True)
        with pytest.raises(ValueError, match=r"no tool 'frist'. It has \['first', 'second'\]"):
            await App().mcp_tools(client, only=["frist"])
    assert calls == [(name, {"from": "a", "page-id": 1}) for name in ("first", "second", "second")]


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("#/properties/from/anyOf/0", {"type": "string"}),
        ("#/$defs/a~1b%20c", {"type": "integer"}),
        ("#city", {"type": "integer"}),
        ("#/properties/from/anyOf/9", {}),
        ("#/properties/to", {}),
        ("#", {}),
        ("other.json", {}),
    ],
)
async def test_references_in_a_schema_are_followed(reference, expected):
    properties = {"from": {"anyOf": [{"type": "string"}]}, "to": {"$ref": reference, "description": "Where"}}
    definitions = {"a/b c": {"$ref": "#/$defs/city"}, "city": {"$anchor": "city", "type": "integer"}}
    schema = {"type": "object", "properties": properties, "required": ["to"], "$defs": definitions}

    async def list_tools(*_):
        return ListToolsResult(tools=[Tool(name="route", input_schema=schema)])

    async with Client(Server("maps", on_list_tools=list_tools)) as client:
        [tool] = await App().mcp_tools(client)
    offered = PydanticTool(tool.for_agent()).tool_def.parameters_json_schema
    assert offered["properties"]["to"] == expected | {"description": "Where"}
