"""Schedules, on a clock that the test moves."""

import asyncio
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from afterword.core.accounts import account
from afterword.core.rules import accepting, schedules
from afterword.core.rules.records import Schedule
from afterword.core.runs.agent import AgentSpec, Budget
from afterword.core.runs.submission import Submission
from afterword.core.wire.requests import ScheduleBody
from afterword.store import backlog
from afterword.store.clock import fire_timers
from afterword.store.opening import open_store
from afterword.store.schedules import Ticks
from afterword.store.schedules import put as put_schedule
from afterword.store.settings import register
from tests.harness.clocked import set_time
from tests.harness.processes import until
from tests.rules.driver import Driver

HOUR = 3600
HOURLY = {"agent": "play", "input": ["Sales are up."], "cron": "0 * * * *"}


async def put(hub, user, name="report", backend=False, **changes):
    return await hub.http("PUT", f"/v1/schedules/{name}", user, HOURLY | changes, backend=backend)


async def listed(hub, user):
    return (await hub.http("GET", "/v1/schedules", user)).json["schedules"]


async def tick(hub, user, late_by=0):
    """Three more hubs try it too. Gives the schedule afterwards, or None if it is over."""
    [before] = await listed(hub, user)
    set_time(hub.store, before["next_at"] + late_by)
    await asyncio.gather(*(Ticks(hub.store).fire() for _ in range(3)))
    return next(iter(await listed(hub, user)), None)


async def runs_of(hub, user, session="s"):
    return (await hub.http("GET", f"/v1/sessions/{session}", user)).json["runs"]


@pytest.mark.parametrize(
    ("day", "cron", "expected"),
    [
        ("2030-03-09T12:00", "30 2 * * *", ["03-10T03:00-04:00", "03-11T02:30-04:00"]),
        ("2030-11-02T12:00", "30 1 * * *", ["11-03T01:30-04:00", "11-04T01:30-05:00"]),
        ("2030-01-01T00:00", "0 9 * * MON", ["01-07T09:00-05:00", "01-14T09:00-05:00"]),
    ],
)
@pytest.mark.parametrize("late_by", [0, 2400])
def test_an_hour_that_a_clock_change_skips_or_repeats_gives_one_run(day, cron, expected, late_by):
    zone, chat, times = ZoneInfo("America/New_York"), Driver(), []
    schedule = Schedule(user="u", tenant=None, name="n", agent="a", cron=cron, timezone=zone.key)
    chat.now = datetime.fromisoformat(day).replace(tzinfo=zone).timestamp()
    for _ in expected:
        with chat.change() as change:
            schedules.plan_next(change, schedule)
        times.append(datetime.fromtimestamp(schedule.next_at, zone).isoformat(timespec="minutes")[5:])
        chat.now = schedule.next_at + late_by
    assert times == expected


async def test_a_tick_runs_once_with_its_context_and_one_makes_up_for_an_outage(clocked, user):
    shows = [["show", "context", "claims", "via"]]
    await clocked.http("PUT", "/v1/preferences", user, {"timezone": "Asia/Kolkata"})
    made = (await put(clocked, user, backend=True, session="s", input=shows, context={"plan": "pro"})).json
    assert (made["timezone"], made["next_at"] % HOUR, made["words"]) == (
        "Asia/Kolkata",
        1800,
        "At the start of every hour",
    )
    assert "context" not in made
    await put(clocked, user, session="s", input=shows, cron="0 */1 * * *")
    for late_by in (0, 50 * HOUR):
        after = await tick(clocked, user, late_by)
        run = await clocked.reaches(user, after["last_run"], lambda it: it["ended_at"])
        assert 0 < after["next_at"] - clocked.store.now() <= HOUR
    assert run["data"]["shown"] == {"context": {"plan": "pro"}, "claims": {}, "via": "schedule"}
    assert [it["via"] for it in await runs_of(clocked, user)] == ["schedule"] * 2
    assert (await clocked.http("GET", "/v1/inbox", user)).json["unread"] == 2
    await put(clocked, user, session="s", input=[["show", "context"]])
    run = await clocked.reaches(user, (await tick(clocked, user))["last_run"], lambda it: it["ended_at"])
    assert run["data"]["shown"] == {"context": None}


