"""Nothing crosses between tenants, and the operator manages each."""

import asyncio
import json
import re
from datetime import UTC, datetime
from urllib.parse import quote

import aiohttp
import jwt
import pytest

from afterword import Publisher
from afterword.core.accounts import account, name_of
from afterword.core.errors import Refused
from afterword.store import tenants
from afterword.store.opening import open_store
from tests.harness.agents import Board
from tests.harness.processes import PATIENCE, until
from tests.harness.push import Browser
from tests.harness.smtp import Smtp
from tests.harness.stack import API_KEY, SECRET, token

TURN = {"id": "m1", "role": "user"}
# What each route that takes a body is sent. One that isn't named here fails the walk.
BODIES = {
    "submit": {"agent": "witness", "input": "Hello."},
    "steer": {"input": "Hello."},
    "answer": {"question": "q1", "value": "yes"},
    "claim": {"question": "q1", "by": "a page"},
    "rename_session": {"title": "Renamed"},
    "put_feedback": {"rating": -1},
    "import_runs": {"runs": [{"key": "k", "agent": "play", "created_at": 1700000000}]},
    "put_member": {"role": "writer"},
    "put_preferences": {"when": "never"},
    "put_contacts": {"email": "other@example.com"},
    "put_schedule": {"agent": "witness", "session": "s", "cron": "0 9 * * *"},
    "see_inbox": {"version": 2**52},
    "move": {"tenant": "a third"},
    "post_events": {"batch": 1, "events": [{"type": "draft.delta", "text": "Hello."}]},
}


def admin(tenant, rest=""):
    return f"/v1/admin/tenants/{quote(tenant, safe='')}{rest}"


async def usage(hub, query):
    reply = await hub.http("GET", f"/v1/admin/usage?{query}", backend=True)
    return [{name: it for name, it in row.items() if name != "waited"} for row in reply.json["usage"]]


async def spend(hub, user, tokens, session="s"):
    steps = [
        ["usage", {"input_tokens": 1, "output_tokens": 1}],
        ["usage", {"input_tokens": tokens, "output_tokens": 2}],
    ]
    return await hub.ended(user, await hub.submit(user, "play", steps, session=session))


async def test_no_route_crosses_tenants_even_for_the_same_sub(team, hub, ann, org, user):
    word = f"walrus{user}"
    await hub.http("PUT", "/v1/contacts", ann, {"slack": f"U{word}"}, backend=True)
    file = (await hub.http("POST", f"/v1/files?name={word}.txt", ann, data=word.encode())).json["file"]
    await hub.ended(ann, ended := await hub.submit(ann, "play", [word], files=[file]))
    run = await hub.submit(ann, "play", [word, ["ask", word, {}]])

    async def export():
        return (await hub.http("GET", "/v1/user/export", ann)).text

    async def is_asking():
        return (await hub.run(ann, run))["question"]

    await until(is_asking)
    await hub.http("PUT", "/v1/schedules/n", ann, {"agent": "play", "input": word, "cron": "0 0 1 1 *"})
    sent = await hub.http("POST", "/v1/notices", body={"tenant": org, "title": word}, backend=True)
    await until(lambda: team.sql(f"SELECT 1 FROM afterword_run WHERE via = 'notice' AND tenant = '{org}'"))
    notice = sent.json["notice"]
    before, walked = await export(), 0
    places = {
        "run": run,
        "file": file,
        "user": name_of(ann),
        "agent": "witness",
        "device": "d",
        "name": "n",
        "notice": notice,
    }
    places |= dict.fromkeys(("session", "chat", "thread"), "s")
    for path, methods in (await hub.http("GET", "/openapi.json")).json["paths"].items():
        for method, it in methods.items():
            if not (path.startswith("/v1/runs") or any("user" in way for way in it["security"])):
                assert not it["security"] or path.startswith(("/v1/admin/", "/v1/notices")), (
                    f"whose is {path}?"
                )
                continue
            url, body = path.format_map(places) + f"?q={word}&name=a", body_for(it, path, [ended, file])
            for is_backend in (False, True):
                # A tenant for each call, so that none is spoiled by an earlier erasure or revocation.
                walked += 1
                status, text = await call(
                    hub, method, url, account(name_of(ann), f"{org} {walked}"), body, is_backend
                )
                assert status != 500 and word not in text and ended not in text, (method, url, text)
                assert status >= 400 or not re.search(r"\{(run|file|notice)\}", path), (method, url, status)
                assert status != 400, (method, url, text)
    async with hub.client(account(name_of(ann), "another")) as other, hub.client(name_of(ann)) as none:
        for client in (other, none):
            assert not (await client.subscribe()).runs
            assert await client.refused("cancel", run=run) == "not_found"
            assert await client.refused("submit", session="s", agent="play", files=[file]) == "not_found"
            assert await client.refused("submit", session="s", agent="play", parent=ended) == "not_found"
        assert await other.refused("hello", token=token(ann)) == "forbidden"
    assert walked > 60
    assert await export() == before


