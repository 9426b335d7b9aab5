"""The published JavaScript clients, driven from Python."""

import json
import subprocess
from pathlib import Path

import httpx2

from tests.harness.processes import until

HERE = Path(__file__).parent
AI_SDK = ["ai60", "ai6", "ai7", "ai7-socket"]
KINDS = [*AI_SDK, "ag-ui"]


class Node:
    def __init__(self):
        assert (HERE / "node_modules").exists(), "run `npm ci` in tests/interop"
        self._process = subprocess.Popen(
            ["node", "driver.js"], cwd=HERE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8"
        )

    def call(self, *command):
        print(json.dumps(command), file=self._process.stdin, flush=True)
        for line in self._process.stdout:
            if line.startswith("reply "):
                return json.loads(line.removeprefix("reply "))
        raise AssertionError("the driver has exited")

    def close(self):
        self._process.communicate()


class Page:
    """One client object, as a browser tab would hold it. Its methods start something and don't wait."""

    def __init__(self, node, **options):
        self._node, self._options = node, options
        self._index = node.call(None, "open", options)

    def ask(self, *steps, **afterword):
        self.do("send", json.dumps(steps), afterword)

    def do(self, method, *arguments):
        self._node.call(self._index, method, *arguments)

    async def leave(self):
        self.do("leave")
        await self.settled()

    def reloaded(self, **changes):
        """Leaves, and gives a new page that holds the user's messages and resumes."""
        questions = [message for message in self.view()["messages"] if message["role"] == "user"]
        self.do("leave")
        page = Page(self._node, **(self._options | {"messages": questions} | changes))
        page.do("resume")
        return page

    def view(self):
        view = self._node.call(self._index, "view")
        assert "thrown" not in view, view["thrown"]
        return view | {"run": next(reversed(notes(view, "run")), {})}

    async def shows(self, condition):
        try:
            return await until(lambda: condition(view := self.view()) and view)
        except AssertionError:
            raise AssertionError(f"gave up waiting on {str(self.view())[:3000]}") from None

    async def reads(self, text):
        return await self.shows(lambda view: view["text"] == text)

    async def settled(self):
        return await self.shows(lambda view: not view["busy"])


def protocol(kind):
    return "ag-ui" if kind == "ag-ui" else "ai-sdk"


def notes(view, kind):
    return [value for each, value in view["notes"] if each == kind]


async def history(hub, user, kind, agent, query=""):
    response = await hub.http("GET", f"/{protocol(kind)}/{agent}/s/messages{query}", user)
    assert response.status == 200, response.text
    return response.json


async def is_seen(hub, user, run):
    return (await hub.run(user, run))["seen"]


def stored(routes, chat):
    """What the app's own database has."""
    return httpx2.get(f"{routes}/chats/{chat}").json()
