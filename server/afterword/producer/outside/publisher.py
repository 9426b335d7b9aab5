"""Publisher: a job that runs anywhere, shown to its user as a run."""

import asyncio
import logging
import os
import secrets
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from threading import Thread
from types import TracebackType
from typing import Any

from afterword.core.accounts import account, check_tenant
from afterword.core.config import Config
from afterword.core.errors import Refused, SetupError
from afterword.core.runs.run import EndState, Format, State
from afterword.core.wire.requests import Submit, validate
from afterword.core.wire.values import jsonable, valid_text
from afterword.live.connection import SCHEMES
from afterword.producer.emitter import Emitter
from afterword.producer.output import Output
from afterword.producer.outside.sender import Link, Sender, persist

_OPENING_PATIENCE = 3.0
_USER_LENGTH = 512
_OpenLink = Callable[[], AbstractAsyncContextManager[Link]]
log = logging.getLogger("afterword")


class Job(Output):
    """An open outside job. Its methods never wait, and work from any thread."""

    def __init__(self, sender: Sender, emitter: Emitter) -> None:
        super().__init__(emitter)
        self._sender = sender
        self.id = sender.run
        self._was_over = self.state != "running"

    @property
    def canceled(self) -> bool:
        """Whether to stop working: nothing that the job says will reach the user any more."""
        return self._sender.receipt["canceled"] or self._sender.failure is not None or self._was_over

    @property
    def state(self) -> State:
        """The run's state, as last heard."""
        return "failed" if self._sender.failure else self._sender.receipt["state"]


class Publisher:
    """Opens jobs. It holds no connection, so one can be shared between threads and across a fork.

    `url` is Redis's or a hub's; a hub needs `api_key`. `prefix` applies to Redis, and defaults to
    AFTERWORD_PREFIX. `patience` is how long leaving a job's block waits for its output to be stored.
    """

    def __init__(
        self, url: str, api_key: str | None = None, *, prefix: str | None = None, patience: float = 60
    ) -> None:
        self._url, self._api_key, self._patience = url.strip(), (api_key or "").strip(), patience
        scheme = self._url.partition("://")[0]
        self._through_hub = scheme in ("http", "https")
        if not self._through_hub and scheme not in SCHEMES:
            raise SetupError("Publisher needs a hub's URL (https://…) or Redis's (redis://…).")
        if self._through_hub and not self._api_key:
            raise SetupError("Publishing through a hub needs its API key (AFTERWORD_API_KEY).")
        settings = {
            "redis_url": None if self._through_hub else self._url,
            "prefix": prefix or os.environ.get("AFTERWORD_PREFIX"),
        }
        self._config = validate(Config, {name: value for name, value in settings.items() if value})

    def job(
        self,
        *,
        user: str,
        session: str,
        name: str,
        key: str | None = None,
        deadline: float | None = None,
        input: Any = None,
        locale: str | None = None,
        format: Format = "markdown",
        tenant: str | None = None,
    ) -> "JobBlock":
        """For `with` or `async with`. Leaving the block ends the run; an exception ends it as `failed`.

        The same `key` in a session gives the same run. If that is still going, this job takes it over and
        the earlier one is `canceled`; if it has ended, this one is `canceled` from the start.
        """
        if not isinstance(user, str) or not 0 < len(user) <= _USER_LENGTH or valid_text(user) != user:
            raise Refused("bad_request", f"user: must be valid text of 1 to {_USER_LENGTH} characters")
        fields = {"session": session, "agent": name, "input": jsonable(input), "locale": locale}
        # Always a key, so that opening can be repeated.
        fields |= {"key": secrets.token_hex(16) if key is None else key, "deadline": deadline}
        new = validate(Submit, {**fields, "external": True, "format": format})
        return JobBlock(
            self._link_for(account(user, tenant and check_tenant(tenant))), new, self._config, self._patience
        )

    def _link_for(self, user: str) -> _OpenLink:
        if self._through_hub:
            from afterword.producer.outside.hub_link import open_hub_link

            return partial(open_hub_link, self._url, self._api_key, user)
        from afterword.producer.outside.redis_link import open_redis_link

        return partial(open_redis_link, self._config, user)


class JobBlock:
    """A job's life. It has its own thread, so heartbeats go on while the job blocks its thread or its loop."""

    def __init__(self, open_link: _OpenLink, new: Submit, config: Config, patience: float) -> None:
        self._open_link = open_link
        self._new = new
        self._config = config
        self._patience = patience
        self._thread = Thread(target=self._run, name="afterword-job", daemon=True)
        self._opened: Future[Job] = Future()
        self._outcome: Future[EndState] = Future()
        self._closed: Future[None] = Future()
        for future in (self._opened, self._outcome, self._closed):
            future.set_running_or_notify_cancel()  # a waiter that is canceled must not cancel these

    def __enter__(self) -> Job:
        self._thread.start()
        try:
            return self._opened.result()
        except BaseException:
            self._outcome.set_result("failed")
            raise

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._leave(error)
        self._report(self._closed.exception(), error)

    async def __aenter__(self) -> Job:
        self._thread.start()
        try:
            return await asyncio.wrap_future(self._opened)
        except BaseException:
            self._outcome.set_result("failed")
            raise

    async def __aexit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        self._leave(error)
        with suppress(Exception):
            await asyncio.wrap_future(self._closed)
        self._report(self._closed.exception(), error)

    def _leave(self, error: BaseException | None) -> None:
        succeeded = error is None or (isinstance(error, SystemExit) and not error.code)
        self._outcome.set_result("completed" if succeeded else "failed")

    def _report(self, failure: BaseException | None, error: BaseException | None) -> None:
        """The job's own exception matters more than ours."""
        if failure is not None and error is None:
            raise failure
        if failure is not None:
            log.warning("The end of run %s could not be stored: %s", self._opened.result().id, failure)

    def _run(self) -> None:
        try:
            asyncio.run(self._live())
        except BaseException as error:
            (self._closed if self._opened.done() else self._opened).set_exception(error)
        else:
            self._closed.set_result(None)

    async def _live(self) -> None:
        config, new = self._config, self._new
        async with self._open_link() as link:
            run, created = await persist(lambda: link.open(new), _OPENING_PATIENCE)
            sender = Sender(link, run, new.session, config.flush_interval, config.max_unconfirmed_bytes)
            await persist(sender.claim, _OPENING_PATIENCE)
            emitter = Emitter(sender, config, inherits_draft=not created)
            job = Job(sender, emitter)
            ending: asyncio.Future[EndState] = asyncio.get_running_loop().create_future()
            carrying = asyncio.create_task(sender.carry(ending))
            self._opened.set_result(job)

            outcome = await asyncio.wrap_future(self._outcome)
            emitter.close(completed=outcome == "completed")
            ending.set_result(outcome)
            try:
                async with asyncio.timeout(self._patience):
                    await carrying
            except TimeoutError:
                raise Refused("unavailable", f"Run {run} could not be stored to its end in time.") from None
            if sender.failure is not None:
                raise sender.failure
