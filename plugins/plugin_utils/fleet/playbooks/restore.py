"""The playbook restore: `apply` for the guests that are missing, each from its backup."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ....module_utils._ansible.execute import Result
from ....module_utils._api.client import Offline
from ....module_utils._engine.options import Options
from ....module_utils._guest.aspect import Stage
from ....module_utils._guest.aspects.backup.listing import Survey
from ....module_utils._guest.aspects.origin.backups import Choice, survey_for
from ....module_utils._guest.aspects.origin.finishing import is_being_restored
from ....module_utils._guest.aspects.origin.searching import search
from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ....module_utils._guest.cluster import Cluster
from ....module_utils._guest.draft import Draft
from ....module_utils._guest.run import Run as GuestRun
from ....module_utils._guest.shared.origin.recovery import Recovery
from ....module_utils._guest.shared.origin.spec import LATEST, Origin, Restore
from ....module_utils._model.backups import show_time
from ....module_utils._model.errors import Refusal, listed
from ....module_utils._model.values import is_blank
from ...reports.plan import counted, plan_report
from ..approval.saved_plan import approved_backups, may_replace, read_approved
from ..engine import Describe, Engine, GuestPlan
from ..inputs.hosts import Host
from ..inputs.settings import APPROVAL
from ..planning.scope import Scope
from ..running.run import Run
from .apply import apply
from .plan import PLAN_REPORTS, plan, publish_plan
from .playbook import Playbook

_LONGEST_RESTORE = 7 * 86400  # for a host that sets no guest_wait_timeout
_IF_NODE_IS_LOST = (
    "If the node is lost for good, its guests count as existing until you move their config files out of "
    "/etc/pve/nodes/NODE. Do that only when it cannot start again, and not for a guest whose disks have survived."
)


def restore(scope: Scope) -> Run:
    """Give each missing guest its turn. In check mode, print that plan, and save it or compare it with a saved one."""
    scope.settings = settings = replace(scope.settings, restores=True)
    if scope.check_mode and (settings.plan_file is None or may_replace(settings.plan_file)):
        _take_over(scope, approved={})
        return plan(scope)
    _take_over(scope, approved_backups(read_approved(settings)))
    run = apply(scope)
    if not scope.check_mode:
        return run
    scope.fleet.warnings.append(
        f"{settings.plan_file} holds a plan already, so this run was compared with it and saved nothing. "
        "For a new plan, delete that file first."
    )
    return publish_plan(settings, plan_report(scope.fleet), run)


def _take_over(scope: Scope, approved: Mapping[str, str]) -> None:
    planner = RestorePlanner(scope.fleet.engine, approved)
    for host in scope.fleet.hosts:
        planner.take_over(host)
    scope.plan_guest = planner.plan


@dataclass
class Finding:
    """What the search for a host's guest has found: the guest, or else the backup to restore."""

    as_it_is: GuestPlan  # the plan that leaves the guest alone, or the refusal of the search
    is_unfinished: bool = False  # an earlier run has restored the guest, and not finished it
    vmid: int | None = None
    choice: Choice | None = None  # the backup, if the guest is missing
    former_ids: frozenset[int] = frozenset()  # the vmids that have backups, if the guest needs a new vmid


