"""Every model call is counted once, whoever saw it and whatever became of its attempt."""

import asyncio
import json

import httpx2
import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from langchain_openai import ChatOpenAI
from pydantic_ai import Agent, RunContext
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.ui.ag_ui import AGUIEventStream

from afterword import App, http_client
from afterword.core.accounts import account
from afterword.testing import run_agent
from tests.contract.conftest import app, play  # noqa: F401
from tests.contract.reading import hang_in, shows
from tests.harness.clocked import clocked_hub
from tests.streams import wire
from tests.streams.provider import APIS, serving, streamed
from tests.streams.wire import Turn

each_api = pytest.mark.parametrize("api", APIS)
through_either_client = pytest.mark.parametrize("ours", [True, False])


@pytest.fixture
async def provider():
    async with serving() as server:
        yield server


def calls(number):
    return {"input_tokens": 10 * number, "output_tokens": 3 * number}


async def usage_of(agent, **options):
    return (await run_agent(agent, raise_errors=True, **options))["metadata"].get("usage")


async def drain(stream):
    async for _ in stream:
        pass


@each_api
@through_either_client
async def test_sub_agents_count_and_a_relayed_call_counts_once(provider, api, ours):
    async def sub_agent():
        await drain(await provider.ask(api))

    async def agent(run):
        await asyncio.gather(*(sub_agent() for _ in range(9)))
        await run.relay(await provider.ask(api, ours))

    assert await usage_of(agent) == calls(10)


@pytest.mark.parametrize("id", ["always", None])
async def test_a_server_need_not_give_each_response_its_own_id(provider, id):
    provider.first = [streamed(it | {"id": id} for it in wire.chat(Turn("Hi"))) for _ in range(3)]

    async def agent(run):
        await drain(await provider.ask())
        for _ in range(2):
            await run.relay(await provider.ask())

    assert await usage_of(agent) == calls(3)


async def test_a_call_in_a_tools_own_thread_counts(provider):
    async def ask():
        async with http_client() as http:
            await http.post(f"{provider.url}/v1/chat/completions", json={})

    async def agent(run):
        await run.step("ask", lambda: asyncio.run(ask()))

    assert await usage_of(agent) == calls(1)


@through_either_client
async def test_langchains_calls_count_once(provider, ours):
    http = provider.http if ours else None
    model = ChatOpenAI(base_url=f"{provider.url}/v1", api_key="k", http_async_client=http, stream_usage=True)

    async def agent(run):
        for _ in range(2):
            await run.relay(model.astream("Hi"))

    assert await usage_of(agent) == calls(2)


@pytest.mark.parametrize(("main", "delegate"), [(True, True), (True, False), (False, True), (False, False)])
@pytest.mark.parametrize("shares_usage", [True, False])
async def test_pydantic_ais_calls_and_its_delegates_count_once(provider, main, delegate, shares_usage):
    def framework(ours):
        return Agent(OpenAIChatModel("local", provider=OpenAIProvider(openai_client=provider.openai(ours))))

    outer, inner = framework(main), framework(delegate)
    provider.first = [streamed(wire.chat(Turn(calls=[("research", "{}")])))]

    @outer.tool
    async def research(context: RunContext) -> str:
        async with inner.run_stream("Hi", usage=context.usage if shares_usage else None) as result:
            return await result.get_output()

    async def agent(run):
        async with outer.run_stream_events("Hi") as events:
            await run.relay(events)

    assert await usage_of(agent) == calls(3 if delegate or shares_usage else 2)


@through_either_client
async def test_an_ag_ui_adapters_sum_adds_only_what_the_client_has_not_counted(provider, ours):
    framework = Agent(OpenAIChatModel("local", provider=OpenAIProvider(openai_client=provider.openai(ours))))

    async def with_usage(events):
        async for event in AGUIEventStream().transform_stream(events):
            summed = {"type": "RUN_FINISHED", "usage": [{"inputTokens": 10, "outputTokens": 3}]}
            yield summed if event.type == "RUN_FINISHED" else event

    async def agent(run):
        await drain(await provider.ask())
        async with framework.run_stream_events("Hi") as events:
            await run.relay(with_usage(events))

    assert await usage_of(agent) == calls(2)


