"""The playbook doctor without Ansible's executor."""

from tests.support.saved_plans import prepare


class Advice:
    """`hosts` has the options of guest_plan by host, besides those of the `connection`."""

    def __init__(self, run, hosts, variables=None, **connection):
        declared = {name: {"api_host": "pve1", "name": name, **connection, **own} for name, own in hosts.items()}
        prepared = prepare("doctor", run, declared, None, True, variables or {})
        self.report, self.text = prepared.scope.artifacts["guest_doctor"], prepared.output
        self.commands = [line for line in self.text.splitlines() if line.startswith(("pveum", "#"))]
        self.problems = [line.split(None, 1)[1] for line in self.text.splitlines() if line.startswith("  problem")]
        self.lacks = {tuple(text.split(",")[0].split()[1::2]) for text in self.problems if text.startswith("Lacks")}
