"""HA through the role, beginning with the declaration in docs/protect/ha.md."""

import yaml

from tests.docs.pages import blocks
from tests.support.ha import QUICK, add_guest, ha_state, node_rules, places


def test_the_role_joins_moves_and_destroys(ansible, server):
    server.set(**QUICK)
    for vmid, kind in ((101, "vm"), (102, "ct"), (103, "vm")):
        add_guest(server, kind, vmid, ha=vmid > 101)
    for vmid, name in ((102, "steady-ct-102"), (103, "steady-vm-103")):
        server.add_ha_rule(name, vmid, nodes="pve1")
    moved = {"guest_node": "pve2", "guest_migrate": True, "guest_restart": "if_pending", "guest_ha": {"nodes": "pve2"}}
    hosts = {
        "guest101": yaml.safe_load(blocks("docs/protect/ha.md", "yaml")[0]),
        "guest102": {"guest_type": "ct", **moved},
        "guest103": {"guest_state": "absent", "guest_purge": True, "guest_force_stop": True},
    }
    ansible.apply(hosts)

    assert (places(server), server.guest(102).starts) == ({101: ("pve1", True), 102: ("pve2", True)}, 2)
    assert ha_state(server)[0][101] == {"state": "started", "max_restart": 2}
    assert node_rules(server) == {"steady-vm-101": {"pve1:2", "pve2:1"}, "steady-ct-102": {"pve2"}}
