"""The playbook evacuate without Ansible's executor: its three actions, in the order of its plays."""

from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import patch

from ansible_collections.steady.proxmox.plugins.action import evacuee, fleet_evacuate, fleet_evacuated, fleet_plan
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet_action import FleetAction
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet_store import stored_order, stored_result
from tests.support.saved_plans import InProcess

IN_STEP = {"ha_seconds": 0.1}  # long enough for HA to take up both partners before the first has arrived


class _Plan(InProcess, fleet_evacuate.ActionModule):
    hand_on = FleetAction.hand_on


class _Saving(InProcess, fleet_plan.ActionModule):
    pass


class _Report(InProcess, fleet_evacuated.ActionModule):
    hand_on = FleetAction.hand_on


class _Move(InProcess, evacuee.ActionModule):
    def declared(self, variables):
        return nullcontext(variables)

    def without_blank_extra_vars(self, variables):
        return variables

    def _call(self, given, variables):
        return self.call_for_fleet(self.module, given)


def save_plan(run, hosts, file):
    """As the playbook plan does."""
    _Saving(run, "auditor", hosts, {"guest_from": "pve1", "guest_plan_file": file}, check=True).work()


def evacuate(run, hosts, check=False, who=None, meanwhile=None, **variables):
    """`hosts` has the options of guest_plan by host. `meanwhile` comes between the plan and the moves."""
    who, variables = who or ("auditor" if check else "admin"), {"guest_from": "pve1", **variables}
    hosts = {name: {"name": name, **options} for name, options in hosts.items()}
    run.sim.clear_requests()
    plan = _Plan(run, who, hosts, variables, check)
    for host in plan.fleet.hosts:
        host.settings = {**variables}
    variables["guest_fleet"], batches = plan.work(), stored_order()["batches"]
    assert run.sim.writes == []
    if meanwhile:
        meanwhile()
    by_name = {host.name: host for host in plan.fleet.hosts}
    with patch.object(evacuee, "read_host", lambda _, name, *rest: by_name[name]):
        for name in (name for batch in batches for name in batch):
            _Move(run, who, hosts, variables, check).act({**variables, "inventory_hostname": name})
    report = _Report(run, who, hosts, variables, check)
    end = report.work()
    failing = {name: stored_result(end["plans"], name) for batch in stored_order()["batches"] for name in batch}
    return SimpleNamespace(
        plan="\n".join(plan.said),
        report="\n".join(report.said),
        batches=batches,
        warnings=[*(text for host in plan.fleet.hosts for text in host.result.get("warnings", ())), *end["warnings"]],
        failed={name: " ".join(each.get("complaints") or [each["msg"]]) for name, each in failing.items()},
        left=[guest["vmid"] for guest in end["ansible_stats"]["data"]["guest_evacuation"]["left"]],
    )
