"""Telling a provider that is busy from one that will not answer, however long we wait."""

import re
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

import httpx2

from afterword.worker.models.body import Body, EventData, json_or_none

Refusal = Literal["model_busy", "model_quota"]
"""Each is also the code of the text that tells the user."""

_MODEL_PATHS = ("/chat/completions", "/v1/messages", "/v1/responses", "/v1/embeddings")
_NO_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(?:spend|usage)_limit_(?:exceeded|reached)"  # OpenAI, Anthropic
    r"|credit balance is too low|specified (?:workspace )?API usage limits"  # Anthropic, with status 400
    r"|PerDayPer|exceeded_current_quota_error"  # Gemini, Kimi
)
# Qwen says `insufficient_quota` of its limit for a minute.
_QUOTA_FOR_A_MINUTE = re.compile(r"#token-limit|Allocated quota exceeded")
_BUSY = re.compile(
    r"overload|rate_limit|too_many_requests|slow_down|'code': '?(?:429|503|529)\b", re.IGNORECASE
)
_BEFORE_OUTPUT = (
    "ping",
    "keepalive",
    "message_start",
    "response.created",
    "response.queued",
    "response.in_progress",
)


async def refusal_in(body: Body, request: httpx2.Request) -> Refusal | None:
    """`model_busy` only if the request had no effect, and may pass later."""
    live = body.live
    is_for_model = request.url.path.endswith(_MODEL_PATHS) and b'"model"' in request.content
    if live.is_success and body.is_events and is_for_model:
        said = await _error_before_output(body)
        is_busy = bool(_BUSY.search(said))
    elif live.status_code in (400, 402, 429, 503, 529):
        await body.open_until(lambda _: False)
        said = body.opening.decode(errors="replace")
        # A proxy also answers 503 when it loses a server that has taken the request, and may have acted on it.
        is_overloaded = is_for_model or "retry-after" in live.headers or "overload" in said.lower()
        is_busy = live.status_code in (429, 529) or (live.status_code == 503 and is_overloaded)
    else:
        return None
    if live.status_code == 402 or (_NO_QUOTA.search(said) and not _QUOTA_FOR_A_MINUTE.search(said)):
        return "model_quota"
    if "Request too large" in said:  # for OpenAI's limit of a whole minute
        live.headers["x-should-retry"] = "false"
    return "model_busy" if is_busy and live.headers.get("x-should-retry") != "false" else None


def asked_wait(headers: httpx2.Headers) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return 0


async def _error_before_output(body: Body) -> str:
    data, first = EventData(), list[Any]()

    def has_begun(chunk: bytes) -> bool:
        first.extend(it for it in map(json_or_none, data.feed(chunk)) if not _is_before_output(it))
        return bool(first)

    await body.open_until(has_begun)
    match first:
        case [{"error": error} | {"response": {"error": error}}, *_] if error:
            return str(error)
        case [{"type": "error"} as error, *_]:
            return str(error)
    return ""


def _is_before_output(event: Any) -> bool:
    match event:
        case {"error": error} if error:
            return False
        case {"choices": []}:
            return True
        case {"choices": [{"delta": dict(delta)} as choice]}:
            return not choice.get("finish_reason") and not any(
                delta[name] for name in delta.keys() - {"role"}
            )
    return isinstance(event, dict) and event.get("type") in _BEFORE_OUTPUT