def body_for(operation, path, ids):
    if "application/json" not in operation.get("requestBody", {}).get("content", {}):
        return None
    if "ai-sdk" in path:
        return {"id": "s", "messages": [{**TURN, "parts": [{"type": "text", "text": "Hello."}]}]}
    if "ag-ui" in path:
        return {"threadId": "s", "runId": "r", "messages": [{**TURN, "content": "Hello."}]}
    return (
        Browser("http://127.0.0.1:9/push").subscription
        if "devices" in path
        else BODIES[operation["operationId"]]
    )


async def call(hub, method, path, user, body, is_backend):
    """A stream that stays open is read as far as its first frame."""
    name, tenant = name_of(user), user.split("\x1f")[1]
    headers = {"Authorization": f"Bearer {API_KEY if is_backend else token(user)}"}
    headers |= {"Afterword-User": quote(name), "Afterword-Tenant": quote(tenant)}
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(PATIENCE)) as http,
        http.request(method, hub.url + path, json=body, headers=headers) as got,
    ):
        if method == "get" and got.content_type == "text/event-stream":
            return got.status, (await got.content.readuntil(b"}\n\n")).decode()
        return got.status, await got.text()


async def test_the_tenant_comes_from_the_claim_or_the_header(hub, folder, user):
    async def tenant_of(**claims):
        headers = {"Authorization": f"Bearer {token(user, **claims)}"}
        reply = await hub.http(
            "POST",
            "/v1/sessions/s/runs",
            None,
            {"agent": "witness"},
            headers=headers | {"Afterword-Tenant": "forged"},
        )
        if reply.status != 202:
            return reply.code
        ended = await hub.http("GET", f"/v1/runs/{reply.json['id']}?wait=40", headers=headers)
        return ended.json["data"]["saw"]["tenant"]

    claims = [{}, {"org": None}, {"org": 7}, {"org": "Åcme"}, {"org": ["a"]}, {"org": "a\x1fb"}]
    assert [await tenant_of(**it) for it in claims] == [
        None,
        None,
        "7",
        "Åcme",
        "unauthorized",
        "unauthorized",
    ]
    forged = jwt.encode({"sub": account(user, "7"), "exp": 2**32}, SECRET)
    assert (await hub.http("GET", "/v1/sessions", headers={"Authorization": f"Bearer {forged}"})).json[
        "sessions"
    ] == []
    async with Publisher(hub.url, API_KEY).job(user=user, tenant="Åcme", session="job", name="export") as job:
        job.write("Done.")
    assert (await hub.ended(account(user, "Åcme"), job.id))["author"] == user
    await until(lambda: {it[1] for it in Board(folder, user).notes("ends")} == {None, "7", "Åcme"})


