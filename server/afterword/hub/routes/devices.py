"""The routes for Web Push: a user's browsers, and what iOS needs before it lets a page subscribe."""

import orjson
from aiohttp import web
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.notify.push import Subscription, public_push_key
from afterword.hub.auth import Caller
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.routes.sessions import Done
from afterword.store import profiles
from afterword.store.profiles import Device

routes = Routes()


class DeviceList(TypedDict):
    public_key: str | None
    devices: list[Device]


@routes("GET", "/v1/devices")
async def list_devices(hub: Hub, caller: Caller) -> DeviceList:
    """The user's browsers that get Web Push, and the key to subscribe with, which is null if push is off."""
    key = hub.config.web_push_key
    return {
        "public_key": key and public_push_key(key),
        "devices": await profiles.list_devices(hub.store, caller.user),
    }


@routes("POST", "/v1/devices")
async def add_device(hub: Hub, caller: Caller, body: Subscription) -> Device:
    """Adds a browser's push subscription. A repeat gives the same device."""
    if hub.config.web_push_key is None:
        raise Refused("forbidden", "Web Push is off here. AFTERWORD_PUSH_KEY turns it on.")
    if not body.is_at(hub.config.push_hosts):
        raise Refused("bad_request", f"endpoint: {body.origin} is not in AFTERWORD_PUSH_HOSTS.")
    return await profiles.add_device(hub.store, caller.user, body)


@routes("DELETE", "/v1/devices/{device}")
async def remove_device(hub: Hub, caller: Caller, device: str) -> Done:
    """Stops pushes to this browser. A repeat changes nothing."""
    await profiles.remove_device(hub.store, caller.user, device)
    return {"ok": True}


@routes("GET", "/manifest.webmanifest", "anyone", replies={200: "application/manifest+json"})
async def manifest(hub: Hub) -> web.Response:
    """Lets the chat page be added to a home screen, which is where iOS allows Web Push."""
    described = {
        "name": hub.config.product_name,
        "start_url": "./",
        "display": "standalone",
        "icons": [{"src": "static/pages/icon.png", "sizes": "512x512", "type": "image/png"}],
    }
    return web.Response(body=orjson.dumps(described), content_type="application/manifest+json")
