"""Ending a user's tokens, on every hub."""

import time

import jwt
import pytest

from tests.harness.client import Client
from tests.harness.processes import until
from tests.harness.stack import SECRET


@pytest.fixture(scope="module")
def hubs(live):
    second = live.hub()
    yield live.api, second
    second.kill()


def issue(user, *, dated=True, **claims):
    """With `iat` in whole seconds, as issuers write it."""
    now = int(time.time())
    return jwt.encode({"sub": user, "exp": now + 3600, **claims} | ({"iat": now} if dated else {}), SECRET)


async def get(hub, token, path="/v1/contacts"):
    return await hub.http("GET", path, headers={"Authorization": f"Bearer {token}"})


@pytest.mark.parametrize(("method", "path"), [("POST", "/v1/user/revoke"), ("DELETE", "/v1/user")])
async def test_earlier_tokens_end_on_every_hub_and_later_ones_work(hubs, user, method, path):
    old = issue(user)
    async with (
        Client(hubs[0].url, old) as here,
        Client(hubs[1].url, old) as there,
        hubs[1].client(f"{user}2") as neighbour,
    ):
        assert (await hubs[0].http(method, path, user, backend=True)).status == 200
        new = issue(user)
        assert [await here.closed(), await there.closed()] == [4001, 4001]
        await neighbour.subscribe()
    for hub in hubs:
        assert [(await get(hub, it)).status for it in (old, new)] == [401, 200]
        assert (await hub.http("GET", "/v1/sessions", user, backend=True)).status == 200


async def test_only_the_backend_revokes_and_then_a_token_needs_its_date(live, hubs, user):
    undated, run = issue(user, dated=False), await live.ask(user, "stays")
    assert (await hubs[0].http("POST", "/v1/user/revoke", user)).code == "forbidden"
    async with Client(hubs[1].url, undated) as client:
        await live.put(user, "/v1/user/revoke", None, "POST", backend=True)
        assert await client.closed() == 4001
    for hub in hubs:
        refusal = await get(hub, undated)
        assert (refusal.status, "`iat`" in refusal.text) == (401, True)
    assert await live.api.run(user, run["id"]) == run

    await live.put(user, "/v1/user", None, "DELETE", backend=True)
    assert (await get(hubs[0], undated)).status == 401


async def test_no_earlier_token_brings_an_erased_users_address_back(live, hubs, user):
    contacts = {"email": f"{user}@example.com"}
    old, undated = issue(user, contacts=contacts), issue(user, dated=False, contacts=contacts)
    assert (await get(hubs[1], undated)).json == (await get(hubs[1], old)).json == contacts
    await live.put(user, "/v1/user", None, "DELETE", backend=True)

    async def is_refused():
        return (await get(hubs[1], old)).status == 401

    await until(is_refused)
    for hub in hubs:
        assert (await get(hub, undated)).json == {}
    assert user not in live.dump()
    assert (await get(hubs[1], issue(user, contacts=contacts))).json == contacts
