"""A cluster and its inventory with a little of everything that a page can show."""

from tests.support.guests import add_ct, add_vm
from tools.lab import add_templates

SSH, WEB = ({"type": "in", "action": "ACCEPT", "macro": macro} for macro in ("SSH", "Web"))
RULES = [{**SSH, "source": "192.0.2.0/24"}, WEB]


def mixed_fleet(sim, as_declared):
    """Returns the variables by host. Only db1 and the quiet guests are in a backup job."""
    add_templates(sim)
    sim.set_firewall(None, enable=1)
    add_vm(sim, 110, "db1", running=True, cores=4, scsi1="local-lvm:40")
    add_vm(sim, 120, "web1", running=True, net0="virtio,bridge=vmbr0,firewall=1")
    sim.set_firewall(120, enable=1, rules=[SSH, WEB])
    add_ct(sim, 130, "old-wiki")
    quiet = {f"app{number}": 1000 + number for number in range(1, as_declared + 1)}
    for name, vmid in quiet.items():
        add_vm(sim, vmid, name, cores=2, scsi0=None)
    sim.add_backup_job("nightly", 110, *quiet.values())
    sim.refresh_listing()
    return {
        "db1": {"guest_config": {"cores": 8}, "guest_disks": {"scsi1": "absent"}, "guest_restart": "if_pending"},
        "web1": {"guest_firewall": {"rules": RULES}, "guest_backup_jobs": ["nightly"]},
        "web2": {"guest_vmid": 121, "guest_clone": {"source": "debian-12"}, "guest_disks": {"scsi0": {"size": "20G"}}},
        "old-wiki": {"guest_type": "ct", "guest_state": "absent"},
        **{name: {"guest_config": {"cores": 2}} for name in quiet},
    }
