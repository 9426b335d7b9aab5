"""Reading a service's reply. Many refuse a message with status 200, or throttle with 400."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from html import escape
from typing import Any
from urllib.parse import quote, unquote

import orjson

from afterword.core.text.plain import one_line
from afterword.notifier.channels.outcome import UNSTATED_PAUSE, Outcome, judge_refusal, read_retry_after

_QUOTED_LENGTH = 200
_READ_LENGTH = 4000
# Names of fields are compared in lower case, without `_` and `-`.
_WRAPPERS = ("data", "result", "results", "response", "messages", "error", "parameters")
_VERDICTS = ("ok", "success", "status", "result")
_FAULTS = ("errcode", "errorcode", "errno", "error", "errors", "errortext", "failed", "failures")
_CODES = ("errcode", "errorcode", "errno", "code", "error")
_EXPLANATIONS = ("errmsg", "msg", "message", "description", "errortext", "error")
_RECEIPTS = ("id", "sid", "messageid")
_YES = ("true", "ok", "success", "sent", "queued", "accepted")
_NO = ("false", "error", "fail", "failed", "failure", "rejected")
_NO_FAULT = ("0", "no", "none", "false", "ok", "success")
_THROTTLED = re.compile(r"throttl|rate.?limit|too many (requests?|messages)", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_OPAQUE = re.compile(r"[A-Za-z0-9+=%_-]{24,}")


@dataclass(frozen=True)
class Codes:
    """What one service's error codes mean, where its words don't say."""

    zero_is_success: bool = False
    """Any other `code` is then a refusal."""
    limited: Collection[str] = ()
    passing: Collection[str] = ()
    pause: float = UNSTATED_PAUSE


@dataclass(frozen=True)
class Reply:
    status: int
    text: str
    retry_after: str | None

    def judge(self, secrets: str, codes: Codes, *, accepted: bool) -> Outcome:
        """`accepted` is what the sender made of it. No part of `secrets`, a URL say, gets into the reason."""
        body = _parse(self.text)
        fields = list(_fields(body))
        code, explanation = _first(fields, _CODES), _first(fields, _EXPLANATIONS)
        words = " ".join(dict.fromkeys(filter(None, [code, explanation])))
        opening = (orjson.dumps(body).decode() if fields else self.text)[:_READ_LENGTH]
        if not fields:
            words = opening = _TAG.sub(" ", opening).strip()
        if accepted and not (self.status < 300 and _says_no(fields, words, codes)):
            is_clear = self.status != 200 or not body or words.lower() in _YES or _says_yes(fields)
            return Outcome("sent", None if is_clear else self._reason(opening, secrets))
        reason = self._reason(words or opening, secrets)
        wait = self.retry_after or _first(fields, ["retryafter"]) or None
        if code in codes.limited or code == "429" or _THROTTLED.search(words):
            return Outcome("retry", reason, read_retry_after(wait) or codes.pause)
        if code in codes.passing:
            return Outcome("retry", reason, read_retry_after(wait))
        return judge_refusal(self.status, wait, reason)

    def _reason(self, said: str, secrets: str) -> str:
        said = one_line(_mask(said[:_READ_LENGTH], secrets))[:_QUOTED_LENGTH]
        return f"HTTP {self.status}: {said}" if said else f"HTTP {self.status}"


_Fields = list[tuple[str, Any]]


def _parse(text: str) -> Any:
    """JSON as it is, XML as the elements that say what happened, and anything else as text."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return dict(re.findall(r"<(Code|Message|MessageId)>([^<]*)</", text)) or text.strip()


def _fields(body: Any, depth: int = 4) -> Iterator[tuple[str, Any]]:
    """Not every nested one: a reply may echo the message, with any words in it."""
    if depth and isinstance(body, list):
        for entry in body:
            yield from _fields(entry, depth - 1)
    elif depth and isinstance(body, dict):
        named = [(re.sub("[_-]", "", name.lower()), value) for name, value in body.items()]
        yield from named
        for name, value in named:
            if name in _WRAPPERS:
                yield from _fields(value, depth - 1)


def _first(fields: _Fields, names: Collection[str]) -> str:
    found = (value for wanted in names for name, value in fields if name == wanted)
    return next((str(value) for value in found if value and type(value) in (str, int, float)), "")


def _says_no(fields: _Fields, words: str, codes: Codes) -> bool:
    if not fields:
        return re.match(r"(err|error|fail|failed|failure)\b", words, re.IGNORECASE) is not None
    return any(
        (name in _VERDICTS and str(value).lower() in _NO)
        or (name in _FAULTS and _is_fault(value))
        or (
            name == "code"
            and (value if codes.zero_is_success else re.fullmatch("[45][0-9][0-9]", str(value)))
        )
        for name, value in fields
    )


def _is_fault(value: Any) -> bool:
    """Burst SMS reports success as an `error` with the code SUCCESS."""
    code = value.get("code", value) if isinstance(value, dict) else value
    return bool(code) and str(code).lower() not in _NO_FAULT


def _says_yes(fields: _Fields) -> bool:
    return any(
        (name in _VERDICTS and str(value).lower() in _YES)
        or (name in (*_CODES, *_FAULTS) and str(value) in ("0", "200"))
        or (name in _RECEIPTS and value)
        for name, value in fields
    )


def _mask(said: str, secrets: str) -> str:
    """Any piece of a URL may be its key, and a reply may repeat one escaped. Long ids go too."""
    pieces = re.split(r"[?&][^=?&]*=|[/:@#,\s]", secrets)
    plain = [unquote(piece) for piece in pieces]
    forms = {*pieces, *plain, *map(escape, plain), *(quote(it, safe="") for it in plain)}
    forms |= {json.dumps(it, ensure_ascii=False)[1:-1] for it in plain}
    for form in sorted(forms, key=len, reverse=True):
        if len(form) >= 4:
            said = re.sub(re.escape(form), "…", said, flags=re.IGNORECASE)
    return _OPAQUE.sub(lambda run: "…" if re.search("[0-9]", run[0]) else run[0], said)
