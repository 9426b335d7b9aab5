"""An agent that is somebody's HTTP endpoint."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, Literal, get_args

import httpx2

from afterword.core.errors import Failure
from afterword.core.runs.agent import is_duration
from afterword.worker.streams.endpoints.ag_ui import AgUiExchange
from afterword.worker.streams.endpoints.ai_sdk import AiSdkExchange
from afterword.worker.streams.endpoints.base import Exchange
from afterword.worker.streams.endpoints.http import Endpoint, Rejected
from afterword.worker.streams.endpoints.ledger import Ledger, interrupted
from afterword.worker.streams.endpoints.openai import OWN_FIELDS, OpenAiExchange
from afterword.worker.streams.readers import Stream
from afterword.worker.streams.relay import Relay, Relayed
from afterword.worker.streams.said import StreamError

if TYPE_CHECKING:
    from afterword.worker.run import Run

Protocol = Literal["ai-sdk", "ag-ui", "openai"]
Ids = Literal["afterword", "client"]


def remote_agent(
    url: str,
    *,
    protocol: Protocol = "ai-sdk",
    model: str | None = None,
    headers: Mapping[str, str] | None = None,
    allow_options: Collection[str] = (),
    show: bool = True,
    repeatable: bool | None = None,
    ids: Ids = "afterword",
    history: bool = True,
    browser_timeout: float = 60,
) -> Callable[["Run"], Awaitable[None]]:
    try:
        _check(protocol, model, allow_options)
        _check_manner(protocol, ids, history, browser_timeout)
        endpoint = Endpoint(_address(url, protocol), headers or {})
    except ValueError as error:
        raise ValueError(f"For a remote agent, {error}") from None
    if repeatable is None:
        repeatable = protocol == "openai"

    async def remote(run: "Run") -> None:
        exchange: Exchange
        if protocol == "openai":
            exchange = OpenAiExchange(run, model or "", allow_options)
        else:
            exchange = AiSdkExchange(run, history) if protocol == "ai-sdk" else AgUiExchange(run)
        exchange.has_client_ids = ids == "client"
        await exchange.begin()
        relay = Relay(run, Stream(exchange.reader), show)
        ledger = Ledger(run, exchange.worth_keeping, repeatable, exchange.question)
        try:
            await _converse(run, endpoint, exchange, relay, ledger, browser_timeout)
        except (StreamError, httpx2.HTTPError) as error:
            why = str(error) if isinstance(error, StreamError) else f"{type(error).__name__}: {error}"
            failure = StreamError(f"{endpoint.address} ({protocol}) failed. {endpoint.without_secrets(why)}")
        else:
            return
        finally:
            ledger.release()
        if not exchange.called():
            raise failure
        relay.end_calls("unknown")
        raise interrupted(exchange.called()) from failure

    return remote


async def _converse(
    run: "Run", endpoint: Endpoint, exchange: Exchange, relay: Relay, ledger: Ledger, browser_timeout: float
) -> None:
    while True:
        await ledger.next_request()
        relayed = await _request(run, endpoint, exchange, relay, ledger)
        asked_about = {interrupt.call for interrupt in relayed.interrupts}
        for_page = [it for it in relayed.calls if it.id not in asked_about and exchange.runs_in_browser(it)]
        if not (relayed.interrupts or for_page):
            break
        await ledger.keep()
        ledger.release()
        calls = {call.id: call for call in relayed.calls}
        for interrupt in relayed.interrupts:
            if not await exchange.answer(interrupt, calls.get(interrupt.call or "")) and interrupt.call:
                relay.end_call(interrupt.call, "user_canceled")
        for call in for_page:
            result = await run.browser_tool(call.name, call.input, browser_timeout)
            exchange.take_result(call, result)
            relay.end_call(call.id, result.state)
        await exchange.go_on()
    await ledger.keep(whole=True)
    if relayed.finish_reason != "stop":
        run.incomplete(relayed.finish_reason)
    elif relayed.calls:
        relay.end_calls("tool_failed")
        raise Failure(f"The assistant called {relayed.calls[0].name}, a tool that nothing here can run.")


async def _request(
    run: "Run", endpoint: Endpoint, exchange: Exchange, relay: Relay, ledger: Ledger
) -> Relayed:
    while True:
        try:
            return await relay.read(
                _overheard(exchange, ledger, endpoint.events(run, exchange.body(), ledger))
            )
        except Rejected:
            if not exchange.rephrase():
                raise
            await ledger.turned_away()


async def _overheard(exchange: Exchange, ledger: Ledger, events: Any) -> AsyncIterator[Any]:
    exchange.reader.reason, said_done = None, False
    async with aclosing(events):
        async for event in events:
            try:
                is_about_a_call = exchange.hear(event)
            except (KeyError, TypeError) as error:
                yield event  # the reader names most faults better
                raise StreamError(f"It sent a malformed {event.get('type')}: {error!r}") from None
            if is_about_a_call:
                await ledger.keep()
            yield event
            if event.get("type") == "reset-step":  # the run's text is shorter now
                await ledger.keep()
            said_done = said_done or event.get("type") == "done"
    if exchange.reader.reason is None and not said_done:
        raise StreamError("Its stream ended before the answer did.")


def _check(protocol: str, model: str | None, allow_options: Collection[str]) -> None:
    if protocol not in get_args(Protocol):
        raise ValueError(f"the protocol must be ai-sdk, ag-ui or openai, not {protocol!r}.")
    if protocol == "openai" and not model:
        raise ValueError("the protocol openai needs a model.")
    if protocol != "openai" and (model or allow_options):
        raise ValueError(f"a model and allowed options go with the protocol openai, not with {protocol}.")
    if isinstance(allow_options, str):
        raise ValueError(f"allow_options takes a list, as in [{allow_options!r}].")
    if own := [name for name in allow_options if name in OWN_FIELDS]:
        raise ValueError(f"an option can't replace the request's own {own[0]!r}.")


def _check_manner(protocol: str, ids: str, history: bool, browser_timeout: float) -> None:
    if ids not in get_args(Ids):
        raise ValueError(f"ids must be afterword or client, not {ids!r}.")
    if ids == "client" and protocol == "openai":
        raise ValueError("the protocol openai has no ids.")
    if not history and protocol != "ai-sdk":
        raise ValueError(f"the protocol {protocol} always sends the history.")
    if not is_duration(browser_timeout) or not browser_timeout:
        raise ValueError(
            f"the browser's timeout must be a number of seconds above 0, not {browser_timeout!r}."
        )


def _address(given: str, protocol: str) -> httpx2.URL:
    try:
        url = httpx2.URL(given)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise ValueError("the URL needs a scheme and a host, as in http://localhost:3000/api/chat.")
    if url.userinfo:
        raise ValueError("credentials go in AFTERWORD_REMOTE_KEY or headers=, not in the URL.")
    if protocol == "openai":
        return url.copy_with(
            path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        )
    return url
