"""The harness's scripted agents, for clients that can only send text: the steps come as JSON."""

import json

from afterword import App, Budget
from tests.harness.agents import play

app = App()


async def scripted(run):
    run.input = json.loads(run.input)
    async for text in play(run):
        yield text


AGENTS = {
    "play": {"ack": "On it."},
    "short": {"budget": Budget(deadline=2)},
    "attached": {"on_disconnect": "cancel"},
    "reject": {"if_busy": "reject"},
}
for name, options in AGENTS.items():
    app.agent(name=name, **options)(scripted)
