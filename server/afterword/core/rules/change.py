"""What a rule is handed, and where it leaves what must be stored and announced."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from afterword.core.config import Config
from afterword.core.errors import Refused
from afterword.core.rules.records import Conversation, Run, User
from afterword.core.runs.events import Event
from afterword.core.text.texts import Texts


@dataclass(kw_only=True)
class Change:
    now: float
    config: Config
    texts: Texts
    user: User
    conversation: Conversation
    runs: dict[str, Run]
    """The conversation's unended runs, and any other that the change is about."""
    has_webhook: bool = False
    durations: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """By agent, how long its last completed runs worked."""

    events: list[Event] = field(default_factory=list)
    items: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    """What a run keeps beside its record, by run and name. None deletes an item."""
    inbox_frames: list[dict[str, Any]] = field(default_factory=list)
    changes_questions: bool = False
    changes_writers: bool = False
    """A lease was given or revoked, which the log must know even if there is no event."""

    def emit(self, run: Run, event: Event) -> None:
        event["session"], event["run"] = run.session, run.id
        event.setdefault("at", self.now)
        self.events.append(event)

    def unended(self) -> list[Run]:
        """Oldest first."""
        return sorted((run for run in self.runs.values() if run.ended_at is None), key=lambda it: it.position)


def no_such_run() -> Refused:
    return Refused("not_found", "There is no such run.")
