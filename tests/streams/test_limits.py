"""A provider's limits, and the client's own."""

import asyncio
import resource
import time
from email.utils import formatdate

import anthropic
import openai
import pytest
from aiohttp import web

from afterword import App, Budget, http_client
from afterword.core.config import Config
from afterword.testing import run_agent
from afterword.worker.models import calls
from tests.harness.processes import PATIENCE
from tests.streams import wire
from tests.streams.provider import APIS, ASK, refusal, serving, streamed
from tests.streams.wire import Turn

SLOW_DOWN = {"type": "rate_limit_error", "code": "rate_limit_exceeded", "message": "Rate limit reached"}
OVERLOADED = {"type": "overloaded_error", "message": "Overloaded"}
NO_QUOTA = {
    "type": "insufficient_quota",
    "code": "insufficient_quota",
    "message": "Check your billing details.",
}


@pytest.fixture
async def provider():
    async with serving() as server:
        yield server


@pytest.fixture
def quick_pauses(monkeypatch):
    monkeypatch.setattr(calls, "_FIRST_PAUSE", 0.002)


def agent_for(provider, kind, **options):
    if kind == "remote openai":
        return App().remote("remote", f"{provider.url}/v1", protocol="openai", model="local", **options)
    if kind == "remote ai-sdk":
        return App().remote("remote", f"{provider.url}/api/chat", **options)

    async def agent(run):
        await run.relay(await provider.ask(kind))

    return App().agent(**options)(agent)


each_agent = pytest.mark.parametrize("kind", ["chat", "anthropic", "remote openai", "remote ai-sdk"])


async def test_one_client_carries_as_many_streams_as_a_worker_has_runs(provider):
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # as a worker does
    everyone = asyncio.Barrier(Config().concurrency)

    async def respond(request):
        await everyone.wait()
        return web.Response(text="Hi")

    provider.respond = respond
    async with asyncio.timeout(2 * PATIENCE):
        responses = await asyncio.gather(
            *(provider.http.post(provider.url, timeout=None) for _ in range(everyone.parties))
        )
    assert {response.text for response in responses} == {"Hi"}


@each_agent
async def test_twelve_runs_share_a_key_that_allows_three_at_once(provider, kind):
    places, opens_at = asyncio.Semaphore(3), None

    async def respond(request):
        nonlocal opens_at
        opens_at = opens_at or time.monotonic() + 2  # past the SDKs' own retries
        if places.locked():
            return refusal(429, SLOW_DOWN)
        async with places:
            await asyncio.sleep(opens_at - time.monotonic())
            return provider.usual(request)

    provider.respond, agent = respond, agent_for(provider, kind)
    runs = await asyncio.gather(*(run_agent(agent, "Hi") for _ in range(12)))
    assert [(run["state"], run["text"]) for run in runs] == [("completed", "Hi")] * 12


def in_stream(api, events, error):
    return streamed([*list(APIS[api](Turn("Hi")))[:events], error])


PASSING = {
    "anthropic 529": ("anthropic", lambda: refusal(529, OVERLOADED)),
    "a model's bare 503": ("chat", lambda: web.Response(status=503)),
    "an endpoint's overload": ("remote ai-sdk", lambda: refusal(503, OVERLOADED)),
    "gemini's quota for a minute": (
        "chat",
        lambda: refusal(429, {"message": "You exceeded your current quota", "quotaId": "RequestsPerMinute"}),
    ),
    "qwen's quota for a minute": (
        "chat",
        lambda: refusal(429, NO_QUOTA | {"message": "Allocated quota exceeded, see error-code#token-limit"}),
    ),
    "a senseless Retry-After": ("chat", lambda: refusal(429, SLOW_DOWN, **{"Retry-After": "nan"})),
    "in anthropic's stream": (
        "anthropic",
        lambda: in_stream("anthropic", 2, {"type": "error", "error": OVERLOADED}),
    ),
    "in a chat stream": ("remote openai", lambda: in_stream("chat", 1, {"error": {"code": 429}})),
    "in a responses stream": (
        "responses",
        lambda: in_stream("responses", 1, {"type": "response.failed", "response": {"error": SLOW_DOWN}}),
    ),
}


@pytest.mark.parametrize(("kind", "response"), PASSING.values(), ids=PASSING)
async def test_a_refusal_before_any_output_is_waited_out(provider, quick_pauses, kind, response):
    provider.first = [response() for _ in range(4)]
    run = await run_agent(agent_for(provider, kind), "Hi")
    assert (run["state"], run["text"], len(provider.requests)) == ("completed", "Hi", 5)
    assert len({body for _, body in provider.requests}) == 1
    assert run["metadata"].get("usage") == (
        None if kind == "remote ai-sdk" else {"input_tokens": 10, "output_tokens": 3}
    )


LASTING = {
    "after output": ("anthropic", lambda: in_stream("anthropic", 4, {"type": "error", "error": OVERLOADED})),
    "another error": ("chat", lambda: in_stream("chat", 1, {"error": {"message": "Bad request"}})),
    "the provider says not to": ("chat", lambda: refusal(429, SLOW_DOWN, **{"x-should-retry": "false"})),
    "larger than the limit": (
        "chat",
        lambda: refusal(429, SLOW_DOWN | {"message": "Request too large for m"}),
    ),
    "a proxy lost the endpoint": ("remote ai-sdk", lambda: web.Response(status=503, text="upstream reset")),
    "the endpoint took it": (
        "remote ai-sdk",
        lambda: streamed([{"type": "error", "errorText": "Overloaded"}]),
    ),
}


