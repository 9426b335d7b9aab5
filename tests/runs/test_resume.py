import asyncio

import pytest

from tests.harness.agents import tokens
from tests.harness.client import View
from tests.harness.processes import until


@pytest.mark.parametrize("packed", [False, True])
async def test_a_run_streams_from_acknowledgement_to_end(hub, user, packed):
    async with hub.client(user, packed=packed) as client:
        view = await client.subscribe()
        steps = [
            ["preview", "Roughly"],
            ["milestone", "Found"],
            "**Hello**",
            ["progress", "Half", 0.5],
            " you.",
        ]
        run = await client.submit("play", [*steps, ["data", "sources", []]])
        ended = await view.ended(run)
    assert [event["type"] for event in view.events] == [
        *("run.accepted", "run.started", "preview", "milestone", "draft.delta", "progress", "draft.delta"),
        *("data", "run.ended"),
    ]
    assert (ended["state"], ended["text"], ended["summary"]) == ("completed", "**Hello** you.", "Hello you.")
    assert (ended["message"], ended["data"], ended["partial"]) == ("On it.", {"sources": []}, False)
    assert await hub.run(user, run) == ended


async def test_joining_with_no_cursor_shows_the_draft_so_far(hub, other_hub, user, board):
    run = await hub.submit(user, "play", [["count", 0, 50, 0], ["gate", "go"], ["count", 50, 60, 0]])

    async def paused():
        return (await hub.run(user, run))["text"] == tokens(0, 50)

    await until(paused)
    async with other_hub.client(user) as client:
        view = await client.subscribe()
        assert view.snapshots[0]["runs"][0]["text"] == tokens(0, 50)
        board.open("go")
        assert (await view.ended(run))["text"] == tokens(0, 60)


async def test_five_cuts_on_alternating_hubs_give_each_token_once(shared, user, board):
    run = await shared.hubs[0].submit(user, "play", [["count", 0, 300, 0.005], ["gate", "go"], "end"])
    view = View()
    for cut in range(1, 6):
        async with shared.hubs[cut % 2].client(user) as client:
            await client.subscribe(view=view)
            await view.sees(run, lambda it, cut=cut: len(it["text"]) >= len(tokens(0, 50 * cut)))
            client.cut()
    board.open("go")
    async with shared.hubs[0].client(user) as client:
        await client.subscribe(view=view)
        assert (await view.ended(run))["text"] == tokens(0, 300) + "end"
    assert len(view.snapshots) == 1
    assert len(view.of(run, "run.ended")) == 1


async def test_a_reload_during_the_second_answer_leaves_the_first_unchanged(hub, user, board):
    first = await hub.ended(user, await hub.submit(user, "echo", "First."))
    second = await hub.submit(user, "play", ["Sec", ["gate", "go"], "ond."])
    async with hub.client(user) as client:
        view = await client.subscribe()
        board.open("go")
        ended = await view.ended(second)
    assert list(view.runs.values()) == [first, ended]
    assert ended["text"] == "Second."


async def test_every_tab_sees_each_of_fifty_instant_runs_whole(hub, other_hub, user):
    async with hub.client(user) as one, other_hub.client(user, packed=True) as two:
        views = [await one.subscribe(), await two.subscribe()]
        runs = await asyncio.gather(*(one.submit("parallel", [f"answer {n}"]) for n in range(50)))
        for view in views:
            for number, run in enumerate(runs):
                assert (await view.ended(run))["text"] == f"answer {number}"
                types = [event["type"] for event in view.of(run)]
                assert types == ["run.accepted", "run.started", "draft.delta", "run.ended"]
    assert views[0].events == views[1].events


async def test_each_kind_of_cursor_gets_the_missed_events_or_a_snapshot(stack, user):
    stack.settings |= {"log_retention": 3}
    hub, _ = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    run = await hub.ended(user, await hub.submit(user, "echo", "Kept."))
    snapshot = (await hub.http("GET", "/v1/sessions/s", user)).json
    assert snapshot.pop("title") == "Kept."
    epoch, last = snapshot["epoch"], snapshot["seq"]

    async def owed(epoch, after):
        async with hub.client(user) as client:
            reply = await client.ok("subscribe", session="s", epoch=epoch, after=after)
            await client.ok("ping")
        assert reply["seq"] == last
        return [frame for frame in client.frames if "type" in frame]

    assert [frame["seq"] for frame in await owed(epoch, 1)] == list(range(2, last + 1))
    assert await owed(epoch, last) == []
    assert await owed(epoch, last + 1) == [snapshot]
    assert await owed("another", 1) == [snapshot]
    await until(lambda: not any(key.endswith(":log") for key in stack.keys()), "the log to be trimmed")
    assert await owed(epoch, 1) == [snapshot]
    assert await owed(epoch, last) == []
    assert await hub.run(user, run["id"]) == run

    async with hub.client(user) as client:
        view = await client.subscribe()
        assert (await view.ended(await client.submit("echo", "Next.")))["text"] == "Next."
    assert (view.epoch, view.events[0]["seq"]) == (epoch, last + 1)


async def test_folding_and_trimming_under_a_live_run_loses_nothing(stack, user):
    stack.settings |= {"log_retention": 0.2}
    hub, _ = stack.hub(wait=False), stack.worker(wait=False)
    stack.ready()
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", [["count", 0, 350, 0.01]])
        while not (read := await hub.run(user, run))["ended_at"]:
            assert tokens(0, 350).startswith(read["text"])
        assert await view.ended(run) == read
    assert read["text"] == tokens(0, 350)


async def test_a_reset_draft_shows_only_the_new_text(hub, user, board):
    async with hub.client(user) as live, hub.client(user) as late:
        view = await live.subscribe()
        run = await live.submit("play", ["Wrong", ["gate", "go"], ["reset"], "Right."])
        await view.sees(run, lambda it: it["text"] == "Wrong")
        board.open("go")
        ended = await view.ended(run)
        assert (ended["text"], ended["summary"]) == ("Right.", "Right.")
        assert (await late.subscribe()).runs[run] == ended
