"""Slack as an app meets it: the Web API of `slack_api.py`, files, and events by HTTP or by Socket Mode."""

import asyncio
import hashlib
import hmac
import json
import time
from collections import defaultdict
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from afterword.core.notify.slack import SCOPES
from tests.harness.processes import until
from tests.harness.slack_api import Message, SlackError, Workspace, new_id, new_ts, require
from tests.harness.smtp import Threaded

SIGNING_SECRET, APP_TOKEN = "a-signing-secret-for-tests", "xapp-1-A1-2-appsecret"


def signed(body, at=None, secret=SIGNING_SECRET):
    stamp = str(int(at or time.time()))
    digest = hmac.new(secret.encode(), f"v0:{stamp}:".encode() + body, hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": f"v0={digest}"}


class SlackApp(Threaded):
    """Events go to `request_url`, or with none to a socket."""

    def __init__(self):
        self.request_url, self.workspaces, self.sockets = None, {}, []
        self.faults = defaultdict(list)
        """By method: a `SlackError`; or, once the call is carried out, "cut" or "hang" in place of its reply."""
        self.downloads, self._acknowledged = [], set()

    def install(self, scopes=SCOPES):
        workspace = Workspace(self.base, scopes)
        self.workspaces[workspace.token] = workspace
        return workspace

    async def send(self, payload):
        """Returns once it has been acknowledged."""
        is_press = payload["type"] == "block_actions"
        if self.request_url is None:
            envelope = {"type": "interactive" if is_press else "events_api", "envelope_id": new_id("E")}
            socket = (await until(lambda: self.sockets, "a socket"))[-1]
            asyncio.run_coroutine_threadsafe(socket.send_json({**envelope, "payload": payload}), self._loop)
            await until(lambda: envelope["envelope_id"] in self._acknowledged, "an acknowledgement")
            return
        body = (urlencode({"payload": json.dumps(payload)}) if is_press else json.dumps(payload)).encode()
        kind = {"Content-Type": "application/x-www-form-urlencoded" if is_press else "application/json"}
        async with aiohttp.request("POST", self.request_url, data=body, headers=signed(body) | kind) as reply:
            assert reply.status == 200, await reply.text()

    def refresh_sockets(self):
        """As Slack does every few hours."""
        goodbye = {"type": "disconnect", "reason": "refresh_requested"}
        asyncio.run_coroutine_threadsafe(self.sockets.pop().send_json(goodbye), self._loop)

    async def _api(self, request):
        method, token = request.match_info["method"], _bearer(request)
        is_json = request.content_type == "application/json" and request.can_read_body
        arguments = {**request.query, **(await request.json() if is_json else await request.post())}
        fault = self.faults[method].pop(0) if self.faults[method] else None
        try:
            if isinstance(fault, SlackError):
                raise fault
            if method == "apps.connections.open":
                require(APP_TOKEN in (token, arguments.get("token")), "invalid_auth")
                return web.json_response({"ok": True, "url": f"ws{self.base[4:]}/socket?ticket=secret"})
            require(token in self.workspaces, "invalid_auth")
            result = self.workspaces[token].call(method, arguments)
        except SlackError as error:
            limit = {"status": 429, "headers": {"Retry-After": str(error.retry_after)}}
            return web.json_response({"ok": False, "error": error.code}, **limit if error.retry_after else {})
        if fault == "hang":
            await self._stop.wait()
        if fault == "cut":
            request.transport.abort()
        scopes = {"x-oauth-scopes": ",".join(self.workspaces[token].scopes)}
        return web.json_response({"ok": True, **result}, headers=scopes)

    async def _socket(self, request):
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.send_json({"type": "hello", "num_connections": 1})
        self.sockets.append(socket)
        async for frame in socket:
            self._acknowledged.add(frame.json()["envelope_id"])
        self.sockets = [it for it in self.sockets if it is not socket]
        return socket

    async def _download(self, request):
        self.downloads.append(id := request.match_info["id"])
        workspace = self.workspaces.get(_bearer(request))
        if workspace is None or "files:read" not in workspace.scopes or id not in workspace.files:
            raise web.HTTPFound("/signin")
        return web.Response(body=workspace.files[id]["content"])

    async def _upload(self, request):
        id, content = request.match_info["id"], await request.read()
        next(it for it in self.workspaces.values() if id in it.files).files[id]["content"] = content
        return web.Response(text=f"OK - {len(content)}")

    async def _listen(self):
        app = web.Application()
        app.router.add_route("*", "/api/{method}", self._api)
        app.router.add_get("/socket", self._socket)
        app.router.add_get("/files/{id}", self._download)
        app.router.add_post("/upload/{id}", self._upload)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.base = f"http://127.0.0.1:{runner.addresses[0][1]}"
        self.api_url = f"{self.base}/api"
        return runner.cleanup


class Person:
    """A member of a workspace, and what they can do and see there."""

    def __init__(self, app, workspace, **facts):
        self.app, self.workspace, self.id = app, workspace, workspace.add_member(**facts)
        self.direct = f"D{self.id[1:]}"

    async def say(self, text, under=None, channel=None, **more):
        """Slack sends each event twice here, and a mention is two events."""
        channel = channel or (under.channel if under else self.direct)
        message = Message(channel, under and (under.thread_ts or under.ts), self.id, text)
        self.workspace.messages.append(message)
        event = {"channel": channel, "user": self.id, "text": text, "ts": message.ts, **more}
        event |= {"thread_ts": message.thread_ts} if under else {}
        is_mention = f"<@{self.workspace.bot}>" in text and channel[0] == "C"
        for kind in ["message", *["app_mention"] * is_mention] * 2:
            await self._event(type=kind, channel_type="im" if channel[0] == "D" else "channel", **event)
        return message

    async def mention(self, text, under=None):
        return await self.say(f"<@{self.workspace.bot}> {text}", under, "C0GENERAL")

    async def press(self, message, button):
        action = {name: button[name] for name in ("type", "action_id", "value")} | {"action_ts": new_ts()}
        where = {
            "team": {"id": self.workspace.team},
            "channel": {"id": message.channel},
            "user": {"id": self.id},
        }
        await self.app.send(
            {"type": "block_actions", **where, "message": message.as_json(), "actions": [action]}
        )

    async def stop(self, root):
        for message in (streams := [it for it in self.sees(root) if it.is_streaming]):
            message.streaming_until = 0
        where = {"channel": root.channel, "thread_ts": root.ts, "user": self.id, "event_ts": new_ts()}
        await self._event(
            type="agent_session_stopped", streaming_message_ts=[it.ts for it in streams], **where
        )

    def upload(self, name, content, **facts):
        id = new_id("F")
        file = {"id": id, "name": name, "size": len(content), "url_private": f"{self.app.base}/files/{id}"}
        self.workspace.files[id] = {**file, "content": content}
        return file | facts

    def sees(self, root):
        """What the bot has written under that message."""
        own = [it for it in self.workspace.messages if it.user == self.workspace.bot]
        return [it for it in own if it.thread_ts == root.ts and it.only_for in (None, self.id)]

    def reads(self, root):
        return "".join(it.text for it in self.sees(root))

    async def _event(self, **event):
        team = self.workspace.team
        installation = {"team_id": team, "user_id": self.workspace.bot, "is_bot": True}
        envelope = {"type": "event_callback", "team_id": team, "event_id": new_id("Ev")}
        await self.app.send({**envelope, "authorizations": [installation], "event": event})


def _bearer(request):
    return request.headers.get("Authorization", "").removeprefix("Bearer ")
