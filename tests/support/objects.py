"""The cluster's objects on the simulator, and their plan as the playbooks ask for it."""

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.arguments import validated
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.definitions import MODULES
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.execute import Call, Context
from tests.support.logins import login

GPU = {"node": "pve1", "path": "0000:01:00.0", "id": "10de:2236"}


def objects_of(sim):
    """Return all pools, jobs, rules, groups and mappings, as stored."""
    return {
        "pools": sim.pools(),
        "backup_jobs": sim.backup_jobs(),
        "ha_rules": {**sim.ha_rules(), **sim.ha_groups()},
        **{sort: sim.mappings(sort) for sort in ("pci", "usb", "dir")},
    }


def on_cluster(sim, work, who="admin"):
    """Return what a function of the engine's view of the cluster returns. What it raises is a failure of the test."""
    returned = []
    call = Call(
        "cluster", validated("cluster", MODULES["cluster"], {}), Context(environ=login(who), adapter=sim.adapter())
    )
    result = call.on_cluster(lambda cluster: returned.append(work(cluster)) or {})
    assert not result.get("failed"), result["msg"]
    return returned[0]
