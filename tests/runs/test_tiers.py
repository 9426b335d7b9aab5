import pytest

from tests.harness.processes import until


async def test_a_run_outlives_every_socket_and_can_be_read_again_and_again(hub, other_hub, user, board):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", ["Begun, ", ["gate", "go"], "and done."])
        await view.sees(run, lambda it: it["text"])
    board.open("go")
    ended = await other_hub.ended(user, run)
    assert (ended["state"], ended["text"]) == ("completed", "Begun, and done.")
    assert [await hub.run(user, run) for _ in range(3)] == [ended] * 3


async def test_crossing_the_foreground_budget_keeps_the_draft_and_the_agent_call(hub, user, board):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("tiers", ["Before, ", ["progress", "Half", 0.5], ["gate", "go"], "after."])
        detached = await view.sees(
            run,
            lambda it: (
                it["detached"] and it["progress"] and "Still" in it["progress"]["message"] and it["text"]
            ),
        )
        board.open("go")
        ended = await view.ended(run)
    assert (detached["text"], detached["progress"]["fraction"]) == ("Before, ", 0.5)
    assert (ended["state"], ended["text"], ended["attempt"]) == ("completed", "Before, after.", 1)
    [event] = view.of(run, "run.detached")
    assert event["code"] == "detached"
    assert event["at"] >= ended["detach_at"]
    assert len(board.notes("starts")) == 1


async def test_a_talking_agent_gets_no_reassurance(hub, user, board):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("tiers", [["count", 0, 150, 0.01], ["milestone", "quiet"], ["gate", "go"]])
        await view.sees(run, lambda it: it["milestones"])
        await until(lambda: view.events[-1].get("auto"))
        board.open("go")
    types = [event["type"] for event in view.of(run)]
    assert types[types.index("draft.delta") : types.index("milestone")].count("progress") <= 1


async def test_the_deadline_delivers_the_partial_text(hub, user, board):
    ended = await hub.ended(user, await hub.submit(user, "short", ["What I have.", ["gate", "never"]]))
    assert (ended["state"], ended["cause"]) == ("timed_out", "request_timeout")
    assert (ended["text"], ended["summary"], ended["partial"]) == ("What I have.", "What I have.", True)
    await until(lambda: board.notes("halts"))


@pytest.mark.parametrize("worker", ["absent", "blocked"])
async def test_the_tiers_come_without_a_working_worker(stack, user, worker):
    hub, process = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    if worker == "absent":
        process.kill()
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("short", [["block", "never"]], locale="zh-CN")
        ended = await view.ended(run)
    tiers = view.of(run, "run.accepted", "run.detached", "run.ended")
    assert [event["type"] for event in tiers] == ["run.accepted", "run.detached", "run.ended"]
    assert view.of(run, "progress")[0]["auto"] is True
    assert not tiers[1]["message"].isascii()
    assert (ended["state"], ended["partial"], ended["summary"]) == ("timed_out", False, None)


async def test_an_agent_that_swallows_cancellation_still_ends_and_writes_no_more(hub, user, board):
    run = await hub.submit(user, "short", ["On time.", ["stubborn", "swallowed"], " Later still."])
    ended = await hub.ended(user, run)
    await until(lambda: board.notes("swallowed") and board.notes("halts"))
    assert (ended["state"], ended["text"]) == ("timed_out", "On time.")
    assert await hub.run(user, run) == ended


async def test_a_foreground_run_cannot_be_detached(hub, user, board):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("foreground", [["gate", "go"]], detach_after=0)
        started = await view.sees(run, lambda it: it["state"] == "running")
        assert await client.refused("detach", run=run) == "conflict"
        board.open("go")
        assert not (await view.ended(run))["detached"]
    assert (started["detach_at"], started["message"]) == (None, f"Hello, {user}.")


async def test_detaching_by_hand_happens_once(hub, user, board):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", [["gate", "go"]])
        for _ in range(2):
            await client.ok("detach", run=run)
        assert await client.refused("seen", run=run) == "conflict"
        board.open("go")
        await view.ended(run)
        for _ in range(2):
            await client.ok("seen", run=run)
        await view.sees(run, lambda it: it["seen"])
    assert len(view.of(run, "run.detached", "run.seen")) == 2


async def test_a_question_pauses_the_budget_and_the_first_answer_wins(hub, other_hub, user):
    ask = ["ask", "Go on?", {"choices": ["yes", "no"]}]
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("short", [ask])
        waiting = await view.sees(run, lambda it: it["state"] == "waiting")
        await hub.ended(user, await hub.submit(user, "short", [["gate", "never"]]))  # a whole deadline passes
        question = waiting["question"]["question"]
        assert await client.refused("answer", run=run, question=question, value="maybe") == "bad_request"
        answered = await other_hub.http(
            "POST", f"/v1/runs/{run}/answer", user, {"question": question, "value": "no"}
        )
        await client.ok("answer", run=run, question=question, value="no")
        assert await client.refused("answer", run=run, question=question, value="yes") == "conflict"
        ended = await view.ended(run)
    assert (answered.status, ended["state"], ended["text"]) == (200, "completed", "no")
    assert ended["deadline_at"] >= waiting["deadline_at"] + 3


async def test_a_full_result_expires_and_its_summary_stays(stack, user):
    stack.settings |= {"result_ttl": 1}
    hub, _ = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    steps = ["A secret result.", ["data", "rows", [1]], ["summary", "In short."]]
    run = await hub.submit(user, "play", steps, key="k")
    ended = await hub.ended(user, run)

    async def expired():
        return (found := await hub.run(user, run))["expired"] and found

    rest = await until(expired)
    assert rest.keys() == ended.keys()
    assert (rest["text"], rest["data"], rest["summary"], rest["input"]) == ("", {}, "In short.", steps)
    assert not [key for key in stack.keys() if key.endswith((":log", ":work", ":keys"))]
    assert await hub.submit(user, "play", steps, key="k") != run
