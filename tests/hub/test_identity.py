import base64
import hashlib
import hmac
import json
import time
from urllib.parse import quote

import jwt
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from websockets.exceptions import InvalidStatus

from tests.harness.client import Client
from tests.harness.servers import Single
from tests.harness.stack import API_KEY, SECRET, Stack, token


def bearer(value):
    return {"Authorization": f"Bearer {value}"}


async def test_another_users_run_is_not_found_and_their_session_is_separate(hub, user):
    run = await hub.submit(user, "play", [["ask", "Mine?", {}]])
    async with hub.client(f"not-{user}") as stranger:
        assert (await stranger.subscribe()).runs == {}
        for op in ("cancel", "detach", "seen", "answer"):
            assert await stranger.refused(op, run=run, question="q1", value=1) == "not_found"
    assert (await hub.http("GET", f"/v1/runs/{run}", f"not-{user}")).status == 404
    await hub.http("DELETE", "/v1/sessions/s", f"not-{user}")
    assert (await hub.run(user, run))["ended_at"] is None
    await hub.http("DELETE", "/v1/sessions/s", user)


@pytest.mark.parametrize(
    "name", ["a:s:b", "s:log", "{7}", "50% / 1+1?#", "%2F", "季度 😀", "two\nlines", "\x00", "é" * 200]
)
async def test_any_text_names_a_session_or_a_user(hub, user, name):
    async with hub.client(user + name) as client:
        view = await client.subscribe(name)
        run = await hub.submit(user + name, "echo", name, session=name, backend=True, key=name)
        ended = await view.ended(run)
    assert (ended["session"], ended["text"]) == (name, name)
    assert (await hub.http("GET", f"/v1/sessions/{quote(name, safe='')}", user + name)).json["runs"] == [
        ended
    ]
    assert [
        it["session"] for it in (await hub.http("GET", "/v1/sessions", user + name)).json["sessions"]
    ] == [name]


async def test_an_expiring_token_closes_the_socket_and_a_fresh_one_resumes(hub, user, board):
    run = await hub.submit(user, "play", ["Before, ", ["gate", "go"], "after."])
    async with hub.client(user) as refreshed, hub.client(user) as client:
        view = await client.subscribe()
        for socket in (refreshed, client):
            short = token(user, exp=int(time.time()) + 3)
            await socket.ok("hello", token=short)
        await refreshed.ok("hello", token=token(user))
        assert await refreshed.refused("hello", token=token("someone else")) == "forbidden"
        assert await client.closed() == 4001
        board.open("go")
        await refreshed.subscribe(view=view)
        assert (await view.ended(run))["text"] == "Before, after."


@pytest.mark.parametrize(
    ("bad", "cause", "code"),
    [
        (lambda: token("u", ttl=-5), "expired", 4001),
        (lambda: jwt.encode({"sub": "u", "exp": 2e9}, SECRET[::-1]), "signature", 4100),
        (lambda: jwt.encode({"sub": "u", "exp": 2e9}, None, "none"), "algorithm", 4100),
        (lambda: jwt.encode({"sub": "u"}, SECRET), "exp", 4100),
        (lambda: jwt.encode({"exp": 2e9}, SECRET), "sub", 4100),
        (lambda: token(""), "name", 4100),
        (lambda: token("u", nbf=time.time() + 600), "nbf", 4100),
        (lambda: "not a token", "well-formed", 4100),
    ],
)
async def test_a_bad_token_is_told_why(hub, bad, cause, code):
    async with Client(hub.url, None) as client:
        assert await client.refused("ping") == "unauthorized"
        error = (await client.request("hello", token=bad()))["error"]
        assert await client.closed() == code
    assert error["code"] == "unauthorized"
    assert cause in error["message"]
    response = await hub.http("GET", "/v1/sessions", headers=bearer(bad()))
    assert (response.status, response.json["error"]) == (401, error)


async def test_an_issuers_clock_may_be_a_little_ahead(hub, user):
    early = token(user, iat=time.time() + 20, nbf=time.time() + 20)
    assert (await hub.http("GET", "/v1/sessions", headers=bearer(early))).status == 200


async def test_the_api_key_acts_for_a_named_user_and_a_token_cannot_stand_in_for_it(hub, user):
    assert (await hub.http("GET", "/v1/sessions", backend=True)).code == "bad_request"
    assert (await hub.http("GET", "/v1/sessions")).status == 401
    assert (await hub.http("DELETE", "/v1/user", user)).status == 403
    almost = bearer(API_KEY[:-1]) | {"Afterword-User": user}
    assert (await hub.http("DELETE", "/v1/user", headers=almost)).status == 401
    run = await hub.submit(user, "echo", "Mine.")
    assert (await hub.http("GET", f"/v1/runs/{run}", "other", headers={"Afterword-User": user})).status == 404


