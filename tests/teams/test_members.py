"""A conversation that colleagues share."""

import asyncio
import json
import re
from urllib.parse import quote

import pytest

from afterword.core.accounts import account, name_of
from tests.harness.agents import Board
from tests.harness.client import View
from tests.harness.processes import until
from tests.harness.sse import event_stream
from tests.harness.stack import token


def member(user, session="s"):
    return f"/v1/sessions/{session}/members/{quote(name_of(user))}"


async def share(hub, owner, other, role="writer"):
    first = await hub.submit(owner, "play", ["The budget is set."])
    await hub.ended(owner, first)
    reply = await hub.http("PUT", member(other), owner, {"role": role})
    assert reply.status == 200, reply.text
    return first


async def listed(hub, user, query=""):
    return [
        (it["session"], it["role"])
        for it in (await hub.http("GET", f"/v1/sessions{query}", user)).json["sessions"]
    ]


async def test_members_see_one_stream_on_any_hub_and_the_model_hears_who_said_what(team, hub, ann, bob):
    async with hub.client(ann) as anns, team.hubs[1].client(bob) as bobs:
        his = await bobs.subscribe()  # before it is shared
        first = await hub.submit(ann, "witness", "Plan the trip.")
        await hub.ended(ann, first)
        await hub.http("PUT", member(bob), ann, {"role": "writer"})
        await his.ended(first)
        hers, streamed = await anns.subscribe(), View()
        async with event_stream(hub.url, token(bob), streamed):
            await until(lambda: streamed.epoch)
            second = await bobs.submit("witness", "By train.", key="k")
            views = [await view.ended(second) for view in (hers, his, streamed)]
    assert views[0] == views[1] == views[2]
    assert (views[0]["author"], views[0]["parent"]) == (name_of(bob), first)
    assert views[0]["data"]["saw"]["said"] == [
        f'["{name_of(ann)}" writes] Plan the trip.',
        f'["{name_of(bob)}" writes] By train.',
    ]
    assert {"type": "sessions", "session": "s"} in bobs.frames
    assert await listed(hub, bob) == await listed(hub, bob, "?q=trip") == [("s", "writer")]
    assert await hub.submit(bob, "witness", "By train.", key="k") == second
    assert await hub.submit(ann, "witness", "By train.", key="k") != second
    assert [it["run"] for it in (await hub.http("GET", "/v1/inbox", bob)).json["items"]] == [second]


async def test_a_member_resumes_by_cursor(team, hub, ann, bob):
    await share(hub, ann, bob)
    async with hub.client(bob) as client:
        view = await client.subscribe()
    await hub.ended(ann, run := await hub.submit(ann, "play", ["Later."]))
    async with team.hubs[1].client(bob) as client:
        await (await client.subscribe(view=view)).ended(run)
    assert len(view.snapshots) == 1


