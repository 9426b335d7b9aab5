"""What makes two requests to a model the same one, for a run's journal."""

import hashlib
from collections.abc import Collection
from typing import Any

import httpx2
import orjson

from afterword.core.wire.codec import digest
from afterword.worker.attempt.journal import Request

# The Agents SDK makes this one up for each run.
_ALWAYS_IGNORED = ("prompt_cache_key",)


def identify(request: httpx2.Request, ignore: Collection[str]) -> Request:
    """Headers are left out: they hold keys, retry counts and trace ids."""
    url, content_type = request.url, request.headers.get("content-type", "")
    fields = {"(address)": digest(url.port, url.raw_path.decode())}
    if "json" in content_type and (body := _json_object(request.content)) is not None:
        ignored = {*_ALWAYS_IGNORED, *ignore}
        fields |= {name: digest(value) for name, value in body.items() if name not in ignored}
    else:
        boundary = content_type.partition("boundary=")[2].encode()
        fields["(body)"] = hashlib.sha256(request.content.replace(boundary, b"")).hexdigest()
    return Request(f"{request.method} {url.host} …/{url.path.rpartition('/')[2]}", fields)


def _json_object(content: bytes) -> dict[str, Any] | None:
    """None for JSON lines too, and for what only a lenient encoder writes, such as NaN or half an emoji."""
    try:
        body = orjson.loads(content)
    except orjson.JSONDecodeError:
        return None
    return body if isinstance(body, dict) else None
