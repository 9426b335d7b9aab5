import asyncio
import secrets

import pytest
import pytest_asyncio
from hypothesis import settings
from playwright.async_api import async_playwright

from tests.browser.tabs import launch
from tests.harness.agents import Board
from tests.harness.clocked import clocked_hub
from tests.harness.servers import start_redis
from tests.harness.stack import Stack

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Under tests/. Only `scripts/test --all` runs these, and the tests that are marked one by one.
SLOW = (
    "browser/",
    "chaos/",
    "deploy/",
    "durable/",
    "faults/",
    "frameworks/",
    "interop/",
    "tracing/",
    "cli/test_dev.py",
    "jobs/test_examples.py",
    "notify/test_deployment.py",
    "runs/test_growth.py",
    "streams/test_endpoints.py",
    "tools/test_crashes.py",
)
EXCEPT = "browser/test_story.py"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        name = item.nodeid.removeprefix("tests/")
        if name.startswith(SLOW) and not name.startswith(EXCEPT):
            item.add_marker(pytest.mark.slow)
    # A long file that began last would run alone.
    items.sort(key=lambda item: not item.nodeid.removeprefix("tests/").startswith(SLOW))


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stack")


@pytest.fixture(scope="session")
def redis(folder):
    """Shared: a test that breaks Redis starts its own."""
    server = start_redis(folder)
    yield server
    server.close()


@pytest.fixture(scope="session")
def shared(redis, folder):
    """Two hubs and a worker of tests/harness/agents.py, for tests that break nothing."""
    with Stack(redis, folder, disconnect_grace=1) as stack:
        stack.hubs = [stack.hub(wait=False), stack.hub(wait=False)]
        stack.worker(wait=False)
        yield stack.ready()


@pytest.fixture
def hub(shared):
    return shared.hubs[0]


@pytest.fixture
def other_hub(shared):
    return shared.hubs[1]


@pytest.fixture
def stack(redis, folder):
    """Nothing running yet, under a prefix of its own."""
    with Stack(redis, folder) as empty:
        yield empty


@pytest.fixture
async def clocked(stack, monkeypatch):
    """A hub, with a worker, whose time passes only by `await clocked.advance(seconds)`."""
    monkeypatch.setenv("TEST_FOLDER", str(stack.folder))
    stop, ready = asyncio.Event(), asyncio.get_running_loop().create_future()

    async def serve():  # a fixture's two halves run in different tasks
        async with clocked_hub(stack) as hub:
            ready.set_result(hub)
            await stop.wait()

    serving = asyncio.create_task(serve())
    await asyncio.wait([ready, serving], return_when=asyncio.FIRST_COMPLETED)
    yield (serving if serving.done() else ready).result()
    stop.set()
    await serving


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def chromium():
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        yield browser
        await browser.close()


@pytest.fixture
def user():
    return f"user-{secrets.token_hex(4)}"


@pytest.fixture
def board(folder, user):
    return Board(folder, user)
