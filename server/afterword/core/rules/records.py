"""What the rules remember. Each record is stored as JSON, so a new field needs a default."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from afterword.core.runs.agent import IfBusy
from afterword.core.runs.raised import Raised
from afterword.core.runs.run import Cause, DeliveryState, EndState, Feedback, Format, State

Role = Literal["owner", "writer", "reader"]
PauseKind = Literal["waiting", "sleeping", "browser", "no_worker", "unreachable"]
Hook = Literal["on_end", "confirm"]
NewsKind = Literal["result", "milestone", "question"]
Kind = Literal["result", "milestone", "question", "run.ended", "run.waiting", "run.feedback"]


class Terms(TypedDict):
    """A run's own copy of what its agent declared, so that a deploy doesn't change it midway."""

    ack: NotRequired[str]
    format: NotRequired[Format]
    reassure_after: NotRequired[float]
    detach_after: NotRequired[float]
    deadline: NotRequired[float]
    reserve: NotRequired[float]
    if_busy: NotRequired[IfBusy]
    attempts: NotRequired[int]
    cancel_after: NotRequired[float]
    """For how long nobody may be on the session."""
    external: NotRequired[bool]
    on_end: NotRequired[bool]
    durable: NotRequired[bool]
    steerable: NotRequired[bool]


class Lease(TypedDict):
    """Who may add to a run's draft."""

    token: str
    process: str | None
    """The worker whose heartbeat renews it. An outside job has none, and renews it itself."""
    renewed_at: float
    saved: int
    """How many of its batches are stored."""
    version: int
    """Of the conversation. Whatever it has put in the log and not yet saved came after this."""
    saved_at: int
    """The version of its last save."""
    saves: NotRequired[int]
    revoked_at: NotRequired[float]
    """Set while its last words have yet to be collected from the log."""
    limit: NotRequired[int | None]
    """Its agent's `concurrency`. It is there if the agent or the tenant has one."""
    resting: NotRequired[bool]
    """Under such a limit, its run gave up its room to ask a question, and has not got it back yet."""
    counted: NotRequired[int]
    """The highest number that a job has put on a heartbeat."""


class OpenQuestion(TypedDict):
    question: str
    prompt: str
    choices: list[str]
    """Each as JSON. With none, any answer will do."""
    by_link: bool
    asked_at: float
    closes_at: float
    anyone: NotRequired[bool]
    """Any writer may answer, and not only the run's author."""
    browser: NotRequired[bool]
    """It is a call of a browser tool, which a page answers."""
    sleep: NotRequired[bool]
    """Nobody is asked: the run sleeps until it closes."""
    claimed_by: NotRequired[str]
    claimed_at: NotRequired[float]


class OpenCall(TypedDict):
    tool: str
    writes: bool
    at: float


class Notice(TypedDict):
    notice: str
    title: str
    text: str
    url: str | None


class Pause(TypedDict):
    kind: PauseKind
    began_at: float
    ended_at: float | None


class Delivery(TypedDict):
    """One message on one channel, or one webhook."""

    kind: Kind
    channel: str
    state: DeliveryState
    changed_at: float
    due_at: float
    """When it is next tried. While it is being sent, that is the end of its lease."""
    attempts: int
    thread: NotRequired[dict[str, str]]
    """It answers an email of the user's, so it goes at once, whatever they have seen or turned off."""
    queue: NotRequired[str]
    """Of a tenant's own channel."""
    token: NotRequired[str]
    """Of the notifier that is sending it."""
    question: NotRequired[str]
    reason: NotRequired[str | None]
    failing_since: NotRequired[float]
    held: NotRequired[Literal["digest", "quiet"]]
    delay: NotRequired[float]
    reached: NotRequired[list[str]]
    """The devices that an earlier try got to."""
    event_at: NotRequired[float]
    """Only a webhook has it."""


