"""The operator's changes to timeouts and budgets, and the call times to choose them by."""

import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from typing_extensions import TypedDict

from afterword.core.errors import Refused
from afterword.core.runs.agent import AgentSpec
from afterword.core.wire.requests import Name

_YEAR = 366 * 86400
Duration = Annotated[float, Field(gt=0, le=_YEAR)]
DurationOrZero = Annotated[float, Field(ge=0, le=_YEAR)]
_SHORTEST = 0.001
_GROWTH = 1.1


def _unchanged() -> Any:
    """Stands for a field that was left out. It is never stored."""


class BudgetChanges(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    reassure_after: Duration | None = Field(default_factory=_unchanged)
    detach_after: DurationOrZero | None = Field(default_factory=_unchanged)
    deadline: Duration = Field(default_factory=_unchanged)
    reserve: DurationOrZero | None = Field(default_factory=_unchanged)

    @model_validator(mode="after")
    def _leaves_tools_time(self) -> Self:
        if self.reserve and self.deadline and self.reserve >= self.deadline:
            raise ValueError("reserve must be less than deadline")
        return self


class Timeouts(BaseModel):
    """Seconds, by the name of a tool or an agent. What is left out stays as the code declares it."""

    model_config = ConfigDict(strict=True, extra="forbid")

    tools: dict[Name, Duration] = {}
    agents: dict[Name, BudgetChanges] = {}

    def document(self) -> "TimeoutsDocument":
        agents = {name: changes.model_dump(exclude_unset=True) for name, changes in self.agents.items()}
        return {"tools": dict(self.tools), "agents": agents}


class TimeoutChanges(BaseModel):
    """Merged into the overrides. Null puts a tool, or a whole agent, back to what the code declares."""

    model_config = ConfigDict(strict=True, extra="forbid")

    tools: dict[Name, Duration | None] = {}
    agents: dict[Name, BudgetChanges | None] = {}

    def apply(self, document: dict[str, Any]) -> None:
        document["tools"] = {
            name: it for name, it in (document["tools"] | self.tools).items() if it is not None
        }
        for name, changes in self.agents.items():
            earlier = document["agents"].pop(name, {})
            if changes is not None:
                document["agents"][name] = earlier | changes.model_dump(exclude_unset=True)


class TimeoutsDocument(TypedDict):
    tools: dict[str, float]
    agents: dict[str, dict[str, float | None]]


class ToolTimes(TypedDict):
    tool: str
    timeout: float
    declared_timeout: float
    calls: int
    timeouts: int
    errors: int
    proposed_timeout: float | None
    p50: float | None
    p95: float | None
    p99: float | None


def check_reserves(new: TimeoutsDocument, old: TimeoutsDocument, agents: Iterable[AgentSpec]) -> None:
    """Against the deadline in the code. Only what changes is checked, as a release may have lowered that."""
    for agent in agents:
        changes = new["agents"].get(agent.name, {})
        reserve, deadline = changes.get("reserve"), changes.get("deadline") or agent.budget.deadline
        if reserve and reserve >= deadline and changes != old["agents"].get(agent.name):
            why = f"The reserve of {agent.name} must be less than its deadline, {deadline:g} s."
            raise Refused("bad_request", why)


def bucket_of(seconds: float) -> int:
    return math.ceil(math.log(max(seconds, _SHORTEST) / _SHORTEST, _GROWTH))


def percentile(counts: Mapping[int, int], share: float) -> float | None:
    """From counts by bucket. Above a millisecond, it is never too low and at most a tenth too high."""
    left = share * sum(counts.values())
    for bucket in sorted(counts):
        left -= counts[bucket]
        if left <= 0:
            return round(_SHORTEST * _GROWTH**bucket, 6)
    return None


def proposed_timeout(p99: float | None, calls: int, failures: int) -> float | None:
    """Half as much again as the p99. The times of a few calls, or of mostly failing ones, say nothing."""
    return None if p99 is None or calls < 20 or failures > calls / 2 else max(1, math.ceil(1.5 * p99))
