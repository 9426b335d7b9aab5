"""Redis can be lost at any moment, in any way, and nothing goes with it."""

import asyncio
import copy
from contextlib import asynccontextmanager

import pytest

from tests.harness.agents import tokens
from tests.harness.processes import until


@asynccontextmanager
async def flushed(server):
    server.client.flushall()
    yield


@asynccontextmanager
async def restored(server):
    server.kill()
    server.start()
    yield


@asynccontextmanager
async def killed(server):
    server.kill()
    yield
    (server.folder / "dump.rdb").unlink(missing_ok=True)
    server.start()


@asynccontextmanager
async def frozen(server):
    server.freeze()
    yield
    server.thaw()


@asynccontextmanager
async def full(server):
    server.client.config_set("maxmemory", 1)
    yield
    server.client.config_set("maxmemory", 0)


@asynccontextmanager
async def evicting(server):
    server.client.config_set("maxmemory-policy", "allkeys-random")
    async with full(server):
        yield


def without(pattern):
    @asynccontextmanager
    async def evicted(server):
        server.client.delete(*server.client.keys(pattern))
        yield

    return pytest.param(evicted, id=f"evicted {pattern}")


@pytest.mark.parametrize(
    "fault", [flushed, restored, killed, frozen, full, evicting, *map(without, ("*:head", "*:log", "*:mark"))]
)
async def test_an_answer_goes_on_in_the_same_attempt_with_its_exact_text(server, own_hub, user, board, fault):
    steps = [["count", 0, 20, 0.01], ["gate", "saved"], ["count", 20, 60, 0.01], ["order", "tea"]]
    steps += [["count", 60, 80, 0.01], ["gate", "back"], ["count", 80, 100, 0.01]]
    async with own_hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("once", steps)
        await view.sees(run, lambda it: it["text"] == tokens(0, 20))
        server.client.save()
        board.open("saved")
        await view.sees(run, lambda it: "25" in it["text"])
        async with fault(server):
            await view.sees(run, lambda it: it["text"] == tokens(0, 80))
            beside = await own_hub.ended(user, await client.submit("echo", "Beside.", session="other"))
        await until(own_hub.has_redis)
        board.open("back")
        ended = await view.ended(run)
    assert (ended["state"], ended["attempt"], ended["text"]) == ("completed", 1, tokens(0, 100))
    assert (beside["text"], board.notes("orders")) == ("Beside.", ["tea"])
    assert await own_hub.run(user, run) == ended


async def test_a_cursor_is_never_continued_by_another_history(server, own_hub, user):
    async with own_hub.client(user) as client:
        view = await client.subscribe()
        await view.ended(await client.submit("echo", "First."))
        server.client.save()
        await view.ended(await client.submit("echo", "Second."))
    async with restored(server):
        await until(own_hub.has_redis)
        for text in ("Third.", "Fourth."):  # a log that went on from the snapshot would pass the cursor
            last = (await own_hub.ended(user, await own_hub.submit(user, "echo", text)))["id"]
    async with own_hub.client(user) as client:
        await client.subscribe(view=view)
        await view.ended(last)
    assert [run["text"] for run in view.runs.values()] == ["First.", "Second.", "Third.", "Fourth."]
    assert len({snapshot["epoch"] for snapshot in view.snapshots}) == 2


async def test_an_old_snapshot_brings_back_nothing_that_was_erased_or_finished(server, own_hub, user, board):
    async with own_hub.client(user) as client:
        view = await client.subscribe()
        before = copy.deepcopy(view)
        await view.ended(await client.submit("echo", "A secret."))
    paid = await own_hub.submit(user, "play", [["gate", "go"], ["order", "tea"], "Paid."], session="other")
    await until(lambda: board.notes("starts"))
    server.client.save()
    board.open("go")
    ended = await own_hub.ended(user, paid)
    assert (await own_hub.http("DELETE", "/v1/sessions/s", user)).status == 200
    async with restored(server):
        await until(own_hub.has_redis)
    async with own_hub.client(user) as client:
        await client.subscribe(view=before)
        await until(lambda: len(before.snapshots) == 2, "a snapshot")
        assert (await client.subscribe("other")).runs == {paid: ended}
    assert "A secret." not in str(client.frames)
    assert (await own_hub.http("GET", "/v1/sessions/s", user)).json["runs"] == []
    assert (len(board.notes("starts")), board.notes("orders")) == (1, ["tea"])