async def test_usage_outlives_conversations_and_users(hub, ann, bob, org):
    for user, tokens, session in ((ann, 10, "a"), (ann, 20, "b"), (bob, 40, "a")):
        await spend(hub, user, tokens, session)
    of, today = f"tenant={quote(org)}", datetime.now(UTC).date().isoformat()
    total = {"runs": 3, "input_tokens": 70, "output_tokens": 6}
    assert await usage(hub, f"{of}&by=agent,model&from=2020-01-01&to={today}") == [
        {"agent": "play", "model": None, **total}
    ]
    assert await usage(hub, f"{of}&by=day&to=2020-01-01") == []
    await hub.http("DELETE", "/v1/sessions/a", ann)
    await hub.http("DELETE", "/v1/user", bob, backend=True)
    by_user = {it["user"]: it["input_tokens"] for it in await usage(hub, f"{of}&by=user")}
    assert (by_user, await usage(hub, of)) == ({name_of(ann): 30, None: 40}, [total])
    assert (await hub.http("GET", "/v1/admin/usage?by=color", backend=True)).code == "bad_request"


async def test_a_spent_quota_refuses_new_questions_and_lets_running_ones_finish(hub, folder, ann, bob, org):
    await hub.http("PUT", admin(org), body={"monthly_tokens": 100}, backend=True)
    await hub.http("PUT", admin(org), body={"channels": {}}, backend=True)
    running = await hub.submit(bob, "play", [["gate", "go"], "Done."], key="k")
    await spend(hub, ann, 97)
    await spend(hub, ann, 5)
    refusal = (await hub.http("POST", "/v1/sessions/s/runs", ann, {"agent": "play"})).json["error"]
    renews = datetime.fromtimestamp(refusal["until"], UTC)
    assert (refusal["code"], refusal["retry"], renews.day) == ("rate_limited", False, 1)
    assert str(renews.date()) in refusal["message"]
    assert await hub.submit(bob, "play", [["gate", "go"], "Done."], key="k") == running
    Board(folder, name_of(bob)).open("go")
    assert (await hub.ended(bob, running))["text"] == "Done."
    assert (await hub.http("PUT", admin(org), body={"monthly_tokens": None}, backend=True)).json[
        "tokens_this_month"
    ] == 106
    await spend(hub, ann, 1)


async def test_a_tenants_own_mail_server_is_used_at_once_and_its_secret_is_kept(team, hub, ann, org, user):
    with Smtp() as own:
        url = f"{own.url}&name=hush{user}"
        bad = await hub.http(
            "PUT", admin(org), body={"channels": {"email": f"nonsense://hush{user}"}}, backend=True
        )
        await hub.http("PUT", admin(org), body={"channels": {"email": url}}, backend=True)
        kept = await hub.http("PUT", admin(org), body={"concurrency": 3}, backend=True)
        assert (bad.code, kept.json["channels"]) == ("bad_request", ["email"])
        for who, address in ((ann, "in"), (name_of(ann), "out")):
            await hub.http(
                "PUT", "/v1/contacts", who, {"email": f"{address}{user}@example.com"}, backend=True
            )
            await hub.submit(who, "play", ["Hello."])
        await until(lambda: own.mails and team.mail.to(f"out{user}@example.com"))
        assert [it.recipients for it in own.mails] == [[f"in{user}@example.com"]]
    export = await hub.http("GET", admin(org, "/export"), backend=True)
    logs = "".join(it.log for it in team.processes)
    assert f"hush{user}" not in bad.text + kept.text + export.text + team.dump() + logs
    async with open_store(team.config(encryption_key="a new key")) as store:
        assert await tenants.channels_of(store, org) == {"email": url}
    async with open_store(team.config(api_key="another")) as store:
        with pytest.raises(Refused, match="AFTERWORD_ENCRYPTION_KEY"):
            await tenants.channels_of(store, org)


async def test_a_client_is_told_which_claim_names_the_tenant(hub, ann):
    async with hub.client(ann) as client:
        hello = await client.ok("hello", token=token(ann))
    assert hello["tenant_claim"] == (await hub.http("GET", "/v1/agents", ann)).json["tenant_claim"] == "org"


