"""Taking in a question, a steering message, or turns from another system."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import orjson

from afterword.core.accounts import name_of, tenant_of
from afterword.core.errors import Refused
from afterword.core.limits import MAX_MESSAGES, MIB
from afterword.core.rules import budget, inbox, line, members, questions, quota
from afterword.core.rules.change import Change
from afterword.core.rules.records import Run, Terms, User, new_lease
from afterword.core.rules.stopping import stop
from afterword.core.runs.agent import AgentSpec
from afterword.core.runs.events import DELTA_CHARS, RunAccepted
from afterword.core.runs.submission import Submission
from afterword.core.text.plain import OPENING, summarize
from afterword.core.wire.codec import short_digest

Parents = Mapping[str, str | None]
"""A stretch of the conversation's tree."""


@dataclass(frozen=True)
class PastRun:
    key: str
    agent: str
    input: Any
    text: str
    created_at: float


def repeat_of(change: Change, new: Submission) -> Run | None:
    """The run that this key has started. A key lasts until RESULT_TTL after its run's end."""
    key, user = new.key_digest, change.user.key
    earlier = next((run for run in change.runs.values() if key and (run.key, run.user) == (key, user)), None)
    if earlier is None:
        return None
    if earlier.ended_at is not None and earlier.ended_at + change.config.result_ttl <= change.now:
        earlier.key = earlier.digest = None
        return None
    if earlier.digest != new.digest:
        raise Refused("conflict", "This key was already used in this session, with another agent or input.")
    return earlier


def submit(change: Change, id: str, new: Submission, spec: AgentSpec | None, parents: Parents) -> Run:
    """With no spec it is an outside job. `parents` has the runs since the one that it replaces."""
    change.require("writer")
    for field, named in (("parent", new.parent), ("replaces", new.replaces)):
        if named and named not in change.runs:
            raise Refused("not_found", f"`{field}` is not a run of this session.")
    terms, replaced = _terms(change, new, spec), change.runs.get(new.replaces or "")
    superseded = _superseded(change, replaced, parents) if replaced else []
    busy = [run for run in change.unended() if run.place and run not in superseded]
    if busy and terms.get("if_busy") == "reject":
        raise Refused("busy", "The session is still answering another question.")
    if change.user.unended >= (limit := change.config.max_active_runs):
        raise Refused("rate_limited", f"This user already has {limit} unfinished runs.")
    request = orjson.dumps(
        {**new.request, **_owner(change, change.user)} if spec else {"context": new.context}
    )
    input_size = len(orjson.dumps(new.input))
    quota.check_room(change, input_size + len(request))
    quota.count_submit(change, max(input_size, len(request)))

    for run in superseded + (busy if terms.get("if_busy") == "interrupt" else []):
        stop(change, run, "canceled", "superseded")
    if replaced and replaced.ended_at is not None:
        inbox.mark_seen(change, replaced)
    parent = replaced.parent if replaced else change.conversation.head if new.parent is None else new.parent
    run = _add_run(change, id, new, parent or None, terms, change.now)
    run.key, run.watched = new.key_digest, new.watched
    run.digest = run.key and new.digest
    conversation = change.conversation
    conversation.head = id
    conversation.is_all_from_slack = new.via == "slack" and (
        run.position == 1 or conversation.is_all_from_slack
    )
    _accept(change, run, new, request)
    quota.resize(change, run, input_size + len(request))
    return run


def steer(change: Change, run: Run, input: Any, key: str, claims: dict[str, Any] | None = None) -> None:
    """A repeat of the key changes nothing, also after the run's end. `claims` are the sender's."""
    change.require("writer")
    json, digest, sender = orjson.dumps(input), short_digest(input), change.user.key
    key = key if sender == run.user else sender + key
    if key in run.messages:
        if run.messages[key] != digest:
            raise Refused("conflict", "This key was already used for this run, with another input.")
        return
    if run.outcome:
        raise Refused("conflict", "The run has ended. Submit this as a new question.")
    if not run.terms.get("steerable"):
        raise Refused(
            "conflict", "This run takes no messages, as its agent isn't declared with steerable=True."
        )
    if len(run.messages) >= MAX_MESSAGES or run.message_bytes + len(json) > MIB:
        raise Refused("too_large", f"A run takes {MAX_MESSAGES} messages, of {MIB} bytes in all.")
    quota.check_room(change, len(json))
    quota.count_submit(change, len(json))
    change.items[run.id, f"message:{len(run.messages)}"] = json
    if sender != run.user:
        run.senders[str(len(run.messages))] = sender
        change.items[run.id, f"message:from {sender}"] = orjson.dumps(
            {"claims": claims or {}, "context": None}
        )
    run.messages[key] = digest
    run.message_bytes += len(json)
    change.emit(run, {"type": "message", "input": input})
    members.sign(change, run)
    if "sleep" in (run.question or ()):
        questions.close(change, run)


def forward(
    change: Change,
    ended: Run,
    unread: list[Any],
    request: dict[str, Any],
    parents: Parents,
    sender: User | None = None,
) -> None:
    """Starts one run for a person's messages that went unread, at the end of the ended run's branch."""
    sender = sender or change.author(ended)
    is_text = all(isinstance(each, str) for each in unread)
    input = unread[0] if len(unread) == 1 else "\n\n".join(unread) if is_text else unread
    new = Submission(
        user=sender.name or "",
        via=request.get("via"),
        session=ended.session,
        agent=ended.agent,
        input=input,
        locale=ended.locale,
        traceparent=ended.traceparent,
    )
    head = change.conversation.head
    is_on_branch = head in _branch(ended, parents)
    id = ended.id[:5] + short_digest(ended.id + ("" if sender.key == ended.user else sender.key))[:16]
    run = _add_run(change, id, new, head if is_on_branch else ended.id, ended.terms, change.now)
    run.user, run.reply_to = sender.key, dict(ended.reply_to)
    if is_on_branch:  # or the next question would be pulled off the branch that its user is on
        change.conversation.head = id
    request |= {"input": input, "messages": [], "files": [], **_owner(change, sender)}
    _accept(change, run, new, orjson.dumps(request))