@pytest.mark.parametrize(("kind", "response"), LASTING.values(), ids=LASTING)
async def test_what_waiting_cannot_safely_mend_is_not_sent_again(provider, kind, response):
    provider.first = [response()]
    run = await run_agent(agent_for(provider, kind), "Hi")
    assert (run["state"], len(provider.requests)) == ("failed", 1)


@pytest.mark.parametrize("header", ["seconds", "milliseconds", "date"])
async def test_retry_after_is_obeyed(provider, header):
    times = []

    async def respond(request):
        times.append(time.time())
        headers = {
            "seconds": {"Retry-After": "1"},
            "milliseconds": {"retry-after-ms": "1000"},
            "date": {"Retry-After": formatdate(time.time() + 2, usegmt=True)},
        }
        return provider.usual(request) if times[1:] else refusal(429, SLOW_DOWN, **headers[header])

    provider.respond = respond
    assert (await run_agent(agent_for(provider, "remote openai"), "Hi"))["text"] == "Hi"
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize("kind", ["chat", "remote ai-sdk"])
@pytest.mark.parametrize(
    ("locale", "waiting", "working"),
    [
        (None, "The model is busy. Waiting for it…", "Still working on it…"),
        ("zh", "模型繁忙，正在等待…", "仍在处理中，请稍候…"),
    ],
)
async def test_the_user_sees_the_wait_and_its_end(provider, kind, locale, waiting, working):
    provider.first, seen = [refusal(429, SLOW_DOWN)], []

    def watch(run):
        if run["progress"] and run["progress"]["message"] not in seen:
            seen.append(run["progress"]["message"])

    await run_agent(agent_for(provider, kind), "Hi", locale=locale, interrupts=[watch])
    assert seen == [waiting, working]


@each_agent
async def test_a_wait_past_the_deadline_is_not_begun_nor_repeated_by_the_sdk(provider, kind):
    provider.first = [refusal(429, SLOW_DOWN, **{"Retry-After": "40"})]
    run = await run_agent(agent_for(provider, kind), "Hi", budget=Budget(deadline=30))
    assert (run["state"], len(provider.requests)) == ("failed", 1)


async def test_waiting_ends_before_the_deadline_and_the_sdk_adds_no_tries(provider):
    provider.first = [refusal(429, SLOW_DOWN) for _ in range(20)]
    run = await run_agent(agent_for(provider, "chat"), budget=Budget(deadline=4))
    assert run["state"] == "failed"
    assert [headers["x-stainless-retry-count"] for headers, _ in provider.requests[:3]] == ["0"] * 3
    assert provider.requests[-1][0]["x-stainless-retry-count"] == "0"


async def test_a_tool_waits_only_within_its_own_timeout(provider):
    provider.first, app = [refusal(429, SLOW_DOWN, **{"Retry-After": "10"})], App()

    @app.tool(timeout=5)
    async def look():
        return (await provider.http.post(provider.url)).status_code

    async def agent(run):
        return str((await look()).value)

    assert (await run_agent(app.agent(agent)))["text"] == "429"


EXHAUSTED = {
    "openai": ("chat", 429, NO_QUOTA),
    "openai's project": ("chat", 429, {"code": "project_spend_limit_exceeded"}),
    "anthropic's cap": (
        "anthropic",
        429,
        SLOW_DOWN | {"details": {"error_code": "enforced_spend_limit_reached"}},
    ),
    "anthropic's credit": (
        "anthropic",
        400,
        {"message": "Your credit balance is too low to access the API."},
    ),
    "gemini's day": ("chat", 429, {"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}),
    "kimi": ("chat", 429, {"type": "exceeded_current_quota_error"}),
    "payment required": ("remote openai", 402, {"message": "Insufficient Balance"}),
    "an endpoint": ("remote ai-sdk", 429, NO_QUOTA),
}


@pytest.mark.parametrize(("kind", "status", "error"), EXHAUSTED.values(), ids=EXHAUSTED)
async def test_an_exhausted_quota_fails_at_once(provider, kind, status, error):
    provider.first = [refusal(status, error)]
    run = await run_agent(agent_for(provider, kind), "Hi")
    assert (run["state"], run["progress"], len(provider.requests)) == ("failed", None, 1)


@pytest.mark.parametrize(("api", "sdk"), [("chat", openai), ("anthropic", anthropic)])
async def test_an_agent_with_a_fallback_need_not_wait(provider, api, sdk):
    provider.first, provider.http = [refusal(429, SLOW_DOWN)], http_client(max_wait=0)

    async def agent(run):
        with pytest.raises(sdk.RateLimitError, match="Rate limit reached"):
            await provider.ask(api)
        await run.relay(wire.chat(Turn("From another model")))

    run = await run_agent(agent, raise_errors=True)
    assert (run["text"], len(provider.requests)) == ("From another model", 1)


async def test_outside_a_run_retries_are_the_sdks(provider):
    provider.first = [refusal(429, SLOW_DOWN, **{"retry-after-ms": "1"}) for _ in range(4)]
    with pytest.raises(openai.RateLimitError):
        await provider.openai().chat.completions.create(**ASK)
    assert len(provider.requests) == 3
