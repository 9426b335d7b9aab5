"""Earlier releases' own processes leave work of every kind, and today's take over."""

import asyncio
import subprocess
from contextlib import closing, contextmanager

import pytest

from tests.format.releases import FORMAT_1, FORMAT_2, program_of
from tests.format.test_format import as_far_as, old_keys
from tests.harness.databases import new_database
from tests.harness.processes import until
from tests.harness.servers import start_redis
from tests.harness.smtp import Smtp
from tests.harness.stack import AFTERWORD, Stack
from tests.harness.webhooks import Receiver

APP, USER, ADDRESS = "tests.format.app:app", "ada %00:季度", "ada@example.com"
pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]


@contextmanager
def old_stack(folder, release, shape="single", **settings):
    with closing(start_redis(folder, shape)) as redis, Stack(redis, folder, **settings) as stack:
        stack.program = program_of(release)
        yield stack


async def stop(*processes):
    for process in processes:
        process.terminate()
    assert [await process.exited() for process in processes] == [0] * len(processes)


async def ok(hub, method, path, body=None, **options):
    response = await hub.http(method, path, USER, body, **options)
    assert response.status == 200, response.text
    return response.json


async def command(stack, program, *arguments):
    options = {"env": stack.environment(), "cwd": stack.folder, "capture_output": True, "text": True}
    done = await asyncio.to_thread(subprocess.run, [*program, *arguments], timeout=60, **options)
    return done.returncode, done.stdout + done.stderr


async def reaches(hub, run, condition):
    async def is_so():
        return condition(found := await hub.run(USER, run)) and found

    return await until(is_so, f"{run} to get further")


async def answer(hub, run, prompt, value):
    asked = await reaches(hub, run, lambda it: it["question"] and it["question"]["prompt"] == prompt)
    body = {"question": asked["question"]["question"], "value": value}
    assert (await hub.http("POST", f"/v1/runs/{run}/answer", USER, body)).status == 200


@pytest.mark.parametrize(
    ("release", "shape", "database"),
    [
        (FORMAT_1, "cluster", None),
        (FORMAT_2, "single", None),
        (FORMAT_2, "single", "sqlite"),
        (FORMAT_2, "single", "postgresql"),
    ],
)
async def test_work_of_every_kind_crosses_the_upgrade(tmp_path, folder, release, shape, database):
    settings = {"lease": 60, "drain_timeout": 0, "notify_grace": 0.1, "cold_after": 0.2}
    settings |= {"database_url": database and new_database(folder, database)}
    with (
        Smtp() as smtp,
        Receiver() as receiver,
        old_stack(tmp_path, release, shape, **settings, **receiver.settings) as stack,
    ):
        stack.settings |= {"channels__email": smtp.url, "files_url": (tmp_path / "files").as_uri()}
        is_second = release == FORMAT_2
        env = {"TEST_DURABLE": "1"} if is_second else {}
        hub, worker = stack.hub(wait=False), stack.worker(APP, wait=False, env=env)
        stack.ready()
        runs = await leave_work(hub)
        if is_second:
            runs |= await leave_work_of_format_2(stack, hub)
            await stop(worker)
        else:  # its own hub would fail a run that is handed on after a write, so that stops first
            worker.freeze()
        runs["queued"] = await hub.submit(USER, "clerk", "queued", session="queued")
        runs["in line"] = await hub.submit(USER, "clerk", "in line", session="queued")
        job = await hub.submit(USER, "export", session="job", backend=True, external=True)
        await write(hub, job, 1, {"type": "draft.delta", "text": "Half, "})
        paths = ["/v1/sessions", "/v1/contacts", "/v1/preferences", f"/v1/runs/{runs['undelivered']}"]
        before = [await ok(hub, "GET", path) for path in paths]
        before[-1].pop("deliveries")
        unread = (await ok(hub, "GET", "/v1/inbox"))["unread"]

        hub = await switch_over(stack, hub, worker)
        assert [
            as_far_as(it, await ok(hub, "GET", path)) for it, path in zip(before, paths, strict=True)
        ] == before
        assert (await ok(hub, "GET", "/v1/inbox"))["unread"] == unread
        assert await hub.submit(USER, "clerk", "run", session="run", key="k") == runs["run"]
        await write(hub, job, 2, {"type": "draft.delta", "text": "whole."}, {"type": "run.ended"})
        assert (await hub.ended(USER, job))["text"] == "Half, whole."
        await until(lambda: any("Sure? 确定" in it.text for it in smtp.to(ADDRESS)), "the question's email")
        await reaches(hub, runs["undelivered"], lambda it: [d["state"] for d in it["deliveries"]] == ["sent"])

        (stack.folder / "upgraded").touch()
        stack.worker(APP, wait=False, env=env)
        await check_work(hub, runs)
        if is_second:
            await check_work_of_format_2(stack, hub, runs)
            await until(lambda: receiver.events(runs["undelivered"], "run.ended"), "the owed webhook")
        assert len(notes(stack, "payments")) == 2 + is_second
        await until(lambda: set(notes(stack, "ends")) >= set(runs.values()), "each on_end")


