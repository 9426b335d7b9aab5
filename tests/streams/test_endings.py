"""Only a reason that is known to mean "finished" makes an answer whole."""

import pytest
from anthropic import AsyncAnthropic
from langchain_core.messages import AIMessage
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from afterword import App
from afterword.testing import run_agent
from tests.streams import wire
from tests.streams.wire import Turn

LOOK_UP = ("order_status", '{"order": 7}')
ASK = {"model": "local", "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 9}
UI_CALL = [
    {"type": "text-delta", "id": "t", "delta": "Half"},
    {"type": "tool-input-available", "toolCallId": "a", "toolName": "look", "input": {}},
]


def anthropic(reason, text="Half", calls=(LOOK_UP,)):
    return list(wire.anthropic(Turn(text, calls, stop=reason)))


def responses(status):
    *events, last = wire.responses(Turn("Half", [LOOK_UP]))
    return [*events, last | {"response": last["response"] | {"status": status}}]


def langchain(**facts):
    calls = [{"id": "a", "name": "look", "args": {}}]
    return [AIMessage("Half", id="m", tool_calls=calls, response_metadata=facts)]


CUT = {
    **{
        reason: anthropic(reason)
        for reason in ("server_timeout", "pause_turn", "compaction", "schema_enforcement_failed")
    },
    "ai-sdk interrupted": [*UI_CALL, {"type": "finish", "finishReason": "interrupted"}],
    "ai-sdk aborted": [*UI_CALL, {"type": "abort"}, {"type": "finish"}],
    "ag-ui": [
        {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Half"},
        {"type": "RUN_FINISHED", "outcome": {"type": "suspended"}},
    ],
    "responses": responses("cancelled"),
    "langchain bedrock": langchain(stopReason="server_timeout"),
    "langchain responses": langchain(status="incomplete"),
}


@pytest.mark.parametrize("events", CUT.values(), ids=CUT)
async def test_a_cut_answer_is_partial_and_leaves_no_call_to_run(events):
    replies = []

    async def agent(run):
        replies.append(await run.relay(events))

    run = await run_agent(agent, raise_errors=True)
    assert (run["state"], run["text"].strip(), run["partial"]) == ("completed", "Half", True)
    assert (run["metadata"]["finish_reason"], replies[0].calls) == ("unknown", [])


async def test_a_reason_that_langchain_has_merged_from_two_chunks_is_still_known():
    async def agent(run):
        await run.relay(langchain(finish_reason="tool_callstool_calls"))

    assert (await run_agent(agent, raise_errors=True))["partial"] is False


async def test_pydantic_ai_does_not_hide_the_providers_reason(model):
    model.will_say(Turn("Half", stop="compaction"))
    provider = AnthropicProvider(base_url=model.url, api_key="unused")

    async def agent(run):
        async with Agent(AnthropicModel("local", provider=provider)).run_stream_events("Hi") as events:
            await run.relay(events)

    assert (await run_agent(agent))["partial"] is True


@pytest.mark.parametrize("pause", ["pause_turn", "compaction"])
async def test_a_paused_turn_that_the_tool_runner_resumes_is_whole(model, pause):
    model.will_say(Turn("One, ", stop=pause), Turn("two, ", stop=pause), Turn("three."))
    client = AsyncAnthropic(base_url=model.url, api_key="unused")

    async def agent(run):
        async for stream in client.beta.messages.tool_runner(**ASK, tools=[], stream=True):
            await run.relay(stream)

    run = await run_agent(agent, raise_errors=True)
    assert (run["text"], run["partial"]) == ("One, two, three.", False)
    assert run["metadata"].get("finish_reason") is None


async def test_resuming_a_pause_does_not_mend_an_earlier_cut():
    async def agent(run):
        for reason in ("length", "pause_turn", "stop"):
            await run.relay(anthropic(reason, calls=()))

    run = await run_agent(agent, raise_errors=True)
    assert (run["partial"], run["metadata"]["finish_reason"]) == (True, "length")


async def test_a_resumed_pause_stays_whole_when_its_step_is_replayed():
    async def agent(run):
        async def research():
            for reason in ("pause_turn", "stop"):
                await run.relay(anthropic(reason, calls=()))

        await run.step("research", research)
        await run.ask("More?")

    run = await run_agent(App().agent(durable=True)(agent), answers=["No"], raise_errors=True)
    assert (run["attempt"], run["partial"], run["metadata"].get("finish_reason")) == (2, False, None)