def add_past_run(change: Change, id: str, past: PastRun, user: str) -> Run:
    """An ended run that its user has seen. Nobody is owed a word about it."""
    at, head = round(past.created_at, 3), change.conversation.head
    new = Submission(user=user, session=change.conversation.session, agent=past.agent, input=past.input)
    run = _add_run(change, id, new, head, {}, at)
    run.outcome, run.ended_at, run.attempt, run.seen, run.keeps_items = "completed", at, 1, True, False
    run.summary, change.conversation.head = summarize(past.text[:OPENING]) or None, id
    change.conversation.is_all_from_slack = False
    change.emit(run, {**_acknowledgement(run, new), "at": at})
    change.emit(run, {"type": "run.started", "attempt": 1, "message": None, "at": at})
    for start in range(0, len(past.text), DELTA_CHARS):
        change.emit(run, {"type": "draft.delta", "text": past.text[start : start + DELTA_CHARS], "at": at})
    change.emit(
        run,
        {
            "type": "run.ended",
            "state": "completed",
            "cause": None,
            "summary": run.summary,
            "partial": False,
            "at": at,
        },
    )
    change.emit(run, {"type": "run.seen", "at": at})
    return run


def _owner(change: Change, author: User) -> dict[str, str | None]:
    """For the request, if the conversation is someone else's."""
    key = change.conversation.user
    return (
        {}
        if key == author.key
        else {"owner": (change.user if key == change.user.key else change.users[key]).name}
    )


def _terms(change: Change, new: Submission, spec: AgentSpec | None) -> Terms:
    terms: dict[str, Any] = {"format": None if new.format == "markdown" else new.format, **new.clocks(spec)}
    if spec is None:
        terms["external"] = True
    else:
        terms |= spec.model_dump(include={"if_busy", "attempts", "durable", "steerable"})
        if new.via == "schedule" and spec.if_busy == "interrupt":  # not an answer that someone is reading
            terms["if_busy"] = "queue"
        terms |= {"ack": spec.ack or None, "on_end": spec.has_on_end}
        terms["cancel_after"] = change.config.disconnect_grace if spec.on_disconnect == "cancel" else None
    return cast(Terms, {name: it for name, it in terms.items() if it is not None and it is not False})


def _superseded(change: Change, replaced: Run, parents: Parents) -> list[Run]:
    if replaced.is_external:
        raise Refused("conflict", "An outside job can't be replaced.")
    if replaced.writes_begun and not replaced.outcome:
        raise Refused(
            "conflict",
            "This run has begun to change something. Stop it, or let it end, before you replace it.",
        )
    branch = _branch(replaced, parents)
    return [run for run in change.unended() if run.id in branch and not (run.is_external or run.writes_begun)]


def _branch(root: Run, parents: Parents) -> set[str | None]:
    """The run and all that descend from it. `parents` is oldest first."""
    branch: set[str | None] = {root.id}
    for id, parent in parents.items():
        if parent in branch:
            branch.add(id)
    return branch


def _add_run(change: Change, id: str, new: Submission, parent: str | None, terms: Terms, at: float) -> Run:
    conversation = change.conversation
    if not conversation.title:
        members.set_title(change, new.title)
    conversation.updated_at = max(conversation.updated_at, at)
    conversation.positions += 1
    conversation.tenant = tenant_of(new.user)
    change.runs[id] = Run(
        id=id,
        user=change.user.key,
        tenant=conversation.tenant,
        conversation=conversation.id,
        session=conversation.session,
        position=conversation.positions,
        parent=parent,
        agent=new.agent,
        terms=terms,
        created_at=at,
        quiet_since=at,
        locale=new.locale,
        traceparent=new.traceparent,
    )
    return change.runs[id]


def _accept(change: Change, run: Run, new: Submission, request: bytes) -> None:
    deadline, detach_after = run.terms.get("deadline"), run.terms.get("detach_after")
    run.deadline_at = deadline and change.now + deadline
    if detach_after is not None and (deadline is None or detach_after < deadline):
        run.detach_at = change.now + detach_after
    change.author(run).unended += 1
    change.items[run.id, "request"] = request
    event = _acknowledgement(run, new)
    event["message"] = run.terms.get("ack") or change.texts.get("accepted", run.locale)
    event["expected_at"] = budget.expected_at(change, run)
    if "ack" not in run.terms:
        event["code"] = "accepted"
    change.emit(run, event)
    if run.is_external:
        run.attempt, run.started_at = 1, change.now
        run.lease = new_lease("job", None, change.now)
        change.emit(run, {"type": "run.started", "attempt": 1, "message": None})
    else:
        line.join(change, run)


def _acknowledgement(run: Run, new: Submission) -> RunAccepted:
    event: RunAccepted = {
        "type": "run.accepted",
        "agent": run.agent,
        "input": new.input,
        "parent": run.parent,
        "message": None,
        "detach_at": run.detach_at,
        "deadline_at": run.deadline_at,
    }
    if new.files:
        event["files"] = new.files
    if new.message_id:
        event["message_id"] = new.message_id
    if new.user:
        event["author"] = name_of(new.user)
    if new.via:
        event["via"] = new.via
    if "ui_state" in new.page:
        event["ui_state"] = new.page["ui_state"]
    if "format" in run.terms:
        event["format"] = run.terms["format"]
    return event
