"""One user can't hurt the others: a quota, bounded steps, and a full Redis that frees itself.

A step's work is counted in the bytes and commands that Redis reports, which load doesn't change.
"""

from contextlib import closing

import pytest

from afterword.store.redis.store import Store, open_store
from afterword.store.sessions.erasure import erase_session
from afterword.store.sessions.log import read_log, read_run, read_snapshot
from tests.store.deployment import deployment
from tests.harness.compaction import compact
from tests.harness.processes import until
from tests.harness.servers import Single

MIB = 1024 * 1024


@pytest.fixture
def through_lua(monkeypatch):
    """For each script call of this process, the bytes that went in and came out."""
    sizes, evaluate = [], Store._evaluate

    async def measure(self, name, partition, *arguments):
        reply = await evaluate(self, name, partition, *arguments)
        sizes.append(sum(len(it) for it in (*arguments, reply) if isinstance(it, bytes)))
        return reply

    monkeypatch.setattr(Store, "_evaluate", measure)
    return sizes


async def test_large_queued_inputs_stay_out_of_scripts_and_snapshots(plain, user, through_lua):
    await plain.api.submit(user, "wait", "never")
    async with plain.api.client(user) as client:
        view = await client.subscribe()
    ids = [await plain.api.submit(user, "echo", str(n % 10) * 3 * MIB) for n in range(8)]

    async with open_store(plain.config()) as store:
        for _ in range(2):  # from the log, and then from stored runs
            snapshot = await read_snapshot(store, user, "s", limit=1)
            assert [run["id"] for run in snapshot["runs"][1:]] == [*ids[:3], ids[-1]]
            assert snapshot["has_more"]
            assert (await read_run(store, ids[5], user))["input"] == "5" * 3 * MIB
            for _ in ids:
                await compact(store, user, "s")
        seq, inputs = view.seq, 0
        while frames := (await read_log(store, user, "s", view.epoch, seq)).frames:
            seq, inputs = seq + len(frames), inputs + sum(len(frame) > 3 * MIB for frame in frames)
        assert inputs == 8
        await erase_session(store, user, "s")
    assert max(through_lua) < MIB


async def test_a_long_log_and_a_large_value_stay_out_of_scripts(plain, user, through_lua):
    async with open_store(plain.config()) as store:
        for agent, size in (("chatter", 30_000), ("bulky", 5 * MIB)):
            run = await plain.api.submit(user, agent, size)

            async def ended(run=run):
                found = await read_run(store, run, user)
                return found["ended_at"] and found

            found = await until(ended)
            assert found["text"] == "done"
        assert len(found["data"]["bulk"]) == 5 * MIB
    assert max(through_lua) < MIB


async def test_the_quota_refuses_new_data_and_erasing_makes_room(redis, folder, new_database, user):
    with deployment(
        redis, folder, database_url=new_database(), cold_after=0.2, max_user_bytes=100_000
    ) as stack:
        first = await stack.ask(user, "x" * 35_000, session="a")
        await stack.gone_cold(user)
        body = {"agent": "echo", "input": "x" * 35_000}
        refused = await stack.api.http("POST", "/v1/sessions/b/runs", user, body)
        assert (refused.code, "storage is full" in refused.text) == ("too_large", True)
        assert "storage is full" in (await stack.ask(user, 40_000, "hoard", session="b"))["text"]
        with pytest.raises(AssertionError, match="storage is full"):
            await stack.bring_in(user, "c", [("q", "x" * 40_000)])
        assert await stack.api.run(user, first["id"]) == first
        assert (await stack.api.http("POST", "/v1/sessions/b/runs", f"{user}2", body)).status == 202

        await stack.put(user, "/v1/sessions/a", None, "DELETE")
        assert (await stack.api.http("POST", "/v1/sessions/b/runs", user, body)).status == 202


async def test_the_quota_refuses_a_steering_message_that_does_not_fit(redis, folder, user):
    with deployment(redis, folder, max_user_bytes=100_000) as stack:
        run = await stack.api.submit(user, "interviewer", "x" * 30_000)

        async def question():
            return (await stack.api.run(user, run))["question"]

        await until(question)
        path = f"/v1/runs/{run}/steer"
        refused = await stack.api.http("POST", path, user, {"input": "y" * 80_000})
        assert (refused.code, "storage is full" in refused.text) == ("too_large", True)
        await stack.put(user, path, {"input": "Zambia only"}, "POST")
        parts = (await stack.api.run(user, run))["parts"]
        assert [part["input"] for part in parts if part["type"] == "message"] == ["Zambia only"]


@pytest.mark.parametrize("has_database", [False, True])
async def test_a_full_redis_frees_itself(tmp_path, user, has_database):
    settings = {"database_url": f"sqlite:///{tmp_path}/db", "keep_answers": 3600} if has_database else {}
    with closing(Single(tmp_path)) as redis, deployment(redis, tmp_path, result_ttl=4, **settings) as stack:
        server = redis.servers[0].client
        runs = [await stack.ask(user, 2 * MIB, "bulky", session=str(n)) for n in range(6)]
        stack.api.freeze()  # so that nothing expires yet
        server.config_set("maxmemory", server.info("memory")["used_memory"] - 4 * MIB)
        with pytest.raises(Exception, match="maxmemory"):
            server.set("room", 1)
        stack.api.thaw()

        await until(
            lambda: server.info("memory")["used_memory"] < server.info("memory")["maxmemory"] - 4 * MIB
        )
        assert (await stack.ask(user, "hello"))["state"] == "completed"
        assert (await stack.api.run(user, runs[0]["id"]))["expired"] != has_database
