"""A real run and a real file, for `doctor`. Hosts restrict databases and Redis in ways that nothing else shows."""

import secrets
from contextlib import aclosing, suppress

from afterword.core.config import Config
from afterword.core.errors import Refused, SetupError
from afterword.core.runs.submission import Submission
from afterword.core.wire.jobs import JobBatch, Text
from afterword.db.opening import database_of
from afterword.live.checks import Finding
from afterword.store import runs
from afterword.store.erasure import erase_without_trace
from afterword.store.reading import read_snapshot
from afterword.store.store import Store

_TEXT = "Say ah."


async def require_database(config: Config) -> None:
    """A role waits for a database that is down. Someone at a terminal wants to be told."""
    async with aclosing(database := database_of(config)):
        try:
            await database.fetch("SELECT 1")
        except Refused:
            raise SetupError(
                f"The database of AFTERWORD_DATABASE_URL can't be used: {database.trouble}"
            ) from None


async def try_run(store: Store) -> Finding:
    user, step = f"doctor-{secrets.token_hex(8)}", "submitted"
    try:
        accepted = await runs.submit(store, Submission(user=user, session=user, agent="doctor"), is_job=True)
        step = "written to"
        await runs.write_batch(
            store, accepted.run, user, JobBatch(batch=1, events=[Text(type="draft.delta", text=_TEXT)])
        )
        step = "read"
        snapshot = await read_snapshot(store, user, user)
        step = "erased"
        await erase_without_trace(store, user, user)
    except Refused as refusal:
        return Finding(
            "error", f"A trial run could not be {step}: {store.database.trouble or refusal.message}"
        )
    if [run["text"] for run in snapshot["runs"]] != [_TEXT]:
        return Finding("error", "A trial run was not stored as it was written.")
    if not snapshot["seq"]:
        return Finding("error", "A trial run was stored, but Redis did not take its events.")
    return Finding(
        "ok", f"A trial run was stored in {store.database.kind}, passed through Redis, and erased."
    )


async def try_files(store: Store) -> Finding:
    if (blobs := store.blobs) is None:
        return Finding("ok", "No file store: uploads are refused until AFTERWORD_FILES_URL is set.")
    path = f"files/doctor-{secrets.token_hex(8)}"
    with suppress(Refused):
        await blobs.put(path, _TEXT.encode())
        is_intact = await blobs.get(path) == _TEXT.encode()
        await blobs.delete(path)
        if is_intact:
            return Finding("ok", "The file store takes, gives back and deletes a file.")
    return Finding(
        "error", f"The file store of AFTERWORD_FILES_URL fails: {blobs.trouble or 'it changed a file'}"
    )
