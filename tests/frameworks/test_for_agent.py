"""`tool.for_agent()` with the frameworks' own context parameters and control flow."""

from typing import Annotated

from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime
from langgraph.types import Command, interrupt
from pydantic_ai import Agent, ApprovalRequired, DeferredToolRequests, DeferredToolResults, RunContext
from pydantic_ai.models.test import TestModel

from afterword import App
from afterword.testing import run_agent
from tests.harness.processes import until


async def through_langgraph(app, calls):
    """Makes the calls in one ToolNode, and says yes to each interrupt. The text is their results."""
    node = ToolNode([tool.for_agent() for tool, _ in calls])
    builder = StateGraph(MessagesState).add_node("tools", node).add_edge(START, "tools")
    graph = builder.compile(checkpointer=InMemorySaver())
    asked = [{"id": f"c{n}", "name": tool.name, "args": args} for n, (tool, args) in enumerate(calls)]

    @app.agent
    async def agent(run):
        config = {"configurable": {"thread_id": "t1"}}
        state = await graph.ainvoke({"messages": [AIMessage("Hi", tool_calls=asked)]}, config)
        while "__interrupt__" in state:
            state = await graph.ainvoke(Command(resume="yes"), config)
        return " | ".join(message.text for message in state["messages"][1:])

    return node, await run_agent(agent, None)


async def test_langgraph_injects_its_context_and_hides_it_from_the_model():
    app = App()

    @app.tool(fallback="cache")
    def describe(
        word: str, state: Annotated[dict, InjectedState], config: RunnableConfig, runtime: ToolRuntime
    ) -> str:
        """Describe."""
        return (
            f"{word} {state['messages'][0].text} {config['configurable']['thread_id']} {runtime.tool_call_id}"
        )

    node, run = await through_langgraph(app, [(describe, {"word": "Oh"})])
    assert list(node.tools_by_name["describe"].tool_call_schema.model_fields) == ["word"]
    assert run["text"] == "Oh Hi t1 c0"


async def test_an_interrupt_passes_through_and_the_replayed_node_writes_once():
    app, charges = App(), []

    @app.tool(writes=True)
    async def charge(cents: int, config: RunnableConfig, runtime: ToolRuntime) -> str:
        """Charge."""
        charges.append(cents)
        return "charged"

    @app.tool
    async def confirm() -> str:
        """Confirm."""
        await until(lambda: charges)
        return interrupt("Sure?")

    _, run = await through_langgraph(app, [(charge, {"cents": 5}), (confirm, {})])
    assert (run["text"], charges) == ("charged | yes", [5])
    assert [call["state"] for call in run["tools"] if call["tool"] == "confirm"] == ["deferred", "ok"]


async def test_a_write_that_pydantic_ai_defers_for_approval_runs_once_approved():
    app, charges = App(), []

    @app.tool(writes=True)
    async def charge(ctx: RunContext, cents: int) -> dict[str, int]:
        """Charge."""
        if not ctx.tool_call_approved:
            raise ApprovalRequired
        charges.append(cents)
        return {"charges": len(charges)}

    framework = Agent(TestModel(), tools=[charge.for_agent()], output_type=[str, DeferredToolRequests])

    @app.agent
    async def agent(run):
        first = await framework.run("Pay")
        approved = DeferredToolResults(approvals={it.tool_call_id: True for it in first.output.approvals})
        second = await framework.run(message_history=first.all_messages(), deferred_tool_results=approved)
        return second.output

    run = await run_agent(agent, None)
    assert run["text"] == '{"charge":{"charges":1}}'
    assert [call["state"] for call in run["tools"]] == ["deferred", "ok"]
