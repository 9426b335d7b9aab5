"""python-socketio with its Redis manager, on the same aiohttp, uvloop and hiredis as Afterword.

Usage: hub REDIS_URL PORT, or producer REDIS_URL.
"""

import asyncio
import sys

import socketio  # type: ignore[import-not-found]
import uvloop
from aiohttp import web

from .source import Source, take_orders

# By default redis-py refuses the 101st connection, and gives up on a subscription that is quiet for 5 s.
_REDIS_OPTIONS = {"max_connections": 10_000, "socket_timeout": None}


def hub(url: str, port: int) -> None:
    manager = socketio.AsyncRedisManager(url, redis_options=_REDIS_OPTIONS)
    server = socketio.AsyncServer(async_mode="aiohttp", client_manager=manager, transports=["websocket"])

    async def join(sid: str, environ: object, auth: dict[str, str]) -> None:
        await server.enter_room(sid, auth["room"])

    server.on("connect", join)
    app = web.Application()
    server.attach(app)
    web.run_app(
        app,
        host="127.0.0.1",
        port=port,
        backlog=4096,
        access_log=None,
        print=None,
        loop=uvloop.new_event_loop(),
    )


async def producer(url: str) -> None:
    manager = socketio.AsyncRedisManager(url, write_only=True, redis_options=_REDIS_OPTIONS)

    async def answer(source: Source, conversation: int) -> None:
        room = f"chat-{conversation}"
        async for token in source.stream(conversation):
            await manager.emit("text", token, room=room)

    async with asyncio.TaskGroup() as tasks:

        def answer_all(source: Source) -> None:
            for conversation in range(len(source.emitted_at)):
                tasks.create_task(answer(source, conversation))

        await take_orders(answer_all)


if __name__ == "__main__":
    if sys.argv[1] == "hub":
        hub(sys.argv[2], int(sys.argv[3]))
    else:
        uvloop.run(producer(sys.argv[2]))
