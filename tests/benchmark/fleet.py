"""The guests that every contender has to produce, and the judge of whether it did."""

import re
import sys

from tests.support.guests import add_vm, edit
from tests.support.modules import Modules

_TEMPLATE = {"net0": "virtio,bridge=vmbr0,firewall=1", "scsi0": "local-lvm:1"}
_SETTINGS = {"cores": 2, "memory": 256, "onboot": 1, "boot": "order=scsi0;net0"}
_OWN_TO_A_GUEST = ("meta", "smbios1", "vmgenid", "digest", "parent")
# The same work as ordinary.yml and tuned.yml.
_DECLARATION = {
    "guest_clone": {"source": "tpl", "full": False},
    "guest_disks": {"scsi0": {"size": "2G"}, "scsi1": {"size": "1G", "storage": "local-lvm"}},
    "guest_config": {
        "cores": 2,
        "memory": 256,
        "onboot": True,
        "boot": ["scsi0", "net0"],
        "net0": {"bridge": "vmbr0", "firewall": True, "tag": 10},
        "ipconfig0": {"ip": "{{ ip }}/24", "gw": "10.0.10.1"},
    },
}
# Each list that a guest can name: four of its firewall and its snapshots, and the cluster's for the rest.
_PROTECTION = {
    "firewall": {
        "enable": True,
        "aliases": {"monitor": "192.0.2.9"},
        "ipsets": {"admins": ["192.0.2.0/28"]},
        "rules": [{"type": "in", "action": "ACCEPT", "macro": "SSH", "source": "+admins"}],
    },
    "snapshots": ["golden"],
    "ha": {"nodes": ["pve1"], "strict": True},
    "backup_jobs": ["nightly"],
    "replication": {"pve2": "absent"},
}
OWN_LISTS = 5


def hosts(count):
    return {f"vm{n:03}": {"vmid": 10000 + n, "ip": f"10.0.{10 + n // 200}.{10 + n % 200}"} for n in range(count)}


def inventory(count, by_name=False, protected=False):
    fleet = {
        name: {"ip": host["ip"], **({} if by_name else {"guest_vmid": host["vmid"], "guest_node": "pve1"})}
        for name, host in hosts(count).items()
    }
    protection = {f"guest_{name}": value for name, value in _PROTECTION.items() if protected}
    return {"proxmox_guests": {"hosts": fleet, "vars": {**_DECLARATION, **protection}}}


def baseline_inventory(count):
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "ansible_pipelining": True}
    return {"fleet": {"hosts": hosts(count), "vars": local}}


def add_template(sim):
    add_vm(sim, 9000, "tpl", template=True, **_TEMPLATE)
    sim.refresh_listing()


def add_converged(sim, count):
    for name, host in hosts(count).items():
        # Spelled as tuned.yml does, which compares texts.
        nic, address = f"{_TEMPLATE['net0']},tag=10", f"ip={host['ip']}/24,gw=10.0.10.1"
        disks = {"scsi0": "local-lvm:2", "scsi1": "local-lvm:1"}
        add_vm(sim, host["vmid"], name, net0=nic, ipconfig0=address, **disks, **_SETTINGS)
    sim.refresh_listing()


def protect(sim, count):
    sim.add_backup_job("nightly", 9000)
    sim.set_firewall(None, enable=1)
    for host in hosts(count).values():
        Modules(sim)("guest", vmid=host["vmid"], **_PROTECTION)


def drift(sim, count, drifted):
    for host in list(hosts(count).values())[:: count // drifted]:
        edit(sim, host["vmid"], cores=3)


def faults(sim, count):
    """How the cluster differs from the wanted one, apart from generated values and the order of sub-options."""
    guests = {guest.name: vmid for vmid, guest in sim.guests().items() if vmid != 9000}
    if sorted(guests) != sorted(hosts(count)) or len(sim.guests()) != count + 1:
        return [f"{len(sim.guests()) - 1} guests instead of {count}"]
    found = []
    for name, host in hosts(count).items():
        wanted = {
            **_SETTINGS,
            "name": name,
            "ostype": "l26",
            "scsihw": "virtio-scsi-single",
            "net0": f"{_TEMPLATE['net0']},tag=10",
            "ipconfig0": f"gw=10.0.10.1,ip={host['ip']}/24",
            "scsi0": "local-lvm,size=2G",
            "scsi1": "local-lvm,size=1G",
        }
        config = sim.config(guests[name])
        keys = sorted({*wanted, *config} - {*_OWN_TO_A_GUEST})
        found += [f"{name}: {k} is {config.get(k)}" for k in keys if _parts(config.get(k)) != _parts(wanted.get(k))]
    return found


def _parts(value):
    return sorted(re.sub(r"^(virtio)=[^,]*|^(local-lvm):[^,]*", r"\1\2", str(value)).split(","))
