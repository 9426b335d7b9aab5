"""A message to a run that is still working arrives once, and is never lost."""

from tests.harness.stack import Stack


async def steer(hub, user, run, input, **fields):
    return await hub.http("POST", f"/v1/runs/{run}/steer", user, {"input": input, **fields})


async def session(hub, user):
    return (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]


async def test_a_message_reaches_a_background_run_once_from_any_device(hub, other_hub, user, board):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("steerable", ["World. ", ["gate", "go"], ["incoming"], "EU."])
        await view.sees(run, lambda it: it["text"])
        await client.ok("detach", run=run)
        await client.ok("steer", run=run, input="No, EU only", key="k")
        assert (await steer(other_hub, user, run, "No, EU only", key="k")).status == 200
        assert (await steer(other_hub, user, run, "Something else", key="k")).code == "conflict"
        assert (await steer(other_hub, f"not {user}", run, "Hello")).code == "not_found"
        board.open("go")
        ended = await view.ended(run)
    assert ended["data"]["incoming"] == ["No, EU only"]
    assert [it["type"] for it in ended["parts"]] == ["text", "message", "data", "text"]
    assert await session(hub, user) == [ended]
    assert (await steer(hub, user, run, "No, EU only", key="k")).status == 200, "a retry after the end"
    assert (await steer(hub, user, run, "Too late")).code == "conflict"


async def test_unread_messages_start_one_run_with_the_same_context_and_options(hub, user, board):
    first = await hub.submit(
        user, "listener", "wait", backend=True, context={"plan": "pro"}, options={"model": "m"}
    )
    for text in ('No, "EU" only', "And in euros"):
        await steer(hub, user, first, text)
    board.open("go")
    assert (await hub.ended(user, first))["forwarded"] == 2
    _, second = await session(hub, user)
    second = await hub.ended(user, second["id"])
    assert (second["parent"], second["input"]) == (first, 'No, "EU" only\n\nAnd in euros')
    assert second["data"]["heard"] == {
        "context": {"plan": "pro"},
        "options": {"model": "m"},
        "transcript": ["wait", "Done.", second["input"]],
    }


async def test_unread_messages_on_one_branch_leave_the_next_turn_on_the_other(hub, user, board):
    left = await hub.submit(user, "listener", "wait")
    await steer(hub, user, left, "EU only")
    await hub.ended(user, other := await hub.submit(user, "parallel", ["Elsewhere."], parent=None))
    board.open("go")
    assert (await hub.ended(user, left))["forwarded"] == 1
    following = await hub.submit(user, "echo", "And then?")
    assert [(it["input"], it["parent"]) for it in (await session(hub, user))[2:]] == [
        ("EU only", left),
        ("And then?", other),
    ]
    await hub.ended(user, following)


async def test_after_a_stop_they_stay_as_parts_and_start_nothing(hub, user):
    run = await hub.submit(user, "listener", "wait")
    await steer(hub, user, run, {"region": "EU"})
    await hub.http("POST", f"/v1/runs/{run}/cancel", user)
    [ended] = await session(hub, user)
    assert (ended["parts"], ended["forwarded"]) == ([{"type": "message", "input": {"region": "EU"}}], 0)


async def test_only_a_steerable_agent_takes_messages(hub, user):
    run = await hub.submit(user, "play", [["gate", "never"]])
    refusal = await steer(hub, user, run, "Hello")
    assert refusal.code == "conflict" and "steerable=True" in refusal.text
    await hub.http("DELETE", "/v1/sessions/s", user)


async def test_steering_is_under_the_rules_of_submitting(redis, folder, user):
    with Stack(redis, folder, submit="backend", max_submits_per_minute=2) as stack:
        hub, _ = stack.hub(wait=False), stack.worker(wait=False)
        stack.ready()
        run = await hub.submit(user, "listener", "wait", backend=True)
        assert (await steer(hub, user, run, "Hello")).code == "forbidden"
        path = f"/v1/runs/{run}/steer"
        statuses = [
            (await hub.http("POST", path, user, {"input": "Hi"}, backend=True)).status for _ in range(2)
        ]
        assert statuses == [200, 429]
