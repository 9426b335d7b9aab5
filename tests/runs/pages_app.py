from afterword import App

app = App()


@app.agent(durable=True)
async def caller(run):
    result = await run.browser_tool("zoom", {"level": 3}, timeout=run.input or 60)
    run.data("got", [result.state, result.value, run.ui_state, [it.name for it in run.browser_tools]])
    yield "Done."


@app.agent
async def chatter(run):
    for number in range(run.input):
        run.data("word", f"fleeting{number}", transient=True)
        yield "."
    await run.ask("Enough?")
