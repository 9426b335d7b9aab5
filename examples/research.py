"""A long research agent. Set OPENAI_API_KEY and MODEL; for Ollama or vLLM, OPENAI_BASE_URL too."""

import asyncio
import os

from openai import AsyncOpenAI

from afterword import App, Budget, Run, http_client

MODEL = os.environ["MODEL"]
client = AsyncOpenAI(http_client=http_client())
app = App()


async def think(instructions: str, text: str) -> str:
    reply = await client.chat.completions.create(
        model=MODEL, messages=[{"role": "system", "content": instructions}, {"role": "user", "content": text}]
    )
    return reply.choices[0].message.content or ""


@app.tool(timeout=600, label="Researching…", show="input")
async def investigate(topic: str) -> str:
    return await think("Research this topic, and give your notes.", topic)  # your sub-agent goes here


@app.agent(durable=True, budget=Budget(detach_after=20, deadline=3600), concurrency=10)
async def researcher(run: Run) -> None:
    plan = await think("List up to five topics to research, one a line.", run.input)
    topics = [line for line in plan.splitlines() if line.strip()][:5]
    prompt = "May I research these? " + "; ".join(topics)
    if await run.ask(prompt, ["Yes", "No"], timeout=86400, by_link=True) == "No":
        run.write("Then I will leave it.")
        return

    notes: dict[str, str] = {}

    async def study(topic: str) -> None:
        notes[topic] = (await investigate(topic)).for_model()
        run.progress(f"{len(notes)} of {len(topics)} topics", len(notes) / len(topics))

    await asyncio.gather(*map(study, topics))
    run.milestone("The research is done, and I am writing the report.")

    stream = await client.chat.completions.create(
        model=MODEL,
        messages=[
            {"role": "system", "content": "Answer the question from the notes. Say what is missing."},
            {"role": "user", "content": "\n\n".join([run.input, *(f"{it}: {notes[it]}" for it in topics)])},
        ],
        stream=True,
        stream_options={"include_usage": True},
    )
    report = await run.relay(stream)
    run.summary(await think("Give the main finding in one sentence.", report.text))
