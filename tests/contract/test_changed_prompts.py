"""A deploy changes how a model is asked, while a durable run waits for its user."""

import asyncio
import json
from contextlib import suppress

import httpx2
import pytest

from afterword import http_client
from afterword.core.config import Config
from afterword.testing import run_agent
from tests.contract.reading import hang_in, outline, shows

USER = {"role": "user", "content": "Refund me"}


class Model:
    """Its answers differ each time: they are numbered. A request with `hang` in it is not answered, once."""

    def __init__(self):
        self.asked, self._has_hung = [], False
        self._http = http_client(transport=httpx2.MockTransport(self._respond))

    async def ask(self, body, path="/v1/chat/completions"):
        return (await self._http.post(f"http://127.0.0.1{path}", json=body)).json()

    async def chat(self, instructions, model="m"):
        return await self.ask(
            {"model": model, "messages": [{"role": "system", "content": instructions}, USER]}
        )

    async def _respond(self, request):
        self.asked.append(json.loads(request.content))
        number = len(self.asked)
        if b"hang" in request.content and not self._has_hung:
            self._has_hung = True
            await asyncio.Future()
        await asyncio.sleep(0.005)
        return httpx2.Response(200, json=number)


def chat_completions(v):
    body = {
        "model": f"gpt-{v}",
        "messages": [{"role": "system" if v == 1 else "developer", "content": f"Prompt {v}"}, USER],
        "tools": [{"type": "function", "function": {"name": "refund", "description": f"Way {v}"}}],
        "response_format": {"json_schema": {"schema": {"type": "object", "description": f"Form {v}"}}},
    }
    return body | ({"temperature": 0.2} if v == 1 else {"reasoning_effort": "low"}), "/v1/chat/completions"


def anthropic(v):
    return {
        "model": f"claude-{v}",
        "system": f"Prompt {v}",
        "max_tokens": v,
        "messages": [USER],
    }, "/v1/messages"


def responses(v):
    stored = {"id": "pmpt_1", "version": str(v)}
    return {"model": f"gpt-{v}", "instructions": f"Be {v}", "prompt": stored, "input": "Hi"}, "/v1/responses"


def gemini(v):
    body = {
        "systemInstruction": {"parts": [{"text": f"Prompt {v}"}]},
        "contents": [{"parts": [{"text": "Hi"}]}],
    }
    return body, f"/v1beta/models/gemini-{v}.5:generateContent"


def azure(v):
    return {"messages": [USER]}, f"/openai/deployments/gpt-{v}/chat/completions?api-version=2024-10-21"


def bedrock(v):
    return {"system": f"Prompt {v}", "messages": [USER]}, f"/model/anthropic.claude-v{v}:0/invoke"


@pytest.mark.parametrize("request_in", [chat_completions, anthropic, responses, gemini, azure, bedrock])
async def test_no_call_question_or_write_is_repeated(app, play, request_in):
    model, refunds = Model(), []
    refund = app.tool(name="refund", writes=True)(lambda reason: refunds.append(reason))

    @app.agent(durable=True)
    async def agent(run):
        await refund(await model.ask(*request_in(run.attempt)))
        run.write(await run.ask("Sure?") + await run.ask("Really?"))

    run = await play(agent, answers=["Yes", "!"])
    assert outline(run) == ["<refund ok>", "<Sure? Yes>", "<Really? !>", "Yes!"]
    assert (run["state"], run["attempt"], len(model.asked), refunds) == ("completed", 3, 1, [1])


async def answers_after_a_deploy(app, calls):
    """What `calls(model, attempt)` gives once the run has been parked and answered, and how often it asked."""
    model, given = Model(), []

    @app.agent(durable=True)
    async def agent(run):
        given.append(await calls(model, run.attempt))
        await run.ask("Sure?")

    run = await run_agent(agent, answers=["Yes", "Yes"], raise_errors=True)
    return given[-1], len(run["parts"])


