"""Asks the aspects what drift would count for a guest that needs no write."""

from contextlib import closing

from ansible_collections.steady.proxmox.plugins.module_utils._api.client import Client
from ansible_collections.steady.proxmox.plugins.module_utils._api.connection import read_connection
from ansible_collections.steady.proxmox.plugins.module_utils._api.waiting import Waiter
from ansible_collections.steady.proxmox.plugins.module_utils._guest.cluster import Cluster
from ansible_collections.steady.proxmox.plugins.module_utils._guest.declaration import read_declaration
from ansible_collections.steady.proxmox.plugins.module_utils._guest.order import STAGES
from ansible_collections.steady.proxmox.plugins.module_utils._model.guest_types import TYPES
from tests.support.logins import login


def problems(run, **options):
    """Return the problems of a declared guest, as the read-only token finds them."""
    guest_type, vmid = TYPES[options.get("type", "vm")], options["vmid"]
    declaration = read_declaration(STAGES, guest_type, options, whole=True)
    with closing(Client(read_connection({}, login("auditor")), Waiter(5, "", print), run.sim.adapter())) as client:
        cluster = Cluster(client, None)
        guest = cluster.guests.by_vmid(vmid, guest_type, run.sim.guest(vmid).node)
        return [text for aspect in declaration.aspects for text in aspect.problems(declaration, cluster, guest)]
