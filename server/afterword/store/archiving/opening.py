"""Opening the database and the file store, and making sure that this Redis and this database belong together."""

from typing import TYPE_CHECKING, Any

from afterword.core.config import Config
from afterword.core.errors import Refused, SetupError

if TYPE_CHECKING:
    from afterword.archive.database import Database
    from afterword.archive.files import FileStore
    from afterword.store.redis.store import Store

_COLD_AFTER = 3600.0
# Long enough for whoever brought a session back to use it.
_SHORTEST_STAY = 0.2
# A run that is seen within this time is written once, and not twice.
_ARCHIVE_AFTER = 1.0


def cold_after(config: Config) -> float:
    return max(_SHORTEST_STAY, config.cold_after or min(_COLD_AFTER, config.result_ttl))


def script_settings(config: Config, archived: bool) -> dict[str, Any]:
    return {
        "archived": archived,
        "keep_answers": config.keep_answers if archived else config.result_ttl,
        "cold_after": cold_after(config),
        "archive_after": min(_ARCHIVE_AFTER, cold_after(config) / 2),
        "max_user_bytes": config.max_user_bytes,
    }


def open_files(config: Config) -> "FileStore | None":
    if config.files_url is None:
        return None
    from afterword.archive.files import FileStore

    return FileStore(config)


async def recorded_archive(store: "Store") -> str | None:
    async with store.redis() as redis:
        recorded: bytes | None = await redis.get(store.keys.shared("archive"))
    return recorded.decode() if recorded else None


async def record_archive(store: "Store", database: "Database") -> None:
    """Hubs repeat this, in case Redis has come back empty."""
    async with store.redis() as redis:
        await redis.set(store.keys.shared("archive"), database.id, nx=True)


async def open_database(store: "Store") -> "Database | None":
    """Comes before the format is agreed on, since an empty Redis takes its partition count from the database."""
    recorded = await recorded_archive(store)
    if store.config.database_url is None:
        if recorded:
            raise SetupError(
                "This deployment keeps its history in a database, so every process needs the same "
                "AFTERWORD_DATABASE_URL."
            )
        return None
    from afterword.archive.database import Database

    database = Database(store.config.database_url.get_secret_value(), store.config.database_timeout)
    try:
        await _pair(store, database, recorded)
    except BaseException:
        await database.aclose()
        raise
    return database


async def _pair(store: "Store", database: "Database", recorded: str | None) -> None:
    format_key = store.keys.shared("format")
    async with store.redis() as redis:
        partitions = int(await redis.hget(format_key, "partitions") or store.keys.partitions)
    try:
        partitions = await database.prepare(partitions)
    except Refused:
        if recorded is None or database.is_misconfigured:
            raise SetupError(
                f"The database of AFTERWORD_DATABASE_URL can't be used: {database.trouble}"
            ) from None
        database.expect(recorded)  # warm conversations go on without it
        return
    async with store.redis() as redis:
        await redis.hsetnx(format_key, "partitions", partitions)
        in_redis = int(await redis.hget(format_key, "partitions"))
    if in_redis == partitions:
        await record_archive(store, database)
    if in_redis != partitions or await recorded_archive(store) != database.id:
        raise SetupError(
            "AFTERWORD_DATABASE_URL is not the database that this Redis keeps its history in. Give every process "
            "the same one. To move to this one, see docs/history.md."
        )
