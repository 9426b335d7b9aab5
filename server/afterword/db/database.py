"""What both databases offer. Statements are written for PostgreSQL, in the part of its SQL that SQLite shares."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, TypeVar

import structlog

from afterword.core.errors import Refused
from afterword.db.tables import Writes

Row = Any
"""A tuple, or what behaves like one."""
T = TypeVar("T")

log = structlog.get_logger()


class Connection(Protocol):
    async def fetch(self, sql: str, *arguments: Any) -> Sequence[Row]:
        """Arguments are `$1` and so on. A list goes in `= ANY($1)`."""

    async def apply(self, writes: Writes) -> None: ...

    async def has_table(self, name: str) -> bool: ...

    async def create_schema(self) -> None: ...


Work = Callable[[Connection], Awaitable[T]]
"""It may await nothing but its connection, and touch nothing of the event loop: SQLite runs it on a thread."""


class Trouble(Exception):
    """The database can't be used now. `is_mistake` says that waiting will not help."""

    def __init__(self, reason: str, *, is_mistake: bool = False) -> None:
        super().__init__(reason)
        self.is_mistake = is_mistake


class Database(ABC):
    """Trouble comes out as `Refused("unavailable")`, in bounded time. A write that meets it may have been made."""

    kind: str

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.trouble: Trouble | None = None
        """Why the last use failed, or None if it worked."""
        self.reports_trouble = False

    async def fetch(self, sql: str, *arguments: Any) -> Sequence[Row]:
        """One statement that changes nothing."""
        with self._watching():
            return await self._read(lambda connection: connection.fetch(sql, *arguments), is_single=True)

    async def read(self, work: Work[T]) -> T:
        """All its statements see the same instant."""
        with self._watching():
            return await self._read(work, is_single=False)

    async def write(self, work: Work[T], locks: Collection[int] = (), timeout: float | None = None) -> T:
        """One transaction, during which no other has any of these locks."""
        with self._watching():
            return await self._write(work, sorted(locks), timeout or self.timeout)

    async def execute(self, sql: str, *arguments: Any) -> Sequence[Row]:
        return await self.write(lambda connection: connection.fetch(sql, *arguments))

    @abstractmethod
    async def clock(self) -> float:
        """The time that all processes go by."""

    @abstractmethod
    async def scrub(self) -> None:
        """After an erasure: clears away the copies that the database keeps, as far as it can."""

    @abstractmethod
    async def aclose(self) -> None: ...

    @abstractmethod
    async def _read(self, work: Work[T], *, is_single: bool) -> T: ...

    @abstractmethod
    async def _write(self, work: Work[T], locks: list[int], timeout: float) -> T: ...

    @contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except Trouble as trouble:
            if self.trouble is None and self.reports_trouble:
                log.error("the database is unavailable", reason=str(trouble))
            self.trouble = trouble
            raise Refused("unavailable", "The database is unavailable.") from None
        if self.trouble is not None and self.reports_trouble:
            log.info("the database is back")
        self.trouble = None
