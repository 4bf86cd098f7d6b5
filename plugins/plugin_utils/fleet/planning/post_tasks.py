"""Checks that a login can write the note by which a later run knows that guest_post_tasks have not passed."""

from __future__ import annotations

from ....module_utils._ansible.execute import Result
from ....module_utils._guest.cluster import Cluster
from ....module_utils._guest.privilege_check import PrivilegeCheck
from ....module_utils._guest.run import Run
from ....module_utils._model.errors import Refusal
from ..engine import Engine, GuestPlan, in_role_words
from ..inputs.hosts import Host

NOTE_PRIVILEGE = "VM.Config.Options"

_WRITE_PRIVILEGES = ("VM.Allocate", "VM.Config.", "VM.Migrate", "VM.PowerMgmt", "VM.Replicate", "VM.Snapshot")


def check_note_privilege(check: PrivilegeCheck) -> None:
    """Check, for the doctor, the privilege that guest_post_tasks require."""
    with check.of("guest_post_tasks"):
        check.on_guest(NOTE_PRIVILEGE)


def require_note_privilege(engine: Engine, host: Host, plan: GuestPlan) -> GuestPlan:
    """Return the plan, or a refusal if the host's guest_post_tasks are due and the login could not note that.

    In check mode a read-only login passes, as another login will apply the plan.
    """
    if not host.post_tasks or plan.action in ("refused", "destroy") or not (plan.has_changes or plan.is_unchecked):
        return plan

    def work(run: Run, cluster: Cluster) -> Result:
        vmid, pool = plan.handle.vmid, run.declaration.new_pool if plan.reviewed.is_new else None
        paths = [f"/vms/{vmid}" if vmid else "/vms", *([f"/pool/{pool}"] if pool else ())]
        answers = {path: cluster.read_lasting("access/permissions", path=path) for path in paths}
        if None in answers.values():
            return {}
        held = {name for path, answer in answers.items() for name in answer.get(path, ())}
        may_change = any(name.startswith(_WRITE_PRIVILEGES) for name in held)
        # A new guest may get an id on which the login has more than on /vms.
        if NOTE_PRIVILEGE not in held and (may_change or (vmid and not engine.check_mode)):
            raise Refusal(
                "guest_post_tasks: until they have passed, the guest carries a note, which this login may not write. "
                f"Grant it {NOTE_PRIVILEGE} on {paths[-1]}."
            )
        return {}

    result = in_role_words(engine.call("guest_plan", plan.options).on_guest(work))
    return plan.refused_with(result) if result.get("failed") else plan
