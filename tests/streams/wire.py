"""One response of a model, as each API puts it on the wire."""

import json
from typing import NamedTuple


class Turn(NamedTuple):
    text: str = ""
    calls: tuple = ()
    """Pairs of a tool's name and its arguments as JSON."""
    hold: bool = False
    """After the text, keep the response open until the client hangs up."""
    reasoning: str = ""
    source: str | None = None
    stop: str | None = "stop"
    """`length`, `content_filter`, or None for a stream that just ends after its text."""
    piece: int = 4
    numbered: bool = True
    """Whether a chat stream's calls have an index."""

    def pieces(self, text):
        return [text[start : start + self.piece] for start in range(0, len(text), self.piece)]

    @property
    def breaks_off(self):
        return self.hold or self.stop is None


def chat(turn, id=1):
    head = {"id": f"chat-{id}", "object": "chat.completion.chunk", "created": 1, "model": "local"}

    def chunk(finish_reason=None, **delta):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    yield chunk(role="assistant")
    yield from (chunk(reasoning_content=piece) for piece in turn.pieces(turn.reasoning))
    yield from (chunk(content=piece) for piece in turn.pieces(turn.text))
    if turn.breaks_off:
        return
    if turn.source:
        cited = {"url": turn.source, "title": "A page", "start_index": 0, "end_index": 1}
        yield chunk(annotations=[{"type": "url_citation", "url_citation": cited}])
    for index, (name, arguments) in enumerate(turn.calls):
        place = {"index": index} if turn.numbered else {}
        call = {**place, "id": f"call_{id}_{index}", "type": "function"}
        yield chunk(tool_calls=[{**call, "function": {"name": name, "arguments": ""}}])
        for piece in turn.pieces(arguments):
            yield chunk(tool_calls=[{**place, "function": {"arguments": piece}}])
    yield chunk("tool_calls" if turn.calls and turn.stop == "stop" else turn.stop)
    yield {**head, "choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}}


def anthropic(turn, id=1):
    def event(kind, **fields):
        return {"type": kind, **fields}

    def deltas(kind, field, content):
        return [{"type": kind, field: piece} for piece in turn.pieces(content)]

    head = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "local", "content": []}
    yield event("message_start", message={**head, "usage": {"input_tokens": 10, "output_tokens": 1}})
    yield event("ping")
    blocks = []
    if turn.reasoning:
        signed = [
            *deltas("thinking_delta", "thinking", turn.reasoning),
            {"type": "signature_delta", "signature": "s"},
        ]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, signed))
    if turn.text:
        blocks.append(({"type": "text", "text": ""}, deltas("text_delta", "text", turn.text)))
    if turn.source and not turn.breaks_off:
        cited = {"type": "web_search_result_location", "url": turn.source, "title": "A page"}
        cited |= {"cited_text": "", "encrypted_index": ""}
        blocks[-1][1].append({"type": "citations_delta", "citation": cited})
    for index, (name, arguments) in enumerate(() if turn.breaks_off else turn.calls):
        block = {"type": "tool_use", "id": f"toolu_{id}_{index}", "name": name, "input": {}}
        blocks.append((block, deltas("input_json_delta", "partial_json", arguments)))
    for index, (block, changes) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=block)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in changes)
        yield event("content_block_stop", index=index)
    if turn.breaks_off:
        return
    reasons = {"stop": "tool_use" if turn.calls else "end_turn", "length": "max_tokens"}
    reasons["content_filter"] = "refusal"
    yield event(
        "message_delta", delta={"stop_reason": reasons.get(turn.stop, turn.stop)}, usage={"output_tokens": 3}
    )
    yield event("message_stop")


def responses(turn, id=1):
    for number, event in enumerate(_responses(turn, id)):
        yield {**event, "type": f"response.{event['type']}", "sequence_number": number}


def _responses(turn, id):
    head = {"id": f"resp_{id}", "object": "response", "created_at": 1, "model": "local", "tools": []}
    head |= {"tool_choice": "auto", "parallel_tool_calls": True}
    yield {"type": "created", "response": {**head, "status": "in_progress", "output": []}}
    output = []

    def item(empty, events, whole):
        place = {"item_id": empty["id"], "output_index": len(output)}
        yield {"type": "output_item.added", "output_index": len(output), "item": empty}
        yield from ({**event, **place} for event in events)
        output.append(empty | whole)
        yield {"type": "output_item.done", "output_index": len(output) - 1, "item": output[-1]}

    if turn.reasoning:
        part = {"type": "summary_text", "text": ""}
        events = [{"type": "reasoning_summary_part.added", "part": part}]
        events += [
            {"type": "reasoning_summary_text.delta", "delta": it} for it in turn.pieces(turn.reasoning)
        ]
        empty = {"id": f"rs_{id}", "type": "reasoning", "summary": []}
        yield from item(
            empty,
            [it | {"summary_index": 0} for it in events],
            {"summary": [part | {"text": turn.reasoning}]},
        )
    if turn.text:
        part = {"type": "output_text", "text": "", "annotations": []}
        cited = {
            "type": "url_citation",
            "url": turn.source,
            "title": "A page",
            "start_index": 0,
            "end_index": 1,
        }
        notes = [cited] if turn.source and not turn.breaks_off else []
        events = [{"type": "content_part.added", "part": part}]
        events += [
            {"type": "output_text.delta", "delta": it, "logprobs": []} for it in turn.pieces(turn.text)
        ]
        events += [
            {"type": "output_text.annotation.added", "annotation": it, "annotation_index": 0} for it in notes
        ]
        empty = {
            "id": f"msg_{id}",
            "type": "message",
            "role": "assistant",
            "status": "in_progress",
            "content": [],
        }
        whole = {"status": "completed", "content": [part | {"text": turn.text, "annotations": notes}]}
        yield from item(empty, [it | {"content_index": 0} for it in events], whole)
    if turn.breaks_off:
        return
    status = "completed" if turn.stop == "stop" else "incomplete"
    for index, (name, arguments) in enumerate(turn.calls):
        empty = {
            "id": f"fc_{id}_{index}",
            "type": "function_call",
            "call_id": f"call_{id}_{index}",
            "name": name,
        }
        events = [{"type": "function_call_arguments.delta", "delta": it} for it in turn.pieces(arguments)]
        yield from item(empty | {"arguments": ""}, events, {"arguments": arguments, "status": status})
    usage = {"input_tokens": 10, "output_tokens": 3, "total_tokens": 13}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    why = None if turn.stop == "stop" else {"reason": turn.stop.replace("length", "max_output_tokens")}
    ended = {"status": status, "output": output, "usage": usage, "incomplete_details": why}
    yield {"type": status, "response": head | ended}


def as_sse(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()
