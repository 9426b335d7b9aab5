"""The real `useChat` hook in Chromium, on a page from another origin than the hub's."""

import json
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.browser.tabs import launch
from tests.harness.processes import PATIENCE, ROOT, until
from tests.harness.stack import token
from tests.interop.clients import HERE

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for version in "67":
        aliases = [f"--alias:ai=ai{version}", f"--alias:@ai-sdk/react=react{version}"]
        options = ["--bundle", "--jsx=automatic", "--log-level=error", f"--outfile={folder / version}.js"]
        subprocess.run(["node_modules/.bin/esbuild", "page.jsx", *aliases, *options], cwd=HERE, check=True)
        (folder / f"{version}.html").write_text(
            f'<meta charset="utf-8"><main></main><script src="{version}.js"></script>'
        )
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def chromium():
    async with async_playwright() as playwright:
        browser = await launch(playwright)
        yield browser
        await browser.close()


@pytest.mark.parametrize(("version", "extra"), [(6, ""), (7, ""), (7, "&socket")])
async def test_a_conversation_with_a_reload_a_restart_a_stop_and_a_failure(
    version, extra, chromium, site, hub, user, board
):
    page, thrown = await chromium.new_page(), []
    page.on("pageerror", lambda error: thrown.append(error))
    answers, status = page.locator(".assistant"), page.locator("output")

    async def ask(*steps):
        await page.fill("input", json.dumps(steps))
        await page.press("input", "Enter")

    query = urlencode({"api": f"{hub.url}/ai-sdk/play", "token": token(user)})
    await page.goto(f"{site}/{version}.html?{query}{extra}")
    await ask(
        ["progress", "Reading", 0.5], "Old", ["gate", "restart"], ["reset"], "New", ["gate", "end"], " one"
    )
    await expect(answers).to_have_text(["Old"])
    await page.reload()
    await expect(answers).to_have_text(["Old"])
    await expect(page.locator("progress")).to_have_count(1)
    board.open("restart")
    await expect(answers).to_have_text(["New"])
    board.open("end")
    await expect(answers).to_have_text(["New one"])
    await expect(status).to_have_text("ready")

    await ask("Half", ["gate", "never"])
    await expect(answers).to_have_text(["New one", "Half"])
    await page.click("button")
    await until(lambda: len(board.notes("halts")) == 2)
    await expect(status).to_have_text("ready")

    await ask("Broken", ["raise", "no"])
    await expect(status).to_contain_text("Something went wrong")
    await expect(answers).to_have_text(["New one", "Half", "Broken"])
    runs = (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]
    assert [run["state"] for run in runs] == ["completed", "canceled", "failed"]
    assert not thrown
    await page.close()


async def test_the_manual_shows_the_hook_that_is_tested():
    assert (HERE / "use-agent.js").read_text() in (ROOT / "docs/ai-sdk.md").read_text()
