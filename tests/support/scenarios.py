"""Whole declarations for the sweeps. Each furnishes a cluster and returns what is to be applied to it."""

from tests.support.guests import SSH_KEY, add_ct, add_vm

PASSWORD_HASH = "$6$salt$" + "x" * 86


def new_vm(sim):
    """By name, and onto another node's local storage."""
    add_vm(sim, 9000, "tpl", template=True, ide2="local-lvm:cloudinit", scsi2="local-lvm:1", description="golden")
    return {
        "name": "files1",
        "node": "pve2",
        "pool": "team",
        "clone": {"source": "tpl", "full": True},
        "disks": {
            "scsi0": {"size": "16G", "discard": True},
            "scsi1": {"size": "4G", "storage": "shared", "format": "qcow2"},
            "scsi2": {"state": "absent"},
            "cloudinit": {},
        },
        "config": {
            "boot": ["scsi1", "scsi0"],
            "cores": 2,
            "memory": "2G",
            "net0": {"tag": 10},
            "net1": {"bridge": "vmbr1"},
            "ipconfig0": {"ip": "dhcp"},
            "sshkeys": [SSH_KEY],
            "tags": ["infra"],
            "protection": True,
        },
        "cipassword": PASSWORD_HASH,
        "state": "started",
    }


def new_container(sim):
    """By name, and onto a storage that only another node has."""
    sim.add_storage("fast", "lvmthin", nodes=["pve2"])
    add_ct(sim, 9001, "tpl", template=True, mp1="local-lvm:1,mp=/old", description="golden")
    return {
        "type": "ct",
        "name": "box1",
        "node": "pve2",
        "pool": "team",
        "clone": {"source": "tpl", "storage": "fast"},
        "disks": {
            "rootfs": {"size": "6G"},
            "mp0": {"size": "2G", "storage": "fast", "mp": "/data"},
            "mp1": {"state": "absent"},
        },
        "config": {"cores": 2, "memory": "1G", "net0": {"tag": 10}, "features": {"nesting": True}, "onboot": True},
        "state": "started",
    }


def created_vm(sim):
    return {
        "vmid": 120,
        "name": "fresh",
        "node": "pve1",
        "create": {},
        "disks": {"scsi0": {"import_from": "local:import/cloud.qcow2", "storage": "local-lvm", "size": "8G"}},
        "config": {"boot": ["scsi0"], "net0": {"bridge": "vmbr0"}},
        "state": "started",
    }


def running_vm(sim):
    """Move, grow, destroy, and a restart."""
    add_vm(sim, running=True, scsi1="local-lvm:2", scsi2="local-lvm:1", boot="order=scsi0")
    return {
        "name": "web",
        "pool": "team",
        "disks": {"scsi0": {"size": "10G"}, "scsi1": {"storage": "shared"}, "scsi2": {"state": "absent"}},
        "config": {"cores": 4, "net0": {"tag": 20}},
        "state": "started",
        "restart": "if_pending",
    }


def running_container(sim):
    """Grow, and two restarts: one to migrate, and one for a setting."""
    add_ct(sim, running=True)
    return {
        "type": "ct",
        "vmid": 201,
        "node": "pve2",
        "migrate": True,
        "disks": {"rootfs": {"size": "5G"}, "mp0": {"size": "1G", "storage": "local-lvm", "mp": "/data"}},
        "config": {"nameserver": ["192.0.2.53"]},
        "state": "started",
        "restart": "if_pending",
    }


def stopped_container(sim):
    """A container's volumes move and go only while it is stopped."""
    add_ct(sim, running=True, mp0="local-lvm:1,mp=/a", mp1="local-lvm:1,mp=/b", protection=1)
    return {
        "type": "ct",
        "vmid": 201,
        "disks": {"mp0": {"storage": "local"}, "mp1": {"state": "absent"}},
        "config": {"protection": False},
        "state": "stopped",
    }


def jobs_of_a_vm(sim):
    """Joins one backup job and is excluded from another; one copy is added, one changed and one removed."""
    sim.set(replication_seconds=0)
    for node in ("pve3", "pve4"):
        sim.add_node(node)
    sim.add_storage("tank", "zfspool")
    add_vm(sim, scsi0="tank:1")
    sim.add_backup_job("nightly", 300)
    sim.add_backup_job("rest", exclude=300)
    for node in ("pve2", "pve3"):
        sim.add_replication(101, node)
    return {
        "vmid": 101,
        "node": "pve1",
        "backup_jobs": {"nightly": True, "rest": "absent"},
        "replication": {"pve2": {"rate": 5}, "pve3": "absent", "pve4": {"schedule": "hourly"}},
    }


def guarded_vm(sim):
    """The safeguard around a restart, and a snapshot of the result."""
    add_vm(sim, running=True)
    work = {"config": {"cores": 2}, "state": "started", "restart": "if_pending"}
    return {"vmid": 101, "node": "pve1", **work, "snapshots": ["golden"], "safeguard": "rollback"}


def snapshots_of_a_container(sim):
    add_ct(sim)
    for name in ("old", "kept"):
        sim.call("root", "POST", f"{sim.path(201)}/snapshot", snapname=name)
    return {"type": "ct", "vmid": 201, "snapshots": {"old": "absent", "new": True, "kept": {"description": "Kept"}}}


def destroyed_vm(sim):
    add_vm(sim, running=True)
    return {"name": "web", "state": "absent"}


MAIN = [new_vm, new_container, running_vm, guarded_vm, snapshots_of_a_container, jobs_of_a_vm]
SCENARIOS = [*MAIN, created_vm, running_container, stopped_container, destroyed_vm]