def notes(stack, name):
    return (stack.folder / name).read_text().splitlines()


async def write(hub, job, batch, *events):
    receipt = await ok(
        hub, "POST", f"/v1/runs/{job}/events", {"batch": batch, "events": events}, backend=True
    )
    assert not receipt["canceled"]


async def leave_work(hub):
    """No notifier runs, so all messages stay owed."""
    await ok(hub, "PUT", "/v1/contacts", {"email": ADDRESS}, backend=True)
    await ok(hub, "PUT", "/v1/preferences", {"timezone": "Asia/Shanghai"})
    inputs = ("undelivered", "count", "reply lost", "run", "pay", "ask")
    runs = {it: await hub.submit(USER, "clerk", it, session=it, key="k") for it in inputs}
    for name in inputs[:3]:
        await reaches(hub, runs[name], lambda it: it["ended_at"])
    assert (await hub.run(USER, runs["reply lost"]))["text"] == "unknown, done."
    await reaches(hub, runs["run"], lambda it: it["text"])
    await reaches(hub, runs["pay"], lambda it: it["text"])
    await answer(hub, runs["ask"], "Which one?", "that")
    await reaches(hub, runs["ask"], lambda it: it["question"] and it["question"]["choices"][0] == 1)
    return runs


async def check_work(hub, runs):
    questions = (await ok(hub, "GET", "/v1/inbox"))["questions"]
    assert (runs["ask"], "q2", "Sure? 确定") in [
        (it["run"], it["question"], it["prompt"]) for it in questions
    ]
    await answer(hub, runs["ask"], "Sure? 确定", 2.5)
    runs["count"] = await hub.submit(USER, "clerk", "count", session="count")
    texts = {"run": "Begun, done.", "pay": "ok, done.", "ask": "that, 2.5, done.", "count": "2, done."}
    for name in (*texts, "queued", "in line"):
        ended = await hub.ended(USER, runs[name])
        assert (ended["state"], ended["text"]) == ("completed", texts.get(name, "done."))
    await reaches(hub, runs["reply lost"], lambda it: [call["state"] for call in it["tools"]] == ["ok"])


async def leave_work_of_format_2(stack, hub):
    stack.file = (await ok(hub, "POST", "/v1/files?name=a.txt", data=b"a file"))["file"]
    runs = {"read": await hub.submit(USER, "clerk", "read", session="read", files=[stack.file])}
    runs["parked"] = await hub.submit(USER, "buyer", session="parked")
    await reaches(hub, runs["read"], lambda it: it["ended_at"])
    await reaches(hub, runs["parked"], lambda it: it["question"])
    [key] = stack.redis.keys(f"*:r:{runs['parked']}")
    await until(lambda: stack.redis.servers[0].client.hget(key, "parked"), "it to be parked")
    past = [{"key": "a", "agent": "clerk", "input": "Walrus?", "text": "Cold.", "created_at": 1_700_000_000}]
    for user in (USER, "cold"):
        assert (
            await hub.http("POST", "/v1/sessions/cold/import", user, {"runs": past}, backend=True)
        ).status == 200
    await hub.http("PUT", "/v1/contacts", "cold", {"email": "cold@example.com"}, backend=True)
    if stack.settings["database_url"]:
        await until(
            lambda: not stack.redis.keys("*:s:cold*") + stack.redis.keys("*:u:cold:*"), "them to go cold"
        )
    return runs


