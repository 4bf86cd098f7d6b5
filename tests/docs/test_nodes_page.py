"""The examples in docs/create/nodes.md."""

from collections import Counter

import yaml

from tests.docs.pages import declared, example
from tests.support.guests import add_vm
from tests.support.outcomes import converges
from tools.lab import add_templates

ANYWHERE = yaml.safe_load(example("docs/create/nodes.md", "auto"))


def nodes_of(server):
    return {guest.name: guest.node for guest in server.guests().values() if not guest.is_template}


def test_new_guests_spread_and_keep_to_a_saved_plan(ansible, server, tmp_path):
    add_templates(server)
    hosts = {"a": ANYWHERE, "b": ANYWHERE, "c": {**ANYWHERE, "guest_node": "pve1"}}
    saved = ["-e", f"guest_plan_file={tmp_path}/plan.json"]
    ansible.play("steady.proxmox.plan", hosts, who="auditor", args=saved)
    add_vm(server, 500, "late", node="pve2", memory=32768)
    ansible.apply(hosts, args=saved)
    assert nodes_of(server) == {"a": "pve2", "b": "pve1", "c": "pve1", "late": "pve2"}


def test_the_role_alone_spreads_too(ansible, server):
    add_templates(server)
    play = [{"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}]
    run = ansible.play(play, dict.fromkeys("abcd", ANYWHERE), check=True)
    assert Counter(line for line in run.diff if line.startswith("+node")) == {"+node: pve1": 2, "+node: pve2": 2}


def test_a_migration_goes_straight_to_the_other_storage(sim, run):
    for number in "12":
        sim.add_storage(f"fast{number}", "lvmthin", ["images"], nodes=[f"pve{number}"])
    add_vm(sim, scsi0="fast1:8", running=True)
    options = declared("docs/create/nodes.md", "guest_migrate")
    assert [call for call, _ in converges(run, "guest", vmid=101, **options)["sent"]] == ["migrate"]
    assert sim.volume(101, "scsi0").volid == "fast2:vm-101-disk-0"
