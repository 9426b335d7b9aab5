"""What a remote AG-UI endpoint shares with the page."""

import asyncio
import json

from aiohttp import web

from afterword import App
from afterword.testing import run_agent
from tests.streams.endpoint import SSE

ZOOM = {"type": "TOOL_CALL_CHUNK", "toolCallId": "z1", "toolCallName": "zoom", "delta": '{"by": 2}'}
DONE = {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Done."}
PHOTO = [{"type": "image", "source": {"type": "data", "value": "AAAA", "mimeType": "image/png"}}]


def remote(endpoint, *responses):
    async def respond(_):
        events = [*responses[len(endpoint.requests) - 1], {"type": "RUN_FINISHED"}]
        return web.Response(text="".join(f"data: {json.dumps(it)}\n\n" for it in events), headers=SSE)

    endpoint.respond = respond
    return App().remote("assistant", endpoint.url, protocol="ag-ui")


def add(stop):
    return {"type": "STATE_DELTA", "delta": [{"op": "add", "path": "/stops/-", "value": stop}]}


async def test_deltas_patch_the_pages_state_and_a_client_that_sends_none_has_the_last_runs(endpoint):
    agent, saved = remote(endpoint, [add("Oslo"), DONE], [add("Bergen"), DONE]), {}
    first = await run_agent(agent, "Go", ui_state={"stops": ["Home"]}, state=saved)
    second = await run_agent(agent, "On", history=[first], state=saved)
    assert [body["state"]["stops"] for _, body in endpoint.requests] == [["Home"], ["Home", "Oslo"]]
    assert second["ui_state"] == {"stops": ["Home", "Oslo", "Bergen"]}


async def test_a_call_outlives_a_deploy_and_no_request_is_sent_twice(endpoint):
    run = await run_agent(
        remote(endpoint, [add("Oslo"), ZOOM], [DONE]),
        "Go",
        ui_state={"stops": []},
        browser_tools={"zoom": lambda input: asyncio.sleep(0.01, input)},
        interrupts=[lambda it: it["question"]],
        raise_errors=True,
    )
    _, (_, body) = endpoint.requests
    assert (run["attempt"], run["text"], [it["state"] for it in run["tools"]]) == (2, "Done.", ["ok"])
    assert body["state"] == run["ui_state"] == {"stops": ["Oslo"]}
    assert body["messages"][-1] == {
        "id": "z1-result",
        "role": "tool",
        "toolCallId": "z1",
        "content": '{"by":2}',
    }


async def test_a_failure_reaches_the_endpoint_as_one_and_an_image_as_an_image(endpoint):
    agent = remote(endpoint, [ZOOM], [ZOOM | {"toolCallId": "z2", "delta": "{}"}], [DONE])
    await run_agent(agent, "Go", browser_tools={"zoom": lambda input: input["to"] if input else PHOTO})
    failed, seen = (it for it in endpoint.requests[-1][1]["messages"] if it["role"] == "tool")
    assert "tool_failed" in failed["content"] and "'to'" in failed["error"]
    assert seen["content"] == PHOTO


async def test_a_call_of_a_tool_that_the_page_did_not_declare_fails_the_run(endpoint):
    run = await run_agent(remote(endpoint, [ZOOM]), "Go")
    assert run["state"] == "failed" and "zoom" in run["error"]
