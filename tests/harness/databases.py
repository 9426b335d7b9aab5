"""A database for each stack: SQLite, or with TEST_DATABASE=postgresql one on a server that the tests share."""

import asyncio
import atexit
import os
import secrets
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import asyncpg

from tests.harness.postgres import Postgres

_servers = []


def shared_postgres(folder):
    if not _servers:
        _servers.append(Postgres(folder, "-c", "max_connections=300"))
        atexit.register(_servers[0].close)
    return _servers[0]


def new_database(folder, kind=None):
    if (kind or os.environ.get("TEST_DATABASE", "sqlite")) == "sqlite":
        return f"sqlite:///{folder}/{secrets.token_hex(4)}.db"
    return shared_postgres(folder).new_database()


def query(url, statement):
    if url.startswith("sqlite:"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"), timeout=30)) as connection, connection:
            return connection.execute(statement).fetchall()

    async def fetch():
        connection = await asyncpg.connect(url)
        try:
            return [tuple(row) for row in await connection.fetch(statement)]
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, fetch()).result()
