"""The privileges for a guest's state, and for asking its agent."""

from __future__ import annotations

from ...._model.drives import DISK
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.guest_types import VM
from ...cluster import Cluster
from ...privilege_check import NODES, PrivilegeCheck
from ...shared.power.spec import State

_UNRESTRICTED = "VM.GuestAgent.Unrestricted"
_BY_STATE = {
    "present": (),
    "template": ("VM.PowerMgmt", "VM.Allocate"),
    "absent": ("VM.PowerMgmt", "VM.Allocate"),
    "hibernated": ("VM.PowerMgmt", "VM.Config.Disk"),
}


def need_state(check: PrivilegeCheck, state: State) -> None:
    """Record the privileges for the declared state, for restarts, and for the waiting options."""
    with check.of("state"):
        check.on_guest(*_BY_STATE.get(state.name, ["VM.PowerMgmt"]))
        if state.name == "hibernated":  # its memory is saved
            check.on_own_storages("Datastore.AllocateSpace")
            if "vmstatestorage" in check.guest.values:
                check.on_storage(check.guest.values["vmstatestorage"], "Datastore.AllocateSpace")
        elif state.name == "absent":  # to know whose volumes they are
            check.on_own_storages()
            if any(drive.kind == DISK and drive.owner is None for drive in check.guest.all_drives()):
                check.on_guest("VM.Config.Disk")
    if state.may_restart:
        with check.of("restart"):
            check.on_guest("VM.PowerMgmt")
            check.on_guest("VM.Config.Options", benefit="the next run finishes an interrupted restart")
            if check.guest.type is VM:
                check.on(NODES, "Sys.Audit", benefit="a VM with more CPUs than its node has is not shut down")
    if state.wait_for_ip:
        with check.of("wait_for_ip"):
            _need_agent(check, "wait_for_ip")
    if state.wait_for_cloud_init:
        with check.of("wait_for_cloud_init"):
            _need_agent(check, "wait_for_cloud_init")


def need_rolling(check: PrivilegeCheck) -> None:
    """Record the privileges for a rolling run, which waits for each guest's address."""
    with check.of("guest_serial"):
        _need_agent(check, "wait_for_ip")


def need_pruning(check: PrivilegeCheck) -> None:
    """Record the privileges to destroy the guest once its host has left the inventory."""
    with check.of("guest_prune"):
        check.on_guest(*_BY_STATE["absent"])
        check.on_own_storages()
        check.on(NODES, "Sys.Audit", benefit="a pruned guest that someone has restored is not pruned again")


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


def _need_agent(check: PrivilegeCheck, option: str) -> None:
    if check.guest.type is VM:
        check.on_guest(_agent_privilege(check.cluster, option), unless=[_UNRESTRICTED])


def _agent_privilege(cluster: Cluster, option: str) -> str:
    on_9 = "VM.GuestAgent.Audit" if option == "wait_for_ip" else "VM.GuestAgent.FileRead"
    return on_9 if cluster.release() >= 9 else "VM.Monitor"
