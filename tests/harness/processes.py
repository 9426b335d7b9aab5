"""Real processes, and the ways they fail."""

import asyncio
import inspect
import os
import random
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import psutil

from afterword.cli.children import follow_parent

ROOT = Path(__file__).parents[2]
PATIENCE = float(os.environ.get("TEST_PATIENCE", 30))
_claims = []


def free_port():
    """Below the range that outgoing connections draw from, so that a restart gets its port back.

    Its server takes a while to bind it, so the UDP port of that number is held as a claim that all processes see.
    """
    while True:
        address = "127.0.0.1", random.SystemRandom().randrange(10_000, 22_000)
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            claim.bind(address)
            with socket.socket() as probe:
                probe.bind(address)
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        if len(_claims) > 64:
            _claims.pop(0).close()
        return address[1]


def wait_for(condition, what="a condition", timeout=PATIENCE):
    give_up_at = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < give_up_at, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


async def until(condition, what="a condition", timeout=PATIENCE):
    """The condition's first true value. It may be a coroutine function."""
    give_up_at = time.monotonic() + timeout
    while True:
        value = condition()
        if value := (await value if inspect.isawaitable(value) else value):
            return value
        assert time.monotonic() < give_up_at, f"gave up waiting for {what}"
        await asyncio.sleep(0.02)


def clean_environment():
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("AFTERWORD_") and name not in ("REDIS_URL", "PORT")
    }


@contextmanager
def locked(url, patience=PATIENCE):
    """Holds SQLite's write lock, as a backup or a stuck process might."""
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"), timeout=0)) as connection:

        def take():
            with suppress(sqlite3.OperationalError):
                return connection.execute("BEGIN IMMEDIATE")

        give_up_at = time.monotonic() + patience
        while not take():
            if time.monotonic() > give_up_at:
                raise TimeoutError("SQLite is locked")
            time.sleep(0.001)
        yield


class Process:
    def __init__(self, command, log_path, *, ready, env=None, cwd=ROOT):
        """`ready` is text that the process prints once it serves."""
        self.command, self.log_path, self.ready = [str(part) for part in command], Path(log_path), ready
        self.env, self.cwd = clean_environment() | (env or {}), cwd
        self.popen = None

    def start(self, wait=True):
        self._log_start = len(self.log)
        with self.log_path.open("ab") as log:
            self.popen = subprocess.Popen(
                self.command,
                env=self.env,
                cwd=self.cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                preexec_fn=follow_parent,
            )
        return self.wait_until_ready() if wait else self

    def is_ready(self):
        ready = self.ready in self.log[self._log_start :]
        assert ready or self.alive, f"{self.command} exited:\n{self.log[-3000:]}"
        return ready

    def wait_until_ready(self):
        wait_for(self.is_ready, f"{self.command} to start", timeout=2 * PATIENCE)
        return self

    @property
    def pid(self):
        return self.popen.pid

    @property
    def alive(self):
        return self.popen is not None and self.popen.poll() is None

    @property
    def log(self):
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""

    def kill(self):
        if self.alive:
            self.popen.kill()
            self.popen.wait()

    def terminate(self):
        self.popen.terminate()

    async def exited(self):
        await until(lambda: not self.alive, f"{self.command} to exit")
        return self.popen.returncode

    def freeze(self):
        """Never while it has SQLite's write lock, which would stall every other process until it thaws."""
        url = self.env.get("AFTERWORD_DATABASE_URL", "")

        def is_frozen_harmlessly():
            self.popen.send_signal(signal.SIGSTOP)
            wait_for(lambda: psutil.Process(self.pid).status() == psutil.STATUS_STOPPED, "it to stop")
            with suppress(TimeoutError), locked(url, 0.2) if "sqlite:" in url else nullcontext():
                return True
            return self.thaw()

        wait_for(is_frozen_harmlessly, "SQLite's lock to be free")

    def thaw(self):
        self.popen.send_signal(signal.SIGCONT)
