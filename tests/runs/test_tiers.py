"""A run's budget, at its default settings: reassurance after 15 s, the background after 30, the end after 330."""

import pytest

from tests.harness.clocked import LEASE, clocked_hub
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


async def test_crossing_the_foreground_budget_keeps_the_draft_and_the_agent_call(clocked, user, board):
    async with clocked.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", ["Before, ", ["progress", "Half", 0.5], ["gate", "go"], "after."])
        await view.sees(run, lambda it: it["text"] and it["progress"])
        await clocked.advance(29.9)
        assert not (await clocked.run(user, run))["detached"]
        await clocked.advance(0.2)
        detached = await view.sees(run, lambda it: it["detached"] and "Still" in it["progress"]["message"])
        board.open("go")
        ended = await view.ended(run)
    assert (detached["text"], detached["progress"]["fraction"]) == ("Before, ", 0.5)
    assert (ended["state"], ended["text"], ended["attempt"]) == ("completed", "Before, after.", 1)
    [event] = view.of(run, "run.detached")
    assert event["code"] == "detached"
    assert event["at"] >= ended["detach_at"]
    assert len(board.notes("starts")) == 1


async def test_a_talking_agent_gets_no_reassurance(clocked, user, board):
    async with clocked.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", [step for word in "abcde" for step in (word, ["gate", word])])
        for word in "abcd":
            await view.sees(run, lambda it, word=word: it["text"].endswith(word))
            await clocked.advance(14)
            board.open(word)
        await view.sees(run, lambda it: it["text"] == "abcde")
        assert view.of(run, "progress") == []
        await clocked.advance(15)
        await until(lambda: view.events[-1].get("auto"))


async def test_the_deadline_delivers_the_partial_text(clocked, user, board):
    run = await clocked.submit(user, "play", ["What I have.", ["gate", "never"]])
    await clocked.reaches(user, run, lambda it: it["text"])
    await clocked.advance(329)
    assert (await clocked.run(user, run))["state"] == "running"
    await clocked.advance(1)
    ended = await clocked.ended(user, run)
    assert (ended["state"], ended["cause"]) == ("timed_out", "request_timeout")
    assert (ended["text"], ended["summary"], ended["partial"]) == ("What I have.", "What I have.", True)
    await until(lambda: board.notes("halts"))


@pytest.mark.parametrize("worker", ["absent", "blocked"])
async def test_the_tiers_come_without_a_working_worker(stack, user, board, worker):
    process = stack.worker(lease=LEASE)
    if worker == "absent":
        process.kill()
    async with clocked_hub(stack, worker=False) as hub, hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", [["gate", "go"], ["block", "never"]], locale="zh-CN")
        if worker == "blocked":
            await view.sees(run, lambda it: it["state"] == "running")
            await hub.let_writers_save()
            board.open("go")
            await until(lambda: board.notes("blocks"))
        await hub.advance(330)
        ended = await view.ended(run)
    tiers = view.of(run, "run.accepted", "run.detached", "run.ended")
    assert [event["type"] for event in tiers] == ["run.accepted", "run.detached", "run.ended"]
    assert view.of(run, "progress")[0]["auto"] is True
    assert not tiers[1]["message"].isascii()
    assert (ended["state"], ended["partial"], ended["summary"]) == ("timed_out", False, None)


@pytest.mark.slow
async def test_the_tiers_come_on_the_real_clock_too(hub, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        ended = await view.ended(await client.submit("short", ["What I have.", ["gate", "never"]]))
    assert (ended["state"], ended["detached"], ended["text"]) == ("timed_out", True, "What I have.")
    assert view.of(ended["id"], "progress")[0]["auto"] is True


async def test_an_agent_that_swallows_cancellation_still_ends_and_writes_no_more(clocked, user, board):
    run = await clocked.submit(user, "play", ["On time.", ["stubborn", "swallowed"], " Later still."])
    await clocked.reaches(user, run, lambda it: it["text"])
    await clocked.advance(330)
    ended = await clocked.ended(user, run)
    await until(lambda: board.notes("swallowed") and board.notes("halts"))
    assert (ended["state"], ended["text"]) == ("timed_out", "On time.")
    assert await clocked.run(user, run) == ended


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


async def test_a_question_pauses_the_budget_and_the_first_answer_wins(stack, clocked, user):
    ask = ["ask", "Go on?", {"choices": ["yes", "no"]}]
    async with clocked.client(user) as client, clocked_hub(stack, worker=False) as other_hub:
        view = await client.subscribe()
        run = await client.submit("play", [ask])
        waiting = await view.sees(run, lambda it: it["state"] == "waiting")
        await clocked.advance(1000)
        other_hub.store.clock = clocked.store.now
        question = waiting["question"]["question"]
        assert await client.refused("answer", run=run, question=question, value="maybe") == "bad_request"
        answered = await other_hub.http(
            "POST", f"/v1/runs/{run}/answer", user, {"question": question, "value": "no"}
        )
        await client.ok("answer", run=run, question=question, value="no")
        assert await client.refused("answer", run=run, question=question, value="yes") == "conflict"
        ended = await view.ended(run)
    assert (answered.status, ended["state"], ended["text"]) == (200, "completed", "no")
    assert ended["deadline_at"] == waiting["deadline_at"] + 1000


async def test_a_result_outlives_its_key_and_its_request(stack, clocked, user, board):
    asked = {"key": "k", "backend": True, "context": "a secret plan"}
    ended = await clocked.ended(user, run := await clocked.submit(user, "echo", "Kept.", **asked))
    await until(lambda: board.notes("ends") and "a secret plan" not in stack.dump(), "on_end")
    await clocked.advance(86400 - 1)
    assert await clocked.submit(user, "echo", "Kept.", **asked) == run
    await clocked.advance(1)
    assert await clocked.submit(user, "echo", "Kept.", **asked) != run
    assert await clocked.run(user, run) == ended


async def test_with_keep_answers_a_full_result_expires_and_its_summary_stays(stack, user, monkeypatch):
    monkeypatch.setenv("TEST_FOLDER", str(stack.folder))
    stack.settings |= {"keep_answers": 3600}
    steps = [["count", 1000, 1003, 0], ["data", "rows", [1]], ["summary", "In short."]]
    async with clocked_hub(stack) as hub:
        ended = await hub.ended(user, run := await hub.submit(user, "play", steps))
        await hub.advance(3599)
        assert await hub.run(user, run) == ended
        await hub.advance(2)
        rest = await hub.run(user, run)
    assert rest.keys() == ended.keys() and rest["expired"]
    assert (rest["text"], rest["data"], rest["summary"], rest["input"]) == ("", {}, "In short.", steps)
    assert ended["text"] not in stack.dump()
