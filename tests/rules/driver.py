"""One conversation in memory. It does around each rule what store/changes/scope.py does, and has no I/O."""

from contextlib import contextmanager
from itertools import count

import orjson
import pytest

from afterword.core.config import Config
from afterword.core.errors import Refused
from afterword.core.rules import (
    accepting,
    attempts,
    ending,
    jobs,
    outbox,
    output,
    questions,
    stopping,
    timers,
)
from afterword.core.rules.change import Change
from afterword.core.rules.draft import Draft
from afterword.core.rules.profiles import Route
from afterword.core.rules.records import Conversation, User
from afterword.core.runs.agent import AgentSpec, Budget
from afterword.core.runs.ending import Ending
from afterword.core.runs.journal import Asked
from afterword.core.runs.submission import Submission
from afterword.core.text.texts import Texts
from afterword.core.wire.jobs import JobBatch

START = 1_800_000_000.0
EMAIL = Route("email", "address")
TEXTS = Texts.load()


@contextmanager
def refused(code):
    with pytest.raises(Refused) as raised:
        yield
    assert raised.value.code == code


class Driver:
    def __init__(self, *, has_webhook=False, **settings):
        self.now, self.config, self.has_webhook = START, Config(**settings), has_webhook
        self.user = User(key="u", name="ada", contacts={"email": "ada@example.com"})
        self.conversation = Conversation(id="c", user="u", session="s")
        self.runs, self.items, self.events, self.durations = {}, {}, [], {}
        self._numbers = count(1)

    @contextmanager
    def change(self, *about):
        """A rule gets the unended runs, and those that it is about."""
        runs = {id: run for id, run in self.runs.items() if run.ended_at is None or id in about}
        shared = ("now", "config", "user", "conversation", "has_webhook", "durations")
        change = Change(**{name: getattr(self, name) for name in shared}, texts=TEXTS, runs=runs)
        try:
            yield change
            self._close_stopped(change)
        finally:  # so that what a refusal has left in the change shows
            self._keep(change)

    def do(self, rule, run, *arguments, **options):
        with self.change(run.id) as change:
            return rule(change, run, *arguments, **options)

    def submit(
        self, input="Why?", *, key=None, parent=None, replaces=None, budget=None, is_job=False, **terms
    ):
        """`terms` are the agent's, or a job's `deadline`."""
        own = {"parent": parent, "replaces": replaces and replaces.id, **(terms if is_job else {})}
        new = Submission(user="ada", session="s", agent="a", input=input, key=key, **own)
        spec = None if is_job else AgentSpec(name="a", budget=budget or Budget(), **terms)
        keyed = [id for id, run in self.runs.items() if key and run.key == new.key_digest]
        with self.change(new.replaces, *keyed) as change:
            return accepting.repeat_of(change, new) or accepting.submit(
                change, f"r_{len(self.runs) + 1}", new, spec, self._parents()
            )

    def start(self, *arguments, **options):
        run = self.submit(*arguments, **options)
        assert self.begin(run)
        return run

    def begin(self, run, token=None):
        """As a worker does, which announces the attempt in its first save."""
        before = run.attempt
        is_begun = self.do(attempts.begin, run, token or f"t{next(self._numbers)}", "worker")
        if run.attempt > before:
            self.say(run, type="run.started", attempt=run.attempt, message=None, deadline_at=run.deadline_at)
        return is_begun

    def say(self, run, **event):
        with self.change() as change:
            change.emit(run, event)
            output.take_events(change, run, [event], self.now)

    def write(self, run, text):
        self.say(run, type="draft.delta", text=text)

    def ask(self, run, name="q1", *, choices=None, timeout=600):
        self.do(
            questions.ask,
            run,
            Asked(question=name, key=name, prompt="Sure?", choices=choices),
            timeout,
            False,
        )

    def finish(self, run, outcome="completed", cause=None):
        self.do(attempts.finish, run, outcome, cause, Ending())

    def cancel(self, run, **options):
        self.do(stopping.cancel, run, **options)
        self.collect()

    def crash(self, run):
        self.do(attempts.lose, run, self.now)
        self.collect()

    def collect(self):
        """The second half of whatever has revoked a lease."""
        for run in [run for run in self.runs.values() if "revoked_at" in (run.lease or {})]:
            self.do(attempts.release, run, "lost")

    def post(self, run, batch=0, *events, **fields):
        return self.do(jobs.write_batch, run, JobBatch(batch=batch, events=list(events), **fields))

    def plan(self, run, *, is_watched=False):
        self.do(outbox.plan, run, [EMAIL], is_watched=is_watched)

    def advance(self, seconds):
        """Each timer fires at its own time."""
        until = self.now + seconds
        for _ in range(10_000):
            due = [
                (at, id) for id, run in self.runs.items() for at in timers.timers(run, self.config).values()
            ]
            if not due or min(due)[0] > until:
                self.now = until
                return
            self.now = max(self.now, min(due)[0])
            self.fire(self.runs[min(due)[1]])
        raise AssertionError("a timer is still due after it has fired")

    def fire(self, run, reachable_since=0):
        if "collect" not in timers.timers(run, self.config):
            self.do(timers.fire_due, run, reachable_since)
        self.collect()

    def shown(self, run):
        """What a client makes of its events."""
        return Draft().add(run.id, self.told(run))

    def told(self, run, kind=None):
        return [it for it in self.events if it["run"] == run.id and kind in (None, it["type"])]

    def _close_stopped(self, change):
        for run in [run for run in change.runs.values() if ending.is_ready_to_close(run)]:
            self._keep(change)
            ending.close(change, run, self.shown(run), self.items.get((run.id, "longest")))
            if unread := ending.unread_messages(run):
                names = ["request", *(f"message:{number}" for number in unread)]
                request, *inputs = [orjson.loads(self.items[run.id, name]) for name in names]
                accepting.forward(change, run, inputs, request, self._parents())
        for run in change.runs.values():
            if run.ended_at is not None and not ending.needs_items(change, run):
                run.keeps_items = False

    def _keep(self, change):
        self.runs |= change.runs
        self.items |= change.items
        self.events += change.events
        change.events.clear()

    def _parents(self):
        return {run.id: run.parent for run in self.runs.values()}
