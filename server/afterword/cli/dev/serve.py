"""`afterword dev`: every role at once, on loopback, with no account anywhere."""

import asyncio
import fcntl
import os
import secrets
import socket
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from dotenv import dotenv_values, set_key, unset_key
from pydantic import SecretStr
from watchfiles import PythonFilter, awatch

from afterword.cli.children import child
from afterword.cli.dev.mail import catch_mail
from afterword.cli.dev.routes import dev_routes
from afterword.cli.process import run_role
from afterword.core.config import Config
from afterword.core.errors import SetupError
from afterword.core.notify.push import new_push_key
from afterword.hub import service as hub
from afterword.live import embedded
from afterword.live.redis import open_redis
from afterword.notifier import service as notifier
from afterword.settings.loading import DEV_SETTINGS, PREFIX
from afterword.store.roster import list_processes
from afterword.store.settings import forget_agents, list_agents
from afterword.store.store import Store
from afterword.upgrade.upgrade import open_upgraded

_REPLY_ADDRESS = "reply+{token}@afterword.example"


def run_dev(config: Config, app: str | list[str], data_dir: Path, *, reload: bool) -> None:
    """`app` is what `afterword worker` is given."""
    arguments = [app] if isinstance(app, str) else app
    listener = hub.bind(config.host, config.port)
    config = config.model_copy(
        update={"port": listener.getsockname()[1], "log_format": config.log_format or "text"}
    )
    with _claim(data_dir):
        run_role(config, lambda stop: _serve(config, arguments, data_dir.resolve(), listener, stop, reload))


async def _serve(
    config: Config, app: list[str], data_dir: Path, listener: socket.socket, stop: asyncio.Event, reload: bool
) -> None:
    own_data = config.database_url is None
    async with AsyncExitStack() as stack:
        catcher = await stack.enter_async_context(catch_mail(data_dir))
        url = config.redis_url or SecretStr(await stack.enter_async_context(_redis(config, data_dir)))
        config = _complete(config, data_dir, url, catcher.channel_url)
        store = await stack.enter_async_context(open_upgraded(config, stop))
        stop_others, listening = asyncio.Event(), asyncio.Event()
        routes = dev_routes(config, catcher.routes)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(
                hub.serve(store, listener, stop_others, extra_routes=routes, on_ready=listening.set)
            )
            tasks.create_task(notifier.serve(config, store, stop_others))
            await listening.wait()
            stopped_on_request = await _keep_worker(store, app, data_dir, stop, reload, own_data)
            stop_others.set()
    if not stopped_on_request:
        raise SetupError("Stopping, as the worker has stopped.")


@contextmanager
def _claim(data_dir: Path) -> Iterator[None]:
    try:
        if not data_dir.exists():
            data_dir.mkdir(mode=0o700, parents=True)
            (data_dir / ".gitignore").write_text("*\n")
        lock = (data_dir / "lock").open("w")
    except OSError as error:
        raise SetupError(f"--data-dir {data_dir} can't be used: {error.strerror}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SetupError(
                f"Another `afterword dev` is using {data_dir}. Give this one a --data-dir."
            ) from None
        yield


@asynccontextmanager
async def _redis(config: Config, data_dir: Path) -> AsyncIterator[str]:
    server = await embedded.find_server()
    with embedded.socket_folder() as folder:
        path = Path(folder) / "redis.sock"
        url = f"unix://{path}"
        async with child(*embedded.server_command(server, data_dir, path)) as process:
            while True:
                try:
                    async with open_redis(config.model_copy(update={"redis_url": SecretStr(url)}), 1):
                        break
                except SetupError as error:
                    if process.returncode is not None:
                        raise SetupError(f"Redis didn't start. See {data_dir / 'redis.log'}.") from None
                    if path.exists() and "loading" not in str(error).lower() and "connect" not in str(error):
                        raise
                await asyncio.sleep(0.05)
            yield url


