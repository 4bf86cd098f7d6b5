"""The role without Ansible's executor: the code of its tasks, in the order and under the conditions of its files."""

import yaml

from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.inputs.hosts import Host
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.planning.planner import Fleet
from ansible_collections.steady.proxmox.plugins.plugin_utils.role import tasks
from tests.support.ansible import ROOT
from tests.support.saved_plans import new_engine


def play_role(run, options, before=lambda step: None):
    """Return guest_result, and the writes by step. `before` is called before each step that is not skipped."""

    def run_module(module, given):
        return run.attempt(module, **given)

    options = dict(options)
    fleet = Fleet(
        [Host("host", options, cluster=options.pop("cluster", {}))], [], new_engine(run, run.who, check=False)
    )
    variables, writes = {"guest_result": tasks.plan(fleet, run_module, None, None)}, {}
    if not variables["guest_result"]["changed"]:
        return variables["guest_result"], writes
    due = variables["guest_result"]["work"]["steps"]
    file = "destroy" if due["destroy"] else "container" if options.get("type") == "ct" else "vm"
    for task in yaml.safe_load((ROOT / f"roles/guest/tasks/{file}.yml").read_text())[0]["block"]:
        step = task["vars"]["guest_step"]
        if "when" not in task or due[step]:
            before(step)
            run.sim.clear_requests()
            result = variables[task["register"]] = tasks.run_stage(step, variables, options, run_module)
            writes[step] = [write.path.rpartition("/")[2] for write in run.sim.writes]
            if result.get("failed"):
                break
    return tasks.role_result(variables), writes
