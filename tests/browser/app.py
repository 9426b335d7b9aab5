"""Agents that work with the page, have a single place, or sleep."""

import asyncio

from afterword import App

app = App()


@app.agent
async def driver(run):
    run.data("offered", [tool.name for tool in run.browser_tools])
    for word in ("a", "a", "b"):
        run.data("word", word, transient=True)
    for name in run.input:
        result = await run.browser_tool(name, {"to": "dark"})
        run.write(f"{result.state}:{result.value} ")
    run.set_ui_state({"was": run.ui_state})


@app.agent(concurrency=1)
async def single(run):
    run.write("Begun.")
    await asyncio.Event().wait()


@app.agent(steerable=True)
async def sleeper(run):
    await run.sleep(400 * 86400)
