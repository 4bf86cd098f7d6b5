"""What a run leaves out to save the controller's CPU."""

import subprocess
import sys

from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.running.verdicts import result_of
from tests.support.guests import add_vm
from tests.support.saved_plans import prepare, take_turns

PLUGINS = "ansible_collections.steady.proxmox.plugins."
IMPORTS_OF_APPLY = f"""
import sys
sys.path[:] = sys.argv[1:]
import {PLUGINS}action.fleet_plan, {PLUGINS}action.fleet_report, {PLUGINS}action.fleet_turn, {PLUGINS}lookup.fleet
from {PLUGINS}plugin_utils.fleet.playbooks.playbook import load_playbook
load_playbook("apply")
print(*sys.modules)
"""


def test_apply_imports_no_other_playbook_and_only_the_plan_as_text():
    modules = subprocess.check_output([sys.executable, "-c", IMPORTS_OF_APPLY, *sys.path], text=True).split()

    def loaded(package):
        return {name.rpartition(".")[2] for name in modules if name.startswith(f"{PLUGINS}plugin_utils.{package}.")}

    assert loaded("fleet.playbooks") == {"apply", "playbook"}
    assert loaded("reports") == {"plan", "plan_text", "text"}
    assert loaded("export") == set()


def test_the_stages_are_in_guest_result_and_not_in_the_result_of_the_task(sim, run):
    add_vm(sim)
    prepared = prepare("apply", run, {"web": {"vmid": 101, "config": {"onboot": True}}}, "admin", False, {})
    result = take_turns(prepared, run, "admin")["web"]
    assert result["changed"]
    assert "work" not in result
    assert result_of(prepared.store, "web")["work"]["config"]
