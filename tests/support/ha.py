"""Guests under HA on the simulator, and what its HA holds."""

from tests.support.guests import add_ct, add_vm

QUICK = {"ha_seconds": 0.01, "time_scale": 0.001}


def add_guest(sim, kind="vm", vmid=101, ha=False, running=True, **config):
    """On shared storage. `ha` is True, or the resource's settings."""
    add, slot = (add_vm, "scsi0") if kind == "vm" else (add_ct, "rootfs")
    add(sim, vmid, f"guest{vmid}", running=running, **{slot: "shared:1", **config})
    if ha:
        sim.set_ha(vmid, **{"state": "started" if running else "stopped", **(ha if isinstance(ha, dict) else {})})
    return vmid


def prefer(sim, vmid, nodes, name="prefer", **settings):
    """Someone else's rule for nodes, or group."""
    if sim.release.startswith("8"):
        sim.add_ha_group(name, nodes, **settings)
        sim.call("root", "PUT", f"/cluster/ha/resources/{vmid}", group=name)
    else:
        sim.add_ha_rule(name, vmid, nodes=nodes, **settings)
    sim.settle()


def node_rules(sim):
    """The rules for nodes, or the groups, as {name: nodes}."""
    entries = {**sim.ha_rules(), **sim.ha_groups()}
    return {name: set(each["nodes"].split(",")) for name, each in entries.items() if "nodes" in each}


def places(sim):
    """Once HA has nothing left to do."""
    sim.settle()
    return {vmid: (guest.node, guest.running) for vmid, guest in sim.guests().items() if not guest.is_template}


def ha_state(sim):
    sim.settle()
    return {vmid: sim.ha(vmid) for vmid in sim.guests()}, sim.ha_rules(), sim.ha_groups()


def store_rule(sim, name, *vmids, **settings):
    """Write a rule as an edit of rules.cfg does, without the check of Proxmox's API."""
    kind = "node-affinity" if "nodes" in settings else "resource-affinity"
    sim.cluster.ha_rules[name] = {"type": kind, "resources": ",".join(sim.guest(v).ha.sid for v in vmids), **settings}


def invalid_rules(sim):
    """Return the names of the rules that Proxmox lists with errors."""
    return [row["rule"] for row in sim.call("root", "GET", "/cluster/ha/rules") if "errors" in row]
