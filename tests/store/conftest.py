from functools import partial

import pytest

from tests.harness import databases
from tests.harness.s3 import S3
from tests.store.deployment import deployment


@pytest.fixture(scope="session")
def s3(folder):
    server = S3(folder)
    yield server
    server.kill()


@pytest.fixture(scope="session")
def postgres(folder):
    """Shared: a test that breaks PostgreSQL starts its own."""
    return databases.shared_postgres(folder)


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request, folder):
    """Gives the URL of an empty database."""
    return partial(databases.new_database, folder, request.param)


@pytest.fixture(scope="session")
def live(redis, folder, new_database):
    """A hub, a worker and a notifier, on each database."""
    with deployment(redis, folder, database_url=new_database()) as running:
        yield running
