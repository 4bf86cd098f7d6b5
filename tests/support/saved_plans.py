"""The playbooks without Ansible's executor: the code of their planning task, of each host's turn, and of their end."""

import copy
import json
from types import SimpleNamespace

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.arguments import plain
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.execute import Context
from ansible_collections.steady.proxmox.plugins.module_utils._cluster.draft import AFTER_GUESTS, BEFORE_GUESTS
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.engine import Engine
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.inputs.hosts import Host
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.inputs.predecessors import read_after
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.inputs.settings import readable_settings
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.objects.object_turns import take_object_turns
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.planning.planner import Fleet
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.planning.scope import Scope
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.playbooks.playbook import load_playbook
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.running import verdicts
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.running.run import Store
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.running.turns import TurnTaker
from tests.support.logins import login


def new_engine(modules, who, check):
    """Without `who`, the login is in the hosts' options."""
    return Engine(Context(check, login(who) if who else {}, modules.progress.append, adapter=modules.sim.adapter()))


def prepare(playbook, modules, hosts, who, check, variables):
    """Run a playbook's planning task. `hosts` has the options of guest_plan by host."""
    modules.sim.clear_requests()
    said, settings = [], {name: plain(value) for name, value in variables.items() if value is not None}
    declared = [
        Host(name, plain(copy.deepcopy({**modules.defaults, **options})), settings=settings)
        for name, options in hosts.items()
    ]
    for host in declared:
        host.post_tasks = tuple(settings.get("guest_post_tasks", ()))
    inventory = variables.get("groups", {}).get("all", list(hosts))
    fleet = Fleet(declared, [], new_engine(modules, who, check))
    files = readable_settings(load_playbook(playbook).files.settings, settings, lambda value: value)
    scope = Scope(fleet, files, Store.create(), check, said.append, inventory, awx_job=variables.get("awx_job_id"))
    scope.groups = variables.get("groups", {})
    for host in declared:
        host.after, host.cluster = read_after(host.options.pop("after", None)), host.options.pop("cluster", {})
    given = {name: value for name, value in settings.items() if name.startswith("guest_")}
    run = load_playbook(playbook).prepare(scope, lambda: dict.fromkeys(hosts, given))
    scope.store.write("run", run)
    assert modules.sim.writes == []
    return SimpleNamespace(run=run, scope=scope, store=scope.store, output="\n".join(said))


def take_turns(prepared, modules, who):
    """Give each host its turn, one after another. Return the results by host."""
    hosts = [*(host for batch in prepared.run.batches for host in batch), *prepared.run.pruned]
    take_object_turns(prepared.store, new_engine(modules, who, check=False), BEFORE_GUESTS)
    results = {host: TurnTaker(prepared.store, host).change(new_engine(modules, who, check=False)) for host in hosts}
    take_object_turns(prepared.store, new_engine(modules, who, check=False), AFTER_GUESTS)
    return results


class Playbooks:
    """`hosts` has the options of guest_plan by host."""

    def __init__(self, run, file):
        self.run, self.sim, self.file = run, run.sim, file
        self.output, self.fleet, self.complaints = "", None, {}

    def plan(self, hosts, who="auditor", **variables):
        """Return what it has saved."""
        self._prepare("plan", hosts, who, True, {"guest_plan_file": self.file, **variables})
        return json.loads(self.file.read_text())

    def artifacts(self, hosts, **variables):
        """Return what plan passes on to a workflow."""
        return self._prepare("plan", hosts, "auditor", True, variables).scope.artifacts

    def drift(self, hosts, who="auditor", **variables):
        """Return the report."""
        return self._prepare("drift", hosts, who, True, variables).scope.artifacts["guest_drift"]

    def apply(self, hosts, who="admin", meanwhile=None, playbook="apply", **variables):
        """Return the messages of the hosts that have failed. `meanwhile` comes between the plan and the turns."""
        prepared = self._prepare(playbook, hosts, who, False, variables or {"guest_plan_file": self.file})
        if meanwhile:
            meanwhile()
        self.results, self.batches = take_turns(prepared, self.run, who), prepared.run.batches
        self.is_refused = prepared.run.ends_on_failure
        self.summary = verdicts.summary(prepared.store)
        return verdicts.failures(prepared.store)

    def refusal(self, hosts, **options):
        """Return why the whole run is refused, before any write."""
        failures = self.apply(hosts, **options)
        assert self.is_refused, f"not refused; it sent {self.sim.writes}, and failed with {failures}"
        assert self.sim.writes == []
        return "\n".join(text for text in failures.values() if "So the whole run was refused" not in text)

    def _prepare(self, playbook, hosts, who, check, variables):
        prepared = prepare(playbook, self.run, hosts, who, check, variables)
        self.output, self.fleet, self.complaints = prepared.output, prepared.scope.fleet, prepared.run.complaints
        return prepared
