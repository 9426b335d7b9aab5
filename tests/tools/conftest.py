import pytest

from tests.harness.stack import Stack
from tests.tools.service import Service


@pytest.fixture(scope="module")
def service():
    with Service() as server:
        yield server


@pytest.fixture(scope="module")
def deployment(redis, folder, service):
    with Stack(redis, folder, disconnect_grace=0.2) as stack:
        stack.hub(wait=False)
        stack.worker("tests.tools.app:app", wait=False, env=service.env)
        yield stack.ready()


@pytest.fixture
def hub(deployment):
    return deployment.processes[0]


@pytest.fixture
def worker(deployment):
    return deployment.processes[1]
