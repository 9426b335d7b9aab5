"""The worker role."""

import asyncio
from collections.abc import Callable

import structlog

from afterword.producer.writers import open_writers
from afterword.store.attempts import Job
from afterword.store.roster import present
from afterword.store.settings import register
from afterword.store.store import Store, patiently
from afterword.worker import hooks
from afterword.worker.agents import Agents
from afterword.worker.attempt.execution import LAST_REQUEST_TIME, Worker, attempt_run
from afterword.worker.intake import Intake
from afterword.worker.places import Places
from afterword.worker.streams.endpoints.ledger import under_way
from afterword.worker.tools.upkeep import open_shared_tools
from afterword.worker.watchdog import watching

_HAND_ON_TIME = 4.0

log = structlog.get_logger()


async def serve(
    app: Agents, store: Store, stop: asyncio.Event, on_ready: Callable[[], object] = lambda: None
) -> None:
    """Runs the app's agents until `stop`, finishes what it can in DRAIN_TIMEOUT, and hands on the rest."""

    async def handle(job: Job, places: Places) -> None:
        if job.work == "start":
            await attempt_run(worker, app._agents[job.agent], job, places)
        else:
            await hooks.handle_hooks(store, app, worker.tools, job, confirming)

    def attempts() -> list[str]:
        return [job.run for job in intake.running if job.work == "start"]

    def status() -> dict[str, object]:
        return {"app": app.name, "agents": list(app._agents), "running": len(attempts())}

    hooks.threads.size = store.config.hook_concurrency
    intake, confirming = Intake(store, {it.name: it.concurrency for it in app._specs()}, handle), set[Job]()
    async with app._open() as resources:
        tools = {name: tool.timeout for name, tool in app._tools.items()}
        await patiently(lambda: register(store, app._specs(), tools))
        async with (
            present(store, "worker", status),
            open_writers(store) as writers,
            open_shared_tools(store) as shared,
            watching(store),
        ):
            worker = Worker(store, writers, shared, resources, asyncio.get_running_loop().create_future())
            taking = asyncio.create_task(intake.run())
            try:
                log.info("worker is ready", app=app.name, agents=list(app._agents))
                on_ready()
                await stop.wait()
                intake.is_leaving = True
                taking.cancel()
                # Another worker can confirm a write as well as this one.
                await intake.wait(
                    store.config.drain_timeout, lambda: bool(intake.running.keys() - confirming)
                )
                worker.hand_on.set_result(None)
                await intake.wait(LAST_REQUEST_TIME, lambda: any(run in under_way for run in attempts()))
                await intake.wait(_HAND_ON_TIME, lambda: bool(attempts()))
            finally:  # hooks are asked for again, and only an unreachable database leaves attempts
                for task in (taking, *intake.running.values()):
                    task.cancel()
            await intake.wait(1, lambda: bool(intake.running))
