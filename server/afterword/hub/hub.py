"""What every transport shares: who may do what, and the hub's parts."""

import time
from collections import Counter
from typing import Any

import structlog
from aiohttp import web
from prometheus_client import Histogram

from afterword.core import tracing
from afterword.core.errors import Refused
from afterword.core.runs.run import Via
from afterword.core.runs.submission import Submission
from afterword.core.wire.jobs import JobBatch
from afterword.core.wire.requests import NewRun, SteerBody, Submit, validate
from afterword.files.attachments import no_file_store
from afterword.hub.auth import Auth, Caller
from afterword.hub.connections import Connections
from afterword.hub.live.alarms import Alarms
from afterword.hub.live.feeds import Feeds
from afterword.store import runs
from afterword.store.runs import Accepted
from afterword.store.store import Store

ACKNOWLEDGE = Histogram(
    "afterword_acknowledge_seconds",
    "From a submit's arrival to its stored acknowledgement.",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)
_PASSED_ON = (
    "agent",
    "input",
    "key",
    "locale",
    "detach_after",
    "deadline",
    "context",
    "options",
    "replaces",
    "format",
    "page",
)
log = structlog.get_logger()


class Hub:
    def __init__(self, store: Store, auth: Auth) -> None:
        self.store, self.config, self.auth = store, store.config, auth
        self.feeds = Feeds(store)
        self.alarms = Alarms()
        self.connections = Connections(store, auth)
        self.long_polls: Counter[str] = Counter()

    async def submit(
        self,
        caller: Caller,
        session: str,
        new: NewRun,
        *,
        messages: list[Any] | None = None,
        message_id: str | None = None,
        traceparent: str | None = None,
        watched: bool = False,
        via: Via | None = None,
    ) -> Accepted:
        """`traceparent` is the request's header, which the field of that name overrides."""
        arrived_at = time.perf_counter()
        self.check_may_submit(caller)
        if not caller.is_backend and (new.context is not None or new.external):
            raise Refused("forbidden", "`context` and `external` need the API key.")
        if new.deadline is not None and not new.external:
            raise Refused("bad_request", "`deadline` is for outside jobs. An agent's is in its budget.")
        if new.format != "markdown" and not new.external:
            raise Refused("bad_request", "`format` is for outside jobs.")
        names_parent = "parent" in new.model_fields_set
        if new.parent is not None and new.replaces is not None:
            raise Refused(
                "bad_request", "Give `parent` or `replaces`. A replacement takes the replaced run's parent."
            )
        if new.files and self.store.blobs is None:
            raise no_file_store()
        with tracing.submit(new.traceparent or traceparent, agent=new.agent, session=session) as trace:
            submission = Submission(
                user=caller.user,
                session=session,
                claims=caller.claims,
                messages=messages or [],
                message_id=message_id,
                parent=(new.parent or "") if names_parent and new.replaces is None else None,
                traceparent=trace,
                watched=watched,
                via=via,
                **{name: getattr(new, name) for name in _PASSED_ON},
            )
            accepted = await runs.submit(self.store, submission, new.files, is_job=new.external)
            tracing.accepted(accepted.run)
        if accepted.created:
            ACKNOWLEDGE.observe(time.perf_counter() - arrived_at)
            log.info("run accepted", run=accepted.run, agent=new.agent)
        return accepted

    async def steer(self, caller: Caller, run: str, message: SteerBody) -> None:
        self.check_may_submit(caller)
        await runs.steer(self.store, run, caller.user, message.input, message.key, caller.claims)

    async def serve_job(self, request: dict[str, Any]) -> Any:
        """What a job with only a Redis URL asks for. Having that URL counts as having the API key."""
        if "batch" in request:
            return await runs.write_batch(
                self.store, request["run"], request["user"], validate(JobBatch, request["batch"])
            )
        new = validate(Submit, {**request["open"], "external": True})
        accepted = await self.submit(Caller(request["user"], is_backend=True), new.session, new)
        return accepted.run, accepted.created

    def check_may_submit(self, caller: Caller) -> None:
        if self.config.submit == "backend" and not caller.is_backend:
            raise Refused("forbidden", "Only the backend may submit here, with the API key.")


HUB = web.AppKey("hub", Hub)
