"""A local server that speaks OpenAI's and Anthropic's streaming APIs, and says what a test tells it to."""

import json
import select
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.harness.processes import PATIENCE


class Turn(NamedTuple):
    text: str = ""
    calls: tuple = ()
    """Pairs of a tool's name and its arguments as JSON."""
    hold: bool = False
    """After the text, keep the response open until the client hangs up."""


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.will_say()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def will_say(self, *turns):
        """With no turn left, it answers 400."""
        self.turns, self.requests, self.hung_up = deque(turns), [], False

    def close(self):
        self.shutdown()
        self.server_close()

    def offered(self, tool):
        """The description and the schema that the last request gave for the tool."""
        tools = (each.get("function", each) for each in self.requests[-1]["tools"])
        found = next(each for each in tools if each["name"] == tool)
        return found["description"], found.get("parameters") or found["input_schema"]

    def tool_results(self):
        """Those in the last request."""
        results = []
        for message in self.requests[-1]["messages"]:
            if message["role"] == "tool":
                results.append(message["content"])
            elif isinstance(message.get("content"), list):
                results += [it["content"] for it in message["content"] if it["type"] == "tool_result"]
        return results


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        # Within one of Anthropic's threads, a request carries only the new messages.
        if previous := request.get("thread", {}).get("previous_message_id"):
            earlier = server.requests[int(previous.removeprefix("msg_")) - 1]
            request = earlier | {"messages": earlier["messages"] + request["messages"]}
        server.requests.append(request)
        if not server.turns:
            return self.send_error(400, "No turn is left")
        turn, number = server.turns.popleft(), len(server.requests)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in (_openai if "/chat/" in self.path else _anthropic)(turn, number):
            self.wfile.write(event.encode())
        if turn.hold and select.select([self.connection], [], [], 2 * PATIENCE)[0]:
            server.hung_up = True  # a client that has sent its request has nothing more to say but goodbye
        return None

    def log_message(self, *_):
        pass


def _pieces(text):
    return [text[start : start + 4] for start in range(0, len(text), 4)]


def _openai(turn, number):
    def chunk(finish_reason=None, **delta):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        head = {"id": f"chat-{number}", "object": "chat.completion.chunk", "created": 1, "model": "local"}
        return f"data: {json.dumps({**head, 'choices': [choice]})}\n\n"

    yield chunk(role="assistant")
    yield from (chunk(content=piece) for piece in _pieces(turn.text))
    if turn.hold:
        return
    for index, (name, arguments) in enumerate(turn.calls):
        head = {"index": index, "id": f"call_{number}_{index}", "type": "function"}
        yield chunk(tool_calls=[{**head, "function": {"name": name, "arguments": ""}}])
        for piece in _pieces(arguments):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield chunk("tool_calls" if turn.calls else "stop")
    yield "data: [DONE]\n\n"


def _anthropic(turn, number):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "local"}
    yield event("message_start", message={**head, "content": [], "usage": usage})
    blocks = [({"type": "text", "text": ""}, "text_delta", "text", turn.text)] if turn.text else []
    for index, (name, arguments) in enumerate(turn.calls):
        block = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": {}}
        blocks.append((block, "input_json_delta", "partial_json", arguments))
    for index, (block, kind, field, content) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=block)
        for piece in _pieces(content):
            yield event("content_block_delta", index=index, delta={"type": kind, field: piece})
        if turn.hold:
            return
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={"stop_reason": "tool_use" if turn.calls else "end_turn"}, usage=usage)
    yield event("message_stop")
