import asyncio

from tests.harness.agents import tokens
from tests.harness.clocked import clocked_hub
from tests.harness.processes import until


async def test_stopping_through_another_hub_halts_the_agent_and_tells_every_tab(hub, other_hub, user, board):
    async with hub.client(user) as one, other_hub.client(user) as two:
        views = [await one.subscribe(), await two.subscribe()]
        run = await one.submit("play", [["count", 0, 30, 0], ["gate", "never"]])
        await views[1].sees(run, lambda it: it["text"] == tokens(0, 30))
        await two.ok("cancel", run=run)
        stored = await hub.run(user, run)
        assert [await view.ended(run) for view in views] == [stored, stored]
    assert (stored["state"], stored["cause"], stored["partial"]) == ("canceled", "user_canceled", True)
    assert stored["summary"] == tokens(0, 30).strip()
    await until(lambda: board.notes("halts"))

    async with hub.client(user) as reloaded:
        view = await reloaded.subscribe()
        assert view.runs[run]["text"] == tokens(0, 30)
        assert (await view.ended(await reloaded.submit("echo", "Next.")))["state"] == "completed"


async def test_stopping_twice_straight_after_submit_cancels_once(hub, other_hub, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("play", [["gate", "never"]])
        await asyncio.gather(
            client.ok("cancel", run=run), other_hub.http("POST", f"/v1/runs/{run}/cancel", user)
        )
        await view.ended(await client.submit("echo", "Next."))
    assert [event["state"] for event in view.of(run, "run.ended")] == ["canceled"]
    assert view.of(run)[-1]["type"] == "run.ended"


async def test_stopping_after_the_end_changes_nothing(hub, user):
    ended = await hub.ended(user, await hub.submit(user, "echo", "Done."))
    for action in ("cancel", "detach"):
        assert (await hub.http("POST", f"/v1/runs/{ended['id']}/{action}", user)).json == ended


async def test_leaving_cancels_an_attached_run_but_a_reload_does_not(stack, clocked, user):
    async def nobody_is_on(session):
        _, channel = clocked.store.logs.channel(clocked.store.conversation_id(user, session))
        await until(lambda: not stack.redis.channels(channel.decode()), "unsubscribing")

    async with clocked_hub(stack, worker=False) as other_hub, other_hub.client(user) as reloaded:
        other_hub.store.clock = clocked.store.now
        async with clocked.client(user) as first:
            view = await first.subscribe()
            run = await first.submit("attached", ["Draft", ["gate", "never"]])
            await view.sees(run, lambda it: it["text"])
        await nobody_is_on("s")
        await clocked.advance(2)
        await reloaded.subscribe()
        # Two graces pass on another session, which its socket leaves without ever subscribing.
        for _ in range(2):
            async with clocked.client(user) as passer_by:
                left = await passer_by.submit("attached", [["gate", "never"]], session="other")
            await nobody_is_on("other")
            await clocked.advance(4)
            await clocked.reaches(user, left, lambda it: it["cause"] == "disconnected")
        assert (await clocked.run(user, run))["state"] == "running"
    await nobody_is_on("s")
    await clocked.advance(4)
    ended = await clocked.reaches(user, run, lambda it: it["ended_at"])
    assert (ended["state"], ended["cause"], ended["text"]) == ("canceled", "disconnected", "Draft")
