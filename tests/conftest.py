import gc
from types import SimpleNamespace

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._api import private_files, waiting
from ansible_collections.steady.proxmox.plugins.module_utils._guest.aspects.backup import (
    operations as backup_operations,
)
from tests.pvesim import Simulator
from tests.support.ansible import Ansible
from tests.support.clock import Clock
from tests.support.fleet_objects import Site
from tests.support.ha import QUICK
from tests.support.modules import Modules
from tools.lab import add_templates


def pytest_collection_finish():
    """Spare the garbage collector what has been loaded, and call it less often."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def sim(request):
    """A simulator without a socket, whose tasks end at once. Parametrize it indirectly for another release."""
    simulator = Simulator(release=getattr(request, "param", "9.2"), task_seconds=0)
    yield simulator
    _finish(simulator)


@pytest.fixture(autouse=True)
def lone_controller(monkeypatch, tmp_path_factory):
    """In process, a task neither takes turns with other test workers nor lingers over a backup job."""
    folder = tmp_path_factory.getbasetemp()
    monkeypatch.setattr(private_files, "tempfile", SimpleNamespace(gettempdir=lambda: folder))
    monkeypatch.setattr(backup_operations, "WATCH_SECONDS", 0)


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(waiting, "time", clock)
    return clock


@pytest.fixture(autouse=True)
def short_pauses(request):
    """Tests of resilience wait and retry a lot, so their pauses are shortened."""
    if _is_of_resilience(request):
        request.getfixturevalue("clock")


@pytest.fixture
def run(sim, request):
    return Modules(sim, wait_timeout=60) if _is_of_resilience(request) else Modules(sim)


@pytest.fixture
def site(sim, run, tmp_path):
    """The playbooks in process, on a cluster that has the templates and a quick HA manager."""
    sim.set(**QUICK)
    add_templates(sim)
    return Site(run, tmp_path / "plan.json")


@pytest.fixture
def server(request):
    """A simulator that serves HTTPS on loopback."""
    with Simulator(release=getattr(request, "param", "9.2")) as simulator:
        yield simulator
        _finish(simulator)


@pytest.fixture
def ansible(server, tmp_path):
    return Ansible(server, tmp_path)


def _is_of_resilience(request):
    return request.path.stem.endswith("_resilience")


def _finish(simulator):
    crashes = list(simulator.cluster.scheduler.crashes)
    simulator.reset()
    assert not crashes
    assert not simulator.unfired_faults(), "a planted fault never fired, so the test has not shown what it claims"
