import pytest

from afterword import Publisher
from tests.harness.stack import API_KEY


@pytest.fixture(params=["redis", "hub"])
def publisher_of(request):
    """Makes a Publisher for a stack, by each of the two ways in."""

    def make(stack, hub, **options):
        url = hub.url if request.param == "hub" else stack.redis.url
        return Publisher(url, API_KEY, prefix=stack.prefix, **options)

    return make


@pytest.fixture
def publisher(publisher_of, shared, hub):
    return publisher_of(shared, hub)
