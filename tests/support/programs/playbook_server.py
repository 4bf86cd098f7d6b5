"""Runs ansible-playbook again and again, in a fork each, as importing Ansible is most of a short run.

Each line of the input asks for a run, and is answered with its exit status. All runs have this process's configuration.
"""

import gc
import importlib
import json
import os
import signal
import sys
import tempfile

LONGEST_RUN = 600
PLAYBOOKS = ("apply", "destroy", "doctor", "drift", "evacuate", "plan", "restore")
PRELOADED = ("ansible.builtin", *(f"steady.proxmox.plugins.plugin_utils.fleet.playbooks.{name}" for name in PLAYBOOKS))


def run(arguments, environment, folder, output):
    signal.alarm(LONGEST_RUN)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 1)
    os.dup2(1, 2)
    constants.DEFAULT_LOCAL_TMP = tempfile.mkdtemp(dir=os.path.dirname(output))
    keep_packed_modules()
    sys.argv = ["ansible-playbook", *arguments]
    playbook.main()


if __name__ == "__main__":
    sys.dont_write_bytecode = False

    from ansible import cli, constants
    from ansible.cli import playbook
    from quick_playbook import keep_packed_modules

    cli.init_plugin_loader()
    cli.init_plugin_loader = lambda *_: None
    for name in PRELOADED:
        importlib.import_module(f"ansible_collections.{name}")
    gc.freeze()  # or each fork would copy all that it has inherited
    gc.set_threshold(20_000)
    for line in sys.stdin:
        if not os.fork():
            run(**json.loads(line))
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
