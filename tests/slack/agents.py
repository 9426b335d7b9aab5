"""A person in Slack can only type, so this agent looks its steps up by the words."""

import json

from afterword import App
from tests.harness.agents import act, board_of

app = App()
scripts = {}


@app.tool(label="Reading the ledger")
async def ledger(user, gate):
    await act(None, board_of(user), ["gate", gate])


async def scripted(run):
    board = board_of("all")
    for step in scripts.get(run.input, [f"You said: {run.input}"]):
        match step:
            case str():
                run.write(step)
            case ["ledger", gate]:
                await ledger("all", gate)
            case ["sleep", seconds]:
                await run.sleep(seconds)
            case ["read"]:
                run.write(json.dumps([[it.name, (await it.read()).decode()] for it in run.files]))
            case _:
                await act(run, board, step)


app.agent(name="plain")(scripted)
app.agent(name="steerable", steerable=True)(scripted)
