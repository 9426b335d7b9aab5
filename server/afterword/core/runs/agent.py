"""What hubs know of an agent: its name, its budget and how it treats a session."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel

OnDisconnect = Literal["continue", "cancel"]
IfBusy = Literal["queue", "reject", "interrupt", "parallel"]


@dataclass(frozen=True)
class Budget:
    """A run's tiers, in seconds from acceptance. The clock stands still while a question is open.

    `detach_after=None` keeps the run in the foreground. `reserve` is kept from tools for writing the answer;
    unset, it is a tenth of the deadline. A tier set later than the deadline never comes.
    """

    reassure_after: float | None = 15
    detach_after: float | None = 30
    deadline: float = 330
    reserve: float | None = None

    def __post_init__(self) -> None:
        for name in ("reassure_after", "detach_after", "deadline", "reserve"):
            value, may_be_zero = getattr(self, name), name in ("detach_after", "reserve")
            if value is None and name != "deadline":
                continue
            if not is_duration(value) or (value == 0 and not may_be_zero):
                least = "0 or more" if may_be_zero else "above 0"
                raise ValueError(f"Budget({name}={value!r}): give a number of seconds, {least}.")
        if self.reserve is not None and self.reserve >= self.deadline:
            raise ValueError(
                f"Budget(reserve={self.reserve}) leaves tools no time: keep it under the deadline, "
                f"{self.deadline}."
            )


def is_duration(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf


class AgentSpec(BaseModel, frozen=True):
    name: str
    ack: str | None = None
    budget: Budget = Budget()
    on_disconnect: OnDisconnect = "continue"
    if_busy: IfBusy = "queue"
    attempts: int | None = None
    durable: bool = False
    steerable: bool = False
    concurrency: int | None = None
    names_answers: bool = False
    """Its answers' ids come from an endpoint, as `metadata.answer_id`."""
    has_on_end: bool = False
    examples: tuple[str, ...] = ()

    def with_budget(self, changes: dict[str, float | None]) -> "AgentSpec":
        """Where the code gives one and an operator the other, a reserve may not fit its deadline. It then gets half."""
        fields: dict[str, Any] = {"reserve": self.budget.reserve, "deadline": self.budget.deadline, **changes}
        if fields["reserve"] is not None and fields["reserve"] >= fields["deadline"]:
            fields["reserve"] = fields["deadline"] / 2
        return self.model_copy(update={"budget": replace(self.budget, **fields)})
