"""The example in docs/change/node-maintenance.md, and what only a real run shows of the playbook evacuate."""

import shlex

import yaml

from tests.docs.pages import blocks
from tests.pvesim import Simulator
from tests.support.guests import add_ct, add_vm
from tests.support.ha import places

PAGE = "docs/change/node-maintenance.md"


def test_a_node_is_emptied_and_filled_again(ansible, server):
    server.add_node("pve3")
    add_vm(server, 101, "web1", running=True, memory=8192)
    add_vm(server, 102, "db1", running=True)
    add_ct(server, 201, "dns1", running=True)
    add_ct(server, 202, "mail1", running=True)
    add_vm(server, 300, "scratch")
    hosts, before = {**yaml.safe_load(blocks(PAGE, "yaml")[0]), "mail1": {"guest_type": "ct"}}, places(server)
    plan, move, home = ([words[1], words[4:]] for words in map(shlex.split, blocks(PAGE, "sh")[0].splitlines()))
    (report,) = blocks(PAGE, "text")
    server.clear_requests()

    planned = ansible.play(plan[0], hosts, args=plan[1], who="auditor", ok=False)
    assert (server.writes, report.replace("Still", "Will stay") in planned.output) == ([], True)
    moved = ansible.play(move[0], hosts, args=move[1], ok=False)
    assert moved.diff == planned.diff
    assert report in moved.output
    assert moved.changed == 3
    assert {host for host, counts in moved.recap.items() if counts["failures"]} == {"mail1"}
    assert places(server) == {**before, 101: ("pve2", True), 102: ("pve3", True), 201: ("pve3", True)}

    ansible.play(home[0], hosts, args=home[1])
    assert places(server) == {**before, 101: ("pve2", True)}


def test_one_of_two_clusters_is_emptied_and_a_failed_batch_still_gets_its_report(ansible, server):
    with Simulator() as other:
        other.add_node("east1")
        for vmid, name in ((101, "a"), (102, "b")):
            add_vm(other, vmid, name, node="east1")
        add_vm(server, 101, "a")
        other.fail_task("qmigrate", "migration aborted")
        there = {"guest_api_host": other.url, "guest_ca_path": str(other.ca_path)}
        hosts = {"here": {"guest_name": "a"}, "a": there, "b": there}
        server.clear_requests()

        run = ansible.play("steady.proxmox.evacuate", hosts, args=["-e", "guest_from=pve1"], ok=False)
        assert "several clusters have a node pve1" in run.output
        run = ansible.play("steady.proxmox.evacuate", hosts, args=["-e", "guest_from=east1 guest_serial=1"], ok=False)
        assert "Still on east1 (2)" in run.output
        assert ("migration aborted" in run.errors["a"], "not tried, as a failed" in run.errors["b"]) == (True, True)
        assert (server.writes, {guest.node for guest in other.guests().values()}) == ([], {"east1"})