async def test_a_tick_is_skipped_while_the_last_run_is_unended(clocked, user):
    await put(clocked, user, input=[["ask", "Send it?", {"timeout": 9 * HOUR}]])
    first = await tick(clocked, user)
    await clocked.reaches(user, first["last_run"], lambda it: it["question"])
    second = await tick(clocked, user)
    assert (second["last_run"], second["next_at"]) == (first["last_run"], first["next_at"] + HOUR)
    await clocked.http("POST", f"/v1/runs/{first['last_run']}/cancel", user)
    await tick(clocked, user)
    assert len((await clocked.http("GET", "/v1/sessions", user)).json["sessions"]) == 2


async def test_a_single_time_runs_and_is_gone(clocked, user):
    at = datetime.fromtimestamp(clocked.store.now() + 120, ZoneInfo("Asia/Tokyo"))
    made = await put(clocked, user, cron=None, session="s", at=at.isoformat()[:19], timezone="Asia/Tokyo")
    assert made.json["next_at"] == at.timestamp()
    assert await tick(clocked, user) is None
    assert len(await runs_of(clocked, user)) == 1


async def test_three_failures_in_a_row_pause_it_and_its_user_is_told_why(clocked, user):
    await put(clocked, user, input=[["fail", "The warehouse is closed."]])
    for _ in range(3):
        await clocked.reaches(user, (await tick(clocked, user))["last_run"], lambda it: it["ended_at"])
    [paused] = await listed(clocked, user)
    assert (paused["paused"], paused["next_at"], paused["paused_because"]) == (
        True,
        None,
        "The warehouse is closed.",
    )
    [told] = [it for it in (await clocked.http("GET", "/v1/inbox", user)).json["items"] if "notice" in it]
    assert "report" in told["title"] and "The warehouse is closed." in told["summary"]
    resumed = (await clocked.http("PUT", "/v1/schedules/report", user, {"paused": False})).json
    assert resumed["next_at"] > clocked.store.now() and resumed["input"] == paused["input"]


async def test_what_ends_a_schedule(hub, shared, user):
    for name in ("a", "b", "c"):
        await put(hub, user, name, session=name)
    await hub.submit(user, "echo", session="a")
    for session in ("a", "b"):
        await hub.http("DELETE", f"/v1/sessions/{session}", user)
    assert [it["name"] for it in await listed(hub, user)] == ["c"]
    await hub.http("POST", "/v1/user/revoke", user, backend=True)
    assert [(it["paused"], it["next_at"]) for it in await listed(hub, user)] == [(True, None)]
    everyone = (await hub.http("GET", "/v1/admin/schedules?limit=500", backend=True)).json["schedules"]
    assert [(it["name"], it["input"]) for it in everyone if it["user"] == user] == [("c", None)]
    await hub.http("DELETE", "/v1/user", user, backend=True)
    assert await listed(hub, user) == []


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"cron": "every day"}, "five fields"),
        ({"cron": "61 * * * *"}, "minute"),
        ({"cron": "0 0 30 2 *"}, "cron"),
        ({"cron": "*/5 * * * * *"}, "60 seconds apart"),
        ({"timezone": "../Paris"}, "time zone"),
        ({"at": 4e9}, "either"),
        ({"cron": None, "at": "2020-01-01T09:00"}, "has passed"),
        ({"cron": None, "at": "tomorrow"}, "must be a time"),
        ({"cron": None, "at": 1.9e12}, "milliseconds"),
        ({"agent": "nobody"}, "no agent named"),
        ({"context": 1}, "API key"),
        ({"input": "x" * 300_000}, "bytes at most"),
    ],
)
async def test_a_bad_schedule_is_refused_with_the_cause(hub, user, changes, said):
    assert said in (await put(hub, user, **changes)).json["error"]["message"]
    assert await listed(hub, user) == []


