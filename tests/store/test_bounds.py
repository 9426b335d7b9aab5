"""One user can't take all the room."""

import pytest

from tests.store.deployment import deployment


@pytest.fixture(scope="module")
def stack(redis, folder, new_database):
    with deployment(redis, folder, database_url=new_database(), max_user_bytes=100_000) as running:
        yield running


async def test_the_quota_refuses_new_data_and_erasing_makes_room(stack, user):
    first = await stack.ask(user, "x" * 35_000, session="a")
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


async def test_the_quota_refuses_a_steering_message_that_does_not_fit(stack, user):
    run = await stack.api.submit(user, "interviewer", "x" * 30_000)
    await stack.reaches(user, run, "question")
    path = f"/v1/runs/{run}/steer"
    refused = await stack.api.http("POST", path, user, {"input": "y" * 80_000})
    assert (refused.code, "storage is full" in refused.text) == ("too_large", True)
    await stack.put(user, path, {"input": "Zambia only"}, "POST")
    parts = (await stack.api.run(user, run))["parts"]
    assert [part["input"] for part in parts if part["type"] == "message"] == ["Zambia only"]


async def test_large_queued_inputs_do_not_all_go_into_a_snapshot(live, user):
    await live.api.submit(user, "wait", "never")
    ids = [await live.api.submit(user, "echo", str(n) * 3 * 2**20) for n in range(8)]
    snapshot = await live.get(user, "/v1/sessions/s?limit=1")
    *first, last = [run["id"] for run in snapshot["runs"][1:]]
    assert first in (ids[:2], ids[:3]) and last == ids[-1]
    assert snapshot["has_more"]
    assert (await live.api.run(user, ids[5]))["input"] == "5" * 3 * 2**20
    await live.put(user, "/v1/sessions/s", None, "DELETE")
