"""Guests that take their address from a range."""

import re

RANGE = "192.0.2.100-192.0.2.199/24"


def web(number, ip=RANGE, **more):
    """Return the options of a running clone of `base`, with the vmid 100 + number."""
    identity = {"name": f"web{number}", "vmid": 100 + number, "node": "pve1", "clone": {"source": "base"}}
    return {**identity, "config": {"ipconfig0": {"ip": ip}}, "state": "started", **more}


def address_of(sim, vmid):
    return re.search(r"ip=([\d.]+)/", sim.config(vmid)["ipconfig0"])[1]
