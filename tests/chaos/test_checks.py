"""Each check can fail: a sound outcome is spoiled in one way at a time."""

from collections import Counter
from types import SimpleNamespace

import pytest

from tests.chaos.checks import Evidence, Start, repeated_replies, violations
from tests.chaos.conversation import Asked
from tests.chaos.faults import Blow
from tests.chaos.model import Reply

KILLED_WORKER, FROZEN_WORKER, DEPLOY = (
    Blow("worker", it, "w", 101, 105) for it in ("kill", "freeze", "restart")
)
KILLED_REDIS, KILLED_DATABASE = (Blow(it, "kill", it, 95, 107) for it in ("redis", "database"))
RESTARTED = {"starts": {"r": [Start(100, "w"), Start(106, "other")]}}
LOST = {"state": "failed", "cause": "worker_lost"}
WROTE = {"tools": [{"tool": "place_order", "state": "unknown"}]}


def repeated(at):
    return {"replies": [Reply("r", 0, "aaaa", "w", at), Reply("r", 0, "bbbb", "other", 109)]}


def found(changes=None, asked=None, **evidence):
    run = {
        "id": "r",
        "agent": "defaults",
        "input": {"stretches": [[0, 2, None], [2, 3, None]]},
        "author": "u",
        "metadata": {},
        "parent": None,
        "state": "completed",
        "cause": None,
        "attempt": 1,
        "text": "1.0 1.1 1.2 ",
        "parts": [],
        "tools": [],
        "data": {},
        "created_at": 100,
        "ended_at": 110,
    } | (changes or {})
    run["input"] = {"asker": "u", **run["input"]} if isinstance(run["input"], dict) else run["input"]
    sound = {
        "stored": {"r": run},
        "asked": {"r": asked or Asked()},
        "mailed": Counter("r"),
        "users": {"r": "u"},
    }
    return "\n".join(violations(Evidence(**sound | evidence)))


@pytest.mark.parametrize(
    ("changes", "evidence"),
    [
        ({}, {}),
        ({"agent": "durable", "text": "0000aaaa.0 0000aaaa.1 aaaabbbb.2 "}, {}),
        (
            {"state": "canceled", "cause": "user_canceled", "text": "1.0 "},
            {"asked": Asked(stopped=True)},
        ),
        (LOST, {"blows": [KILLED_WORKER] * 5}),
        (LOST, {"blows": [*[DEPLOY] * 5, KILLED_DATABASE]}),
        ({}, RESTARTED | {"blows": [DEPLOY]}),
        ({}, {"starts": {"r": [Start(100, "w", has_parked=True), Start(106, "w")]}}),
    ],
)
def test_what_the_guarantees_allow(changes, evidence):
    assert found(changes, **evidence) == ""


@pytest.mark.parametrize(
    ("changes", "evidence", "fault"),
    [
        ({"state": "timed_out", "cause": "request_timeout"}, {}, "should have completed"),
        ({"state": "canceled", "cause": "user_canceled"}, {}, "should have completed"),
        ({"state": "canceled", "cause": "superseded"}, {}, "should have completed"),
        (LOST | WROTE, {"blows": [KILLED_WORKER] * 4}, "should have completed"),
        (LOST, {"blows": [DEPLOY, KILLED_REDIS] * 5}, "should have completed"),
        ({}, RESTARTED | {"blows": [KILLED_REDIS, KILLED_DATABASE]}, "on a healthy worker"),
        ({}, RESTARTED | {"blows": [KILLED_WORKER._replace(target="other")]}, "on a healthy worker"),
        ({}, repeated(98) | {"blows": [KILLED_WORKER], "taken": [["r", "aaaa"]]}, "made again"),
        ({}, repeated(98) | {"blows": [KILLED_DATABASE, KILLED_REDIS]}, "made again"),
        (LOST | {"agent": "durable", "attempt": 9}, {"blows": [KILLED_WORKER] * 9}, "should have completed"),
        ({"state": "running", "ended_at": None}, {}, "never ended"),
        ({"text": "1.0 1.2 "}, {}, "a hole"),
        ({"text": "1.0 1.1 "}, {}, "a hole"),
        ({"text": "1.0 2.1 1.2 "}, {}, "another attempt"),
        ({"attempt": 2}, {}, "another attempt"),
        ({"agent": "durable", "text": "0000aaaa.0 0000cccc.1 ccccbbbb.2 "}, {}, "mixes replies"),
        ({"agent": "durable", "text": "0000aaaa.0 0000aaaa.1 ccccbbbb.2 "}, {}, "mixes replies"),
        ({"input": {"stretches": [[0, 3, "ask"]]}}, {}, "0 answered questions"),
        ({"input": {"stretches": [[0, 3, "write"]]}}, {}, "never ran"),
        ({}, {"orders": ["r", "r"]}, "ran 2 times"),
        ({}, {"asked": Asked(messages=["hi"])}, "shows a message 0 times"),
        (
            {"parts": [{"type": "message", "input": "hi"}]},
            {"asked": Asked(messages=["hi"])},
            "read 0",
        ),
        ({}, {"mailed": Counter()}, "no mail"),
        ({}, {"held": [("u", {"r": {"text": "1.0 "}})]}, "a client's text"),
        ({}, {"endings": {"the webhook": []}}, "the webhook got nothing"),
        ({}, {"endings": {"on_end": [("r", "completed", 110), ("r", "failed", 105)]}}, "on_end got"),
        ({}, {"stored": {}, "blows": [KILLED_REDIS, KILLED_DATABASE]}, "not stored"),
    ],
)
def test_what_they_do_not(changes, evidence, fault):
    assert fault in found(changes, **evidence)


@pytest.mark.parametrize(
    ("at", "blows", "why"),
    [
        (100.9, [KILLED_WORKER], "instant"),
        (104, [FROZEN_WORKER], "frozen"),
        (96, [KILLED_DATABASE, KILLED_WORKER], "outage"),
        (91, [KILLED_DATABASE._replace(began=90, ended=95), KILLED_DATABASE, DEPLOY], "outage"),
        (98, [KILLED_REDIS, KILLED_WORKER], "slow"),
    ],
)
def test_a_repeated_model_call_is_counted_by_its_cause(at, blows, why):
    assert [it for _, it in repeated_replies(Evidence({}, {}, blows, **repeated(at)))] == [why]


@pytest.mark.parametrize(
    ("changes", "evidence", "said"),
    [
        ({"author": "v"}, {}, "didn't ask it"),
        ({}, {"held": [("v", {"r": {}})]}, "another user's client"),
        ({}, {"mailed_to": [("r", ["v@acme.example.com"])]}, "was mailed to"),
        ({}, {"guests": [SimpleNamespace(runs={"r": {"seen": True}})]}, "sees its marks"),
        ({}, {"usage": {None: {"runs": 2, "input_tokens": 0}}}, "its usage is"),
        (
            {},
            {
                "modest": {"m": 0},
                "scarce": [{"run": it, "at": at} for at, it in enumerate([*range(20), "m"])],
            },
            "starved",
        ),
    ],
)
def test_what_goes_wrong_between_tenants_is_found(changes, evidence, said):
    assert said in found(changes, **evidence)