def _complete(config: Config, data_dir: Path, url: SecretStr, mail_url: str) -> Config:
    """Fills in what is unset. The file keeps the secrets across restarts, and lets other commands join in."""
    path = data_dir / DEV_SETTINGS
    path.touch(mode=0o600)
    kept, catches_mail = dotenv_values(path), "email" not in config.channels
    made = {
        name: kept.get(PREFIX + name.upper()) or secrets.token_urlsafe(32)
        for name in ("secret", "api_key", *["inbound_secret"] * catches_mail)
        if getattr(config, name) is None
    }
    if config.push_key is None and "push" not in config.channels:
        made["push_key"] = kept.get(f"{PREFIX}PUSH_KEY") or new_push_key()
    shared = made | {"port": str(config.port)}
    own = {"database_url": f"sqlite:///{data_dir / 'history.db'}", "files_url": (data_dir / "files").as_uri()}
    if config.database_url is None:  # files belong with their database
        made |= {name: value for name, value in own.items() if getattr(config, name) is None}
    shared |= made | ({"redis_url": url.get_secret_value()} if config.redis_url is None else {})
    for name in kept.keys() - {PREFIX + name.upper() for name in shared}:
        if name.endswith(("_DATABASE_URL", "_FILES_URL")):
            unset_key(path, name)
    if catches_mail:
        shared["channels__email"] = mail_url
    for name, value in shared.items():
        set_key(path, PREFIX + name.upper(), value)
    channels = {"email": SecretStr(mail_url)} | config.channels
    changes = {name: SecretStr(value) for name, value in made.items()}
    return config.model_copy(
        update={
            **changes,
            "redis_url": url,
            "channels": channels,
            "reply_address": config.reply_address or (_REPLY_ADDRESS if catches_mail else None),
            "token_url": config.token_url or "/dev/token",
        }
    )


async def _keep_worker(
    store: Store, app: list[str], data_dir: Path, stop: asyncio.Event, reload: bool, own_data: bool
) -> bool:
    """False if the worker gave up. It has its own process, so that an agent that blocks can't stall the hub."""
    config = store.config
    environment = os.environ | {
        f"{PREFIX}DRAIN_TIMEOUT": "0",
        f"{PREFIX}METRICS_PORT": str(config.metrics_port + 1 if config.metrics_port else 0),
        f"{PREFIX}LOG_FORMAT": str(config.log_format),
    }
    for name, url in (
        ("REDIS_URL", config.redis_url),
        ("DATABASE_URL", config.database_url),
        ("FILES_URL", config.files_url),
    ):
        if url is not None:
            environment[PREFIX + name] = url.get_secret_value()
    changes = awatch(Path.cwd(), watch_filter=PythonFilter(), stop_event=stop)
    announced = False
    while not stop.is_set():
        reason = asyncio.ensure_future(anext(changes, None) if reload else stop.wait())
        async with child(sys.executable, "-m", "afterword", "worker", *app, env=environment) as worker:
            if await _is_ready(store, worker, stop, own_data) and not announced:
                _announce(config, data_dir)
                announced = True
            if not announced and not stop.is_set():
                return False
            gone = asyncio.create_task(worker.wait())
            await asyncio.wait([reason, gone], return_when=asyncio.FIRST_COMPLETED)
        if not reason.done() and not reload:
            return False
        await reason
        if reload and not stop.is_set():
            print("A file has changed: restarting the worker.", file=sys.stderr)
    return True


async def _is_ready(
    store: Store, worker: asyncio.subprocess.Process, stop: asyncio.Event, own_data: bool
) -> bool:
    while worker.returncode is None and not stop.is_set():
        for process in await list_processes(store):
            if process["name"].endswith(f"#{worker.pid}"):
                if own_data:  # so that the page doesn't offer the agents of an app that ran here before
                    await forget_agents(
                        store, {it.name for it in await list_agents(store)} - {*process["agents"]}
                    )
                return True
        with suppress(TimeoutError):
            async with asyncio.timeout(0.05):
                await worker.wait()
    return False


def _announce(config: Config, data_dir: Path) -> None:
    address = f"http://127.0.0.1:{config.port}"
    print(
        f"\nAfterword is running at {address}\n\n"
        f"  Caught mail  {address}/dev/mail\n"
        f"  Console      {address}/console  (the API key is in {data_dir / DEV_SETTINGS}, unless you set one)\n\n"
        "Ctrl-C stops it.\n",
        flush=True,
    )
