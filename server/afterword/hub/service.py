"""The hub role: the web application, the sweeps, and leaving politely."""

import asyncio
import errno
import pkgutil
import socket
from collections.abc import Callable, Iterable
from importlib import import_module

import structlog
from aiohttp import web
from aiohttp.typedefs import Handler

from afterword.core.errors import Refused, SetupError
from afterword.hub import protocols
from afterword.hub import routes as route_modules
from afterword.hub.auth import Auth
from afterword.hub.connections import Close
from afterword.hub.http import openapi
from afterword.hub.http.api import error_response
from afterword.hub.http.origins import add_cors_headers, require_allowed_origin
from afterword.hub.hub import HUB, Hub
from afterword.hub.live import sse
from afterword.hub.live.socket import serve_socket
from afterword.hub.routes import health
from afterword.live.relay import answer_requests
from afterword.store.alarm import repeat
from afterword.store.roster import present
from afterword.store.store import Store
from afterword.store.upkeep import keep_up

_INBOXES_EVERY = 1.0
_CLOSES_PER_SECOND = 1000
_LONGEST_GOODBYE, _LAST_ANSWERS = 10.0, 2.0
log = structlog.get_logger()


def bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=4096)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(f"Port {port} on {host} is in use. Choose another with --port.") from None
        raise SetupError(f"Can't listen on {host}:{port}: {error.strerror}") from None


async def serve(
    store: Store,
    listener: socket.socket,
    stop: asyncio.Event,
    *,
    extra_routes: Iterable[web.AbstractRouteDef] = (),
    on_ready: Callable[[], object] = lambda: None,
) -> None:
    assert store.redis
    hub = Hub(store, Auth(store.config))
    health.export_gauges(hub)
    async with (
        present(store, "hub", lambda: {"sockets": len(hub.connections.open)}),
        asyncio.TaskGroup() as tasks,
    ):
        upkeep = [
            tasks.create_task(work)
            for work in (
                hub.feeds.patrol(),
                repeat(hub.feeds.refresh_inboxes, _INBOXES_EVERY),
                hub.connections.follow_revocations(),
                keep_up(store),
            )
        ]
        serving_jobs = tasks.create_task(answer_requests(store.redis, store.hints, hub.serve_job))
        runner = web.AppRunner(
            _application(hub, extra_routes),
            access_log=None,
            handler_cancellation=True,
            shutdown_timeout=2,
            max_field_size=32 * 1024,  # identity providers' tokens can be long
        )
        await runner.setup()
        site = web.SockSite(runner, listener, backlog=4096)
        await site.start()
        log.info("hub is ready", port=listener.getsockname()[1])
        on_ready()
        await stop.wait()
        hub.connections.leaving = True
        serving_jobs.cancel()
        await site.stop()
        await _send_elsewhere(hub)
        await runner.cleanup()
        for task in upkeep:
            task.cancel()


def _application(hub: Hub, extra_routes: Iterable[web.AbstractRouteDef]) -> web.Application:
    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        add_cors_headers(request, response, hub.config)

    app = web.Application(client_max_size=hub.config.max_body_bytes + 1, middlewares=[_errors])
    app[HUB] = hub
    app.on_response_prepare.append(add_headers)
    found = pkgutil.iter_modules(route_modules.__path__, f"{route_modules.__name__}.")
    modules = [sse, protocols, *(import_module(each.name) for each in found)]
    routes = [route for module in modules for route in module.routes]
    app.router.add_get("/v1/ws", serve_socket, allow_head=False)
    app.add_routes([*extra_routes, *(route.definition() for route in (*routes, openapi.describing(routes)))])
    return app


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        if request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
            require_allowed_origin(request, request.app[HUB].config)
            return web.Response(status=204)
        return await handler(request)
    except Refused as refusal:
        return error_response(refusal)
    except web.HTTPNotFound:
        return error_response(Refused("not_found", "There is no such route."))
    except web.HTTPMethodNotAllowed as wrong:
        response = error_response(Refused("bad_request", f"This route takes {wrong.headers['Allow']}."), 405)
        response.headers["Allow"] = wrong.headers["Allow"]
        return response
    except web.HTTPException:
        raise
    except ConnectionError:
        return web.Response(status=499)  # the client has gone, and nobody reads this
    except Exception:
        log.exception("a request failed", route=request.match_info.route.name)
        return error_response(Refused("internal", "The hub failed."))


async def _send_elsewhere(hub: Hub) -> None:
    """A few at a time, so that the other hubs meet no stampede."""
    step = 0.05
    connections = list(hub.connections.open)
    at_once = int(step * max(_CLOSES_PER_SECOND, len(connections) / _LONGEST_GOODBYE))
    for start in range(0, len(connections), at_once):
        for close in connections[start : start + at_once]:
            if close in hub.connections.open:
                close(Close.RECONNECT)
        await asyncio.sleep(step)
    for _ in range(int(_LAST_ANSWERS / step)):  # a process that left first would cut off its own goodbyes
        if hub.connections.open:
            await asyncio.sleep(step)
