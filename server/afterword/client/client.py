"""The socket protocol's operations."""

import asyncio
import secrets
from collections.abc import Callable, Generator, Sequence
from ssl import SSLContext
from types import EllipsisType
from typing import Any, Self, TypedDict, Unpack

from afterword.client.connection import Connection, Frame, Token
from afterword.client.session import Session
from afterword.core.errors import Refused
from afterword.core.runs.run import RunObject


class Page(TypedDict, total=False):
    """What a client may say of itself, as a web page does."""

    browser_tools: list[dict[str, Any]]
    ui_state: Any
    ui_context: list[dict[str, Any]]


def connect(
    url: str,
    token: Token,
    *,
    timeout: float = 30,
    on_inbox: Callable[[Frame], object] | None = None,
    ssl: SSLContext | None = None,
) -> "Client":
    """For `async with`, or to be awaited and later closed.

    `token` may be a function, plain or async, that is asked for each new connection. `timeout` is how long a
    request waits out an outage. `on_inbox` is called with each `inbox` frame.
    """
    return Client(Connection(url, token, timeout, ssl), on_inbox)


class Client:
    """Reconnects and resumes by itself. Every method raises `Refused` with the hub's code."""

    def __init__(self, connection: Connection, on_inbox: Callable[[Frame], object] | None) -> None:
        self._connection = connection
        self._on_inbox = on_inbox
        self._name = secrets.token_hex(8)
        self._sessions: dict[str, Session] = {}
        connection.on_frame = self._route
        connection.on_reconnect = self._resume
        connection.on_failure = self._end

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        if not self.user:
            await self._connection.open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    @property
    def user(self) -> str:
        return self._connection.user

    @property
    def connected(self) -> bool:
        return self._connection.connected

    async def close(self) -> None:
        await self._connection.close()

    async def subscribe(self, session: str) -> Session:
        """The session with its latest runs, kept up to date from now on. The same name gives the same object."""
        held = self._sessions.setdefault(session, Session(self._connection, session))
        if held.epoch is None:
            try:
                await held._catch_up()
            except Refused as refusal:
                self._forget(session, refusal)
                raise
        return held

    async def unsubscribe(self, session: str) -> None:
        self._forget(session, Refused("not_found", "The session was unsubscribed."))
        await self._connection.request("unsubscribe", session=session)

    async def submit(
        self,
        session: str,
        agent: str,
        input: Any = None,
        *,
        key: str | None = None,
        locale: str | None = None,
        detach_after: float | None = None,
        options: Any = None,
        files: Sequence[str] = (),
        parent: str | EllipsisType | None = ...,
        replaces: str | None = None,
        **page: Unpack[Page],
    ) -> str:
        """Starts one run, however often the connection drops meanwhile, and gives its id.

        It follows the session's previous run, or `parent`, where None is no run at all. With `replaces`, it is a
        new version of that run.
        """
        _check(page)
        optional = {"input": input, "locale": locale, "detach_after": detach_after, "options": options}
        optional |= {"files": files or None, "replaces": replaces, **page}
        fields = {name: value for name, value in optional.items() if value is not None}
        if parent is not ...:
            fields["parent"] = parent
        reply = await self._connection.request(
            "submit", session=session, agent=agent, key=_key(key), **fields
        )
        return str(reply["run"])

    async def run(
        self,
        session: str,
        agent: str,
        input: Any = None,
        *,
        key: str | None = None,
        options: Any = None,
        files: Sequence[str] = (),
        parent: str | EllipsisType | None = ...,
        replaces: str | None = None,
        **page: Unpack[Page],
    ) -> RunObject:
        """Subscribes, submits, and gives the run once it has ended."""
        held = await self.subscribe(session)
        run = await self.submit(
            session,
            agent,
            input,
            key=key,
            options=options,
            files=files,
            parent=parent,
            replaces=replaces,
            **page,
        )
        return await held.result(run)

    async def steer(self, run: str, input: Any, *, key: str | None = None) -> None:
        """Gives a live run of a steerable agent a message, once."""
        await self._connection.request("steer", run=run, input=input, key=_key(key))

    async def cancel(self, run: str) -> None:
        await self._connection.request("cancel", run=run)

    async def detach(self, run: str) -> None:
        await self._connection.request("detach", run=run)

    async def seen(self, run: str) -> None:
        """Says that a person looked at the ended run, which withdraws its notification."""
        await self._connection.request("seen", run=run)

    async def answer(
        self, run: str, question: str, value: Any, *, error: str | None = None, **page: Unpack[Page]
    ) -> None:
        """`error` and the page's fields are for a browser tool's call."""
        _check(page)
        await self._connection.request("answer", run=run, question=question, value=value, error=error, **page)

    async def claim(self, run: str, question: str) -> bool:
        """Takes a browser tool's call for 10 seconds, or keeps it. False if another client has it, or it is over."""
        try:
            await self._connection.request("claim", run=run, question=question, by=self._name)
        except Refused as refusal:
            if refusal.code != "conflict":
                raise
            return False
        return True

    def _route(self, frame: Frame) -> None:
        if frame.get("type") == "inbox":
            if self._on_inbox is not None:
                asyncio.get_running_loop().call_soon(self._on_inbox, frame)  # its exceptions stay its own
        elif session := self._sessions.get(frame.get("session", "")):
            session._apply(frame)

    def _resume(self) -> None:
        for session in self._sessions.values():
            session._resume()

    def _forget(self, session: str, why: Refused) -> None:
        if held := self._sessions.pop(session, None):
            held._end(why)

    def _end(self, failure: Refused) -> None:
        for session in list(self._sessions):
            self._forget(session, failure)


def _check(page: Page) -> None:
    """The hub ignores fields that it doesn't know."""
    for name in page.keys() - Page.__annotations__.keys():
        raise TypeError(f"Unexpected keyword argument {name!r}.")


def _key(given: str | None) -> str:
    return secrets.token_hex(16) if given is None else given
