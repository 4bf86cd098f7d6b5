"""The spare: a temporary guest that a rebuild creates, takes the new volumes from, and destroys.

Proxmox has no other way to get a container's root, an EFI disk, or the disks of a template on another node.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...._api.guests import Invisible, same_name
from ...._api.tasks import Request, carry_out
from ...._engine.journal import Journal
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...apply import Applier
from ...cluster import Cluster
from ...comparing import ReviewedPlan
from ...declaration import Declaration
from ...plan import Intent, Plan
from ...planner import guest_to_create, plan_guest
from ...shared.config.settings import read_settings
from ...shared.config.spec import Config
from ...shared.disks.spec import Disks
from ...shared.files import VerifyFile
from ...shared.origin.spec import Origin
from ...tracking import Tracker
from ..config.aspect import CONFIG, UNPROTECT
from ..disks.aspect import DISKS
from ..origin.aspect import CLONE, CREATE

_SPARE_SETTINGS = {"protection": False, "onboot": False}  # a clone would inherit both from its source


def spare_name(guest: Guest) -> str:
    """Return the name by which the guest's spare is recognised."""
    return f"steady-rebuild-{guest.vmid}"


def new_spare(guest: Guest, vmid: int | None) -> Guest:
    """Return a spare for this guest that does not exist yet."""
    return guest_to_create(guest.type, vmid, spare_name(guest))


def find_spare(cluster: Cluster, guest: Guest, vmid: int | None) -> Guest | None:
    """Return the spare with this id, which does not exist yet if the id is free.

    Return None if there is no id, or if another guest has it.
    """
    if vmid is None:
        return None
    try:
        found = None if cluster.listings.is_free(vmid) else cluster.guests.await_creation(vmid, guest.type, guest.node)
    except Invisible:
        return None
    if found is None:
        return new_spare(guest, vmid)
    is_ours = found.type is guest.type and same_name(found.name or "", spare_name(guest)) and not found.template
    return found if is_ours else None


def require_spare_stopped(cluster: Cluster, spare: Guest) -> None:
    """Refuse if someone has started the spare."""
    if spare.exists and cluster.power(spare).running:
        raise Refusal(f"someone has started {spare}, the spare guest of its rebuild. Stop it, and run again.")


def destroy_spare(cluster: Cluster, guest: Guest, vmid: int | None) -> bool:
    """Destroy the spare, and return whether there was one.

    Proxmox takes no digest for this, so the id is looked up again first. Unreferenced disks are not searched for, so
    only the volumes that the spare owns and still lists are freed.
    """
    spare = find_spare(cluster, guest, vmid)
    if not (spare and spare.exists):
        return False
    if spare.protected:  # inherited from its source
        lifting = Request("PUT", f"{spare.path}/config", {"protection": 0, "digest": spare.digest})
        carry_out(cluster.client, lifting, "lift the spare guest's protection")
    carry_out(cluster.client, Request("DELETE", spare.path), "destroy the spare guest")
    return True


@dataclass(frozen=True)
class Recipe:
    """The spare's declaration, which the engine carries out as it would any other."""

    origin: Origin
    disks: Disks
    born_with: dict[str, str] = field(default_factory=dict)

    def only(self, slots: list[str]) -> Recipe:
        """Return the recipe with only the disks in these slots."""
        return replace(self, disks=Disks(tuple(entry for entry in self.disks.entries if entry.slot in slots)))

    def plan(self, cluster: Cluster, spare: Guest) -> Plan:
        """Return the plan that creates the spare, or finishes one that exists."""
        config = Config(read_settings(spare.type, _SPARE_SETTINGS))
        specs = {Origin: self.origin, Disks: self.disks, Config: config}
        stages = (CLONE, CREATE, replace(UNPROTECT, whole_only=False), DISKS, CONFIG)
        declaration = Declaration(stages, spare.type, whole=False, absent=False, allow_template=False, specs=specs)
        return plan_guest(spare, declaration, cluster, Intent(is_new=True, born_with=self.born_with))

    def carry_out(self, cluster: Cluster, spare: Guest) -> list[str]:
        """Create the spare, and return the warnings. The rebuild has compared its files with their checksums."""

        def planner(found: Guest) -> Plan:
            plan = self.plan(cluster, found)
            return replace(plan, steps=tuple(step for step in plan.steps if not isinstance(step.operation, VerifyFile)))

        plan = planner(spare)
        applier = Applier(Tracker(cluster, spare), planner, ReviewedPlan.of(plan), Journal())
        applier.converge(plan)
        return applier.warnings
