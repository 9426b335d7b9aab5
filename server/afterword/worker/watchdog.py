"""Keeping other people's runs alive while one agent blocks the worker's event loop."""

import asyncio
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import structlog

from afterword.store.roster import own_heartbeat
from afterword.store.store import Store
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.attempt.countdown import unblocked_time

_BLOCKED_AFTER = 1.0
# A loop that is stuck for good must let its runs go to other workers.
_MOST_LEASES = 8
_LIBRARIES = (str(Path(__file__).parents[1]), *(sysconfig.get_path(name) for name in ("stdlib", "purelib")))
log = structlog.get_logger()


@asynccontextmanager
async def watching(store: Store) -> AsyncIterator[None]:
    watchdog = _Watchdog(store)
    pulse = asyncio.create_task(watchdog.pulse())
    threading.Thread(target=watchdog.watch, name="afterword watchdog", daemon=True).start()
    try:
        yield
    finally:
        pulse.cancel()
        watchdog.stopped.set()


class _Watchdog:
    def __init__(self, store: Store) -> None:
        self.stopped = threading.Event()
        self._config = store.config
        self._store = store
        self._loop = asyncio.get_running_loop()
        self._thread = threading.get_ident()
        self._period = min(_BLOCKED_AFTER, store.config.lease / 4) / 2
        self._pulses = 0

    async def pulse(self) -> None:
        while True:
            self._pulses += 1
            await asyncio.sleep(self._period)

    def watch(self) -> None:
        """It counts its own looks and reads no clock, so a whole process that was frozen is not taken for blocked."""
        seen, missed = -1, 0
        while not self.stopped.wait(self._period):
            seen, missed = self._pulses, missed + 1 if self._pulses == seen else 0
            if missed == 2:
                unblocked_time.blocked += missed * self._period
                self._name_the_cause()
                asyncio.run(self._bridge(seen))

    def _name_the_cause(self) -> None:
        frame = sys._current_frames().get(self._thread)
        stack = traceback.extract_stack(frame) if frame else []
        own = [it for it in stack[1:] if not it.filename.startswith(("<", *_LIBRARIES))] or stack
        calls = traceback.walk_stack(frame) if frame else ()
        attempts = (
            it.f_locals.get("attempt") for it, _ in calls if it.f_code.co_filename.startswith(_LIBRARIES[0])
        )
        attempt = next((it for it in attempts if isinstance(it, Attempt)), None)
        task = asyncio.current_task(self._loop)
        log.warning(
            "blocking code holds up every run in this worker; put it in a tool or in asyncio.to_thread()",
            agent=attempt and attempt.agent,
            run=attempt and attempt.start.run,
            task=task and task.get_name(),
            line=f"{own[-1].filename}:{own[-1].lineno}" if own else None,
        )

    async def _bridge(self, pulses: int) -> None:
        """Holds the tools' clocks and the runs' leases until the loop goes on."""
        renewing, at = asyncio.create_task(self._renew_leases()), time.monotonic()
        until = at + _MOST_LEASES * self._config.lease
        while self._pulses == pulses and at < until and not self.stopped.is_set():
            await asyncio.sleep(0.02)
            before, at = at, time.monotonic()
            unblocked_time.blocked += at - before
        renewing.cancel()

    async def _renew_leases(self) -> None:
        async with own_heartbeat(self._store) as renew:
            while True:
                await renew()
                await asyncio.sleep(self._period)
