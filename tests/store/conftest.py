import pytest

from tests.store.deployment import deployment
from tests.harness.postgres import Postgres
from tests.harness.s3 import S3


@pytest.fixture(scope="session")
def s3(folder):
    server = S3(folder)
    yield server
    server.kill()


@pytest.fixture(scope="session")
def postgres(folder):
    """Shared: a test that breaks PostgreSQL starts its own."""
    with Postgres(folder) as server:
        yield server


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request, tmp_path_factory):
    """Gives the URL of an empty database."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    return lambda: f"sqlite:///{tmp_path_factory.mktemp('database')}/history.db"


@pytest.fixture(scope="session")
def archived(redis, folder, new_database):
    """A hub and a worker with a database, where conversations go cold at once."""
    with deployment(redis, folder, database_url=new_database(), cold_after=0.2) as running:
        yield running


@pytest.fixture(scope="session")
def plain(redis, folder):
    """The same with no database."""
    with deployment(redis, folder) as running:
        yield running
