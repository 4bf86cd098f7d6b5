import pytest

from tests.pvesim import Simulator
from tests.support.ansible import Ansible
from tests.support.modules import Modules


@pytest.fixture
def sim(request):
    """A simulator without a socket, whose tasks end at once. Parametrize it indirectly for another release."""
    simulator = Simulator(release=getattr(request, "param", "9.2"), task_seconds=0)
    yield simulator
    _finish(simulator)


@pytest.fixture
def run(sim):
    return Modules(sim)


@pytest.fixture
def server(request):
    """A simulator that serves HTTPS on loopback."""
    with Simulator(release=getattr(request, "param", "9.2")) as simulator:
        yield simulator
        _finish(simulator)


@pytest.fixture
def ansible(server, tmp_path):
    return Ansible(server, tmp_path)


def _finish(simulator):
    crashes = list(simulator.cluster.scheduler.crashes)
    simulator.reset()
    assert not crashes
    assert not simulator.unfired_faults(), "a planted fault never fired, so the test has not shown what it claims"
