"""The worker role."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

import structlog

from afterword.core.errors import Refused, plain_traceback
from afterword.core.text.texts import Texts
from afterword.producer.batcher import open_batcher
from afterword.store.admin.registry import register_agents, stay_present
from afterword.store.redis.store import Store, patiently
from afterword.store.runs.lifecycle import Runs
from afterword.store.runs.queue import Job, Queue, consume
from afterword.worker import hooks
from afterword.worker.app import App
from afterword.worker.attempt.execution import LAST_REQUEST_TIME, Worker, attempt_run
from afterword.worker.places import Places
from afterword.worker.streams.endpoints.ledger import under_way
from afterword.worker.tools.upkeep import open_shared_tools
from afterword.worker.watchdog import watching

_FLUSH_TIME, _HAND_ON_TIME = 3.0, 1.0
log = structlog.get_logger()


async def serve(
    app: App, store: Store, stop: asyncio.Event, on_ready: Callable[[], object] = lambda: None
) -> None:
    """Runs the app's agents until `stop`, finishes what it can in DRAIN_TIMEOUT, and hands on the rest."""
    runs = Runs(store, Texts.load(store.config.messages), log)
    hooks.threads.size = store.config.hook_concurrency
    async with (
        app._open() as resources,
        open_batcher(store) as batcher,
        open_shared_tools(store, app._tools) as tools,
        watching(store, batcher),
        asyncio.TaskGroup() as tasks,
    ):
        worker = Worker(runs, batcher, tools, resources, asyncio.get_running_loop().create_future())
        await patiently(lambda: register_agents(store, app._specs()))
        jobs = _Jobs(app, worker)
        upkeep = [
            tasks.create_task(stay_present(store, "worker", jobs.status)),
            tasks.create_task(_stay_registered(app, store)),
        ]
        reading = [
            tasks.create_task(consume(store, lane, jobs.room, jobs.take)) for lane, *_ in store.lanes()
        ]
        log.info("worker is ready", app=app.name, agents=list(app._agents))
        on_ready()
        await stop.wait()
        jobs.is_leaving = True
        for task in reading:
            task.cancel()
        await jobs.wait(store.config.drain_timeout, jobs.is_working)
        worker.hand_on.set_result(None)
        await jobs.wait(LAST_REQUEST_TIME, lambda: any(job.run in under_way for job in jobs.running))
        await jobs.wait(_FLUSH_TIME, jobs.has_attempts)
        batcher.stop_writers()  # a full Redis takes no output, and still lets runs be handed on
        await jobs.wait(_HAND_ON_TIME, jobs.has_attempts)
        # Hooks are asked for again. Only an unreachable Redis leaves attempts: their leases will run out.
        for task in (*jobs.running.values(), *upkeep):
            task.cancel()
        await jobs.wait(1, lambda: bool(jobs.running))


class _Jobs:
    def __init__(self, app: App, worker: Worker) -> None:
        self.running: dict[Job, asyncio.Task[None]] = {}
        self.is_leaving = False
        self._app = app
        self._worker = worker
        config = worker.runs.store.config
        self._places = {
            Queue("start", name): Places(config.concurrency, config.max_waiting_runs) for name in app._agents
        }
        self._places |= dict.fromkeys(
            (Queue("hooks", name) for name in app._agents), Places(config.hook_concurrency)
        )

    def status(self) -> dict[str, object]:
        running = sum(job.kind == "start" for job in self.running)
        return {"app": self._app.name, "agents": list(self._app._agents), "running": running}

    def room(self) -> dict[Queue, int]:
        return {queue: places.free for queue, places in self._places.items()}

    def take(self, job: Job) -> None:
        if job not in self.running:
            self._places[job.queue].reserve()
            self.running[job] = asyncio.create_task(self._handle(job))
            self.running[job].add_done_callback(lambda _: self.running.pop(job))

    def has_attempts(self) -> bool:
        return any(job.kind == "start" for job in self.running)

    def is_working(self) -> bool:
        """Another worker can confirm a write as well as this one."""
        return any(job.kind != "confirm" for job in self.running)

    async def wait(self, seconds: float, condition: Callable[[], bool]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while condition():
                    await asyncio.wait(self.running.values(), return_when=asyncio.FIRST_COMPLETED)

    async def _handle(self, job: Job) -> None:
        """A job that is dropped here is offered again by its timer."""
        places, worker = self._places[job.queue], self._worker
        structlog.contextvars.bind_contextvars(run=job.run, agent=job.queue.agent)
        try:
            async with places.take():
                if self.is_leaving:
                    return
                if job.kind == "start":
                    await attempt_run(worker, self._app._agents[job.queue.agent], job.run, places)
                elif job.kind in ("on_end", "confirm"):  # any other kind is a later release's
                    await hooks.handle_hook(worker.runs.store, self._app, worker.tools, job)
        except Exception as error:
            if not (isinstance(error, Refused) and error.code in ("not_found", "unavailable")):
                log.error("a job failed", kind=job.kind, exception=plain_traceback(error))


async def _stay_registered(app: App, store: Store) -> None:
    """In case Redis comes back empty."""
    while True:
        await asyncio.sleep(2)
        with suppress(Refused):
            await register_agents(store, app._specs(), replace=False)
