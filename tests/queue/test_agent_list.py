"""Which agents a hub offers, and on what terms."""

import asyncio
import subprocess

from afterword.core.runs.agent import AgentSpec, Budget
from afterword.store.opening import open_store
from afterword.store.settings import register
from tests.harness.clocked import clocked_hub
from tests.harness.stack import AFTERWORD

OLD = AgentSpec(name="old", budget=Budget(deadline=100))


async def offered(hub, user):
    return [agent["name"] for agent in (await hub.http("GET", "/v1/agents", user)).json["agents"]]


async def submit(hub, user, agent="old"):
    return await hub.http("POST", "/v1/sessions/s/runs", user, {"agent": agent})


async def deadline(hub, user):
    run = (await submit(hub, user)).json
    return run["deadline_at"] - run["created_at"]


async def test_an_agent_that_is_no_longer_deployed_can_leave_and_come_back(stack, clocked, user):
    async def remove(name, **who):
        return await clocked.http("DELETE", f"/v1/admin/agents/{name}", **(who or {"backend": True}))

    await register(clocked.store, [OLD], {})
    async with clocked_hub(stack, worker=False) as other_hub:
        run = (await submit(other_hub, user)).json["id"]
        assert (await remove("old", user=user)).code == "forbidden"
        assert (await remove("old")).json == {"ok": True}
        assert "old" not in await offered(other_hub, user)
        assert (await submit(other_hub, user)).code == "unknown_agent"
        assert (await other_hub.run(user, run))["agent"] == "old"
        assert (await remove("old")).code == "unknown_agent"
        assert (await remove("echo")).code == "conflict"
        await register(clocked.store, [OLD], {})
        assert (await submit(other_hub, user)).status == 202


async def test_the_command_lists_and_removes(stack):
    async def agents(*arguments):
        options = {"env": stack.environment(), "cwd": stack.folder, "capture_output": True, "text": True}
        return await asyncio.to_thread(subprocess.run, [*AFTERWORD, "agents", *arguments], **options)

    stack.worker()
    async with open_store(stack.config()) as store:
        await register(store, [OLD], {})
    listed = (await agents()).stdout
    assert "old  no worker is running it\n" in listed and "echo  worker@" in listed
    assert (await agents("remove", "old")).stdout == listed.replace("old  no worker is running it\n", "")
    refused = await agents("remove", "echo")
    assert refused.returncode == 1 and "still deployed. First stop worker@" in refused.stderr


async def test_a_new_declaration_or_override_holds_for_the_very_next_run(stack, user):
    async with clocked_hub(stack, worker=False) as hub, clocked_hub(stack, worker=False) as other_hub:
        await register(hub.store, [OLD], {})
        assert [await deadline(hub, user) for _ in range(2)] == [100, 100]
        await register(hub.store, [AgentSpec(name="old", budget=Budget(deadline=200))], {})
        assert await deadline(hub, user) == 200
        for overrides, expected in (({"old": {"deadline": 50}}, 50), ({}, 200)):
            await other_hub.http("PUT", "/v1/admin/timeouts", body={"agents": overrides}, backend=True)
            assert await deadline(hub, user) == expected
        assert len((await hub.http("GET", "/v1/sessions/s", user)).json["runs"]) == 5
