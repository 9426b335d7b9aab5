"""A hub's long-lived connections, and the tokens that have been ended since they were let in."""

import asyncio
from collections.abc import Callable
from enum import IntEnum

from afterword.core.errors import Refused
from afterword.core.rules.profiles import takes_claim
from afterword.core.rules.records import User
from afterword.hub.auth import Auth, Caller, TokenExpired
from afterword.store.alarm import keep_looking
from afterword.store.erasure import REVOCATIONS, revocations_since
from afterword.store.profiles import apply_claim, read_user
from afterword.store.store import Store

_REMEMBERED_USERS = 10_000
# A revocation may be committed a while after the time that it bears.
_OVERLAP = 30.0


class Close(IntEnum):
    RECONNECT = 4000
    TOKEN_EXPIRED = 4001
    NO_HELLO = 4002
    TOO_MANY_SOCKETS = 4004
    BAD_TOKEN = 4100


Closer = Callable[[Close], object]
_Times = tuple[float | None, float | None, float | None]


class Connections:
    def __init__(self, store: Store, auth: Auth) -> None:
        self.open: dict[Closer, Caller | None] = {}
        self.leaving = False
        self._store, self._auth = store, auth
        self._known: dict[str, _Times] = {}
        """By user's key: when their tokens were revoked, they were erased, and their contacts were set."""
        self._ended: dict[str, _Times] = {}
        self._looked_at = store.now()

    def hold(self, close: Closer, caller: Caller | None = None) -> None:
        """One whose handshake ends after the goodbyes have begun gets its own."""
        self.open[close] = caller
        if self.leaving:
            asyncio.get_running_loop().call_soon(close, Close.RECONNECT)

    def let_go(self, close: Closer) -> None:
        self.open.pop(close, None)

    async def sign_in(self, token: str) -> Caller:
        caller = await self._auth.verify(token)
        if (key := self._store.user_key(caller.user)) not in self._known:
            self._remember(key, _times(await read_user(self._store, caller.user)))
        revoked_at, erased_at, contacts_at = self._known[key]
        if refusal := _why_ended(caller, self._ended.get(key) or self._known[key]):
            raise refusal
        known, issued_at = User(key=key, erased_at=erased_at, contacts_at=contacts_at), caller.issued_at or 0
        if "contacts" in (claims := caller.claims) and takes_claim(known, issued_at):
            await apply_claim(self._store, caller.user, claims["contacts"], issued_at)
            self._remember(key, (*self._known.get(key, (revoked_at, erased_at))[:2], issued_at))
        return caller

    async def follow_revocations(self) -> None:
        await keep_looking(self._store, REVOCATIONS, self.look)

    async def look(self) -> None:
        now = self._store.now()
        ended = {
            user.key: _times(user)
            for user in await revocations_since(self._store, self._looked_at - _OVERLAP)
        }
        is_new, self._ended, self._looked_at = ended != self._ended, ended, now
        self._known |= {key: times for key, times in ended.items() if key in self._known}
        for close, caller in list(self.open.items()) if is_new and ended else ():
            if (
                caller
                and (times := ended.get(self._store.user_key(caller.user)))
                and _why_ended(caller, times)
            ):
                close(Close.TOKEN_EXPIRED)

    def _remember(self, key: str, times: _Times) -> None:
        if key not in self._known and len(self._known) >= _REMEMBERED_USERS:
            del self._known[next(iter(self._known))]
        self._known[key] = times


def _times(user: User) -> _Times:
    return user.revoked_at, user.erased_at, user.contacts_at


def _why_ended(caller: Caller, times: _Times) -> Refused | None:
    revoked_at, erased_at, _ = times
    if caller.issued_at is None and revoked_at and not caller.is_backend:
        return Refused(
            "unauthorized", "This user's tokens have been revoked, so a token needs an `iat` claim."
        )
    if caller.issued_at is not None and caller.issued_at < max(revoked_at or 0, erased_at or 0):
        return TokenExpired("The token has been revoked.")
    return None
