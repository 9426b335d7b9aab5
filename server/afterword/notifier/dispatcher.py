"""Carrying one channel's deliveries, or the webhooks. Each has its own dispatcher, so none waits for another."""

import asyncio
import hashlib
import random
import time
import traceback
from contextlib import suppress

import structlog
from prometheus_client import Counter, Histogram

from afterword.core import tracing
from afterword.core.errors import Refused
from afterword.core.runs.run import DeliveryState
from afterword.live.pace import Pauses
from afterword.notifier.channels.outcome import Outcome
from afterword.notifier.senders import Sender
from afterword.store import outbox
from afterword.store.alarm import Alarm, guarded
from afterword.store.backlog import Backlog, Waiting
from afterword.store.outbox import Claim
from afterword.store.roster import reachable_since
from afterword.store.store import Store, patiently

SENDS = Counter("afterword_notifications", "Attempts to send a message.", ["channel", "kind", "outcome"])
SEND_TIME = Histogram("afterword_notification_send_seconds", "How long one attempt took.", ["channel"])
OF_TENANTS = "~tenants"
"""The label of all tenants' own channels, whose names have no bound."""
LONGEST_BACKOFF = 600.0
_SEARCH_EVERY = 0.1
_CATCH_UP_TIME = 1.0
log = structlog.get_logger()