async def test_what_each_role_may_do(hub, ann, bob, org):
    cat = account("cat", org)
    await share(hub, ann, bob, "reader")
    await hub.http("PUT", member(cat), ann, {"role": "writer"})
    run = await hub.submit(
        ann, "play", [["ask", "Mine?", {}], ["ask", "Anyone?", {"anyone": True}], ["gate", "go"]]
    )

    async def question(prompt):
        return (
            (asked := (await hub.run(bob, run))["question"])
            and asked["prompt"] == prompt
            and asked["question"]
        )

    async def answer(user, name):
        return (
            await hub.http("POST", f"/v1/runs/{run}/answer", user, {"question": name, "value": "yes"})
        ).status

    first = await until(lambda: question("Mine?"))
    writing = [
        ("POST", "/v1/sessions/s/runs", {"agent": "play", "input": []}),
        ("POST", f"/v1/runs/{run}/steer", {"input": "Faster."}),
        ("POST", f"/v1/runs/{run}/detach", None),
        ("PATCH", "/v1/sessions/s", {"title": "Ours"}),
        ("POST", f"/v1/runs/{run}/cancel", None),
    ]
    owning = [
        ("DELETE", "/v1/sessions/s", None),
        ("PUT", member(bob), {"role": "writer"}),
        ("PUT", f"/v1/runs/{run}/feedback", {"rating": 1}),
    ]
    for user, refused in ((bob, [*writing, *owning, ("DELETE", member(cat), None)]), (cat, owning)):
        for method, path, body in refused:
            assert (await hub.http(method, path, user, body)).code == "forbidden", (user, path)
    assert [await answer(user, first) for user in (bob, cat, ann)] == [403, 403, 200]
    second = await until(lambda: question("Anyone?"))
    assert [await answer(user, second) for user in (bob, cat)] == [403, 200]
    for method, path, body in writing:
        assert (await hub.http(method, path, cat, body)).status < 300
    ended = await hub.ended(ann, run)
    assert [it.get("author") for it in ended["parts"] if it["type"] != "text"] == [None, "cat", "cat"]
    assert (await hub.http("DELETE", member(bob), bob)).status == 200
    assert (await hub.http("GET", "/v1/sessions/s/members", cat)).json == {
        "members": [{"user": name_of(ann), "role": "owner"}, {"user": "cat", "role": "writer"}],
        "may_share": False,
    }


async def test_who_can_be_added(hub, ann, bob, user):
    assert (await hub.http("PUT", member(bob), ann, {"role": "reader"})).code == "not_found"
    for owner in (ann, bob, user):
        await hub.submit(owner, "play", [])
    assert (await hub.http("PUT", member(bob), ann, {"role": "reader"})).code == "conflict"
    assert (await hub.http("PUT", member(ann), ann, {"role": "reader"})).code == "conflict"
    assert (await hub.http("PUT", member(f"{user}2"), user, {"role": "reader"})).code == "forbidden"
    assert (await hub.http("PUT", member(f"{user}2"), user, {"role": "reader"}, backend=True)).status == 200
    assert await listed(hub, f"{user}2") == [("s", "reader")]


async def test_seen_marks_ratings_and_deliveries_stay_each_persons_own(team, hub, ann, bob, user):
    await hub.http("PUT", "/v1/contacts", ann, {"email": f"{user}@example.com"}, backend=True)
    first = await hub.submit(ann, "play", ["One."], context={"secret": "hers"}, backend=True)
    await until(lambda: team.mail.to(f"{user}@example.com"))
    await hub.http("PUT", member(bob), ann, {"role": "writer"})
    async with hub.client(ann) as anns, hub.client(bob) as bobs:
        hers, his = await anns.subscribe(), await bobs.subscribe()
        await his.ended(run := await anns.submit("play", ["Two."]))
        await bobs.ok("seen", run=run)
        await hub.http("PUT", f"/v1/runs/{run}/feedback", ann, {"rating": -1, "comment": "hers"})
        own = await hers.sees(
            run, lambda it: it["feedback"] and it["deliveries"] and it["deliveries"][0]["state"] == "sent"
        )
        await until(lambda: his.seq >= hers.seq)
        assert (own["seen"], his.runs[run]["seen"]) == (False, True)
        assert (own, his.runs[run]) == (await hub.run(ann, run), await hub.run(bob, run))
        await bobs.ok("subscribe", session="s", epoch=his.epoch, after=0)
        await bobs.ok("ping")
    seen = json.dumps(bobs.frames) + (await hub.http("GET", "/v1/user/export", bob)).text
    assert first in seen
    assert not [word for word in ("hers", "email", "example.com") if word in seen]
    assert len(team.mail.to(f"{user}@example.com")) == 2


async def test_a_colleagues_unread_message_goes_on_under_their_own_claims(hub, folder, ann, bob):
    await share(hub, ann, bob)
    async with hub.client(ann) as client:
        view = await client.subscribe()
        await view.sees(run := await client.submit("witness", "wait"), lambda it: it["attempt"])
        await hub.http("POST", f"/v1/runs/{run}/steer", bob, {"input": "And the salaries."})
        Board(folder, name_of(ann)).open("go")
        await until(lambda: len(view.runs) == 3)
        forwarded = await view.ended(list(view.runs)[-1])
    assert (forwarded["author"], forwarded["input"]) == (name_of(bob), "And the salaries.")
    assert Board(folder, name_of(bob)).notes("claims") == [name_of(bob)]


