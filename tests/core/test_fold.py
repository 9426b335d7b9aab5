"""The fold's rules, and that the browser's fold is its twin. client_js/test reads the same vectors."""

import json
import random
import subprocess
from copy import deepcopy
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

from afterword.core.rules.draft import Draft
from afterword.core.runs.events import Event
from afterword.core.runs.fold import fold
from afterword.store.changes.rows import draft_row, load_draft
from scripts.wire_types import render

ROOT = Path(__file__).parents[2]
SHARED = json.loads((ROOT / "tests/fold_vectors.json").read_text("utf-8"))
SEEDS = range(200)

TEXTS = ["", "a", "收入", "📈", "__proto__"]
REVISED = [
    [],
    [{"type": "text", "text": "kept"}, {"type": "tool", "call": "c1"}, {"type": "text", "text": "📈"}],
    [{"type": "message", "input": 0}, {"type": "reasoning", "text": "a"}, {"type": "data", "name": "a"}],
    [
        {"type": "text", "text": "a"},
        {"type": "question"},
        {"type": "text", "text": "b"},
        {"type": "tool", "call": "c2"},
    ],
]
REQUIRED = {
    "run.accepted": {"session": ["s"], "agent": ["a"]},
    "run.started": {"attempt": [1, 2]},
    "progress": {"message": TEXTS},
    "milestone": {"message": TEXTS},
    "draft.delta": {"text": TEXTS},
    "reasoning.delta": {"text": TEXTS},
    "draft.reset": {},
    "parts.revised": {"parts": REVISED},
    "source": {"url": TEXTS},
    "file": {"file": ["f1"], "name": TEXTS, "media_type": ["text/csv"], "size": [0, 9]},
    "message": {},
    "metadata": {"fields": [{}, {"a": 1}, {"a": None, "__proto__": {"b": 2}}]},
    "run.feedback": {},
    "preview": {"text": TEXTS},
    "data": {"name": TEXTS},
    "signal": {"name": TEXTS},
    "ui_state": {},
    "tool.started": {"call": ["c1", "c2"], "tool": ["t"]},
    "tool.progress": {"call": ["c1", "c2"]},
    "tool.ended": {"call": ["c1", "c2"], "state": ["ok", "unknown"]},
    "question": {"question": ["q1", "q2"], "prompt": TEXTS},
    "question.closed": {},
    "run.asleep": {"wakes_at": [70]},
    "run.awake": {},
    "run.detached": {},
    "run.ended": {"state": ["completed", "failed"]},
    "run.seen": {},
    "delivery": {"delivery": ["d1", "d2"], "kind": ["result"], "channel": TEXTS, "state": ["sent", "failed"]},
    "from.the.future": {},
}
OPTIONAL = {
    "message": [None, *TEXTS],
    "label": [None, *TEXTS],
    "summary": [None, *TEXTS],
    "input": [None, 0, "", {"a": [1]}],
    "value": [None, 0, False, {"a": [1]}],
    "choices": [None, [], ["Yes", 2]],
    "cause": [None, "agent_error"],
    "fraction": [None, 0, 0.5],
    "elapsed": [0, 1.5],
    "detach_at": [None, 40],
    "deadline_at": [None, 340],
    "title": [None, *TEXTS],
    "details": [None, {"a": [1]}],
    "output": [None, {"a": [1]}],
    "parent": [None, "c1"],
    "error": [None, *TEXTS],
    "feedback": [None, {"rating": 1, "comment": None}],
    "expected_at": [None, 50],
    "forwarded": [1],
    "answered": [True, False],
    "ui_state": [None, {"a": [1]}],
    "author": ["ann"],
    "anyone": [True],
    "browser": [True],
    "again": [True, False],
    "fallback": [True, False],
    "auto": [True, False],
    "stale": [True, False],
    "partial": [True, False],
}


def random_events(seed):
    pick = random.Random(seed)
    events = []
    for at, kind in enumerate(["run.accepted", *pick.choices(list(REQUIRED), k=60)]):
        fields = {name: values for name, values in OPTIONAL.items() if pick.random() < 0.5} | REQUIRED[kind]
        chosen = {name: pick.choice(values) for name, values in fields.items()}
        events.append({"type": kind, "run": pick.choice(["r1", "r2"]), "at": at, **chosen})
    return events


@pytest.mark.parametrize("vector", SHARED["vectors"], ids=lambda vector: vector["name"])
def test_shared_vector(vector):
    assert list(fold({}, vector["events"]).values()) == [SHARED["base"] | run for run in vector["runs"]]


def test_a_stored_fold_continues_exactly_and_is_left_unchanged():
    for seed in SEEDS:
        events = random_events(seed)
        cut = seed % len(events)
        stored = fold({}, events[:cut])
        untouched = deepcopy(stored)
        assert fold(stored, events[cut:]) == fold({}, events), seed
        assert (stored, events) == (untouched, random_events(seed)), seed


def test_the_random_logs_have_every_type_of_event():
    assert REQUIRED.keys() > {name for it in get_args(Event) for name in get_args(get_type_hints(it)["type"])}


def stored(run):
    return draft_row(run, Draft(run))["json"]


def compacted(events, cuts):
    """As a hub stores runs, again and again."""
    runs = {}
    for start, stop in zip([0, *cuts], cuts, strict=False):
        runs = {name: load_draft(stored(run)).run for name, run in fold(runs, events[start:stop]).items()}
    return runs


def test_any_compaction_and_any_cut_give_the_same_parts_in_python_and_in_the_browser():
    cases, expected = [], []
    for seed in SEEDS:
        events = random_events(seed)
        cuts = sorted(random.Random(seed).sample(range(len(events)), seed % 4))
        snapshot, rest = compacted(events, cuts), events[max(cuts, default=0) :]
        assert fold(snapshot, rest) == fold({}, events), seed
        cases.append([list(snapshot.values()), rest])
        expected.append(list(fold({}, events).values()))
    node = subprocess.run(
        ["node", ROOT / "tests/core/fold_twin.mjs"],
        input=json.dumps(cases).encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    for seed, (ours, theirs) in enumerate(zip(expected, json.loads(node.stdout), strict=True)):
        assert theirs == ours, seed


def test_text_is_stored_once():
    events = [
        {"type": "run.accepted", "session": "s", "agent": "a", "at": 0},
        {"type": "draft.delta", "text": "Once."},
    ]
    assert stored(fold({}, [{**it, "run": "r"} for it in events])["r"]).count("Once.") == 1


def test_the_browsers_types_are_the_derived_ones():
    assert (ROOT / "client_js/src/wire.js").read_text() == render(), "run scripts/wire-types"
