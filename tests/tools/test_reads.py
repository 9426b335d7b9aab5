"""Clocks, retries, fallbacks and states, with no Redis."""

import asyncio
import socket
import sys
import threading
import time
from contextlib import suppress

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from afterword import (
    AfterwordError,
    App,
    Budget,
    ConnectionFailed,
    InvalidArguments,
    UpstreamError,
    current_call,
)
from afterword.core.timeouts import bucket_of, percentile
from afterword.core.tool import allowance
from afterword.testing import run_agent
from afterword.worker.tools.threads import Threads
from tests.harness.processes import free_port, until


async def hang():
    await asyncio.Future()


def tool(function, **options):
    return App().tool(**options)(function)


def raising(error):
    async def fail():
        raise error

    return fail


async def in_a_run(calling, **options):
    """What `calling` returned, and the run."""
    results = []

    async def agent(run):
        results.append(await calling())

    run = await run_agent(agent, raise_errors=True, **options)
    return results[0] if results else None, run


@given(st.floats(0.001, 1000), st.floats(0, 1000), st.floats(0, 1000))
def test_a_call_never_gets_more_than_its_timeout_or_the_reserve(timeout, remaining, reserve):
    seconds, state = allowance(timeout, remaining, reserve)
    assert seconds == min(timeout, max(0, remaining - reserve))
    assert (state == "tool_timeout") == (seconds == timeout)


