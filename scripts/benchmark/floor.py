"""The cost of a bare send() of one small frame on loopback, with the reader in another process."""

import asyncio
import socket
import sys
import time
from subprocess import PIPE

_FRAME = bytes(100)
_TICK, _TICKS = 0.04, 40


async def send_cost_us(sockets: int) -> dict[str, float]:
    server = await asyncio.get_running_loop().create_server(asyncio.Protocol, "127.0.0.1", 0, backlog=4096)
    port = server.sockets[0].getsockname()[1]
    async with server:
        sender = await asyncio.create_subprocess_exec(
            sys.executable, "-m", __name__, str(port), str(sockets), stdout=PIPE
        )
        return {"us": float((await sender.communicate())[0])}


def _send(port: int, count: int) -> float:
    sockets = [socket.create_connection(("127.0.0.1", port)) for _ in range(count)]
    for each in sockets:
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    used = 0.0
    for _ in range(_TICKS):
        time.sleep(_TICK)
        before = time.process_time()
        for each in sockets:
            each.send(_FRAME)
        used += time.process_time() - before
    return 1e6 * used / (count * _TICKS)


if __name__ == "__main__":
    print(_send(int(sys.argv[1]), int(sys.argv[2])))
