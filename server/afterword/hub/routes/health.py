"""Liveness, readiness and metrics."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from typing import NotRequired

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, Gauge, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.hub.http.api import Routes
from afterword.hub.hub import Hub
from afterword.hub.routes.sessions import Done
from afterword.store.admin.registry import list_agents
from afterword.live.checks import require_writable, risks
from afterword.store.runs import queue

CONNECTIONS = Gauge("afterword_connections", "Open sockets, event streams and long polls.")
SESSIONS = Gauge("afterword_sessions_followed", "Sessions with a client on this hub.")
_SCRAPE_PATIENCE = 2.0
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
    """Redis takes writes, and this hub hears what is published. An error or a warning says what to do."""
    if hub.leaving:
        raise Refused("unavailable", "This hub is shutting down.")
    await require_writable(hub.store)
    warnings = await risks(hub.store)
    if hub.store.database and hub.store.database.trouble:
        warnings.append("The database is unavailable, and the log says why. Live runs go on meanwhile.")
    if not hub.feeds.pubsub.ready:
        raise Refused("unavailable", " ".join(["The pub/sub link to Redis is down.", *warnings]))
    return {"ok": True, "warnings": warnings} if warnings else {"ok": True}


@routes("GET", "/metrics", "anyone", replies={200: "text/plain"})
async def metrics() -> web.Response:
    """This process's Prometheus metrics."""
    body = await asyncio.to_thread(generate_latest)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})


def export_gauges(hub: Hub) -> None:
    CONNECTIONS.set_function(lambda: len(hub.connections))
    SESSIONS.set_function(lambda: len(hub.feeds.sessions))
    _QUEUE_DEPTH.source = hub, asyncio.get_running_loop()


class _QueueDepth(Collector):
    """Asks Redis at each scrape. A scrape has a thread of its own, whichever port it comes to."""

    source: tuple[Hub, asyncio.AbstractEventLoop] | None = None

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauge = GaugeMetricFamily("afterword_queue_depth", "Jobs that no worker has taken.", labels=["agent"])
        if self.source and self.source[1].is_running():
            hub, loop = self.source
            with suppress(Refused, TimeoutError):
                depths = asyncio.run_coroutine_threadsafe(queue_depths(hub), loop).result(_SCRAPE_PATIENCE)
                for agent, depth in depths.items():
                    gauge.add_metric([agent], depth)
        yield gauge


_QUEUE_DEPTH = _QueueDepth()
REGISTRY.register(_QUEUE_DEPTH)


async def queue_depths(hub: Hub) -> dict[str, int]:
    return await queue.depths(hub.store, [spec.name for spec in await list_agents(hub.store)])
