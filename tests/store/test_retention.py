"""What goes by age."""

import time

from afterword.store import retention
from afterword.store.opening import open_store
from tests.harness.clocked import set_time
from tests.harness.processes import until
from tests.store.deployment import deployment


async def test_a_hub_shrinks_and_deletes_what_is_old_enough(redis, folder, new_database, user):
    with deployment(redis, folder, database_url=new_database(), result_ttl=0.2) as stack:
        fresh = await stack.ask(user, "hello", session="fresh")
        for session, hours in (("old", 2), ("ancient", 4), ("resumed", 4), ("busy", 4)):
            await stack.bring_in(user, session, [(session, "Too old. " * 100)], time.time() - hours * 3600)
        await stack.ask(user, "again", session="resumed")
        await stack.api.submit(user, "wait", "never", session="busy")
        assert not any(line.get("expired") for line in await stack.export(user))

        stack.hub(keep_answers=3600, delete_after=3 * 3600)
        await until(lambda: "ancient" not in stack.dump() and "Too old. " * 100 not in stack.dump())
        listed = (await stack.get(user, "/v1/sessions"))["sessions"]
        assert [it["session"] for it in listed] == ["busy", "resumed", "fresh", "old"]
        [old] = (await stack.get(user, "/v1/sessions/old"))["runs"]
        assert (old["expired"], old["input"], old["text"], old["summary"][:8]) == (
            True,
            "old",
            "",
            "Too old.",
        )
        assert await stack.api.run(user, fresh["id"]) == fresh


async def test_a_conversation_is_in_use_until_its_last_run_ends(redis, folder, new_database, user):
    with deployment(redis, folder, database_url=new_database()) as stack:
        run = await stack.api.submit(user, "wait", "never")
        async with open_store(stack.config(delete_after=60)) as store:
            set_time(store, store.now() + 61)
            await retention.delete_old_conversations(store)
            await stack.put(user, f"/v1/runs/{run}/cancel", None, "POST")
            ended = await stack.api.ended(user, run)
            for age, is_kept in ((59.999, True), (60.002, False)):
                set_time(store, ended["ended_at"] + age)
                await retention.delete_old_conversations(store)
                assert bool((await stack.get(user, "/v1/sessions"))["sessions"]) == is_kept


async def test_a_shrunk_answer_leaves_a_remote_agents_saved_copy_too(live, user):
    run = await live.ask(user, None, "relayer")
    assert "a remote answer" in live.dump()
    async with open_store(live.config()) as store:
        await retention.shrink_old_answers(store, 0)
    assert "a remote answer" not in live.dump()
    assert (await live.api.run(user, run["id"]))["expired"]
