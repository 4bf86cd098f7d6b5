"""Ansible's own loader keeps no bytecode of a collection."""

import subprocess
import sys
from pathlib import Path

from tests.support.ansible import environment

LOAD_AN_ACTION = """
import sys
from ansible.plugins.loader import action_loader, init_plugin_loader
init_plugin_loader()
action_loader.get("steady.proxmox.fleet_audit", class_only=True)
print(sys.modules["ansible_collections.steady.proxmox.plugins.module_utils._engine.run"].__cached__)
"""


def test_loading_a_plugin_leaves_the_bytecode_of_the_engine_for_the_next_run(tmp_path):
    output = subprocess.check_output(
        [sys.executable, "-c", LOAD_AN_ACTION],
        env=environment(tmp_path, PYTHONDONTWRITEBYTECODE=""),
        stdin=subprocess.DEVNULL,
        text=True,
    )
    assert Path(output.strip()).is_file()
