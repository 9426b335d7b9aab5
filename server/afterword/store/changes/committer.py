"""Commits a process's changes. Those that are waiting share a transaction, which is what makes one cheap."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import structlog

from afterword.core.config import Config
from afterword.core.errors import Refused, plain_traceback
from afterword.core.rules.records import Conversation
from afterword.core.text.texts import Texts
from afterword.db.database import Connection, Database
from afterword.store.changes.scope import Durations, Scope
from afterword.store.changes.transaction import NeedsLocks, Transaction, Wants

HAS_WEBHOOK = "webhook"
"""Notifiers keep this setting, for the processes that don't have AFTERWORD_WEBHOOK_URL."""

_MOST_COMMANDS = 100
# A transaction that takes longer is waiting for some user's lock, and must not hold up the other users.
_SLOW = 0.1
_MOST_TRANSACTIONS = 3

log = structlog.get_logger()


@dataclass
class Command:
    user: str
    """The user's key. All changes of one user take turns."""
    step: Callable[[Scope], Any]
    """It may be async, within the limits of `Work`. It may run again, so it changes nothing but its scope."""
    wants: Wants = field(default_factory=Wants)
    session: str = ""
    """The name of the first wanted conversation. With none, the scope is that of the first wanted run."""
    name: str | None = None
    """The user's, if the change stores something of theirs."""
    timeout: float | None = None
    locks: Sequence[str] = ()
    """Those that the step is known to need besides."""


_Decided = tuple[Transaction, list[Scope], list[Any]]
_Waiting = tuple[Command, asyncio.Future[Any]]


class Committer:
    def __init__(
        self,
        database: Database,
        config: Config,
        texts: Texts,
        now: Callable[[], float],
        announce: Callable[[Transaction, list[Scope]], None],
    ) -> None:
        self._database, self._config, self._texts = database, config, texts
        self._now, self._announce = now, announce
        self._durations: Durations = {}
        self._waiting: list[_Waiting] = []
        self._running: dict[asyncio.Task[None], set[str]] = {}
        self._next: asyncio.Handle | None = None

    def commit(self, command: Command) -> Awaitable[Any]:
        """What its step gives. It is carried out even if the caller is canceled."""
        loop = asyncio.get_running_loop()
        self._waiting.append((command, done := loop.create_future()))
        if self._next is None:
            self._next = loop.call_later(_SLOW, self._start) if self._running else loop.call_soon(self._start)
        return done

    async def aclose(self) -> None:
        self._waiting.clear()
        if self._running:
            await asyncio.wait(self._running, timeout=1)

    def _start(self, ended: asyncio.Task[None] | None = None) -> None:
        if ended:
            del self._running[ended]
        if self._next:
            self._next.cancel()
        self._next = None
        busy, taken, left = set[str]().union(*self._running.values()), list[_Waiting](), list[_Waiting]()
        for waiting in self._waiting if len(self._running) < _MOST_TRANSACTIONS else ():
            (left if waiting[0].user in busy or len(taken) == _MOST_COMMANDS else taken).append(waiting)
        if taken:
            self._waiting = left
            # Not in one caller's context, whose run would be named in the log's lines about the others.
            task = asyncio.create_task(self._carry_out(taken), context=Context())
            self._running[task] = {it.user for it, _ in taken}
            task.add_done_callback(self._start)

    async def _carry_out(self, batch: list[_Waiting]) -> None:
        commands = [command for command, _ in batch]
        try:
            transaction, scopes, results = await self._transact(commands)
            self._announce(transaction, scopes)
        except Refused as refusal:  # those behind it would only wait as long again
            batch, self._waiting = [*batch, *self._waiting], []
            results = [Refused(refusal.code, refusal.message) for _ in batch]
        except Exception as error:
            if len(batch) > 1:
                for one in batch:
                    await self._carry_out([one])
                return
            log.error("a change failed", runs=commands[0].wants.runs, exception=plain_traceback(error))
            results = [Refused("internal", "The store failed.")]
        for (_, done), result in zip(batch, results, strict=True):
            if not done.done():
                done.set_exception(result) if isinstance(result, Refused) else done.set_result(result)

    async def _transact(self, commands: list[Command]) -> _Decided:
        held, timeout = (
            {key for it in commands for key in (it.user, *it.locks)},
            max(it.timeout or 0 for it in commands),
        )
        while True:
            try:
                locks = {int(key[:15], 16) for key in held}
                return await self._database.write(partial(self._decide, commands, held), locks, timeout)
            except NeedsLocks as more:
                held |= more.keys

    async def _decide(self, commands: list[Command], held: set[str], connection: Connection) -> _Decided:
        transaction = Transaction(connection, self._config, self._now(), held)
        common = Wants(users=list(held), settings=[HAS_WEBHOOK])
        await transaction.load(common, *(it.wants for it in commands))
        scopes, results = list[Scope](), list[Any]()
        for command in commands:
            scope = self._scope(transaction, command)
            try:
                if command.name and scope.user.erasing:
                    raise Refused("unavailable", "This user is being erased. Try again in a moment.")
                result = command.step(scope)
                results.append(await result if inspect.isawaitable(result) else result)
            except Refused as refusal:
                results.append(refusal)
                continue
            if command.name:
                scope.enrol(command.name)
            for each in (scope, *scope.others):
                await each.conclude()
                scopes.append(each)
        await transaction.flush()
        return transaction, scopes, results

    def _scope(self, transaction: Transaction, command: Command) -> Scope:
        wants, id, known = command.wants, "", transaction.conversations
        if command.session:
            own = Conversation(id=wants.conversations[0], user=command.user, session=command.session)
            shared = (
                it for it in known.values() if command.user in it.members and it.session == command.session
            )
            id = (next(shared, None) or known.setdefault(own.id, own)).id
        elif run := transaction.find(wants.runs[0]) if wants.runs else None:
            id = "" if run.erased else run.conversation
        return Scope(
            now=transaction.now,
            config=self._config,
            texts=self._texts,
            user=transaction.user(command.user),
            users=transaction.users,
            conversation=known.get(id) or Conversation(id="", user="", session=""),
            runs=transaction.runs_of[id],
            has_webhook=bool(self._config.webhook_url or transaction.settings.get(HAS_WEBHOOK)),
            transaction=transaction,
            known_durations=self._durations,
        )
