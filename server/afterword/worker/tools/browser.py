"""`run.browser_tool`: a call that one of the user's open pages makes. It travels as a question."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

import orjson
import structlog

from afterword.core import tracing
from afterword.core.errors import Refused
from afterword.core.limits import NAME_LENGTH
from afterword.core.runs.agent import is_duration
from afterword.core.runs.events import ToolEnded
from afterword.core.runs.journal import Asked, BrowserReply
from afterword.core.runs.run import CallState
from afterword.core.tool import ToolResult
from afterword.core.wire.codec import digest
from afterword.core.wire.values import jsonable, shown, valid_text
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.attempt.journal import Request
from afterword.worker.tools.calling import halt_if_over

log = structlog.get_logger()


@dataclass(frozen=True)
class BrowserTool:
    """As a page declared it. Like all that a page sends, it is not trusted."""

    name: str
    description: str
    parameters: dict[str, Any]


async def call_browser_tool(attempt: Attempt, name: str, input: Any, timeout: float) -> ToolResult[Any]:
    if not isinstance(name, str) or not 0 < len(name) <= NAME_LENGTH:
        raise ValueError(f"browser_tool(): name must be text of 1 to {NAME_LENGTH} characters.")
    if not (is_duration(timeout) and timeout > 0):
        raise ValueError(f"browser_tool(timeout={timeout!r}): give a number of seconds above 0.")
    name, input = valid_text(name), {} if input is None else jsonable(input)
    if len(orjson.dumps(input)) > (limit := attempt.config.max_data_bytes):
        raise Refused("too_large", f"A browser tool's input may have {limit} bytes at most, as JSON.")
    await halt_if_over(attempt)
    paired = attempt.calls.pair(name, input if isinstance(input, dict) else {})
    reply, elapsed = await attempt.stable(
        Request.of("browser tool", name=name, input=input),
        lambda: _call(attempt, name, input, timeout, paired),
    )
    attempt.page |= (page := (reply or {}).get("page", {}))
    if "ui_state" in page:
        attempt.output.set_ui_state(page["ui_state"])
    state, error = _outcome(reply, timeout)
    return ToolResult(tool=name, state=state, value=(reply or {}).get("value"), error=error, elapsed=elapsed)


async def _call(
    attempt: Attempt, name: str, input: Any, timeout: float, paired: str | None
) -> tuple[BrowserReply | None, float]:
    key, began_at = digest(name, input), time.monotonic()
    earlier = attempt.questions.earlier_call(key)
    call = attempt.calls.start(name, None, shown(input), in_browser=True, known=paired or earlier)

    def end(state: CallState, output: Any = None) -> float:
        elapsed = round(time.monotonic() - began_at, 3)
        event: ToolEnded = {
            "type": "tool.ended",
            "call": call,
            "tool": name,
            "state": state,
            "stale": False,
            "partial": False,
            "elapsed": elapsed,
        }
        if output is not None:
            event["output"] = shown(output)
        attempt.output.emit(event)
        tracing.outcome(state, call=call)
        log.info("browser tool call ended", call=call, tool=name, state=state, elapsed=elapsed)
        return elapsed

    details = {"tool": name, "input": input, "call": call}
    asked = Asked(question="", key=key, prompt=name, details=details, browser=True)
    with tracing.tool(name):
        try:
            # A page answers in a moment, and parking would cost a replay for each call.
            reply = (await attempt.questions.ask(asked, timeout, by_link=False, may_park=False)).value
        except asyncio.CancelledError:
            if not attempt.over.done():  # the agent has let go of it
                end("unknown")
            raise
        return reply, end(_outcome(reply, timeout)[0], (reply or {}).get("value"))


def _outcome(reply: BrowserReply | None, timeout: float) -> tuple[CallState, str | None]:
    if reply is None:
        return "tool_timeout", f"No open page of the user took the call within {timeout:g} s."
    if "error" in reply:
        return "tool_failed", f"The tool failed in the user's browser. It said: {reply['error']}"
    if "value" in reply:
        return "ok", None
    return "unknown", f"A page of the user took the call, and gave no result within {timeout:g} s."
