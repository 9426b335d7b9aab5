"""Stands for the database that your app already has. Run as a module, it adds a customer."""

import os
import secrets
import sqlite3
import sys
from contextlib import closing
from typing import Any

SCHEMA = """
CREATE TABLE IF NOT EXISTS customers (id TEXT PRIMARY KEY, email TEXT, plan TEXT, cookie TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS charges (customer TEXT, day TEXT, question TEXT, UNIQUE (customer, day, question));
CREATE TABLE IF NOT EXISTS answers (run TEXT PRIMARY KEY, customer TEXT, question TEXT, state TEXT, text TEXT);
"""


def query(sql: str, *values: object) -> list[dict[str, Any]]:
    with closing(sqlite3.connect(os.environ.get("SHOP_DATABASE", "shop.db"), timeout=30)) as db, db:
        db.row_factory = sqlite3.Row
        db.executescript(SCHEMA)
        return [dict(row) for row in db.execute(sql, values)]


def add_customer(id: str, email: str, plan: str = "free") -> str:
    """Returns the value of their `login` cookie."""
    cookie = secrets.token_urlsafe()
    query("REPLACE INTO customers VALUES (?, ?, ?, ?)", id, email, plan, cookie)
    return cookie


if __name__ == "__main__":
    print(add_customer(*sys.argv[1:]))
