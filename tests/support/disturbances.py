import re
import threading
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase

import requests

from tests.support.logins import login

GIB = 2**30
STORAGE_LOCK = "can't lock file '/var/lock/pve-manager/pve-storage-local-lvm' - got timeout"


def sent(sim, method, path):
    return [request for request in sim.requests if request.method == method and fnmatchcase(request.path, path)]


def names(sim):
    """Of the guests that are no templates, by id."""
    return {vmid: guest.name for vmid, guest in sim.guests().items() if not guest.is_template}


def at_once(*calls):
    barrier = threading.Barrier(len(calls))

    def start(call):
        barrier.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(start, calls))


def begin(sim, method, path, who="admin", **params):
    """Someone else's request, whose task is not waited for."""
    token = login(who)
    with requests.Session() as session:
        session.mount("https://", sim.adapter())
        session.headers["Authorization"] = f"PVEAPIToken={token['PROXMOX_TOKEN_ID']}={token['PROXMOX_TOKEN_SECRET']}"
        session.request(method, f"https://127.0.0.1/api2/json{path}", data=params).raise_for_status()


def migrate(sim):
    """Someone else takes the guest 101 to pve2."""
    how = {"online": 1, "with-local-disks": 1} if sim.guest(101).kind == "qemu" else {"restart": 1}
    sim.call("root", "POST", f"{sim.path(101)}/migrate", target="pve2", **how)


def end_state(sim):
    """Everything that the server holds, but for what it draws at random."""
    sim.settle()
    sim.run_replication()
    guests = {
        vmid: {
            "place": (guest.node, guest.pool, guest.running),
            "config": _without_chance(sim.config(vmid)),
            "pending": sim.pending(vmid),
            "snapshots": {name: saved.get("description") for name, saved in sim.snapshots(vmid).items()},
            "copies": {node: (job.get("schedule"), job.get("rate")) for node, job in sim.replication(vmid).items()},
        }
        for vmid, guest in sim.guests().items()
    }
    return {
        "guests": guests,
        "backup_jobs": sim.backup_jobs(),
        "volumes": [(each.volid, each.node, each.size, each.format) for each in sim.volumes()],
    }


def _without_chance(config):
    chance = r"([0-9A-F]{2}:){5}[0-9A-F]{2}|[0-9a-f]{8}-[0-9a-f-]{27}|ctime=\d+|(?<=serial=ud-..-)\w+|^\$5\$.*"
    return {key: re.sub(chance, "*", str(value)) for key, value in config.items()}
