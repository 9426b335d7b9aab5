"""What a rule is handed, and where it leaves what must be stored and announced."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from afterword.core.config import Config
from afterword.core.errors import Refused
from afterword.core.rules.privacy import PERSONAL
from afterword.core.rules.records import Conversation, Role, Run, User
from afterword.core.runs.events import Event
from afterword.core.text.texts import Texts


@dataclass(kw_only=True)
class Change:
    now: float
    config: Config
    texts: Texts
    user: User
    """Who acts."""
    users: Mapping[str, User] = field(default_factory=dict)
    """By key. In a shared conversation it has the owner, and the authors of `runs`."""
    conversation: Conversation
    runs: dict[str, Run]
    """The conversation's unended runs, and any other that the change is about."""
    has_webhook: bool = False
    durations: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """By agent, how long its last completed runs worked."""

    events: list[Event] = field(default_factory=list)
    items: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    """What a run keeps beside its record, by run and name. None deletes an item."""
    user_frames: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """Each for all connections of the user with that key."""
    notices: list[Run] = field(default_factory=list)
    """New copies of them. They belong to no conversation."""
    changes_questions: bool = False
    changes_writers: bool = False
    """A lease was given or revoked, which the log must know even if there is no event."""

    def author(self, run: Run) -> User:
        return self.user if run.user == self.user.key else self.users[run.user]

    def require(self, least: Role) -> None:
        """Of whoever acts."""
        if (role := self.conversation.role_of(self.user.key)) is None:
            raise Refused("not_found", "There is no such session.")
        if role == "reader" and least != "reader":
            raise Refused("forbidden", "This conversation is shared with you to read only.")
        if role == "writer" and least == "owner":
            raise Refused("forbidden", "Only the conversation's owner may do that.")

    def emit(self, run: Run, event: Event, reader: str | None = None) -> None:
        """A personal event is for the `reader` alone, who is the run's author by default."""
        if run.notice:  # it has no log
            return
        event["session"], event["run"] = run.session, run.id
        event.setdefault("at", self.now)
        if self.conversation.members and event["type"] in PERSONAL:
            cast(Any, event)["reader"] = reader or run.user  # last, where `privacy` looks for it
        self.events.append(event)

    def unended(self) -> list[Run]:
        """Oldest first."""
        return sorted((run for run in self.runs.values() if run.ended_at is None), key=lambda it: it.position)


def no_such_run() -> Refused:
    return Refused("not_found", "There is no such run.")
