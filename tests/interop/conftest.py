import json
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
import pytest_asyncio

from tests.harness.processes import PATIENCE, ROOT, Process, free_port
from tests.harness.stack import Stack, token
from tests.interop.clients import HERE, KINDS, Node, Page


@pytest.fixture(scope="session")
def routes_port():
    return free_port()


@pytest.fixture(scope="session")
def routes(routes_port, folder):
    """The origin of the chat routes that have a database of their own."""
    command = ["node", "routes.js", routes_port]
    server = Process(command, folder / "routes.log", ready="are ready", cwd=HERE).start()
    yield f"http://127.0.0.1:{routes_port}"
    server.kill()


@pytest.fixture(scope="session")
def deployment(redis, folder, routes_port):
    files = (folder / "interop-files").as_uri()
    with Stack(
        redis, folder, disconnect_grace=0.3, heartbeat=5, allowed_origins="*", files_url=files
    ) as stack:
        stack.hubs = [stack.hub(wait=False), stack.hub(wait=False)]
        environment = {"TEST_ROUTES": f"http://127.0.0.1:{routes_port}"}
        stack.worker("tests.interop.app:app", wait=False, env=environment)
        yield stack.ready()


@pytest.fixture
def hub(deployment):
    return deployment.hubs[0]


@pytest.fixture
def other_hub(deployment):
    return deployment.hubs[1]


@pytest.fixture(scope="session")
def node():
    driver = Node()
    yield driver
    driver.close()


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def open_page(node, hub, user):
    pages = []

    def open_page(kind, agent="play", **options):
        defaults = {"hub": hub.url, "token": token(user), "id": "s", "messages": []}
        pages.append(Page(node, kind=kind, agent=agent, **(defaults | options)))
        return pages[-1]

    yield open_page
    for page in pages:
        page.do("leave")


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for name, page, version in [
        ("60", "page.jsx", 60),
        ("6", "page.jsx", 6),
        ("7", "page.jsx", 7),
        ("assistant", "assistant.jsx", 7),
    ]:
        packages = {
            "@afterword/client/ai-sdk": ROOT / "client_js/src/ai-sdk.js",
            "@ai-sdk/react": f"react{version}",
            "ai": f"ai{version}",
            "react": "./node_modules/react",
        }
        aliases = [f"--alias:{package}={source}" for package, source in packages.items()]
        options = ["--bundle", "--jsx=automatic", "--log-level=error", f"--outfile={folder / name}.js"]
        subprocess.run(["node_modules/.bin/esbuild", page, *aliases, *options], cwd=HERE, check=True)
        (folder / f"{name}.html").write_text(
            f'<meta charset="utf-8"><main></main><script src="{name}.js"></script>'
        )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


async def _tab(chromium):
    page, thrown = await chromium.new_page(), []
    page.set_default_timeout(PATIENCE * 1000)
    page.on("pageerror", lambda error: thrown.append(error))
    yield page
    await page.close()
    assert not thrown


page = pytest_asyncio.fixture(_tab, loop_scope="module", name="page")
other_page = pytest_asyncio.fixture(_tab, loop_scope="module", name="other_page")


@pytest.fixture
def visit(page, site, hub, user):
    def visit(name, agent="play", hook="ours", url=hub.url, tab=page, **more):
        query = urlencode(
            {"api": f"{url}/ai-sdk/{agent}", "token": token(user), "hook": hook, "id": agent, **more}
        )
        return tab.goto(f"{site}/{name}.html?{query}")

    return visit


@pytest.fixture
def ask(page):
    async def ask(*steps, text=None, tab=page):
        await tab.fill("[name=question]", text or json.dumps(steps))
        await tab.press("[name=question]", "Enter")

    return ask
