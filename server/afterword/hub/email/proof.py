"""What the provider found when it checked who sent an email.

As in DMARC, `From` is proved by SPF or DKIM passing for its own domain. That is asked for whatever the domain's
policy, since many have none, and the reply address outlives a forwarded email.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import orjson

SENDGRID_FIELDS = ("SPF", "dkim", "envelope")

# The sender chooses some of what is in these.
_QUOTE_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\])*"|\((?:\\.|[^()\\])*\)')
_RESULT = re.compile(r"(?:^|;)\s*(?:spf|dkim|dmarc)\s*=\s*(\w+)([^;]*)")
_IDENTITY = re.compile(r"\s(?:smtp\.mailfrom|header\.(?:d|i|from))=(\S+)")
_LONGEST = 10_000


class Check(NamedTuple):
    has_passed: bool
    identity: str
    """An address or a domain."""


def checks_in_header(results: str) -> list[Check]:
    """Of an `Authentication-Results`. Microsoft adds one with no server's name to what it sends, which says nothing."""
    text = _QUOTE_OR_COMMENT.sub("", results[:_LONGEST].lower())
    if "=" in text.partition(";")[0] and "dmarc=fail" not in text:
        return []
    return [
        Check(result == "pass", found[1] if (found := _IDENTITY.search(rest)) else "")
        for result, rest in _RESULT.findall(text)
    ]


def checks_in_form(fields: Mapping[str, str]) -> list[Check]:
    """SendGrid adds no header. Its `dkim` reads `{@example.com : pass}`, and its `SPF` is about the envelope."""
    signatures = re.findall(r"[{,] ?(@[\w.-]+) : (\w+)", fields.get("dkim", ""))
    checks = [Check(result == "pass", signer) for signer, result in signatures]
    if "SPF" in fields:
        sender = ""
        with suppress(ValueError, LookupError, TypeError):
            sender = str(orjson.loads(fields["envelope"])["from"])
        checks.append(Check(fields["SPF"].strip().lower() == "pass", sender))
    return checks


def proves(checks: Sequence[Check], sender: str) -> bool:
    own, passed = _domain(sender), [_domain(it.identity) for it in checks if it.has_passed]
    return any(own.endswith(it) or it.endswith(own) for it in passed)


def _domain(identity: str) -> str:
    return f".{identity.rpartition('@')[2].lower()}"
