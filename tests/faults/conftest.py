from contextlib import closing

import pytest

from tests.harness.servers import Single
from tests.harness.stack import Stack


@pytest.fixture
def own(tmp_path, folder):
    """A stack on a Redis of its own, with nothing running yet."""
    with closing(Single(tmp_path)) as redis, Stack(redis, folder, lease=3, disconnect_grace=0.5) as stack:
        yield stack


@pytest.fixture
def server(own):
    return own.redis.servers[0]


@pytest.fixture
def own_hub(own):
    """With a worker."""
    hub, _ = own.hub(wait=False), own.worker(wait=False)
    own.ready()
    return hub
