"""What is erased is gone from the database, Redis, search and the file store, and is still billed."""

import asyncio
import json
import sqlite3
from pathlib import Path

import pytest

from afterword.store import erasure
from afterword.store.opening import open_store
from tests.harness.processes import until
from tests.harness.webhooks import Receiver
from tests.store.deployment import deployment


@pytest.fixture(scope="module")
def billed(redis, folder, new_database):
    with (
        Receiver() as receiver,
        deployment(redis, folder, database_url=new_database(), **receiver.settings) as stack,
    ):
        stack.receiver = receiver
        yield stack


async def leave_traces(stack, user, word, session):
    """The word goes wherever a conversation can put one. Gives the runs, of which the last two have not ended."""
    file = await stack.put(user, f"/v1/files?name={word}", None, "POST", data=word.encode())
    runs = [
        (await stack.ask(user, word, agent, session=session, files=[file["file"]], key=word + agent))["id"]
        for agent in ("recall", "researcher", "prompter")
    ]
    await stack.put(user, f"/v1/runs/{runs[0]}/feedback", {"rating": 1, "comment": word})
    await stack.put(user, f"/v1/sessions/{session}", {"title": word}, "PATCH")
    runs += [await stack.api.submit(user, agent, word, session=session) for agent in ("interviewer", "echo")]
    await stack.reaches(user, runs[-2], "question")
    await stack.put(user, f"/v1/runs/{runs[-2]}/steer", {"input": word}, "POST")
    return runs


def places_with(stack, word):
    def in_redis(server):
        logs = server.client.scan_iter(f"{stack.prefix}:*", 1000, "stream")
        return word in str(
            [server.client.execute_command("XRANGE", it, "-", "+", NEVER_DECODE=1) for it in logs]
        )

    places = {
        "database": word in stack.dump(),
        "files": any(word.encode() in it for it in stack.stored_files()),
        "redis": any(map(in_redis, stack.redis.primaries)),
    }
    return {place for place, has_it in places.items() if has_it}


async def test_erasing_a_conversation_leaves_nothing_of_it_and_all_of_another(live, user):
    gone, kept = f"walrus{user}", f"narwhal{user}"
    async with live.api.client(user) as client:
        await client.subscribe("a")
        runs = await leave_traces(live, user, gone, "a")
    other = await live.ask(user, kept, "recall", session="b")
    assert places_with(live, gone) == {"database", "files", "redis"}

    url = live.settings["database_url"]
    if path := url.startswith("sqlite") and Path(url.removeprefix("sqlite:///")):
        (reader := sqlite3.connect(path)).execute("BEGIN").execute("SELECT * FROM afterword_user").fetchall()
        asyncio.get_running_loop().call_later(0.5, reader.close)
    await live.put(user, "/v1/sessions/a", None, "DELETE")
    assert places_with(live, gone) == set()
    if path:
        on_disk = b"".join(it.read_bytes() for it in path.parent.glob(f"{path.name}*"))
        assert (gone.encode() in on_disk, kept.encode() in on_disk) == (False, True)
    inbox = await live.get(user, "/v1/inbox")
    assert (inbox["unread"], [it["run"] for it in inbox["items"]], inbox["questions"]) == (
        1,
        [other["id"]],
        [],
    )
    for run in runs:
        assert (await live.api.http("GET", f"/v1/runs/{run}", user)).code == "not_found"
    assert (await live.ask(user, "anew", "recall", session="a"))["data"] == {"turns": 1, "history": []}
    await until(lambda: not any(run in live.dump() for run in runs), "its runs to go once they are billed")

    for session in "ab":
        await live.put(user, f"/v1/sessions/{session}", None, "DELETE")
    [(record,)] = live.sql(f"SELECT record FROM afterword_user WHERE name = '{user}'")
    counts = ("bytes", "files", "file_bytes", "unread", "unended")
    assert [json.loads(record)[it] for it in counts] == [0] * 5


async def test_erasing_a_user_leaves_a_hash_and_a_time(live, user):
    await live.put(user, "/v1/contacts", {"email": f"{user}@example.com"}, backend=True)
    for session in "ab":
        await leave_traces(live, user, f"walrus{user}", session)
    await live.put(user, "/v1/files?name=unattached", None, "POST", data=user.encode())
    neighbour = await live.ask("neighbour", "stays")

    await live.put(user, "/v1/user", None, "DELETE", backend=True)
    assert places_with(live, f"walrus{user}") == set()
    await until(lambda: not places_with(live, user), "the name to go once its runs are billed")
    assert await live.get(user, "/v1/contacts") == {}
    assert [line["type"] for line in await live.export(user)] == ["user"]
    assert await live.api.run("neighbour", neighbour["id"]) == neighbour
    assert (await live.ask(user, "anew", "recall", session="a"))["data"] == {"turns": 1, "history": []}


async def test_an_erasure_whose_caller_dies_is_finished(live, user, monkeypatch):
    async def die(*_):
        raise ConnectionError

    await live.bring_in(user, "s", [(user, "a")])
    async with open_store(live.config()) as store:
        with monkeypatch.context() as patch, pytest.raises(ConnectionError):
            patch.setattr(erasure, "erase_conversation", die)
            await erasure.erase_user(store, user)
        store.skew += 60
        await erasure.finish_erasures(store)
    assert places_with(live, user) == set()


@pytest.mark.parametrize("path", ["/v1/sessions/s", "/v1/user"])
async def test_a_run_that_is_erased_mid_answer_is_still_billed(billed, user, path):
    async with billed.api.client(user) as client:
        view = await client.subscribe()
        run = await billed.api.submit(user, "wait", "walrus", backend=True, context={"plan": "billed"})
        await view.sees(run, lambda it: it["text"])
    await billed.put(user, path, None, "DELETE", backend=True)

    end = billed.folder / f"{run}.end"
    hooked = json.loads(await until(lambda: end.exists() and end.read_text(), "on_end"))
    [sent] = await until(lambda: billed.receiver.events(run, "run.ended"), "the webhook")
    for told in (hooked, sent["data"]):
        assert (told["erased"], told["state"], told["user"], told["session"]) == (True, "canceled", user, "s")
        assert told["context"] == {"plan": "billed"}
        assert told["metadata"] == {"usage": {"input_tokens": 7, "output_tokens": 3}}
        assert "walrus" not in str(told) and "waiting" not in str(told)
    await until(lambda: run not in billed.dump(), "the rest of it to go")
