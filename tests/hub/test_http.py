import asyncio
import json
import time

from tests.harness.client import View
from tests.harness.processes import until
from tests.harness.sse import event_stream
from tests.harness.stack import token


async def test_server_sent_events_resume_by_last_event_id(hub, other_hub, user, board):
    view = View()
    async with event_stream(hub.url, token(user), view) as (lines, _):
        await until(lambda: view.epoch)
        run = await hub.submit(user, "play", ["One\n\n", ["gate", "go"], "two."])
        await view.sees(run, lambda it: it["text"])
    last = [line[4:] for line in lines if line.startswith("id: ")][-1]
    assert last == f"{view.epoch}:{view.seq}"
    board.open("go")
    await hub.ended(user, run)
    async with event_stream(other_hub.url, token(user), view, **{"Last-Event-ID": last}):
        assert (await view.ended(run))["text"] == "One\n\ntwo."
    assert len(view.snapshots) == 1
    async with event_stream(hub.url, token(user), view, **{"Last-Event-ID": "nonsense"}):
        await until(lambda: len(view.snapshots) == 2)


async def test_an_event_stream_ends_with_its_token(hub, user):
    async with event_stream(hub.url, token(user, exp=int(time.time()) + 3), View()) as (_, reader):
        await asyncio.wait_for(reader, 30)


async def test_a_long_poll_gives_the_run_as_it_stands_or_as_it_ends(hub, user, board):
    run = await hub.submit(user, "play", [["gate", "go"], "Done."])
    assert (await hub.run(user, run, wait=0.1))["ended_at"] is None
    polling = asyncio.create_task(hub.run(user, run, wait=100))
    board.open("go")
    assert (await asyncio.wait_for(polling, 30))["text"] == "Done."


async def test_sessions_and_runs_page_back_without_gaps(hub, user):
    await asyncio.gather(*(hub.submit(user, "echo", f"Topic {n}", session=f"s/{n}") for n in range(25)))
    listed, cursor = [], ""
    while cursor is not None:
        page = (await hub.http("GET", f"/v1/sessions?limit=4&before={cursor.replace('%', '%25')}", user)).json
        listed, cursor = listed + page["sessions"], page["next"]
    assert sorted((it["session"], it["title"]) for it in listed) == sorted(
        (f"s/{n}", f"Topic {n}") for n in range(25)
    )

    unended = await hub.submit(user, "play", [["ask", "Well?", {}]])
    runs = [await hub.submit(user, "echo", str(n)) for n in range(5)]
    await hub.ended(user, runs[-1])
    latest = (await hub.http("GET", "/v1/sessions/s?limit=2", user)).json
    assert ([it["id"] for it in latest["runs"]], latest["has_more"]) == ([unended, *runs[3:]], True)
    earlier = (await hub.http("GET", f"/v1/sessions/s?before={runs[3]}", user)).json
    assert ([it["id"] for it in earlier["runs"]], earlier["has_more"]) == ([unended, *runs[:3]], False)
    await hub.http("DELETE", "/v1/user", user, backend=True)


def everything(redis, keys):
    """The keys' names and all that they hold, as text."""
    reads = {"string": ["GET"], "hash": ["HGETALL"], "set": ["SMEMBERS"], "list": ["LRANGE", 0, -1]}
    reads |= {"zset": ["ZRANGE", 0, -1], "stream": ["XRANGE", "-", "+"]}
    found = []
    for key in keys:
        for server in redis.primaries:
            if (kind := server.ask("TYPE", key)) in reads:
                found.append(f"{key} {server.ask(reads[kind][0], key, *reads[kind][1:])}")
    return found


async def test_erasing_leaves_nothing_and_a_run_in_flight_cannot_bring_it_back(stack, user, board):
    hub, _ = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    await hub.http("PUT", "/v1/contacts", user, {"email": "a@example.com"}, backend=True)
    await hub.http("PUT", "/v1/preferences", user, {"milestones": True})
    async with hub.client(user) as client:
        view = await client.subscribe("private")
        runs = [await client.submit("play", [["save", "k", 1], "Done."], session="private", key="k")]
        saving = [["count", 0, 10, 0.01], ["save", "k", 2], ["milestone", "m"]] * 100
        runs += [await client.submit("play", saving, session="private") for _ in range(2)]
        runs += [await client.submit("play", [["ask", "Well?", {}]], session="second")]
        await view.sees(runs[1], lambda it: it["milestones"])
        assert (await hub.http("DELETE", "/v1/sessions/private", user)).status == 200
        await until(lambda: len(view.snapshots) == 2)
        assert (view.runs, view.seq) == ({}, 0)
        assert view.snapshots[0]["epoch"] != view.epoch

    def traces(*names):
        lines = everything(stack.redis, stack.keys()) + stack.dump().splitlines()
        return [line for line in lines if any(name in line for name in names)]

    await until(lambda: len(board.notes("halts")) == 2 and len(board.notes("ends")) == 3)
    await until(lambda: not traces("private", *runs[:3]), "on_end to be done with them")
    assert traces(runs[3])
    await hub.http("DELETE", "/v1/user", user, backend=True)
    await until(lambda: len(board.notes("halts")) == 3 and len(board.notes("ends")) == 4)
    await until(lambda: not traces(user, "a@example.com", "Well?", *runs), "on_end to be done with it")
    [(name, record)] = stack.sql("SELECT name, record FROM afterword_user")
    assert (name, {field for field, value in json.loads(record).items() if value}) == (
        None,
        {"key", "erased_at"},
    )
