"""A made-up company's sales in SQLite. The generator is seeded, so every worker has the same figures."""

import random
import sqlite3
import threading
from functools import cache
from typing import Any

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
REGIONS = {"North": 4, "South": 2, "East": 3, "West": 3}
# Price and cost of one unit, in dollars.
PRODUCTS = {"Desk": (420, 265), "Chair": (180, 96), "Lamp": (65, 28), "Shelf": (140, 91)}
_SCHEMA = """
    CREATE TABLE sales (quarter, month, region, product, units, revenue, cost);
    CREATE TABLE orders (id INTEGER PRIMARY KEY, key UNIQUE, product, units);
"""
_lock = threading.Lock()


def query(sql: str, *values: object) -> list[dict[str, Any]]:
    with _lock:
        return [dict(row) for row in _database().execute(sql, values)]


@cache
def _database() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False, isolation_level=None)
    database.row_factory = sqlite3.Row
    database.executescript(_SCHEMA)
    chance = random.Random(7)
    for month in range(1, 13):
        for region in chance.choices(list(REGIONS), list(REGIONS.values()), k=300 + 12 * month):
            product, units = chance.choice(list(PRODUCTS)), chance.randint(1, 9)
            price, cost = PRODUCTS[product]
            revenue = round(units * price * chance.uniform(0.85, 1))
            row = ((month + 2) // 3, month, region, product, units, revenue, units * cost)
            database.execute("INSERT INTO sales VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    return database
