"""A request that an endpoint has taken may have acted, so a restart must not send it again."""

import asyncio
import json

import pytest
from aiohttp import web

from afterword import App
from afterword.testing import run_agent
from tests.harness.processes import until
from tests.harness.stack import Stack
from tests.streams.endpoint import SSE, Endpoint
from tests.streams.wire import Turn, chat

REFUND = {"toolCallId": "c1", "toolName": "refund", "input": {"order": 7}}
# For each protocol: up to the first words, and the rest.
STREAMS = {
    "ai-sdk": (
        [
            {"type": "tool-input-available", **REFUND},
            {"type": "tool-output-available", "toolCallId": "c1", "output": "refunded"},
            {"type": "tool-input-available", **REFUND, "toolCallId": "c2", "toolName": "mail"},
            {"type": "text-delta", "id": "t", "delta": "Refunded"},
        ],
        [
            {"type": "tool-output-available", "toolCallId": "c2", "output": "sent"},
            {"type": "finish", "finishReason": "stop"},
        ],
    ),
    "ag-ui": (
        [
            {"type": "TOOL_CALL_CHUNK", "toolCallId": "c1", "toolCallName": "refund", "delta": "{}"},
            {"type": "TOOL_CALL_RESULT", "toolCallId": "c1", "messageId": "r1", "content": "refunded"},
            {"type": "TOOL_CALL_START", "toolCallId": "c2", "toolCallName": "mail"},
            {"type": "TOOL_CALL_END", "toolCallId": "c2"},
            {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Refunded"},
        ],
        [
            {"type": "TOOL_CALL_RESULT", "toolCallId": "c2", "messageId": "r2", "content": "sent"},
            {"type": "RUN_FINISHED"},
        ],
    ),
    "openai": (list(chat(Turn("Refunded")))[:-2], list(chat(Turn("Refunded")))[-2:]),
}


def stream(server, protocol="ai-sdk"):
    """The first response waits after its first words, for the event that this gives."""
    go_on = asyncio.Event()

    async def respond(request):
        response = web.StreamResponse(headers=SSE)
        await response.prepare(request)
        first, rest = ("".join(f"data: {json.dumps(it)}\n\n" for it in half) for half in STREAMS[protocol])
        await response.write(first.encode())
        if len(server.requests) == 1:
            await go_on.wait()
        await response.write(rest.encode())
        return response

    server.respond = respond
    return go_on


def remote(server, protocol="ai-sdk", **options):
    model = "m" if protocol == "openai" else None
    return App().remote("assistant", server.url, protocol=protocol, model=model, **options)


def has_spoken(run):
    return run["text"] == "Refunded"


def keys(server):
    return [headers["Idempotency-Key"] for headers, _ in server.requests]


@pytest.mark.parametrize("protocol", ["ai-sdk", "ag-ui"])
@pytest.mark.parametrize("options", [{}, {"durable": False}], ids=["durable", "not durable"])
async def test_a_cut_request_ends_the_run_and_the_next_turn_has_its_calls(endpoint, protocol, options):
    stream(endpoint, protocol)
    agent, state = remote(endpoint, protocol, **options), {}
    run = await run_agent(agent, "Refund 7", interrupts=[has_spoken], state=state)
    assert (run["state"], run["text"], len(endpoint.requests)) == ("failed", "Refunded", 1)
    assert "called refund, mail. What you asked for may or may not have been carried out" in run["error"]
    assert [it["state"] for it in run["tools"]] == ["ok", "tool_failed" if options else "unknown"]

    await run_agent(agent, "Well?", history=[run], state=state)
    _, *answer, _ = endpoint.requests[-1][1]["messages"]
    said = json.dumps(answer)
    assert (said.count('"refunded"'), said.count("No result came"), said.count('"Refunded"')) == (1, 1, 1)
    assert len(set(keys(endpoint))) == 2


async def test_a_request_counts_as_taken_before_its_first_byte_comes_back(endpoint):
    async def think(_):
        await asyncio.Future()

    endpoint.respond = think
    run = await run_agent(remote(endpoint), "Refund 7", interrupts=[1.0])
    assert (run["state"], len(endpoint.requests)) == ("failed", 1)
    assert "may or may not have been carried out" in run["error"]


@pytest.mark.parametrize(
    ("protocol", "options", "sent"),
    [("openai", {}, 2), ("ai-sdk", {"repeatable": True}, 2), ("openai", {"repeatable": False}, 1)],
)
async def test_a_repeatable_request_is_sent_again_with_its_key(endpoint, protocol, options, sent):
    stream(endpoint, protocol)
    run = await run_agent(remote(endpoint, protocol, **options), "Refund 7", interrupts=[has_spoken])
    assert (run["state"], run["text"]) == ("completed" if sent == 2 else "failed", "Refunded")
    assert keys(endpoint) == keys(endpoint)[:1] * sent


async def test_a_request_that_never_reached_the_endpoint_goes_on_in_the_next_attempt():
    server = Endpoint()
    stream(server).set()
    running = asyncio.create_task(run_agent(remote(server), "Refund 7", interrupts=[0.2]))
    await asyncio.sleep(0.5)
    await server.start()
    run = await running
    await server.runner.cleanup()
    assert (run["state"], run["attempt"], len(server.requests)) == ("completed", 2, 1)


async def test_a_request_that_was_turned_away_goes_on_in_the_next_attempt(endpoint):
    def is_waiting(run):
        if run["progress"]:
            endpoint.will_send()
        return run["progress"]

    endpoint.will_send(b"", {"Retry-After": "60"}, status=429)
    run = await run_agent(remote(endpoint), "Refund 7", interrupts=[is_waiting])
    assert (run["state"], run["attempt"], keys(endpoint)) == ("completed", 2, keys(endpoint)[:1] * 2)


async def test_a_stream_that_breaks_after_a_call_tells_the_user_so(endpoint):
    endpoint.will_send("".join(f"data: {json.dumps(it)}\n\n" for it in STREAMS["ai-sdk"][0]).encode())
    run = await run_agent(remote(endpoint), "Refund 7")
    assert (run["state"], [it["state"] for it in run["tools"]]) == ("failed", ["ok", "unknown"])
    assert "after it had called refund, mail." in run["error"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "state", "attempt"),
    [("finishes", "completed", 1), ("outlasts", "failed", 2), ("is killed", "failed", 2)],
)
async def test_a_deploy_makes_no_second_refund(redis, tmp_path, user, endpoint, how, state, attempt):
    go_on = stream(endpoint)
    with Stack(redis, tmp_path, drain_timeout=0.2, lease=2) as stack:
        hub, old = stack.hub(wait=False), stack.worker(f"--remote={endpoint.url}", wait=False)
        stack.ready()
        run = await hub.submit(user, "assistant", "Refund 7")
        async with hub.client(user) as client:
            await (await client.subscribe()).sees(run, has_spoken)
        old.kill() if how == "is killed" else old.terminate()
        stack.worker(f"--remote={endpoint.url}", wait=False)
        if how == "finishes":
            await asyncio.sleep(5)  # longer than a worker waits for anything else
            go_on.set()
        await until(lambda: not old.alive, "the old worker to leave", 30)
        ended = await hub.ended(user, run)
    assert (ended["state"], ended["attempt"], ended["text"]) == (state, attempt, "Refunded")
    assert len(endpoint.requests) == 1
    assert ("after it had called refund" in (ended["error"] or "")) == (state == "failed")
    assert "leaving without" not in old.log


@pytest.mark.slow
async def test_the_command_can_say_that_an_endpoint_is_repeatable(redis, tmp_path, user, endpoint):
    stream(endpoint)
    with Stack(redis, tmp_path, drain_timeout=0) as stack:
        hub, flags = stack.hub(wait=False), [f"--remote={endpoint.url}", "--repeatable"]
        old = stack._role(["worker", *flags], False, None, {})
        stack.ready()
        run = await hub.submit(user, "assistant", "Refund 7")
        await until(lambda: endpoint.requests)
        old.terminate()
        stack._role(["worker", *flags], False, None, {})
        assert ((await hub.ended(user, run))["state"], keys(endpoint)) == (
            "completed",
            keys(endpoint)[:1] * 2,
        )
