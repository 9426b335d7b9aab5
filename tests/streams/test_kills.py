"""A real worker is killed at seeded points of each example's run, and the runs end as if it hadn't been.

Starting a worker is slow, so many runs go side by side: each stands still at a point of its own until the kill.
"""

import json
import os
import random
from collections import Counter
from itertools import groupby

import pytest

from tests.frameworks.model_server import conversation, tool_results
from tests.harness.processes import PATIENCE, until
from tests.harness.stack import Stack
from tests.streams.answers import outline
from tests.streams.wire import Turn

AGENTS = ["openai", "anthropic", "pydantic-ai", "langgraph", "openai-agents"]
SEED = int(os.environ.get("TEST_SEED", 1))


def call(name, **arguments):
    return name, json.dumps(arguments)


# By who asks, and how many results they have had.
TURNS = {
    ("main", 0): Turn(
        "Let me ask around.",
        [call("look", at="shelf"), call("consult", topic="a"), call("consult", topic="b")],
        reasoning="Three things at once.",
    ),
    ("a", 0): Turn("", [call("look", at="a")]),
    ("a", 1): Turn("A says yes."),
    ("b", 0): Turn("", [call("look", at="b")]),
    ("b", 1): Turn("B says no."),
    ("main", 3): Turn("I will charge you.", [call("charge", cents=5)]),
    ("main", 4): Turn("One more check.", [call("look", at="till")]),
    ("main", 5): Turn("It is all done now.", source="https://shop.example/7"),
}
# In the order in which a run passes them. Those of one stage come side by side.
STAGES = [
    [("main", 0)],
    ["shelf", ("a", 0), "a", ("a", 1), ("b", 0), "b", ("b", 1)],
    [("main", 3)],
    [("main", 4)],
    ["till"],
    [("main", 5)],
]


class Story:
    """One run, and the points at which it loses its worker: a model call, or a tool's."""

    def __init__(self, agent, name, points, dice, folder):
        self.agent, self.name, self.points, self.folder = agent, name, points, folder
        self.fractions = [dice.random() for _ in points]
        self.requests, self.may_repeat = [], Counter()
        self.point, self.stands_still = None, False

    def aim(self, kill):
        for hold in self.folder.glob(f"{self.name}.hold-*"):
            hold.unlink()
        self.point, self.stands_still = self.points[kill] if kill < len(self.points) else None, False
        self.fraction = self.point and self.fractions[kill]
        if isinstance(self.point, str):
            self.looks_before = self.notes[f"look {self.point}"]
            (self.folder / f"{self.name}.hold-{self.point}").touch()

    def is_ready(self):
        if isinstance(self.point, str):
            return self.notes[f"look {self.point}"] > self.looks_before
        return self.point is None or self.stands_still

    def allow_for_the_kill(self):
        """What is cut is done again. So may be whatever a parallel branch was in the middle of."""
        self.may_repeat[self.point] += 1
        if self.point in STAGES[1]:
            held = self.point if isinstance(self.point, str) else self.point[0]
            for branch in {"shelf", "a", "b"} - {held}:
                latest = [it for it in self.requests if it[0] == branch][-1:]
                self.may_repeat.update(latest if latest == [(branch, 1)] else [*latest, branch])

    @property
    def notes(self):
        path = self.folder / f"{self.name}.notes"
        return Counter(path.read_text().splitlines() if path.exists() else ())


def stories_for(agent, dice, folder):
    """One that is left alone, and one for each point, most of which have a later point too."""
    plans = [[]]
    for number, stage in enumerate(STAGES):
        later = [point for each in STAGES[number + 1 :] for point in each]
        plans += [[point, dice.choice(later or stage)] for point in stage]
    return [Story(agent, f"{agent}-{number}", plan, dice, folder) for number, plan in enumerate(plans)]


def script(model, stories):
    def place(request):
        name, _, branch = conversation(request)[0][1].partition(" ")
        return stories[name], (branch or "main", len(tool_results(request)))

    def choose(request):
        story, point = place(request)
        story.requests.append(point)
        turn = TURNS[point]
        return (
            turn._replace(text=turn.text[:6] + "… but these words are cut") if point == story.point else turn
        )

    def before_event(request, number, events):
        story, point = place(request)
        # Never past the event that gives the stop reason, which for some APIs is the last but one.
        if point == story.point and number == int(story.fraction * (len(events) - 1)):
            story.stands_still = True
            return False
        return True

    model.will_answer(choose, before_event)


def settled(run):
    """Calls that run side by side may begin in any order."""
    groups = groupby(outline(run), lambda part: part[0] == "tool")
    return [part for are_calls, parts in groups for part in (sorted(parts) if are_calls else parts)]


@pytest.mark.slow
@pytest.mark.timeout(600)
async def test_a_killed_worker_costs_only_the_calls_that_were_cut(redis, tmp_path, model):
    dice = random.Random(SEED)
    stories = {it.name: it for agent in AGENTS for it in stories_for(agent, dice, tmp_path)}
    script(model, stories)
    with Stack(redis, tmp_path, lease=8) as stack:
        hub = stack.hub(wait=False)
        worker = stack.worker("tests.streams.durable_app:app", wait=False, env=model.environment)
        stack.ready()
        runs = {}
        for story in stories.values():
            story.aim(0)
            runs[story.name] = await hub.submit(story.name, story.agent, story.name, session=story.agent)
        unharmed = {agent: await hub.ended(f"{agent}-0", runs[f"{agent}-0"]) for agent in AGENTS}
        for kill in (1, 2):
            for story in stories.values():
                await until(story.is_ready, f"{story.name} to reach {story.point}", 3 * PATIENCE)
            worker.kill()
            for story in stories.values():
                story.allow_for_the_kill()
                story.aim(kill)
            worker.start()
        ended = {name: await hub.ended(name, run) for name, run in runs.items()}

    for name, story in stories.items():
        run, expected, where = ended[name], unharmed[story.agent], f"{name}, killed at {story.points}"
        assert (run["state"], run["attempt"]) == ("completed", 1 + len(story.points)), where
        assert settled(run) == settled(expected), where
        assert (run["text"], run["metadata"]["model"]) == (expected["text"], "local"), where
        # A call that was cut counts too, if its provider had reported any usage.
        assert 10 * len(TURNS) <= run["metadata"]["usage"]["input_tokens"] <= 10 * len(story.requests), where
        looks = {note.removeprefix("look "): count for note, count in story.notes.items()}
        assert looks.pop("charged") == 1, where
        for what, count in (Counter(story.requests) | Counter(looks)).items():
            assert count <= 1 + story.may_repeat[what], f"{where}: {what} was done {count} times"
    for run in unharmed.values():
        assert Counter(it["tool"] for it in run["tools"] if it["state"] == "ok") == {
            "look": 4,
            "consult": 2,
            "charge": 1,
        }
        assert run["text"] == "\n\n".join(turn.text for (who, _), turn in TURNS.items() if who == "main")