@pytest.mark.parametrize("how", ["removed", "deleted"])
async def test_a_former_member_loses_the_stream_the_runs_and_the_files(team, hub, ann, bob, how):
    await share(hub, ann, bob)
    files = [
        (await hub.http("POST", "/v1/files?name=a.txt", it, data=b"x")).json["file"] for it in (ann, bob, ann)
    ]
    theirs = [
        await hub.submit(user, "witness", "See.", files=[file])
        for user, file in zip((ann, bob), files, strict=False)
    ]
    for run in theirs:
        await hub.ended(bob, run)
    working = await hub.submit(bob, "play", [["gate", "never"]])

    async def downloads(user):
        return [(await hub.http("GET", f"/v1/files/{file}", user)).status for file in files]

    messages = (await hub.http("GET", "/ai-sdk/witness/s/messages", bob)).text
    link = re.search(rf'(/v1/files/{files[0]}/link[^"]+)', messages)[1]
    assert (await hub.http("GET", link)).text == "x"
    assert (await downloads(ann), await downloads(bob)) == ([200, 200, 200], [200, 200, 404])
    async with team.hubs[1].client(bob) as client:
        view = await client.subscribe()
        await hub.http("DELETE", member(bob) if how == "removed" else "/v1/sessions/s", ann)
        await until(lambda: not view.runs)
        await hub.ended(ann, later := await hub.submit(ann, "play", ["Private."]))
        await view.ended(await client.submit("play", ["Mine."]))
    assert (await hub.http("GET", link)).status == 404
    assert later not in json.dumps(client.frames)
    assert {"type": "sessions", "session": "s", "gone": True} in client.frames
    assert [(await hub.http("GET", f"/v1/runs/{run}", bob)).status for run in theirs] == [404, 404]
    assert await downloads(bob) == [404, 200 if how == "removed" else 404, 404]
    assert (await hub.http("GET", "/v1/inbox", bob)).json["unread"] == 1
    assert await listed(hub, bob) == [("s", "owner")]
    if how == "removed":
        assert (await hub.ended(ann, working))["state"] == "canceled"


async def test_erasing_a_member_takes_their_words_out(team, hub, ann, bob, user):
    await share(hub, ann, bob)
    word = f"walrus{user}"
    await hub.ended(bob, his := await hub.submit(bob, "play", ["Fine."], options=word, key=word))
    await hub.submit(bob, "held", [word, "never"])
    hers = await hub.submit(ann, "play", ["So far.", ["gate", "never"]])
    await hub.http("POST", f"/v1/runs/{hers}/steer", bob, {"input": word})
    assert word in team.dump()
    assert (await hub.http("DELETE", "/v1/user", bob, backend=True)).status == 200
    await until(lambda: word not in team.dump())
    await until(lambda: name_of(bob) not in team.dump(), "on_end, which needs the name")
    kept = await hub.run(ann, his)
    assert (kept["author"], kept["input"], kept["text"]) == (None, None, "Fine.")
    said = (await hub.ended(ann, await hub.submit(ann, "witness", "And now?")))["data"]["saw"]["said"]
    assert said.count("[The question was erased.]") == 2


