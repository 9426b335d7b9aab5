"""`afterword worker --remote`: credentials, and endpoints that misbehave."""

import asyncio
import json
import subprocess

import jwt
import pytest
from aiohttp import web

from afterword import App, Budget
from afterword.cli.apps import Target
from afterword.testing import run_agent
from afterword.worker.streams.remote import remote_agent
from tests.harness.processes import Process, clean_environment, free_port, until
from tests.harness.stack import AFTERWORD, SECRET, Stack
from tests.streams.answers import IMAGE, answer
from tests.streams.endpoint import DONE, HALF, SSE, Endpoint
from tests.streams.wire import Turn

KEY = "sk-the-endpoints-own-key"


@pytest.fixture(scope="module")
def deployment(redis, folder):
    """The identity's secret is the hub's own, which is the worst case."""
    with Stack(
        redis, folder, remote_key=KEY, remote_secret=SECRET, files_url=f"file://{folder}/sent-files"
    ) as stack:
        stack.port = free_port()
        stack.hubs = [stack.hub(wait=False)]
        stack.the_worker = stack.worker(f"--remote=http://127.0.0.1:{stack.port}/chat", wait=False)
        yield stack.ready()


@pytest.fixture
async def behind(deployment):
    """The deployment's endpoint, not yet listening."""
    server = Endpoint()
    server.port, server.url = deployment.port, f"http://127.0.0.1:{deployment.port}/chat"
    yield server
    await server.runner.cleanup()


@pytest.mark.filterwarnings("ignore::jwt.warnings.InsecureKeyLengthWarning")
async def test_the_endpoint_can_verify_the_user_and_no_hub_accepts_that_token(deployment, behind, user):
    [hub] = deployment.hubs
    behind.will_send()
    await behind.start()
    run = await answer(hub, user, "assistant")
    [(headers, _)] = behind.requests
    assert (run["text"], headers["Authorization"]) == ("Half", f"Bearer {KEY}")
    token = headers["Afterword-Identity"]
    claims = jwt.decode(token, SECRET, ["HS512"], audience=behind.url, issuer="afterword")
    assert (claims["sub"], claims["session"], claims["run"], claims["claims"]["sub"]) == (
        user,
        "s",
        run["id"],
        user,
    )
    assert claims["exp"] - claims["iat"] == 60
    assert (await hub.http("GET", "/v1/sessions", headers={"Authorization": f"Bearer {token}"})).status == 401


async def test_a_refused_connection_is_tried_again(deployment, behind, user):
    [hub] = deployment.hubs
    run = await hub.submit(user, "assistant", "Hi")
    await until(lambda: "can't be reached" in deployment.the_worker.log)
    behind.will_send()
    await behind.start()
    assert ((await hub.ended(user, run))["text"], len(behind.requests)) == ("Half", 1)


async def test_a_file_and_an_emoji_that_is_split_in_two_arrive_whole(deployment, behind, user):
    chunks = [{"type": "text-delta", "id": "t", "delta": half} for half in "\ud83d\ude00"]
    chunks.append({"type": "file", "url": IMAGE, "mediaType": "image/png"})
    behind.will_send("".join(f"data: {json.dumps(it)}\n\n" for it in chunks).encode() + DONE)
    await behind.start()
    text, file = (await answer(deployment.hubs[0], user, "assistant"))["parts"]
    assert (text["text"], file["name"], file["size"]) == ("😀", "file-1.png", 67)


async def test_a_complaint_is_logged_without_the_credentials_that_it_quotes(deployment, behind, user):
    async def complain(request):
        return web.Response(status=401, text=f"Wrong key: {dict(request.headers)}")

    behind.respond = complain
    await behind.start()
    run = await answer(deployment.hubs[0], user, "assistant")
    assert (run["state"], run["error"], len(behind.requests)) == ("failed", None, 1)
    await until(lambda: "status 401. Wrong key" in deployment.the_worker.log)
    for secret in (KEY, behind.requests[0][0]["Afterword-Identity"][:60]):
        assert secret not in deployment.the_worker.log + json.dumps(run)


