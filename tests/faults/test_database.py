"""The database is away for longer than a lease."""

import asyncio
from contextlib import ExitStack, asynccontextmanager

import pytest

from tests.harness.agents import tokens
from tests.harness.databases import new_database
from tests.harness.postgres import Postgres
from tests.harness.processes import locked, until
from tests.harness.stack import Stack, token

LEASE = 3


@pytest.fixture(scope="module")
def postgres(folder):
    with Postgres(folder) as server:
        yield server


@pytest.fixture
def stack(request, redis, folder):
    """`async with stack.outage()`: PostgreSQL is killed or frozen, or SQLite is locked."""

    @asynccontextmanager
    async def outage():
        with ExitStack() as undo:
            if request.param == "locked":
                undo.enter_context(locked(url))
            elif request.param == "frozen":
                postgres.freeze()
                undo.callback(postgres.thaw)
            else:
                postgres.kill()
                undo.callback(postgres.start)
            yield

    postgres = None if request.param == "locked" else request.getfixturevalue("postgres")
    url = postgres.new_database() if postgres else new_database(folder, "sqlite")
    with Stack(redis, folder, database_url=url, lease=LEASE, database_timeout=2) as stack:
        stack.outage = outage
        yield stack


@pytest.mark.parametrize("stack", ["killed", "frozen", "locked"], indirect=True)
async def test_text_goes_on_and_whatever_must_be_stored_waits(stack, user, board):
    hub, _, _ = stack.hub(wait=False), stack.worker(wait=False), stack.worker(wait=False)
    stack.ready()
    start = ["Before. ", ["gate", "down"]]
    stories = {
        "talks": [*start, ["count", 0, 200, 0.02], ["gate", "up"]],
        "ends": [*start, "Done."],
        "writes": [*start, ["order", "tea"], "Paid."],
    }
    async with hub.client(user) as client:
        views = {name: await client.subscribe(name) for name in stories}
        runs = {name: await client.submit("once", steps, session=name) for name, steps in stories.items()}
        for name, run in runs.items():
            await views[name].sees(run, lambda it: it["text"])

        async with stack.outage():
            board.open("down")
            refusal = (await client.request("submit", session="s", agent="echo", input="New.", key="k"))[
                "error"
            ]
            assert (refusal["code"], refusal["retry"]) == ("unavailable", True)
            await views["talks"].sees(runs["talks"], lambda it: it["text"] == "Before. " + tokens(0, 200))
            assert (await views["ends"].sees(runs["ends"], lambda it: "Done." in it["text"]))[
                "ended_at"
            ] is None
            assert board.notes("orders") == []

        assert (await hub.ended(user, await client.submit("echo", "New.", key="k")))["text"] == "New."
        await hub.run(user, runs["talks"], wait=1.5 * LEASE)  # by now the hub judges again
        board.open("up")
        ended = [await views[name].ended(run) for name, run in runs.items()]
    assert [it["text"] for it in ended] == [f"Before. {rest}" for rest in (tokens(0, 200), "Done.", "Paid.")]
    assert {(it["state"], it["attempt"]) for it in ended} == {("completed", 1)}
    assert ended == [await hub.run(user, run) for run in runs.values()]
    assert board.notes("orders") == ["tea"]
    assert not [it.log for it in stack.processes if "Traceback" in it.log or not it.alive]


@pytest.mark.parametrize("stack", ["killed"], indirect=True)
async def test_a_worker_that_is_the_last_to_get_through_again_keeps_its_runs(stack, user, board):
    hub, worker = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    run = await hub.submit(user, "once", [["gate", "go"], "Done."])
    await until(lambda: board.notes("starts"))
    async with stack.outage():
        worker.freeze()
        await asyncio.sleep(1.5 * LEASE)
    await until(lambda: "the database is back" in hub.log)
    await asyncio.sleep(LEASE / 3)
    worker.thaw()
    board.open("go")
    ended = await hub.ended(user, run)
    assert (ended["state"], ended["attempt"]) == ("completed", 1)


@pytest.mark.parametrize("stack", ["killed"], indirect=True)
async def test_a_client_resumes_by_its_cursor_and_a_new_process_waits(stack, user, board):
    hub, _ = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", ["Before, ", ["gate", "go"], "after."])
        await view.sees(run, lambda it: it["text"])
    async with stack.outage(), hub.client(user) as client:
        board.open("go")
        late = stack.hub(wait=False)
        await client.subscribe(view=view)
        await view.sees(run, lambda it: it["text"] == "Before, after.")
        assert (await hub.http("GET", "/readyz")).status == 503
        await until(lambda: "waiting for the database" in late.log)
    await until(late.is_ready)
    assert (await late.ended(user, run))["text"] == "Before, after."


@pytest.mark.parametrize("stack", ["frozen"], indirect=True)
async def test_a_request_that_crosses_the_hubs_goodbye_is_sent_elsewhere_too(stack, user):
    hub, _ = stack.hub(wait=False, database_timeout=30), stack.worker(wait=False)
    stack.ready()
    run = await hub.submit(user, "play", [["gate", "never"]])
    async with hub.client(user) as client, stack.outage():
        reader, writer = await asyncio.open_connection("127.0.0.1", hub.port)
        headers = f"Host: hub\r\nAuthorization: Bearer {token(user)}"
        writer.write(f"GET /v1/runs/{run}?wait=30 HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        assert (await hub.http("GET", "/healthz")).status == 200  # by now it has the earlier request
        hub.terminate()
        assert await client.closed() == 4000
    assert b"This hub is restarting" in await reader.read()
    writer.close()
