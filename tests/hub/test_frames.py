"""The WebSocket protocol itself, as three clients speak it."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest
from playwright.async_api import async_playwright
from websockets.frames import Frame, Opcode

from tests.browser.tabs import launch
from tests.harness.processes import PATIENCE, ROOT, until
from tests.harness.stack import Stack, token

LIMIT, HEARTBEAT = 500_000, 1
SCRIPT = Path(__file__).with_name("frames.js").read_text().replace("export ", "")
SEEN = {
    "echoed": True,
    "notText": "bad_request",
    "large": "too_large",
    "afterPings": True,
    "closed": [4321, True],
    "huge": 1009,
}


@pytest.fixture(scope="module")
def hub(redis, folder):
    with Stack(redis, folder, max_frame_bytes=LIMIT, heartbeat=HEARTBEAT) as stack:
        yield stack.hub()


@pytest.fixture
def given(hub, user):
    url = hub.url.replace("http", "ws", 1) + "/v1/ws"
    return {"url": url, "token": token(user), "limit": LIMIT, "silence": 2000 * HEARTBEAT}


def raw(opcode, data, fin=True, mask=True):
    return Frame(opcode, data, fin).serialize(mask=mask)


async def test_fragments_may_split_a_character_and_have_a_ping_between_them(hub, user):
    text = json.dumps({"op": "ping", "id": "😀"}, ensure_ascii=False).encode()
    frames = raw(Opcode.TEXT, text[:-4], False), raw(Opcode.PING, b"?"), raw(Opcode.CONT, text[-4:])
    async with hub.client(user) as client:
        for byte in b"".join(frames):
            client.socket.transport.write(bytes([byte]))
            await asyncio.sleep(0.001)
        await until(lambda: {"id": "😀", "ok": True} in client.frames, "the reply")
        await asyncio.wait_for(await client.socket.ping(b"there?"), PATIENCE)


@pytest.mark.parametrize(
    ("data", "code"),
    [
        (raw(Opcode.TEXT, b'{"op":"\xff"}'), 1007),
        (raw(Opcode.TEXT, b'"\xf0\x9f', False) + raw(Opcode.CONT, b'"'), 1007),
        (raw(Opcode.TEXT, b"{}", mask=False), 1002),
        (raw(Opcode.CONT, b"{}"), 1002),
        (raw(Opcode.TEXT, b"{", False) + raw(Opcode.TEXT, b"}"), 1002),
        (raw(Opcode.TEXT, b" " * (2 * LIMIT + 1))[:100], 1009),
        (raw(Opcode.TEXT, b" " * LIMIT, False) + 2 * raw(Opcode.CONT, b" " * LIMIT, False), 1009),
    ],
    ids=["not UTF-8", "cut character", "unmasked", "no start", "two starts", "huge", "huge in fragments"],
)
async def test_a_broken_frame_closes_only_its_own_socket(hub, user, data, code):
    async with hub.client(user) as client, hub.client(user) as other:
        client.socket.transport.write(data)
        assert await client.closed() == code
        await other.ok("ping")
    assert "Traceback" not in hub.log


async def test_a_stop_that_is_sent_with_the_goodbye_still_counts(other_hub, user):
    async with other_hub.client(user) as client:
        run = await client.submit("play", [["gate", "never"]])
        stop = json.dumps({"op": "cancel", "run": run}).encode()
        client.socket.transport.write(raw(Opcode.TEXT, stop) + raw(Opcode.CLOSE, (1000).to_bytes(2)))
        assert await client.closed() == 1000
    assert (await other_hub.ended(user, run))["state"] == "canceled"


def test_nodes_client(given):
    program = f"""{SCRIPT}
    converse({{ WebSocket: require("ws"), ...{json.dumps(given)} }}).then((it) => console.log(JSON.stringify(it)))"""
    done = subprocess.run(["node", "-e", program], cwd=ROOT / "client_js", capture_output=True, timeout=60)
    assert json.loads(done.stdout or "null") == SEEN, done.stderr


@pytest.mark.slow
async def test_chromiums_client(hub, given):
    async with async_playwright() as playwright:
        page = await (await launch(playwright)).new_page()
        await page.goto(f"{hub.url}/healthz")
        assert (
            await page.evaluate(
                f"(given) => {{ {SCRIPT}; return converse({{ WebSocket, ...given }}); }}", given
            )
            == SEEN
        )
