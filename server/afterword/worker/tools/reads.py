"""Calling a tool that changes nothing: retries, then a fallback, then whatever part was finished."""

import asyncio
import random
from dataclasses import replace
from inspect import BoundArguments
from typing import Any

import structlog

from afterword.core.errors import Refused
from afterword.core.tool import FALLBACK_TIME, WORTH_A_FALLBACK, ToolResult, fallback_allowance
from afterword.worker.tools.arguments import CallName
from afterword.worker.tools.call import ToolCall
from afterword.worker.tools.report import Report

log = structlog.get_logger()


async def read(report: Report, arguments: BoundArguments, name: CallName) -> ToolResult[Any]:
    tool = report.tool
    report.start()
    try:
        with report.new_call(report.allowance.seconds) as call:
            result = await _try(report, call, arguments)
        if result.ok and tool.fallback == "cache":
            await _remember(report, name, result.value)
        elif result.state in WORTH_A_FALLBACK and tool.fallback is not None:
            result = await _fall_back(report, result, arguments, name)
    except asyncio.CancelledError:
        report.cut_short()
        raise
    if result.state == "deferred" and result.exception:
        report.end(result)
        raise result.exception
    if not result.ok and not result.from_fallback and call._partial is not None:
        result = replace(result, value=call._partial, partial=True)
    return report.end(result)


async def _try(report: Report, call: ToolCall, arguments: BoundArguments) -> ToolResult[Any]:
    tool, pause = report.tool, 0.1
    while True:
        report.tries += call.remaining > 0
        finish = await call._execute(tool.function, *arguments.args, **arguments.kwargs)
        if finish and finish.error is None and not finish.late:
            return report.result("ok", value=finish.value)
        if finish and finish.error and tool.lets_through(finish.error):
            return report.result("deferred", exception=finish.error)
        result = report.failure(finish)
        if result.state != "connection_failed" or report.tries > tool.retries or call.remaining <= 2 * pause:
            return result
        await asyncio.sleep(pause * random.uniform(0.5, 1))
        pause = min(2 * pause, 1.0)


def _spare_time(report: Report) -> float:
    return fallback_allowance(report.attempt.clock.remaining) if report.attempt else FALLBACK_TIME


async def _remember(report: Report, name: CallName, value: Any) -> None:
    if name.opaque:  # another object's result might be taken for this one's
        why = "an argument can't be compared, so nothing is cached; give key="
        log.warning(why, tool=report.tool.name, arguments=list(name.opaque))
    elif report.attempt:
        try:
            async with asyncio.timeout(_spare_time(report)):
                await report.attempt.host.remember(name.whole, report.tool.signature.encode(value))
        except Exception as error:
            log.warning("a result could not be cached", tool=report.tool.name, reason=type(error).__name__)


async def _fall_back(
    report: Report, failed: ToolResult[Any], arguments: BoundArguments, name: CallName
) -> ToolResult[Any]:
    tool, attempt = report.tool, report.attempt
    if callable(tool.fallback):
        with report.new_call(_spare_time(report)) as call:
            finish = await call._execute(tool.fallback, *arguments.args, **arguments.kwargs)
        if finish is None:
            report.fallback_error = "timed out"
            return replace(failed, error=f"{failed.error} Its fallback timed out too.")
        # The fallback may be another tool.
        other = (
            finish.value if isinstance(finish.value, ToolResult) else report.result("ok", value=finish.value)
        )
        if finish.error is None and (other.ok or other.from_fallback or other.partial):
            marks: dict[str, Any] = {"stale": other.stale, "age": other.age, "partial": other.partial}
            return replace(failed, value=other.value, from_fallback=True, **marks)
        report.fallback_error = repr(finish.error) if finish.error else other.state
        return replace(failed, error=f"{failed.error} Its fallback failed too.")
    try:
        async with asyncio.timeout(_spare_time(report)):
            cached = await attempt.host.recall(name.whole) if attempt and not name.opaque else None
    except (Refused, TimeoutError):
        report.fallback_error = "the cache is unavailable"
        return replace(failed, error=f"{failed.error} Its fallback, the cache, could not be read.")
    if cached is None:
        return replace(failed, error=f"{failed.error} Its fallback, the cache, has no earlier result.")
    value = tool.signature.decode(cached.json)
    return replace(failed, value=value, from_fallback=True, stale=True, age=cached.age)
