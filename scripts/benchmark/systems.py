"""The systems under test. Each is a set of fresh processes, with their clients."""

import asyncio
import secrets
import shutil
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

import orjson

from afterword.core.config import Config
from afterword.live.embedded import find_server

from .clients import AfterwordClient, Client, NatsClient, SocketIoClient
from .postgres import postgres
from .processes import Process, free_port, spawn
from .workload import Plan, Workload

HERE = Path(__file__).parent
KEPT = Path(sys.prefix) / "bench"
"""Where scripts/bench puts what it installs."""
PYTHON_PEER = KEPT / "python-peer"
SERVER_ROLES = ("hub", "redis", "postgres")
DEFAULTS = Config()
_PEER_PATH = f"{HERE.parent}:{PYTHON_PEER}"
_AT_ONCE = 100

C = TypeVar("C", bound=Client)
S = TypeVar("S", bound="System[Any]")


class System(ABC, Generic[C]):
    heartbeat: float = 25
    """Socket.IO's default ping interval."""
    redis_appends = "no"

    def __init__(self) -> None:
        self.clients: list[C] = []
        self.processes: dict[str, Process] = {}
        self.stack = AsyncExitStack()
        self.busiest_share = 1.0
        """Of the conversations last played, the most that one producer had."""

    @abstractmethod
    async def _start_roles(self, workload: Workload) -> None: ...

    @abstractmethod
    def _client(self, number: int) -> C: ...

    async def start(self, workload: Workload) -> None:
        self._folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory(prefix="afterword-bench-")))
        self._port = free_port()
        await self._start_roles(workload)
        await self.processes["hub"].listening(self._port)

    async def connect(self, count: int) -> list[C]:
        added = [self._client(len(self.clients) + index) for index in range(count)]
        self.clients += added

        async def join(client: C) -> None:
            await client.join()
            self.stack.callback(lambda: client.wire.transport.abort())

        await for_each(added, join)
        return added

    async def prepare(self, plan: Plan) -> None:
        """Afterwards every conversation waits for its first token."""
        await self.load(plan)

    async def load(self, plan: Plan) -> None:
        text = plan.as_json()
        for path in self._plans():
            path.write_bytes(text)
        await asyncio.gather(*(producer.order(str(path)) for path, producer in self._plans().items()))

    async def play(self, start_at: float) -> list[list[float]]:
        """Gives the time at which each token was emitted."""
        await asyncio.gather(*(producer.order(repr(start_at)) for producer in self._plans().values()))
        by_producer: list[list[list[float]]] = [orjson.loads(path.read_bytes()) for path in self._plans()]
        self.busiest_share = max(sum(map(bool, it)) / len(it) for it in by_producer)
        return [max(stamps, key=len) for stamps in zip(*by_producer, strict=True)]

    def cpu(self) -> dict[str, float]:
        """Seconds by role."""
        used = dict.fromkeys((*SERVER_ROLES, "producer"), 0.0)
        for process in self.processes.values():
            used[process.role] += process.cpu()
        return used

    def cpu_since(self, before: dict[str, float]) -> dict[str, float]:
        return {name: used - before[name] for name, used in self.cpu().items()}

    def _plans(self) -> dict[Path, Process]:
        producers = (it for it in self.processes.values() if it.role == "producer")
        return {self._folder / f"{it.name}.json": it for it in producers}

    async def _start_redis(self) -> None:
        port = free_port()
        options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--appendonly", self.redis_appends]
        await self._spawn("redis", [await find_server(), *options, "--logfile", "redis.log"])
        await self.processes["redis"].listening(port)
        self.redis_url = f"redis://127.0.0.1:{port}"

    async def _spawn(self, name: str, command: list[object], **env: str) -> None:
        self.processes[name] = await self.stack.enter_async_context(spawn(name, command, self._folder, env))


class Afterword(System[AfterwordClient]):
    heartbeat = DEFAULTS.heartbeat
    app = "benchmark.agents:app"
    python = Path(sys.executable)
    copies = 1
    """Of the hub, and of the worker."""

    def __init__(self, **settings: str) -> None:
        super().__init__()
        self.environment: dict[str, str] = {}
        self._secret = secrets.token_hex(32)
        self._settings = {"secret": self._secret, **settings}

    async def _start_roles(self, workload: Workload) -> None:
        await self._start_redis()
        self.processes["postgres"], self.database_url = await self.stack.enter_async_context(postgres())
        settings = {"redis_url": self.redis_url, "database_url": self.database_url, **self._settings}
        if workload.conversations >= DEFAULTS.concurrency:
            settings["concurrency"] = str(2 * workload.conversations)
        env = {f"AFTERWORD_{name.upper()}": value for name, value in settings.items()} | self.environment
        command = [self.python, "-m", "afterword"]
        self._ports = [self._port, *(free_port() for _ in range(1, self.copies))]
        suffixes = ["", *(f"-{number + 1}" for number in range(1, self.copies))]
        for suffix, port in zip(suffixes, self._ports, strict=True):
            await self._spawn(f"hub{suffix}", [*command, "hub", "--port", port], **env)
            await self._spawn(f"producer{suffix}", [*command, "worker", self.app], **env)
        for suffix, port in zip(suffixes, self._ports, strict=True):
            await self.processes[f"producer{suffix}"].logged("worker is ready")
            await self.processes[f"hub{suffix}"].listening(port)

    def _client(self, number: int) -> AfterwordClient:
        return AfterwordClient(self._ports[number % self.copies], number, self._secret)

    async def prepare(self, plan: Plan) -> None:
        async def ask(client: AfterwordClient) -> None:
            await client.arrival("run.started", await client.submit("planned"))

        await super().prepare(plan)
        await for_each(self.clients[: len(plan.tokens)], ask)