@pytest.mark.parametrize(
    ("response", "draft", "complaint"),
    [
        ({"body": HALF}, "Half", "ended before the answer did"),
        ({"body": HALF + b'data: {"type":"text-del'}, "Half", "ended before the answer did"),
        ({"body": HALF + b"data: {oops\n\n" + DONE}, "Half", "not JSON"),
        ({"body": HALF + b"data: [1]\n\n" + DONE}, "Half", "malformed"),
        ({"body": HALF + b"data: null\n\n" + DONE}, "Half", "malformed"),
        ({"body": HALF + b'data: {"type":"text-delta"}\n\n' + DONE}, "Half", "'delta' is missing"),
        ({"body": HALF + b'data: {"type":"error","errorText":"No credit"}\n\n'}, "Half", "No credit"),
        ({"body": b'data: {"choices":[]}\n\n' + DONE}, "", "malformed"),
        ({"body": b'data: {"type":"token","content":"Hi"}\n\n' + DONE}, "", "not in that protocol.*'token'"),
        ({"body": b'data: {"type":"RUN_STARTED"}\n\n' + DONE}, "", "not in that protocol"),
        ({"status": 503, "body": b"Busy"}, "", "status 503. Busy"),
        ({"status": 307, "headers": {"Location": "/elsewhere"}}, "", "Redirects are not followed"),
        ({"body": b"<html>", "headers": {"Content-Type": "text/html"}}, "", "text/html"),
    ],
)
async def test_a_bad_response_keeps_the_draft_and_names_its_fault(
    endpoint, capsys, response, draft, complaint
):
    endpoint.will_send(**response)
    run = await run_agent(remote_agent(endpoint.url), "Hi")
    assert (run["state"], run["text"], run["error"], len(endpoint.requests)) == ("failed", draft, None, 1)
    with pytest.raises(Exception, match=complaint):
        await run_agent(remote_agent(endpoint.url), "Hi", raise_errors=True)


@pytest.mark.parametrize("then", ["stays open", "breaks"])
@pytest.mark.parametrize(
    ("protocol", "body"),
    [
        ("ai-sdk", HALF + b"data: [DONE] \n\n"),
        (
            "ag-ui",
            b'data: {"type":"TEXT_MESSAGE_CHUNK","messageId":"m","delta":"Half"}\n\n'
            b'data: {"type":"RUN_FINISHED","outcome":{"type":"success","interrupts":null}}\n\n',
        ),
    ],
    ids=["ai-sdk", "ag-ui"],
)
async def test_an_answer_is_whole_at_its_last_event(endpoint, protocol, body, then):
    tidied = []

    async def respond(request):
        response = web.StreamResponse(headers=SSE)
        await response.prepare(request)
        await response.write(body)
        await asyncio.sleep(0.1)
        tidied.append(True)
        if then == "breaks":
            request.transport.abort()
        await asyncio.Event().wait()

    endpoint.respond = respond
    async with asyncio.timeout(15):
        run = await run_agent(remote_agent(endpoint.url, protocol=protocol), "Hi")
    assert (run["state"], run["text"], run["partial"], tidied) == ("completed", "Half", False, [True])


async def test_a_key_is_hidden_whatever_its_scheme_and_the_rest_stays_readable(endpoint):
    endpoint.will_send(status=401, body=f"Error 1010: {KEY} is wrong".encode())
    agent = remote_agent(endpoint.url, headers={"Authorization": f"Token {KEY}", "X-Version": "1"})
    with pytest.raises(Exception, match=r"status 401\. Error 1010: … is wrong"):
        await run_agent(agent, "Hi", raise_errors=True)


async def test_the_deadline_closes_the_request(endpoint):
    closed = asyncio.Event()

    async def for_ever(request):
        response = web.StreamResponse(headers=SSE)
        await response.prepare(request)
        await response.write(HALF)
        try:
            await asyncio.Future()
        finally:
            closed.set()

    endpoint.respond = for_ever
    run = await run_agent(remote_agent(endpoint.url), "Hi", budget=Budget(deadline=2))
    assert (run["state"], run["text"]) == ("timed_out", "Half")
    await until(closed.is_set)


async def test_an_endpoint_that_stays_away_fails_the_run_within_its_budget():
    with pytest.raises(Exception, match="ConnectError"):
        await run_agent(remote_agent(Endpoint().url), "Hi", budget=Budget(deadline=3.5), raise_errors=True)


async def test_one_users_cookie_does_not_go_with_anothers_request(endpoint):
    endpoint.will_send(headers=SSE | {"Set-Cookie": "user=ann"})
    agent = remote_agent(endpoint.url)
    for user in ("ann", "bob"):
        await run_agent(agent, "Hi", user=user)
    (_, anns), (headers, bobs) = endpoint.requests
    assert "Cookie" not in headers
    assert "Afterword-Identity" not in headers
    assert anns["id"] != bobs["id"]


