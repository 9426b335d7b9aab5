"""Liveness, readiness and metrics."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from typing import NotRequired

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, Gauge, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.hub.http.api import Routes, authenticate
from afterword.hub.hub import Hub
from afterword.hub.routes.sessions import Done
from afterword.live.checks import risks
from afterword.store.console.runs import queue_depths

CONNECTIONS = Gauge("afterword_connections", "Open sockets, event streams and long polls.")
SESSIONS = Gauge("afterword_sessions_followed", "Sessions with a client on this hub.")
_SCRAPE_PATIENCE = _GLANCE = 2.0
_PROXIED = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Proto", "X-Real-IP", "Via")
routes = Routes()


class Ready(TypedDict):
    ok: bool
    warnings: NotRequired[list[str]]


@routes("GET", "/healthz", "anyone")
async def healthz() -> Done:
    """The process is up."""
    return {"ok": True}


@routes("GET", "/readyz", "anyone")
async def readyz(hub: Hub) -> Ready:
    """This hub can take questions, which needs the database. A warning says what is wrong with Redis."""
    if hub.connections.leaving:
        raise Refused("unavailable", "This hub is shutting down.")
    assert hub.store.redis
    try:
        async with asyncio.timeout(_GLANCE):
            warnings, _ = await asyncio.gather(risks(hub.store.redis), hub.store.database.fetch("SELECT 1"))
    except TimeoutError:
        raise Refused("unavailable", "The database is unavailable.") from None
    return {"ok": True, "warnings": warnings} if warnings else {"ok": True}


@routes("GET", "/metrics", "anyone", replies={200: "text/plain"})
async def metrics(request: web.Request, hub: Hub) -> web.Response:
    """This process's Prometheus metrics. Through a proxy or from a public address, they need the API key."""
    if any(name in request.headers for name in _PROXIED) or ip_address(request.remote or "::1").is_global:
        await authenticate(request, hub, "operator")
    body = await asyncio.to_thread(generate_latest)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})


def export_gauges(hub: Hub) -> None:
    CONNECTIONS.set_function(lambda: len(hub.connections.open))
    SESSIONS.set_function(lambda: len(hub.feeds.sessions))
    _QUEUE_DEPTH.source = hub, asyncio.get_running_loop()


class _QueueDepth(Collector):
    """Asks the database at each scrape. A scrape has a thread of its own, whichever port it comes to."""

    source: tuple[Hub, asyncio.AbstractEventLoop] | None = None

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauge = GaugeMetricFamily("afterword_queue_depth", "Jobs that no worker has taken.", labels=["agent"])
        if self.source and self.source[1].is_running():
            hub, loop = self.source
            with suppress(Refused, TimeoutError):
                depths = asyncio.run_coroutine_threadsafe(queue_depths(hub.store), loop).result(
                    _SCRAPE_PATIENCE
                )
                for agent, depth in depths.items():
                    gauge.add_metric([agent], depth)
        yield gauge


_QUEUE_DEPTH = _QueueDepth()
REGISTRY.register(_QUEUE_DEPTH)
