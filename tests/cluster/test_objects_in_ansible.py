"""guest_cluster through Ansible itself: the exit code, the recap, --limit, the role and the export."""

import yaml

from tests.support.guests import add_vm

POOL = {"pools": {"shop": {"comment": "{{ 'The' }} shop"}}}
ROLE = [{"hosts": "proxmox_guests", "gather_facts": False, "roles": ["steady.proxmox.guest"]}]


def test_objects_alone_count_as_a_change_and_as_a_failure(ansible, server):
    add_vm(server)
    hosts = {"web": {"guest_cluster__10": POOL}}
    assert "the role does not change the cluster's objects" in ansible.play(ROLE, hosts, ok=False).errors["web"]
    assert ansible.apply(hosts, check=True, who="auditor").changed == 1
    assert server.writes == []

    server.intercept("POST", "/pools", status=500, reason="out of order")
    assert "out of order" in ansible.apply(hosts, ok=False).errors["web"]
    assert ansible.apply(hosts).changed == 1
    assert server.pools()["shop"] == "The shop"


def test_a_host_outside_the_limit_may_not_declare_an_object_differently(ansible, server):
    add_vm(server)
    hosts = {"web": {"guest_cluster": POOL}, "db": {"guest_cluster": {"pools": {"shop": "absent"}}}}
    assert "web and db declare it differently" in ansible.apply(hosts, args=["--limit", "web"], ok=False).errors["web"]
    assert server.writes == []


def test_a_job_stays_while_a_host_outside_the_limit_names_it(ansible, server):
    add_vm(server)
    add_vm(server, 102, "db")
    server.add_backup_job("nightly", all=1)
    hosts = {
        "web": {"guest_cluster": {"backup_jobs": {"nightly": "absent"}}},
        "db": {"guest_backup_jobs__10": ["{{ 'nightly' }}"]},
    }
    assert "is still named by db" in ansible.apply(hosts, args=["--limit", "web"], ok=False).errors["web"]
    assert server.writes == []


def test_exported_objects_apply_as_they_are_and_spare_a_users_file(ansible, server, tmp_path):
    add_vm(server)
    server.add_backup_job("nightly", 101, **{"notes-template": "{{guestname}}"})
    server.add_security_group("web", {"type": "in", "action": "ACCEPT", "macro": "SSH"})
    export = {"playbook": "steady.proxmox.export", "args": ["-e", "guest_export_dir=out guest_export_overwrite=true"]}
    ansible.play(**export, who="auditor")
    file = tmp_path / "out/group_vars/proxmox_guests.yml"
    exported = yaml.load(file.read_text(), yaml.BaseLoader)["guest_cluster"]
    assert list(exported["backup_jobs"]) == ["nightly"]
    assert list(exported["firewall"]["groups"]) == ["web"]
    assert ansible.apply(tmp_path / "out").changed == 0

    file.write_text(mine := file.read_text() + "ansible_user: ops\n")
    server.add_pool("new")
    assert "has variables of yours" in " ".join(ansible.play(**export, who="auditor").output.split())
    assert file.read_text() == mine
