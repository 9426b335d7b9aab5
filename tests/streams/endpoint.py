"""A chat endpoint that responds as a test tells it to."""

from aiohttp import web

from tests.harness.processes import free_port

HALF = b'data: {"type":"text-delta","id":"t","delta":"Half"}\n\n'
DONE = b"data: [DONE]\n\n"
SSE = {"Content-Type": "text/event-stream"}


class Endpoint:
    def __init__(self):
        self.port, self.requests, self.respond = free_port(), [], None
        self.url = f"http://127.0.0.1:{self.port}/chat"
        self.runner = web.ServerRunner(web.Server(self._handle, handler_cancellation=True))

    async def start(self):
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", self.port).start()

    def will_send(self, body=HALF + DONE, headers=SSE, **options):
        async def respond(_):
            return web.Response(body=body, headers=headers, **options)

        self.respond = respond

    async def _handle(self, request):
        self.requests.append((request.headers, await request.json()))
        return await self.respond(request)
