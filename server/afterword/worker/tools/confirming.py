"""Finding out whether an interrupted write went through, with the tool's own `confirm`."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

import structlog

from afterword.core.tool import CONFIRM_TIME, ToolResult
from afterword.worker.attempt.attempt import current_attempt
from afterword.worker.attempt.countdown import call_clocks
from afterword.worker.attempt.host import Confirmer
from afterword.worker.tools.call import ToolCall
from afterword.worker.tools.declaration import Declaration
from afterword.worker.tools.shared import SharedTools

log = structlog.get_logger()


@dataclass
class Confirmation:
    tool: Declaration
    key: str
    confirmer: Confirmer
    results: dict[str, Any]
    """Of the run's completed writes. A confirmed one joins them."""

    def begin(self, tools: SharedTools, run: str) -> asyncio.Task[None] | None:
        """Keeps asking for CONFIRM_TIME, also after the run's end."""
        return (
            None
            if self.tool.confirm is None
            else tools.in_background(run, f"confirm {self.key}", self._poll())
        )

    async def look(self, seconds: float) -> Any:
        """What `confirm` finds, or None. It runs outside the run, which may have ended or be another worker's."""
        if self.tool.confirm is None:
            return None
        inside = current_attempt.set(None)
        try:
            with ToolCall(None, self.tool.name, "", seconds, self.key) as call:
                finish = await call._execute(self.tool.confirm, self.key)
        finally:
            current_attempt.reset(inside)
        if finish and finish.error:
            log.warning("confirm raised", tool=self.tool.name, error=repr(finish.error))
        value = finish.value if finish else None
        if isinstance(value, ToolResult):
            value = value.value if value.ok else None
        return None if value is False else value

    async def settle(self, value: Any, elapsed: float | None) -> None:
        await self.confirmer.confirm_write(
            self.key, self.tool.signature.encode(value), self.tool.shown_output(value), elapsed
        )

    async def _poll(self) -> None:
        call_clocks.set(())
        tool, key = self.tool, self.key
        ends_at, pause = time.monotonic() + CONFIRM_TIME, 0.1
        while (left := ends_at - time.monotonic()) > 0 and key not in self.results:
            value = await self.look(min(left, max(tool.timeout, 5)))
            if value is not None:
                self.results[key] = value
                await self.settle(value, None)
                log.info("a write is confirmed", tool=tool.name, idempotency_key=key)
                return
            await asyncio.sleep(pause)
            pause = min(2 * pause, 1.0)
        if key not in self.results:
            log.warning(
                "a write could not be confirmed, and stays unknown", tool=tool.name, idempotency_key=key
            )
