"""The Anthropic SDK, with its tool runner. Set ANTHROPIC_API_KEY and MODEL."""

import asyncio
import os

from anthropic import AsyncAnthropic, beta_async_tool
from anthropic.types.beta import BetaMessageParam

from afterword import App, Run

MODEL = os.environ["MODEL"]
MAX_TURNS = 8
client = AsyncAnthropic()
app = App()


@app.tool(timeout=8, label="Looking up the order…")
async def order_status(order: int) -> str:  # the runner takes text or content blocks, not any JSON
    """Say where an order is."""
    await asyncio.sleep(0.3)  # stands for your database
    return f"Order {order} has shipped."


TOOLS = [beta_async_tool(order_status.for_agent())]


@app.agent(name="anthropic", ack="Looking into it…")
async def support(run: Run) -> None:
    messages: list[BetaMessageParam] = []
    for earlier in await run.history(limit=20):
        if earlier["text"].strip():
            messages.append({"role": "user", "content": earlier["input"]})
            messages.append({"role": "assistant", "content": earlier["text"]})
    messages.append({"role": "user", "content": run.input})

    runner = client.beta.messages.tool_runner(
        model=MODEL, max_tokens=4096, messages=messages, tools=TOOLS, max_iterations=MAX_TURNS, stream=True
    )
    try:
        async for stream in runner:
            async for text in stream.text_stream:
                run.write(text)
            reply = await stream.get_final_message()
            if reply.stop_reason == "tool_use" and any(block.type == "text" for block in reply.content):
                run.write("\n\n")
    finally:
        await runner.close()  # when the run is stopped, this closes the HTTP stream
    if reply.stop_reason == "tool_use":
        raise RuntimeError(f"The model was still calling tools after {MAX_TURNS} turns.")
