"""A session is a tree, and a model is told only its own branch."""

import pytest

from tests.harness.processes import until

LOOK = [["transcript"]]


async def ask(hub, user, input, agent="echo", **fields):
    return (await hub.ended(user, await hub.submit(user, agent, input, **fields)))["id"]


async def memory(hub, user, **fields):
    """What a model would be told before this question."""
    run = await hub.run(user, await ask(hub, user, LOOK, "play", **fields))
    return [(it["role"], it["content"]) for it in run["data"]["transcript"][:-1]]


def turn(text):
    return [("user", text), ("assistant", text)]


async def refusal(hub, user, session="s", **fields):
    return (await hub.http("POST", f"/v1/sessions/{session}/runs", user, {"agent": "echo", **fields})).code


async def test_a_model_never_gets_what_the_user_discarded(hub, user):
    salary = await ask(hub, user, "my salary is 90k")
    second = await ask(hub, user, "Q2")
    again = await ask(hub, user, "Q2 again", replaces=second)
    assert await memory(hub, user) == turn("my salary is 90k") + turn("Q2 again")
    edited = await ask(hub, user, "EDITED", replaces=salary)
    assert await memory(hub, user) == turn("EDITED")
    assert await memory(hub, user, parent=second) == turn("my salary is 90k") + turn("Q2")
    assert await memory(hub, user, parent=None) == []
    parents = {it["id"]: it["parent"] for it in (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]}
    assert [parents[it] for it in (salary, second, again, edited)] == [None, salary, salary, None]


@pytest.mark.parametrize("field", ["parent", "replaces"])
async def test_a_run_of_another_session_or_user_is_not_found(hub, user, field):
    run = await ask(hub, user, "mine")
    assert await refusal(hub, user, "other", **{field: run}) == "not_found"
    assert await refusal(hub, f"not {user}", **{field: run}) == "not_found"
    assert await refusal(hub, user, parent=run, replaces=run) == "bad_request"


async def test_replacing_ends_the_branch_below_and_spares_jobs_and_other_branches(hub, user, board):
    root = await ask(hub, user, "root")
    wait = [["gate", "go"]]
    aside = await hub.submit(user, "parallel", wait, parent=None)
    child = await hub.submit(user, "parallel", wait, parent=root)
    job = await hub.submit(user, "export", backend=True, external=True)
    queued = await hub.submit(user, "play", wait)
    assert await refusal(hub, user, replaces=job) == "conflict"

    await hub.submit(user, "parallel", [], replaces=root)
    assert [(await hub.ended(user, it))["cause"] for it in (child, queued)] == ["superseded"] * 2
    assert [(await hub.run(user, it))["ended_at"] for it in (aside, job)] == [None, None]
    inbox = {it["run"]: it["seen"] for it in (await hub.http("GET", "/v1/inbox", user)).json["items"]}
    assert inbox[root] and not inbox.keys() & {child, queued}, "none of them owes a notification"
    await hub.http("DELETE", "/v1/sessions/s", user)


async def test_a_run_that_has_begun_a_write_is_neither_replaced_nor_superseded(hub, user, board):
    root = await ask(hub, user, "root")
    writing = await hub.submit(user, "play", [["order", "chair"], ["gate", "go"]])
    await until(lambda: board.notes("orders"))
    assert await refusal(hub, user, replaces=writing) == "conflict"
    await hub.submit(user, "parallel", [], replaces=root)
    board.open("go")
    assert (await hub.ended(user, writing))["state"] == "completed"
    await ask(hub, user, "now it may", replaces=writing)


async def test_an_agent_that_rejects_when_busy_can_still_regenerate(hub, user):
    first = await hub.submit(user, "reject", [["gate", "never"]])
    second = await hub.submit(user, "reject", ["New."], replaces=first)
    assert (await hub.ended(user, second))["text"] == "New."


async def test_the_transcript_has_stopped_turns_background_runs_jobs_and_answers(hub, user, board):
    async with hub.client(user) as client:
        view = await client.subscribe()
        stopped = await client.submit("play", [["reason", "Private."], "Half", ["gate", "never"]])
        await view.sees(stopped, lambda it: it["text"])
        await client.ok("cancel", run=stopped)
        job = await hub.submit(user, "export", backend=True, external=True)
        events = [{"type": "draft.delta", "text": "Exported."}, {"type": "run.ended"}]
        await hub.http("POST", f"/v1/runs/{job}/events", body={"batch": 1, "events": events}, backend=True)
        behind = await client.submit("play", [["ask", "Which?", {}], ["gate", "never"]])
        await view.sees(behind, lambda it: it["question"])
        await client.ok("answer", run=behind, question="q1", value="That.")
        await view.sees(behind, lambda it: it["text"])
        await client.ok("detach", run=behind)
    told = await memory(hub, user)
    assert [role for role, _ in told] == ["user", "assistant"] * 4
    assert [told[n][1] for n in (1, 2, 3, 5, 6, 7)] == [
        "Half",
        "[Started without a message: export]",
        "Exported.",
        "Which?",
        "That.",
        "That.",
    ]
    await hub.http("DELETE", "/v1/sessions/s", user)
