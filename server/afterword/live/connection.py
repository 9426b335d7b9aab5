"""From a Redis URL to a client: one server, Sentinel or Cluster."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, cast
from urllib.parse import quote, unquote, urlsplit

import hiredis
from redis.asyncio import ConnectionPool, Redis, RedisCluster
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import AbstractConnection, parse_url
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import Sentinel, SentinelConnectionPool
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as RedisConnectionError
from redis.exceptions import RedisClusterException, RedisError, ResponseError

from afterword.core.errors import SetupError

Client = Redis | RedisCluster
TIMEOUT = 5.0
TROUBLE = (RedisError, RedisClusterException, OSError)
pack_command = cast(Callable[[tuple[str | bytes | int, ...]], bytes], hiredis.pack_command)
SCHEMES = ("redis", "rediss", "unix", "redis+sentinel", "rediss+sentinel", "redis+cluster", "rediss+cluster")
_URL = re.compile(r"(?P<scheme>[\w+]+)://(?:(?P<user>[^:@/]*)(?::(?P<password>.*))?@)?(?P<place>[^@]*)")
# Callers bound how many commands are in flight; redis-py's own bound raises instead of waiting.
_UNBOUNDED = 1_000_000


class RedisUrl:
    """Prints without credentials or options, so it is safe in messages."""

    def __init__(self, typed: str) -> None:
        parts = _URL.fullmatch(typed)
        if parts is None or parts["scheme"] not in SCHEMES:
            schemes = ", ".join(f"{scheme}://" for scheme in SCHEMES)
            raise SetupError(f"The Redis URL must start with one of {schemes}, as in redis://localhost:6379")
        self.scheme = parts["scheme"]
        self._place = parts["place"]
        # People paste passwords as they are, with # or @ in them.
        names = (
            quote(unquote(text), safe="") for text in parts.group("user", "password") if text is not None
        )
        self._credentials = "" if parts["user"] is None else ":".join(names) + "@"

    def __str__(self) -> str:
        return f"{self.scheme}://{self._place.partition('?')[0]}"

    def reveal(self, scheme: str | None = None, host: str | None = None) -> str:
        place = self._place if host is None else host + self._place.removeprefix(",".join(self.hosts))
        return f"{scheme or self.scheme}://{self._credentials}{place}"

    @property
    def is_cluster(self) -> bool:
        return self.scheme.endswith("+cluster")

    @property
    def is_sentinel(self) -> bool:
        return self.scheme.endswith("+sentinel")

    @property
    def hosts(self) -> list[str]:
        return re.split("[/?]", self._place)[0].split(",")


class _SentinelPool(SentinelConnectionPool):
    async def aclose(self) -> None:
        await super().aclose()
        for sentinel in self.sentinel_manager.sentinels:
            await sentinel.aclose()


def _pool(url: RedisUrl, **options: Any) -> ConnectionPool:
    if not url.is_sentinel:
        return ConnectionPool.from_url(url.reveal(), **options)
    parts = urlsplit(url.reveal(url.scheme.removesuffix("+sentinel"), "primary"))
    service, _, database = parts.path.strip("/").partition("/")
    if not service:
        raise ValueError("it must name the service, as in redis+sentinel://localhost:26379/mymaster")
    given: dict[str, Any] = dict(parse_url(parts._replace(path="").geturl()))
    del given["host"]
    if given.pop("connection_class", None):
        given["ssl"] = True
    # A sentinel that is down or frozen must not hold up asking the next one.
    asking = {"socket_timeout": 1, "retry": Retry(NoBackoff(), 0)}
    asking |= {name: value for name, value in given.items() if name.startswith("ssl")}
    asking |= {name: given.pop(f"sentinel_{name}", None) for name in ("username", "password")}
    sentinel = Sentinel(_addresses(url.hosts, 26379), sentinel_kwargs=asking)
    options |= {**given, "db": int(database or 0)}
    return _SentinelPool(service, sentinel, **options)  # type: ignore[no-untyped-call]


def _addresses(hosts: list[str], default_port: int) -> list[tuple[str, int]]:
    split = (urlsplit(f"//{host.strip()}") for host in hosts if host.strip())
    return [(it.hostname or "", it.port or default_port) for it in split]


def open_client(url: RedisUrl) -> Client:
    options: dict[str, Any] = {
        "protocol": 2,
        # Announcing the library costs a round trip, and its second write can hide why Redis hung up.
        "driver_info": None,
        "socket_timeout": None,
        "socket_connect_timeout": 3,
        "max_connections": _UNBOUNDED,
        "retry": Retry(NoBackoff(), 1, supported_errors=(RedisConnectionError,)),
    }
    try:
        if url.is_cluster:
            plain = url.reveal(url.scheme.removesuffix("+cluster"), url.hosts[0])
            others = [ClusterNode(*address) for address in _addresses(url.hosts[1:], 6379)]
            options["startup_nodes"] = others or None
            # A node that is frozen rather than dead shows only as a timeout, which refreshes the slot map.
            options |= {"socket_timeout": 3, "require_full_coverage": False}
            return RedisCluster.from_url(plain, **options)
        pool = _pool(url, **options)
        pool.connection_class(**pool.connection_kwargs)  # an unknown option shows only now
        return Redis.from_pool(pool)
    except (ValueError, TypeError) as error:
        raise SetupError(f"The Redis URL {url} can't be read: {error}") from None


async def follow_sentinels(client: Client, on_move: Callable[[], None]) -> None:
    """A primary that was frozen or cut off takes writes, all lost, until the sentinels reach it some ten seconds
    later. Open connections don't notice, so this asks, and closes them when the primary has moved."""
    pool = client.connection_pool if isinstance(client, Redis) else None
    if not isinstance(pool, SentinelConnectionPool):
        return
    known, task = pool.master_address, asyncio.current_task()
    while task and not task.cancelling():
        await asyncio.sleep(0.25)
        with suppress(RedisError, OSError):
            if (primary := await pool.get_master_address()) != known:  # type: ignore[no-untyped-call]
                known = primary
                on_move()
                await pool.disconnect()


