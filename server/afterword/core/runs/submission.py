"""A question on its way in, whichever transport brought it."""

from dataclasses import dataclass, field
from typing import Any

from afterword.core.runs.agent import AgentSpec, Budget
from afterword.core.runs.parts import FileEntry
from afterword.core.runs.run import Format, Via
from afterword.core.wire.codec import short_digest

_TITLE_LENGTH = 80


@dataclass(frozen=True, kw_only=True)
class Submission:
    user: str
    """An account."""
    session: str
    agent: str
    input: Any = None
    key: str | None = None
    locale: str | None = None
    detach_after: float | None = None
    deadline: float | None = None
    """Of an outside job. An agent's comes from its budget."""
    claims: dict[str, Any] = field(default_factory=dict)
    context: Any = None
    messages: list[Any] = field(default_factory=list)
    options: Any = None
    page: dict[str, Any] = field(default_factory=dict)
    via: Via | None = None
    files: list[FileEntry] = field(default_factory=list)
    parent: str | None = None
    """A run's id; "" to start from nothing; None for the session's previous run."""
    replaces: str | None = None
    message_id: str | None = None
    """An AI SDK or AG-UI client's own id for the question."""
    format: Format = "markdown"
    traceparent: str | None = None
    watched: bool = False
    """It came over a connection whose loss counts as the user leaving."""

    @property
    def request(self) -> dict[str, Any]:
        """What only the agent gets to see."""
        return {
            "input": self.input,
            "claims": self.claims,
            "context": self.context,
            "messages": self.messages,
            "options": self.options,
            "files": self.files,
            "page": self.page,
            "via": self.via,
        }

    @property
    def key_digest(self) -> str | None:
        return None if self.key is None else short_digest(self.key)

    @property
    def digest(self) -> str:
        """Equal for a repeat. A protocol's route works out the branch itself, and finds another the second time."""
        branch = [] if self.message_id else [it for it in (self.parent, self.replaces) if it is not None]
        return short_digest([self.agent, self.input, *branch])

    @property
    def title(self) -> str:
        """The name of a session that begins with this question."""
        words = self.input.strip() if isinstance(self.input, str) else ""
        text = words or ", ".join(file["name"] for file in self.files).strip() or self.agent
        return " ".join(text[: 4 * _TITLE_LENGTH].split())[:_TITLE_LENGTH]

    def clocks(self, spec: AgentSpec | None) -> dict[str, float | None]:
        """The run's own copy of its budget. A client can't move a foreground agent to the background."""
        if spec is None:
            reassure_after = Budget().reassure_after
            return {
                "reassure_after": reassure_after,
                "detach_after": self.detach_after,
                "deadline": self.deadline,
            }
        budget = spec.budget
        chosen = self.detach_after is not None and budget.detach_after is not None
        return {
            "reassure_after": budget.reassure_after,
            "detach_after": self.detach_after if chosen else budget.detach_after,
            "deadline": budget.deadline,
            "reserve": budget.deadline / 10 if budget.reserve is None else budget.reserve,
        }
