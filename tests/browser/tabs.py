"""Chromium, and what a person does with it."""

import json
import os
import shutil
import sys
from contextlib import asynccontextmanager, contextmanager
from urllib.parse import quote, urlsplit

import psutil
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from playwright.async_api import expect

from tests.harness.processes import ROOT, Process, free_port
from tests.harness.stack import API_KEY, token

# Playwright shows every page as visible and focused, so a test sets what the page is told.
_SET_ATTENTION = """([hidden, focused]) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.hasFocus = () => focused;
  document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
  dispatchEvent(new Event(focused ? "focus" : "blur"));
}"""

# The demo's timeouts, for a loaded machine
ROOMY = {"tools": {"db_query": 100, "draw_chart": 100}, "agents": {"analyst": {"deadline": 120}}}
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def launch(playwright, **options):
    """Without a Chromium on the machine, the one that `playwright install chromium` fetched."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    return playwright.chromium.launch(executable_path=path, args=_OFFLINE, **options)


def start_dev(folder, **settings):
    """`afterword dev` with the demo. The process has `url`."""
    port = free_port()
    command = [sys.executable, "-m", "afterword", "dev", "--port", port, "--data-dir", folder / "data"]
    env = {f"AFTERWORD_{name.upper()}": str(value) for name, value in settings.items()}
    dev = Process(command, folder / "dev.log", ready="Afterword is running", env=env, cwd=folder)
    dev.url = f"http://127.0.0.1:{port}"
    return dev.start()


@contextmanager
def worker_paused(dev):
    """The demo takes ten seconds, and on a loaded machine so may a reload."""
    (worker,) = [it for it in psutil.Process(dev.pid).children() if "worker" in it.cmdline()]
    worker.suspend()
    try:
        yield
    finally:
        worker.resume()


def stop(process):
    process.terminate()
    process.popen.wait(30)


class Tabs:
    def __init__(self, browser):
        self.faults = []
        self.context = None
        self._browser = browser

    async def new(self, **options):
        """The first tab's options are the profile's."""
        self.context = self.context or await self._browser.new_context(**{"locale": "en-US", **options})
        page = await self.context.new_page()
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("console", lambda line: "Content Security" in line.text and self.faults.append(line.text))
        page.on("request", self._check_host)
        return page

    async def chat(self, url, user, session="s", query="", **options):
        page = await self.new(**options)
        await page.goto(f"{url}/?session={quote(session, safe='')}{query}#token={token(user)}")
        await expect(page.locator("#connection.good")).to_be_attached()
        return page

    async def close(self):
        if self.context:
            await self.context.close()

    def _check_host(self, request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", None):
            self.faults.append(request.url)


async def backend(tabs, dev, method, path, user="", **body):
    if not tabs.context:
        await tabs.new()
    headers = {"Authorization": f"Bearer {API_KEY}", "Afterword-User": user}
    response = await tabs.context.request.fetch(
        dev.url + path, method=method, headers=headers, data=body or None
    )
    assert response.ok, await response.text()
    return await response.json()


async def runs_of(hub, user):
    return (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]


def cut_off(_data):
    """As a relay's `censor`, this breaks every connection."""
    raise ConnectionResetError


@asynccontextmanager
async def offline(page, relay):
    await page.context.set_offline(True)
    relay.censor = cut_off
    relay.drop()
    await expect(page.locator("#connection")).to_have_text("Offline")
    yield
    relay.censor = lambda data: data
    await page.context.set_offline(False)


async def amend_snapshots(tabs, amend):
    """Lets `amend` change each run of the real snapshots that later tabs get."""

    def intercept(socket):
        def forward(message):
            frame = json.loads(message)
            for run in frame.get("runs", []):
                amend(run)
            socket.send(json.dumps(frame))

        socket.connect_to_server().on_message(forward)

    await tabs.context.route_web_socket("**/v1/ws", intercept)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def answer(page, run):
    return page.locator(f"[data-run={run}] .parts > .text")


async def say(page, text, agent="echo"):
    await page.get_by_label("Agent").select_option(agent)
    await page.get_by_label("Message").fill(text)
    await page.get_by_label("Message").press("Enter")


@asynccontextmanager
async def token_server(reply):
    """An application's token route on another origin. Gives its address; `reply()` gives a status and a body."""

    async def handle(request):
        status, body = reply() if request.method == "POST" else (200, request.path)
        origin = request.headers.get("Origin", "")
        headers = {"Access-Control-Allow-Origin": origin, "Access-Control-Allow-Credentials": "true"}
        if isinstance(body, str):
            return web.Response(text=body, status=status, headers=headers)
        return web.json_response(body, status=status, headers=headers)

    async with RawTestServer(handle, host="127.0.0.1") as server:
        yield str(server.make_url("/token"))


async def set_attention(page, *, hidden, focused):
    await page.evaluate(_SET_ATTENTION, [hidden, focused])


async def frames_pass(page, count=5):
    for _ in range(count):
        await page.evaluate("() => new Promise(requestAnimationFrame)")


async def serious_violations(page):
    axe = (ROOT / "client_js/node_modules/axe-core/axe.min.js").read_text("utf-8")
    await page.evaluate(f"() => {{ {axe}\n}}")
    found = await page.evaluate("async () => (await axe.run({ preload: false })).violations")
    return [
        (it["id"], [node["html"][:120] for node in it["nodes"]])
        for it in found
        if it["impact"] in ("serious", "critical")
    ]
