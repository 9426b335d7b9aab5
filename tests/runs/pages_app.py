from afterword import App

app = App()


@app.agent(durable=True)
async def caller(run):
    result = await run.browser_tool("zoom", {"level": 3}, timeout=float(run.input or 60))
    run.data("got", [result.state, result.value, run.ui_state, [it.name for it in run.browser_tools]])
    yield "Done."


async def sleeper(run):
    yield "Later. "
    await run.sleep(run.input if isinstance(run.input, float) else 30 * 86400)
    yield f"Back: {await run.incoming()}"


for durable in (False, True):
    app.agent(name=f"sleeper-{durable}", durable=durable, steerable=True)(sleeper)


@app.agent
async def chatter(run):
    for number in range(run.input):
        run.data("word", f"fleeting{number}", transient=True)
        yield "."
    await run.ask("Enough?")
