"""Child processes, and what they use. Linux only."""

import asyncio
import os
import signal
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from subprocess import PIPE

import psutil


class Process:
    def __init__(self, name: str, child: asyncio.subprocess.Process, log: Path) -> None:
        self.name = name
        self.role = name.partition("-")[0]
        self._child = child
        self._log = log

    def cpu(self) -> float:
        """User and system seconds, its children's too, from the clocks that clock_getcpuclockid(3) names."""
        self.check()
        parent, seconds = psutil.Process(self._child.pid), 0.0
        for each in (parent, *parent.children()) if self.role == "postgres" else (parent,):
            with suppress(OSError):  # it has just ended, and its parent's count has it
                seconds += time.clock_gettime(~each.pid << 3 | 2)
        return seconds + parent.cpu_times().children_user + parent.cpu_times().children_system

    def resident_bytes(self) -> int:
        self.check()
        return int(Path(f"/proc/{self._child.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    def kill(self) -> None:
        self._child.kill()

    def check(self) -> None:
        if self._child.returncode is not None:
            raise RuntimeError(f"the {self.name} exited: {self._log.read_text()[-1500:]}")

    async def order(self, line: str) -> str:
        """Writes a line to it, and waits for one in return."""
        assert self._child.stdin and self._child.stdout
        self._child.stdin.write(f"{line}\n".encode())
        if not (reply := await self._child.stdout.readline()):
            await self._child.wait()
            self.check()
        return reply.decode()

    async def listening(self, port: int) -> None:
        def accepts() -> bool:
            self.check()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        await until(lambda: asyncio.to_thread(accepts), f"the {self.name} to listen")

    async def logged(self, words: str) -> None:
        async def has_logged() -> bool:
            self.check()
            return words in self._log.read_text()

        await until(has_logged, f"the {self.name} to log {words!r}")


@asynccontextmanager
async def spawn(
    name: str, command: list[object], folder: Path, env: dict[str, str]
) -> AsyncIterator[Process]:
    """None of the caller's own Afterword settings reach the child."""
    inherited = {key: value for key, value in os.environ.items() if not key.upper().startswith("AFTERWORD_")}
    log = folder / f"{name}.log"
    with log.open("wb") as errors:
        child = await asyncio.create_subprocess_exec(
            *map(str, command), stdin=PIPE, stdout=PIPE, stderr=errors, cwd=folder, env=inherited | env
        )
    try:
        yield Process(name, child, log)
    finally:
        with suppress(ProcessLookupError):  # only a signal that PostgreSQL can catch frees its shared memory
            child.send_signal(signal.SIGQUIT if name == "postgres" else signal.SIGKILL)
        await child.wait()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


async def until(holds: Callable[[], Awaitable[bool]], what: str, timeout: float = 20) -> None:
    give_up_at = time.monotonic() + timeout
    while not await holds():
        if time.monotonic() > give_up_at:
            raise RuntimeError(f"waited {timeout:g} s for {what}")
        await asyncio.sleep(0.03)


async def sleep_until(at: float) -> None:
    await asyncio.sleep(at - time.monotonic())
