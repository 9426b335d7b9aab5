"""`for_agent()` in the real frameworks, and under a type checker."""

from __future__ import annotations

import asyncio
import subprocess
import sys

import pytest
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool as langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, ToolRuntime
from langgraph.types import Command, interrupt
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, ModelRetry, RunContext
from pydantic_ai.models.test import TestModel as StandIn

from afterword import App
from afterword.testing import run_agent


def states(run):
    return [(call["tool"], call["state"]) for call in run["tools"]]


async def test_pydantic_ai_gets_the_schema_its_context_its_retries_and_an_honest_timeout():
    app, model = App(), StandIn()

    @app.tool(name="weather")
    def look_up(ctx: RunContext[str], city: str, days: int = 1) -> dict[str, str]:
        """The forecast.

        Args:
            city: Where.
        """
        if not ctx.retry:
            raise ModelRetry("Once more.")
        return {"for": ctx.deps}

    @app.tool(timeout=0.05)
    async def news() -> list[str]:
        return await asyncio.Future()

    async def agent(run):
        assistant = Agent(model, deps_type=str, tools=[look_up.for_agent(), news.for_agent()])
        return (await assistant.run("Hi", deps="ann")).output

    run = await run_agent(agent, raise_errors=True)
    weather = model.last_model_request_parameters.function_tools[0]
    schema = weather.parameters_json_schema
    assert (weather.name, weather.description, schema["required"]) == ("weather", "The forecast.", ["city"])
    assert (
        list(schema["properties"]) == ["city", "days"]
        and schema["properties"]["city"]["description"] == "Where."
    )
    assert sorted(states(run)) == [("news", "tool_timeout"), ("weather", "deferred"), ("weather", "ok")]
    assert '{"for":"ann"}' in run["text"] and "timed out" in run["text"]


async def test_a_write_that_waits_for_pydantic_ais_approval_executes_afterwards():
    @App().tool(writes=True)
    async def pay(ctx: RunContext[None], amount: int) -> str:
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        return "paid"

    async def agent(run):
        assistant = Agent(StandIn(), tools=[pay.for_agent()], output_type=[str, DeferredToolRequests])
        asked = await assistant.run("Pay")
        approved = asked.output.build_results(approve_all=True)
        return (
            await assistant.run(message_history=asked.all_messages(), deferred_tool_results=approved)
        ).output

    run = await run_agent(agent, raise_errors=True)
    assert states(run) == [("pay", "deferred"), ("pay", "ok")] and "paid" in run["text"]


async def test_langgraph_replays_a_node_without_repeating_its_write():
    app, orders = App(), []

    @app.tool(writes=True)
    async def order(sku: str, config: RunnableConfig, runtime: ToolRuntime) -> str:
        """Places an order."""
        orders.append((sku, config["configurable"]["thread_id"], runtime.tool_call_id))
        return "ordered"

    @app.tool
    async def approve(what: str) -> str:
        """Asks the user."""
        while not orders:
            await asyncio.sleep(0.01)
        return interrupt(what)

    async def agent(run):
        graph = StateGraph(MessagesState).add_node(
            "tools", ToolNode([order.for_agent(), approve.for_agent()])
        )
        graph = graph.add_edge(START, "tools").compile(InMemorySaver())
        calls = [
            {"name": "order", "args": {"sku": "tea"}, "id": "1"},
            {"name": "approve", "args": {"what": "Ship?"}, "id": "2"},
        ]
        config = {"configurable": {"thread_id": "t"}}
        paused = await graph.ainvoke({"messages": [AIMessage("", tool_calls=calls)]}, config)
        done = await graph.ainvoke(Command(resume=await run.ask(paused["__interrupt__"][0].value)), config)
        return " ".join(message.content for message in done["messages"][1:])

    run = await run_agent(agent, answers={"Ship?": "yes"}, raise_errors=True)
    assert (run["text"], orders) == ("ordered yes", [("tea", "t", "1")])
    assert sorted(states(run)) == [("approve", "deferred"), ("approve", "ok"), ("order", "ok")]
    assert list(langchain_tool(order.for_agent()).tool_call_schema.model_fields) == ["sku"]


@pytest.mark.parametrize("durable", [False, True])
async def test_a_node_that_runs_again_gets_each_of_its_writes_back_and_the_next_node_makes_its_own(durable):
    app, made, heard = App(), [], []

    @app.tool(writes=True)
    async def set_lock(locked: bool) -> int:
        made.append(locked)
        return len(made)

    async def first(state):
        heard.append([await set_lock.for_agent()(it) for it in (True, False, True)])
        interrupt("Go on?")

    async def second(state):
        await set_lock(False)

    @app.agent(durable=durable)
    async def agent(run):
        graph = StateGraph(MessagesState).add_sequence([first, second]).add_edge(START, "first")
        graph, config = graph.compile(InMemorySaver()), {"configurable": {"thread_id": "t"}}
        await graph.ainvoke({"messages": []}, config)
        await graph.ainvoke(Command(resume=await run.ask("Go on?")), config)

    await run_agent(agent, answers=["yes"], raise_errors=True)
    assert (made, heard) == ([True, False, True, False], [[1, 2, 3]] * (2 + durable))


async def test_passthrough_names_other_exceptions():
    with pytest.raises(KeyError):
        await App().tool(passthrough=LookupError)(lambda: {}["missing"])()


TYPED = """
from typing import assert_type
from afterword import App, ToolResult

app = App()

@app.tool
async def search(query: str) -> list[str]: return [query]

@app.tool(timeout=3, fallback="cache")
def count(text: str, *, words: bool = False) -> int: return len(text)

async def main() -> None:
    assert_type(await search("a"), ToolResult[list[str]])
    assert_type((await count("a", words=True)).value, int | None)
    assert_type(await count.for_agent()("a"), int | str)
    await search(1)  # type: ignore[arg-type]
    await count.for_agent()("a", lines=True)  # type: ignore[call-arg]
"""


def test_tools_keep_their_types(tmp_path):
    (tmp_path / "typed.py").write_text(TYPED)
    checked = subprocess.run(
        [sys.executable, "-m", "mypy", tmp_path / "typed.py"], capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stdout
