"""The playbooks that plan an inventory, and what each reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ....module_utils._model.errors import Refusal
from ..inputs.coverage import PRUNE
from ..inputs.settings import APPROVAL, Given, read_settings
from ..planning.scope import Scope
from ..running.run import Run
from .changing import apply, destroy, plan
from .doctor import doctor
from .drift import HOST_SETTINGS, audit
from .evacuate import evacuate
from .publishing import DRIFT_FILES, NO_FILES, PLAN_FILES, PLAN_REPORTS, Files
from .restore import restore

HOOKS = ("guest_pre_tasks", "guest_post_tasks")


@dataclass(frozen=True)
class Playbook:
    work: Callable[[Scope], Run]
    settings: tuple[str, ...]  # of the whole run
    host_settings: tuple[str, ...] = HOOKS
    writes: bool = True
    files: Files = NO_FILES
    refusal_is_unreachable: bool = False  # as a mere failure would mean that it has looked and found something
    in_check_mode: Playbook | None = None  # if it then reads and writes other files

    def in_mode(self, check_mode: bool) -> Playbook:
        """Return the playbook as it runs in that mode."""
        return self.in_check_mode if check_mode and self.in_check_mode else self

    def prepare(self, scope: Scope, given: Callable[[], Mapping[str, Given]]) -> Run:
        """Return the run for the selected hosts. `given` returns the run's settings as each of them sees these."""
        if (actual := self.in_mode(scope.check_mode)) is not self:
            return actual.prepare(scope, given)
        try:
            scope.settings, scope.may_prune = read_settings(given()), PRUNE in self.host_settings
            run = self.work(scope)
        except Refusal as refusal:
            self.files.publish_failure(scope.settings, str(refusal))
            run = scope.refused_run(refusal)
            run.unreachable = set(run.complaints) if self.refusal_is_unreachable else set()
        return replace(run, applies=self.writes and not scope.check_mode)


PLAYBOOKS = {
    "apply": Playbook(apply, ("guest_serial", *APPROVAL), (*HOOKS, PRUNE)),
    "destroy": Playbook(destroy, ("guest_serial", *APPROVAL)),
    "evacuate": Playbook(evacuate, ("guest_serial", "guest_from", "guest_evacuate_strict", *APPROVAL)),
    "restore": Playbook(
        restore,
        ("guest_serial", *APPROVAL),
        in_check_mode=Playbook(restore, ("guest_serial", *PLAN_FILES.settings), writes=False, files=PLAN_REPORTS),
    ),
    "plan": Playbook(
        plan, ("guest_serial", "guest_from", *PLAN_FILES.settings), (*HOOKS, PRUNE), writes=False, files=PLAN_FILES
    ),
    "drift": Playbook(
        audit,
        ("guest_drift_undeclared", *DRIFT_FILES.settings),
        (*HOST_SETTINGS, PRUNE),
        writes=False,
        files=DRIFT_FILES,
        refusal_is_unreachable=True,
    ),
    "doctor": Playbook(doctor, ("guest_serial", "guest_from"), (*HOOKS, PRUNE), writes=False),
}
