import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.browser.tabs import Tabs, launch, start_dev, stop
from tests.harness.processes import PATIENCE
from tests.harness.smtp import Smtp
from tests.harness.stack import API_KEY, SECRET

expect.set_options(timeout=PATIENCE * 1000)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def chromium():
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="module")
async def tabs(chromium):
    """A browser profile. The test fails if a page throws, breaks its policy, or turns to another host."""
    profile = Tabs(chromium)
    yield profile
    await profile.close()
    assert not profile.faults


@pytest.fixture
def chat(tabs, hub, user):
    """`await chat()` opens the user's session `s` in a new tab."""
    return lambda url=hub.url, **options: tabs.chat(url, user, **options)


@pytest.fixture(scope="session")
def dev(tmp_path_factory):
    """`afterword dev` with the demo, sending its mail to `dev.smtp`."""
    with Smtp() as smtp:
        folder = tmp_path_factory.mktemp("dev")
        process = start_dev(
            folder, channels__email=smtp.url, notify_grace=0.5, lease=120, api_key=API_KEY, secret=SECRET
        )
        process.smtp = smtp
        yield process
        stop(process)
