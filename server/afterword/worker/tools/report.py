"""Telling of one call: its events, its log line and its metrics."""

import secrets
import time
from dataclasses import replace
from typing import Any

import structlog
from prometheus_client import Histogram

from afterword.core import tracing
from afterword.core.errors import plain_traceback
from afterword.core.runs.events import ToolEnded
from afterword.core.runs.raised import as_raised
from afterword.core.runs.run import CUT_SHORT, CallState
from afterword.core.timeouts import bucket_of
from afterword.core.tool import WORTH_A_FALLBACK, Allowance, ToolResult, allowance, diagnose
from afterword.core.wire.values import shown
from afterword.worker.attempt.attempt import Attempt
from afterword.worker.tools.call import Finish, ToolCall
from afterword.worker.tools.declaration import Declaration

DURATION = Histogram(
    "afterword_tool_seconds",
    "Tool calls, from start to end.",
    ["tool", "state"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 3, 5, 8, 10, 15, 20, 30, 45, 60, 120, 300),
)
_MESSAGE_LENGTH = 500
log = structlog.get_logger()


class Report:
    def __init__(
        self, tool: Declaration, attempt: Attempt | None, input: Any = None, known: str | None = None
    ) -> None:
        """`known` is the call's id, if a stream has shown it already."""
        self.tool = tool
        self.attempt = attempt
        self.id = ""
        self.tries = 0
        self.fallback_error: str | None = None
        self._input = input
        self._known = known
        self.restart_clock()

    @property
    def elapsed(self) -> float:
        return round(time.monotonic() - self._began_at, 3)

    def restart_clock(self) -> None:
        self._began_at = time.monotonic()
        self.allowance = Allowance(self.tool.timeout, "tool_timeout")
        if attempt := self.attempt:
            timeout = attempt.tools.timeouts.get(self.tool.name, self.tool.timeout)
            self.allowance = allowance(timeout, attempt.clock.remaining, attempt.start.reserve)

    def start(self) -> None:
        if self.attempt:
            tool, input = self.tool, shown(self._input) if self.tool.show else None
            self.id = self.attempt.calls.start(
                tool.name, tool.label, input, writes=tool.writes, known=self._known
            )

    def new_call(self, seconds: float, idempotency_key: str | None = None) -> ToolCall:
        key = idempotency_key or secrets.token_hex(16)
        return ToolCall(self.attempt, self.tool.name, self.id, seconds, key, self.tool.writes)

    def result(self, state: CallState, **fields: Any) -> ToolResult[Any]:
        return ToolResult(tool=self.tool.name, state=state, **fields)

    def failure(self, finish: Finish | None) -> ToolResult[Any]:
        error = finish.error if finish else None
        if finish is None or finish.late or error is None:
            return self.result(self.allowance.state, error=self.allowance.complaint, exception=error)
        state, complaint = diagnose(error)
        return self.result(state, error=complaint, exception=error)

    def end(
        self, result: ToolResult[Any], *, announce: bool = True, canceled_by: str | None = None
    ) -> ToolResult[Any]:
        result = replace(result, elapsed=self.elapsed)
        if self.attempt and announce and self.id:
            self.attempt.output.emit(self._ended(result))
        if self.attempt and self.id and result.exception and result.state != "deferred":
            self.attempt.host.note_exception(self.id, as_raised(result.exception, _MESSAGE_LENGTH))
        tracing.outcome(result.state, error=result.exception, call=self.id)
        if self.tries:
            DURATION.labels(result.tool, result.state).observe(result.elapsed)
            if self.attempt and not canceled_by:  # how soon people press stop says nothing about the tool
                self.attempt.tools.counts[f"tool:{bucket_of(result.elapsed)}:{result.tool}"] += 1
                if result.state not in ("ok", "deferred"):
                    is_late = result.state.endswith("_timeout") or result.elapsed >= self.allowance.seconds
                    self.attempt.tools.counts[
                        f"tool:{'timeouts' if is_late else 'errors'}:{result.tool}"
                    ] += 1
        self._log(result, canceled_by)
        return result

    def end_repeat(self, result: ToolResult[Any]) -> ToolResult[Any]:
        """Of a write that was not executed again. If a stream has shown it as a new call, that one is closed."""
        self.id = self._known or ""
        return self.end(result)

    def cut_short(self, state: CallState | None = None) -> None:
        """The caller was canceled: by the run's end, or else by the agent's own code."""
        attempt, by, ended_by = self.attempt, "agent", None
        if attempt and attempt.over.done():
            ended_by = attempt.ended_by
            by = (ended_by and ended_by.cause) or "run_ended"
        self.end(self.result(state or CUT_SHORT[ended_by.state if ended_by else "failed"]), canceled_by=by)

    def _ended(self, result: ToolResult[Any]) -> ToolEnded:
        event: ToolEnded = {
            "type": "tool.ended",
            "call": self.id,
            "tool": result.tool,
            "state": result.state,
            "stale": result.stale,
            "partial": result.partial,
            "elapsed": result.elapsed,
        }
        if result.from_fallback:
            event["fallback"] = True
        if (output := self.tool.shown_output(result.value)) is not None:
            event["output"] = output
        return event

    def _log(self, result: ToolResult[Any], canceled_by: str | None) -> None:
        state, error = result.state, result.exception
        degrades_quietly = self.tool.speed == "fast" and state in WORTH_A_FALLBACK and not self.fallback_error
        expected = state in ("ok", "deferred") or degrades_quietly or (canceled_by and state != "unknown")
        details = {
            "error": None if error is None else f"{type(error).__name__}: {error}",
            "status": getattr(error, "status", None) if state == "upstream_error" else None,
            "fallback_error": self.fallback_error,
            "exception": plain_traceback(error) if error and state in ("tool_failed", "unknown") else None,
        }
        (log.info if expected else log.warning)(
            "tool call ended",
            run=self.attempt.start.run if self.attempt else None,
            call=self.id,
            tool=result.tool,
            state=state,
            elapsed=result.elapsed,
            deadline=round(self.allowance.seconds, 3),
            budget_left=round(self.attempt.clock.remaining, 3) if self.attempt else None,
            canceled_by=canceled_by or (state if state in ("tool_timeout", "request_timeout") else None),
            tries=self.tries,
            stale=result.stale,
            partial=result.partial,
            **{name: detail for name, detail in details.items() if detail is not None},
        )