@pytest.mark.parametrize(
    ("schema", "choices", "answers", "resumed"),
    [
        (None, None, ["EU"], {"status": "resolved", "payload": "EU"}),
        ({"type": "boolean"}, ["Yes", "No"], ["No"], {"status": "resolved", "payload": False}),
        (
            {"properties": {"in": {"enum": ["EU"]}}},
            ["EU"],
            ["EU"],
            {"status": "resolved", "payload": {"in": "EU"}},
        ),
        ({"type": "number"}, None, ["5"], {"status": "resolved", "payload": 5}),
        (None, None, [], {"status": "cancelled"}),
    ],
)
async def test_an_ag_ui_interrupt_is_answered_as_its_schema_says(endpoint, schema, choices, answers, resumed):
    asks = {"id": "i", "reason": "input_required", "message": "Which?", "responseSchema": schema}

    async def respond(_):
        outcome = (
            {"type": "success"} if endpoint.requests[1:] else {"type": "interrupt", "interrupts": [asks]}
        )
        return web.Response(
            text=f"data: {json.dumps({'type': 'RUN_FINISHED', 'outcome': outcome})}\n\n", headers=SSE
        )

    endpoint.respond = respond
    run = await run_agent(
        remote_agent(endpoint.url, protocol="ag-ui"), "Hi", answers=answers, raise_errors=True
    )
    assert [(it["prompt"], it["choices"]) for it in run["parts"]] == [("Which?", choices)]
    (_, first), (_, second) = endpoint.requests
    assert second["resume"] == [{"interruptId": "i", **resumed}]
    assert (first["threadId"] == second["threadId"], first["runId"] == second["runId"]) == (True, False)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"url": "localhost:3000"}, "a scheme and a host"),
        ({"url": "http://me:hunter2@localhost"}, "credentials go in"),
        ({"protocol": "grpc"}, "ai-sdk, ag-ui or openai"),
        ({"protocol": "openai"}, "needs a model"),
        ({"model": "m"}, "go with the protocol openai"),
        ({"protocol": "openai", "model": "m", "allow_options": ["messages"]}, "can't replace"),
        ({"ids": "mine"}, "afterword or client"),
        ({"protocol": "openai", "model": "m", "ids": "client"}, "has no ids"),
        ({"protocol": "ag-ui", "history": False}, "always sends the history"),
        ({"browser_timeout": 0}, "seconds above 0"),
        ({"headers": {"X-Key": "hunter2\n"}}, "the header X-Key"),
    ],
)
def test_a_mistake_in_declaring_one_is_named(options, complaint):
    with pytest.raises(ValueError, match=complaint) as caught:
        App().remote("assistant", **{"url": "http://localhost"} | options)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["worker"], "Give MODULE:APP, or --remote URL"),
        (["dev", "app:app", "--remote", "http://localhost"], "not both"),
        (["dev", "--model", "m"], "go with --remote"),
        (["dev", "--remote", "http://localhost", "--protocol", "openai"], "needs a model"),
    ],
)
def test_a_mistake_in_the_command_is_named(tmp_path, arguments, complaint):
    done = subprocess.run(
        [*AFTERWORD, *arguments], cwd=tmp_path, env=clean_environment(), capture_output=True, text=True
    )
    assert (done.returncode, complaint in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_dev_hands_its_worker_every_flag():
    target = Target(None, "http://localhost", None, None, True, "client", False, 5.0)
    assert target.arguments()[1:] == ["--repeatable", "--ids=client", "--no-history", "--browser-timeout=5.0"]


async def test_one_command_puts_a_model_behind_afterword(model, tmp_path):
    model.will_say(Turn("<think>Hm.</think>Hello."))
    port, flags = free_port(), ["--remote", f"{model.url}/v1", "--protocol", "openai", "--model", "qwen3"]
    dev = Process(
        [*AFTERWORD, "dev", "--port", port, *flags], tmp_path / "log", ready="is running at", cwd=tmp_path
    )
    try:
        dev.start()
        said = subprocess.run(
            [*AFTERWORD, "chat"], input="Hi\n", cwd=tmp_path, env=dev.env, capture_output=True, text=True
        )
    finally:
        dev.terminate()
        await dev.exited()
    assert ("Hello." in said.stdout, "<think>" in said.stdout, model.requests[-1]["model"]) == (
        True,
        False,
        "qwen3",
    )
