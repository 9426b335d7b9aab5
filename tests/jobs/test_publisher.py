import asyncio
import subprocess
import sys
import time

import pytest

from afterword import AfterwordError, Publisher, Refused
from tests.harness.agents import tokens
from tests.harness.processes import Process, free_port, until, wait_for
from tests.harness.relay import Relay
from tests.harness.smtp import Smtp
from tests.harness.stack import API_KEY, Stack


@pytest.fixture(scope="module")
def smtp():
    with Smtp() as server:
        yield server


@pytest.fixture(scope="module")
def strict(redis, folder, smtp):
    """A short lease, small bodies, and a notifier."""
    settings = {"lease": 2, "notify_grace": 0, "max_body_bytes": 100_000, "channels__email": smtp.url}
    with Stack(redis, folder, **settings) as stack:
        stack.only_hub = stack.hub(wait=False)
        stack.notifier(wait=False)
        yield stack.ready()


async def test_a_job_streams_live_and_ends_with_its_block(publisher, hub, user):
    user, session = f"{user}/é %41", "报告 {a}/b?#%2F"
    async with hub.client(user) as client:
        view = await client.subscribe(session)
        async with publisher.job(user=user, session=session, name="report", input={"q": 3}) as job:
            job.write("wrong")
            job.reset()
            job.preview("Soon")
            job.progress("Counting", 0.5)
            job.write("Up \ud83d")
            await view.sees(job.id, lambda it: it["text"] == "Up " and it["progress"]["fraction"] == 0.5)
            job.write("\ude00")
            job.milestone("Counted")
            job.data("rows", [float("nan"), 2**70])
            job.summary("It went up.")
        assert (job.state, job.canceled) == ("completed", False)
        run = await hub.run(user, job.id)
        assert run == await view.ended(job.id)
    assert (run["agent"], run["input"], run["preview"]) == ("report", {"q": 3}, "Soon")
    assert (run["state"], run["text"], run["summary"]) == ("completed", "Up 😀", "It went up.")
    assert (run["milestones"][0]["message"], run["data"]) == ("Counted", {"rows": [None, str(2**70)]})


