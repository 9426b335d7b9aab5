import pytest

from tests.harness.slack import Slack
from tests.harness.smtp import Smtp


@pytest.fixture(scope="module")
def smtp():
    with Smtp() as server:
        yield server


@pytest.fixture(scope="module")
def slack():
    with Slack() as server, pytest.MonkeyPatch.context() as monkeypatch:
        server.redirect_here(monkeypatch)
        yield server
