import asyncio
from contextlib import asynccontextmanager

import pytest
from structlog.testing import capture_logs

from afterword import AnswerTimeout, App, Budget, Refused
from afterword.testing import run_agent


async def endless(run):
    yield "So far"
    await asyncio.Future()


async def test_a_budget_reassures_detaches_and_ends_the_run():
    run = await run_agent(endless, budget=Budget(reassure_after=0.01, detach_after=0.02, deadline=1))
    assert (run["state"], run["cause"], run["detached"]) == ("timed_out", "request_timeout", True)
    assert (run["text"], run["summary"], run["partial"]) == ("So far", "So far", True)
    assert run["progress"]["message"] == "Still working on it…"


async def test_stop_can_be_pressed():
    run = await run_agent(endless, cancel_after=0.05)
    assert (run["state"], run["cause"], run["text"]) == ("canceled", "user_canceled", "So far")


async def test_an_exception_fails_the_run_or_is_raised():
    async def broken(run):
        raise KeyError("oops")

    assert (await run_agent(broken))["cause"] == "agent_error"
    with pytest.raises(KeyError):
        await run_agent(broken, raise_errors=True)


async def test_only_a_steerable_agent_takes_incoming_messages():
    async def listener(run):
        return str(await run.incoming())

    with pytest.raises(Refused, match="steerable=True"):
        await run_agent(listener, incoming=["EU only"])
    assert (await run_agent(App().agent(steerable=True)(listener), incoming=["EU only"]))[
        "text"
    ] == "['EU only']"


async def test_a_run_that_goes_well_logs_nothing():
    with capture_logs() as lines:
        await run_agent(endless, interrupts=[0.01], cancel_after=0.1)
    assert lines == []


async def curious(run):
    run.write(await run.ask("Size?", ["S", "L"], key="size"))
    run.write(await run.ask("Size?", key="size"))
    try:
        run.write(await run.ask("Colour?"))
    except AnswerTimeout:
        run.write("-")


@pytest.mark.parametrize(
    ("answers", "text"),
    [
        (["L", "red"], "LLred"),
        (["L"], "LL-"),
        ({"size": "S", "Colour?": "red"}, "SSred"),
        (lambda question: (question["choices"] or ["any"])[0], "SSany"),
    ],
)
async def test_answers(answers, text):
    assert (await run_agent(curious, answers=answers))["text"] == text


async def test_an_answer_that_a_hub_would_refuse_fails_the_test():
    with pytest.raises(ValueError, match="'XL'"):
        await run_agent(curious, answers=["XL"])


async def test_the_apps_lifespan_and_hooks_and_the_sessions_memory():
    @asynccontextmanager
    async def lifespan():
        yield "real"

    app, ended, state = App(lifespan=lifespan), [], {}
    app.on_end(ended.append)

    @app.agent
    async def counter(run):
        await run.save("count", (await run.load("count") or 0) + 1)
        return f"{run.resources} {[it['input'] for it in await run.history()]} {run.context}"

    first = await run_agent(counter, "one", state=state, user="ann")
    second = await run_agent(counter, "two", state=state, history=[first], resources="fake", context=1)
    assert (first["text"], second["text"], state) == ("real [] None", "fake ['one'] 1", {"count": 2})
    assert ended[0] == {**first, "user": "ann", "tenant": None, "context": None, "claims": {}}


async def test_a_run_can_be_a_tenants_and_come_from_elsewhere():
    async def who(run):
        return f"{run.user} of {run.tenant}, via {run.via}"

    run = await run_agent(who, user="ann", tenant="acme", via="slack")
    assert run["text"] == "ann of acme, via slack"
