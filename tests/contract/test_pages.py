"""What an agent shares with a page, through deploys: browser tools, the shared state, signals and appended data."""

import asyncio
from itertools import count

import pytest

from afterword import Refused
from afterword.core.runs.transcript import turn_of
from afterword.testing import run_agent

either = pytest.mark.parametrize("durable", [False, True], ids=["restarted", "durable"])


async def hold_first_attempt(run):
    run.progress("held")
    if run.attempt == 1:
        await asyncio.Future()


def is_held(run):
    return run["progress"]


def states(run):
    return [call["state"] for call in run["tools"]]


async def test_each_way_that_a_call_ends_is_put_honestly(app):
    def zoom(input):
        """Zooms the map."""
        return {"level": 1 / input["by"]}

    @app.agent
    async def guide(run):
        assert [(it.name, it.description) for it in run.browser_tools] == [("zoom", "Zooms the map.")]
        for name, by in (("zoom", 2), ("zoom", 0), ("print", 1)):
            run.data("said", (await run.browser_tool(name, {"by": by})).for_model(), append=True)
        yield "Done."

    run = await run_agent(guide, "Go", browser_tools={"zoom": zoom}, answers=["unused"], raise_errors=True)
    ok, failed, missed = run["data"].values()
    assert (run["text"], states(run)) == ("Done.", ["ok", "tool_failed", "tool_timeout"])
    assert (ok, run["tools"][0]["output"]) == ('{"level":0.5}', {"level": 0.5})
    assert "division by zero" in failed and "No open page" in missed
    assert [it["role"] for it in turn_of(run)["answer"]] == ["assistant"], "a result is not the user's word"


@either
@pytest.mark.parametrize("inside_a_step", [False, True])
async def test_equal_calls_keep_their_own_results_through_a_deploy(app, durable, inside_a_step):
    numbers = count(1)

    @app.agent(durable=durable)
    async def counter(run):
        async def call():
            return (await run.browser_tool("next")).value

        for turn in range(3):
            yield f"{await (run.step('call', call) if inside_a_step else call())} "
            if turn == 1:
                await hold_first_attempt(run)

    run = await run_agent(counter, browser_tools={"next": lambda _: next(numbers)}, interrupts=[is_held])
    assert (run["attempt"], run["text"], states(run)) == (2, "1 2 3 ", ["ok"] * 3)


@either
async def test_a_call_that_is_open_in_a_deploy_keeps_its_question_and_its_id(app, durable):
    @app.agent(durable=durable)
    async def guide(run):
        yield "Looking. "
        yield (await run.browser_tool("where")).value

    tools = {"where": lambda _: asyncio.sleep(0.01, "Oslo")}
    run = await run_agent(guide, browser_tools=tools, interrupts=[lambda it: it["question"]])
    [question] = [it for it in run["parts"] if it["type"] == "question"]
    assert (run["attempt"], run["text"]) == (2, "Looking. Oslo")
    assert [(it["call"], it["state"]) for it in run["tools"]] == [(question["details"]["call"], "ok")]


async def test_parallel_calls_take_turns(app):
    @app.agent
    async def many(run):
        results = await asyncio.gather(*(run.browser_tool("echo", {"n": n}) for n in (1, 2, 1)))
        run.data("values", [it.value["n"] for it in results])

    run = await run_agent(many, browser_tools={"echo": lambda input: input})
    assert (run["data"]["values"], states(run)) == ([1, 2, 1], ["ok"] * 3)


@pytest.mark.parametrize("arguments", [("",), (None,), ("zoom", {}, 0), ("zoom", {}, "soon")])
async def test_a_mistaken_call_says_so(app, arguments):
    @app.agent
    async def careless(run):
        await run.browser_tool(*arguments)

    with pytest.raises(ValueError, match="browser_tool"):
        await run_agent(careless, raise_errors=True)


async def test_a_replay_sends_no_signal_again_and_goes_on_with_state_and_parts(app):
    @app.agent(durable=True)
    async def worker(run):
        async def work(number):
            run.data("inside", number, transient=True)
            run.data("step", number, append=True)
            run.set_ui_state({"done": [*run.ui_state["done"], number]})

        for number in (1, 2, 3):
            run.data("before", number, transient=True)
            await run.step("work", work, number)
            if number == 2:
                await hold_first_attempt(run)

    signals = []
    run = await run_agent(worker, ui_state={"done": [0]}, signals=signals, interrupts=[is_held])
    assert signals == [(name, number) for number in (1, 2, 3) for name in ("before", "inside")]
    assert (run["attempt"], run["ui_state"]) == (2, {"done": [0, 1, 2, 3]})
    assert run["data"] == {"step": 1, "step#2": 2, "step#3": 3}
    assert [it["name"] for it in run["parts"]] == list(run["data"])


async def test_a_restart_leaves_nothing_of_the_lost_attempts_state(app):
    @app.agent
    async def fickle(run):
        if run.attempt == 1:
            run.set_ui_state("lost")
        await hold_first_attempt(run)
        yield run.ui_state

    run = await run_agent(fickle, ui_state="the page's", interrupts=[is_held])
    assert (run["text"], run["ui_state"]) == ("the page's", "the page's")


async def test_a_state_that_is_too_large_is_refused_and_the_last_one_stays(app):
    @app.agent
    async def greedy(run):
        with pytest.raises(Refused, match="shared state"):
            run.set_ui_state("x" * 2**25)
        yield run.ui_state

    assert (await run_agent(greedy, ui_state="small", raise_errors=True))["text"] == "small"
