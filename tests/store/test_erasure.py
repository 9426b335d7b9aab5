"""What is erased is gone from Redis, the database, search and the file store."""

import asyncio
from pathlib import Path

from afterword.archive.writes import Changes
from afterword.store.archiving import incoming
from afterword.store.archiving.outgoing import archive_user_now
from afterword.store.redis.store import open_store
from afterword.store.sessions import changes
from afterword.store.sessions.erasure import erase_session, erase_user
from afterword.store.sessions.log import read_snapshot
from tests.store.deployment import deployment
from tests.harness.processes import until

PAST = [changes.PastRun(str(n), "echo", "question", "answer", 1_700_000_000 + n) for n in range(3)]


async def test_erasing_a_cold_and_a_live_conversation_leaves_the_third(archived, user):
    cold, kept = [await archived.ask(user, f"walrus{user}{name}", "recall", session=name) for name in "ab"]
    await archived.gone_cold(user)
    await archived.ask(user, "walrus", "researcher", session="c")
    live = await archived.api.submit(user, "wait", "never", session="c")
    assert [key for key in archived.keys_of(user) if key.endswith(":cache")]

    for name in "ac":
        await archived.put(user, f"/v1/sessions/{name}", None, "DELETE")
    assert not [key for key in archived.keys_of(user) if ":cache" in key]
    assert await archived.rows_of(user) == {
        "afterword_sessions": 1,
        "afterword_runs": 1,
        "afterword_saved": 1,
    }
    assert [it["session"] for it in (await archived.get(user, "/v1/sessions?q=walrus"))["sessions"]] == ["b"]
    inbox = await archived.get(user, "/v1/inbox")
    assert (inbox["unread"], [item["run"] for item in inbox["items"]]) == (1, [kept["id"]])
    for run in (cold["id"], live):
        assert (await archived.api.http("GET", f"/v1/runs/{run}", user)).code == "not_found"
    if (url := archived.settings["database_url"]).startswith("sqlite"):
        on_disk = b"".join(it.read_bytes() for it in Path(url.removeprefix("sqlite:///")).parent.iterdir())
        assert (f"walrus{user}a".encode() in on_disk, f"walrus{user}b".encode() in on_disk) == (False, True)

    assert (await archived.ask(user, "anew", "recall", session="a"))["data"] == {"turns": 1, "history": []}
    await archived.gone_cold(user, cold["id"], live)


async def test_erasing_a_user(archived, user):
    await archived.put(user, "/v1/contacts", {"email": "ada@example.com"}, backend=True)
    await archived.ask(user, "cold", "recall", session="a")
    neighbour = await archived.ask(f"{user}2", "stays")
    await archived.gone_cold(user)
    live = await archived.api.submit(user, "wait", "never", session="b")

    await archived.put(user, "/v1/user", None, "DELETE", backend=True)
    assert (archived.keys_of(user, live), await archived.rows_of(user)) == ([], {})
    assert await archived.get(user, "/v1/contacts") == {}
    assert [line["type"] for line in await archived.export(user)] == ["user"]
    assert await archived.api.run(f"{user}2", neighbour["id"]) == neighbour


async def test_an_erasure_wins_against_a_write_in_flight(redis, folder, new_database, user, monkeypatch):
    has_read, may_write, store_rows = asyncio.Event(), asyncio.Event(), Changes.store

    async def store_late(self, connection):
        has_read.set()
        await may_write.wait()
        await store_rows(self, connection)

    monkeypatch.setattr(Changes, "store", store_late)
    with deployment(redis, folder, start=False, database_url=new_database()) as stack:
        async with open_store(stack.config()) as one, open_store(stack.config()) as other:
            await changes.import_runs(one, user, "s", PAST)
            writing = asyncio.create_task(archive_user_now(one, one.database, user))
            await has_read.wait()
            erasing = asyncio.create_task(erase_session(other, user, "s"))
            await until(lambda: not [key for key in stack.keys() if ":r:" in key])
            may_write.set()
            await asyncio.gather(writing, erasing)
            assert await stack.rows_of(user) == {}


async def test_an_erasure_wins_against_a_return_in_flight(archived, user, monkeypatch):
    ids = (await archived.bring_in(user, "s", [("q", "a")] * 3))["runs"]
    await archived.gone_cold(user)
    has_read, may_write, send = asyncio.Event(), asyncio.Event(), incoming._Return._send

    async def send_late(self, **page):
        has_read.set()
        await may_write.wait()
        await send(self, **page)

    monkeypatch.setattr(incoming._Return, "_send", send_late)
    async with open_store(archived.config()) as store:
        reading = asyncio.create_task(read_snapshot(store, user, "s"))
        await has_read.wait()
        await erase_user(store, user)
        may_write.set()
        assert (await reading)["runs"] == []
    await archived.gone_cold(user, *ids)
    assert await archived.rows_of(user) == {}


async def test_erasure_copes_with_evicted_keys(plain, user):
    ids = []
    for session in "abcd":
        ids += (await plain.bring_in(user, session, [("q", "a")] * 3))["runs"]
    ids.append((await plain.ask(user, "hello", session="d"))["id"])
    neighbour = await plain.ask(f"{user}2", "stays")
    evicted = (f"{user}:s:a:runs", f"{user}:sessions", f"{user}:s:b", ids[7], ids[-1])
    for key in [key for key in plain.keys_of(user, *ids) if key.endswith(evicted)]:
        for server in plain.redis.primaries:
            server.ask("DEL", key)
    assert len((await plain.get(user, "/v1/sessions/c"))["runs"]) >= 2

    await plain.put(user, "/v1/user", None, "DELETE", backend=True)
    assert plain.keys_of(user, *ids) == []
    assert await plain.api.run(f"{user}2", neighbour["id"]) == neighbour
