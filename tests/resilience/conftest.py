import pytest

from tests.support.modules import Modules


@pytest.fixture(autouse=True)
def short_pauses(clock):
    pass


@pytest.fixture
def run(sim):
    return Modules(sim, wait_timeout=60)
