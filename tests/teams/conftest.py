import pytest

from afterword.core.accounts import account
from tests.harness.smtp import Smtp
from tests.harness.stack import Stack

APP = "tests.teams.app:app"


@pytest.fixture(scope="package")
def team(redis, folder):
    with Smtp() as mail:
        settings = {"tenant_claim": "org", "files_url": (folder / "teams").as_uri(), "notify_grace": 0.5}
        with Stack(redis, folder, channels__email=mail.url, push_hosts="127.0.0.1", **settings) as stack:
            stack.mail, stack.hubs = mail, [stack.hub(wait=False), stack.hub(wait=False)]
            stack.worker(APP, wait=False), stack.notifier(wait=False)
            yield stack.ready()


@pytest.fixture
def hub(team):
    return team.hubs[0]


@pytest.fixture
def org(user):
    return f"org of {user}"


@pytest.fixture
def ann(user, org):
    return account(f"ann-{user}", org)


@pytest.fixture
def bob(user, org):
    return account(f"bob-{user}", org)
