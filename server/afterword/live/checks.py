"""Whether a Redis is fit for use. `doctor` asks, and so does `/readyz`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

from redis.asyncio import RedisCluster
from redis.exceptions import NoScriptError, ResponseError

from afterword.core.config import Config
from afterword.core.errors import Refused
from afterword.live import advice
from afterword.live.connection import TIMEOUT, TROUBLE, Client, RedisUrl, open_client, read_info
from afterword.live.redis import Redis, redis_url

_NEARLY_FULL = 0.9
# A silent Redis must not make `/readyz` miss its caller's deadline.
_GLANCE = 0.8
AWAY = "Redis is unavailable, so answers reach clients late and in steps. Nothing is lost."

Command = Callable[..., Awaitable[Any]]
Info = dict[str, Any]


class Finding(NamedTuple):
    level: Literal["ok", "warning", "error"]
    message: str


async def check_redis(config: Config) -> list[Finding]:
    """Examines every primary. INFO says all that matters, as many hosts forbid CONFIG."""
    url = redis_url(config)
    client = open_client(url)
    findings: list[Finding] = []
    try:
        primaries = await _primaries(client, url)
        for found in await asyncio.gather(*(_examine(name, it, url) for name, it in primaries.items())):
            findings += found
        if not any(finding.level == "error" for finding in findings):
            async with asyncio.timeout(TIMEOUT):
                findings += await _permissions(client, config.prefix)
    except TROUBLE as error:
        findings.append(_unusable(str(url), error))
    finally:
        await client.aclose()
    return findings


async def risks(redis: Redis) -> list[str]:
    """What an operator should put right, though runs go on. No text names a host."""
    with suppress(Refused, TimeoutError):
        async with asyncio.timeout(_GLANCE):  # only a write tells whether it is full, or stopped by its disk
            probes = (lane.commands.call(("SET", f"{lane.base}probe", "", "PX", 1)) for lane in redis.lanes)
            errors = [reply for [reply] in await asyncio.gather(*probes) if isinstance(reply, Exception)]
            if redis.is_up:
                return [advice.advice_for(error) or AWAY for error in errors[:1]]
    return [AWAY]


async def _primaries(client: Client, url: RedisUrl) -> dict[str, Command]:
    if not isinstance(client, RedisCluster):
        return {str(url): client.execute_command}
    if not client.get_primaries():
        async with asyncio.timeout(TIMEOUT):
            await client.initialize()
    nodes = sorted(client.get_primaries(), key=lambda node: node.name)
    return {node.name: partial(client.execute_command, target_nodes=node) for node in nodes}


async def _examine(name: str, command: Command, url: RedisUrl) -> list[Finding]:
    try:
        async with asyncio.timeout(TIMEOUT):
            info = await read_info(command)
    except TROUBLE as error:
        return [_unusable(name, error)]
    return [Finding(level, f"{name}: {message}") for level, message in (*_server(info, url), *_room(info))]


def _unusable(name: str, error: BaseException) -> Finding:
    return Finding("error", f"{name} can't be used: {advice.explain(error)}")


def _server(info: Info, url: RedisUrl) -> Iterator[Finding]:
    if why := advice.unfitness(info, url):
        yield Finding("error", why)
    elif not info:
        yield Finding("warning", "It doesn't allow INFO, so its version and settings are unknown.")
    elif "valkey_version" in info:
        yield Finding("ok", f"Valkey {info['valkey_version']}.")
    else:
        yield Finding("ok", f"Redis {info['redis_version']}.")
    if info.get("role") == "slave":
        yield Finding("error", advice.IS_A_REPLICA)


def _room(info: Info) -> Iterator[Finding]:
    used = info["used_memory"] / limit if (limit := info.get("maxmemory")) else 0
    if used >= 1:
        yield Finding("error", advice.FULL)
    elif used >= _NEARLY_FULL:
        yield Finding("warning", f"Redis uses {used:.0%} of `maxmemory`.")
    if "maxclients" in info and info["connected_clients"] >= info["maxclients"]:
        yield Finding("warning", advice.NO_FREE_CONNECTION)


async def _permissions(client: Any, prefix: str) -> list[Finding]:
    """A new ACL user has no channels, which otherwise shows only when the first event is written."""
    unused = f"{prefix}:{{0}}:doctor"
    needs = {
        "run scripts on keys": ("EVALSHA", "0" * 40, 1, unused),
        "read streams": ("XRANGE", unused, "-", "+"),
        "delete keys": ("UNLINK", unused),
        "publish on channels": ("SPUBLISH", unused, ""),
    }
    findings = []
    for what, command in needs.items():
        try:
            with suppress(NoScriptError):
                await client.execute_command(*command)
        except ResponseError as error:
            findings.append(Finding("error", f"Afterword must {what} named {prefix}:*, but: {error}"))
    return findings
