"""What a worker needs of an `App`: its agents, tools, hooks and lifespan."""

import inspect
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NotRequired

from afterword.core.runs.agent import AgentSpec
from afterword.core.runs.run import RunObject
from afterword.worker.run import Run
from afterword.worker.tools.toolbox import Toolbox


class EndedRun(RunObject):
    user: str
    tenant: str | None
    context: Any
    claims: dict[str, Any]
    erased: NotRequired[bool]
    """The run was erased before its hooks were done, so it has none of its content."""


AgentFunction = Callable[[Run], AsyncIterator[str] | Awaitable[str | None]]
Ack = Callable[[Run], str | Awaitable[str | None] | None]
Lifespan = AbstractAsyncContextManager[Any] | Callable[..., Any]


@dataclass(frozen=True)
class Agent:
    app: "Agents"
    function: AgentFunction
    spec: AgentSpec
    ack: Ack | None


class Agents(Toolbox):
    def __init__(self, name: str = "afterword", lifespan: Lifespan | None = None) -> None:
        super().__init__()
        self.name = name
        self._lifespan = lifespan
        self._agents: dict[str, Agent] = {}
        self._end_hooks: list[Callable[[EndedRun], object]] = []

    def _specs(self) -> list[AgentSpec]:
        hooked = {"has_on_end": bool(self._end_hooks)}
        return [agent.spec.model_copy(update=hooked) for agent in self._agents.values()]

    def _open(self) -> AbstractAsyncContextManager[Any]:
        lifespan = self._lifespan
        if lifespan is None:
            return nullcontext()
        if isinstance(lifespan, AbstractAsyncContextManager):
            return lifespan
        if inspect.isasyncgenfunction(lifespan):
            lifespan = asynccontextmanager(lifespan)
        manager: AbstractAsyncContextManager[Any]
        manager = lifespan(self) if inspect.signature(lifespan).parameters else lifespan()
        return manager