@given(st.lists(st.floats(0.001, 1000), min_size=1, unique_by=bucket_of))
def test_a_percentile_is_at_most_a_tenth_too_high(times):
    median = sorted(times)[(len(times) - 1) // 2]
    assert median - 1e-6 <= percentile(dict.fromkeys(map(bucket_of, times), 1), 0.5) <= 1.1 * median + 1e-6


@pytest.mark.parametrize(
    ("options", "seconds"),
    [
        ({}, 15),
        ({"speed": "fast"}, 5),
        ({"speed": "slow"}, 60),
        ({"name": "web_search"}, 8),
        ({"name": "pdf_parse"}, 30),
        ({"name": "cache_get"}, 1),
        ({"name": "web_search", "speed": "slow"}, 60),
        ({"name": "web_search", "speed": "slow", "timeout": 3}, 3),
    ],
)
async def test_the_timeout_comes_from_the_declaration_or_the_name(options, seconds):
    with capture_logs() as lines:
        result = await tool(lambda: current_call().remaining, **options)()
    assert lines[-1]["deadline"] == seconds and 0 < result.value <= seconds


async def test_the_reserve_is_left_for_the_answer():
    executed = []
    slow, next_one = tool(hang), tool(lambda: executed.append(1), fallback=lambda: "instead")

    async def both():
        return await slow(), await next_one()

    (first, second), run = await in_a_run(both, budget=Budget(deadline=60, reserve=59.8))
    assert (first.state, run["state"]) == ("request_timeout", "completed")
    assert (second.state, second.value, executed) == ("request_timeout", "instead", [])


async def test_parallel_calls_have_their_own_clocks_and_contexts():
    meeting = asyncio.Barrier(2)

    async def meet(word):
        await meeting.wait()
        current_call().progress(0.5, word)
        return word

    meet, slow = tool(meet), tool(hang, timeout=0.05)
    results, run = await in_a_run(lambda: asyncio.gather(meet("a"), slow(), meet("b")))
    assert [it.value for it in results] == ["a", None, "b"]
    shown = [(it["call"], it["state"], it["message"]) for it in run["tools"]]
    assert shown == [("c1", "ok", "a"), ("c2", "tool_timeout", None), ("c3", "ok", "b")]


@pytest.mark.parametrize(
    ("error", "state"),
    [
        (ConnectionFailed("secret"), "connection_failed"),
        (ConnectionResetError("secret"), "connection_failed"),
        (UpstreamError("secret", status=429), "upstream_error"),
        (TimeoutError("secret"), "tool_timeout"),
        (KeyError("secret"), "tool_failed"),
        (SystemExit("secret"), "tool_failed"),
        (asyncio.CancelledError("secret"), "tool_failed"),
        (ExceptionGroup("secret", [ConnectionFailed()]), "connection_failed"),
    ],
)
async def test_the_state_names_the_cause_and_only_a_failed_connection_is_retried(error, state):
    tries = []

    async def fail():
        tries.append(1)
        raise error

    result = await tool(fail, retries=1)()
    assert (result.state, bool(result), len(tries)) == (
        state,
        False,
        2 if state == "connection_failed" else 1,
    )
    assert "do not invent" in str(result) and "secret" not in str(result)


@pytest.mark.parametrize("work", [lambda: next(iter(())), sys.exit])
async def test_any_exception_in_a_thread_ends_only_its_call(work):
    assert (await tool(lambda: work())()).state == "tool_failed"


async def test_the_model_learns_what_was_wrong_with_its_arguments():
    assert "days is 1 to 7" in str(await tool(raising(InvalidArguments("days is 1 to 7")))())
    result = await tool(lambda city: city)(town="Oslo")
    assert result.state == "invalid_arguments" and "city" in str(result)


async def test_an_http_clients_own_exceptions_need_no_translating():
    async def get(port):
        if port is None:
            try:
                await get(closed)
            except httpx.ConnectError:
                raise KeyError  # noqa: B904
        await http.get(f"http://127.0.0.1:{port}", timeout=current_call().remaining)

    closed = free_port()
    async with httpx.AsyncClient(trust_env=False) as http:
        assert (await tool(get)(closed)).state == "connection_failed"
        assert (await tool(get)(None)).state == "tool_failed"
        with socket.create_server(("127.0.0.1", 0)) as mute:
            assert (await tool(get, timeout=0.1)(mute.getsockname()[1])).state == "tool_timeout"


async def test_retries_stay_within_the_timeout():
    result = await tool(raising(ConnectionRefusedError()), retries=10**6, timeout=0.5)()
    assert result.state in ("connection_failed", "tool_timeout")


async def test_a_tool_that_swallows_cancellation_does_not_hold_up_its_caller():
    release = asyncio.Event()

    async def stubborn():
        while not release.is_set():
            with suppress(asyncio.CancelledError):
                await release.wait()

    assert (await tool(stubborn, timeout=0.05)()).state == "tool_timeout"
    release.set()


async def test_a_result_that_blocked_the_loop_past_its_limit_is_dropped():
    async def rude():
        time.sleep(0.1)
        return "late"

    result = await tool(rude, timeout=0.05)()
    assert (result.state, result.value) == ("tool_timeout", None)


async def test_a_slow_tool_gives_the_part_it_finished():
    async def parse():
        pages = ["one"]
        current_call().progress(0.5, "Page 1", partial=pages)
        pages.append("half of two")
        await hang()

    result, run = await in_a_run(tool(parse, timeout=0.3))
    assert (result.value, result.partial, result.ok) == (["one"], True, False)
    assert "partial" in str(result) and '["one"]' in str(result) and run["tools"][0]["partial"]


@pytest.mark.parametrize(
    ("fallback", "value", "words"),
    [
        (lambda: "plan b", "plan b", "substitute"),
        (tool(lambda: "plan b"), "plan b", "substitute"),
        (raising(KeyError()), None, "fallback failed"),
        (tool(raising(KeyError())), None, "fallback failed"),
        (hang, None, "fallback timed out"),
        ("cache", None, "no earlier result"),
    ],
)
async def test_a_fallback_fills_the_value_and_leaves_the_state_true(fallback, value, words):
    result, _ = await in_a_run(tool(hang, timeout=0.02, fallback=fallback))
    assert (result.state, result.value, result.stale) == ("tool_timeout", value, False)
    assert "timed out after 0.02 s" in str(result) and words in str(result)


async def test_a_cached_value_is_stale_and_belongs_to_its_arguments():
    up, cache = [True], {}

    async def price(item, currency="EUR"):
        if not up:
            raise ConnectionFailed
        return [item, currency]

    price = tool(price, fallback="cache")
    await in_a_run(lambda: price("tea"), cache=cache)
    up.clear()
    same, _ = await in_a_run(lambda: price(currency="EUR", item="tea"), cache=cache)
    other, _ = await in_a_run(lambda: price("tea", "USD"), cache=cache)
    assert (same.value, same.stale, other.value) == (["tea", "EUR"], True, None)
    assert same.age >= 0 and "stale" in str(same) and "s ago" in str(same)


@pytest.mark.parametrize(("field", "cached"), [("name", "tea"), ("_name", None)])
async def test_the_cache_never_takes_one_object_for_another(field, cached):
    up, cache = [True], {}

    class Product:
        def __init__(self, name):
            setattr(self, field, name)

    async def price(product):
        if not up:
            raise ConnectionFailed
        return getattr(product, field)

    price = tool(price, fallback="cache")
    await in_a_run(lambda: price(Product("tea")), cache=cache)
    up.clear()
    assert (await in_a_run(lambda: price(Product("tea")), cache=cache))[0].value == cached
    assert (await in_a_run(lambda: price(Product("rum")), cache=cache))[0].value is None


@pytest.mark.parametrize(("speed", "level"), [("fast", "info"), ("medium", "warning")])
async def test_a_fast_tool_degrades_quietly(speed, level):
    with capture_logs() as lines:
        await tool(hang, name=speed, speed=speed, timeout=0.01)()
    assert [line["log_level"] for line in lines] == [level]
    assert (
        REGISTRY.get_sample_value("afterword_tool_seconds_count", {"tool": speed, "state": "tool_timeout"})
        == 1
    )


async def test_abandoned_threads_are_replaced_up_to_a_bound_and_then_reported(monkeypatch):
    monkeypatch.setattr("afterword.worker.tools.call.threads", Threads(1))
    release = threading.Event()
    stuck, quick = tool(release.wait, name="stuck", timeout=0.2), tool(lambda: 1, name="quick")
    await stuck()
    assert await quick()
    await stuck()
    with capture_logs() as lines:
        assert (await tool(lambda: 1, timeout=0.05)()).state == "tool_timeout"
        [line] = await until(lambda: [it for it in lines if "never got a thread" in it["event"]])
    assert line["abandoned"] == {"stuck": 2}
    assert REGISTRY.get_sample_value("afterword_tool_threads_abandoned", {"tool": "stuck"}) == 2
    release.set()
    assert await quick()


async def test_a_call_that_the_agent_let_go_of_ends_with_the_run():
    begun, canceled, tasks = asyncio.Event(), asyncio.Event(), []

    async def work():
        begun.set()
        try:
            await hang()
        finally:
            canceled.set()

    async def forget():
        tasks.append(asyncio.create_task(tool(work)()))
        await begun.wait()

    _, run = await in_a_run(forget)
    await asyncio.wait_for(canceled.wait(), 10)
    assert run["tools"][0]["state"] == "tool_failed"


async def test_a_tool_that_asks_the_user_is_not_timed_meanwhile():
    async def approve():
        return await current_call().run.ask("Sure?")

    async def think(question):
        await asyncio.sleep(0.7)
        return "yes"

    result, _ = await in_a_run(tool(approve, timeout=0.5), answers=think)
    assert result.value == "yes"


async def test_blocking_code_in_an_agent_can_call_a_tool():
    whose = tool(lambda: current_call().run.user)
    result, run = await in_a_run(lambda: asyncio.to_thread(lambda: asyncio.run(whose())), user="ann")
    assert (result.value, run["tools"][0]["state"]) == ("ann", "ok")


async def test_a_logged_traceback_shows_no_local_variables(capsys):
    async def log_in(password):
        raise KeyError

    await tool(log_in)("hunter" + str(2))
    logged = capsys.readouterr().out
    assert "in log_in" in logged and "hunter2" not in logged


def test_current_call_says_where_it_works():
    with pytest.raises(AfterwordError, match=r"@app\.tool"):
        current_call()


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"writes": True, "fallback": "cache"}, "Remove fallback="),
        ({"writes": True, "retries": 1}, "Remove retries="),
        ({"confirm": lambda key: 1}, "Add writes=True"),
        ({"writes": True, "confirm": lambda: 1}, "one argument"),
        ({"timeout": -1}, "above 0"),
        ({"timeout": float("nan")}, "above 0"),
        ({"timeout": "5"}, "above 0"),
        ({"speed": "quick"}, "'fast', 'medium' or 'slow'"),
        ({"retries": -1}, "0 or more"),
        ({"fallback": "cached"}, '"cache" or a function'),
        ({"fallback": lambda one, two: 1}, "same arguments"),
        ({"key": "sku"}, "same arguments"),
        ({"passthrough": ["KeyError"]}, "exception classes"),
    ],
)
def test_a_contradictory_declaration_says_what_to_change(options, advice):
    with pytest.raises(ValueError, match=f"@app.tool on hang: .*{advice}"):
        tool(hang, **options)
