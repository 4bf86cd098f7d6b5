"""What only a look at the whole inventory can tell."""

import pytest

from tests.docs.pages import command
from tests.support.guests import add_vm, edit

SSH = {"type": "in", "action": "ACCEPT", "macro": "SSH"}
WEB = {"type": "in", "action": "ACCEPT", "macro": "HTTPS"}
BASE = {
    "guest_vmid": 900,
    "guest_node": "pve1",
    "guest_create": {},
    "guest_state": "template",
    "guest_config": {"cores": 2, "net0": {"bridge": "vmbr0"}},
    "guest_disks": {"scsi0": {"size": 4, "storage": "local-lvm"}},
    "guest_firewall": {"enable": True, "rules": [SSH]},
}


@pytest.mark.parametrize(
    ("playbook", "args", "env"),
    [
        ("apply", [], {"ANSIBLE_STRATEGY": "free"}),
        ("apply", ["-e", "guest_serial=1", "-e", "guest_wait_for_ip=false"], {}),
        ("apply", ["--limit", "old"], {}),
        ("destroy", ["-e", "guest_hosts=old"], {}),
    ],
    ids=["free", "serial", "limit", "destroy"],
)
def test_two_hosts_for_one_guest_write_nothing(ansible, server, playbook, args, env):
    add_vm(server)
    other_address = server.url.replace("127.0.0.1", "localhost")
    hosts = {
        "old": {"guest_name": "web", "guest_state": "absent"},
        "web": {"guest_vmid": 101, "guest_config": {"cores": 4}, "guest_api_host": other_address},
    }
    run = ansible.play(f"steady.proxmox.{playbook}", hosts, args=args, env=env, ok=False)
    assert "old and web name the same guest" in run.errors["old"]
    assert (server.writes, server.guest(101).name) == ([], "web")


def test_a_template_and_its_clones_are_planned_and_made_in_one_run(ansible, server, tmp_path):
    server.set_firewall(None, enable=1)
    clone = {"guest_clone": {"source": "base"}, "guest_config": {"cores": 4}, "guest_disks": {"scsi0": {"size": 8}}}
    hosts = {"a1": {**clone, "guest_firewall": {"rules": [SSH, WEB]}}, "a2": clone, "base": BASE}
    plan = ansible.play(**command("docs/change/plans.md", "proxmox.plan"), hosts=hosts, who="auditor")
    assert (tmp_path / "plan.json").exists()
    assert "Plan: 3 to create, 0 to change, 0 to destroy, 0 as declared, 0 refused." in plan.output
    assert "linked clone of vm base (new)" in plan.output
    ansible.apply({name: hosts[name] for name in ("a1", "base")}, who="auditor", check=True)
    assert server.writes == []

    ansible.play(**command("docs/change/plans.md", "proxmox.apply"), hosts=hosts)
    made = {guest.name: guest for guest in server.guests().values()}
    for name, rules in (("a1", 2), ("a2", 1)):
        assert (server.config(made[name].vmid)["cores"], "size=8G" in server.config(made[name].vmid)["scsi0"]) == (
            4,
            True,
        )
        assert len(server.firewall(made[name].vmid)["rules"]) == rules


def test_every_host_has_its_result_and_a_shared_address_is_warned_of(ansible, server):
    for vmid in (101, 102):
        add_vm(server, vmid, f"web{vmid}", ipconfig0="ip=192.0.2.7/24", tags="theirs")
    declared = {"guest_config__all": {"ipconfig0": {"ip": "192.0.2.7/24"}}}
    hosts = {"web101": declared, "web102": {**declared, "guest_config": {"tags": {"ours": True}}}}
    show = {
        "name": "Show",
        "ansible.builtin.debug": {"msg": "{{ guest_result.guest.vmid }} {{ guest_result.changed }}"},
    }
    plays = [{"import_playbook": "steady.proxmox.apply"}, {"hosts": "all", "gather_facts": False, "tasks": [show]}]
    run = ansible.play(plays, hosts)
    assert [run.result("Show", host)["msg"] for host in hosts] == ["101 False", "102 True"]
    assert "web101, web102 have the same" in " ".join(run.output.split())
    assert [server.config(vmid)["tags"] for vmid in (101, 102)] == ["theirs", "ours;theirs"]
    assert [run.recap[host]["changed"] > 0 for host in hosts] == [False, True]


