"""An open deployment, as one process has it."""

import asyncio
import hashlib
import math
import secrets
import time
import zlib
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar, overload

from afterword.core.config import Config
from afterword.core.errors import Refused
from afterword.core.rules.change import no_such_run
from afterword.core.rules.records import Run, conversation_id
from afterword.core.text.texts import Texts
from afterword.db.database import Database
from afterword.db.tables import storable
from afterword.files.blobs import Blobs
from afterword.live.hints import Hints
from afterword.live.log import Logs
from afterword.live.redis import Redis
from afterword.store.changes.announcer import Announcer
from afterword.store.changes.committer import Command, Committer
from afterword.store.changes.scope import Scope
from afterword.store.changes.transaction import Wants

T = TypeVar("T")


class Store:
    def __init__(
        self,
        config: Config,
        database: Database,
        settings: dict[str, str],
        redis: Redis | None,
        blobs: Blobs | None,
    ) -> None:
        """`settings` are the deployment's own. With no Redis there is no log, as in a unit test of an agent."""
        self.config, self.database, self.redis, self.blobs = config, database, redis, blobs
        self.id, self.partitions = settings["id"], int(settings["partitions"])
        self.texts = Texts.load(config.messages)
        self.logs = Logs(redis, config.log_retention) if redis else None
        self.hints = Hints(redis)
        self.process = secrets.token_hex(6)
        self.counts: Counter[str] = Counter()
        """For the console, until the next heartbeat takes them."""
        self.limited_tenants: set[str] = set()
        """Those whose lock is worth taking from the start."""
        self.tokens_used: dict[str, tuple[float, int]] = {}
        """By tenant: until when its month's sum may be believed, and that sum."""
        self.clock: Callable[[], float] = time.time
        self.skew = 0.0
        """How far the database's clock is ahead of this machine's."""
        self.heard_at, self.heard_since = -math.inf, math.inf
        """This process's last heartbeat, and since when it has missed none."""
        self._secret = bytes.fromhex(settings["secret"])
        self._announcer = Announcer(self.logs, self.hints, self.counts)
        self._committer = Committer(database, config, self.texts, self.now, self._announcer.announce)

    def now(self) -> float:
        """By the database's clock, which is the one that all processes go by."""
        return round(self.clock() + self.skew, 3)

    def user_key(self, user: str) -> str:
        return self.key_of_digest(hashlib.sha256(user.encode()).hexdigest()[:32])

    def key_of_digest(self, digest: str) -> str:
        return hashlib.blake2b(digest.encode(), key=self._secret, digest_size=16).hexdigest()

    def conversation_id(self, user: str, session: str) -> str:
        """Of the user's own. One that is shared with them has its owner's."""
        return conversation_id(self.user_key(user), session)

    def run_id(self, user: str, digest: str | None = None) -> str:
        """Imported runs are known by a digest of their key, so this form is part of the stored format."""
        return f"r_{zlib.crc32(user.encode()) % self.partitions:03x}{digest or secrets.token_hex(8)}"

    async def owner_of(self, run: str, user: str | None = None) -> str:
        """The key of the user on whose behalf a step is taken. With no user, it is the run's own."""
        if user is not None:
            return self.user_key(user)
        for (key,) in await self.database.fetch(
            "SELECT user_key FROM afterword_run WHERE id = $1", storable(run)
        ):
            return str(key)
        raise no_such_run()

    @overload
    async def change(self, user: str, step: Callable[[Scope], Awaitable[T]], **more: Any) -> T: ...

    @overload
    async def change(self, user: str, step: Callable[[Scope], T], **more: Any) -> T: ...

    async def change(self, user: str, step: Callable[[Scope], Any], **more: Any) -> Any:
        """`user` is a key, and `more` is the rest of a `Command`. After `unavailable`, it may have been made."""
        return await self._committer.commit(Command(user, step, **more))

    @overload
    async def change_run(
        self, run: str, user: str, rule: Callable[[Scope, Run], Awaitable[T]], **how: Any
    ) -> T: ...

    @overload
    async def change_run(self, run: str, user: str, rule: Callable[[Scope, Run], T], **how: Any) -> T: ...

    async def change_run(self, run: str, user: str, rule: Callable[[Scope, Run], Any], **how: Any) -> Any:
        """Another user's run is `not_found`. `how` may have `even_if_erased`, `locks`, and more of `Wants`."""
        even_if_erased, locks = how.pop("even_if_erased", False), how.pop("locks", ())

        def step(scope: Scope) -> Any:
            found = scope.runs.get(run)
            if found is None or found.user != user or (found.erased and not even_if_erased):
                raise no_such_run()
            return rule(scope, found)

        return await self.change(user, step, wants=Wants(runs=[storable(run)], **how), locks=locks)

    async def act_on(self, run: str, user: str, rule: Callable[[Scope, Run], Any]) -> Any:
        """As that account. The run is `not_found` unless they have its conversation, and the rule checks their role."""

        def step(scope: Scope) -> Any:
            if (found := scope.runs.get(run)) is None or not scope.conversation.role_of(scope.user.key):
                raise no_such_run()
            return rule(scope, found)

        return await self.change(self.user_key(user), step, wants=Wants(runs=[storable(run)]))

    async def change_session(
        self, user: str, session: str, step: Callable[[Scope], Any], wants: Wants | None = None, **more: Any
    ) -> Any:
        """As that account, on what they know by this name: one that is shared with them, or their own."""
        wants = replace(wants or Wants(), conversations=[self.conversation_id(user, session)])
        return await self.change(self.user_key(user), step, wants=wants, session=session, **more)

    async def aclose(self) -> None:
        await self._committer.aclose()
        await self._announcer.aclose()


async def patiently(operation: Callable[[], Awaitable[T]]) -> T:
    """Repeats an operation for as long as something that it needs is unavailable."""
    pause = 0.05
    while True:
        try:
            return await operation()
        except Refused as refusal:
            if refusal.code != "unavailable":
                raise
        await asyncio.sleep(pause)
        pause = min(2 * pause, 0.5)
