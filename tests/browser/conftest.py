import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.browser import engines
from tests.browser.tabs import Tabs, start_dev, stop
from tests.browser.window import Window
from tests.harness.processes import PATIENCE
from tests.harness.smtp import Smtp
from tests.harness.stack import API_KEY, SECRET, token

expect.set_options(timeout=PATIENCE * 1000)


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


@pytest.fixture(
    scope="module",
    params=["chromium", *(pytest.param(name, marks=pytest.mark.slow) for name in ("firefox", "webkit"))],
)
def driver(request, tmp_path_factory):
    """None for Chromium, which Playwright drives."""
    if request.param == "chromium":
        yield None
    else:
        with getattr(engines, request.param)(tmp_path_factory.mktemp(request.param)) as started:
            yield started


@pytest_asyncio.fixture(loop_scope="module")
async def browse(driver, tabs):
    """`await browse(url)` gives a Window. A test that uses it runs in all three engines."""
    opened = []

    async def open_window(url):
        tab = engines.WebDriverTab(driver, tabs.faults) if driver else engines.PlaywrightTab(await tabs.new())
        opened.append(tab)
        await tab.goto(url)
        return Window(tab)

    yield open_window
    for tab in opened:
        await tab.close()


@pytest.fixture
def window(browse, hub, user):
    """Like `chat`, in all three engines."""

    async def open_chat(url=hub.url):
        opened = await browse(f"{url}/?session=s#token={token(user)}")
        await opened.mentions("#connection.good", "Connected")
        return opened

    return open_chat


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
