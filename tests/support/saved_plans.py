"""The playbooks plan and apply without Ansible's executor: their own actions, then the role's tasks."""

import copy
import json
from functools import cache

import yaml

from ansible_collections.steady.proxmox.plugins.action.fleet_plan import ActionModule as PlanAction
from ansible_collections.steady.proxmox.plugins.module_utils._engine.handle import STEP
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet_changing import ChangingAction
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet_hosts import Host
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet_planner import Fleet
from ansible_collections.steady.proxmox.plugins.plugin_utils.role_variables import module_options
from tests.support.ansible import ROOT


class InProcess:
    """In place of what a fleet's action asks of Ansible."""

    def __init__(self, run, who, hosts, variables, check):
        self._run, self._who, self._check, self.variables, self.said = run, who, check, {**variables}, []
        self.variables.setdefault("groups", {"all": list(hosts)})
        declared = [Host(name, copy.deepcopy(options)) for name, options in hosts.items()]
        self.fleet = Fleet(declared, [], self.call_for_fleet, 1)

    shows_diff = False
    check_mode = property(lambda self: self._check)

    def setting(self, name):
        return self.variables.get(name)

    play_setting = setting

    def read_selected(self, nothing_done):
        return self.fleet

    def call_for_fleet(self, module, options):
        return self._run.attempt(module, self._check, self._who, **options)

    def say(self, text):
        self.said.append(text)

    def hand_on(self, fleet, batches, rolling=False):
        return {"due": [name for batch in batches for name in batch]}


class _Plan(InProcess, PlanAction):
    pass


class _Apply(InProcess, ChangingAction):
    pass


class Playbooks:
    """`hosts` has the options of guest_plan by host."""

    def __init__(self, run, file):
        self.run, self.sim, self.file = run, run.sim, file
        self.output, self.fleet = "", None

    def plan(self, hosts, who="auditor"):
        """Returns what it has saved."""
        self.sim.clear_requests()
        self._work(_Plan(self.run, who, hosts, {"guest_plan_file": self.file}, check=True))
        assert self.sim.writes == []
        return json.loads(self.file.read_text())

    def artifacts(self, hosts, **variables):
        """What plan passes on to a workflow."""
        return self._work(_Plan(self.run, "auditor", hosts, variables, check=True))["ansible_stats"]["data"]

    def apply(self, hosts, who="admin", meanwhile=None, **variables):
        """Returns the messages of the hosts that have failed. `meanwhile` comes between the comparison and the role."""
        self.sim.clear_requests()
        action = _Apply(self.run, who, hosts, variables or {"guest_plan_file": self.file}, check=False)
        due, by_name = self._work(action)["due"], {host.name: host for host in action.fleet.hosts}
        if meanwhile:
            meanwhile()
        results = {name: self._role(by_name[name], who) for name in due}
        return {name: result["msg"] for name, result in results.items() if result.get("failed")}

    def refusal(self, hosts, **options):
        """Of the whole run, before any write."""
        try:
            failures = self.apply(hosts, **options)
        except Refusal as refusal:
            assert self.sim.writes == []
            return str(refusal)
        raise AssertionError(f"not refused; it sent {self.sim.writes}, and failed with {failures}")

    def _work(self, action):
        result = action.work()
        self.output, self.fleet = "\n".join(action.said), action.fleet
        return result

    def _role(self, host, who):
        result = host.result
        if result.get("failed"):
            return result
        options = {**host.options, **result["work"]["options"]}
        steps = {**result["work"]["steps"], "finish": not result["work"]["steps"]["destroy"]}
        file = "destroy" if steps["destroy"] else {"vm": "vm", "ct": "container"}[result["guest"]["type"]]
        for step, module in _tasks(f"{file}.yml"):
            if steps[step] and not result.get("failed"):
                which = {"vmid": None, "name": None, "guest": {**result["guest"], STEP: step}}
                result = self.run.attempt(module, who=who, **{**module_options(module, options), **which})
        return result


@cache
def _tasks(file):
    """Each step with its module, in the role's order."""
    found = []
    for task in yaml.safe_load((ROOT / "roles/guest/tasks" / file).read_text()):
        for key, value in task.items():
            if key.endswith("_tasks"):
                found += _tasks(value)
            elif key.startswith("steady.proxmox."):
                found.append((task["vars"]["guest_step"], key.rpartition(".")[2]))
    return found