async def test_a_crowd_of_ticks_all_start_and_let_a_person_who_types_go_first(stack, board, user):
    hub = stack.hub(max_schedules=2)
    stack.worker("tests.teams.app:app", concurrency=2)
    wish = {"agent": "held", "input": [user, "go"], "cron": "0 9 * * *"}
    await asyncio.gather(*(hub.http("PUT", f"/v1/schedules/{n % 2}", f"u{n // 2}", wish) for n in range(90)))
    assert (await hub.http("PUT", "/v1/schedules/third", "u0", wish)).code == "too_large"
    first = await hub.submit(user, "held", [user, "first"])
    await until(lambda: board.notes("began"))
    stack.sql("UPDATE afterword_schedule SET due_at = 1")
    await until(
        lambda: stack.sql("SELECT count(*) FROM afterword_run")[0][0] > 20 and len(board.notes("began")) == 2
    )
    await hub.submit("typist", "held", [user, "go"])
    board.open("first")
    await hub.ended(user, first)
    await until(lambda: len(board.notes("began")) == 3)
    assert board.notes("began")[2][1] == "typist"
    assert stack.sql("SELECT count(*) FROM afterword_run")[0][0] < 50  # the others' deadlines have not begun
    board.open("go")
    await until(
        lambda: (
            stack.sql("SELECT state, count(*) FROM afterword_report GROUP BY state") == [("completed", 92)]
        )
    )


async def test_ticks_of_many_tenants_under_one_name_neither_flood_the_queue_nor_starve(stack, monkeypatch):
    monkeypatch.setattr(backlog, "_PAGE", 10)
    monkeypatch.setattr(backlog, "_NEWEST", 1)
    async with open_store(stack.config()) as store:
        await register(store, [AgentSpec(name="a", budget=Budget(deadline=5))], {})
        users = [account(f"u{n}", "big") for n in range(60)] + [account("u", f"t{n}") for n in range(30)]
        wish = ScheduleBody(agent="a", cron="0 9 * * *")
        [made, *_] = await asyncio.gather(
            *(put_schedule(store, it, "daily", wish, sets_context=False) for it in users)
        )
        set_time(store, made["next_at"])
        ticks = Ticks(store)
        for _ in range(3):
            await ticks.fire()
        queued = dict(stack.sql("SELECT tenant, count(*) FROM afterword_report GROUP BY tenant"))
        assert (sum(queued.values()), max(queued.values())) == (20, 1)
        set_time(store, made["next_at"] + 600)
        await fire_timers(store)
        assert stack.sql("SELECT DISTINCT state FROM afterword_report") == [("queued",)]


async def test_a_tick_cannot_run_itself_in_a_loop_or_undo_a_pause(clocked, user):
    store = clocked.store
    soon = ScheduleBody(agent="play", at=datetime.fromtimestamp(store.now() + 1, ZoneInfo("UTC")).isoformat())
    assert (await put_schedule(store, user, "n", soon, sets_context=True, by_tick=True))[
        "next_at"
    ] == store.now() + 60
    await clocked.http("PUT", "/v1/schedules/n", user, {"paused": True})
    assert (await put_schedule(store, user, "n", soon, sets_context=True, by_tick=True))["paused"]


def test_a_tick_interrupts_no_answer():
    chat, spec = Driver(), AgentSpec(name="a", if_busy="interrupt")
    live = chat.start(if_busy="interrupt")
    with chat.change() as change:
        tick = accepting.submit(
            change, "r_t", Submission(user="ada", session="s", agent="a", via="schedule"), spec, {}
        )
    assert (live.outcome, tick.place) == (None, "line")