def with_counts(api, usage):
    *events, last = APIS[api](Turn("Hi"))
    if api == "anthropic":
        return [*events[:-1], events[-1] | {"usage": usage}, last]
    return [*events, last | ({"usage": usage} if api == "chat" else {"response": {"usage": usage}})]


def iteration(kind, given, made, cached=0):
    return {"type": kind, "input_tokens": given, "output_tokens": made, "cache_read_input_tokens": cached}


COUNTS = {
    "anthropic's iterations": (
        "anthropic",
        {"input_tokens": 612, "output_tokens": 40, "output_tokens_details": {"thinking_tokens": 9}}
        | {"iterations": [iteration("compaction", 60_000, 500, 385), iteration("message", 612, 40)]},
        (60_997, 540, 385, 9),
    ),
    "anthropic's cache": (
        "anthropic",
        {"output_tokens": 3, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90},
        (1000, 3, 900, 0),
    ),
    "openai": (
        "chat",
        {"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130}
        | {
            "prompt_tokens_details": {"cached_tokens": 64},
            "completion_tokens_details": {"reasoning_tokens": 20},
        },
        (100, 30, 64, 20),
    ),
    "openai's responses": (
        "responses",
        {"input_tokens": 100, "output_tokens": 30, "total_tokens": 130}
        | {"input_tokens_details": {"cached_tokens": 64}, "output_tokens_details": {"reasoning_tokens": 20}},
        (100, 30, 64, 20),
    ),
    "xai, whose reasoning is beside the output": (
        "chat",
        {"prompt_tokens": 32, "completion_tokens": 9, "total_tokens": 135}
        | {"completion_tokens_details": {"reasoning_tokens": 94}},
        (32, 103, 0, 94),
    ),
    "deepseek": (
        "chat",
        {"prompt_tokens": 100, "completion_tokens": 3, "prompt_cache_hit_tokens": 64},
        (100, 3, 64, 0),
    ),
    "a gateway that gives both forms": (
        "chat",
        {"prompt_tokens": 100, "completion_tokens": 3, "cache_read_input_tokens": 64},
        (100, 3, 64, 0),
    ),
}


def named(counts):
    names = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
    return {name: count for name, count in zip(names, counts, strict=True) if count}


@pytest.mark.parametrize(("api", "usage", "counts"), COUNTS.values(), ids=COUNTS)
@pytest.mark.parametrize("seen_by", ["client", "relay", "both"])
async def test_each_providers_counts_are_read(provider, api, usage, counts, seen_by):
    provider.first = [streamed(with_counts(api, usage))]

    async def agent(run):
        stream = await provider.ask(api, ours=seen_by != "relay")
        await (drain if seen_by == "client" else run.relay)(stream)

    assert await usage_of(agent) == named(counts)


GEMINI = {"promptTokenCount": 10, "candidatesTokenCount": 3, "thoughtsTokenCount": 5, "totalTokenCount": 18}


@pytest.mark.parametrize(
    ("body", "usage"),
    [
        ({"id": "a", "usage": {"prompt_tokens": 10, "completion_tokens": 3}}, calls(1)),
        ({"usage": {"prompt_tokens": 8, "total_tokens": 8}}, {"input_tokens": 8, "output_tokens": 0}),
        ({"usageMetadata": GEMINI}, named((10, 8, 0, 5))),
        ({"usage": {"seats": 4}}, None),
        ({"usage": "Take two a day", "message": "usage"}, None),
        ({"usage": {"prompt_tokens": -1, "completion_tokens": "many", "iterations": [7]}}, None),
        (["usage"], None),
    ],
)
async def test_a_response_that_is_not_streamed_counts_if_it_is_a_models(provider, body, usage):
    provider.first = [web.json_response(body)]

    async def agent(run):
        response = await provider.http.post(provider.url, json={})
        assert (response.json(), response.elapsed.days) == (body, 0)

    assert await usage_of(agent) == usage


@each_api
@given(size=st.integers(1, 400), newline=st.sampled_from([b"\n", b"\r\n"]))
async def test_the_client_counts_however_the_bytes_are_cut(api, size, newline):
    events = APIS[api](Turn(json.dumps({"usage": {"input_tokens": 99}}), piece=99))
    body = b"".join(map(wire.as_sse, events)).replace(b"\n", newline)

    async def pieces():
        for start in range(0, len(body), size):
            yield body[start : start + size]

    def respond(_):
        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=pieces())

    async def agent(run):
        async with http_client(transport=httpx2.MockTransport(respond)) as http:
            assert (await http.post("http://127.0.0.1/v1/messages", json={"model": "m"})).content == body

    assert await usage_of(agent) == calls(1)


