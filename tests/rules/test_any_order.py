"""Users, workers, jobs, notifiers and the clock, in any order."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from afterword.core.errors import Refused
from afterword.core.rules import accepting, attempts, budget, inbox, outbox, questions, stopping, timers
from afterword.core.rules.profiles import WEBHOOKS
from afterword.core.runs.agent import Budget
from tests.rules.driver import EMAIL, Driver

PICK = st.integers(0, 7)
USUALLY = st.sampled_from([True, True, False])
KEYS = st.sampled_from("abcdefghijkl")
TERMS = st.fixed_dictionaries(
    {
        "if_busy": st.sampled_from(["queue", "queue", "reject", "interrupt", "parallel"]),
        "budget": st.sampled_from([Budget(), Budget(None, None, 100), Budget(20, 0, 45)]),
        "attempts": st.sampled_from([None, 1, 2]),
        "durable": USUALLY,
        "steerable": USUALLY,
        "has_on_end": USUALLY,
    }
)
AFTER_THE_END = {"run.seen", "run.feedback", "delivery"}


class Conversation(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.chat = Driver(has_webhook=True, max_active_runs=6, max_submits_per_minute=5, result_ttl=1000)
        self.outcomes = {}

    def command(self, command, *arguments, **options):
        """Any reply can be lost, so every command comes twice."""
        for is_repeat in (False, True):
            before = self.stored()
            try:
                command(*arguments, **options)
            except Refused:
                assert self.stored() == before, "a refusal changed something"
                assert not is_repeat, "a repeat was refused"
                return
        assert self.stored() == before, "a repeat changed something"

    def stored(self):
        chat = self.chat
        return repr((chat.user, chat.conversation, chat.runs, chat.items, len(chat.events)))

    def some(self, pick, condition=lambda run: True):
        """One of the runs that fit, the newest likeliest, or none."""
        found = [run for run in reversed(self.chat.runs.values()) if condition(run)]
        return [found[pick % len(found)]] if found else []

    def held(self, pick):
        return self.some(
            pick, lambda run: not run.is_external and run.lease and "revoked_at" not in run.lease
        )

    @initialize(terms=TERMS)
    def first_question(self, terms):
        self.chat.start(**terms)

    @rule(key=KEYS, terms=TERMS, replaces=st.none() | PICK)
    def submit(self, key, terms, replaces):
        replaced = None if replaces is None else self.some(replaces)[0]
        self.command(self.chat.submit, key=key, replaces=replaced, **terms)

    @rule(key=KEYS, deadline=st.sampled_from([None, 20]))
    def open_job(self, key, deadline):
        self.command(self.chat.submit, key=key, is_job=True, deadline=deadline)

    @rule(pick=PICK, key=KEYS, input=st.sampled_from(["More.", 7]))
    def steer(self, pick, key, input):
        self.command(self.chat.do, accepting.steer, *self.some(pick), input, key)

    @rule(pick=PICK, command=st.sampled_from([stopping.cancel, budget.detach_by_hand, inbox.mark_seen]))
    def press(self, pick, command):
        self.command(self.chat.do, command, *self.some(pick))

    @rule(pick=PICK, rating=st.sampled_from([1, -1]))
    def rate(self, pick, rating):
        self.command(self.chat.do, inbox.give_feedback, *self.some(pick), {"rating": rating, "comment": None})

    @rule(pick=PICK, name=st.sampled_from(["q1", "q2"]), value=st.sampled_from(["yes", "no", "maybe"]))
    def answer(self, pick, name, value):
        for run in self.some(pick, lambda run: run.question or run.answers):
            self.command(self.chat.do, questions.answer, run, name, value)

    @rule(pick=PICK)
    def begin(self, pick):
        for run in self.some(pick, lambda run: run.ready_at is not None):
            self.command(self.chat.begin, run, f"t{run.attempt}")

    @rule(pick=PICK, reads=st.booleans())
    def work(self, pick, reads):
        for run in self.held(pick):
            self.chat.write(run, "Word. ")
            run.messages_read = len(run.messages) if reads else run.messages_read

    @rule(pick=PICK, name=st.sampled_from(["q1", "q2"]), parks=USUALLY)
    def ask(self, pick, name, parks):
        for run in self.held(pick):
            self.command(self.chat.ask, run, name, choices=["yes", "no"], timeout=60)
            if parks and run.is_durable:
                self.chat.do(attempts.release, run, "parking")

    @rule(pick=PICK, ending=st.sampled_from([("completed", None), ("failed", "agent_error")]))
    def finish(self, pick, ending):
        for run in self.some(pick, lambda run: run.lease and not run.is_external):
            self.command(self.chat.finish, run, *ending)

    @rule(pick=PICK, why=st.sampled_from(["leaving", "parking"]))
    def hand_on(self, pick, why):
        for run in self.some(pick, lambda run: run.lease and not run.is_external):
            self.chat.do(attempts.release, run, why)

    @rule(pick=PICK)
    def lose_worker(self, pick):
        for run in self.held(pick):
            self.command(self.chat.do, attempts.lose, run, self.chat.now)

    @rule()
    def collect_last_words(self):
        self.chat.collect()

    @rule(pick=PICK, batch=st.integers(1, 3), ends=st.booleans(), writer=st.sampled_from(["job", "other"]))
    def post(self, pick, batch, ends, writer):
        events = [{"type": "draft.delta", "text": "Line. "}, *[{"type": "run.ended"}] * ends]
        for run in self.some(pick, lambda run: run.is_external):
            self.command(self.chat.post, run, batch, *events, writer=writer, claim=writer == "other")

    @rule(pick=PICK, state=st.sampled_from(["sent", "failed", "pending"]))
    def notify(self, pick, state):
        for run in self.some(pick, lambda run: run.news or run.deliveries):
            self.command(self.chat.plan, run)
            for name, delivery in run.deliveries.items():
                route = WEBHOOKS if outbox.is_webhook(delivery) else EMAIL
                if self.chat.do(outbox.take, run, name, route, "n"):
                    self.command(self.chat.do, outbox.record_try, run, name, "n", state, None, 5, [])

    @rule(seconds=st.sampled_from([0.5, 3, 10, 15, 30, 60, 400]), is_late=st.booleans())
    def time_passes(self, seconds, is_late):
        """If the hubs are late, other commands come before the timers that are due."""
        if is_late:
            self.chat.now += seconds
        else:
            self.chat.advance(seconds)

    @invariant()
    def a_run_ends_once_and_its_outcome_never_changes(self):
        for run in self.chat.runs.values():
            told = [it["type"] for it in self.chat.told(run) if it["type"] not in AFTER_THE_END]
            assert told.count("run.ended") == (told[-1] == "run.ended") == (run.ended_at is not None)
            if run.outcome or run.id in self.outcomes:
                assert self.outcomes.setdefault(run.id, (run.outcome, run.cause)) == (run.outcome, run.cause)
            owed = [it["kind"] for it in run.deliveries.values()]
            assert owed.count("run.ended") == (run.ended_at is not None)

    @invariant()
    def events_fold_to_the_record(self):
        for run in self.chat.runs.values():
            shown = self.chat.shown(run)
            for name in ("state", "attempt", "parent", "seen", "feedback", "ended_at", "detach_at"):
                assert shown[name] == getattr(run, name), name
            assert shown["detached"] == bool(run.detached)
            assert (shown["question"] or {}).get("question") == (run.question or {}).get("question")
            assert {it["delivery"]: it["state"] for it in shown["deliveries"]} == {
                name: it["state"] for name, it in run.deliveries.items() if not outbox.is_webhook(it)
            }

    @invariant()
    def nobody_waits_in_line_while_nobody_has_a_turn(self):
        places = {run.place for run in self.chat.runs.values()}
        assert "turn" in places or "line" not in places

    @invariant()
    def something_will_move_each_unended_run_and_nothing_an_ended_one(self):
        for run in self.chat.runs.values():
            holders = [run.lease is not None, run.ready_at is not None, run.place == "line"]
            if run.ended_at is None:
                assert sum(holders) == 1 or (sum(holders) == 0 and run.question)
                assert timers.timers(run, self.chat.config).keys() & {
                    "deadline",
                    "question",
                    "silence",
                    "collect",
                }
            else:
                assert not any([*holders, run.place, run.question])

    @invariant()
    def the_users_counts_add_up(self):
        user, runs = self.chat.user, self.chat.runs.values()
        assert user.unended == sum(run.ended_at is None for run in runs)
        assert user.unread == sum(run.inbox_position is not None and not run.seen for run in runs)
        assert user.bytes == sum(run.bytes for run in runs)

    def teardown(self):
        """Left alone, everything ends, and no request is kept."""
        self.chat.advance(10_000)
        assert [run.id for run in self.chat.runs.values() if run.ended_at is None or run.keeps_items] == []


TestConversation = Conversation.TestCase
TestConversation.settings = settings(max_examples=100, stateful_step_count=50)
