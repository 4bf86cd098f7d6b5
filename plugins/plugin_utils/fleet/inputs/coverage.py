"""Finds out whether a run sees every host of its inventory. Only then is a guest without a host undeclared."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ansible.errors import AnsibleError

from ....module_utils._model.errors import some
from ...ansible_internals import Action, Variables
from .hosts import Host, read_identity

PRUNE = "guest_prune"

_SOURCE = "guest_inventory_source"
_USUAL_SOURCE = "inventory/hosts.yml"
_HELD_BY_AWX = "awx"
_LAUNCH_VARIABLES = ("awx_job_launch_type", "awx_workflow_job_name", "awx_job_template_name")
_NAMING = ("guest_name", "guest_vmid")


@dataclass(frozen=True)
class Coverage:
    """What a run knows of the inventory beyond its playbook's hosts."""

    outsiders: list[Host] = field(default_factory=list)  # the inventory's hosts that the playbook is not for
    damage: str = ""  # what Ansible has skipped of the inventory, with no more than a warning
    gap: str = ""  # why the run may have been given only a part of the inventory


def read_coverage(action: Action, variables: Variables, known: set[str]) -> Coverage:
    """Return what the run knows of the inventory beyond the `known` hosts. This reads each other host's variables."""
    run_variables = action.play_variables
    with action.without_variables_of_the_run(_NAMING):
        outside = (name for name in action.declared_hosts if name not in known)
        outsiders = [read_identity(action, action.variables_of(name, variables)) for name in outside]
    if naming := [name for name in _NAMING if name in run_variables]:
        gap = f"this run sets {some(naming)} in place of the inventory's"
    else:
        gap = _gap_in_awx_job(action, variables, known) if "awx_job_id" in run_variables else ""
    return Coverage(outsiders, next(iter(action.inventory_warnings), ""), gap)


def _gap_in_awx_job(action: Action, variables: Variables, known: set[str]) -> str:
    """Return why an AWX job may lack some hosts, or empty text if it has them all.

    AWX tells a job neither of slices nor of disabled hosts, so its hosts are compared with the repository's.
    """
    source = str(action.given([_SOURCE], variables).get(_SOURCE) or _USUAL_SOURCE).strip()
    if source.lower() == _HELD_BY_AWX:
        is_whole = is_unsliced(action.given(_LAUNCH_VARIABLES, variables))
        return "" if is_whole else "this job may be a slice. Launch a template without slices, and do not relaunch it"
    if not Path(source).exists():
        return (
            f"an AWX job may be given only a slice of the hosts, and the project has no {source} to tell. Set "
            f"{_SOURCE} to the path of the inventory in the repository, or to {_HELD_BY_AWX} if only AWX has it"
        )
    in_source = set(action.hosts_of_source(source))
    differing = in_source.difference(variables["groups"]["all"]) | (known - in_source)
    if not differing:
        return ""
    return (
        f"this job and {source} differ in the hosts {some(sorted(differing))}, as in a job's slice. "
        "Run it unsliced, with the inventory synced and every host enabled"
    )


def is_unsliced(launch: Variables) -> bool:
    """Return whether the variables that AWX has given a job prove that it is no slice.

    AWX runs slices in a workflow that has their template's name. A relaunched slice looks like any relaunched job.
    """
    launch_type, workflow, template = map(launch.get, _LAUNCH_VARIABLES)
    if launch_type == "workflow":
        return bool(workflow and template) and workflow != template
    return launch_type in ("manual", "scheduled", "webhook")


def read_empty_groups(action: Action, groups: Mapping[str, Collection[str]]) -> list[Host]:
    """Return a stand-in host for each group that has guest_owner and no hosts, with that owner and its guest_prune."""
    found = []
    for name in (name for name, members in groups.items() if not members):
        with suppress(AnsibleError):  # Ansible itself never reads an empty group's variables, so they may be broken
            variables = action.variables_of_group(name)
            if "guest_owner" in variables:
                given = action.given(("guest_owner", PRUNE), variables)
                found.append(Host(name, {"owner": given["guest_owner"]}, settings=given))
    return found
