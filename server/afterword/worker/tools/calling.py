"""One call of a tool, from its arguments to its result. A durable run makes it once, in whichever attempt."""

import asyncio
from dataclasses import replace
from typing import Any

import msgpack

from afterword.core import tracing
from afterword.core.tool import InvalidArguments, ToolResult
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.attempt.journal import Request
from afterword.worker.tools.arguments import UNNAMED
from afterword.worker.tools.call import Finish
from afterword.worker.tools.declaration import Declaration
from afterword.worker.tools.reads import read
from afterword.worker.tools.report import Report
from afterword.worker.tools.writes import WriteCall

_RECORDED = ("state", "stale", "age", "partial", "from_fallback", "repeated", "error", "elapsed")


async def call_tool(tool: Declaration, attempt: Attempt | None, args: Any, kwargs: Any) -> ToolResult[Any]:
    await halt_if_over(attempt)
    is_recorded = attempt is not None and attempt.is_durable
    try:
        try:
            arguments = tool.signature.bind(args, kwargs)
        except TypeError as error:
            raise InvalidArguments(str(error)) from None
        is_named = tool.writes or tool.fallback == "cache" or is_recorded
        name = tool.signature.name(arguments) if is_named else UNNAMED
    except Exception as error:
        report = Report(tool, attempt, known=attempt.calls.pair(tool.name, kwargs) if attempt else None)
        report.start()
        return report.end(report.failure(Finish(error=error)))
    given = tool.signature.given(arguments)
    report = Report(tool, attempt, given, attempt.calls.pair(tool.name, given) if attempt else None)
    write = WriteCall(report, arguments, name) if tool.writes else None

    async def perform() -> ToolResult[Any]:
        with tracing.tool(tool.name):
            return await (write.perform() if write else read(report, arguments, name))

    if attempt is None or not is_recorded:
        return await perform()
    exception = None

    async def encoded() -> bytes:
        nonlocal exception
        result = await perform()
        exception, fields = result.exception, {field: getattr(result, field) for field in _RECORDED}
        return bytes(msgpack.packb([fields, tool.signature.encode(result.value)]))

    # The first attempt gets the stored form too, or its next prompt could differ from a later one's.
    fields, json = msgpack.unpackb(
        await attempt.journal.once(Request.of(f"tool {tool.name}", arguments=name.of_json), encoded)
    )
    result = ToolResult(tool=tool.name, value=tool.signature.decode(json), **fields)
    if write:
        write.note_result(result)
    return replace(result, exception=exception)


async def halt_if_over(attempt: Attempt | None) -> None:
    if attempt is not None and attempt.over.done():
        await asyncio.sleep(0.05)  # an agent that swallows this in a loop must not hold the worker
        raise asyncio.CancelledError
