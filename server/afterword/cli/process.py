"""What every long-running command needs: logs, metrics, signals and an event loop."""

import asyncio
import errno
import gc
import logging
import os
import resource
import signal
import sys
import threading
import warnings
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress

import structlog
import uvloop

from afterword.core.config import Config
from afterword.core.errors import SetupError

# Apprise's and aiohttp's lines can hold a channel's URL or a request's headers.
# What matters of each is logged by our own code.
_SILENCED = ("apprise", "urllib3", "aiohttp.server", "aiohttp.websocket", "redis", "mail.log")
_EXIT_TIME = 5.0
_LEAVING_TIME = 20.0
_METRICS_PORTS = 64
# They go by themselves once Redis has answered. At Python's usual threshold, each tick would have them scanned.
_OBJECTS_OF_A_TICK = 20_000


def run_role(config: Config, role: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """Runs until the role returns. SIGTERM or Ctrl-C sets its event; a second Ctrl-C ends the process."""
    configure_logs(config)
    _allow_many_sockets()
    if config.metrics_port:
        _serve_metrics(config.host, config.metrics_port, but_not=config.port)

    async def main() -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()

        def on_signal(number: signal.Signals) -> None:
            stop.set()
            loop.call_later(config.drain_timeout + _LEAVING_TIME, _leave_regardless)
            if number == signal.SIGINT:
                loop.call_later(1, signal.signal, number, signal.SIG_DFL)  # a wrapper may pass one on twice

        for number in stop_signals():
            loop.add_signal_handler(number, on_signal, number)
        gc.freeze()  # imported modules never become garbage, and scanning them is a pause in every stream
        gc.set_threshold(_OBJECTS_OF_A_TICK)
        await role(stop)
        # Leaving waits for every task and thread, and an agent may ignore cancellation for ever.
        last_resort = threading.Timer(_EXIT_TIME, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()

    try:
        _run_despite_exits(main())
    except BaseExceptionGroup as group:
        mistakes: BaseException | None = group.subgroup(SetupError)
        while isinstance(mistakes, BaseExceptionGroup):
            mistakes = mistakes.exceptions[0]
        raise (mistakes or group) from None


def _leave_regardless() -> None:
    """Libraries can swallow a cancellation, and the task then runs for ever."""
    left = {getattr(task.get_coro(), "__qualname__", task.get_name()) for task in asyncio.all_tasks()}
    structlog.get_logger().warning("leaving without these tasks, which don't end", tasks=sorted(left))
    os._exit(0)


def _run_despite_exits(main: Coroutine[None, None, None]) -> None:
    """A `sys.exit()` in any task stops the loop, and with it every run. The task keeps the exception, so the
    loop is started again, and only the run that awaits that task fails."""
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        task = runner.get_loop().create_task(main)
        while not task.done():
            try:
                runner.get_loop().run_until_complete(task)
            except SystemExit:
                if not task.done():
                    structlog.get_logger().error("a task called sys.exit(), and the process goes on")
        task.result()


def stop_signals() -> list[signal.Signals]:
    under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGINT, *([] if under_nohup else [signal.SIGHUP])]


def configure_logs(config: Config) -> None:
    as_text = config.log_format == "text" or (config.log_format is None and sys.stderr.isatty())
    stamp = (
        structlog.processors.TimeStamper("%H:%M:%S", utc=False)
        if as_text
        else structlog.processors.TimeStamper("iso")
    )
    common: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        stamp,
        structlog.processors.format_exc_info,  # plain tracebacks: richer ones print local variables
    ]
    render: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
        if as_text
        else structlog.processors.JSONRenderer()
    )
    level = logging.getLevelNamesMapping()[config.log_level.upper()]
    structlog.configure(
        processors=[*common, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=common))
    logging.basicConfig(handlers=[handler], level=max(level, logging.INFO))
    for name in _SILENCED:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="jwt")  # a short secret is reported once, at the start


def _allow_many_sockets() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):  # macOS reports a hard limit that it won't grant
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _serve_metrics(host: str, first: int, *, but_not: int) -> None:
    """The roles share their settings, and often a machine, so each process takes the first port that is free."""
    from prometheus_client import start_http_server

    for port in range(first, min(first + _METRICS_PORTS, 2**16)):
        if port == but_not:
            continue
        try:
            start_http_server(port, host)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise SetupError(
                    f"AFTERWORD_METRICS_PORT: can't listen on {host}:{port}: {error.strerror}"
                ) from None
        else:
            structlog.get_logger().info("metrics are served", port=port)
            return
    raise SetupError(f"AFTERWORD_METRICS_PORT: port {first} on {host} is in use, and so are those after it.")
