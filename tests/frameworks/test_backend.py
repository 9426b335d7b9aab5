"""examples/backend, under uvicorn, in front of a real hub and worker."""

import asyncio
import sys

import httpx
import pytest

from examples.backend.database import add_customer
from tests.harness.client import Client
from tests.harness.processes import PATIENCE, Process, free_port, until
from tests.harness.stack import Stack


@pytest.fixture(scope="module")
def shop(redis, folder):
    with Stack(redis, folder, submit="backend") as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_DATABASE", str(folder / f"{stack.prefix}.db"))
        hub, port = stack.hub(wait=False), free_port()
        stack.worker("examples.backend.agent:app", wait=False)
        command = [sys.executable, "-m", "uvicorn", "examples.backend.web:api", "--port", port]
        web = Process(
            command, folder / "web.log", ready="Uvicorn running", env=stack.environment(url=hub.url)
        )
        stack.processes.append(web.start(wait=False))
        stack.ready()
        yield hub, f"http://127.0.0.1:{port}"


@pytest.fixture
def hub(shop):
    return shop[0]


@pytest.fixture
def user(user):
    return f"张 {user}/100%"


@pytest.fixture
async def browser(shop, user):
    cookies = {"login": add_customer(user, "ada@example.com")}
    async with httpx.AsyncClient(base_url=shop[1], cookies=cookies, timeout=PATIENCE) as client:
        yield client


def ask(browser, key, text="Where is it?", session="help/1"):
    return browser.post("/questions", json={"session": session, "text": text, "key": key})


async def test_a_question_goes_through_the_backend_and_its_answer_is_streamed_and_kept(browser, hub, user):
    token = (await browser.post("/token")).json()["token"]
    assert (await hub.http("GET", "/v1/contacts", user)).json == {"email": "ada@example.com"}
    async with Client(hub.url, token) as client:
        view = await client.subscribe("help/1")
        run = (await ask(browser, "k1")).json()["id"]
        text = (await view.ended(run))["text"]
    assert text == "You are on the free plan, and asked: Where is it?"
    assert not any("context" in frame for frame in client.frames)

    async def kept():
        return (await browser.get("/answers")).json()

    assert await until(kept) == [{"run": run, "question": "Where is it?", "state": "completed", "text": text}]


async def test_the_token_cannot_get_round_the_backend(browser, hub):
    async with Client(hub.url, (await browser.post("/token")).json()["token"]) as client:
        assert await client.refused("submit", session="s", agent="support", input="Hi") == "forbidden"


async def test_the_quota_holds_when_questions_come_at_once(browser):
    replies = await asyncio.gather(*(ask(browser, f"k{number}") for number in range(6)))
    assert sorted(reply.status_code for reply in replies) == [202] * 3 + [429] * 3


async def test_repeated_and_refused_questions_cost_nothing(browser):
    first = await ask(browser, "k1")
    again = await ask(browser, "k1")
    assert (again.status_code, again.json()["id"]) == (200, first.json()["id"])
    assert (await ask(browser, "k1", "Something else")).status_code == 409
    assert (await ask(browser, "too long" * 100)).status_code == 400
    assert [(await ask(browser, key)).status_code for key in ("k2", "k3", "k4", "k1")] == [202, 202, 429, 200]


async def test_a_stranger_gets_no_token(browser):
    browser.cookies.clear()
    assert (await browser.post("/token")).status_code == 401
