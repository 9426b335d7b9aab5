"""The tables as they are today. `migrations/` leads here, and a test compares the two."""

from typing import Any
from urllib.parse import unquote

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text, text
from sqlalchemy.types import TypeDecorator

REVISION = "2"
VERSION_TABLE = "afterword_version"


class Name(TypeDecorator[str]):
    """Any text at all. PostgreSQL refuses NUL, so that and the percent sign are percent-encoded."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and value.replace("%", "%25").replace("\0", "%00")

    def process_result_value(self, value: str | None, dialect: Any) -> str | None:
        return value and unquote(value)


metadata = MetaData()

# One row. Every write begins by updating it, so writers take turns.
archive = Table(
    "afterword_archive",
    metadata,
    Column("id", Text, primary_key=True),
    Column("partitions", Integer, nullable=False),
    Column("writes", BigInteger, nullable=False),
)

users = Table(
    "afterword_users",
    metadata,
    Column("user_id", Name, primary_key=True),
    Column("profile", Text, nullable=False),
)

sessions = Table(
    "afterword_sessions",
    metadata,
    Column("user_id", Name, primary_key=True),
    Column("session", Name, primary_key=True),
    Column("title", Name, nullable=False),
    Column("updated_at", Double, nullable=False),
    # The name as Redis orders it, for sessions of the same instant.
    Column("sort_key", Text().with_variant(Text(collation="C"), "postgresql"), nullable=False),
    Column("record", Text, nullable=False),
    Column("words", Text, nullable=False),
    Index("afterword_sessions_by_time", "user_id", "updated_at"),
)

runs = Table(
    "afterword_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("user_id", Name, nullable=False),
    Column("session", Name, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("agent", Name, nullable=False),
    Column("state", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("ended_at", Double, nullable=False),
    Column("seen", Boolean, nullable=False),
    Column("expired", Boolean, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("inbox_position", BigInteger),
    Column("inbox_item", Text),
    Column("record", Text, nullable=False),
    Column("words", Text, nullable=False),
    Column("object", Text, nullable=False),
    Index("afterword_runs_by_session", "user_id", "session", "position"),
    Index("afterword_runs_by_inbox", "user_id", "inbox_position"),
    Index("afterword_runs_by_time", "created_at"),
    Index(
        "afterword_runs_whole",
        "ended_at",
        sqlite_where=text("expired = 0"),
        postgresql_where=text("NOT expired"),
    ),
)

saved = Table(
    "afterword_saved",
    metadata,
    Column("user_id", Name, primary_key=True),
    Column("session", Name, primary_key=True),
    # A name may be longer than an index's entry.
    Column("digest", Text, primary_key=True),
    Column("name", Name, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("value", Text, nullable=False),
)
