"""Who is calling: a user with a token, or the operator's backend with the API key."""

import hmac
import json
import math
import time
from dataclasses import dataclass
from typing import Any

import jwt

from afterword.core.accounts import account, check_tenant
from afterword.core.config import Config
from afterword.core.errors import Refused, SetupError
from afterword.core.wire.values import jsonable, valid_text
from afterword.hub.jwks import KeySet

USER_LENGTH = 512
_CLOCK_SKEW = 60


@dataclass(frozen=True, slots=True)
class Caller:
    user: str
    """An account."""
    claims_json: bytes = b"{}"
    """Held for a socket's life, and as a dict it takes several times the room."""
    is_backend: bool = False
    expires_at: float = math.inf
    issued_at: float | None = None

    @property
    def claims(self) -> dict[str, Any]:
        claims: dict[str, Any] = json.loads(self.claims_json)
        return claims


class TokenExpired(Refused):
    def __init__(self, message: str = "The token has expired.") -> None:
        super().__init__("unauthorized", message)


class Auth:
    def __init__(self, config: Config) -> None:
        if config.secret is None and config.jwks_url is None:
            raise SetupError(
                "Set AFTERWORD_SECRET or AFTERWORD_JWKS_URL, so that users' tokens can be checked."
            )
        if config.jwks_url and not (config.jwt_audience and config.jwt_issuer):
            raise SetupError(
                "AFTERWORD_JWKS_URL needs AFTERWORD_JWT_AUDIENCE and AFTERWORD_JWT_ISSUER: without them, "
                "a token that the provider issued for another app would pass."
            )
        if config.submit == "backend" and config.api_key is None:
            raise SetupError("AFTERWORD_SUBMIT=backend needs AFTERWORD_API_KEY, or nobody could submit.")
        self._config = config
        self._key_set = KeySet(config.jwks_url) if config.jwks_url else None
        audience = config.jwt_audience
        self._audiences = {audience, *map(str.strip, audience.split(","))} - {""} if audience else set()

    def is_api_key(self, bearer: str) -> bool:
        key = self._config.api_key
        return key is not None and hmac.compare_digest(
            valid_text(bearer).encode(), key.get_secret_value().encode()
        )

    async def verify(self, token: str) -> Caller:
        try:
            key, algorithm = await self._key_for(jwt.get_unverified_header(valid_text(token)))
            claims = jwt.decode(
                token,
                key,
                algorithms=[algorithm],
                issuer=self._config.jwt_issuer,
                options={
                    "require": ["sub", "exp"],
                    "verify_aud": False,
                    # An issuer's clock that is a little ahead is no forgery, and `leeway` would stretch `exp`.
                    "verify_iat": False,
                    "verify_nbf": False,
                },
            )
            self._check_audience(claims)
            if claims.get("sts") == "pending":  # Clerk's, while a second factor or a new password is owed
                raise jwt.InvalidTokenError("its `sts` is pending, so the sign-in is not finished")
            if _is_anonymous(claims) and not self._config.allow_anonymous:
                raise jwt.InvalidTokenError("its user is anonymous, and AFTERWORD_ALLOW_ANONYMOUS is not set")
            expires_at = float(claims["exp"])
            issued_at = float(iat) if isinstance(iat := claims.get("iat"), int | float) else None
            if (
                not isinstance(begins := claims.get("nbf", 0), int | float)
                or begins > time.time() + _CLOCK_SKEW
            ):
                raise jwt.ImmatureSignatureError("its `nbf` has not come yet")
        except jwt.ExpiredSignatureError:
            raise TokenExpired from None
        except jwt.DecodeError as error:
            bad_signature = isinstance(error, jwt.InvalidSignatureError)
            why = "its signature doesn't match" if bad_signature else "it is not a well-formed JWT"
            raise Refused("unauthorized", f"The token is not valid: {why}.") from None
        except (jwt.PyJWTError, OverflowError) as error:
            raise Refused("unauthorized", f"The token is not valid: {error}.") from None
        return Caller(
            account(check_user(claims["sub"]), self._tenant_in(claims)),
            json.dumps(jsonable(claims)).encode(),
            expires_at=expires_at,
            issued_at=issued_at,
        )

    def _tenant_in(self, claims: dict[str, Any]) -> str | None:
        """A claim's name may be an address with dots in it, or else a path such as Clerk's `o.id`."""
        if (claim := self._config.tenant_claim) is None:
            return None
        found: Any = claims
        for name in [claim] if claim in claims else claim.split("."):
            found = found.get(name) if isinstance(found, dict) else None
        if found is None or found == "":
            return None
        if type(found) not in (str, int):
            raise Refused(
                "unauthorized", f"The token is not valid: its `{claim}` must be text or a whole number."
            )
        return check_tenant(str(found), "unauthorized")

    def _check_audience(self, claims: dict[str, Any]) -> None:
        if not self._audiences:
            return
        claim = self._config.jwt_audience_claim
        if (named := claims.get(claim)) is None:
            raise jwt.InvalidAudienceError(
                f"it has no `{claim}`, which AFTERWORD_JWT_AUDIENCE_CLAIM says must name the audience"
            )
        listed = named if claim == "aud" and isinstance(named, list) else [named]
        if not any(audience in listed for audience in self._audiences):
            raise jwt.InvalidAudienceError(f"its `{claim}` names another audience")

    async def _key_for(self, header: dict[str, Any]) -> tuple[Any, str]:
        """The key decides the algorithm. A token only picks one of our keys, and one that this key allows."""
        if header.get("alg") == "HS256" and self._config.secret:
            return self._config.secret.get_secret_value(), "HS256"
        if self._key_set is None or header.get("alg") == "HS256":
            raise jwt.InvalidAlgorithmError("its algorithm is not accepted here")
        for key in await self._key_set.find(header.get("kid")):
            if header.get("alg") in key.algorithms:
                return key.key, header["alg"]
        raise jwt.InvalidAlgorithmError("its algorithm is not one that its key is for")


def _is_anonymous(claims: dict[str, Any]) -> bool:
    """Supabase and Firebase can sign such a token for any visitor, with the issuer and audience of a real user's."""
    match claims:
        case {"is_anonymous": True} | {"firebase": {"sign_in_provider": "anonymous"}}:
            return True
    return False


def check_user(name: str) -> str:
    if not 0 < len(name) <= USER_LENGTH or valid_text(name) != name:
        raise Refused("unauthorized", f"A user's name must be valid text of 1 to {USER_LENGTH} characters.")
    return name
