"""The database has what clients were sent, however saves and other changes fall between a writer's batches."""

import asyncio
import json
import random

import pytest

from afterword.core.runs.fold import fold
from afterword.store import runs
from afterword.store.opening import open_store
from afterword.store.reading import read_run, read_snapshot
from tests.harness.processes import until
from tests.harness.writing import writing

WORDS = [" the", " 季度", "\n", ' "quoted\\', " 😀", "\x00" * 90, " long" * 2000]


async def logged(store, user):
    head = await store.logs.look(conversation := store.conversation_id(user, "s"))
    frames = []
    while page := await store.logs.frames_after(conversation, head, len(frames)):
        frames += page
    found = fold({}, map(json.loads, frames))
    return all(run["ended_at"] for run in found.values()) and found


@pytest.mark.parametrize("seed", range(3))
async def test_what_is_stored_equals_the_fold_of_the_whole_log(stack, user, seed):
    chance = random.Random(seed)
    config = stack.config(flush_interval=0.001)
    async with open_store(config) as store, open_store(config) as elsewhere:
        await read_snapshot(store, user, "s")  # as a client that is there from the start
        async with writing(store, user) as writer, writing(elsewhere, user) as other:
            say = writer.add_reasoning
            for number in range(600):
                say(chance.choices(WORDS, [50, 20, 10, 10, 10, 3, 2])[0])
                match chance.randrange(60):
                    case 0:
                        say = writer.add_text if say == writer.add_reasoning else writer.add_reasoning
                    case 1:
                        other.add_text(" beside")
                    case 2:
                        writer.add_event(
                            {"type": "source", "url": f"https://{number}.example", "title": None}
                        )
                    case 3:
                        await runs.give_feedback(
                            store, writer.run, user, {"rating": 1, "comment": f"{number}"}
                        )
                    case 4:
                        await chance.choice([writer, other]).flush()
                await asyncio.sleep(chance.choice([0, 0, 0.001]))
        expected = await until(lambda: logged(store, user), "both ends to be logged")
        assert {run: await read_run(store, run, user) for run in (writer.run, other.run)} == expected


async def test_a_save_stores_many_batches_as_one_event(stack, user):
    async with open_store(stack.config()) as store, writing(store, user) as writer:
        for number in range(200):
            writer.add_text(f" {number}")
            writer.hurry()
            await asyncio.sleep(0.001)
        await writer.flush()
        assert (await read_run(store, writer.run, user))["text"] == "".join(f" {n}" for n in range(200))
        assert 0 < stack.dump().count("draft.delta") < 20
