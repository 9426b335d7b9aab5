import asyncio
import json
from functools import partial

import msgpack
import pytest

from tests.harness.client import Client
from tests.harness.processes import until
from tests.harness.stack import API_KEY, SECRET, token

SUBMIT = {"id": 1, "op": "submit", "session": "s", "agent": "echo"}


@pytest.mark.parametrize(
    ("frame", "code", "cause"),
    [
        ("{", "bad_request", "JSON"),
        ("[1]", "bad_request", "object"),
        ('{"op": "dance"}', "bad_request", "dance"),
        ('{"op": {}}', "bad_request", "Unknown op"),
        ('{"op": "subscribe", "session": ".."}', "bad_request", "session"),
        ('{"op": "subscribe", "session": "s", "after": -1}', "bad_request", "after"),
        ('{"op": "cancel", "run": "r_{0}"}', "not_found", "no such run"),
        ('{"op": "submit", "input": "\\ud83d"}', "bad_request", "surrogate"),
        (json.dumps(SUBMIT | {"agent": "oracle"}), "unknown_agent", "echo"),
        (json.dumps(SUBMIT | {"detach_after": "soon"}), "bad_request", "detach_after"),
        ('{"input":' + "[" * 300 + "]" * 300 + "}", "too_large", "nested"),
        ("[" * 100_000, "too_large", "nested"),
        (msgpack.packb(SUBMIT | {"input": [0] * 300_000}), "too_large", "values"),
        (b"\xc1", "bad_request", "MessagePack"),
        (msgpack.packb(SUBMIT | {"input": b"bytes"}), "bad_request", "JSON values"),
        (msgpack.packb(SUBMIT | {"input": float("nan")}), "bad_request", "JSON values"),
    ],
    ids=lambda value: repr(value)[:30],
)
async def test_a_bad_frame_gets_its_cause_and_the_socket_lives_on(hub, user, frame, code, cause):
    async with hub.client(user, packed=isinstance(frame, bytes)) as client:
        await client.socket.send(frame)
        await client.ok("ping", unknown_field=True)
    error = client.frames[1]["error"]
    assert (error["code"], error["retry"]) == (code, False)
    assert cause in error["message"]


@pytest.mark.parametrize(
    ("method", "path", "data", "status", "cause"),
    [
        ("POST", "/v1/sessions/s/runs", b"\xff", 400, "JSON"),
        ("POST", "/v1/sessions/s/runs", b"{}", 400, "agent"),
        ("POST", f"/v1/sessions/{'s' * 201}/runs", b"{}", 400, "session"),
        ("GET", "/v1/runs/r_1?wait=nan", None, 400, "wait"),
        ("GET", "/v1/sessions?before=x", None, 400, "before"),
        ("GET", "/v1/ws", None, 400, "upgrade"),
        ("GET", "/v1/nothing", None, 404, "route"),
        ("PUT", "/v1/sessions", None, 405, "GET"),
        ("POST", "/dev/token", b"{}", 404, "route"),
        ("GET", "/dev/mail", None, 404, "route"),
    ],
)
async def test_a_bad_request_gets_its_cause(hub, user, method, path, data, status, cause):
    response = await hub.http(method, path, user, data=data)
    assert response.status == status
    assert cause in response.json["error"]["message"]


async def test_a_long_chat_history_fits(hub, user):
    history = [{"role": "user", "content": "长" * 1000}] * 500
    run = await hub.ended(user, await hub.submit(user, "echo", history))
    assert json.loads(run["text"]) == history


async def test_each_limit_refuses_one_user_and_spares_the_others(stack, user):
    stack.settings |= {
        "max_frame_bytes": 2000,
        "max_body_bytes": 3000,
        "max_draft_chars": 100,
        "hello_timeout": 2,
    }
    stack.settings |= {"max_sockets_per_user": 2, "max_subscriptions": 2, "max_active_runs": 3}
    hub, _ = stack.hub(wait=False, max_submits_per_minute=6), stack.worker(wait=False)
    stack.ready()
    async with Client(hub.url, None) as mute, hub.client(user) as client, hub.client(user) as second:
        async with Client(hub.url, None) as third:
            assert await third.refused("hello", token=token(user)) == "rate_limited"
            assert await third.closed() == 4004
        await client.socket.send(json.dumps(SUBMIT | {"input": "长" * 700}, ensure_ascii=False))
        await until(lambda: client.frames[-1].get("error", {}).get("code") == "too_large")
        await second.socket.send("x" * 5000)
        assert await second.closed() == 1009
        assert (
            await hub.http("POST", "/v1/sessions/s/runs", user, {"input": "x" * 3000})
        ).code == "too_large"

        view, _ = await client.subscribe(), await client.subscribe("t")
        assert await client.refused("subscribe", session="u") == "rate_limited"
        long = await view.ended(await client.submit("play", ["x" * 100, "y"]))
        assert (long["state"], long["text"]) == ("failed", "x" * 100)

        runs = [await client.submit("play", [["gate", "never"]]) for _ in range(3)]
        assert await client.refused("submit", session="t", agent="echo") == "rate_limited"
        polls = [hub.http("GET", f"/v1/runs/{runs[0]}?wait=2", user) for _ in range(3)]
        assert sorted(poll.status for poll in await asyncio.gather(*polls)) == [200, 200, 429]
        for run in runs:
            await client.ok("cancel", run=run)
        for _ in range(2):
            await view.ended(await client.submit("echo"))
        assert await client.refused("submit", session="t", agent="echo") == "rate_limited"
        assert (await hub.ended("calm", await hub.submit("calm", "echo", "Served.")))["text"] == "Served."
        assert await mute.closed() == 4002


async def test_no_secret_reaches_a_log_an_error_or_a_metric(stack, user):
    hub = stack.hub(log_level="debug")
    good, said = token(user), []
    for credential in (good, good[:-3], API_KEY, API_KEY + "x"):
        headers = {"Authorization": f"Bearer {credential}"}
        said.append((await hub.http("POST", "/v1/sessions/s/runs", headers=headers, data="{")).text)
        reader, writer = await asyncio.open_connection("127.0.0.1", hub.port)
        writer.write(
            f"GET /?token={credential} HTTP/1.1\r\nAuthorization : Bearer {credential}\r\n\r\n".encode()
        )
        await reader.read()
        writer.close()
    scrape = partial(hub.http, "GET", "/metrics", headers={"X-Forwarded-For": "203.0.113.9"})
    assert [(await it).status for it in (scrape(), scrape("ann"), scrape(backend=True))] == [401, 403, 200]
    said += [(await hub.http("GET", "/metrics")).text, hub.log]
    for secret in (good.split(".")[2][:-3], API_KEY, SECRET):
        assert secret not in "".join(said)


async def test_before_hello_only_a_small_frame_is_read(hub):
    async with Client(hub.url, None) as client:
        await client.socket.send(json.dumps({"op": "hello", "token": "x" * 100_000}))
        assert (await until(lambda: client.frames))[0]["error"]["code"] == "too_large"


async def test_very_large_runs_make_a_shorter_page_and_history_still_has_them_all(hub, user):
    runs = [await hub.submit(user, "play", [["on_attempt", 0, "x" * 3_000_000]]) for _ in range(4)]
    last = await hub.ended(user, await hub.submit(user, "play", [["count_history"]]))
    page = (await hub.http("GET", "/v1/sessions/s", user)).json
    assert ([run["id"] for run in page["runs"]], page["has_more"]) == ([*runs[1:], last["id"]], True)
    assert last["text"] == "4"
    await hub.http("DELETE", "/v1/sessions/s", user)
