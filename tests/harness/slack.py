"""A stand-in for Slack's incoming webhooks and `chat.postMessage`, with their limit and their errors."""

import re
import time
from collections import defaultdict
from dataclasses import dataclass

from aiohttp import web

from tests.harness.smtp import Threaded

TOKEN = "xoxb-1111-2222-botsecret"
WEBHOOK = "T000/B000/hooksecret"

# Python runs a `sitecustomize` on its path at start, so this reaches a notifier in another process.
_REDIRECT = """
from apprise.plugins.slack import NotifySlack
NotifySlack.webhook_url = NotifySlack.webhook_gov_url = "{base}/services"
NotifySlack.workflow_url = NotifySlack.workflow_trigger_url = "{base}/services"
NotifySlack.api_url = "{base}/api/{{}}"
"""


@dataclass
class Post:
    place: str
    payload: dict
    status: int
    at: float


class Slack(Threaded):
    """A place is a webhook's path or a conversation's id. Each takes one message a second, with no bursts."""

    bot_url = f"slack://{TOKEN}/{{address}}"
    webhook_url = f"https://hooks.slack.com/services/{WEBHOOK}"

    def __init__(self):
        self.posts = []
        self.members = {}
        self._faults = defaultdict(list)

    def to(self, place):
        """The messages that arrived."""
        return [post.payload for post in self.posts if post.place == place and post.status == 200]

    def tries(self, place):
        return [post for post in self.posts if post.place == place]

    def refuse(self, place, status, error, retry_after=None):
        self._faults[place].append((status, error, retry_after))

    def hang(self, place):
        """Takes the next message and never answers."""
        self._faults[place].append("hang")

    def redirect_here(self, monkeypatch):
        """Points this process's Apprise at the stand-in."""
        from apprise.plugins.slack import NotifySlack

        for name in ("webhook_url", "webhook_gov_url", "workflow_url", "workflow_trigger_url"):
            monkeypatch.setattr(NotifySlack, name, f"{self.base}/services")
        monkeypatch.setattr(NotifySlack, "api_url", f"{self.base}/api/{{}}")

    def redirect_processes(self, folder):
        """Points the Apprise of a process with this folder on its PYTHONPATH at the stand-in."""
        (folder / "sitecustomize.py").write_text(_REDIRECT.format(base=self.base))

    async def _webhook(self, request):
        place, payload = request.match_info["path"], await request.json()
        fault = None if place.startswith("T000/") else (404, "no_service", None)
        status, error, headers = await self._take(place, payload, fault)
        return web.Response(status=status, text=error or "ok", headers=headers)

    async def _post_message(self, request):
        payload = await request.json()
        place, fault = payload.get("channel", ""), None
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            fault = (401, "invalid_auth", None)
        elif not re.fullmatch(r"[UWCDG][A-Z0-9]+|#[a-z0-9_-]+", place):
            fault = (404, "channel_not_found", None)
        status, error, headers = await self._take(place, payload, fault)
        body = {"ok": False, "error": error} if error else {"ok": True, "channel": "D1", "ts": "1.0"}
        # The Web API says no with status 200, except for its rate limit and outages.
        return web.json_response(body, status=status if status in (429, 500, 503) else 200, headers=headers)

    async def _look_up(self, request):
        member = self.members.get(request.query["email"])
        body = {"ok": True, "user": {"id": member}} if member else {"ok": False, "error": "users_not_found"}
        return web.json_response(body)

    async def _take(self, place, payload, fault):
        now = time.time()
        if not (payload.get("text") or payload.get("attachments") or payload.get("blocks")):
            fault = (400, "no_text", None)
        if any(post.status == 200 and now - post.at < 1 for post in self.tries(place)):
            fault = (429, "ratelimited", 1)
        fault = fault or (self._faults[place].pop(0) if self._faults[place] else None)
        status, error, retry_after = (200, None, None) if fault in (None, "hang") else fault
        self.posts.append(Post(place, payload, status, now))
        if fault == "hang":
            await self._stop.wait()
        return status, error, {} if retry_after is None else {"Retry-After": str(retry_after)}

    async def _listen(self):
        app = web.Application()
        app.router.add_post("/services/{path:.+}", self._webhook)
        app.router.add_post("/api/chat.postMessage", self._post_message)
        app.router.add_get("/api/users.lookupByEmail", self._look_up)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.base = f"http://127.0.0.1:{runner.addresses[0][1]}"
        return runner.cleanup
