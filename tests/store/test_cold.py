"""Conversations leave Redis and come back, on SQLite and on PostgreSQL, and nobody can tell."""

import asyncio
import time

from afterword import Publisher
from tests.store.deployment import deployment
from tests.harness.processes import until

ODD = "a\0b %00 {x}:s:/ 季报 😀"


async def test_every_read_gives_the_same_when_cold(archived, user):
    user = f"{user} {ODD}"
    await archived.put(user, "/v1/contacts", {"email": "ada@example.com"}, backend=True)
    await archived.put(user, "/v1/preferences", {"when": "always"})
    async with archived.api.client(user) as client:
        await client.subscribe("s")  # which keeps it in Redis
        await client.subscribe(ODD)
        runs = [await archived.ask(user, ODD, session=session) for session in ("s", "s", ODD)]
        await archived.put(user, f"/v1/runs/{runs[0]['id']}/seen", None, "POST")
        await archived.put(user, f"/v1/runs/{runs[1]['id']}/feedback", {"rating": -1, "comment": ODD})
        await archived.put(user, "/v1/sessions/s", {"title": f"My {ODD}"}, "PATCH")
        paths = ["/v1/sessions", "/v1/inbox", "/v1/contacts", "/v1/preferences", "/v1/sessions/s"]
        paths += [f"/v1/sessions/s?before={runs[1]['id']}", *(f"/v1/runs/{run['id']}" for run in runs)]
        warm = [await archived.get(user, path) for path in paths]
        exported = await archived.export(user)

    assert warm[1]["unread"] == 2
    for path, expected in zip(paths, warm, strict=True):
        await archived.gone_cold(user, *(run["id"] for run in runs))
        found = await archived.get(user, path)
        for field in {"epoch", "seq", "version", "questions_version"} & found.keys():
            found[field] = expected[field]
        assert found == expected, path
    await archived.gone_cold(user)
    assert await archived.export(user) == exported


async def test_a_cold_conversation_goes_on_with_its_history_state_and_keys(archived, user):
    first = await archived.ask(user, "one", "recall", key="k")
    async with archived.api.client(user) as client:
        view = await client.subscribe()
    await archived.gone_cold(user, first["id"])
    assert await archived.api.submit(user, "recall", "one", key="k") == first["id"]
    await archived.gone_cold(user, first["id"])

    async with archived.api.client(user) as client:
        epoch = view.epoch
        await client.subscribe(view=view)
        second = await view.ended(await client.submit("recall", "two"))
    assert view.epoch != epoch
    assert list(view.runs) == [first["id"], second["id"]]
    assert (second["data"], second["parent"]) == ({"turns": 2, "history": ["one"]}, first["id"])


async def test_changes_to_a_cold_run_are_kept(archived, user):
    run = (await archived.ask(user, "hello"))["id"]
    await archived.gone_cold(user, run)
    assert (await archived.api.http("GET", f"/v1/runs/{run}", "somebody else")).code == "not_found"
    assert not archived.keys_of(user, run)

    await archived.put(user, f"/v1/runs/{run}/seen", None, "POST")
    await archived.gone_cold(user, run)
    await archived.put(user, f"/v1/runs/{run}/feedback", {"rating": 1})
    await archived.gone_cold(user, run)
    inbox = await archived.get(user, "/v1/inbox")
    assert (inbox["unread"], [item["seen"] for item in inbox["items"]]) == (0, [True])
    assert (await archived.api.run(user, run))["feedback"] == {"rating": 1, "comment": None}


async def test_pages_run_across_warm_and_cold_conversations(archived, user):
    names = [f"s{n}" for n in range(7)]
    runs = [(await archived.ask(user, name, session=name))["id"] for name in names]
    await archived.gone_cold(user, *runs)
    async with archived.api.client(user) as client:
        for name in names[1::2]:
            await client.subscribe(name)
        runs.append((await archived.ask(user, "again", session="s1"))["id"])
        for limit in (1, 2, 3, 50):
            sessions = await archived.walk(user, f"/v1/sessions?limit={limit}", "sessions")
            assert [it["session"] for it in sessions] == ["s1", "s6", "s5", "s4", "s3", "s2", "s0"]
            items = await archived.walk(user, f"/v1/inbox?limit={limit}", "items")
            assert [item["run"] for item in items] == runs[::-1]
        assert [
            it["run"] for it in (await archived.get(user, f"/v1/inbox?before={runs[2]}"))["items"]
        ] == runs[1::-1]

        inbox = await archived.get(user, "/v1/inbox")
        assert inbox["unread"] == 8
        await archived.put(user, "/v1/inbox/seen", {"version": inbox["version"]}, "POST")
        assert (await archived.get(user, "/v1/inbox"))["unread"] == 0


