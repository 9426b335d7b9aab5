"""`afterword hub`: one process, or several that share one listening socket."""

import asyncio
import multiprocessing
import multiprocessing.connection
import signal
import socket
import sys
from contextlib import suppress

import structlog

from afterword.cli.children import follow_parent
from afterword.cli.process import run_role, stop_signals
from afterword.core.config import Config
from afterword.core.text.texts import Texts
from afterword.hub.auth import Auth
from afterword.hub.service import bind, serve
from afterword.upgrade.upgrade import NotUpgraded, open_current, open_upgraded

SECRET_LENGTH = 32


def run_hubs(config: Config, processes: int) -> None:
    # Mistakes are reported here, once, rather than by each process.
    Auth(config)
    Texts.load(config.messages)
    listener = bind(config.host, config.port)
    if processes == 1:
        return _run_hub(config, listener)
    with suppress(NotUpgraded):  # each process sees to that
        asyncio.run(_reach_store(config))

    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=_run_child, args=(config, listener, index)) for index in range(processes)]
    for child in children:
        child.start()
    listener.close()

    def stop_all(*_: object) -> None:
        for child in children:
            child.terminate()

    for number in stop_signals():
        signal.signal(number, stop_all)
    # If one dies, all go, so that whatever supervises this command sees it and starts it again.
    multiprocessing.connection.wait([child.sentinel for child in children])
    stop_all()
    for child in children:
        child.join()
    sys.exit(int(any(child.exitcode for child in children)))


async def _reach_store(config: Config) -> None:
    async with open_current(config):
        pass


def _run_child(config: Config, listener: socket.socket, index: int) -> None:
    follow_parent()
    own_port = config.metrics_port and config.metrics_port + index
    _run_hub(config.model_copy(update={"metrics_port": own_port}), listener)


def _run_hub(config: Config, listener: socket.socket) -> None:
    async def role(stop: asyncio.Event) -> None:
        async with open_upgraded(config, stop) as store:
            if config.secret and len(config.secret.get_secret_value()) < SECRET_LENGTH:
                structlog.get_logger().warning(
                    f"AFTERWORD_SECRET should have {SECRET_LENGTH} characters or more"
                )
            await serve(store, listener, stop)

    run_role(config, role)
