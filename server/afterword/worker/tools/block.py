"""`run.tool_call`: a block of the agent's own code as a tool call."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from afterword.core import tracing
from afterword.core.errors import AfterwordError
from afterword.core.limits import NAME_LENGTH
from afterword.core.runs.agent import is_duration
from afterword.core.tool import ToolResult, speed_and_timeout
from afterword.core.wire.values import valid_text
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.tools.arguments import UNNAMED, Signature
from afterword.worker.tools.call import ToolCall, current_call
from afterword.worker.tools.calling import halt_if_over
from afterword.worker.tools.declaration import Declaration, Show
from afterword.worker.tools.reads import read
from afterword.worker.tools.report import Report
from afterword.worker.tools.writes import WriteCall


class AlreadyCalled(AfterwordError):
    """This run has made the write already, so the block was not entered. `result` says how that went."""

    def __init__(self, result: ToolResult[Any]) -> None:
        super().__init__(f"This run has called {result.tool} with the same input already.")
        self.result = result


@asynccontextmanager
async def tool_block(
    attempt: Attempt,
    name: str,
    input: Any,
    timeout: float | None,
    writes: bool,
    label: str | None,
    show: Show,
) -> AsyncIterator[ToolCall]:
    """The call runs as any other does, with a function that only waits for the block."""
    if not isinstance(name, str) or not 0 < len(name) <= NAME_LENGTH:
        raise ValueError(f"tool_call(): name must be text of 1 to {NAME_LENGTH} characters.")
    if timeout is not None and not (is_duration(timeout) and timeout > 0):
        raise ValueError(f"tool_call(timeout={timeout!r}): give a number of seconds above 0.")
    await halt_if_over(attempt)
    entered: asyncio.Future[ToolCall] = attempt.loop.create_future()
    left: asyncio.Future[Exception | None] = attempt.loop.create_future()

    async def wait_for_block(input: Any) -> Any:
        entered.set_result(current_call())
        if error := await asyncio.shield(left):
            raise error
        return entered.result().output

    speed, seconds = speed_and_timeout(name := valid_text(name), None, timeout)
    signature = Signature(name, wait_for_block, None)
    tool = Declaration(
        name=name,
        label=None if label is None else valid_text(str(label)),
        function=wait_for_block,
        signature=signature,
        speed=speed,
        timeout=seconds,
        fallback=None,
        writes=writes,
        confirm=None,
        retries=0,
        passthrough=None,
        show=show,
    )
    arguments = signature.bind((input,), {})
    report = Report(tool, attempt, input, attempt.calls.pair(name, input if isinstance(input, dict) else {}))
    with tracing.tool(name):
        calling = asyncio.create_task(
            WriteCall(report, arguments, signature.name(arguments)).perform()
            if writes
            else read(report, arguments, UNNAMED)
        )
        try:
            either: list[asyncio.Future[Any]] = [entered, calling]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not entered.done():
                result = calling.result()
                if result.state == "invalid_arguments" and result.exception:
                    raise result.exception
                raise (
                    AlreadyCalled(result) if result.state in ("ok", "unknown") else TimeoutError(result.error)
                )
            try:
                async with asyncio.timeout(None) as limit:
                    calling.add_done_callback(lambda _: None if left.done() else limit.reschedule(0))
                    try:
                        with entered.result()._as_current():
                            yield entered.result()
                    except Exception as error:
                        left.set_result(error)
                        raise
                    except BaseException:
                        calling.cancel()
                        left.cancel()
                        raise
                    left.set_result(None)
            except Exception:
                await asyncio.gather(calling, return_exceptions=True)
                raise
            if not (result := await calling).ok:
                raise TimeoutError(result.error)
        finally:
            calling.cancel()
