"""Pydantic AI. Set MODEL to a name that it knows, as in `openai-chat:NAME`, and that provider's key."""

import asyncio
import os

from pydantic_ai import (
    Agent,
    AgentRunResultEvent,
    ModelMessagesTypeAdapter,
    ModelRetry,
    PartDeltaEvent,
    PartEndEvent,
    PartStartEvent,
    RunContext,
    TextPart,
    TextPartDelta,
    UsageLimits,
)

from afterword import App, Run

app = App()


@app.tool(timeout=8, label="Looking up the order…")
async def order_status(ctx: RunContext[str], order: int) -> str:
    """Say where an order is."""
    if order <= 0:
        raise ModelRetry("Order numbers start at 1.")
    await asyncio.sleep(0.3)  # stands for your database
    return f"Order {order} has shipped to {ctx.deps}."


agent = Agent(os.environ["MODEL"], deps_type=str, tools=[order_status.for_agent()])


@app.agent(name="pydantic-ai", ack="Looking into it…")
async def support(run: Run) -> None:
    history = ModelMessagesTypeAdapter.validate_python(await run.load("messages") or [])
    async with agent.run_stream_events(
        run.input, deps=run.user, message_history=history, usage_limits=UsageLimits(request_limit=8)
    ) as events:
        async for event in events:
            match event:
                case PartStartEvent(part=TextPart(content=text)):
                    run.write(text)
                case PartDeltaEvent(delta=TextPartDelta(content_delta=text)):
                    run.write(text)
                case PartEndEvent(part=TextPart(), next_part_kind="tool-call"):
                    run.write("\n\n")
                case AgentRunResultEvent(result=result):
                    messages = ModelMessagesTypeAdapter.dump_python(result.all_messages(), mode="json")
                    await run.save("messages", messages)
