import pytest

from tests.rules.driver import Driver


@pytest.fixture
def chat():
    return Driver()
