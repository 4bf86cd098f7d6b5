"""What the simulator's backups hold, and a login with no more than the privileges for taking one."""

MANAGING = [
    *("VM.Audit", "VM.Allocate", "VM.Clone", "VM.PowerMgmt", "VM.Config.Options", "VM.Config.Disk"),
    *("Datastore.Audit", "Datastore.AllocateSpace", "SDN.Use"),
]


def add_login(sim, *more, name="least"):
    sim.add_token(name, {"/": [*MANAGING, *more]})
    return name


def archive(sim, volid):
    return next(each.archive for each in sim.cluster.storages.all_volumes() if each.volid == volid)


def saved(sim, volid):
    """Return the content of each disk in the backup, by slot."""
    return {slot: disk.content for slot, disk in archive(sim, volid).disks.items()}


def keep(sim, retention, storage="local"):
    sim.call("root", "PUT", f"/storage/{storage}", **{"prune-backups": retention})


def use(sim, vmid, slot):
    """Someone starts the stopped guest, which writes to a disk and powers itself off. Return the disk's content."""
    sim.call("root", "POST", f"{sim.path(vmid)}/status/start")
    content = sim.write_volume(vmid, slot)
    sim.guest_poweroff(vmid)
    return content