class RestorePlanner:
    """Plans hosts in place of the engine. The backups of a cluster are listed once for all of them."""

    def __init__(self, engine: Engine, approved: Mapping[str, str]) -> None:
        """Take the backup that an approved plan names for each host."""
        self._engine, self._approved = engine, approved
        self._creations: dict[str, Options] = {}  # by host, its guest_clone or guest_create
        self._findings: dict[str, Finding] = {}
        self._surveys: dict[tuple[str, str, str | None], Survey] = {}

    def take_over(self, host: Host) -> None:
        """Rewrite the host's options, so that its guest comes from a backup. Its pool and vmid range carry over."""
        options = host.options
        creations = [each for way in ("clone", "create") if isinstance(each := options.pop(way, None), Mapping)]
        creation = self._creations[host.name] = _given(creations[0]) if creations else {}
        kept = {name: creation[name] for name in ("pool", "vmid_range") if name in creation}
        options["restore"] = {"backup": LATEST, **kept, **_given(options.get("restore") or {})}
        options.update(rebuild="never", safeguard=False, allow_template=True)

    def plan(self, host: Host, options: Options, fleet_load: FleetLoad) -> GuestPlan:
        """Return the plan that restores the host's guest, finishes its restore, or leaves it alone."""
        if host.name not in self._findings:
            self._findings[host.name] = self._find(host, options)
        finding, creation = self._findings[host.name], self._creations[host.name]
        recovery = Recovery(
            finding.choice.entry if finding.choice else None,
            storage=str(creation["storage"]).strip() if "storage" in creation else None,
            former_ids=finding.former_ids,
            grace=0 if "wait_timeout" in options else _LONGEST_RESTORE,
            awaits_checks=bool(host.post_tasks),
        )
        if finding.is_unfinished:
            return self._engine.plan(options, fleet_load, recovery=recovery)
        if finding.choice is None:
            return replace(finding.as_it_is)
        # Without a declared node, the guest goes where it was created, or else where there is room, or else anywhere.
        is_placed = not is_blank(options.get("node")) or "node" in options["restore"]
        for node in [None] if is_placed else [*filter(None, [creation.get("node")]), "auto", None]:
            placed = {**options, "vmid": finding.vmid, "restore": {"node": node, **options["restore"]}}
            planned = self._engine.plan(placed, fleet_load, recovery=recovery)
            if not planned.is_refused:
                return _with_backup_shown(planned, finding.choice)
        return planned

    def _find(self, host: Host, given: Options) -> Finding:
        """Look for the guest, and for its backup if it is missing."""
        finding = Finding(GuestPlan({}))

        def look(draft: Draft) -> None:
            origin = draft.declaration.given(Origin)
            if draft.guest.exists:
                finding.is_unfinished = is_being_restored(draft.guest)
            elif origin and isinstance(origin.way, Restore):
                _require_nodes(draft.cluster, origin)
                survey = self._survey(draft.cluster, origin.way)
                finding.vmid, finding.choice = search(draft, origin.way, survey, self._approved.get(host.name))
                if finding.vmid is None:
                    finding.former_ids = frozenset(vmid for _, vmid in survey.groups if vmid)

        def work(run: GuestRun, cluster: Cluster, describe: Describe) -> Result:
            run.declaration.stages, run.declaration.specs[Recovery] = (Stage("search", None, look),), Recovery()
            run.waits_for_results = False
            try:
                outcome = run.execute(cluster)
            except Offline as error:
                raise Refusal(f"{error} {_IF_NODE_IS_LOST}") from None
            finding.as_it_is = GuestPlan({}, outcome.handle, is_left_alone=run.found is not None)
            return describe(outcome)

        result, options = self._engine.examine(given, work)
        if result.get("failed"):
            return Finding(GuestPlan(result))
        return replace(finding, as_it_is=replace(finding.as_it_is, result=result, options=options))

    def _survey(self, cluster: Cluster, way: Restore) -> Survey:
        connection = cluster.client.connection
        key = (connection.url, connection.identity, way.searched)
        if key not in self._surveys:
            self._surveys[key] = survey_for(cluster, way, None)
        return self._surveys[key]


def _given(mapping: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if not is_blank(value)}


def _require_nodes(cluster: Cluster, origin: Origin) -> None:
    """Raise a Refusal if the declaration names nodes that the cluster lacks, such as those of a former cluster."""
    if gone := [name for name in (origin.nodes.names if origin.nodes else ()) if name not in cluster.nodes()]:
        raise Refusal(
            f"node: the cluster has no node {listed(gone)}, only {listed(sorted(cluster.nodes()))}. Declare one of "
            "those, or have one chosen with -e guest_node=auto."
        )


def _with_backup_shown(planned: GuestPlan, choice: Choice) -> GuestPlan:
    """Add the backup's storage and age for the reader. A saved plan is not held to these lines, as the age changes."""
    entry, result = choice.entry, planned.result
    facts = {
        "backup.storage": entry.storage,
        "backup.age": f"{show_age(time.time() - entry.time)}, taken {show_time(entry.time)}",
        "backup.passed_over": "; ".join(f"{each.volume} {each.flaw}" for each in choice.passed_over),
    }
    lines = [{"key": key, "before": None, "after": text, "effect": "now"} for key, text in facts.items() if text]
    changes = [*result["changes"][:1], *lines, *result["changes"][1:]]
    warnings = [*choice.warnings, *result.get("warnings", ())]
    return replace(planned, result={**result, "changes": changes, "warnings": warnings})


def show_age(seconds: float) -> str:
    """Return a time span in the largest unit that it has at least two of, such as "26 hours"."""
    unit, length = next((each for each in (("day", 86400), ("hour", 3600)) if seconds >= 2 * each[1]), ("minute", 60))
    return counted(max(int(seconds // length), 0), unit)


PLAYBOOK = Playbook(
    restore,
    ("guest_serial", *APPROVAL),
    in_check_mode=Playbook(restore, ("guest_serial", *PLAN_REPORTS.settings), writes=False, files=PLAN_REPORTS),
)
