"""Which writes count as the same, and which failures leave one unknown."""

import asyncio
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, SecretStr

from afterword import App, ConnectionFailed, InvalidArguments, UpstreamError, current_call
from afterword.testing import run_agent
from afterword.worker.attempt.host import Host


class Item(BaseModel):
    sku: str


class Order:
    def __init__(self, number):
        self.number = number


async def keys_of(*arguments, **options):
    """The idempotency key of each execution, when a write is called with these side by side."""
    keys = []

    @App().tool(writes=True, **options)
    async def act(what):
        keys.append(current_call().idempotency_key)
        await asyncio.sleep(0)

    async def agent(run):
        assert all(await asyncio.gather(*map(act, arguments)))

    await run_agent(agent, raise_errors=True)
    return keys


@pytest.mark.parametrize(
    "make",
    [
        str,
        lambda n: Item(sku=str(n)),
        lambda n: date(2030, 1, n),
        lambda n: {"price": Decimal(n), "tags": {"a", "b"}},
        lambda n: bytes([255, n]),
        lambda n: SecretStr(str(n)),
        lambda n: 10**30 + n,
        Order,
        lambda n: {"orders": [Order(Order(n))]},
    ],
)
async def test_equal_arguments_are_one_write_and_different_ones_are_two(make):
    first, second = await keys_of(make(1), make(2), make(1))
    assert first != second


async def test_a_write_that_cannot_be_told_from_a_repeat_is_refused():
    rows, client, results, executed = iter([1, 2]), Order(None), [], []

    @App().tool(writes=True)
    async def act(what):
        executed.append(what)
        client.number = object()  # as one that connects at its first use

    async def agent(run):
        for what in (client, client, rows, rows, iter([3])):
            results.append(await act(what))

    await run_agent(agent, raise_errors=True)
    assert (executed, list(rows)) == ([client, rows], [1, 2])
    assert [it.repeated or it.state for it in results] == [
        *("ok", "invalid_arguments"),
        *("ok", True, "invalid_arguments"),
    ]
    assert "differ only in what" in results[-1].error


async def test_key_names_the_call():
    assert len(await keys_of("a", "A", "b", key=lambda what: what.lower())) == 2


@pytest.mark.parametrize(
    ("error", "state", "executions"),
    [
        (InvalidArguments(), "invalid_arguments", 2),
        (UpstreamError(status=409), "upstream_error", 2),
        (ConnectionRefusedError(), "connection_failed", 2),
        (UpstreamError(status=504), "unknown", 1),
        (ConnectionFailed(), "unknown", 1),
        (TimeoutError(), "unknown", 1),
        (KeyError("id"), "unknown", 1),
    ],
)
async def test_a_write_is_tried_again_only_if_it_certainly_had_no_effect(error, state, executions):
    executed = []

    @App().tool(writes=True)
    def act():
        executed.append(1)
        raise error

    async def agent(run):
        return f"{await act()}\n{await act()}"

    run = await run_agent(agent)
    assert (run["tools"][0]["state"], len(executed)) == (state, executions)
    assert run["text"].count("may or may not have happened") == (2 if state == "unknown" else 0)


async def test_a_write_that_times_out_is_confirmed_despite_a_flaky_lookup():
    answers = [KeyError(), None, False, "order 7"]

    def find(key):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    @App().tool(writes=True, timeout=0.2, confirm=find)
    async def act():
        await asyncio.Future()

    async def agent(run):
        return (await act()).state

    run = await run_agent(agent, confirm_for=30)
    assert (run["text"], run["tools"][0]["state"], answers) == ("unknown", "ok", [])


async def test_outside_a_run_every_write_executes():
    act = App().tool(writes=True)(lambda: current_call().idempotency_key)
    assert (await act()).value != (await act()).value


async def test_a_stop_that_comes_as_a_writes_start_is_stored_keeps_it_from_running(monkeypatch):
    storing, stored, done = asyncio.Event(), asyncio.Event(), []

    async def begin_write(*_):
        storing.set()
        return await stored.wait()

    monkeypatch.setattr(Host, "begin_write", begin_write)

    @App().tool(writes=True)
    async def order():
        done.append("order")

    async def agent(run):
        calling = asyncio.ensure_future(order())
        await storing.wait()
        stored.set()
        calling.cancel()
        await asyncio.wait([calling])
        done.append("stopped" if calling.cancelled() else "went on")

    await run_agent(agent, raise_errors=True)
    assert done == ["stopped"]
