"""The playbook evacuate without Ansible's executor."""

from types import SimpleNamespace

from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.playbooks.evacuate import survey
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.running.verdicts import failures
from tests.support.saved_plans import new_engine, prepare, take_turns

IN_STEP = {"ha_seconds": 0.1}  # long enough for HA to take up both partners before the first has arrived


def save_plan(run, hosts, file):
    """As the playbook plan does."""
    prepare("plan", run, hosts, "auditor", True, {"guest_from": "pve1", "guest_plan_file": file})


def evacuate(run, hosts, check=False, who=None, meanwhile=None, **variables):
    """`hosts` has the options of guest_plan by host. `meanwhile` comes between the plan and the moves."""
    who, variables = who or ("auditor" if check else "admin"), {"guest_from": "pve1", **variables}
    hosts = {name: {"name": name, **options} for name, options in hosts.items()}
    prepared = prepare("evacuate", run, hosts, who, check, variables)
    fleet, artifacts, said = prepared.scope.fleet, prepared.scope.artifacts, []
    warnings = [*(text for host in fleet.hosts for text in host.plan.result.get("warnings", ())), *fleet.warnings]
    if meanwhile:
        meanwhile()
    take_turns(prepared, run, who)
    if prepared.store.has("evacuation"):
        artifacts = survey(prepared.store, new_engine(run, who, check), said.append, warnings)
    return SimpleNamespace(
        plan=prepared.output,
        report="\n".join(said),
        batches=prepared.run.batches,
        warnings=warnings,
        failed=failures(prepared.store),
        left=[guest["vmid"] for guest in artifacts.get("guest_evacuation", {}).get("left", ())],
    )
