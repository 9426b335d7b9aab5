"""What to tell an operator when Redis fails us. No text here names a host, so `/readyz` may show any of them."""

import math
import time
from collections.abc import Iterator
from typing import Any

import structlog
from redis.exceptions import OutOfMemoryError

from afterword.core.errors import Refused, SetupError
from afterword.live.connection import RedisUrl

FULL = (
    "Redis is full, so answers reach clients late and in steps. Nothing is lost. "
    "Raise `maxmemory`, or shorten AFTERWORD_LOG_RETENTION."
)
NO_FREE_CONNECTION = (
    "Redis has no free connection. Raise `maxclients` or your plan's limit, or run fewer processes."
)
IS_A_CLUSTER = (
    "This Redis is a cluster. Start its URL with redis+cluster://, or with rediss+cluster:// for TLS."
)
IS_A_REPLICA = "This is a replica. Give the primary's URL."
UNTRUSTED_CERTIFICATE = (
    "Redis's certificate is self-signed, or from an authority that this machine doesn't know. "
    "Add ?ssl_ca_certs=/path/to/ca.pem to the URL. If the host offers no such file, as on Heroku, "
    "?ssl_cert_reqs=none encrypts without checking who answers."
)
NODES_BY_ADDRESS = (
    "Redis's certificate names a host, and it was reached by an IP address. A cluster such as Azure Managed Redis "
    "announces its nodes that way. Add ?ssl_check_hostname=false to the URL, which still checks who signed it."
)

# redis-py wraps these in exceptions of many types, and keeps only their text.
_BY_SYMPTOM = {
    "max number of clients": NO_FREE_CONNECTION,
    "self-signed certificate": UNTRUSTED_CERTIFICATE,
    "self signed certificate": UNTRUSTED_CERTIFICATE,
    "unable to get local issuer certificate": UNTRUSTED_CERTIFICATE,
    "used memory > 'maxmemory'": FULL,
    "read only replica": IS_A_REPLICA,
    "IP address mismatch": NODES_BY_ADDRESS,
}
# Over TLS, a Redis with no free connection can't say so.
_WHY_IT_HANGS_UP = "Redis hung up: it may have no free connection (see `maxclients`), or expect rediss://."
# redis-py drops what Redis says before it is asked.
_SPOKE_FIRST = "Connection not ready"
_WHY_IT_SPEAKS_FIRST = (
    "Redis turned us away: it has no free connection (see `maxclients`), or is in protected mode."
)
_REPEAT_AFTER = 60.0
log = structlog.get_logger()


class _OperatorsLog:
    """Silent until a role has started: a command that can't start prints the advice itself."""

    def __init__(self) -> None:
        self.is_open = False
        self._said_at: dict[str, float] = {}

    def say(self, advice: str) -> None:
        if self.is_open and time.monotonic() > self._said_at.get(advice, -math.inf) + _REPEAT_AFTER:
            self._said_at[advice] = time.monotonic()
            log.warning(advice)


operators_log = _OperatorsLog()


def advice_for(error: BaseException | None) -> str | None:
    for cause in _causes(error):
        if isinstance(cause, OutOfMemoryError):
            return FULL
        if known := next((advice for sign, advice in _BY_SYMPTOM.items() if sign in str(cause)), None):
            return known
    return None


def explain(error: BaseException | None) -> str:
    """For a terminal or a log: unlike advice, Redis's own words may name a host."""
    if advice := advice_for(error):
        return advice
    text = str(error or "") or "no answer in time"
    if text == _SPOKE_FIRST:
        return _WHY_IT_SPEAKS_FIRST
    hung_up = any(isinstance(it, ConnectionResetError | BrokenPipeError) for it in _causes(error))
    return f"{text} {_WHY_IT_HANGS_UP}" if hung_up else text


def unavailable(error: BaseException) -> Refused:
    """What a user is told. The operator gets the remedy in the log, once a minute while it lasts."""
    operators_log.say(advice_for(error) or f"Redis refused a command: {error}")
    return Refused("unavailable", "Redis is unavailable.")


def unfitness(info: dict[str, Any], url: RedisUrl) -> str | None:
    """Why nothing can work on the server that gave this reply to `INFO server`."""
    version = str(info.get("redis_version", 7))
    if int(version.partition(".")[0]) < 7:
        return f"Redis {version} is too old. Use 7.0 or later, or Valkey."
    if "cluster" in (info.get("redis_mode"), info.get("server_mode")) and not url.is_cluster:
        return IS_A_CLUSTER
    return None


def require_fit(info: dict[str, Any], url: RedisUrl) -> None:
    if why := unfitness(info, url):
        raise SetupError(f"Redis at {url} can't be used: {why}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
