from contextlib import closing

import pytest

from tests.frameworks.model_server import ModelServer
from tests.harness.processes import ROOT, Process, free_port
from tests.streams.endpoint import Endpoint

NODE = ROOT / "tests/streams/node"


@pytest.fixture(scope="session")
def model():
    with closing(ModelServer()) as server:
        yield server


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("site")


@pytest.fixture(scope="session")
def route(model, folder, site):
    """The origin of a Node server with a route on the published `ai` package."""
    port = free_port()
    command = ["node", "server.js", port, site]
    server = Process(command, folder / "route.log", ready="is ready", env=model.environment, cwd=NODE).start()
    yield f"http://127.0.0.1:{port}"
    server.kill()


@pytest.fixture
async def endpoint():
    server = Endpoint()
    await server.start()
    yield server
    await server.runner.cleanup()
