"""The routes as a backend or a hand-written client meets them."""

import asyncio
import json

import aiohttp
import pytest
from websockets.asyncio.client import connect

from tests.harness.processes import PATIENCE, until
from tests.harness.stack import API_KEY, token


def question(*steps, id="m1"):
    text = json.dumps(steps)
    return {"id": id, "role": "user", "parts": [{"type": "text", "text": text}], "content": text}


def body(*steps, **fields):
    """One that both protocols take."""
    return {"id": "s", "threadId": "s", "runId": "k", "messages": [question(*steps)], **fields}


def events(text):
    return [json.loads(line[6:]) for line in text.split("\n") if line.startswith("data: {")]


def draft(text):
    return "".join(it["delta"] for it in events(text) if it["type"] in ("text-delta", "TEXT_MESSAGE_CONTENT"))


def open_socket(hub, **options):
    return connect(f"ws://127.0.0.1:{hub.port}/ai-sdk/play/ws", proxy=None, **options)


async def reply(socket, *types):
    async with asyncio.timeout(PATIENCE):
        while (frame := json.loads(await socket.recv()))["type"] not in types:
            pass
    return frame


@pytest.mark.parametrize("path", ["/ai-sdk/play", "/ag-ui/play"])
async def test_a_request_that_arrives_twice_starts_one_run(path, hub, other_hub, user, board):
    both = await asyncio.gather(*(it.http("POST", path, user, body("one")) for it in (hub, other_hub)))
    later = await hub.http("POST", path, user, body("one"))
    assert [draft(response.text) for response in (*both, later)] == ["one"] * 3
    assert len(board.notes("starts")) == 1


async def test_a_backend_passes_context_and_may_send_only_the_last_message(hub, user):
    sent = {
        "id": "s",
        "message": question(["show", "context", "locale"]),
        "afterword": {"context": {"plan": "pro"}},
    }
    language = {"Accept-Language": "zh-CN,zh;q=0.9"}
    response = await hub.http("POST", "/ai-sdk/play", user, sent, backend=True, headers=language)
    assert response.headers["x-vercel-ai-ui-message-stream"] == "v1"
    assert response.text.endswith("data: [DONE]\n\n")
    [shown] = [it["data"] for it in events(response.text) if it["type"] == "data-shown"]
    assert shown == {"context": {"plan": "pro"}, "locale": "zh-CN"}


@pytest.mark.parametrize("path", ["/ai-sdk/play", "/ag-ui/play"])
@pytest.mark.parametrize(
    "messages",
    [[], "hi", [1], [{"role": "assistant"}], [{"role": "user", "parts": [{"type": "text", "text": 1}]}]],
)
async def test_bad_messages_are_named(path, messages, hub, user):
    response = await hub.http("POST", path, user, body(messages=messages))
    assert response.status == 400 and "messages" in response.json["error"]["message"]


async def test_stop_spares_an_earlier_run_in_the_background_and_resume_finds_it(hub, user, open_page):
    endless = json.dumps(["early", ["gate", "never"]])
    earlier = await hub.submit(user, "play", endless)
    await hub.http("POST", f"/v1/runs/{earlier}/detach", user)
    running, queued = [await hub.submit(user, "play", endless) for _ in range(2)]
    assert (await hub.http("POST", "/ai-sdk/play/s/stop", user)).json == {"canceled": [queued, running]}
    page = open_page("ai6")
    page.do("resume")
    assert (await page.reads("early"))["run"]["id"] == earlier


async def test_a_reader_that_stalls_gets_every_character_once(hub, user):
    headers = {"Authorization": f"Bearer {token(user)}"}
    sent = body(["flood", 200, 60_000], "end")
    async with (
        aiohttp.ClientSession() as http,
        http.post(f"{hub.url}/ai-sdk/play", json=sent, headers=headers) as got,
    ):
        run = events((await got.content.readuntil(b'"}\n\n')).decode())[0]["messageId"]
        assert not (await hub.ended(user, run))["seen"]
        text = (await got.content.read()).decode()
    assert draft(text) == "x" * 12_000_000 + "end"
    assert events(text)[-1]["type"] == "finish"
    assert (await hub.run(user, run))["seen"]


async def test_a_socket_takes_its_user_from_a_proxys_headers_and_keeps_it(hub, user):
    upgrade = {"Authorization": f"Bearer {API_KEY}", "Afterword-User": user}
    async with open_socket(hub, additional_headers=upgrade) as socket:
        await socket.send(json.dumps(body("one", type="send", requestId="1")))
        assert await reply(socket, "end", "error") == {"type": "end", "requestId": "1"}
        other = {"Authorization": f"Bearer {token('other')}"}
        await socket.send(json.dumps(body(type="resume", requestId="2", headers=other)))
        assert "can't change its user" in (await reply(socket, "error"))["errorText"]
        await socket.send("{")
        await socket.wait_closed()
    assert socket.close_code == 1008 and "Not valid JSON" in socket.close_reason


async def test_a_stop_followed_by_closing_the_socket_still_stops(hub, user):
    async def has_ended():
        runs = (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]
        return runs and runs[0]["cause"]

    headers = {"authorization": f"Bearer {token(user)}"}
    async with open_socket(hub) as socket:
        await socket.send(json.dumps(body(["gate", "never"], type="send", requestId="1", headers=headers)))
        await socket.send(json.dumps({"type": "abort", "requestId": "1"}))
    assert await until(has_ended) == "user_canceled"


@pytest.mark.parametrize(
    "route", ["GET /ai-sdk/{}/s/stream", "POST /ai-sdk/{}/s/stop", "POST /ag-ui/{}/s/stop"]
)
@pytest.mark.parametrize("agent", ["plya", "x" * 201], ids=["mistyped", "too long"])
async def test_resume_and_stop_refuse_an_unknown_agent(route, agent, hub, user):
    assert (await hub.http(*route.format(agent).split(), user)).code == "unknown_agent"
