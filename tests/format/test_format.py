import json
from contextlib import closing
from pathlib import Path

import pytest

from afterword.core.errors import SetupError
from afterword.store.redis.store import open_store
from afterword.store.redis.upgrade import FORMAT
from tests.format.sample import CENTURY, PREFIX, USER, client_of, read_all, restore
from tests.harness.agents import Board
from tests.harness.servers import Single
from tests.harness.stack import Stack


def as_far_as(stored, read):
    """What was read, without the fields that have been added since."""
    if isinstance(stored, dict) and stored and isinstance(read, dict):
        return {name: as_far_as(stored[name], it) for name, it in read.items() if name in stored}
    if isinstance(stored, list) and len(stored) == len(read):
        return [as_far_as(*pair) for pair in zip(stored, read, strict=True)]
    return read


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
async def test_a_stored_sample_opens_whole_and_its_work_goes_on(tmp_path, folder, version):
    sample = json.loads(Path(__file__).with_name(f"format-{version}.json").read_text())
    _, kept, _, queued = sample["reads"]["/v1/sessions/q3"]["runs"]
    [waiting] = sample["reads"]["/v1/sessions/open"]["runs"]
    with closing(Single(tmp_path)) as redis, Stack(redis, folder, prefix=PREFIX, result_ttl=CENTURY) as stack:
        client = client_of(redis)
        restore(client, sample["keys"])
        # The sample's clocks have run on since it was recorded. Only the timers that restart work are kept.
        for timers in client.keys("*:timers"):
            client.zrem(
                timers, "", *(it for it in client.zrange(timers, 0, -1) if not it.startswith("lease:"))
            )
        client.hset(client.keys(f"*:r:{queued['id']}")[0], "deadline_at", 1e10)
        hub = stack.hub()
        assert as_far_as(sample["reads"], await read_all(hub, sample["reads"])) == sample["reads"]
        assert await hub.submit(USER, "play", kept["input"], session="q3", key="kept") == kept["id"]
        answer = {"question": waiting["question"]["question"], "value": "Yes."}
        assert (await hub.http("POST", f"/v1/runs/{waiting['id']}/answer", USER, answer)).json[
            "state"
        ] == "running"
        stack.worker()
        resumed = await hub.ended(USER, queued["id"])
        assert (resumed["text"], resumed["data"]) == ("Queued.", {"notes": {"n": 1}})
        if version >= 2:
            await check_the_tree_and_the_parked_run(hub, sample["reads"], Board(folder, USER))


async def check_the_tree_and_the_parked_run(hub, reads, board):
    told = await hub.ended(USER, await hub.submit(USER, "play", [["transcript"]], session="tree"))
    answers = [it["content"] for it in told["data"]["transcript"] if it["role"] == "assistant"]
    assert answers == ["Before.\n\n[Called order. It succeeded.]\n\nAfter.", "Kept."]
    [parked] = reads["/v1/sessions/parked"]["runs"]
    answer = {"question": parked["question"]["question"], "value": "Yes."}
    await hub.http("POST", f"/v1/runs/{parked['id']}/answer", USER, answer)
    woken = await hub.ended(USER, parked["id"])
    assert (woken["text"], woken["data"]) == ("Ordered. Yes.", {"incoming": ["By noon."]})
    assert (woken["tools"], board.notes("orders")) == (parked["tools"], [])


async def test_a_newer_format_or_another_partition_count_is_refused(stack):
    async with open_store(stack.config(partitions=4)) as store, store.redis() as redis:
        async with open_store(stack.config()) as second:
            assert second.keys.partitions == 4
        with pytest.raises(SetupError, match="has 4 partitions"):
            await open_store(stack.config(partitions=8)).__aenter__()
        await redis.hset(store.keys.shared("format"), "version", FORMAT + 1)
    with pytest.raises(SetupError, match=f"has format {FORMAT + 1}"):
        await open_store(stack.config()).__aenter__()
