"""Who gets the next thread, when blocking calls have to wait."""

import asyncio
import sys
import threading
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from afterword import App, current_call
from afterword.core.accounts import account, split
from afterword.core.fair import FairQueue
from afterword.testing import run_agent
from afterword.worker.tools.threads import Threads
from tests.harness.processes import until

ACCOUNTS = [account(name, tenant) for name in ("ann", "bob", "acme") for tenant in (None, "acme", "zeta")]


def group_of(who):
    name, tenant = split(who)
    return tenant or ("no tenant", name)


@given(
    st.lists(
        st.tuples(st.sampled_from(["add", "add", "take", "release", "discard"]), st.integers(0, 99)),
        min_size=30,
    )
)
def test_the_next_is_the_oldest_of_the_least_busy_user_of_the_least_busy_tenant(steps):
    queue, waiting, working = FairQueue(), [], []
    for number, (step, pick) in enumerate(steps):
        if step == "add":
            waiting.append(item := (ACCOUNTS[pick % len(ACCOUNTS)], number))
            queue.add(item[0], item)
        elif step == "release" and working:
            queue.release(working.pop(pick % len(working)))
        elif step == "discard" and waiting:
            item = waiting.pop(pick % len(waiting))
            assert [queue.discard(item[0], item) for _ in range(2)] == [True, False]
        elif step == "take" and waiting:
            who, _ = item = queue.take()
            groups, users = Counter(map(group_of, working)), Counter(working)
            assert groups[group_of(who)] == min(groups[group_of(it)] for it, _ in waiting)
            assert users[who] == min(users[it] for it, _ in waiting if group_of(it) == group_of(who))
            assert item == next(it for it in waiting if it[0] == who)
            waiting.remove(item)
            working.append(who)
        assert len(queue) == len(waiting)


def test_equals_take_turns_after_a_newcomer():
    queue, taken = FairQueue(), []
    for item in ("a1", "a2", "a3", "b1", "b2", "c1"):
        queue.add(item[0], item)
    while queue:
        taken.append(queue.take())
        queue.release(taken[-1][0])
    assert taken == ["c1", "a1", "b1", "a2", "b2", "a3"]


def test_a_turn_takes_as_many_steps_behind_ten_thousand_as_behind_a_hundred():
    def steps_behind(count):
        queue, steps = FairQueue(), []
        for number in range(count):
            queue.add(account(f"user {number // 2}", f"tenant {number // 10}"), number)

        def trace(frame, event, argument):
            steps.append(frame.f_globals["__name__"])
            return trace

        earlier = sys.gettrace()
        sys.settrace(trace)
        queue.add("newcomer", "new")
        queue.take()
        queue.discard("newcomer", "new")
        sys.settrace(earlier)
        return steps.count(FairQueue.__module__)

    assert steps_behind(10_000) == steps_behind(100) > 0


async def test_a_newcomer_behind_one_users_flood_gets_the_next_thread(monkeypatch):
    monkeypatch.setattr("afterword.worker.tools.call.threads", threads := Threads(2))
    app, begun, may_end = App(), [], threading.Semaphore(0)

    @app.tool(timeout=100)
    def look_up():
        begun.append(current_call().run.user)
        may_end.acquire()

    @app.agent
    async def agent(run):
        return str(all(await asyncio.gather(*(look_up() for _ in range(run.input)))))

    flood = asyncio.create_task(run_agent(agent, 40, user="flooder"))
    await until(lambda: len(threads._waiting) == 38)
    newcomer = asyncio.create_task(run_agent(agent, 1, user="newcomer"))
    await until(lambda: len(threads._waiting) == 39)
    may_end.release()
    await until(lambda: len(begun) == 3)
    assert begun == ["flooder", "flooder", "newcomer"]
    may_end.release(40)
    assert [run["text"] for run in await asyncio.gather(flood, newcomer)] == ["True", "True"]


async def test_one_tenants_stuck_threads_leave_room_for_the_others():
    threads, begun, release = Threads(2), [], threading.Event()

    def hang():
        begun.append(None)
        release.wait()

    def flood():
        return [asyncio.create_task(threads.run("hang", hang, account(it, "acme"))) for it in ("ann", "bob")]

    for count in (2, 3):
        calls = flood()
        await until(lambda count=count: len(begun) >= count)
        for call in calls:
            call.cancel()
        await asyncio.wait(calls)
    waiting = flood()
    assert await asyncio.wait_for(threads.run("quick", lambda: len(begun), account("ann", "zeta")), 30) == 3
    release.set()
    await asyncio.gather(*waiting)