def test_without_a_diff_the_steps_come_at_once_and_nothing_goes_unsaid(ansible, server):
    add_vm(server, 9000, "tpl", template=True)
    add_vm(server)
    clone = {"guest_clone": {"source": "tpl"}, "guest_config": {"ipconfig0": {"ip": "dhcp"}}}
    hosts = {"new": {**clone, "guest_vmid": 120}, "web": {}}
    message = "{{ guest_result.guest.vmid }} {{ guest_result.changed }} {{ guest_result.changes | length > 0 }}"
    show = {"hosts": "all", "gather_facts": False, "tasks": [{"name": "Show", "debug": {"msg": message}}]}
    apply = {"import_playbook": "steady.proxmox.apply"}
    from_afar = {"name": "From afar", "debug": {"msg": "{{ hostvars.new.guest_result.changed }}"}}

    run = ansible.play([apply, show, {**show, "hosts": "localhost", "tasks": [from_afar]}], hosts, diff=False)
    assert run.result("From afar")["msg"] is True
    assert server.config(120)["ipconfig0"] == "ip=dhcp"
    assert [run.result("Show", host)["msg"] for host in hosts] == ["120 True True", "101 False False"]
    assert "which has no cloud-init drive" in " ".join(run.output.split())
    assert [task for task in ("Plan the guest", "what was done", "earlier play") if task in run.output] == []

    edit(server, 120, ipconfig0="ip=192.0.2.7/24")
    hosts["web"] = {"guest_config": {"cores": "two"}}
    assert list(ansible.apply(hosts, diff=False, ok=False).errors) == ["web"]
    assert server.config(120)["ipconfig0"] == "ip=dhcp"


def test_a_later_playbook_replaces_the_result_of_an_earlier_one(ansible, server):
    add_vm(server)
    show = {"name": "Show", "debug": {"msg": "{{ guest_result.changes | map(attribute='after') | join }}"}}
    plays = [
        {"import_playbook": "steady.proxmox.plan", "vars": {"guest_config": {"cores": 2}}},
        {"import_playbook": "steady.proxmox.apply", "vars": {"guest_disks": {"scsi0": {"size": 9}}}},
        {"hosts": "all", "gather_facts": False, "tasks": [show]},
        {"import_playbook": "steady.proxmox.apply"},
        {"hosts": "all", "gather_facts": False, "tasks": [show]},
    ]
    run = ansible.play(plays, {"web": {}}, diff=False)
    assert [event["result"]["msg"] for event in run.events if event["task"] == "Show"] == ["9G", ""]
    assert ([write.path[-6:] for write in server.writes], server.volume(101, "scsi0").size) == (["resize"], 9 * 2**30)


def test_strict_drift_sees_what_was_added_by_hand(ansible, server):
    for vmid, name in ((101, "web"), (102, "plain")):
        add_vm(server, vmid, name)
    edit(server, 101, net1="virtio,bridge=vmbr1", scsi1="local-lvm:1", cpulimit=2, description="Ask Ops")
    edit(server, 101, boot="order=net0;scsi0")
    server.set_firewall(101, rules=[SSH])
    server.add_backup_job("nightly", 102)
    declared = {
        "guest_config": {"ostype": "l26", "scsihw": "virtio-scsi-single", "net0": {"bridge": "vmbr0"}},
        "guest_disks": {"scsi0": {"size": 8}},
    }
    hosts = {"web": {**declared, "guest_node": "pve2"}, "plain": declared}
    strict = ["-e", "guest_drift_strict=true", "-e", "guest_drift_ignore=description"]
    run = ansible.play("steady.proxmox.drift", hosts, who="auditor", args=strict, ok=False)
    report = run.stats["guest_drift"]
    assert [report["guests"][host]["status"] for host in hosts] == ["drifted", "in_sync"]
    keys = str(report["guests"]["web"])
    assert [word in keys for word in ("net1", "scsi1", "cpulimit", "boot", "node", "firewall.rules")] == [True] * 6
    assert "description" not in keys
    assert report["not_backed_up"] == ["web (101)"]
    assert server.writes == []