@dataclass(kw_only=True)
class Run:
    id: str
    user: str
    """Its author's key."""
    tenant: str | None = None
    conversation: str
    session: str
    position: int
    parent: str | None
    agent: str
    terms: Terms
    created_at: float
    locale: str | None = None
    traceparent: str | None = None
    schedule: str | None = None
    """The name of the one whose tick it is."""
    notice: Notice | None = None
    key: str | None = None
    digest: str | None = None
    """Of what was submitted under `key`."""
    bytes: int = 0

    place: Literal["line", "turn"] | None = None
    """It waits for the session, or keeps the session busy."""
    turn_ends_at: float | None = None
    ready_at: float | None = None
    """Since when it has been in the queue for a worker."""
    lease: Lease | None = None
    attempt: int = 0
    starts_used: int = 0
    orphaned_at: float | None = None
    watched: bool = False

    deadline_at: float | None = None
    detach_at: float | None = None
    detached: Literal["by_clock", "by_hand"] | None = None
    quiet_since: float = 0
    looked_at_by: float | None = None
    """Before its first timer. Each save would move that, and PostgreSQL would rewrite every index for it."""
    waited: float = 0
    time_kept: float | None = None
    """What remained of the budget when the work that a new attempt keeps was done."""
    time_given_back: float = 0

    question: OpenQuestion | None = None
    answers: dict[str, str | None] = field(default_factory=dict)
    """Digests, by closed question."""
    messages: dict[str, str] = field(default_factory=dict)
    """The steering messages' digests, by key."""
    senders: dict[str, str] = field(default_factory=dict)
    """By number, the key of whoever sent a message, if that was not its author."""
    guests: list[str] = field(default_factory=list)
    """The keys of the others whose words it holds."""
    message_bytes: int = 0
    messages_read: int = 0
    calls: dict[str, OpenCall] = field(default_factory=dict)
    writes_begun: int = 0
    writes_confirmed: int = 0
    longest_draft: int = 0
    """The length of the text that a later attempt has replaced."""
    folded_bytes: int = 0
    unfolded_bytes: int = 0

    outcome: EndState | None = None
    """Once this is set, it is only a moment until `ended_at` is."""
    cause: Cause | None = None
    canceled_by: Literal["operator"] | None = None
    error: str | None = None
    exception: Raised | None = None
    incomplete: bool = False
    summary: str | None = None
    usage: dict[str, int] = field(default_factory=dict)
    model: str = ""
    spent: dict[str, dict[str, int]] = field(default_factory=dict)
    """The parts of `usage` whose model is known. The rest goes to `model`."""
    estimated: int | None = 0
    """Tokens that no provider has reported. None once the agent has given its own count."""
    pauses: list[Pause] = field(default_factory=list)
    outages: list[Pause] = field(default_factory=list)
    """While its remote endpoint could not be reached."""
    call_exceptions: dict[str, Raised] = field(default_factory=dict)
    started_at: float | None = None
    first_text_at: float | None = None
    detached_at: float | None = None
    ended_at: float | None = None

    inbox_position: int | None = None
    seen: bool = False
    seen_by: list[str] = field(default_factory=list)
    """Other members' keys."""
    feedback: Feedback | None = None
    news: dict[NewsKind, float] = field(default_factory=dict)
    """What the user may have to be told, and since when. A notifier turns each into deliveries."""
    reply_to: dict[str, dict[str, str]] = field(default_factory=dict)
    """By `via`, where the user awaits this answer, having replied from there."""
    slack_answerers: dict[str, str] = field(default_factory=dict)
    """By question, the Slack member who answered it."""
    milestone_told_at: float | None = None
    deliveries: dict[str, Delivery] = field(default_factory=dict)
    messages_made: int = 0
    webhooks_made: int = 0
    hooks: dict[Hook, float] = field(default_factory=dict)
    """When each is next due. While a worker has one, that is the end of its lease."""
    hook_tokens: dict[Hook, str] = field(default_factory=dict)
    keeps_items: bool = True
    """Its request, its writes and the like are still stored."""
    expired: bool = False
    erased: bool = False

    @property
    def state(self) -> State:
        if self.outcome and self.ended_at is not None:
            return self.outcome
        return "waiting" if self.question else "running" if self.attempt else "queued"

    @property
    def is_idle(self) -> bool:
        """It waits for a person or for a time, and holds up nothing meanwhile."""
        return self.question is not None and "browser" not in self.question

    @property
    def asks_user(self) -> bool:
        return self.is_idle and "sleep" not in (self.question or ())

    @property
    def is_external(self) -> bool:
        return self.terms.get("external", False)

    @property
    def is_durable(self) -> bool:
        return self.terms.get("durable", False)

    def is_held_by(self, token: str) -> bool:
        return self.lease is not None and self.lease["token"] == token and "revoked_at" not in self.lease


