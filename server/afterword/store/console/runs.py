"""Any user's runs."""

import re
from dataclasses import dataclass
from typing import Any, cast

from typing_extensions import TypedDict

from afterword.core.accounts import account, split
from afterword.core.errors import Refused
from afterword.core.rules.change import no_such_run
from afterword.core.rules.diagnosis import kind_of_wait
from afterword.core.rules.draft import TimedCall
from afterword.core.rules.records import Pause, Run
from afterword.core.runs.raised import Raised
from afterword.core.runs.run import Cause, Milestone, State
from afterword.db.tables import storable
from afterword.store.changes.rows import load_run, load_user
from afterword.store.reading import read_stored
from afterword.store.sessions import containing
from afterword.store.settings import list_agents
from afterword.store.store import Store

_UNENDED = ("live", "queued", "running", "waiting")
_CURSOR = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,9})?)(?:_(r_[0-9a-f]+))?")


class RunEntry(TypedDict):
    run: str
    user: str
    tenant: str | None
    session: str
    agent: str
    state: State
    cause: Cause | None
    canceled_by: str | None
    exception: Raised | None
    attempt: int
    input_tokens: int | None
    output_tokens: int | None
    pauses: list[Pause]
    created_at: float
    started_at: float | None
    first_text_at: float | None
    detached_at: float | None
    deadline_at: float | None
    ended_at: float | None


class RunIndex(TypedDict):
    live_count: int
    live: list[RunEntry]
    recent: list[RunEntry]
    oldest_live: RunEntry | None


class FoundRuns(TypedDict):
    runs: list[RunEntry]
    next: str | None


class ExplainedCall(TimedCall):
    exception: Raised | None


class Timeline(TypedDict):
    tools: list[ExplainedCall]
    milestones: list[Milestone]


@dataclass(frozen=True)
class Wanted:
    user: str | None
    agent: str | None
    state: str | None
    tenant: str | None
    q: str | None
    """Part of a user's name, in any case. In double quotes, the whole of it."""


async def list_runs(store: Store, limit: int) -> RunIndex:
    """The `limit` newest unended runs, and as many ended ones. The lists are not of one instant."""
    live = await _entries(store, "unended_since IS NOT NULL ORDER BY unended_since DESC LIMIT $1", limit)
    oldest = await _entries(store, "unended_since IS NOT NULL ORDER BY unended_since LIMIT 1")
    recent = await _entries(store, "ended_at IS NOT NULL ORDER BY ended_at DESC LIMIT $1", limit)
    [(count,)] = await store.database.fetch(
        "SELECT count(*) FROM afterword_run WHERE unended_since IS NOT NULL"
    )
    ended = {entry["run"] for entry in recent}
    live = [entry for entry in live if entry["run"] not in ended]
    return {"live_count": count, "live": live, "recent": recent, "oldest_live": oldest[0] if oldest else None}


async def find_runs(store: Store, wanted: Wanted, before: str | None, limit: int) -> FoundRuns:
    """Newest first. `before` is a time, or a page's `next`."""
    if not (cursor := _CURSOR.fullmatch(before or "9" * 12)):
        raise Refused(
            "bad_request", "before: must be a time in Unix seconds, or the `next` of the previous page"
        )
    of_users = "user_key IN (SELECT key FROM afterword_user WHERE {})"
    conditions = {
        "user_key = ?": wanted.user and store.user_key(account(wanted.user, wanted.tenant)),
        "agent = ?": wanted.agent and storable(wanted.agent),
        "state = ?": None if wanted.state == "live" else wanted.state,
        of_users.format("tenant = ?"): wanted.tenant and storable(wanted.tenant),
        of_users.format("words LIKE ? ESCAPE '\\'"): _name_pattern(wanted.q or ""),
    }
    given = {sql: value for sql, value in conditions.items() if value}
    at = "unended_since" if wanted.state in _UNENDED else "created_at"
    runs = await _entries(
        store,
        "".join(f"{sql.replace('?', f'${4 + n}')} AND " for n, sql in enumerate(given))
        + f"{at} <= $1 AND ({at}, id) < ($1, $2) ORDER BY {at} DESC, id DESC LIMIT $3",
        *(float(cursor[1]), cursor[2] or "", limit + 1, *given.values()),
    )
    last = runs[limit - 1] if len(runs) > limit else None
    return {"runs": runs[:limit], "next": last and f"{last['created_at']!r}_{last['run']}"}


async def read_entry(store: Store, run: str) -> RunEntry:
    for entry in await _entries(store, "id = $1", storable(run)):
        return entry
    raise no_such_run()


async def read_timeline(store: Store, run: str) -> Timeline:
    stored = await read_stored(store, run)
    draft, raised = stored.draft(), stored.run.call_exceptions
    tools: list[ExplainedCall] = [
        # A durable run makes a call again under the same id.
        {**call, "exception": None if call["state"] in ("ok", "running") else raised.get(call["call"])}
        for call in draft.calls
    ]
    return {"tools": tools, "milestones": draft.run["milestones"] if draft.run else []}


async def queue_depths(store: Store) -> dict[str, int]:
    """By agent, the runs that wait for a worker."""
    sql = "SELECT agent, count(*) FROM afterword_run WHERE ready_at IS NOT NULL GROUP BY agent"
    waiting = dict(await store.database.fetch(sql))
    return {spec.name: waiting.get(storable(spec.name), 0) for spec in await list_agents(store)}


def _name_pattern(typed: str) -> str | None:
    words = storable(typed.strip().casefold())
    if whole := re.fullmatch(r'"(.+)"', words):
        return containing(whole[1])[1:-1]
    return containing(words) if words else None


async def _entries(store: Store, where: str, *arguments: Any) -> list[RunEntry]:
    found = await store.database.fetch(
        "SELECT record, (SELECT record FROM afterword_user WHERE key = user_key) FROM afterword_run "
        f"WHERE conversation IS NOT NULL AND {where}",
        *arguments,
    )
    return [_entry(load_run(run), load_user(user).name or "") for run, user in found]


def _entry(run: Run, owner: str) -> RunEntry:
    (user, tenant), pauses = split(owner), list(run.pauses)
    pauses += [{**it, "ended_at": it["ended_at"] or run.orphaned_at or run.ended_at} for it in run.outages]
    if run.orphaned_at:
        pauses.append({"kind": "no_worker", "began_at": run.orphaned_at, "ended_at": run.ended_at})
    if run.question:
        pauses.append(
            {"kind": kind_of_wait(run.question), "began_at": run.question["asked_at"], "ended_at": None}
        )
    own = {"run": run.id, "user": user, "tenant": tenant, "pauses": pauses}
    own |= {name: cast(Any, run.usage.get(name)) for name in ("input_tokens", "output_tokens")}
    return cast(
        RunEntry,
        {name: own[name] if name in own else getattr(run, name) for name in RunEntry.__annotations__},
    )
