"""What makes two requests to a model the same one, for a run's journal."""

import hashlib
import heapq
import re
import zlib
from collections.abc import Collection
from typing import Any

import httpx2
import orjson

from afterword.core.wire.codec import canonical, digest
from afterword.worker.attempt.changed_requests import ModelRequest
from afterword.worker.attempt.journal import Request

# The Agents SDK makes this one up for each run.
_ALWAYS_IGNORED = ("prompt_cache_key",)
# The fields of OpenAI's, Anthropic's, Gemini's and Bedrock's requests, by what they hold. All others are parameters.
_CONVERSATION = ("messages", "input", "contents", "prompt", "previous_response_id", "conversation")
_INSTRUCTIONS = ("system", "instructions", "systemInstruction", "system_instruction")
_MODEL_IN_PATH = re.compile(r"/(?:models?|deployments)/[^/]+?(?=/|:[A-Za-z]+$)")
_SCHEMA_AT = (
    ("response_format",),
    ("text", "format"),
    ("output_config", "format"),
    ("output_format",),
    ("generationConfig", "responseSchema"),
    ("generationConfig", "responseJsonSchema"),
)
_SAMPLED_WORDS = 64


def identify(request: httpx2.Request, ignore: Collection[str]) -> Request:
    """Headers are left out: they hold keys, retry counts and trace ids."""
    url, content_type = request.url, request.headers.get("content-type", "")
    fields = {"(address)": digest(url.port, url.raw_path.decode())}
    to_model = None
    if "json" in content_type and (body := _json_object(request.content)) is not None:
        ignored = {*_ALWAYS_IGNORED, *ignore}
        body = {name: value for name, value in body.items() if name not in ignored}
        fields |= {name: digest(value) for name, value in body.items()}
        to_model = _to_model(url, body, fields)
    else:
        boundary = content_type.partition("boundary=")[2].encode()
        fields["(body)"] = hashlib.sha256(request.content.replace(boundary, b"")).hexdigest()
    return Request(f"{request.method} {url.host} …/{url.path.rpartition('/')[2]}", fields, to_model)


def _to_model(url: httpx2.URL, body: dict[str, Any], fields: dict[str, str]) -> ModelRequest | None:
    """None if it is for no model, or has nothing but instructions to be known by."""
    path, names_model = _MODEL_IN_PATH.subn("", url.raw_path.decode().partition("?")[0])
    messages = body.get("messages")
    if not (names_model or "model" in body or (isinstance(messages, list) and any(map(_role, messages)))):
        return None
    instructions = [body[name] for name in _INSTRUCTIONS if name in body]
    conversation = {name: body[name] for name in _CONVERSATION if name in body}
    if isinstance(
        stored := conversation.get("prompt"), dict
    ):  # OpenAI's reference to instructions that it keeps
        instructions.append([stored.get("id"), stored.get("version")])
        conversation["prompt"] = stored.get("variables")
    for name, items in conversation.items():
        if isinstance(items, list):
            instructions += [it.get("content") for it in items if _role(it) in ("system", "developer")]
            conversation[name] = [it for it in items if _role(it) not in ("system", "developer")]
    if not any(conversation.values()):
        return None
    # A recorded answer is of no use to a reader that expects another form.
    form = [bool(body.get("stream")), *(_undescribed(_at(body, place)) for place in _SCHEMA_AT)]
    settings = {name: it for name, it in fields.items() if name not in (*_CONVERSATION, *_INSTRUCTIONS)}
    words = set(re.findall(r"\w+", canonical(instructions).decode()))
    return ModelRequest(
        digest(url.host, url.port, path, url.query.decode(), conversation, form),
        settings | {"(instructions)": digest(instructions)},
        heapq.nsmallest(_SAMPLED_WORDS, (zlib.crc32(word.encode()) for word in words)),
    )


def _role(message: Any) -> Any:
    return _at(message, ("role",))


def _at(value: Any, place: tuple[str, ...]) -> Any:
    for name in place:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _undescribed(schema: Any) -> Any:
    """A schema's descriptions are instructions too."""
    if isinstance(schema, list):
        return [_undescribed(it) for it in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        name: _undescribed(it) for name, it in schema.items() if name != "description" or isinstance(it, dict)
    }


def _json_object(content: bytes) -> dict[str, Any] | None:
    """None for JSON lines too, and for what only a lenient encoder writes, such as NaN or half an emoji."""
    try:
        body = orjson.loads(content)
    except orjson.JSONDecodeError:
        return None
    return body if isinstance(body, dict) else None
