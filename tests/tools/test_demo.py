import asyncio
import re

import pytest

from afterword import Budget
from afterword.demo import analyst
from afterword.demo.analyst import EXAMPLES
from afterword.demo.later import Later, read_later
from afterword.demo.sales import query
from afterword.testing import run_agent

QUICK, QUARTER, AUDIT, REPORT, SEARCH, ORDER, WEEKLY, SOON = EXAMPLES


async def test_each_suggested_question_shows_what_it_promises():
    patient = Budget(detach_after=6, deadline=100)
    quick, quarter, report, search, other, audit = await asyncio.gather(
        *(run_agent(analyst, it, budget=patient) for it in (QUICK, QUARTER, REPORT, SEARCH, {"not": "text"})),
        run_agent(analyst, AUDIT, budget=Budget(deadline=9)),
    )
    for run in (quick, quarter, report, search, other):
        assert run["state"] == "completed" and "scripted" in run["text"]
    assert quick["preview"] and "**North**" in quick["text"]
    assert all(example in other["text"] for example in EXAMPLES)

    revenue = sum(row["revenue"] for row in query("SELECT revenue FROM sales WHERE month IN (7, 8, 9)"))
    assert (
        quarter["detached"] and f"${revenue:,}" in quarter["text"] and f"${revenue:,}" in quarter["summary"]
    )
    chart = quarter["data"]["chart"]
    assert chart["labels"] == ["Jul", "Aug", "Sep"] and sum(chart["series"][0]["values"]) == revenue

    assert (audit["state"], audit["partial"]) == ("timed_out", True)
    assert report["tools"][0]["partial"] and re.search(r"\b\d of 12 pages", report["text"])
    assert search["tools"][0]["state"] == "tool_timeout" and "competitors" in search["text"]

    assert {part["type"] for part in quarter["parts"]} == {"reasoning", "tool", "text", "source", "data"}
    assert quarter["tools"][1]["input"]["by"] == "month"
    assert sum(row["revenue"] for row in quarter["tools"][1]["output"]) == revenue


async def test_the_analysis_can_be_steered_and_outlasts_a_deploy():
    patient = Budget(deadline=100)
    plain, moved, steered, puzzled = await asyncio.gather(
        run_agent(analyst, QUARTER, budget=patient),
        run_agent(analyst, QUARTER, budget=patient, interrupts=[3]),
        run_agent(analyst, QUARTER, budget=patient, incoming=["No, south only"]),
        run_agent(analyst, QUARTER, budget=patient, incoming=["Louder"]),
    )
    assert (moved["attempt"], moved["text"], len(moved["tools"])) == (2, plain["text"], len(plain["tools"]))
    desks = query("SELECT revenue FROM sales WHERE quarter = 3 AND region = 'South' AND product = 'Desk'")
    assert (
        f"| Desk | ${sum(row['revenue'] for row in desks):,} |" in steered["text"].partition("South only")[2]
    )
    assert "can only be steered to a region" in puzzled["text"] and "### By product\n" in puzzled["text"]


@pytest.mark.parametrize("answers", [["Decline"], []])
async def test_nothing_is_ordered_without_approval(answers):
    run = await run_agent(analyst, ORDER, answers=answers)
    assert "Nothing was ordered" in run["text"]
    assert [call["tool"] for call in run["tools"]] == ["db_query"]


async def test_an_order_is_placed_once_it_is_approved(stack, user):
    hub = stack.hub(wait=False)
    stack.worker("afterword.demo:app", wait=False)
    stack.ready()
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("analyst", ORDER)
        question = (await view.sees(run, lambda it: it["question"]))["question"]
        assert question["choices"] == ["Approve", "Decline"]
        await client.ok("answer", run=run, question=question["question"], value="Approve")
        ended = await view.ended(run)
    assert "Order **#1** is placed" in ended["text"]
    assert [call["state"] for call in ended["tools"]] == ["ok", "ok"]


async def test_a_follow_up_stays_with_the_quarter(stack, user):
    hub = stack.hub(wait=False)
    stack.worker("afterword.demo:app", wait=False)
    stack.ready()
    past = {"key": "1", "agent": "analyst", "input": "Analyse Q1", "created_at": 1_700_000_000}
    await hub.http("POST", "/v1/sessions/s/import", user, {"runs": [past]}, backend=True)
    async with hub.client(user) as client:
        view = await client.subscribe()
        run = await client.submit("analyst", "Only the West please")
        assert (await view.sees(run, lambda it: "finances" in it["text"]))["text"].startswith("## Q1")


def test_times_are_read_out_of_a_question():
    assert read_later(WEEKLY) == Later("Send me the best region", "every Monday at 9", cron="0 9 * * MON")
    assert read_later(SOON) == Later("Tell me the news", "in two minutes", seconds=120)
    crons = {"Every day at 5:30 pm, audit": "30 17 * * *", "every weekday at nine": "0 9 * * MON-FRI"}
    assert {text: read_later(text).cron for text in crons} == crons
    assert [read_later(it) for it in (AUDIT, "every day at 25", "in 0 minutes")] == [None] * 3
