"""Tokens in the shapes that identity providers document, checked with the settings in docs/backend.md."""

import re
import time
from contextlib import asynccontextmanager

import jwt
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from afterword.cli.tokens import mint
from afterword.core.config import Config
from afterword.core.errors import Refused
from afterword.hub.auth import Auth
from tests.harness.processes import ROOT
from tests.harness.stack import SECRET

RSA, EC = rsa.generate_private_key(65537, 2048), ec.generate_private_key(ec.SECP256R1())
COGNITO = "https://cognito-idp.REGION.amazonaws.com/POOL_ID"
CLAIMS = {
    "Auth0": {"iss": "https://DOMAIN/", "aud": ["API_IDENTIFIER", "https://DOMAIN/userinfo"], "azp": "spa"},
    "Clerk": {"iss": "https://FRONTEND_API", "azp": "https://app.example.com", "sid": "sess_1", "v": 2},
    "Cognito, access token": {"iss": COGNITO, "client_id": "CLIENT_ID", "token_use": "access"},
    "Cognito, ID token": {"iss": COGNITO, "aud": "CLIENT_ID", "token_use": "id"},
    "Firebase": {"iss": "https://securetoken.google.com/PROJECT_ID", "aud": "PROJECT_ID", "auth_time": 1},
    "Keycloak": {"iss": "https://HOST/realms/REALM", "aud": "account", "azp": "CLIENT_ID", "typ": "Bearer"},
    "Microsoft Entra ID": {"iss": "https://login.microsoftonline.com/TENANT_ID/v2.0", "aud": "CLIENT_ID"},
    "Okta": {"iss": "https://DOMAIN/oauth2/default", "aud": "api://default", "cid": "spa", "scp": ["openid"]},
    "Supabase": {
        "iss": "https://PROJECT.supabase.co/auth/v1",
        "aud": "authenticated",
        "role": "authenticated",
    },
}


def documented(provider):
    row = re.search(rf"^\| {provider} \|(.+)", (ROOT / "docs/backend.md").read_text(), re.MULTILINE)[1]
    issuer, _, audience, claim = (cell.strip(" `") for cell in row.split("|")[:4])
    return {"jwt_issuer": issuer, "jwt_audience": audience, "jwt_audience_claim": claim}


def public(key, **fields):
    algorithm = jwt.get_algorithm_by_name("RS256" if key is RSA else "ES256")
    return algorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "k", "use": "sig"} | fields


def signed(claims, key=RSA, algorithm="RS256"):
    return jwt.encode({"sub": "ada", "exp": time.time() + 600} | claims, key, algorithm, {"kid": "k"})


@asynccontextmanager
async def auth_with(keys, **settings):
    async def jwks(_):
        return web.json_response({"keys": keys})

    app = web.Application()
    app.router.add_get("/", jwks)
    async with TestServer(app) as server:
        yield Auth(Config(jwks_url=str(server.make_url("/")), **settings))


@pytest.mark.parametrize("provider", CLAIMS)
async def test_a_providers_token_passes_and_one_for_another_app_does_not(provider):
    key, algorithm = (EC, "ES256") if provider == "Supabase" else (RSA, "RS256")
    keys = [public(key) if "Entra" in provider else public(key, alg=algorithm)]
    if provider == "Keycloak":
        keys.append(public(RSA, kid="for-encryption", use="enc", alg="RSA-OAEP"))
    settings, claims = documented(provider), CLAIMS[provider]
    claim = settings["jwt_audience_claim"]
    elsewhere = dict.fromkeys({"aud", "azp", "client_id"} - {claim}, settings["jwt_audience"])
    async with auth_with(keys, **settings) as auth:
        assert (await auth.verify(signed(claims, key, algorithm))).user == "ada"
        for change, cause in (
            ({claim: settings["jwt_audience"] + "2", **elsewhere}, "another audience"),
            ({claim: None, **elsewhere}, "AFTERWORD_JWT_AUDIENCE_CLAIM"),
            ({"iss": claims["iss"] + "2"}, "issuer"),
        ):
            with pytest.raises(Refused, match=cause):
                await auth.verify(signed(claims | change, key, algorithm))


async def test_a_clerk_user_who_still_owes_a_step_is_signed_out():
    async with auth_with([public(RSA)], **documented("Clerk")) as auth:
        assert (await auth.verify(signed(CLAIMS["Clerk"] | {"sts": "active"}))).user == "ada"
        with pytest.raises(Refused, match="sign-in is not finished") as refusal:
            await auth.verify(signed(CLAIMS["Clerk"] | {"sts": "pending"}))
    assert refusal.value.code == "unauthorized"


@pytest.mark.parametrize(
    ("visitor", "member"),
    [
        ({"is_anonymous": True}, {"is_anonymous": False}),
        ({"firebase": {"sign_in_provider": "anonymous"}}, {"firebase": {"sign_in_provider": "password"}}),
    ],
)
async def test_an_anonymous_user_is_let_in_only_by_choice(visitor, member):
    visitor, member = (signed(it, SECRET, "HS256") for it in (visitor, member))
    usual, welcoming = Auth(Config(secret=SECRET)), Auth(Config(secret=SECRET, allow_anonymous=True))
    assert (await usual.verify(member)).user == (await welcoming.verify(visitor)).user == "ada"
    with pytest.raises(Refused, match="AFTERWORD_ALLOW_ANONYMOUS"):
        await usual.verify(visitor)


@pytest.mark.parametrize("algorithm", ["RS384", "RS512", "PS256", "PS384", "PS512"])
async def test_an_rsa_key_takes_any_rsa_algorithm_unless_it_names_one(algorithm):
    claims, settings = {"iss": "i", "aud": "a"}, {"jwt_issuer": "i", "jwt_audience": "a"}
    async with auth_with([public(RSA)], **settings) as auth:
        assert (await auth.verify(signed(claims, RSA, algorithm))).user == "ada"
        for key, other in ((EC, "ES256"), (None, "none"), (2 * SECRET, "HS512")):
            with pytest.raises(Refused, match="algorithm"):
                await auth.verify(signed(claims, key, other))
    async with auth_with([public(RSA, alg="RS256")], **settings) as auth:
        with pytest.raises(Refused, match="algorithm"):
            await auth.verify(signed(claims, RSA, algorithm))


async def test_several_audiences_and_our_own_tokens():
    origins = "https://example.com, https://www.example.com"
    config = Config(secret=SECRET, jwt_audience=origins, jwt_audience_claim="azp")
    auth = Auth(config)
    for token in (mint(config, "ada", 60), signed({"azp": "https://www.example.com"}, SECRET, "HS256")):
        assert (await auth.verify(token)).user == "ada"
    for wrong in ("https://example", "", ["https://example.com"], {"a": 1}):
        with pytest.raises(Refused, match="another audience"):
            await auth.verify(signed({"azp": wrong}, SECRET, "HS256"))
