"""The agent of docs/research.md, with the real SDK and a local server that speaks Chat Completions."""

import asyncio
import json
import runpy

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from afterword.testing import run_agent
from tests.harness.processes import ROOT

EXAMPLE = ROOT / "examples/research.py"
REPLIES = {
    "List": "Wind\nSun",
    "Research": "It is cheap.",
    "Answer": "Both are cheap.",
    "Give": "Build both.",
}


class Model:
    def __init__(self):
        self.asked = []
        self.over = asyncio.Event()

    async def complete(self, request):
        body = await request.json()
        instructions, text = (message["content"] for message in body["messages"])
        self.asked.append(text)
        if text == "Sun" and self.asked.count("Sun") == 1:
            await self.over.wait()
        message = {"role": "assistant", "content": REPLIES[instructions.split()[0]]}
        kind, field = (
            ("chat.completion.chunk", "delta") if "stream" in body else ("chat.completion", "message")
        )
        reply = {
            "id": "1",
            "object": kind,
            "choices": [{"index": 0, field: message, "finish_reason": "stop"}],
        }
        if "stream" not in body:
            return web.json_response(reply)
        return web.Response(
            text=f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n", content_type="text/event-stream"
        )


@pytest.fixture
async def example(monkeypatch):
    model, site = Model(), web.Application()
    site.router.add_post("/chat/completions", model.complete)
    async with TestServer(site) as server:
        for name, value in {
            "OPENAI_BASE_URL": server.make_url("/"),
            "OPENAI_API_KEY": "-",
            "MODEL": "m",
        }.items():
            monkeypatch.setenv(name, str(value))
        names = runpy.run_path(str(EXAMPLE))
        async with names["client"]:
            yield names["researcher"], model
        model.over.set()


def test_the_guide_shows_the_example():
    code = EXAMPLE.read_text()
    assert code[code.index("import asyncio") :] in (ROOT / "docs/research.md").read_text()


async def test_a_deploy_repeats_only_the_sub_agent_that_was_cut(example):
    researcher, model = example

    def is_half_done(run):
        return "Sun" in model.asked and any(call["state"] == "ok" for call in run["tools"])

    run = await run_agent(
        researcher, "Which power?", answers=["Yes"], interrupts=[is_half_done], raise_errors=True
    )
    assert (run["state"], run["text"], run["summary"]) == ("completed", "Both are cheap.", "Build both.")
    assert [model.asked.count(text) for text in ("Which power?", "Wind", "Sun")] == [1, 1, 2]
    assert run["progress"] == {"message": "2 of 2 topics", "fraction": 1.0}
    assert len(run["milestones"]) == 1


async def test_nothing_is_researched_without_approval(example):
    researcher, model = example
    run = await run_agent(researcher, "Which power?", answers=["No"])
    assert (run["text"], model.asked) == ("Then I will leave it.", ["Which power?"])