def standing_of(token: str, question: str | None) -> str:
    """What a worker expects of a run that it holds. Anything else means that it should look."""
    return f"{token} {question or ''}"


def new_lease(token: str, process: str | None, now: float) -> Lease:
    """Its versions become that of the change which stores it."""
    return {"token": token, "process": process, "renewed_at": now, "saved": 0, "version": 0, "saved_at": 0}


class Member(TypedDict):
    user: str
    """An account."""
    role: Role


@dataclass(kw_only=True)
class Conversation:
    id: str
    user: str
    """Its owner's key."""
    tenant: str | None = None
    session: str
    title: str = ""
    titled_by: str | None = None
    """The key of whoever gave it its title, unless that was its owner."""
    updated_at: float = 0
    version: int = 0
    """Rises with each change that the log must hear of, and follows the clock, in milliseconds."""
    notable_version: int = 0
    """The last that hubs must not miss. A save of what the log has shown already tells them nothing."""
    positions: int = 0
    """How many runs it has had. With none, it is not stored."""
    head: str | None = None
    """The run that a question follows if it names no parent."""
    members: dict[str, Member] = field(default_factory=dict)
    """By key, and without the owner."""
    is_all_from_slack: bool = False
    """Its thread has shown each question, so whoever is there may join."""
    barred: list[str] = field(default_factory=list)
    """The keys of former members who may not."""

    def role_of(self, user: str) -> Role | None:
        return "owner" if user == self.user else self.members[user]["role"] if user in self.members else None


def conversation_id(user: str, session: str) -> str:
    """Of that user's own, by their key."""
    return hashlib.blake2b(f"{user}{session}".encode(), digest_size=16).hexdigest()


@dataclass(kw_only=True)
class Schedule:
    user: str
    tenant: str | None
    name: str
    agent: str
    input: Any = None
    session: str | None = None
    context: Any = None
    locale: str | None = None
    cron: str | None = None
    at: float | None = None
    timezone: str = "UTC"
    paused: bool = False
    paused_because: str | None = None
    next_at: float | None = None
    last_run: str | None = None
    failures: int = 0

    @property
    def is_over(self) -> bool:
        return self.next_at is None and not self.paused


@dataclass(kw_only=True)
class Tenant:
    name: str
    concurrency: int | None = None
    monthly_tokens: int | None = None
    delete_after: float | None = None
    channels: dict[str, str] = field(default_factory=dict)
    """Their URLs are encrypted."""
    erasing_since: float | None = None


@dataclass(kw_only=True)
class User:
    key: str
    name: str | None = None
    """Their account. None once the user is erased, and before anything is stored."""
    revoked_at: float | None = None
    erased_at: float | None = None
    erasing: bool = False
    unended: int = 0
    bytes: int = 0
    files: int = 0
    file_bytes: int = 0
    submits: int = 0
    submits_since: float = 0
    unread: int = 0
    inbox_version: int = 0
    inbox_last: str | None = None
    """The run whose item changed last."""
    questions_version: int = 0

    contacts: dict[str, str | bool] = field(default_factory=dict)
    contacts_at: float | None = None
    slack_member: str | None = None
    """Who they last were in Slack, which a contact that is an email address doesn't say."""
    preferences: dict[str, Any] = field(default_factory=dict)
    devices: dict[str, dict[str, Any]] = field(default_factory=dict)
    unsubscribes: int = 0
    unsubscribed: dict[str, int] = field(default_factory=dict)
    """By channel, which of the `unsubscribes` turned it off."""
    link_key: str | None = None
    digest_ends_at: float | None = None
