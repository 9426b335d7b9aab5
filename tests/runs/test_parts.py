"""Parts on the wire, in a snapshot and in storage."""

import json


async def test_the_order_is_the_same_live_after_a_reload_and_once_stored(hub, other_hub, user):
    steps = [["reason", "Hm."], "Before. ", ["order", "chair"], ["source", "https://a.example"], "After."]
    async with hub.client(user) as client:
        view = await client.subscribe()
        live = await view.ended(await client.submit("play", steps))
    assert [it["type"] for it in live["parts"]] == ["reasoning", "text", "tool", "source", "text"]
    assert await other_hub.run(user, live["id"]) == live
    async with other_hub.client(user) as client:
        assert (await client.subscribe()).runs[live["id"]] == live
    assert "Hm." not in str(view.of(live["id"], "draft.delta", "run.ended"))


async def test_reasoning_costs_what_text_costs_and_a_tick_sends_only_the_last_data(hub, user):
    async def frames(steps):
        async with hub.client(user) as client:
            view = await client.subscribe()
            run = await client.submit("play", steps)
            await view.ended(run)
        return view.of(run)[1:]

    text, reasoning = [
        await frames([[how, f"token{n} "] for n in range(4000)]) for how in ("write", "reason")
    ]
    assert len(json.dumps(reasoning)) < 1.05 * len(json.dumps(text))
    sent = await frames([it for n in range(500) for it in (["data", "n", n], ["progress", f"{n}"])])
    assert [it.get("value", it.get("message")) for it in sent if it["type"] in ("data", "progress")] == [
        499,
        "499",
    ]


async def test_data_or_saved_state_that_is_too_large_fails_the_run_once(stack, user, board):
    hub, _ = stack.hub(wait=False), stack.worker(wait=False, max_data_bytes=1000)
    stack.ready()
    for steps in ([["data", "a", "x" * 600], ["data", "b", "x" * 600]], [["save", "a", "x" * 1200]]):
        ended = await hub.ended(user, await hub.submit(user, "play", ["Kept.", *steps]))
        assert (ended["cause"], ended["attempt"], ended["text"]) == ("agent_error", 1, "Kept.")
    replaced = await hub.ended(user, await hub.submit(user, "play", [["data", "a", "x" * 600]] * 3))
    assert replaced["state"] == "completed"


async def test_an_operators_cancel_is_marked_and_reaches_the_inbox(hub, user):
    run = await hub.submit(user, "play", [["gate", "never"]])
    await hub.http("POST", f"/v1/admin/runs/{run}/cancel", backend=True)
    ended = await hub.ended(user, run)
    assert (ended["cause"], ended["canceled_by"]) == ("user_canceled", "operator")
    assert [it["run"] for it in (await hub.http("GET", "/v1/inbox", user)).json["items"]] == [run]


async def test_a_loaded_ai_sdk_answer_has_finished_streaming(hub, user):
    await hub.ended(user, await hub.submit(user, "echo", "Hello"))
    _, answer = (await hub.http("GET", "/ai-sdk/echo/s/messages", user)).json["messages"]
    states = [(part["type"], part.get("state")) for part in answer["parts"]]
    assert states == [("step-start", None), ("text", "done"), ("data-run", None)]
