import uuid

import pytest

from tests.harness.push import PushService
from tests.harness.slack import Slack
from tests.harness.smtp import Smtp
from tests.notify.desk import open_desk


@pytest.fixture(scope="module")
def smtp():
    with Smtp() as server:
        yield server


@pytest.fixture(scope="module")
def slack():
    with Slack() as server, pytest.MonkeyPatch.context() as monkeypatch:
        server.redirect_here(monkeypatch)
        yield server


@pytest.fixture(scope="module")
def push():
    with PushService() as server:
        yield server


@pytest.fixture
def hook():
    return f"T000/B000/{uuid.uuid4().hex}"


@pytest.fixture
async def desk(request, redis, folder, smtp, slack, push, hook):
    """Takes its settings from the test's `settings` attribute."""
    channels = {"email": smtp.url, "slack": slack.bot_url, "team": f"slack://{hook}"}
    async with open_desk(
        redis, folder, channels, **push.settings | getattr(request.function, "settings", {})
    ) as opened:
        yield opened
