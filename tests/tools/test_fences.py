import pytest

from afterword.core.runs.journal import Write
from afterword.store import runs
from afterword.store.journal import LeaseGone, begin_write, list_writes
from afterword.store.opening import open_store
from tests.harness.writing import writing


async def test_a_write_begins_only_while_its_attempt_holds_the_run(stack, user):
    async with open_store(stack.config()) as store, writing(store, user) as writer:
        with pytest.raises(LeaseGone):
            await begin_write(store, writer.hold._replace(token="earlier"), Write("stale", "order", "c1"))
        await begin_write(store, writer.hold, Write("held", "order", "c2"))
        await runs.cancel(store, writer.run, user)
        with pytest.raises(LeaseGone):
            await begin_write(store, writer.hold, Write("late", "order", "c3"))
        assert [write.key for write in await list_writes(store, writer.run)] == ["held"]