async def read_info(command: Callable[..., Awaitable[Any]], *section: str) -> dict[str, Any]:
    """Empty where INFO is forbidden. Hosts leave fields out, too."""
    try:
        info: dict[str, Any] = await command("INFO", *section)
    except ResponseError:
        return {}
    return info


def database_of(client: Client) -> int:
    return (
        0 if isinstance(client, RedisCluster) else int(client.connection_pool.connection_kwargs.get("db", 0))
    )


@asynccontextmanager
async def taken_over(
    client: Client, key: str, protocol: asyncio.Protocol
) -> AsyncIterator[asyncio.Transport]:
    """An `own_connection` that `protocol` reads in place of redis-py."""
    async with asyncio.timeout(TIMEOUT):
        connection = await own_connection(client, key)
    transport: asyncio.Transport = cast(Any, connection)._writer.transport
    transport.set_protocol(protocol)
    try:
        yield transport
    finally:
        transport.set_protocol(asyncio.Protocol())
        transport.abort()
        await connection.disconnect(nowait=True)


async def own_connection(client: Client, key: str) -> AbstractConnection:
    """A new connection, outside the pool, to the primary that holds this key."""
    connection: AbstractConnection
    if isinstance(client, RedisCluster):
        with keeping_cancellation():
            await client.exists(key)  # follows a redirect, which brings the slot map up to date
        node = client.get_node_from_key(key)
        assert node is not None
        connection = node.connection_class(**node.connection_kwargs)
    else:
        connection = client.connection_pool.make_connection()  # type: ignore[no-untyped-call]
    try:
        with keeping_cancellation():
            await connection.connect()  # type: ignore[no-untyped-call]
    except BaseException:
        await connection.disconnect(nowait=True)
        raise
    return connection


@contextmanager
def keeping_cancellation() -> Iterator[None]:
    """redis-py can swallow a cancellation that arrives as a command completes or fails. This raises it again."""
    task = asyncio.current_task()
    assert task is not None
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError
