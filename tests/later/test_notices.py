"""A plain message, from the backend's call to sockets and inboxes."""

import pytest

from afterword.core.accounts import account
from afterword.store import notices, tenants
from afterword.store.opening import open_store
from tests.harness.processes import until

BUILD = {"title": "The build is green", "text": "<b>All</b> *312* passed.", "url": "https://ci.example.com/7"}


async def send(hub, **fields):
    return await hub.http("POST", "/v1/notices", body=BUILD | fields, backend=True)


async def inbox(hub, user):
    return (await hub.http("GET", "/v1/inbox", user, backend=True)).json


async def test_it_reaches_sockets_and_the_inbox_once_and_makes_no_conversation(shared, hub, other_hub, user):
    async with other_hub.client(user) as client:
        ids = {(await send(hub, users=[user, user], key=user)).json["notice"] for _ in range(2)}
        await send(hub, users=[user], title="Last")
        await until(lambda: not shared.sql("SELECT 1 FROM afterword_mailing") and len(client.frames) >= 3)
    [id], items = ids, {it["title"]: it for it in (await inbox(hub, user))["items"]}
    first = items[BUILD["title"]]
    assert (len(items), first["notice"], first["summary"], first["url"]) == (
        2,
        id,
        BUILD["text"],
        BUILD["url"],
    )
    assert [it["item"] for it in client.frames[1:]].count(first) == 1
    assert (await hub.http("GET", "/v1/sessions", user)).json["sessions"] == []
    assert (await hub.http("POST", f"/v1/notices/{id}/seen", f"{user}2")).code == "not_found"
    await hub.http("POST", f"/v1/notices/{id}/seen", user)
    before = await inbox(hub, user)
    assert before["unread"] == 1
    await hub.http("POST", "/v1/inbox/seen", user, {"version": before["version"]})
    assert (await inbox(hub, user))["unread"] == 0
    await send(hub, users=[user], text=f"walrus{user}")
    await until(lambda: shared.sql(f"SELECT 1 FROM afterword_run WHERE record LIKE '%walrus{user}%'"))
    await hub.http("DELETE", "/v1/user", user, backend=True)
    await until(lambda: user not in shared.dump())


async def test_a_tenants_notice_goes_on_in_another_process_and_reaches_only_its_users(stack):
    names = [f"u{number}" for number in range(120)]
    async with open_store(stack.config()) as store:
        await notices.send_notice(store, "acme", names, "Welcome", "", None, None)
        await notices.send_notice(store, "zeta", names[:1], "Welcome", "", None, None)
        while await notices.hand_out(store):
            pass
        await notices.send_notice(store, "acme", None, "To all", "", None, None)
        await notices.hand_out(store)
    assert stack.sql("SELECT count(*) FROM afterword_run") == [(121 + 50,)]
    hubs = [stack.hub(wait=False), stack.hub()]
    await until(lambda: not stack.sql("SELECT 1 FROM afterword_mailing"))
    assert stack.sql("SELECT count(*) FROM afterword_run") == [(121 + 120,)]
    assert [(await inbox(hubs[1], account("u0", it)))["unread"] for it in ("acme", "zeta", None)] == [2, 1, 0]


@pytest.mark.parametrize(
    "fields",
    [{"url": "javascript:alert(1)"}, {"url": "https://a.example/\nb"}, {"title": " "}, {"users": None}],
)
async def test_a_bad_notice_is_refused(hub, user, fields):
    assert (await send(hub, **{"users": [user], **fields})).code == "bad_request"


async def test_a_mailing_does_not_bring_back_an_erased_tenant(stack):
    async with open_store(stack.config()) as store:
        await notices.send_notice(store, "acme", [f"u{n}" for n in range(200)], "Welcome", "", None, None)
        await notices.hand_out(store)
        await tenants.erase_tenant(store, "acme")
        while any([await notices.hand_out(store), await tenants.finish_erasures(store)]):
            pass
    assert stack.sql("SELECT name FROM afterword_user WHERE name IS NOT NULL") == []
