"""The tables of `schema.sql`, and rows on their way into them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from typing import Any, NamedTuple

SCHEMA = files("afterword.db").joinpath("schema.sql").read_text()

Key = tuple[Any, ...]
Values = dict[str, Any]


class Table(NamedTuple):
    name: str
    types: dict[str, str]
    key: tuple[str, ...]
    sums: tuple[str, ...]

    @property
    def on_conflict(self) -> str:
        rest = ", ".join(
            f"{column} = excluded.{column}" + (f" + {self.name}.{column}" if column in self.sums else "")
            for column in self.types
            if column not in self.key
        )
        return f"ON CONFLICT ({', '.join(self.key)}) DO {f'UPDATE SET {rest}' if rest else 'NOTHING'}"


TABLES = {
    name: Table(
        f"afterword_{name}",
        dict(re.findall(r"^ +([a-z_]+) (\w+)", body, re.M)),
        tuple(key.split(", ")),
        tuple(re.findall(r"^ +([a-z_]+) .* DEFAULT 0", body, re.M)),
    )
    for name, body, key in re.findall(
        r"CREATE TABLE afterword_(\w+) \((.*?)PRIMARY KEY \((.*?)\)", SCHEMA, re.S
    )
}
"""In the order in which rows can be inserted."""


def storable(text: str) -> str:
    """For a column that is only searched or shown. PostgreSQL refuses NUL, which JSON writes as an escape."""
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")


class Writes:
    """Gathers a transaction's changes, so that they take few statements. Deletions are carried out first."""

    def __init__(self) -> None:
        self._rows: dict[str, dict[Any, dict[Key, Values]]] = defaultdict(dict)
        self._deleted: dict[str, dict[Any, set[Key]]] = defaultdict(dict)

    def put(self, table: str, /, **row: Any) -> None:
        key = tuple(row[column] for column in TABLES[table].key)
        rows = self._rows[table].setdefault(key[0], {})
        for column in TABLES[table].sums if key in rows else ():
            row[column] += rows[key][column]
        rows[key] = row

    def delete(self, table: str, *start: Any) -> None:
        """The rows whose key starts so."""
        self._deleted[table].setdefault(start[0], set()).add(start)
        rows = self._rows[table].get(start[0], {})
        for key in [start] if len(start) == len(TABLES[table].key) else list(rows):
            if key[: len(start)] == start:
                rows.pop(key, None)

    def take(self) -> "Writes":
        """All so far. This is left empty, and whoever holds it can go on adding to it."""
        taken = Writes()
        self.__dict__, taken.__dict__ = taken.__dict__, self.__dict__
        return taken

    def over(self, table: str, first: Any, stored: dict[Key, str]) -> dict[Key, str]:
        """The `json` of the rows whose key starts with `first`, as it will be once these are carried out."""
        deleted, rows = self._deleted[table].get(first, ()), self._rows[table].get(first, {})
        kept = {key: it for key, it in stored.items() if not any(start in deleted for start in _starts(key))}
        return kept | {key: row["json"] for key, row in rows.items()}

    def rows(self) -> list[tuple[Table, list[Values]]]:
        found = (
            (it, [row for rows in self._rows[name].values() for row in rows.values()])
            for name, it in TABLES.items()
        )
        return [(table, rows) for table, rows in found if rows]

    def deletions(self) -> list[tuple[Table, list[Key]]]:
        """Each list has keys of one length."""
        by_length: dict[tuple[str, int], list[Key]] = defaultdict(list)
        for name in reversed(TABLES):
            for start in (start for starts in self._deleted[name].values() for start in starts):
                by_length[name, len(start)].append(start)
        return [(TABLES[name], starts) for (name, _), starts in by_length.items()]

    def concerns(self, table: str, first: Any) -> bool:
        return first in self._rows[table] or first in self._deleted[table]

    def replaces_rows(self) -> bool:
        """Whether a row may be both deleted and put."""
        return any(self._rows[name].get(first) for name, firsts in self._deleted.items() for first in firsts)


def _starts(key: Key) -> Iterable[Key]:
    return (key[: length + 1] for length in range(len(key)))
