"""What a fleet costs the cluster, counted in requests."""

import json
from collections import Counter

import pytest

from tests.benchmark import fleet
from tests.benchmark.measure import is_listing
from tests.support.guests import add_ct, add_vm, edit

SHOW_CHANGES = {"name": "Show", "ansible.builtin.debug": {"msg": "{{ guest_result.changes }}"}}


def fleet_file(tmp_path, count, by_name):
    path = tmp_path / f"fleet{count}.json"
    path.write_text(json.dumps(fleet.inventory(count, by_name)))
    return path


def test_a_converged_guest_costs_two_requests_and_no_listing(ansible, server):
    add_vm(server, 101, "web", running=True, cores=2, tags="a;b")
    add_ct(server, 201, "box", running=True)
    common = {"guest_node": "pve1", "guest_clone": {"source": "tpl"}, "guest_state": "started"}
    settings = {"cores": 2, "tags": ["b", "a"], "net0": {"bridge": "vmbr0"}}
    hosts = {
        "web": {**common, "guest_vmid": 101, "guest_config": settings, "guest_disks": {"scsi0": {"size": 8}}},
        "box": {**common, "guest_vmid": 201, "guest_type": "ct", "guest_disks": {"rootfs": {"size": 4}}},
    }
    for check in (False, True):
        server.clear_requests()
        run = ansible.apply(hosts, check=check)

        assert run.changed == 0
        assert Counter(request.path.split("/")[4] for request in server.requests) == {"101": 2, "201": 2}
        assert {event["host"] for event in run.events} == {"web"}  # the tasks that run once


def test_look_ups_by_name_share_their_listings(ansible, server, tmp_path):
    listings = {}
    for count in (2, 12):
        server.reset()
        fleet.add_converged(server, count)
        assert ansible.apply(fleet_file(tmp_path, count, by_name=True)).changed == 0

        listings[count] = sum(map(is_listing, server.requests))
        assert len([request for request in server.requests if "/qemu/" in request.path]) == count
    assert listings[2] == listings[12] == 2  # the cluster's, and that of the one node with guests


def test_a_shared_listing_that_went_stale_misleads_nobody(ansible, server):
    add_vm(server, 101, "first")
    add_vm(server, 102, "second")
    add_vm(server, 103, "third")

    def swap(request):
        edit(server, 102, name="third")
        edit(server, 103, name="second")

    server.intercept("GET", "*/101/pending", before=swap)
    hosts = {"first": {}, "second": {"guest_config": {"cores": 2}}, "third": {"guest_config": {"cores": 3}}}
    ansible.play(
        [{"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}], hosts, args=["--forks", "1"]
    )

    assert (server.config(102)["cores"], server.config(103)["cores"]) == (3, 2)


def test_a_new_guest_costs_one_task(ansible, server, tmp_path):
    fleet.add_template(server)
    assert fleet.faults(server, 2) == ["0 guests instead of 2"]
    run = ansible.apply(fleet_file(tmp_path, 2, by_name=False))
    assert fleet.faults(server, 2) == []

    last = list(run.recap)[-1]
    assert [event["task"] for event in run.events if event["host"] == last] == ["Apply the guest's plan"]

    edit(server, 10001, cores=3)
    assert fleet.faults(server, 2) == ["vm001: cores is 3"]


@pytest.mark.parametrize("choice", ["--tags=untagged", "--skip-tags=tagged"])
def test_a_choice_of_tags_drops_no_step_that_has_work(ansible, server, choice):
    add_vm(server, 101, "web")
    play = {"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
    run = ansible.play([play], {"web": {"guest_config": {"cores": 2}}}, args=[choice])

    assert run.result("Set the boot order, onboot and the other settings")["changed"]
    assert server.config(101)["cores"] == 2


def test_a_tag_on_the_import_selects_all_of_its_plays(ansible, server):
    add_vm(server, 101, "web", running=True)
    plays = [
        {"import_playbook": "steady.proxmox.apply", "tags": ["guests"]},
        {"hosts": "all", "gather_facts": False, "tags": ["guests"], "tasks": [SHOW_CHANGES]},
    ]
    run = ansible.play(plays, {"web": {"guest_config": {"onboot": True}}}, args=["--tags=guests"])

    assert [change["key"] for change in run.result("Show")["msg"]] == ["onboot"]
    assert [write.path for write in server.writes] == [f"{server.path(101)}/config"]
    assert server.config(101)["onboot"] == 1