async def test_erasing_a_former_member_takes_their_title_and_what_was_saved_since_they_spoke(
    team, hub, ann, bob, user
):
    word = f"beluga{user}"

    async def note(who, *input):
        return (await hub.ended(who, await hub.submit(who, "scribe", input)))["text"]

    await hub.ended(ann, await hub.submit(ann, "witness", "Plan the trip."))
    await note(ann, "before", "abc")
    await hub.http("PUT", member(bob), ann, {"role": "writer"})
    await note(bob, "log", word)
    await note(ann, "log", "!")
    await hub.http("PATCH", "/v1/sessions/s", bob, {"title": word})
    await hub.http("DELETE", member(bob), bob)
    async with hub.client(ann) as client:
        view = await client.subscribe()
        await view.sees(holding := await client.submit("scribe", ["log", "?", "go"]), lambda it: it["text"])
    assert (await hub.http("DELETE", "/v1/user", bob, backend=True)).status == 200
    assert (await hub.ended(ann, holding))["state"] == "canceled"
    assert word not in team.dump()
    assert (await hub.http("GET", "/v1/sessions", ann)).json["sessions"][0]["title"] == "Plan the trip."
    assert [await note(ann, it, "") for it in ("before", "log")] == ["3 letters.", "0 letters."]


async def test_an_erasure_goes_on_past_runs_that_vanish_and_is_not_undone_by_a_return(
    team, hub, ann, bob, user
):
    word = f"narwhal{user}"
    for session in ("a", "b"):
        await hub.submit(ann, "play", [], session=session)
        await hub.http("PUT", member(bob, session), ann, {"role": "writer"})
        past = [{"key": str(n), "agent": "play", "input": word, "created_at": 1.7e9} for n in range(50)]
        await hub.http("POST", f"/v1/sessions/{session}/import", bob, {"runs": past}, backend=True)
    erasing = asyncio.create_task(hub.http("DELETE", "/v1/user", bob, backend=True))
    await until(
        lambda: team.sql(f"SELECT count(*) FROM afterword_draft WHERE json LIKE '%{word}%'") < [(100,)]
    )
    await hub.http("DELETE", "/v1/sessions/a", ann)
    assert (await erasing).status == 200
    assert word not in team.dump()
    await hub.submit(bob, "play", [], backend=True)
    assert team.sql(f"SELECT count(*) FROM afterword_report WHERE user_id = '{name_of(bob)}'") == [(1,)]


async def test_what_a_member_leaves_behind_is_in_nobodys_way(hub, ann, bob):
    await share(hub, ann, bob)
    asking = await hub.submit(bob, "play", [["ask", "Sure?", {}]], key="k")
    wish = {"agent": "play", "session": "s", "cron": "0 9 * * *"}
    await hub.http("PUT", "/v1/schedules/daily", bob, wish)
    await hub.http("PUT", member(bob), ann, {"role": "reader"})
    assert (await hub.ended(ann, asking))["state"] == "canceled"
    assert (await hub.http("GET", "/v1/schedules", bob)).json["schedules"] == []
    await hub.http("DELETE", member(bob), ann)
    await hub.http("PUT", "/v1/schedules/daily", bob, wish)
    assert (await hub.http("PUT", member(bob), ann, {"role": "writer"})).code == "conflict"
    assert await hub.submit(bob, "play", [], key="k") != asking


async def test_a_colleagues_watching_holds_back_no_milestone(team, hub, ann, bob, user):
    await share(hub, ann, bob)
    await hub.http("PUT", "/v1/contacts", ann, {"email": f"m{user}@example.com"}, backend=True)
    await hub.http("PUT", "/v1/preferences", ann, {"milestones": True})
    async with hub.client(bob) as client:
        await client.subscribe()
        await hub.submit(ann, "play", [["milestone", "Half way"], ["gate", "never"]])
        await until(lambda: any("Half way" in it.text for it in team.mail.to(f"m{user}@example.com")))


async def test_revoking_a_user_ends_their_file_links(hub, ann):
    await hub.ended(ann, await hub.submit(ann, "play", [["attach", "a.txt", "x"]]))

    async def link(**how):
        messages = (await hub.http("GET", "/ai-sdk/play/s/messages", ann, **how)).text
        return re.search(r'(/v1/files/\w+/link[^"]+)', messages)[1]

    old = await link()
    await hub.http("POST", "/v1/user/revoke", ann, backend=True)
    links = old, await link(), await link(backend=True)
    assert [(await hub.http("GET", it)).status for it in links] == [403, 200, 200]
