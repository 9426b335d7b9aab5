"""`Tool`: what `@app.tool` turns a function into."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from typing import Any, Generic, ParamSpec, TypeVar

from afterword.core.tool import ToolResult
from afterword.core.wire.values import without_tables
from afterword.worker.attempt.attempt import current_attempt
from afterword.worker.tools.calling import call_tool
from afterword.worker.tools.declaration import Declaration

P = ParamSpec("P")
T = TypeVar("T")


class Tool(Generic[P, T]):
    def __init__(self, declaration: Declaration) -> None:
        functools.update_wrapper(self, declaration.function, updated=())
        self.name = declaration.name
        self._declaration = declaration

    async def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> ToolResult[T]:
        """Gives a result however the call ends. Raises only cancellation and `passthrough` exceptions."""
        attempt = current_attempt.get()
        calling = call_tool(self._declaration, attempt, args, kwargs)
        if attempt is None or attempt.loop is asyncio.get_running_loop():
            return await calling
        # Blocking code in the agent has started a loop of its own, and the run's clocks are on ours.
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(calling, attempt.loop))

    def for_agent(self) -> Callable[P, Coroutine[Any, Any, T | str]]:
        """The form to hand to a framework: an async function with the same parameters and docstring, which
        returns the plain value on a fresh success, and otherwise `for_model()`."""

        @functools.wraps(self._declaration.function)
        async def call(*args: Any, **kwargs: Any) -> Any:
            result = await self(*args, **kwargs)
            return without_tables(result.value) if result.ok and not result.repeated else result.for_model()

        call.__name__ = call.__qualname__ = self.name
        return call

    def __repr__(self) -> str:
        return f"<tool {self.name}>"