class FourOfEach(Afterword):
    copies = 4


class OtherCommit(Afterword):
    """In an environment of its own. Its Redis keeps an append-only file, in case that commit relies on it."""

    redis_appends = "yes"

    def __init__(self, commit: str) -> None:
        super().__init__()
        self.python = KEPT / commit / "venv/bin/python"
        self.environment["PYTHONPATH"] = str(HERE.parent)


def install_commit(name: str) -> str:
    """Gives its hash."""
    git = ["git", "-C", str(HERE.parents[1])]
    commit = subprocess.check_output([*git, "rev-parse", "--short", name], text=True).strip()
    if not (KEPT / commit / "installed").exists():
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", "venv"]
        (KEPT / commit).mkdir(parents=True, exist_ok=True)
        for command in (
            [*git, "archive", "--output", str(KEPT / commit / "tree.tar"), commit],
            ["tar", "-xf", "tree.tar"],
            ["uv", "venv", "-q", "--clear", "--python", sys.executable, "venv"],
            [*install, "-c", "scripts/constraints.txt", ".", "asyncpg"],
            ["touch", "installed"],
        ):
            subprocess.run(command, cwd=KEPT / commit, check=True)
    return commit


class Nats(System[NatsClient]):
    """Its one server stores and delivers, and counts as the hub."""

    async def _start_roles(self, workload: Workload) -> None:
        if not (server := find_nats()):
            raise RuntimeError("nats-server is not on PATH, and could not be fetched")
        port = free_port()
        (self._folder / "nats.conf").write_text(
            f'listen: "127.0.0.1:{port}"\njetstream {{ store_dir: "{self._folder}" }}\n'
            f'websocket {{ listen: "127.0.0.1:{self._port}", no_tls: true }}\n'
        )
        await self._spawn("hub", [server, "--config", "nats.conf"])
        await self.processes["hub"].logged("Server is ready")
        arguments = [f"nats://127.0.0.1:{port}", DEFAULTS.flush_interval, DEFAULTS.log_retention]
        await self._spawn(
            "producer", [sys.executable, "-m", "benchmark.nats_peer", *arguments], PYTHONPATH=_PEER_PATH
        )

    def _client(self, number: int) -> NatsClient:
        return NatsClient(self._port, number)


class SocketIo(System[SocketIoClient]):
    def __init__(self, merge_for: float = 0) -> None:
        super().__init__()
        self._merge_for = merge_for

    async def _start_roles(self, workload: Workload) -> None:
        await self._start_redis()
        history = int(workload.conversations * workload.rate * DEFAULTS.log_retention)
        producer = ["node", HERE / "node/producer.js", self.redis_url, history, self._merge_for * 1000]
        await self._spawn("hub", ["node", HERE / "node/hub.js", self.redis_url, self._port])
        await self._spawn("producer", producer)

    def _client(self, number: int) -> SocketIoClient:
        return SocketIoClient(self._port, number)


class PythonSocketIo(SocketIo):
    async def _start_roles(self, workload: Workload) -> None:
        await self._start_redis()
        command = [sys.executable, "-m", "benchmark.python_peer"]
        await self._spawn("hub", [*command, "hub", self.redis_url, self._port], PYTHONPATH=_PEER_PATH)
        await self._spawn("producer", [*command, "producer", self.redis_url], PYTHONPATH=_PEER_PATH)


SYSTEMS: dict[str, Callable[[], System[Any]]] = {
    "afterword": Afterword,
    "nats": Nats,
    "socketio-merged": lambda: SocketIo(merge_for=DEFAULTS.flush_interval),
    "socketio": SocketIo,
    "python-socketio": PythonSocketIo,
    "afterword-unmerged": lambda: Afterword(flush_interval="0"),
    "afterword-4x4": FourOfEach,
}


def find_nats() -> str | None:
    return shutil.which("nats-server") or shutil.which("nats-server", path=KEPT)


@asynccontextmanager
async def running(system: S, workload: Workload) -> AsyncIterator[S]:
    """With a client on each of the workload's conversations."""
    async with system.stack:
        await system.start(workload)
        await system.connect(workload.conversations)
        yield system


async def for_each(clients: Iterable[C], action: Callable[[C], Awaitable[None]]) -> None:
    remaining = iter(clients)

    async def take_turns() -> None:
        for client in remaining:
            await action(client)

    async with asyncio.TaskGroup() as tasks:
        for _ in range(_AT_ONCE):
            tasks.create_task(take_turns())
