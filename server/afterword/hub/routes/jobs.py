"""The route by which outside jobs write."""

from aiohttp import web

from afterword.core.wire.jobs import JobBatch, Receipt
from afterword.hub.http.api import Routes, authenticate
from afterword.hub.hub import Hub
from afterword.store.runs import write_batch

routes = Routes()


@routes("POST", "/v1/runs/{run}/events", "operator")
async def post_events(request: web.Request, hub: Hub, run: str, body: JobBatch) -> Receipt:
    """Adds to an outside job. A repeated batch is ignored, a skipped one refused, an empty one a heartbeat."""
    caller = await authenticate(request, hub, "backend") if "Afterword-User" in request.headers else None
    return await write_batch(hub.store, run, caller.user if caller else None, body)
