"""Whether a run sees every host of its inventory. Only then is a guest without a host undeclared."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils._model.errors import some
from ..ansible_internals import Action, Variables
from ..export.inventory_files import GROUP
from .hosts import Host, read_identity

_SOURCE = "guest_inventory_source"
_USUAL_SOURCE = "inventory/hosts.yml"
_NAMING = ("guest_name", "guest_vmid")


@dataclass(frozen=True)
class Coverage:
    outsiders: list[Host] = field(default_factory=list)  # the inventory's hosts that the playbook is not for
    damage: str = ""  # what Ansible has skipped of the inventory, with no more than a warning
    gap: str = ""  # why the run may have been given only a part of the inventory


def read_coverage(action: Action, variables: Variables, known: set[str]) -> Coverage:
    """Return what the run knows of the inventory beyond the `known` hosts. This reads each other host's variables."""
    of_the_run = action.play_variables
    with action.without_variables_of_the_run(_NAMING):
        outside = (name for name in action.declared_hosts if name not in known)
        outsiders = [read_identity(action, action.variables_of(name, variables)) for name in outside]
    if naming := [name for name in _NAMING if name in of_the_run]:
        gap = f"this run sets {some(naming)} in place of the inventory's"
    else:
        gap = _gap_in_job(action, variables) if "awx_job_id" in of_the_run else ""
    return Coverage(outsiders, next(iter(action.inventory_warnings), ""), gap)


def _gap_in_job(action: Action, variables: Variables) -> str:
    """Compare an AWX job's hosts with the repository's. AWX tells a job neither of slices nor of disabled hosts."""
    source = str(action.given([_SOURCE], variables).get(_SOURCE) or _USUAL_SOURCE).strip()
    if not Path(source).exists():
        return (
            f"an AWX job may be given only a slice of the hosts, and the project has no {source} to tell. "
            f"Set {_SOURCE} to the path of the inventory in the repository"
        )
    differing = set(action.hosts_of_source(source, GROUP)) ^ set(variables["groups"].get(GROUP, ()))
    if not differing:
        return ""
    return (
        f"this job and {source} differ in the hosts {some(sorted(differing))}, as in a job's slice. "
        "Run it unsliced, with the inventory synced and every host enabled"
    )
