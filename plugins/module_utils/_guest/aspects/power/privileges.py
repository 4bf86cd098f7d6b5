"""The privileges for a guest's state, and for asking its agent."""

from __future__ import annotations

from ...._model.drives import DISK
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.guest_types import VM
from ...cluster import Cluster
from ...needs import NODES, Needs
from ...shared.power.spec import State

_UNRESTRICTED = "VM.GuestAgent.Unrestricted"
_BY_STATE = {
    "present": (),
    "template": ("VM.PowerMgmt", "VM.Allocate"),
    "absent": ("VM.PowerMgmt", "VM.Allocate"),
    "hibernated": ("VM.PowerMgmt", "VM.Config.Disk"),
}


def need_state(needs: Needs, state: State) -> None:
    """Record the privileges for the declared state, for restarts, and for the waiting options."""
    with needs.of("state"):
        needs.on_guest(*_BY_STATE.get(state.name, ["VM.PowerMgmt"]))
        if state.name == "hibernated":  # its memory is saved
            needs.on_own_storages("Datastore.AllocateSpace")
            if "vmstatestorage" in needs.guest.values:
                needs.on_storage(needs.guest.values["vmstatestorage"], "Datastore.AllocateSpace")
        elif state.name == "absent":  # to know whose volumes they are
            needs.on_own_storages()
            if any(drive.kind == DISK and drive.owner is None for drive in needs.guest.all_drives()):
                needs.on_guest("VM.Config.Disk")
    if state.may_restart:
        with needs.of("restart"):
            needs.on_guest("VM.PowerMgmt")
            needs.on_guest("VM.Config.Options", benefit="the next run finishes an interrupted restart")
            if needs.guest.type is VM:
                needs.on(NODES, "Sys.Audit", benefit="a VM with more CPUs than its node has is not shut down")
    if state.wait_for_ip:
        with needs.of("wait_for_ip"):
            _need_agent(needs, "wait_for_ip")
    if state.wait_for_cloud_init:
        with needs.of("wait_for_cloud_init"):
            _need_agent(needs, "wait_for_cloud_init")


def need_rolling(needs: Needs) -> None:
    """Record the privileges for a rolling run, which waits for each guest's address."""
    with needs.of("guest_serial"):
        _need_agent(needs, "wait_for_ip")


def need_pruning(needs: Needs) -> None:
    """Record the privileges to destroy the guest once its host has left the inventory."""
    with needs.of("guest_prune"):
        needs.on_guest(*_BY_STATE["absent"])
        needs.on_own_storages()
        needs.on(NODES, "Sys.Audit", benefit="a pruned guest that someone has restored is not pruned again")


def require_agent_access(cluster: Cluster, guest: Guest, option: str) -> None:
    """Refuse a login that may change the VM's power but not ask its agent.

    A read-only login passes, since it only plans for another login.
    """
    privilege = _agent_privilege(cluster, option)
    if cluster.may(guest, "VM.PowerMgmt") and not any(cluster.may(guest, each) for each in (privilege, _UNRESTRICTED)):
        raise Refusal(
            f"{option}: this login may not ask the guest agent. Grant it {privilege} on /vms/{guest.vmid}, "
            f"or set {option}: false."
        )


def _need_agent(needs: Needs, option: str) -> None:
    if needs.guest.type is VM:
        needs.on_guest(_agent_privilege(needs.cluster, option), unless=[_UNRESTRICTED])


def _agent_privilege(cluster: Cluster, option: str) -> str:
    on_9 = "VM.GuestAgent.Audit" if option == "wait_for_ip" else "VM.GuestAgent.FileRead"
    return on_9 if cluster.release() >= 9 else "VM.Monitor"
