"""A question as the AI SDK's tool approval and as AG-UI's interrupt, for clients that ask for that."""

import pytest

from afterword.hub.protocols.questions import verdicts
from tests.interop.clients import AI_SDK, notes
from tests.interop.test_parts import outline

OPT_IN = {"Afterword-Approvals": "1", "Afterword-Interrupts": "1"}
DELETE = ["ask", "Delete it?", {"choices": ["Decline", "Approve"], "details": {"rows": 3}}]


def calls(view):
    return [part for part in view["messages"][-1]["parts"] if part["type"] == "dynamic-tool"]


async def paused(page, questions=1):
    return await page.shows(
        lambda view: (
            len(notes(view, "question")) == questions
            and (view.get("finishes", [])[-1:] == ["tool-calls"] or "outcome" in (view.get("last") or {}))
        )
    )


async def ended(page):
    return await page.shows(lambda view: view["succeeded"])


async def test_two_approvals_in_one_answer_double_nothing(kind, open_page, board):
    page = open_page(kind, headers=OPT_IN)
    page.ask(["reason", "Hm."], ["source", "https://a.example", "A"], "One: ", DELETE, " Two: ", DELETE, ".")
    assert (await paused(page))["run"]["state"] == "waiting"
    page.do("approve", True)
    await page.shows(lambda view: len(view.get("finishes", "..")) == 2)
    await paused(page, 2)
    page.do("approve", False)
    view = await ended(page)
    assert view["text"] == "One: Approve Two: Decline." and len(board.notes("starts")) == 1
    assert [it[0] for it in outline(view["messages"]) if it[0] in ("reasoning", "source")] == [
        "reasoning",
        "source",
    ]
    assert [it["value"] for it in notes(view, "question")] == ["Approve", "Decline"]
    if kind != "ag-ui":
        assert [(it["title"], it["input"], it["state"]) for it in calls(view)] == [
            ("Delete it?", {"rows": 3}, "output-available"),
            ("Delete it?", {"rows": 3}, "output-denied"),
        ]
    page.do("validate")
    await page.settled()


async def test_an_approval_sits_on_the_call_that_it_names_also_after_a_reload(kind, open_page):
    page = open_page(kind, "mailer", headers=OPT_IN)
    page.ask()
    await paused(page)
    page = page.reloaded()
    view = await paused(page)
    if kind == "ag-ui":
        [interrupt] = view["last"]["outcome"]["interrupts"]
        named = [
            call
            for it in view["messages"]
            for call in it.get("toolCalls", [])
            if call["id"] == interrupt["toolCallId"]
        ]
        assert [call["function"]["name"] for call in named] == ["send"]
    else:
        assert [(it["toolName"], it["state"], it["input"]) for it in calls(view)] == [
            ("errands", "input-available", {}),
            ("send", "approval-requested", {"to": "ann"}),
        ]
    page.do("approve", True)
    assert (await ended(page))["story"] == ["Writing. ", ["errands", "ok"], ["send", "ok"], "Yes"]


async def test_an_answer_from_another_device_wins(kind, open_page, hub, user):
    page = open_page(kind, headers=OPT_IN)
    page.ask(DELETE)
    run = (await paused(page))["run"]
    answer = {"question": run["question"]["question"], "value": "Decline"}
    await hub.http("POST", f"/v1/runs/{run['id']}/answer", user, answer)
    page.do("approve", True)
    view = await ended(page)
    assert view["text"] == "Decline"
    assert kind == "ag-ui" or [it["state"] for it in calls(view)] == ["output-denied"]


@pytest.mark.parametrize(
    ("kind", "headers", "choices"),
    [*((kind, {}, ["Yes", "No"]) for kind in [*AI_SDK, "ag-ui"]), ("ai7", OPT_IN, ["red", "blue"])],
)
async def test_otherwise_the_response_stays_open(kind, headers, choices, open_page, hub, user):
    page = open_page(kind, headers=headers)
    page.ask(["ask", "Which?", {"choices": choices}])
    run = (await page.shows(lambda view: notes(view, "question")))["run"]
    answer = {"question": run["question"]["question"], "value": choices[1]}
    await hub.http("POST", f"/v1/runs/{run['id']}/answer", user, answer)
    view = await page.settled()
    assert (view["story"], view["succeeded"]) == ([choices[1]], True)
    assert [(it["state"], it["value"]) for it in notes(view, "question")] == [("answered", choices[1])]


async def test_an_interrupt_takes_any_answer_refuses_a_wrong_one_and_can_be_abandoned(open_page):
    page = open_page("ag-ui", headers=OPT_IN)
    page.ask(["ask", "Which?", {"choices": ["red", "blue"]}], ["ask", "Why?", {}])
    [interrupt] = (await paused(page))["last"]["outcome"]["interrupts"]
    assert (interrupt["message"], interrupt["responseSchema"]) == ("Which?", {"enum": ["red", "blue"]})
    page.do("answer", {"status": "resolved", "payload": "green"})
    assert "must be one of" in (await page.settled())["error"]
    page.do("answer", {"status": "resolved", "payload": "blue"})
    assert (await page.settled())["text"] == "blue"
    page.do("answer", {"status": "cancelled"})
    view = await page.settled()
    assert (view["last"]["outcome"], view["run"]["state"]) == ({"type": "cancelled"}, "canceled")


async def test_an_approval_answers_only_its_own_users_question_in_its_own_chat(open_page, hub, user):
    page = open_page("ai6", headers=OPT_IN)
    page.ask(DELETE)
    message = (await paused(page))["messages"][-1]
    call = message["parts"][-1]
    call["state"] = "approval-responded"
    for who, chat, approved, code in [
        ("other", "s", True, "not_found"),
        (user, "t", True, "not_found"),
        (user, "s", "yes", "bad_request"),
    ]:
        call["approval"]["approved"] = approved
        body = {"id": chat, "message": message, "messageId": message["id"]}
        assert (await hub.http("POST", "/ai-sdk/play", who, body, headers=OPT_IN)).code == code
    assert (await hub.run(user, message["id"]))["state"] == "waiting"


@pytest.mark.parametrize("kind", ["ai6", "ag-ui"])
async def test_an_answer_counts_without_the_header_that_asks_for_pauses(kind, open_page, hub, user):
    page = open_page(kind, headers=OPT_IN)
    page.ask(DELETE)
    view = await paused(page)
    if kind == "ag-ui":
        [interrupt] = view["last"]["outcome"]["interrupts"]
        resume = [{"interruptId": interrupt["id"], "status": "resolved", "payload": {"approved": True}}]
        route, body = "/ag-ui/play", {"threadId": "s", "runId": "next", "resume": resume}
    else:
        message = view["messages"][-1]
        message["parts"][-1]["state"], message["parts"][-1]["approval"]["approved"] = (
            "approval-responded",
            True,
        )
        route, body = "/ai-sdk/play", {"id": "s", "messages": view["messages"], "messageId": message["id"]}
    await hub.http("POST", route, user, body)
    [run] = (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]
    assert [it["state"] for it in run["parts"] if it["type"] == "question"] == ["answered"]


def test_only_a_plain_yes_and_no_make_an_approval():
    assert verdicts([False, True]) == {True: True, False: False}
    assert verdicts(["NO", "yes"]) == {True: "yes", False: "NO"}
    for choices in (None, ["Yes"], ["Yes", "OK"], ["Yes", "No", "Later"], ["Yes", "Later"], [1, 0]):
        assert verdicts(choices) is None
