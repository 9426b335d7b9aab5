import os

from afterword import App

app = App()
app.remote("graph", os.environ["TEST_GRAPH"], protocol="ag-ui")


@app.agent
async def guide(run):
    yield f"Off to {run.input}, in {run.ui_context[0]['value']}. "
    run.set_ui_state({"stops": [*run.ui_state.get("stops", []), run.input]})
    zoomed = await run.browser_tool("zoom", {"city": run.input})
    if zoomed:
        yield f"The map shows {zoomed.value['shows']}, and its state says {run.ui_state['zoomed']}. "
        yield f"It is {(await run.browser_tool('confirm')).value}."
