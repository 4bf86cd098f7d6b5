"""The switches and counters for benchmarks."""

from __future__ import annotations

import time

import requests

from tests.pvesim import SECRET, Simulator

from .support import Client, in_parallel


def test_answers_queue_for_a_worker(sim):
    sim.set(answer_seconds=0.05, workers=3)
    began = time.monotonic()
    in_parallel(lambda _: Client(sim).data("GET", "/version"), range(12))
    assert time.monotonic() - began >= 4 * 0.05


def test_connections_are_counted():
    headers = {"Authorization": f"PVEAPIToken=ansible@pve!auditor={SECRET}"}
    with Simulator() as sim:
        for _ in range(2):
            with requests.Session() as session:
                session.trust_env = False
                for _ in range(3):
                    session.get(f"{sim.url}/api2/json/version", headers=headers, verify=sim.ca_path)
        assert (sim.connections, len(sim.requests)) == (2, 6)
