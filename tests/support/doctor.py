"""The playbook doctor without Ansible's executor."""

from ansible_collections.steady.proxmox.plugins.action.fleet_doctor import ActionModule
from tests.support.saved_plans import InProcess


class _Doctor(InProcess, ActionModule):
    workers = 1

    def call_for_fleet(self, module, options):
        return self._run.attempt(module, check=True, environ={}, **options)


class Advice:
    """`hosts` has the options of guest_plan by host, besides those of the `connection`."""

    def __init__(self, run, hosts, variables=None, **connection):
        declared = {name: {"api_host": "pve1", "name": name, **connection, **own} for name, own in hosts.items()}
        action = _Doctor(run, None, declared, variables or {}, check=True)
        run.sim.clear_requests()
        self.report = action.work()["ansible_stats"]["data"]["guest_doctor"]
        assert run.sim.writes == []
        self.text = "\n".join(action.said)
        self.commands = [line for line in self.text.splitlines() if line.startswith(("pveum", "#"))]
        self.problems = [line.split(None, 1)[1] for line in self.text.splitlines() if line.startswith("  problem")]
        self.lacks = {tuple(text.split(",")[0].split()[1::2]) for text in self.problems if text.startswith("Lacks")}