async def test_while_redis_is_down_questions_are_answered_and_stopped(server, own_hub, user, board):
    async with killed(server), own_hub.client(user) as client:
        await until(lambda: own_hub.has_redis(False))
        view = await client.subscribe()
        run = await client.submit("play", ["Sure? ", ["ask", "Sure?", {}]])
        question = (await view.sees(run, lambda it: it["question"]))["question"]["question"]
        await client.ok("answer", run=run, question=question, value="Yes.")
        assert (await view.ended(run))["text"] == (await own_hub.run(user, run))["text"] == "Sure? Yes."

        run = await client.submit("play", ["A draft.", ["gate", "never"]])
        await view.sees(run, lambda it: it["text"])
        await client.ok("cancel", run=run)
        stopped = await view.ended(run)
        await until(lambda: len(board.notes("halts")) == 2)
    assert (stopped["state"], stopped["text"]) == ("canceled", "A draft.")


async def test_a_stop_keeps_words_that_only_the_lost_log_had(server, own_hub, user):
    async with own_hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", ["Not saved yet.", ["gate", "never"]])
        await view.sees(run, lambda it: it["text"])
        async with killed(server):
            await client.ok("cancel", run=run)
            assert (await view.ended(run))["text"] == "Not saved yet."


async def test_nobody_counts_as_having_left_while_redis_is_away(own, server, own_hub, user, board):
    async with own_hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("attached", ["Still here.", ["gate", "never"]])
        await until(lambda: own.sql("SELECT 1 FROM afterword_run WHERE watched = 1"))
        async with killed(server):
            await asyncio.sleep(4)
        await until(own_hub.has_redis)
        assert (await own_hub.run(user, run, wait=3))["state"] == "running"
        assert view.runs[run]["attempt"] == 1

    await until(lambda: board.notes("halts"), "the real leaving to count")
    assert (await own_hub.ended(user, run))["cause"] == "disconnected"


async def test_a_deploy_goes_through_while_redis_is_away(own, server, user, board):
    leaving = own.worker(drain_timeout=0)
    async with killed(server):
        hub, _ = own.hub(wait=False), own.notifier(wait=False)
        own.ready()
        run = await hub.submit(user, "once", ["Whole", ["on_attempt", 1, ["gate", "never"]], " answer."])
        await until(lambda: board.notes("starts"))
        leaving.terminate()
        assert await leaving.exited() == 0
        own.worker()
        assert (await hub.ended(user, run))["text"] == "Whole answer."
    await until(hub.has_redis)


async def test_keys_expire_so_that_memory_follows_what_is_live(own, server, user):
    own.settings["log_retention"] = 1
    hub, _ = own.hub(wait=False), own.worker(wait=False)
    own.ready()
    for session in "abc":
        await hub.ended(user, await hub.submit(user, "play", [["flood", 100, 1000]], session=session))
    live = await hub.submit(user, "play", ["Live.", ["gate", "never"]])
    async with hub.client(user) as client:
        await (await client.subscribe()).sees(live, lambda it: it["text"])

    await until(lambda: len(server.client.keys("*:log")) == 1, "the ended runs' logs to expire")
    assert sum(server.client.memory_usage(key) or 0 for key in own.keys()) < 20_000
    assert [key.rpartition(":")[2] for key in own.keys() if server.client.ttl(key) == -1] == ["mark"]
