"""The Anthropic SDK, with its tool runner. Set ANTHROPIC_API_KEY and MODEL."""

import asyncio
import os
from typing import Any

from anthropic import AsyncAnthropic, beta_async_tool

from afterword import App, Run, http_client

MODEL = os.environ["MODEL"]
MAX_TURNS = 8
client = AsyncAnthropic(http_client=http_client())
app = App()


@app.tool(timeout=8, label="Looking up the order…")
async def order_status(order: int) -> str:  # the runner takes text or content blocks, not any JSON
    """Say where an order is."""
    await asyncio.sleep(0.3)  # stands for your database
    return f"Order {order} has shipped."


TOOLS = [beta_async_tool(order_status.for_agent())]


@app.agent(name="anthropic", ack="Looking into it…", durable=True)
async def support(run: Run) -> None:
    messages = [for_anthropic(**message) for message in await run.transcript(limit=20)]
    runner = client.beta.messages.tool_runner(
        model=MODEL, max_tokens=4096, messages=messages, tools=TOOLS, max_iterations=MAX_TURNS, stream=True
    )
    async for stream in runner:
        reply = await run.relay(stream)
    if reply.calls:
        raise RuntimeError(f"The model was still calling tools after {MAX_TURNS} turns.")


def for_anthropic(role: str, content: Any) -> Any:
    return {"role": role, "content": content if isinstance(content, str) else [block(it) for it in content]}


def block(part: Any) -> Any:
    if part["type"] == "text":
        return part
    kind, url = (
        ("image", part["image_url"]["url"])
        if "image_url" in part
        else ("document", part["file"]["file_data"])
    )
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": kind, "source": {"type": "base64", "media_type": media_type, "data": data}}
