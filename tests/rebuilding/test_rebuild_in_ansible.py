"""docs/change/rebuilding.md, through Ansible."""

import yaml

from tests.docs.pages import command, example
from tests.support.guests import add_vm
from tests.support.rebuilds import contents, leftovers, old_ct, old_vm

PAGE = "docs/change/rebuilding.md"


def test_a_fleet_rolls_onto_a_new_image_and_is_exported_with_its_build(ansible, server, tmp_path):
    server.set(task_seconds=0)
    add_vm(server, 9001, "debian-13", template=True)
    old_vm(server, description="[steady.proxmox build: 2026-11]")
    old_ct(server, vmid=201)
    server.refresh_listing()
    variables = yaml.safe_load(example(PAGE, "guest_clone"))
    created = {"guest_type": "ct", "guest_clone": None, "guest_create": {"ostemplate": "local:vztmpl/debian-12.tar.gz"}}
    hosts = {"web": variables, "box": {**variables, **created, "guest_rebuild_discard": True}}
    vm, container = contents(server), contents(server, 201)

    plan = ansible.play(**command(PAGE, "proxmox.plan"), hosts=hosts, who="auditor")
    assert example(PAGE, "rebuild.keeps") in "".join(f"{line.strip()}\n" for line in plan.output.splitlines())
    assert ("2 restarts; 1 volume (4G) destroyed" in plan.output, server.writes) == (True, [])

    ansible.play(**command(PAGE, "proxmox.apply"), hosts=hosts)
    paths = [request.path for request in server.requests]
    first_is_up = paths.index("/nodes/pve1/qemu/101/status/start")
    second_begins = paths.index("/nodes/pve1/lxc/201/status/shutdown")
    assert "/nodes/pve1/qemu/101/agent/network-get-interfaces" in paths[first_is_up:second_begins]
    assert server.volume(101, "scsi0").origin == server.volume(9001, "scsi0").content
    assert (contents(server)["unused0"], contents(server)["scsi1"]) == (vm["scsi0"], vm["scsi1"])
    assert set(contents(server, 201).values()) & set(container.values()) == {container["mp0"]}
    assert ([server.guest(vmid).starts for vmid in (101, 201)], leftovers(server)) == ([2, 2], [])

    ansible.play("steady.proxmox.export", args=["-e", f"guest_export_dir={tmp_path}/exported"])
    exported = (tmp_path / "exported/host_vars/box.yml").read_text()
    assert (yaml.safe_load(exported)["guest_build"], "description" in exported) == ("2026-12", False)