def test_hosts_that_disagree_about_approval_refuse_the_run(ansible, server):
    add_vm(server, 101, "dev")
    add_vm(server, 102, "prod")
    hosts = {"dev": {}, "prod": {"guest_approved_only": True, "guest_config": {"cores": 3}}}
    assert "guest_approved_only differs between hosts" in ansible.apply(hosts, ok=False).output
    assert server.writes == []


def test_a_guest_without_a_host_is_destroyed_by_id_and_name_together(ansible, server):
    add_vm(server)
    add_vm(server, 120, "files1")
    ansible.play("steady.proxmox.destroy", {"web": {}}, args=["-e", "guest_vmid=101 guest_name=files1"], ok=False)
    assert server.writes == []
    ansible.play(**command("docs/change/destroying.md", "guest_vmid"), hosts={"web": {}})
    assert (list(server.guests()), server.volumes(120)) == ([101], [])

    again = ansible.play(**command("docs/change/destroying.md", "guest_vmid"), hosts={"web": {}})
    assert ("for files1 with the vmid 120: there is no" in again.output, "web" in again.recap) == (True, False)
    named = ansible.play("steady.proxmox.destroy", {"web": {}}, args=["-e", "guest_vmid=101 guest_name=web"], ok=False)
    assert ("give only -e guest_hosts=web." in named.output, list(server.guests())) == (True, [101])


def test_an_approved_destroy(ansible, server):
    add_vm(server, 101, "web1")
    add_vm(server, 102, "db")
    hosts = {"web1": {"guest_safeguard": True}, "db": {}}
    ansible.play(**command("docs/change/destroying.md", "proxmox.plan"), hosts=hosts, who="auditor")
    assert server.writes == []
    ansible.play(**command("docs/change/destroying.md", "web1 -e guest_plan_file"), hosts=hosts)
    assert list(server.guests()) == [102]


def test_a_blank_extra_var_hides_nothing(ansible, server):
    add_vm(server, scsi1="local-lvm:1")
    disks = {"scsi0": {"size": 8}, "scsi1": {"size": 2}}
    hosts = {"front": {"guest_vmid": 101, "guest_name": "web", "guest_disks": disks, "guest_exclusive": True}}
    ansible.apply(hosts, args=["-e", "guest_vmid= guest_name= guest_disks="])
    config = server.config(101)
    assert (len(server.guests()), config["name"], "size=2G" in config["scsi1"]) == (1, "web", True)


def test_a_variable_that_nothing_reads_is_refused(ansible, server):
    add_vm(server, scsi1="local-lvm:1")
    hosts = {"web": {"guest_disk": {"scsi1": {"size": 1}}, "guest_cores": 4, "guest_config": {"memroy": 1}}}
    run = ansible.apply(hosts, ok=False)
    for reason in ("Did you mean guest_disks?", "Write it as cores in guest_config", "guest_config.memroy: is not"):
        assert reason in run.errors["web"]
        assert run.output.count(reason) == 1
    assert server.writes == []


def test_an_image_that_many_guests_need_is_downloaded_once(ansible, server):
    url = "https://images.example.com/new.qcow2"
    server.add_download(url, b"data", size=2**30)
    disks = {"scsi0": {"import_from": "local:import/new.qcow2", "url": url, "checksum": "none", "storage": "shared"}}
    hosts = {f"new{n}": {"guest_create": {}, "guest_node": "pve1", "guest_disks": disks} for n in range(4)}
    ansible.apply(hosts)
    assert sum("download-url" in str(request) for request in server.writes) == 1
    assert ["scsi0" in server.config(vmid) for vmid in server.guests()] == [True] * 4
