"""One queue's due work, as a process knows it, so that it can choose fairly without reading the whole queue."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from afterword.core.accounts import account
from afterword.core.fair import FairQueue
from afterword.db.tables import storable
from afterword.store.store import Store

Work = Literal["start", "hooks", "deliveries", "schedules"]

_PAGE, _NEWEST, _QUEUES_AT_ONCE = 500, 100, 100
# The table, the columns of an item's run, `via` and name, and those of its queue and its time.
_SOURCES: dict[Work, tuple[str, str, str, str, str]] = {
    "start": ("afterword_run", "id", "via, ''", "agent", "ready_at"),
    "hooks": ("afterword_run", "id", "via, ''", "agent", "hook_at"),
    "deliveries": ("afterword_delivery", "run", "via, name", "queue", "due_at"),
    "schedules": ("afterword_schedule", "user_key || digest", "'schedule', ''", "agent", "due_at"),
}


class Waiting(NamedTuple):
    run: str
    owner: str
    """The user's key."""
    due_at: float
    tenant: str | None
    via: str = ""
    name: str = ""
    """A delivery's."""

    @property
    def is_bulk(self) -> bool:
        """Ticks and notices come by the thousand. They count as one user's, so whoever is typing goes first."""
        return self.via in ("schedule", "notice")

    @property
    def account(self) -> str:
        return account("" if self.is_bulk else self.owner, self.tenant)


class Backlog:
    """Hints add to it, and `search` finds what they missed. Another process may have taken any of it."""

    def __init__(self, store: Store, work: Work, name: str) -> None:
        """`name` is the agent's, or that of a queue of deliveries."""
        self.queue, self.work, self.name = FairQueue[Waiting](), work, name
        self._store = store
        self._table, self._run, more, queue, self._time = _SOURCES[work]
        self._select = f"SELECT {self._run}, user_key, {self._time}, tenant, {more} FROM {self._table}"
        self._is_due = f"{queue} = $2 AND {self._time} <= $1"
        self._cursor = 0.0, ""
        self._met, self._met_before = set[Waiting](), set[Waiting]()

    def add(self, item: Waiting, *, first: bool = False) -> bool:
        self._met.add(item)
        return self.queue.add(item.account, item, first=first, may_pass=not item.is_bulk)

    async def search(self) -> None:
        """Reads the next page of a round through the queue, and goes on while that brings news. Then the newest."""
        time, run, due = self._time, self._run, (self._store.now(), storable(self.name))
        sql, is_whole = f"{self._select} WHERE {self._is_due}", not self._cursor[1]
        while True:
            page = await self._fetch(
                f"{sql} AND {time} >= $3 AND ({time} > $3 OR {run} > $4) ORDER BY {time}, {run} LIMIT {_PAGE}",
                *due,
                *self._cursor,
            )
            has_news = sum(map(self.add, page))
            if len(page) < _PAGE:
                self.end_round()
                break
            self._cursor = page[-1].due_at, page[-1].run
            if not has_news:
                is_whole = False
                break
        for item in (
            () if is_whole else (await self._fetch(f"{sql} ORDER BY {time} DESC LIMIT {_NEWEST}", *due))[::-1]
        ):
            self.add(item)

    def end_round(self) -> None:
        """What a whole round has not met is gone."""
        for item in self._met_before - self._met:
            self.queue.discard(item.account, item)
        self._cursor, self._met, self._met_before = (0.0, ""), set(), self._met

    async def still_waiting(self, items: Sequence[Waiting]) -> list[Waiting]:
        found = set(
            await self._fetch(f"{self._select} WHERE {self._run} = ANY($1)", [it.run for it in items])
        )
        return [it for it in items if it in found]

    async def _fetch(self, sql: str, *arguments: object) -> list[Waiting]:
        return [Waiting(*row) for row in await self._store.database.fetch(sql, *arguments)]


async def search_all(store: Store, backlogs: Sequence[Backlog]) -> None:
    """Most queues are empty most of the time, which one statement can say."""
    for some in (backlogs[at : at + _QUEUES_AT_ONCE] for at in range(0, len(backlogs), _QUEUES_AT_ONCE)):
        parts = [
            f"SELECT {n} WHERE EXISTS (SELECT 1 FROM {table} WHERE {queue} = ${n + 2} AND {time} <= $1)"
            for n, (table, _, _, queue, time) in enumerate(_SOURCES[it.work] for it in some)
        ]
        found = await store.database.fetch(
            " UNION ALL ".join(parts), store.now(), *(storable(it.name) for it in some)
        )
        for n, backlog in enumerate(some):
            await backlog.search() if any(n == index for (index,) in found) else backlog.end_round()
