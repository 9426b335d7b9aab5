"""Web Push: the deployment's key, a browser's subscription, and which push services may be called."""

import base64
import hashlib
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from typing import Annotated

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pydantic import BaseModel, Field, field_validator

PUSH = "push"
VENDOR_HOSTS = (
    "fcm.googleapis.com",
    "jmt17.google.com",
    "*.push.services.mozilla.com",
    "*.push.apple.com",
    "*.notify.windows.com",
)
# Narrow enough that no URL parser can find another host in it.
_ENDPOINT = re.compile(r"(https?://[a-z0-9.-]+(?::[0-9]{1,5})?)/[\w.~%!$&'()*+,;=:@/?-]*", re.ASCII)


class Keys(BaseModel):
    p256dh: Annotated[str, Field(max_length=100)]
    auth: Annotated[str, Field(max_length=30)]

    @field_validator("p256dh")
    @classmethod
    def _check_point(cls, key: str) -> str:
        try:
            ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point := from_base64url(key))
        except ValueError:
            point = b""
        if len(point) != 65:
            raise ValueError("must be an uncompressed P-256 public key in base64url")
        return to_base64url(point)

    @field_validator("auth")
    @classmethod
    def _check_secret(cls, auth: str) -> str:
        if len(secret := from_base64url(auth)) != 16:
            raise ValueError("must be 16 bytes in base64url")
        return to_base64url(secret)


class Subscription(BaseModel):
    """What a browser's `PushSubscription.toJSON()` gives."""

    endpoint: Annotated[str, Field(max_length=2048)]
    keys: Keys
    expiration_time: float | None = Field(None, alias="expirationTime", exclude=True)

    @field_validator("endpoint")
    @classmethod
    def _check_endpoint(cls, endpoint: str) -> str:
        if not _ENDPOINT.fullmatch(endpoint):
            raise ValueError("must be the URL that the browser's push service gave")
        return endpoint

    @property
    def device(self) -> str:
        return "dev_" + hashlib.sha256(self.endpoint.encode()).hexdigest()[:20]

    @property
    def origin(self) -> str:
        return "/".join(self.endpoint.split("/")[:3])

    def is_at(self, hosts: Iterable[str]) -> bool:
        """A host without a scheme means HTTPS."""
        return any(fnmatchcase(self.origin, host if "://" in host else f"https://{host}") for host in hosts)


def new_push_key() -> str:
    """In the form that other Web Push libraries use too: the private number in base64url."""
    return to_base64url(ec.generate_private_key(ec.SECP256R1()).private_numbers().private_value.to_bytes(32))


def read_push_key(key: str) -> ec.EllipticCurvePrivateKey:
    """Raises ValueError."""
    if len(number := from_base64url(key)) != 32:
        raise ValueError("a private key has 32 bytes")
    return ec.derive_private_key(int.from_bytes(number), ec.SECP256R1())


def public_push_key(key: str) -> str:
    """What a browser takes as `applicationServerKey`."""
    public = read_push_key(key).public_key()
    return to_base64url(public.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint))


def to_base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def from_base64url(text: str) -> bytes:
    return base64.urlsafe_b64decode(text + "==")