class Dispatcher:
    def __init__(self, sender: Sender, store: Store) -> None:
        assert store.redis
        self.sending: set[asyncio.Task[None]] = set()
        self._sender = sender
        self._store = store
        self._config = store.config
        self._label = OF_TENANTS if sender.route.tenant else sender.name
        self._pauses = Pauses(store.redis)
        self._busy: set[tuple[str, str]] = set()
        self._backlog = Backlog(store, "deliveries", sender.route.queue)
        self._alarm = Alarm(store)
        self._has_room = asyncio.Event()
        self.is_stopping = False
        self._first_heard_at = store.heard_since

    def stop(self) -> None:
        self.is_stopping = True
        self._alarm.set()
        self._has_room.set()

    async def run(self) -> None:
        """Starts sends, fairly among tenants and users, until `stop`. Those under way go on in `sending`."""
        topic = f"deliveries:{self._sender.route.queue}"
        with self._store.hints.listening(topic, lambda at: self._alarm.set(float(at or 0))):
            while not self.is_stopping:
                await guarded(self._start_due)
                await self._alarm.ring()

    async def _start_due(self) -> None:
        store, queue = self._store, self._backlog.queue
        if (at := self._caught_up_at()) > store.now() or not await self._wait_for_room():
            return self._alarm.set(at)
        searched_at = store.now()
        await self._backlog.search()
        look_again_at = time.monotonic() + _SEARCH_EVERY
        while queue and await self._wait_for_room():
            if time.monotonic() > look_again_at:  # a newcomer may be waiting by now
                return self._alarm.set()
            due, sending = queue.take(), None
            try:
                sending = None if (due.run, due.name) in self._busy else await self._start(due)
            except Refused as refusal:  # one that the store can't handle must not hold up the rest
                if refusal.code == "unavailable":
                    raise
            finally:
                if sending is None:
                    queue.release(due.account)
        return self._alarm.set(await outbox.next_due(store, self._sender.route, searched_at))

    def _caught_up_at(self) -> float:
        """After an outage of the database, the other notifiers get to renew their leases before any is taken over."""
        since = reachable_since(self._store)
        return 0 if since == self._first_heard_at else min(since, self._store.now()) + _CATCH_UP_TIME

    async def _wait_for_room(self) -> bool:
        while not self.is_stopping:
            if len(self.sending) >= self._config.notify_concurrency:
                self._has_room.clear()
                await self._has_room.wait()
            elif pause := await self._pauses.left(self._sender.identity):
                await asyncio.sleep(min(pause, 0.25))
            else:
                return True
        return False

    async def _start(self, due: Waiting) -> asyncio.Task[None] | None:
        store, sender = self._store, self._sender
        if (claim := await outbox.claim(store, sender.route, due, self._busy)) is None:
            return None
        if not await self._pauses.begin(self._address(claim), sender.address_interval):
            await outbox.put_back(store, claim, claim.now + await self._pauses.left(self._address(claim)))
        elif not await self._pauses.begin(sender.identity, sender.interval):
            await outbox.put_back(store, claim, claim.due_at)
        else:
            self._busy.update(claim.names)
            self.sending.add(task := asyncio.create_task(self._deliver(claim)))
            task.add_done_callback(lambda _: self._release(task, claim, due))
            return task
        return None

    def _release(self, task: asyncio.Task[None], claim: Claim, due: Waiting) -> None:
        self._backlog.queue.release(due.account)
        self._busy.difference_update(claim.names)
        self.sending.discard(task)
        self._has_room.set()

    def _address(self, claim: Claim) -> str:
        address = str(claim.profile.contacts.get(self._sender.name))
        return f"{self._sender.identity}:{hashlib.sha256(address.encode()).hexdigest()[:16]}"

    async def _deliver(self, claim: Claim) -> None:
        renewing, name = asyncio.create_task(self._keep_lease(claim)), self._sender.name
        try:
            with tracing.after_run(f"deliver {name}", claim.traceparents, channel=name, kind=claim.kind):
                if outcome := await self._attempt(claim):
                    tracing.outcome(outcome.state)
                    await self._record(claim, outcome)
        finally:
            renewing.cancel()

    async def _keep_lease(self, claim: Claim) -> None:
        while True:
            await asyncio.sleep(self._config.lease / 4)
            with suppress(Refused):
                await patiently(lambda: outbox.renew(self._store, claim))

    async def _attempt(self, claim: Claim) -> Outcome | None:
        """None if a run can't be read now, or is erased: the lease runs out, and it is looked at again."""
        try:
            with SEND_TIME.labels(self._label).time():
                return await self._sender.send(claim)
        except Refused:
            return None
        except Exception as error:
            # Not the exception's text, which may quote the channel's URL.
            where = "".join(traceback.format_tb(error.__traceback__))
            log.error("sending raised", run=claim.runs[0], error=type(error).__name__, traceback=where)
            return Outcome("failed", f"Sending raised {type(error).__name__}. See the notifier's log.")

    async def _record(self, claim: Claim, outcome: Outcome) -> None:
        state: DeliveryState = "pending" if outcome.state == "retry" else outcome.state
        reason, attempts = outcome.reason, claim.delivery["attempts"]
        if (
            state == "pending"
            and claim.now - claim.delivery.get("failing_since", claim.now)
            >= self._config.notify_give_up_after
        ):
            state = "sent" if outcome.reached else "failed"
            reason = f"Gave up after {attempts + 1} attempts: {reason}"
        retry_after = outcome.pause or backoff(attempts, self._config.notify_retry_after)
        await self._pause_after(claim, outcome)
        await patiently(
            lambda: outbox.record(self._store, claim, state, reason, retry_after, outcome.reached)
        )
        SENDS.labels(self._label, claim.kind, "retry" if state == "pending" else state).inc()
        for run in claim.runs:
            facts = {"run": run, "channel": self._sender.name, "kind": claim.kind}
            if state == "sent":
                log.info("notification sent", **facts)
            elif state == "skipped":
                log.info("notification skipped", **facts, reason=reason)
            elif state == "pending":
                log.warning(
                    "notification will be retried", **facts, reason=reason, after=round(retry_after, 1)
                )
            else:
                log.error("notification not delivered", **facts, state=state, reason=reason)

    async def _pause_after(self, claim: Claim, outcome: Outcome) -> None:
        """Counted from the reply too, since a slow request may reach the service just before the next one."""
        sender = self._sender
        # A push service's limit is on one device, so it must not hold up every user.
        asked = None if sender.route.needs == "device" else outcome.pause
        if pause := asked or (0 if sender.address_interval else sender.interval):
            await self._pauses.extend(sender.identity, pause)
        if sender.address_interval:
            await self._pauses.extend(self._address(claim), sender.address_interval)


def backoff(failures: int, first: float) -> float:
    """Doubles with each failure. The jitter keeps what failed together from coming back together."""
    return min(first * 2.0 ** min(failures, 30), max(first, LONGEST_BACKOFF)) * random.uniform(0.5, 1)
