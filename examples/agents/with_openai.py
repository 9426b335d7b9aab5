"""The OpenAI SDK, with a tool loop. Set OPENAI_API_KEY and MODEL; for Ollama or vLLM, OPENAI_BASE_URL too."""

import asyncio
import os
from typing import Any

from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionFunctionToolParam, ChatCompletionMessageParam
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from afterword import App, Run

MODEL = os.environ["MODEL"]
MAX_TURNS = 8
client = AsyncOpenAI()
app = App()


@app.tool(timeout=8, label="Looking up the order…")
async def order_status(order: int) -> str:
    """Say where an order is."""
    await asyncio.sleep(0.3)  # stands for your database
    return f"Order {order} has shipped."


# A function's TypeAdapter gives its JSON schema, and checks the model's arguments before it calls it.
FUNCTIONS: list[Any] = [order_status.for_agent()]
ADAPTERS = {function.__name__: TypeAdapter(function) for function in FUNCTIONS}
TOOLS: list[ChatCompletionFunctionToolParam] = [
    {
        "type": "function",
        "function": {
            "name": function.__name__,
            "description": function.__doc__ or "",
            "parameters": ADAPTERS[function.__name__].json_schema(),
        },
    }
    for function in FUNCTIONS
]


async def call_tool(name: str, arguments: str) -> str:
    """The model reads about its own mistakes, and can try again."""
    if name not in ADAPTERS:
        return f"There is no tool named {name}."
    try:
        value = await ADAPTERS[name].validate_json(arguments or "{}")
    except ValidationError as error:
        return f"Invalid arguments: {error.json(include_url=False)}"
    return value if isinstance(value, str) else to_json(value).decode()


@app.agent(name="openai", ack="Looking into it…")
async def support(run: Run) -> None:
    messages: list[ChatCompletionMessageParam] = []
    for earlier in await run.history(limit=20):
        if earlier["text"]:
            messages.append({"role": "user", "content": earlier["input"]})
            messages.append({"role": "assistant", "content": earlier["text"]})
    messages.append({"role": "user", "content": run.input})

    for _ in range(MAX_TURNS):
        # Stopping the run leaves this block, which closes the HTTP stream: the model stops writing.
        async with client.chat.completions.stream(model=MODEL, messages=messages, tools=TOOLS) as stream:
            async for event in stream:
                if event.type == "content.delta":
                    run.write(event.delta)
            reply = stream.current_completion_snapshot.choices[0].message
        if not reply.tool_calls:
            return
        if reply.content:
            run.write("\n\n")
        calls = [(call.id, call.function.name, call.function.arguments) for call in reply.tool_calls]
        messages.append(
            {
                "role": "assistant",
                "content": reply.content,
                "tool_calls": [
                    {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
                    for id, name, arguments in calls
                ],
            }
        )
        for id, name, arguments in calls:
            messages.append({"role": "tool", "tool_call_id": id, "content": await call_tool(name, arguments)})
    raise RuntimeError(f"The model was still calling tools after {MAX_TURNS} turns.")