async def test_a_job_with_only_redis_reaches_a_cold_conversation(archived, user):
    first = await archived.ask(user, "hello")
    await archived.gone_cold(user, first["id"])
    settings = archived.settings
    async with Publisher(settings["redis_url"], prefix=archived.prefix).job(
        user=user, session="s", name="export"
    ) as job:
        job.write("exported")
    runs = (await archived.get(user, "/v1/sessions/s"))["runs"]
    assert [run["text"] for run in runs] == ["You said: hello", "exported"]
    await archived.has_archived(user, 2)


async def test_many_readers_at_once_get_a_long_conversation_whole(archived, user):
    turns = [(f"question {n}", "x" * (600_000 if n == 300 else 10)) for n in range(620)]
    ids = (await archived.bring_in(user, "s", turns))["runs"]
    await archived.gone_cold(user, *ids[::50])
    for snapshot in await asyncio.gather(*(archived.get(user, "/v1/sessions/s?limit=700") for _ in range(3))):
        assert [(run["input"], run["text"]) for run in snapshot["runs"]] == turns
        assert not snapshot["has_more"]


async def test_what_was_stored_before_the_database_is_archived(redis, folder, new_database, user):
    with deployment(redis, folder) as stack:
        await stack.put(user, "/v1/contacts", {"email": "ada@example.com"}, backend=True)
        await stack.put("only contacts", "/v1/contacts", {"email": "bo@example.com"}, backend=True)
        first = await stack.ask(user, "one", "recall")
        await stack.bring_in(user, "old", [("q", "a")] * 120)
        stack.close()
        stack.processes.clear()

        stack.settings |= {"database_url": new_database(), "cold_after": 0.2, "log_retention": 1}
        stack.start()
        await stack.gone_cold(user, first["id"])
        await stack.gone_cold("only contacts")
        assert (await stack.rows_of(user))["afterword_runs"] == 121
        assert await stack.get("only contacts", "/v1/contacts") == {"email": "bo@example.com"}
        assert (await stack.get(user, "/v1/inbox"))["unread"] == 1
        assert (await stack.ask(user, "two", "recall"))["data"] == {"turns": 2, "history": ["one"]}


async def test_result_ttl_shrinks_nothing_in_the_database(redis, folder, new_database, user):
    with deployment(redis, folder, database_url=new_database(), result_ttl=0.2, cold_after=1) as stack:
        run = await stack.ask(user, "hello")
        await stack.bring_in(user, "old", [("q", "Years old.")])
        await stack.gone_cold(user, run["id"])
        runs = [it for it in await stack.export(user) if it["type"] == "run"]
        assert [(it["expired"], it["text"]) for it in runs] == [
            (False, "You said: hello"),
            (False, "Years old."),
        ]


async def test_answers_outlive_result_ttl_until_keep_answers(redis, folder, new_database, user):
    settings = {"database_url": new_database(), "result_ttl": 0.3, "cold_after": 1}
    with deployment(redis, folder, keep_answers=3600, **settings) as stack:
        run = await stack.ask(user, "hello")
        await stack.bring_in(user, "old", [("q", "Too old. " * 100)], start=time.time() - 7200)
        await stack.gone_cold(user, run["id"])
        assert (await stack.api.run(user, run["id"]))["text"] == "You said: hello"
        (old,) = (await stack.get(user, "/v1/sessions/old"))["runs"]
        assert (old["expired"], old["text"], old["summary"][:8]) == (True, "", "Too old.")

        await stack.gone_cold(user, run["id"])
        stack.api.kill()
        stack.api = stack.hub(keep_answers=0.3)

        async def has_shrunk():
            return all(expired for (expired,) in await stack.sql("SELECT expired FROM afterword_runs"))

        await until(has_shrunk)
        assert not stack.keys_of(user, run["id"])
        found = await stack.api.run(user, run["id"])
        assert (found["expired"], found["text"], found["summary"]) == (True, "", "You said: hello")
