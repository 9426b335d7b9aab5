"""Opening the database, Redis and the file store, and making sure that they belong together."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import structlog

from afterword.core.config import Config
from afterword.core.errors import Refused, SetupError
from afterword.db.database import Database
from afterword.db.opening import database_of, prepare
from afterword.files.blobs import Blobs
from afterword.live.redis import Redis, open_redis, redis_url
from afterword.store.settings import put_settings
from afterword.store.store import Store, patiently

# Each heartbeat renews it. It lapses so that a Redis can serve another database once all processes have stopped.
_PAIRED_FOR_MS = 10_000

log = structlog.get_logger()


@asynccontextmanager
async def open_database(
    config: Config, partitions: int | None = None
) -> AsyncIterator[tuple[Database, dict[str, str]]]:
    """With the deployment's own settings. It waits for a database that other processes are known to be using."""
    database = database_of(config)
    try:
        try:
            settings = await prepare(database, partitions or config.partitions)
        except Refused:
            if not database.trouble or database.trouble.is_mistake or not await _is_in_use(config):
                raise SetupError(
                    f"The database of AFTERWORD_DATABASE_URL can't be used: {database.trouble}"
                ) from None
            log.warning("waiting for the database", reason=str(database.trouble))
            settings = await patiently(lambda: prepare(database, partitions or config.partitions))
        if config.partitions not in (None, stored := int(settings["partitions"])):
            raise SetupError(f"AFTERWORD_PARTITIONS can't change: the stored data has {stored} partitions.")
        yield database, settings
    finally:
        await database.aclose()


@asynccontextmanager
async def open_store(config: Config) -> AsyncIterator[Store]:
    """A Redis that has served this database before may be away. Any other must answer, as its URL may be wrong."""
    address = hashlib.sha256(f"{redis_url(config)} {config.prefix}".encode()).hexdigest()[:16]
    blobs = Blobs(config.files_url.get_secret_value()) if config.files_url else None
    async with AsyncExitStack() as stack:
        database, settings = await stack.enter_async_context(open_database(config))
        is_known = settings.get("redis") == address
        redis = await stack.enter_async_context(
            open_redis(config, int(settings["partitions"]), may_be_away=is_known)
        )
        store = Store(config, database, settings, redis, blobs)
        stack.push_async_callback(store.aclose)
        if not await pair(store, keep=False):
            raise SetupError(
                "AFTERWORD_DATABASE_URL is not the database that other processes use with this Redis. Give every "
                "process the same one, or give this deployment its own AFTERWORD_PREFIX."
            )
        await patiently(lambda: set_clock(store))
        if not is_known:
            await patiently(lambda: put_settings(store, {"redis": address}))
        yield store


async def pair(store: Store, *, keep: bool = True) -> bool:
    """False if this Redis is in use with another database."""
    with suppress(Refused):
        if redis := store.redis:
            if (await redis.ask(("GET", _pairing(redis))))[0] not in (None, store.id.encode()):
                return False
            if keep:
                await redis.ask(("SET", _pairing(redis), store.id, "PX", _PAIRED_FOR_MS))
    return True


async def set_clock(store: Store) -> None:
    """The database read its clock at some time during the call, so the skew is moved only as far as that proves."""
    before, theirs, after = time.time(), await store.database.clock(), time.time()
    store.skew = min(max(store.skew, theirs - after), theirs - before)


async def _is_in_use(config: Config) -> bool:
    with suppress(Refused, SetupError, asyncio.TimeoutError):
        async with open_redis(config, 1) as redis:
            return bool((await redis.ask(("EXISTS", _pairing(redis))))[0])
    return False


def _pairing(redis: Redis) -> str:
    return f"{redis.shared.base}database"