async def check_work_of_format_2(stack, hub, runs):
    await answer(hub, runs["parked"], "Deliver it?", "Yes.")
    assert (await hub.ended(USER, runs["parked"]))["text"] == "in stock, ok, Yes."
    assert notes(stack, "lookups") == ["one"]
    for user in (USER, "cold"):
        [found] = (await hub.http("GET", "/v1/sessions?q=walrus", user)).json["sessions"]
        assert (await hub.run(user, found["match"]["run"]))["text"] == "Cold."
    assert (await hub.http("GET", "/v1/contacts", "cold")).json == {"email": "cold@example.com"}
    assert (await hub.http("GET", f"/v1/files/{stack.file}", USER)).text == "a file"
    await ok(hub, "DELETE", "/v1/sessions/read")
    assert [it for it in (stack.folder / "files").rglob("*") if it.is_file()] == []


async def switch_over(stack, old_hub, old_worker):
    old, had_database = stack.program, stack.settings["database_url"]
    stack.program, stack.settings["database_url"] = AFTERWORD, had_database or new_database(stack.folder)
    hub, notifier = stack.hub(wait=False), stack.notifier(wait=False)
    for process in (hub, notifier):
        await until(lambda it=process: "waiting for the previous release" in it.log, "it to say why it waits")
        assert f"#{old_hub.pid}" in process.log and not process.is_ready()
    status, output = await command(stack, AFTERWORD, "timeouts")
    assert status == 1 and "Stop the previous release's processes (hub@" in output
    for process in (hub, notifier):  # the old hub may have struck its frozen worker off the list by now
        process.freeze()
    await stop(old_hub)
    old_worker.terminate()
    old_worker.thaw()
    await old_worker.exited()
    for process in (hub, notifier):
        process.thaw()
    await until(lambda: hub.is_ready() and notifier.is_ready())
    assert old_keys(stack) + stack.redis.keys("*~queue:*") == []
    if had_database:
        with pytest.raises(Exception, match="afterword_runs"):
            stack.sql("SELECT * FROM afterword_runs")
    status, output = await command(stack, old, "notifier")
    assert status == 1 and ("has format 3" in output or "schema 3" in output)
    return hub


async def test_the_databases_history_is_imported_beside_an_empty_redis(tmp_path):
    with old_stack(tmp_path, FORMAT_2, partitions=4) as stack:
        hub = stack.hub()
        past = [{"key": "a", "agent": "clerk", "input": "q", "text": "Kept.", "created_at": 1_700_000_000}]
        imported = await ok(hub, "POST", "/v1/sessions/s/import", {"runs": past}, backend=True)
        await until(lambda: stack.sql("SELECT 1 FROM afterword_runs"))
        await stop(hub)
        stack.redis.servers[0].client.flushall()
        stack.program = AFTERWORD
        hub = stack.hub(partitions=None)
        assert (await hub.run(USER, imported["runs"][0]))["text"] == "Kept."
        again = await ok(hub, "POST", "/v1/sessions/s/import", {"runs": past}, backend=True)
        assert again == {**imported, "imported": 0}


async def test_an_import_that_is_killed_midway_is_finished_by_the_next_process(tmp_path):
    past = [{"key": str(n), "agent": "a", "input": n, "text": "a", "created_at": 1e9 + n} for n in range(500)]
    users = [f"user {n}" for n in range(6)]
    with old_stack(tmp_path, FORMAT_2, database_url=None) as stack:
        hub = stack.hub()
        for user in users:
            await hub.http("POST", "/v1/sessions/s/import", user, {"runs": past}, backend=True)
        await stop(hub)
        before = old_keys(stack)
        stack.program, stack.settings["database_url"] = AFTERWORD, new_database(tmp_path)
        hub = stack.hub(wait=False)
        await until(
            lambda: "importing the stored data" in hub.log and stack.sql("SELECT 1 FROM afterword_run")
        )
        hub.kill()
        assert len(stack.sql("SELECT id FROM afterword_run")) < 3000 and old_keys(stack) == before
        hub = stack.hub()
        for user in users:
            runs = (await hub.http("GET", "/v1/sessions/s?limit=500", user)).json["runs"]
            assert [run["input"] for run in runs] == list(range(500))
        assert old_keys(stack) == []
