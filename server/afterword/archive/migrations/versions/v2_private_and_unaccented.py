"""Row-level security, and search words without accents."""

from alembic import op
from sqlalchemy import and_, bindparam, column, select, table, tuple_, update

from afterword.archive.words import plain

revision = "2"
down_revision = "1"


def upgrade() -> None:
    _make_private("archive")  # first, since its lock keeps writers out, with whom the rest could deadlock
    _fold_words("afterword_sessions", "user_id", "session")
    _fold_words("afterword_runs", "id")
    _make_private("version", "users", "sessions", "runs", "saved")


def _make_private(*names: str) -> None:
    """Supabase grants every table to its public key. With no policy, only the owner sees a row."""
    if op.get_bind().dialect.name == "postgresql":
        for name in names:
            op.execute(f"ALTER TABLE afterword_{name} ENABLE ROW LEVEL SECURITY")


def _fold_words(name: str, *key_names: str) -> None:
    rows, connection = table(name, column("words"), *map(column, key_names)), op.get_bind()
    key = rows.c[key_names]
    first = query = select(rows).order_by(*key).limit(200)
    change = update(rows).where(and_(*(it == bindparam(f"at_{it.name}") for it in key)))
    while page := connection.execute(query).all():
        changes = [
            {"words": folded, **{f"at_{name}": value for name, value in zip(key_names, at, strict=True)}}
            for words, *at in page
            if (folded := plain(words)) != words
        ]
        if changes:
            connection.execute(change, changes)
        query = first.where(tuple_(*key) > tuple(page[-1][1:]))
