"""Agents that give an operator something to look into."""

import os

from afterword import App

app = App()
app.remote("remote", os.environ["TEST_ENDPOINT"])


@app.tool
def convert():
    try:
        return {}["hunter2"]
    except KeyError as error:
        raise LookupError("No rate for XAU.") from error


@app.agent
async def accountant(run):
    raise RuntimeError("No total.") from (await convert()).exception