@pytest.mark.parametrize(
    "body_in",
    [
        lambda v: {"model": "m", "messages": [{"role": "user", "content": f"Refund {v}"}]},
        lambda v: {"model": "m", "messages": [{"role": "system", "content": f"All in one {v}"}]},
        lambda v: {"model": "m", "messages": [USER], "stream": v == 1},
        lambda v: {"model": "m", "input": "Go on", "previous_response_id": f"resp_{v}"},
        lambda v: {"model": "m", "messages": [USER], "response_format": {"properties": {f"field{v}": {}}}},
        lambda v: {"to": f"user {v}", "messages": [{"type": "text", "text": "Not for a model"}]},
    ],
)
async def test_another_request_gets_no_record(app, quick_stall, body_in):
    assert await answers_after_a_deploy(app, lambda model, v: model.ask(body_in(v))) == (2, 2)


@pytest.mark.parametrize(
    "changed",
    [
        [("You route the request with care", "m"), ("You write the answer", "m")],
        [("You route the request", "m"), ("Wholly new words", "m")],
        [("You route the request", "new"), ("You write the answer", "new")],
        [("Please: you route the request", "new"), ("Please: you write the answer", "new")],
    ],
)
@pytest.mark.parametrize("together", [False, True])
async def test_two_prompts_for_one_message_keep_their_own_answers(app, changed, together):
    async def calls(model, v):
        first, second = [("You route the request", "m"), ("You write the answer", "m")] if v == 1 else changed
        if not together:
            return [await model.chat(*first), await model.chat(*second)]
        if v == 1:
            return await asyncio.gather(model.chat(*first), model.chat(*second))
        return (await asyncio.gather(model.chat(*second), model.chat(*first)))[::-1]

    assert await answers_after_a_deploy(app, calls) == ([1, 2], 1)


@pytest.mark.parametrize("changed", [["In Spanish", "In Italian"], ["In German please", "In French please"]])
async def test_its_place_alone_gives_no_request_a_record(app, quick_stall, changed):
    async def calls(model, v):
        return [await model.chat(it) for it in (["In French", "In German"] if v == 1 else changed)]

    assert await answers_after_a_deploy(app, calls) == ([3, 4], 2)


async def test_a_new_call_does_not_take_the_record_of_one_beside_it(app):
    async def calls(model, v):
        return await asyncio.gather(*map(model.chat, ["You guard", "You answer"][2 - v :]))

    assert await answers_after_a_deploy(app, calls) == ([2, 1], 1)


async def test_a_call_that_was_cut_does_not_take_the_record_of_one_beside_it(app, play):
    model = Model()

    @app.agent(durable=True)
    async def agent(run):
        async def late():
            await asyncio.sleep(0.3 * (run.attempt - 1))
            run.write(f"{await model.chat('You are quick')} ")

        cut, _ = await asyncio.gather(model.chat("You hang"), late())
        run.write(str(cut))

    assert (await play(agent, interrupts=[shows("2")]))["text"] == "2 3"


async def test_a_match_holds_in_later_attempts(app):
    model = Model()

    @app.agent(durable=True)
    async def agent(run):
        for _ in range(2):
            run.write(str(await model.chat("Old" if run.attempt == 1 else "New")))
            await run.ask("More?")

    run = await run_agent(agent, answers=["Yes", "No"])
    assert outline(run) == ["1", "<More? Yes>", "2", "<More? No>"]


async def test_changed_calls_finish_in_the_order_that_they_did(app):
    async def calls(model, v):
        finished = []

        async def call(name, body):
            finished.append((name, await model.ask({"model": "m", **body})))

        await asyncio.gather(call("changed", {"input": "a", "top_p": v}), call("same", {"input": "b"}))
        return finished

    assert await answers_after_a_deploy(app, calls) == ([("changed", 1), ("same", 2)], 1)


@pytest.mark.parametrize("durable", [False, True])
async def test_a_full_journal_fails_the_run_and_says_so(app, durable, monkeypatch):
    monkeypatch.setattr("afterword.testing.Config", lambda: Config(max_journal_bytes=2000))
    made = []

    @app.agent(durable=durable)
    async def agent(run):
        for number in range(100):
            with suppress(Exception):
                await run.step("note", made.append, number)
        await hang_in(run, 1)

    run = await run_agent(agent, interrupts=[1])
    assert (run["state"], run["attempt"]) == ("failed", 1) and "too long" in run["error"]
    assert 3 < len(made) < 20
