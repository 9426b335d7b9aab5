"""Who gets a free place, and limits that hold over all workers."""

import asyncio

from afterword.core.accounts import account
from afterword.core.fair import FairQueue
from afterword.core.runs.submission import Submission
from afterword.store import runs
from afterword.store.backlog import Backlog
from afterword.store.opening import open_store
from tests.harness.processes import until
from tests.teams.conftest import APP


async def test_a_free_place_goes_to_the_tenant_and_then_the_user_with_the_least(stack, board, user):
    hub = stack.hub(tenant_claim="org")
    stack.worker(APP, concurrency=3)
    flood = [await hub.submit(account("ann", "big"), "held", [user, f"a{n}"]) for n in range(20)]
    await until(lambda: len(board.notes("began")) == 3)
    await hub.submit(account("bob", "big"), "held", [user, "b"])
    async with hub.client(account("cat", "small")) as client:
        view = await client.subscribe()
        run, _ = [await client.submit("held", [user, gate]) for gate in ("c0", "c1")]
        await view.sees(run, lambda it: it["progress"])
        assert view.of(run, "progress")[0]["code"] == "still_queued"
    for count, gate in enumerate(("a0", "a1", "a2", "b"), 4):
        board.open(gate)
        await until(lambda count=count: len(board.notes("began")) == count)
    assert [gate for _, _, gate in board.notes("began")[3:]] == ["c0", "c1", "b", "a3"]
    assert (await hub.run(account("ann", "big"), flood[-1]))["state"] == "queued"


async def test_limits_hold_over_workers_through_a_death_and_leave_no_place_idle(stack, board, user):
    stack.settings |= {"tenant_claim": "org", "lease": 3}
    hub, workers = stack.hub(), [stack.worker(APP)]
    await hub.http("PUT", "/v1/admin/tenants/capped", body={"concurrency": 2}, backend=True)
    capped = [account(name, "capped") for name in ("ann", "bob")]
    asking = await hub.submit(capped[0], "held", [user, "asker", "Sure?"])

    async def question():
        return (await hub.run(capped[0], asking))["question"]

    def began(start):
        return [gate for _, _, gate in board.notes("began") if gate.startswith(start)]

    async def nothing_else_starts(gate):
        """A run that comes later and has no limit is the proof that workers have looked."""
        board.open(gate)
        await hub.ended(user, await hub.submit(user, "held", [user, gate]))

    await until(question)
    workers.append(stack.worker(APP))
    await asyncio.gather(
        *(hub.submit(capped[n % 2], "held", [user, f"t{n}"]) for n in range(6)),
        *(hub.submit(f"user{n}", "limited", [user, f"l{n}"]) for n in range(6)),
    )
    await until(lambda: len(began("t")) >= 2 and len(began("l")) >= 2)
    await hub.http("POST", f"/v1/runs/{asking}/answer", capped[0], {"question": "q1", "value": "yes"})
    await nothing_else_starts("free1")
    assert (len(began("t")), len(began("l")), began("asker")) == (2, 2, [])
    board.open(began("t")[0])
    await until(lambda: began("asker"))
    await nothing_else_starts("free2")
    assert len(began("t")) == 2
    for worker in workers:
        worker.kill()
    stack.worker(APP, wait=False), stack.worker(APP)
    await until(lambda: len(began("l")) >= 4)
    await nothing_else_starts("free3")
    assert len(began("l")) == 4
    for gate in ("asker", *(f"{kind}{n}" for kind in "tl" for n in range(6))):
        board.open(gate)
    await until(lambda: stack.sql("SELECT DISTINCT state FROM afterword_report") == [("completed",)])


async def test_searching_reads_no_more_behind_a_long_queue_and_finds_what_hints_missed(stack, monkeypatch):
    stack.worker(APP).kill()
    async with open_store(stack.config()) as store:

        async def submit(user, count):
            new = [Submission(user=user, session=f"s{n}", agent="held") for n in range(count)]
            return await asyncio.gather(*(runs.submit(store, it) for it in new))

        for number in range(8):
            await submit(f"flood{number}", 200)
        backlog, fetch, rows = Backlog(store, "start", "held"), store.database.fetch, []
        await backlog.search()
        assert len(backlog.queue) == 1600

        async def counting(*arguments):
            rows.extend(found := await fetch(*arguments))
            return found

        [newcomer] = await submit("newcomer", 1)
        monkeypatch.setattr(store.database, "fetch", counting)
        await backlog.search()
        assert backlog.queue.take().run == newcomer.run
        assert len(rows) == 600
        await store.database.execute("UPDATE afterword_run SET ready_at = NULL")
        for _ in range(2):
            await backlog.search()
        assert not backlog.queue


def test_newcomers_pass_a_crowd_but_cannot_starve_it():
    queue, order = FairQueue(), []
    for name in "ab":
        for number in range(9):
            queue.add(name, (name, number))
    for number in range(6):
        queue.add(f"new{number}", (f"new{number}", 0))
        order.append(name := queue.take()[0])
        queue.release(name)
    assert order[:4] == ["new0", "a", "new1", "b"]