@through_either_client
async def test_the_input_of_a_call_that_is_stopped_was_paid_for(provider, ours):
    async def respond(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b"".join(map(wire.as_sse, wire.anthropic(Turn("Once", hold=True)))))
        await asyncio.Future()

    async def agent(run):
        if run.attempt == 1:
            await run.relay(await provider.ask("anthropic", ours))

    provider.respond = respond
    assert await usage_of(agent, interrupts=[shows("Once")]) == {"input_tokens": 10, "output_tokens": 1}


@pytest.mark.parametrize("durable", [True, False])
@through_either_client
async def test_a_lost_attempts_calls_count_and_replayed_ones_do_not(provider, app, play, durable, ours):  # noqa: F811
    @app.agent(durable=durable)
    async def agent(run):
        async def sub_agent():
            await run.relay(await provider.ask("anthropic", ours))

        await run.step("sub-agent", sub_agent)
        await run.relay(await provider.ask("chat", ours))
        run.write(f" Attempt {run.attempt}.")
        await hang_in(run, 1, 2)
        await run.relay(await provider.ask("responses", ours))

    run = await play(agent, interrupts=[shows("Attempt 1"), shows("Attempt 2")])
    assert len(provider.requests) == (3 if durable and ours else 5)
    assert run["metadata"]["usage"] == calls(len(provider.requests))


async def test_a_replayed_ag_ui_endpoint_is_not_counted_again(provider):
    def finished(**fields):
        used = {"inputTokens": 10, "outputTokens": 3, "cachedInputTokens": 4, "reasoningTokens": 1}
        return streamed([{"type": "RUN_FINISHED", "usage": [used, used], **fields}])

    asks = {"type": "interrupt", "interrupts": [{"id": "i", "reason": "input", "message": "Sure?"}]}
    provider.first = [finished(outcome=asks), finished()]
    run = await run_agent(App().remote("remote", provider.url, protocol="ag-ui"), "Hi", answers=["Yes"])
    assert (run["attempt"], run["metadata"]["usage"]) == (2, named((40, 12, 16, 4)))


async def test_what_no_provider_reports_is_estimated_for_the_quota(stack, provider, app):  # noqa: F811
    story = list(wire.chat(Turn("word " * 230, piece=50)))

    async def respond(request):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        await response.write(b"".join(map(wire.as_sse, story if case == "reported" else story[:-1])))
        return await asyncio.Future() if case == "stopped" else response

    @app.agent
    async def teller(run):
        client, asked = provider.openai(case != "only relayed"), [{"role": "user", "content": "why " * 500}]
        await run.relay(await client.chat.completions.create(model="m", messages=asked, stream=True))
        if case == "own count":
            run.metadata(usage=calls(1))

    provider.respond, estimates, stack.settings["tenant_claim"] = respond, {}, "org"
    async with clocked_hub(stack, app=app) as hub:
        for case in ("unreported", "stopped", "only relayed", "reported", "own count"):
            user, tenant = account("ann", case), f"/v1/admin/tenants/{case}"
            await hub.http("PUT", tenant, body={"monthly_tokens": 100}, backend=True)
            run = await hub.submit(user, "teller")
            if case == "stopped":
                await hub.reaches(user, run, lambda it: len(it["text"]) == 1150)
                await hub.http("POST", f"/v1/runs/{run}/cancel", user)
            await hub.ended(user, run)
            [row] = (await hub.http("GET", f"/v1/admin/usage?tenant={case}", backend=True)).json["usage"]
            used = (await hub.http("GET", tenant, backend=True)).json["tokens_this_month"]
            estimates[case] = row.get("estimated_tokens"), used
    assert estimates == {
        "unreported": (900, 900),
        "stopped": (900, 900),
        "only relayed": (300, 300),
        "reported": (None, 13),
        "own count": (None, 13),
    }
