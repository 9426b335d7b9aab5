"""What a later attempt finds of the state that an earlier one saved."""

import pytest

from afterword.testing import run_agent
from tests.contract.reading import hang_in, shows


async def append(run, item, name="list"):
    await run.save(name, [*(await run.load(name) or []), item])


@pytest.mark.parametrize("durable", [False, True])
async def test_a_restart_applies_no_save_twice(app, play, durable):
    @app.agent(durable=durable)
    async def agent(run):
        await append(run, "milk")
        await run.step("bread", append, run, "bread")
        await append(run, "eggs")
        run.milestone(str(run.attempt))
        await hang_in(run, 1, 2)
        run.write(str(await run.load("list")))

    run = await play(agent, interrupts=[lambda it, n=n: len(it["milestones"]) == n for n in (1, 2)])
    assert (run["text"], run["attempt"]) == ("['milk', 'bread', 'eggs']", 3)


async def test_only_what_was_saved_in_or_after_a_write_is_found_again(app, play):
    found = []

    @app.agent
    async def agent(run):
        @app.tool(name=f"order{run.attempt}", writes=True)
        async def order():
            await run.save("inside", run.attempt)

        found.append([await run.load(name) for name in ("before", "inside", "both", "after")])
        await run.save("before", run.attempt)
        await run.save("both", -run.attempt)
        if run.attempt == 1:
            await order()
            await run.save("both", 1)
            await run.save("after", 1)
        run.write(f"Saved {run.attempt}")
        await hang_in(run, 1, 2)

    await play(agent, interrupts=[shows("Saved 1"), shows("Saved 2")])
    assert found == [[None] * 4, [None, 1, 1, 1], [None, 1, 1, 1]]


@pytest.mark.parametrize("meanwhile", [[], ["eggs"]])
async def test_a_restart_keeps_what_earlier_runs_saved_and_what_others_have_since(meanwhile):
    state = {"list": ["tea"]}

    async def agent(run):
        await append(run, "milk")
        if run.attempt == 1:
            state["list"] += meanwhile
        run.write("Saved.")
        await hang_in(run, 1)

    await run_agent(agent, state=state, interrupts=[shows("Saved.")])
    assert state == {"list": ["tea", "milk", *meanwhile]}


async def test_the_last_attempts_save_is_the_one_that_stays():
    async def agent(run):
        for item in ["milk", "eggs"][: 3 - run.attempt]:
            await append(run, item)
        run.write("Saved.")
        await hang_in(run, 1)

    await run_agent(agent, state=(state := {}), interrupts=[shows("Saved.")])
    assert state == {"list": ["milk"]}
