"""The planners, composed. Each module passes the part of a declaration that is its job."""

from __future__ import annotations

from dataclasses import replace

from .._aspects.common.cluster_checks import require_pool
from .._aspects.common.pending_removals import contradicted_removals, plan_rescue
from .._aspects.config.planner import plan_config
from .._aspects.disks.planner import plan_disks, slots_given_up
from .._aspects.origin.cloning import finish_clone, plan_clone
from .._aspects.origin.creating import plan_create
from .._aspects.placement.planner import plan_node, plan_pool
from .._aspects.power.planner import plan_absent, plan_state, plan_stop
from .._model.drives import DISK
from .._model.errors import about
from .._model.guest import Guest, Power
from .._model.guest_types import VM, GuestType
from .._model.values import ABSENT, DNS_NAME, NEW
from .._model.wish import Clone, Origin, Wish
from .draft import Draft
from .facts import Facts
from .plan import Intent, Plan

STAGES = ("make", "stop", "unprotect", "placement", "disks", "config", "state")


def unborn(guest_type: GuestType, vmid: int | None, name: str | None) -> Guest:
    """The bare identity of a guest that is to be made."""
    with about("name"):
        config = {guest_type.name_key: DNS_NAME.read(name)} if name else {}
    return Guest(guest_type, vmid, "", config, power=Power(), exists=False)


def plan_guest(guest: Guest, wish: Wish, facts: Facts, intent: Intent) -> Plan:
    """`intent` is what an earlier task in the same chain declared."""
    draft = Draft(guest, wish, facts, intent)
    if wish.state.name == ABSENT:
        draft.stage = "state"
        plan_absent(draft, wish.state)
        return draft.plan(survives=False)
    draft.stage = "make"
    if wish.origin:
        _plan_origin(draft, wish.origin)
    draft.intent = _intent(draft, wish, intent)
    plan_rescue(draft)
    if wish.whole:
        draft.stage = "stop"
        plan_stop(draft, wish.state)
        draft.stage = "unprotect"
        protection = wish.setting("protection")
        if protection and protection.text != "1":
            plan_config(draft, [protection])
    draft.stage = "placement"
    if wish.pool:
        plan_pool(draft, wish.pool)
    if wish.node:
        plan_node(draft, wish.node)
    draft.stage = "disks"
    plan_disks(draft, wish.disks)
    draft.stage = "config"
    plan_config(draft, wish.settings, wish.cipassword)
    draft.stage = "state"
    plan_state(draft, wish.state)
    if wish.whole and draft.steps:
        _warn_if_unbootable(draft)
    return draft.plan()


def _plan_origin(draft: Draft, origin: Origin) -> None:
    if draft.guest.node:  # it exists, or an earlier task has predicted it
        if isinstance(origin.way, Clone):
            finish_clone(draft, origin, origin.way)
        return
    if origin.pool:
        require_pool(draft.facts, origin.pool)
    if isinstance(origin.way, Clone):
        plan_clone(draft, origin, origin.way)
    else:
        plan_create(draft, origin, origin.way)
    draft.become(pool=origin.pool or "")
    draft.rebase()
    draft.announce("vmid", None, str(draft.guest.vmid or NEW))
    draft.announce("node", None, draft.guest.node)
    if origin.pool:
        draft.announce("pool", None, origin.pool)


def _intent(draft: Draft, wish: Wish, earlier: Intent) -> Intent:
    guest = draft.guest
    boot = {setting.key: setting.text or "" for setting in wish.settings if setting.key in ("boot", "bootdisk")}
    if boot:
        deletes = {key: force for key, force in guest.deletes.items() if key not in boot}
        guest = replace(guest, pending={**guest.pending, **boot}, deletes=deletes)
    takes_effect = boot or (earlier.boot is None and wish.state.applies_pending and "boot" in guest.waiting)
    return Intent(
        earlier.destroys | slots_given_up(draft, wish.disks),
        tuple(guest.boot_devices()) if takes_effect else earlier.boot,
        earlier.rescues | contradicted_removals(draft.guest, wish),
        earlier.whole or wish.whole,
        earlier.volumes_on or (guest.node if any(entry.volume for entry in wish.disks.entries) else None),
    )


def _warn_if_unbootable(draft: Draft) -> None:
    guest = draft.guest
    if guest.type is VM and guest.config.get("boot") == "" and "boot" not in guest.values:
        disks = [drive.slot for drive in guest.drives() if drive.kind == DISK and drive.size and not drive.unused]
        if disks:
            draft.warnings.append(f"{guest} has no boot order. Declare one in its config, such as boot: [{disks[0]}].")
