"""What must hold once the faults are over. A run that didn't complete needs an excuse that the docs give."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from afterword.core.accounts import name_of, tenant_of
from tests.chaos.agents import ATTEMPTS, FIRST_MARK, NOTED
from tests.chaos.conversation import address_of

# How long a busy worker may take to read a reply's end and store it.
_INSTANT = 1
# And to find the database again.
_RECONNECT = 2
# A worker that is told to leave says so in the database, and waits only so long for it.
_HAND_ON = 5
# Three of the flood start each second, and a worker whose hint is lost looks again after two.
MOST_PASSED_BY = 15


class Start(NamedTuple):
    """Of an attempt, as its worker logged it. One that is killed at once never shows in the run."""

    at: float
    worker: str
    has_parked: bool = False


@dataclass
class Evidence:
    stored: dict
    """The runs as a hub gives them, by id."""
    asked: dict
    blows: list = field(default_factory=list)
    held: list = field(default_factory=list)
    """For each client, its user and the runs that it holds."""
    users: dict = field(default_factory=dict)
    """Whose each stored run is."""
    views: list = field(default_factory=list)
    orders: list = field(default_factory=list)
    mailed: Counter = field(default_factory=Counter)
    endings: dict = field(default_factory=dict)
    """What `on_end`, the webhook and `afterword_report` each have: a list of (run, state, ended_at)."""
    starts: dict = field(default_factory=dict)
    """By run, in order."""
    replies: list = field(default_factory=list)
    """Those that the model finished, in order."""
    taken: list = field(default_factory=list)
    """The run and mark of each reply that an agent read to its end, and went on from."""
    mailed_to: list = field(default_factory=list)
    """Each mail's run and recipients."""
    guests: list = field(default_factory=list)
    """The views of colleagues."""
    usage: dict = field(default_factory=dict)
    """By tenant."""
    scarce: list = field(default_factory=list)
    """Each start of the agent that a tenant floods."""
    modest: dict = field(default_factory=dict)
    """When each of the other tenant's runs of it was acknowledged."""

    @property
    def taken_back(self):
        return self.asked.keys() - self.stored.keys()

    def blows_on(self, target, since, until):
        """On a worker by its name, or on the database. Those on Redis excuse nothing."""
        return [it for it in self.blows if it.target == target and it.began <= until and since <= it.ended]

    def could_not_hand_on(self, blow):
        return blow.how != "restart" or bool(self.blows_on("database", blow.began, blow.began + _HAND_ON))


def repeated_replies(evidence):
    """Each finished call that was made again, and why its worker could not store it. None is a violation."""
    last = {reply[:2]: reply for reply in evidence.replies}
    return [(it, _why_unstored(it, evidence)) for it in evidence.replies if last[it[:2]] is not it]


def _why_unstored(reply, evidence):
    if [reply.run, reply.mark] in evidence.taken:
        return None
    for blow in evidence.blows_on(reply.worker, reply.at, reply.at + _INSTANT):
        return "frozen" if blow.how == "freeze" else "instant"
    stored_by = reply.at + _INSTANT
    for outage in sorted(evidence.blows_on("database", reply.at, math.inf), key=lambda it: it.began):
        if outage.began <= stored_by:  # one outage may follow another at once
            stored_by = outage.ended + _RECONNECT
    if evidence.blows_on(reply.worker, reply.at, stored_by):
        return "outage"
    return "slow" if evidence.blows_on(reply.worker, reply.at, math.inf) else None


def violations(evidence):
    found = [f"{run}: accepted, and not stored" for run in evidence.taken_back]
    found += [
        f"{reply.run}: a model call that finished at {reply.at:.1f} was made again"
        for reply, why in repeated_replies(evidence)
        if not why
    ]
    for id, run in evidence.stored.items():
        checks = (
            (_outcome, _attempts, _text, _writes, _steering, _edit, _mail) if run["ended_at"] else (_unended,)
        )
        found += [f"{id} ({run['agent']}): {fault}" for check in checks for fault in check(run, evidence)]
    return [*found, *_clients(evidence), *_endings(evidence), *_crossings(evidence), *_shares(evidence)]


def _unended(run, _):
    yield f"never ended, and is {run['state']}"


def _outcome(run, evidence):
    asked = evidence.asked.get(run["id"])
    excuses = {
        "user_canceled": lambda: asked and asked.stopped,
        "superseded": lambda: asked and asked.replaced,
        "worker_lost": lambda: _ran_out_of_attempts(run, evidence),
    }
    if run["state"] != "completed" and not excuses.get(run["cause"], bool)():
        yield f"should have completed, and ended as {run['cause']} in attempt {run['attempt']}"


def _ran_out_of_attempts(run, evidence):
    life = run["created_at"], run["ended_at"]
    workers = {it.target for it in evidence.blows if it.role == "worker"}
    losses = sum(evidence.could_not_hand_on(it) for name in workers for it in evidence.blows_on(name, *life))
    return run["agent"] in ATTEMPTS and losses >= ATTEMPTS[run["agent"]]


def _attempts(run, evidence):
    """Only a blow to its own worker, or a wait for an answer, ends an attempt early.

    A start is logged after its commit, so a freeze between the two is over by then.
    """
    for start, following in pairwise(evidence.starts.get(run["id"], ())):
        if not start.has_parked and not evidence.blows_on(start.worker, start.at - _INSTANT, following.at):
            yield f"lost its attempt of {start.at:.1f} on a healthy worker"