async def test_a_tenant_has_its_own_retention(hub, ann, org):
    for user in (name_of(ann), ann):
        await spend(hub, user, 1)
    await hub.http("PUT", admin(org), body={"delete_after": 0.2}, backend=True)

    async def sessions(user):
        return (await hub.http("GET", "/v1/sessions", user)).json["sessions"]

    async def is_gone():
        return not await sessions(ann)

    await until(is_gone)
    assert await sessions(name_of(ann))


async def test_an_export_goes_on_from_where_it_was_cut_and_an_erasure_after_its_caller_died(
    team, hub, org, user
):
    people = [account(f"{user}-{number}", org) for number in range(25)]
    await asyncio.gather(*(spend(hub, it, 1) for it in (*people, user)))

    async def export(query=""):
        reply = await hub.http("GET", admin(org, f"/export{query}"), backend=True)
        return [json.loads(line) for line in reply.text.splitlines()]

    whole = await export()
    progress = [it for it in whole if it["type"] == "progress"]
    assert sorted(it["author"] for it in whole if it["type"] == "run") == sorted(map(name_of, people))
    assert [it["users_left"] for it in progress] == list(range(24, -1, -1))
    assert (await export(f"?after={progress[9]['after']}"))[1:] == whole[whole.index(progress[9]) + 1 :]
    async with hub.client(people[0]) as client:
        async with open_store(team.config()) as store:
            await tenants.erase_tenant(store, org)
        assert await client.closed() == 4001
    await until(lambda: f"{user}-" not in team.dump())
    while (reply := await hub.http("DELETE", admin(org), backend=True)).status == 202:
        pass
    assert (reply.json["users"], reply.json["erasing"]) == (0, None)
    assert (await usage(hub, f"tenant={quote(org)}"))[0]["runs"] == 25
    assert (await hub.http("GET", "/v1/sessions", user)).json["sessions"]


async def test_moving_a_user_takes_all_that_they_own(team, hub, org, user):
    moved = account(user, org)
    await hub.http("PUT", "/v1/preferences", user, {"when": "never"})
    file = (await hub.http("POST", "/v1/files?name=a.txt", user, data=b"mine")).json["file"]
    first = await hub.submit(user, "play", [["save", "note", 7], "One."], files=[file], key="k")
    await hub.ended(user, first)
    await spend(hub, user, 5, "other")
    await spend(hub, moved, 3, "other")

    async def move():
        return await hub.http("POST", "/v1/user/move", user, {"tenant": org}, backend=True)

    assert (await move()).code == "conflict"
    await hub.http("DELETE", "/v1/sessions/other", moved)
    before = (await hub.http("GET", "/v1/user/export", user)).text
    assert [(await move()).status for _ in range(2)] == [200, 200]
    assert (await hub.http("GET", "/v1/user/export", moved)).text == before
    assert (await hub.http("GET", "/v1/sessions", user)).json["sessions"] == []
    assert [(await hub.http("GET", f"/v1/files/{file}", it)).status for it in (moved, user)] == [200, 404]
    assert await hub.submit(moved, "play", [["save", "note", 7], "One."], key="k") == first
    next_one = await hub.ended(moved, await hub.submit(moved, "play", [["load", "note"]]))
    assert (next_one["parent"], next_one["data"]) == (first, {"note": 7})
    assert await usage(hub, f"tenant={quote(org)}") == [{"runs": 4, "input_tokens": 8, "output_tokens": 4}]
    assert team.sql(f"SELECT DISTINCT tenant FROM afterword_report WHERE user_id = '{user}'") == [(org,)]


async def test_a_reply_names_what_was_ignored(hub, user):
    body = {"agent": "play", "input": [], "run_at": 1}
    assert (await hub.http("POST", "/v1/sessions/s/runs", user, body)).json["ignored"] == ["run_at"]
    contacts = await hub.http(
        "PUT", "/v1/contacts", user, {"email": "a@example.com", "emial": "b"}, backend=True
    )
    assert contacts.json["ignored"] == ["emial"]
    async with hub.client(user) as client:
        assert (await client.ok("submit", session="s", **body))["ignored"] == ["run_at"]
        assert "ignored" not in await client.ok("submit", session="s", agent="play", input=[])
