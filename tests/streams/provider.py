"""A provider on a real socket, whose every response is a test's own."""

import json
from contextlib import asynccontextmanager

from aiohttp import web
from anthropic import AsyncAnthropic
from openai import AsyncOpenAI

from afterword import http_client
from tests.harness.processes import free_port
from tests.streams import wire
from tests.streams.wire import Turn

ASK = {"model": "local", "messages": [{"role": "user", "content": "Hi"}]}
APIS = {"chat": wire.chat, "responses": wire.responses, "anthropic": wire.anthropic}


def streamed(events):
    return web.Response(body=b"".join(map(wire.as_sse, events)), content_type="text/event-stream")


def refusal(status, error, **headers):
    return web.Response(status=status, text=json.dumps({"error": error}), headers=headers)


class Provider:
    def __init__(self, port):
        self.url, self.requests = f"http://127.0.0.1:{port}", []
        self.first = []
        """Responses to give before the usual one, which says "Hi" for 10 tokens in and 3 out."""
        self.http = http_client()

    async def respond(self, request):
        return self.first.pop(0) if self.first else self.usual(request)

    def usual(self, request):
        if request.path == "/api/chat":
            return streamed([{"type": "text-delta", "id": "t", "delta": "Hi"}, {"type": "finish"}])
        api = {"completions": "chat", "messages": "anthropic"}.get(request.url.name, "responses")
        return streamed(APIS[api](Turn("Hi"), len(self.requests)))

    def openai(self, ours=True):
        return AsyncOpenAI(base_url=f"{self.url}/v1", api_key="k", http_client=self.http if ours else None)

    async def ask(self, api="chat", ours=True, stream=True):
        if api == "anthropic":
            client = AsyncAnthropic(base_url=self.url, api_key="k", http_client=self.http if ours else None)
            return await client.messages.create(**ASK, max_tokens=9, stream=stream)
        if api == "responses":
            return await self.openai(ours).responses.create(model="local", input="Hi", stream=stream)
        return await self.openai(ours).chat.completions.create(**ASK, stream=stream)


@asynccontextmanager
async def serving():
    async def handle(request):
        provider.requests.append((request.headers, await request.read()))
        return await provider.respond(request)

    provider = Provider(port := free_port())
    runner = web.ServerRunner(web.Server(handle, handler_cancellation=True))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, backlog=2048).start()
    try:
        yield provider
    finally:
        await provider.http.aclose()
        await runner.cleanup()
