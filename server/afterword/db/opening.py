"""From AFTERWORD_DATABASE_URL to a database that has this release's tables."""

import secrets
from pathlib import Path

from afterword.core.config import Config
from afterword.core.errors import SetupError
from afterword.db.database import Connection, Database
from afterword.db.sqlite import Sqlite

FORMAT = 3
_SCHEMA_LOCK = int.from_bytes(b"afterwor")
_DEFAULT_PARTITIONS = 16


def database_of(config: Config) -> Database:
    if config.database_url is None:
        raise SetupError(
            "Set AFTERWORD_DATABASE_URL, the same for every process: postgresql://USER:PASSWORD@HOST/DATABASE, "
            "or on one machine sqlite:///PATH. `afterword dev` brings its own."
        )
    url = config.database_url.get_secret_value()
    if url.startswith("sqlite:"):
        return Sqlite(Path(url.removeprefix("sqlite:///")), config.database_timeout)
    from afterword.db.postgres import Postgres  # slow to import

    return Postgres(url, config.database_timeout)


async def prepare(database: Database, partitions: int | None) -> dict[str, str]:
    """Creates the tables, which any number of processes may do at once. Gives the deployment's own settings."""

    async def read(connection: Connection) -> dict[str, str]:
        if not await connection.has_table("afterword_setting"):
            return {}
        rows = await connection.fetch("SELECT name, value FROM afterword_setting WHERE name NOT LIKE '%:%'")
        return dict(rows)

    async def create(connection: Connection) -> dict[str, str]:
        if not await connection.has_table("afterword_setting"):
            await connection.create_schema()
            first = {"format": FORMAT, "id": secrets.token_hex(8), "secret": secrets.token_hex(32)}
            for name, value in (first | {"partitions": partitions or _DEFAULT_PARTITIONS}).items():
                await connection.fetch("INSERT INTO afterword_setting VALUES ($1, $2)", name, str(value))
        return await read(connection)

    settings = await database.read(read) or await database.write(create, [_SCHEMA_LOCK], 6 * database.timeout)
    if int(settings["format"]) > FORMAT:
        raise SetupError(
            f"The database has format {settings['format']}, and this release reads up to {FORMAT}. Upgrade Afterword."
        )
    return settings
