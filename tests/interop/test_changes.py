"""Snapshots may replace any stretch of a run's events, and the client must end up the same."""

from hypothesis import given
from hypothesis import strategies as st

from afterword.core.runs.fold import fold
from afterword.core.runs.parts import merged, text_of
from afterword.hub.protocols.changes import Changes


class Screen:
    """A strict client. `parts` is what it shows, in the form of a run's."""

    def __init__(self, can_restart):
        self.can_restart, self.ends = True, []
        self.restart()
        self.can_restart = can_restart

    def restart(self):
        if self.can_restart:
            self.parts, self.calls, self.notes, self.values = [], {}, {}, {}
        return self.can_restart

    def words(self, kind, delta):
        assert delta and not self.ends
        self.parts = merged([*self.parts, {"type": kind, "text": delta}])

    def make_room(self, part):
        self.parts.append(part)

    def start_call(self, call):
        assert self.calls.get(call["call"]) != "running"
        self.calls[call["call"]] = "running"

    def end_call(self, call):
        assert self.calls[call["call"]] != call["state"]
        self.calls[call["call"]] = call["state"]

    def source(self, name, source):
        assert name not in self.notes
        self.notes[name] = source

    def note(self, kind, name, value):
        assert self.notes.get(name) != value
        self.notes[name] = value
        if kind == "question":
            asked = value["question"]
            self.parts = [it | value if it.get("question") == asked else it for it in self.parts]

    def data(self, name, value):
        self.values[name] = value

    def metadata(self, fields):
        self.notes["metadata"] = fields

    def pause(self, question, call):
        return False

    def end(self, run):
        self.ends.append(run["state"])

    def interrupt(self, why):
        self.ends.append(why)


def events_of(kind, word, run, number):
    calls = {call["call"]: call["state"] for call in run["tools"]}
    if kind == "revision":
        return [{"type": "parts.revised", "parts": run["parts"][:: len(word)][: -1 if word == "a" else None]}]
    if kind == "question" and run["question"]:
        return [{"type": "question.closed", "answered": True, "value": word}]
    if kind == "question":
        return [{"type": kind, "question": f"q{number}", "prompt": word}]
    if kind == "call" and calls.get(word) in (None, "ok"):
        return [{"type": "tool.started", "call": word, "tool": "t", "again": word in calls}]
    if kind == "call":
        return [
            {"type": "tool.ended", "call": word, "state": "ok" if calls[word] == "unknown" else "unknown"}
        ]
    fields = dict.fromkeys(["text", "message", "value", "url", "input"], word)
    return [{"type": kind, "name": word[0], "fields": {word: number}, **fields}]


def follow(steps, random, screen):
    """Gives the folded run whenever the screen has been told all of it."""
    changes, runs, behind = Changes("r", screen), {}, False
    for at, step in enumerate(["run.accepted", *steps, "run.ended"]):
        events = (
            [{"type": step, "agent": "a", "state": "completed"}]
            if isinstance(step, str)
            else events_of(*step, runs["r"], at)
        )
        events = [event | {"run": "r", "session": "s", "at": at} for event in events]
        runs = fold(runs, events)
        if step != "run.ended" and random.random() < 0.3:
            behind = True
            continue
        if behind:
            changes.reconcile(runs["r"])
        for event in [] if behind else events:
            changes.apply(event)
        behind = False
        if screen.ends == ["restarted"]:
            return
        yield runs["r"]


ADDITIONS = [
    "draft.delta",
    "reasoning.delta",
    "milestone",
    "progress",
    "data",
    "call",
    "source",
    "question",
    "message",
    "metadata",
]


def stories(kinds):
    return st.lists(
        st.tuples(st.sampled_from(kinds), st.sampled_from(["a", "ab", "b"])), min_size=10, max_size=40
    )


@given(stories([*ADDITIONS, "draft.reset", "revision"]), st.randoms())
def test_any_mix_of_events_and_snapshots_shows_the_folded_run(steps, random):
    screen = Screen(can_restart=True)
    for run in follow(steps, random, screen):
        assert (screen.parts, screen.values) == (run["parts"], run["data"])
        assert screen.calls == {call["call"]: call["state"] for call in run["tools"]}
        assert [it for name, it in screen.notes.items() if name.startswith("milestone")] == run["milestones"]
        assert screen.notes.get("progress") == run["progress"]
        assert screen.notes.get("metadata", {}) == run["metadata"]
    assert screen.ends == ["completed"]


@given(stories([*ADDITIONS, "revision"]), st.randoms())
def test_a_client_that_takes_nothing_back_never_has_wrong_words_or_a_stuck_call(steps, random):
    screen = Screen(can_restart=False)
    for run in follow(steps, random, screen):
        assert text_of(screen.parts) == run["text"]
        assert text_of(screen.parts, "reasoning") == text_of(run["parts"], "reasoning")
        running = {call["call"] for call in run["tools"] if call["state"] == "running"}
        assert {call for call, state in screen.calls.items() if state == "running"} == running
    assert screen.ends == ["completed"] or (screen.ends == ["restarted"] and "revision" in dict(steps))
