"""A hub, a worker and a notifier in the test's own process, and a workspace in which Ann is a member."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from afterword.core.accounts import account
from afterword.hub import service as hub_role
from afterword.notifier import service as notifier_role
from afterword.notifier.slack import showing
from afterword.store import profiles
from afterword.store.opening import open_store
from afterword.store.reading import read_snapshot
from afterword.worker import service as worker_role
from tests.harness.agents import Board
from tests.harness.processes import until
from tests.harness.slack_app import APP_TOKEN, SIGNING_SECRET, Person, SlackApp
from tests.harness.stack import Hub, Stack
from tests.slack import agents


class LocalHub(Hub):
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"


class Office:
    def __init__(self, stack, slack, workspace):
        self.stack, self.slack, self.workspace = stack, slack, workspace
        self.board, self.scripts, self._roles = Board(stack.folder, "all"), agents.scripts, {}

    async def start(self, role):
        stop, ready = asyncio.Event(), asyncio.Event()

        async def serve():
            async with open_store(self.stack.config()) as store:
                if role == "hub":
                    listener = hub_role.bind("127.0.0.1", 0)
                    self.hub, self.store = LocalHub(listener.getsockname()[1]), store
                    await hub_role.serve(store, listener, stop, on_ready=ready.set)
                elif role == "worker":
                    await worker_role.serve(agents.app, store, stop, ready.set)
                else:
                    ready.set()
                    await notifier_role.serve(store.config, store, stop)

        self._roles[role] = stop, (task := asyncio.create_task(serve()))
        await until(lambda: ready.is_set() or (task.done() and task.result()))

    async def stop(self, role):
        if role in self._roles:
            stop, task = self._roles.pop(role)
            stop.set()
            await task

    async def person(self, user=None, tenant=None, workspace=None, **facts):
        person = Person(self.slack, workspace or self.workspace, **facts)
        if user:
            await profiles.set_contacts(
                self.store, account(user, tenant), {"slack": facts.get("email", person.id)}
            )
        return person

    async def runs(self, root, user="ann", tenant=None):
        """Of the conversation that began with this message."""
        session = f"slack-{root.channel}-{root.ts}"
        return (await read_snapshot(self.store, account(user, tenant), session))["runs"]

    async def summary(self, person, number=1):
        def arrived():
            own = [
                it for it in person.workspace.messages if it.user != person.id and it.channel == person.direct
            ]
            return [it for it in own if not it.thread_ts][number - 1 :]

        return (await until(arrived, "a summary"))[0]

    async def idle(self):
        """Until nothing more will happen."""
        busy = """SELECT 1 FROM afterword_slack_work WHERE due_at IS NOT NULL AND asked_at IS NULL
        UNION SELECT 1 FROM afterword_slack_work w JOIN afterword_run r ON r.id IN (w.id, w.thread)
            WHERE w.due_at IS NOT NULL AND r.asked_at IS NULL
        UNION SELECT 1 FROM afterword_run WHERE news_at IS NOT NULL OR (ended_at IS NULL AND asked_at IS NULL)
        UNION SELECT 1 FROM afterword_delivery WHERE state = 'pending'"""

        async def is_so():
            return not await self.store.database.fetch(busy)

        await until(is_so, "all work to be done")
        for message in (it for workspace in self.slack.workspaces.values() for it in workspace.messages):
            assert not message.is_streaming
            assert all(task["status"] != "in_progress" for task in message.tasks.values())


@pytest.fixture
def slack():
    with SlackApp() as app:
        yield app


@pytest.fixture
async def office(request, redis, tmp_path, slack, monkeypatch):
    """Takes its settings from the test's `settings` attribute, and "socket" as an indirect parameter."""
    monkeypatch.setenv("TEST_FOLDER", str(tmp_path))
    monkeypatch.setattr(showing, "_PAUSE_PER_STREAM", 0.1)
    monkeypatch.setattr(agents, "scripts", {})
    is_socket, workspace = getattr(request, "param", None) == "socket", slack.install()
    settings = {
        **({"slack_app_token": APP_TOKEN} if is_socket else {"slack_signing_secret": SIGNING_SECRET}),
        "slack_api_url": slack.api_url,
        "slack_agent": "plain",
        "channels": {"slack": workspace.url},
        "notify_grace": 0,
        "notify_retry_after": 0.05,
        "drain_timeout": 0,
        "files_url": (tmp_path / "files").as_uri(),
    }
    async with AsyncExitStack() as exits:
        stack = exits.enter_context(
            Stack(redis, tmp_path, **settings | getattr(request.function, "settings", {}))
        )
        office = Office(stack, slack, workspace)
        for role in ("hub", "worker", "notifier"):
            await office.start(role)
            exits.push_async_callback(office.stop, role)
        slack.request_url = None if is_socket else f"{office.hub.url}/v1/slack"
        yield office


@pytest.fixture
async def ann(office):
    return await office.person("ann")