async def test_origins_and_backend_only_submits(shared, user):
    hub = shared.hub(allowed_origins="https://App.example.com:443/, http://localhost:5173", submit="Backend")
    for origin in ("https://app.example.com", "http://localhost:5173", hub.url):
        async with hub.client(user, origin=origin) as client:
            assert await client.refused("submit", session="s", agent="echo") == "forbidden"
        asked = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        assert (await hub.http("OPTIONS", "/v1/sessions", headers=asked)).headers[
            "Access-Control-Allow-Origin"
        ] == origin
    for origin in ("https://app.example.com.evil.test", "http://app.example.com", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            await hub.client(user, origin=origin).__aenter__()
        response = await hub.http("GET", "/v1/sessions", user, headers={"Origin": origin})
        assert "Access-Control-Allow-Origin" not in response.headers
    assert (await hub.http("POST", "/v1/sessions/s/runs", user, {"agent": "echo"})).status == 403
    await hub.submit(user, "echo", "Billed.", backend=True)
    hub.kill()


async def test_jwks_with_rotation_an_outage_and_algorithm_confusion(stack):
    keys = {
        "old": (rsa.generate_private_key(65537, 2048), "RS256"),
        "new": (ec.generate_private_key(ec.SECP256R1()), "ES256"),
    }
    published = ["old"]
    claims = {"sub": "u", "exp": time.time() + 600, "aud": "chat", "iss": "idp"}

    async def jwks(request):
        listed = [
            jwt.get_algorithm_by_name(keys[kid][1]).to_jwk(keys[kid][0].public_key(), as_dict=True)
            | {"kid": kid}
            for kid in published
        ]
        return web.json_response({"keys": listed}, status=200 if published else 500)

    async def status(value):
        return (await hub.http("GET", "/v1/sessions", headers=bearer(value))).status

    def signed(kid, **changes):
        return jwt.encode(claims | changes, *keys[kid], headers={"kid": kid})

    def confused():
        """HS256, with the public key as the secret."""
        public = keys["old"][0].public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        parts = [json.dumps(part).encode() for part in ({"alg": "HS256", "kid": "old"}, claims)]
        signing = b".".join(base64.urlsafe_b64encode(part).rstrip(b"=") for part in parts)
        return (
            signing
            + b"."
            + base64.urlsafe_b64encode(hmac.digest(public, signing, hashlib.sha256)).rstrip(b"=")
        ).decode()

    provider = web.Application()
    provider.router.add_get("/jwks", jwks)
    async with TestServer(provider) as server:
        hub = stack.hub(secret=None, jwks_url=server.make_url("/jwks"), jwt_audience="chat", jwt_issuer="idp")
        assert await status(signed("old")) == 200
        for bad in (signed("old", aud="other"), signed("old", iss="other"), confused(), signed("new")):
            assert await status(bad) == 401
        published.clear()
        assert [await status(signed("new")), await status(signed("old"))] == [503, 200]
        published.append("new")
        assert [await status(signed("new")), await status(signed("old"))] == [200, 401]


@pytest.mark.parametrize("apart_by", ["prefix", "database"])
async def test_two_deployments_on_one_redis_share_nothing(tmp_path, folder, user, apart_by):
    redis = Single(tmp_path)
    other = (
        {"prefix": "same:2"} if apart_by == "prefix" else {"prefix": "same", "redis_url": f"{redis.url}/1"}
    )
    with Stack(redis, folder, prefix="same") as one, Stack(redis, folder, **other) as two:
        hubs = [stack.hub(wait=False) for stack in (one, two)]
        for stack in (one, two):
            stack.worker(wait=False)
        one.ready(), two.ready()
        async with hubs[0].client(user) as first, hubs[1].client(user) as second:
            views = [await first.subscribe(), await second.subscribe()]
            runs = [await first.submit("echo", "One.", key="k"), await second.submit("echo", "Two.", key="k")]
            assert [(await view.ended(run))["text"] for view, run in zip(views, runs, strict=True)] == [
                "One.",
                "Two.",
            ]
            assert runs[1] not in str(first.frames)
            assert runs[0] not in str(second.frames)
        assert (await hubs[1].http("GET", f"/v1/runs/{runs[0]}", user)).status == 404
    redis.close()
