import pytest

from afterword import App, Budget
from tests.harness.processes import until


async def test_an_agent_gets_history_and_saved_state(hub, user):
    for text in ("one", "two"):
        await hub.submit(user, "echo", text)
    await hub.submit(user, "play", [["save", "notes", {"n": 1}]])
    run = await hub.submit(user, "play", [["history", None], ["load", "notes"], ["load", "absent"]])
    data = (await hub.ended(user, run))["data"]
    assert data["history"][:2] == [["one", "one"], ["two", "two"]]
    assert (len(data["history"]), data["notes"], data["absent"]) == (3, {"n": 1}, None)
    elsewhere = await hub.submit(user, "play", [["history", 1], ["load", "notes"]], session="other")
    assert (await hub.ended(user, elsewhere))["data"] == {"history": [], "notes": None}


async def test_context_comes_only_from_the_backend_and_never_reaches_clients(hub, user):
    async with hub.client(user) as client:
        assert await client.refused("submit", session="s", agent="echo", context={}) == "forbidden"
        view = await client.subscribe()
        await view.ended(await hub.submit(user, "echo", "x", backend=True, context={"plan": "hidden"}))
        assert "hidden" not in str(client.frames)
        steps = [["show", "context", "locale", "resources", "session", "attempt"]]
        run = await hub.submit(user, "play", steps, backend=True, context={"plan": "pro"}, locale="de")
        assert (await view.ended(run))["data"]["shown"] == {
            "context": {"plan": "pro"},
            "locale": "de",
            "resources": {"pool": "open"},
            "session": "s",
            "attempt": 1,
        }
        run = await client.submit("play", [["show", "claims"]])
        assert (await view.ended(run))["data"]["shown"]["claims"]["sub"] == user


@pytest.mark.parametrize("step", [["raise", "password=hunter2"], ["exit"], ["write", 5]])
async def test_an_exception_fails_the_run_once_and_its_text_stays_in_the_log(hub, user, board, step):
    ended = await hub.ended(user, await hub.submit(user, "play", ["So far", step]))
    assert (ended["state"], ended["cause"], ended["partial"]) == ("failed", "agent_error", True)
    assert "hunter2" not in str({**ended, "input": None})
    assert len(board.notes("starts")) == 1


async def test_odd_values_from_a_model_leave_the_run_whole(hub, user):
    async with hub.client(user, packed=True) as client:
        view = await client.subscribe()
        steps = [
            ["codes", 0xD83D],
            ["progress", "between"],
            ["codes", 0xDE00, 0xDE00, 0],
            ["odd_data"],
            ["codes", 0xD83D],
        ]
        ended = await view.ended(await client.submit("play", steps))
    assert (ended["state"], ended["text"]) == ("completed", "😀\ufffd\x00\ufffd")
    assert ended["data"]["odd"] == {"nan": None, "huge": str(2**70), "half": "\ufffd", "1": [2]}
    assert await hub.run(user, ended["id"]) == ended


async def test_on_end_hears_of_every_ending_and_is_repeated_if_it_raises(hub, user, board):
    failing = await hub.submit(user, "echo", "fail the hook once")
    await hub.submit(user, "play", [["gate", "never"]], session="busy")
    never_started = await hub.submit(user, "play", [], session="busy")
    await hub.http("POST", f"/v1/runs/{never_started}/cancel", user)
    await until(lambda: len({note["id"] for note in board.notes("ends")}) == 2)
    assert {(it["id"], it["state"], it["user"]) for it in board.notes("ends")} == {
        (failing, "completed", user),
        (never_started, "canceled", user),
    }
    await hub.http("DELETE", "/v1/sessions/busy", user)


async def agent(run):
    return "text"


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda app: app.agent(lambda run: "text"), "async def"),
        (lambda app: app.agent("name"), "by name"),
        (lambda app: app.agent(if_busy="wait")(agent), "'queue', 'reject'"),
        (lambda app: app.agent(attempts=0)(agent), "1 or more"),
        (lambda app: app.agent(app.agent(agent)), "already"),
        (lambda app: Budget(deadline=-1), "deadline=-1"),
        (lambda app: Budget(deadline=5, reserve=5), "under the deadline"),
    ],
)
def test_a_wrong_declaration_says_what_to_change(declare, message):
    with pytest.raises((TypeError, ValueError), match=message):
        declare(App())
