from __future__ import annotations

from collections.abc import Iterator

import pytest

from tests.pvesim import Simulator

from .support import Client


@pytest.fixture
def sim() -> Iterator[Simulator]:
    simulator = Simulator(task_seconds=0)
    yield simulator
    crashes = simulator.cluster.scheduler.crashes
    simulator.reset()
    assert not crashes


@pytest.fixture
def client(sim: Simulator) -> Client:
    return Client(sim)
