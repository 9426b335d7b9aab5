"""What all of a worker's tool calls share."""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

import structlog

from afterword.core.errors import plain_traceback

log = structlog.get_logger()


@dataclass
class SharedTools:
    timeouts: dict[str, float] = field(default_factory=dict)
    """The operator's changes."""
    counts: Counter[str] = field(default_factory=Counter)
    """Of calls, as `tool:BUCKET:NAME`. The buckets "timeouts" and "errors" count those as well."""
    background: dict[tuple[str, str], asyncio.Task[None]] = field(default_factory=dict)
    """Work on writes that goes on when their run has ended, by run and purpose."""

    def in_background(self, run: str, purpose: str, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Work that is under way is not begun a second time."""
        if (run, purpose) in self.background:
            work.close()
        else:
            self.background[run, purpose] = asyncio.create_task(work, name=f"{purpose} {run}")
            self.background[run, purpose].add_done_callback(lambda _: self._finish(run, purpose))
        return self.background[run, purpose]

    def _finish(self, run: str, purpose: str) -> None:
        task = self.background.pop((run, purpose))
        if not task.cancelled() and (error := task.exception()):
            log.error("a write's outcome could not be recorded", run=run, exception=plain_traceback(error))