def _text(run, _):
    if not isinstance(run["input"], dict):
        yield from ["has the wrong text"] * (run["state"] == "completed" and run["text"] != NOTED)
        return
    words = [word.partition(".") for word in run["text"].split()]
    marks, stretches = [mark for mark, _, _ in words], run["input"]["stretches"]
    length = stretches[-1][1] if run["state"] == "completed" else len(words)
    if [place for _, _, place in words] != [str(place) for place in range(length)]:
        yield "has a hole or a repeat in its text"
    elif run["agent"] == "durable":
        yield from _replies(marks, stretches)
    elif len({*marks, *[str(run["attempt"])] * (run["state"] == "completed")}) > 1:
        yield "has words of another attempt"
    deeds = [deed for _, _, deed in stretches]
    answered = [it for it in run["parts"] if it["type"] == "question" and it["state"] == "answered"]
    if run["state"] == "completed" and len(answered) != deeds.count("ask"):
        yield f"shows {len(answered)} answered questions, and asked {deeds.count('ask')}"


def _replies(marks, stretches):
    """Each stretch is one reply of the model, made for the reply that stands before it."""
    before = FIRST_MARK
    for start, stop, _ in stretches:
        for mark in set(marks[start:stop]):
            if mark != marks[start] or not mark.startswith(before[-4:]):
                yield "mixes replies that don't belong together"
        before = marks[start] if start < len(marks) else before


def _write_calls(run):
    return [call for call in run["tools"] if call["tool"] == "place_order"]


def _writes(run, evidence):
    count, states = evidence.orders.count(run["id"]), {call["state"] for call in _write_calls(run)}
    meant_to = isinstance(run["input"], dict) and "write" in [it[2] for it in run["input"]["stretches"]]
    if count > 1:
        yield f"its write ran {count} times"
    elif count == 0 and ("ok" in states or (meant_to and run["state"] == "completed" and not states)):
        yield "its write never ran"


def _steering(run, evidence):
    asked = evidence.asked.get(run["id"])
    shown = [part["input"] for part in run["parts"] if part["type"] == "message"]
    followers = [it["input"] for it in evidence.stored.values() if not isinstance(it["input"], dict)]
    for message in asked.messages if asked else ():
        readings = run["data"].get("heard", []).count(message) + str(followers).count(message)
        if shown.count(message) != 1:
            yield f"shows a message {shown.count(message)} times"
        elif run["state"] == "completed" and readings != 1:
            yield f"a message was read {readings} times"


def _edit(run, evidence):
    asked = evidence.asked.get(run["id"])
    if asked and (replaced := evidence.stored.get(asked.replaces)) and run["parent"] != replaced["parent"]:
        yield "doesn't stand where the run that it replaced stood"


def _mail(run, evidence):
    asked = evidence.asked.get(run["id"])
    knows = run["state"] == "canceled" or (asked and (asked.seen or asked.replaced))
    if not knows and not evidence.mailed[run["id"]]:
        yield "unseen, and no mail"


def _clients(evidence):
    for user, runs in evidence.held:
        for id in (id for id, owner in evidence.users.items() if owner == user):
            for name in ("text", "parts", "state", "cause", "ended_at"):
                if runs.get(id, {}).get(name) != evidence.stored[id][name]:
                    yield f"{id}: a client's {name} is not the stored one"
    for view in evidence.views:
        yield from view.faults
        for id, times in Counter(it["run"] for it in view.events if it["type"] == "run.ended").items():
            if times > 1:
                yield f"{id}: ended {times} times"


def _endings(evidence):
    for listener, told in evidence.endings.items():
        by_run = defaultdict(set)
        for id, *ending in told:
            by_run[id].add(tuple(ending))
        for id, run in evidence.stored.items():
            ending, heard = (run["state"], run["ended_at"]), by_run[id]
            if heard != {ending}:
                yield f"{id}: {listener} got {heard or 'nothing'} for {ending}"


def _crossings(evidence):
    for id, run in evidence.stored.items():
        user = evidence.users[id]
        if run["author"] != name_of(user) or (
            isinstance(run["input"], dict) and run["input"]["asker"] != user
        ):
            yield f"{id}: is in the conversation of someone who didn't ask it"
    for user, runs in evidence.held:
        yield from (
            f"{id}: reached another user's client" for id in runs if evidence.users.get(id, user) != user
        )
    for id, recipients in evidence.mailed_to:
        if id in evidence.users and recipients != [address_of(evidence.users[id])]:
            yield f"{id}: was mailed to {recipients}"
    for view in evidence.guests:
        yield from (
            f"{id}: a colleague sees its marks"
            for id, it in view.runs.items()
            if it["seen"] or it["deliveries"]
        )


def _shares(evidence):
    for id, asked_at in evidence.modest.items():
        began_at = min((it["at"] for it in evidence.scarce if it["run"] == id), default=math.inf)
        passed_by = {it["run"] for it in evidence.scarce if asked_at < it["at"] < began_at}
        if len(passed_by) > MOST_PASSED_BY or began_at == math.inf:
            yield f"{id}: starved, while {len(passed_by)} of the flood began"
    for tenant, counted in evidence.usage.items():
        runs = [it for id, it in evidence.stored.items() if tenant_of(evidence.users[id]) == tenant]
        tokens = sum(it["metadata"].get("usage", {}).get("input_tokens", 0) for it in runs)
        if (counted["runs"], counted["input_tokens"]) != (len(runs), tokens):
            yield f"{tenant}: its usage is {counted}, for {len(runs)} runs with {tokens} tokens"