async def test_a_job_has_parts_metadata_and_a_format(publisher, hub, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        async with publisher.job(user=user, session="s", name="n", format="plain") as job:
            job.reason("Count ")
            job.reason("first.")
            job.write("# 3")
            job.source("https://example.com/a", "A")
            job.reason("Then add.")
            job.data("rows", 3)
            job.write(" rows")
            job.metadata(model="small")
            job.metadata(usage={"tokens": 5})
        run = await hub.run(user, job.id)
        assert run == await view.ended(job.id)
    assert run["parts"] == [
        {"type": "reasoning", "text": "Count first."},
        {"type": "text", "text": "# 3"},
        {"type": "source", "url": "https://example.com/a", "title": "A"},
        {"type": "reasoning", "text": "Then add."},
        {"type": "data", "name": "rows"},
        {"type": "text", "text": " rows"},
    ]
    assert (run["format"], run["text"], run["summary"]) == ("plain", "# 3 rows", "# 3 rows")
    assert run["metadata"] == {"model": "small", "usage": {"tokens": 5}}


async def test_a_job_that_takes_over_keeps_none_of_the_earlier_parts(publisher, hub, user):
    async with hub.client(user) as client:
        view = await client.subscribe()
        async with publisher.job(user=user, session="s", name="n", key="k") as first:
            first.reason("Old.")
            first.source("https://example.com/a")
            first.write("old")
            await view.sees(first.id, lambda it: it["text"])
            async with publisher.job(user=user, session="s", name="n", key="k") as second:
                second.reason("New.")
                second.write("new")
        assert (await view.ended(first.id))["parts"] == [
            {"type": "reasoning", "text": "New."},
            {"type": "text", "text": "new"},
        ]


async def test_an_exception_fails_the_run_and_keeps_the_draft(publisher, hub, user):
    with pytest.raises(KeyError), publisher.job(user=user, session="s", name="n") as job:
        for number in range(5000):
            job.write(f"{number} ")
        job.write("x" * 1_500_000)
        raise KeyError("a secret")
    run = await hub.run(user, job.id)
    assert (run["state"], run["cause"], run["partial"]) == ("failed", "agent_error", True)
    assert run["text"] == tokens(0, 5000) + "x" * 1_500_000
    assert "a secret" not in str(run)


@pytest.mark.parametrize("how", ["cancel", "erase", "deadline"])
async def test_a_quiet_job_hears_that_it_should_stop(publisher, hub, user, how):
    with publisher.job(user=user, session="s", name="n", deadline=0.3 if how == "deadline" else None) as job:
        if how == "cancel":
            await hub.http("POST", f"/v1/runs/{job.id}/cancel", user)
        elif how == "erase":
            await hub.http("DELETE", "/v1/sessions/s", user)
        wait_for(lambda: job.canceled)
        job.write("late")
    runs = (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]
    expected = {"cancel": [("canceled", "")], "erase": [], "deadline": [("timed_out", "")]}
    assert [(run["state"], run["text"]) for run in runs] == expected[how]


async def test_a_job_started_twice_has_one_run_and_one_output(publisher, hub, user):
    def start():
        return publisher.job(user=user, session="s", name="n", key="k")

    async def text():
        return (await hub.run(user, first.id))["text"]

    async with start() as first:
        first.write("first")
        await until(text)
        async with start() as second:
            first.write(" again")
            second.write("second")
            await until(lambda: first.canceled)
            assert not second.canceled
    async with start() as third:
        assert (third.canceled, third.state) == (True, "completed")
        third.write("third")
    assert first.id == second.id == third.id
    assert await text() == "second"


async def test_lost_replies_and_cut_connections_lose_and_repeat_nothing(hub, user):
    async with Relay(hub.port) as relay:
        replies = iter(range(10**6))

        def lose_every_other(data):
            if next(replies) % 2 == 0:
                relay.drop()
            return data

        relay.censor = lose_every_other
        async with Publisher(relay.url, API_KEY).job(user=user, session="s", name="n") as job:
            for number in range(40):
                job.write(f"{number} ")
                await asyncio.sleep(0.01)
        assert relay.connections > 4
    [run] = (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]
    assert (run["state"], run["text"]) == ("completed", tokens(0, 40))


async def test_an_end_that_cannot_be_stored_is_an_error(hub, user):
    relay = await Relay(hub.port).__aenter__()
    with pytest.raises(Refused, match="could not be stored"):
        async with Publisher(relay.url, API_KEY, patience=0.3).job(user=user, session="s", name="n"):
            await relay.__aexit__()


async def test_output_that_the_hub_refuses_fails_the_run(strict, user):
    publisher = Publisher(strict.only_hub.url, API_KEY)
    with pytest.raises(Refused, match="too_large"), publisher.job(user=user, session="s", name="n") as job:
        job.data("big", "x" * 200_000)
    assert (await strict.only_hub.ended(user, job.id))["state"] == "failed"


async def test_a_blocked_job_lives_and_a_dead_one_is_reported(strict, smtp, user):
    hub, address = strict.only_hub, f"{user}@example.com"
    await hub.http("PUT", "/v1/contacts", user, {"email": address}, backend=True)
    script = f"""
import time, afterword
with afterword.Publisher({strict.redis.url!r}).job(user={user!r}, session="s", name="n") as job:
    job.write("Half of it")
    print("started", flush=True)
    time.sleep(100)
"""
    env = {"AFTERWORD_PREFIX": strict.prefix}
    doomed = Process([sys.executable, "-c", script], strict.folder / f"{user}.log", ready="started", env=env)
    doomed.start()
    try:
        async with Publisher(hub.url, API_KEY).job(user="other", session="s", name="n") as blocked:
            time.sleep(3)
        assert blocked.state == "completed"
        [run] = (await hub.http("GET", "/v1/sessions/s", user)).json["runs"]
        assert run["state"] == "running"
    finally:
        doomed.kill()
    run = await hub.ended(user, run["id"])
    assert (run["state"], run["cause"], run["text"]) == ("failed", "worker_lost", "Half of it")
    [mail] = await until(lambda: smtp.to(address))
    assert "Half of it" in mail.text
    assert [item["run"] for item in (await hub.http("GET", "/v1/inbox", user)).json["items"]] == [run["id"]]


async def test_a_job_on_redis_takes_the_hubs_settings(strict, user):
    with Publisher(strict.redis.url, prefix=strict.prefix).job(user=user, session="s", name="n") as job:
        body = {"events": [], "writer": "probe", "claim": True}
        receipt = await strict.only_hub.http("POST", f"/v1/runs/{job.id}/events", user, body, backend=True)
    assert receipt.json["lease"] == 2


def test_a_script_prints_only_its_own_output(shared, user):
    script = f"""
import sys, afterword
with afterword.Publisher({shared.redis.url!r}, prefix={shared.prefix!r}).job(user={user!r}, session="s", name="n"):
    pass
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_mistakes_are_named_before_the_job_begins(hub):
    for url, key, session, named in [
        ("localhost:8700", API_KEY, "s", "needs a hub's URL"),
        (hub.url, None, "s", "needs its API key"),
        (hub.url, "wrong", "s", "not the API key"),
        (hub.url, API_KEY, "..", "session"),
        (f"redis://:hunter2@127.0.0.1:{free_port()}", None, "s", "can't be used"),
    ]:
        with (
            pytest.raises(AfterwordError, match=named) as raised,
            Publisher(url, key).job(user="u", session=session, name="n"),
        ):
            pytest.fail("the job began")
        assert "hunter2" not in str(raised.value)


def test_a_job_on_redis_says_so_when_no_hub_answers(stack):
    with (
        pytest.raises(AfterwordError, match=f"No hub answers on .* with the prefix '{stack.prefix}'"),
        Publisher(stack.redis.url, prefix=stack.prefix).job(user="u", session="s", name="n"),
    ):
        pytest.fail("the job began")
