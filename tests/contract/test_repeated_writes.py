"""When a write that equals an earlier one is a new call, and when it is a repeat."""

import asyncio
import random
from itertools import groupby

import pytest

from afterword import AlreadyCalled, UpstreamError, current_call
from afterword.testing import run_agent
from tests.contract.reading import hang_in, outline, shows


def door(app, **options):
    """A write, and the argument and key of each execution."""
    made = []

    @app.tool(writes=True, **options)
    async def set_lock(locked):
        made.append((locked, current_call().idempotency_key))
        await asyncio.sleep(0.05 if locked == "slow" else 0.005)
        if locked == "refused":
            raise UpstreamError(status=400)
        if locked == "lost":
            raise ConnectionResetError
        return len(made)

    return set_lock, made


@pytest.mark.parametrize("durable", [False, True])
async def test_a_write_that_follows_another_is_made_again_and_a_restart_repeats_none(app, play, durable):
    set_lock, made = door(app)

    @app.agent(durable=durable)
    async def agent(run):
        for number, locked in enumerate([True, False, True, True, False, True]):
            result = await set_lock(locked)
            run.write(f"{result.value}{'r' * result.repeated} ")
            await hang_in(run, *{1: [1], 3: [2]}.get(number, []))

    run = await play(agent, interrupts=[shows("2", 1), shows("3r", 2)])
    assert [locked for locked, _ in made] == [True, False, True, False, True]
    assert len({key for _, key in made}) == len(run["tools"]) == 5
    assert (run["text"], run["attempt"]) == ("1 2 3 3r 4 5 ", 3)


async def test_a_new_call_has_the_same_key_in_every_attempt(app, play):
    keys = []

    @app.tool(writes=True)
    async def act(name):
        keys.append(current_call().idempotency_key)
        if len(keys) == 3:
            raise UpstreamError(status=400)

    @app.agent
    async def agent(run):
        for name in "aba":
            run.write(f"{(await act(name)).state} ")
        await hang_in(run, 1)

    await play(agent, interrupts=[shows("upstream_error")])
    assert [keys.index(it) for it in keys] == [0, 1, 2, 2]


@pytest.mark.parametrize("durable", [False, True])
async def test_equal_writes_that_overlap_are_one_in_every_attempt(app, play, durable):
    set_lock, made = door(app)

    @app.agent(durable=durable)
    async def agent(run):
        results = await asyncio.gather(set_lock(True), set_lock("slow"), set_lock(True))
        run.write(f"{[it.repeated for it in results]}")
        await hang_in(run, 1)
        assert len(made) == 2
        await set_lock(True)

    run = await play(agent, interrupts=[shows("]")])
    assert (run["text"], len(made)) == ("[False, False, True]", 3)


@pytest.mark.parametrize(
    ("calls", "options", "executed"),
    [
        ([True, False, True], {"key": lambda locked: locked}, [True, False]),
        ([True, "refused", True], {}, [True, "refused"]),
        (["lost", False, "lost"], {}, ["lost", False]),
    ],
)
async def test_these_are_repeats_and_the_model_is_told(app, calls, options, executed):
    set_lock, made = door(app, **options)

    async def agent(run):
        for locked in calls[:-1]:
            assert not (await set_lock(locked)).repeated
        assert (await set_lock(calls[-1])).repeated
        return await set_lock.for_agent()(calls[-1])

    run = await run_agent(agent, raise_errors=True)
    assert [locked for locked, _ in made] == executed
    assert "repeated" in run["text"] and "not executed again" in run["text"]


@pytest.mark.parametrize("durable", [False, True])
async def test_a_write_that_was_unknown_is_not_made_again_once_it_is_confirmed(app, play, durable):
    set_lock, made = door(app, confirm=lambda key: "found")

    @app.agent(durable=durable)
    async def agent(run):
        await set_lock("lost")
        await set_lock(False)
        await hang_in(run, 1)
        run.write(str((await set_lock("lost")).repeated))

    run = await play(agent, interrupts=[lambda it: [call["state"] for call in it["tools"]] == ["ok", "ok"]])
    assert (run["text"], len(made)) == ("True", 2)


async def test_a_block_that_follows_another_write_is_entered_again(app, play):
    @app.agent
    async def agent(run):
        for locked in (True, False, True, True):
            try:
                async with run.tool_call("lock", locked, writes=True):
                    pass
            except AlreadyCalled as earlier:
                run.write(str(earlier.result.repeated))

    assert outline(await play(agent)) == [*["<lock ok>"] * 3, "True"]


async def test_an_agent_that_resumes_from_its_saved_place_hears_of_a_write_left_unmade(app, play):
    set_lock, made = door(app)

    @app.agent
    async def agent(run):
        for number in range(await run.load("next") or 0, 3):
            run.write(f"{(await set_lock(number != 1)).repeated} ")
            await run.save("next", number + 1)
            run.write(f"{number}")
            await hang_in(run, *[1] * (number == 1))

    assert ((await play(agent, interrupts=[shows("1")]))["text"], len(made)) == ("True 2", 2)


@pytest.mark.parametrize("seed", range(20))
async def test_any_writes_cut_anywhere_are_made_as_in_one_attempt(app, seed):
    dice, (set_lock, made) = random.Random(seed), door(app)
    calls = [(dice.choice("abc"), dice.random() < 0.3) for _ in range(10)]
    cuts = [dice.randrange(10) for _ in range(3)]

    @app.agent(durable=bool(seed % 2))
    async def agent(run):
        for number, (locked, in_step) in enumerate(calls):
            await (run.step("lock", set_lock.for_agent(), locked) if in_step else set_lock(locked))
            if cuts[run.attempt - 1 : run.attempt] == [number]:
                run.milestone(str(run.attempt))
                await asyncio.Future()

    interrupts = [lambda it, count=count: len(it["milestones"]) > count for count in range(3)]
    assert (await run_agent(agent, interrupts=interrupts))["state"] == "completed"
    assert [locked for locked, _ in made] == [locked for locked, _ in groupby(it for it, _ in calls)]


async def test_writes_inside_a_write_count_in_a_later_attempt_too(app, play):
    set_lock, made = door(app)

    @app.tool(writes=True)
    async def leave():
        await set_lock(True)

    @app.agent
    async def agent(run):
        await leave()
        await set_lock(False)
        run.write("Open.")
        await hang_in(run, 1)
        await leave()

    assert (await play(agent, interrupts=[shows("Open.")]))["state"] == "completed"
    assert [locked for locked, _ in made] == [True, False, True]
