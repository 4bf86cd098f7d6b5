import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.ansible import PYTHON
from tests.support.guests import add_ct, add_vm, edit

FILES = Path(__file__).with_name("1.0.0")
GIB = 2**30
DEBIAN = {"memory": 2048, "agent": 1, "ide2": "local-lvm:cloudinit", "boot": "order=net0;scsi0"}


def load(name):
    return yaml.safe_load((FILES / f"{name}.yml").read_text())


def as_options(name):
    return {key.removeprefix("guest_"): value for key, value in load(name).items()}


def type_in(ansible, words, **options):
    """Run the manual's command that ends in these words, in the test's folder."""
    (line,) = (line for line in (FILES / "commands.txt").read_text().splitlines() if line.endswith(words))
    _, playbook, *args = shlex.split(line)
    return ansible.play(playbook, args=args, diff=False, **options)


def declare(ansible, hosts):
    (ansible.folder / "inventory").mkdir(exist_ok=True)
    (ansible.folder / "inventory/hosts.yml").write_text(yaml.safe_dump({"proxmox_guests": {"hosts": hosts}}))


def prepare(sim):
    sim.set(task_seconds=0, ha_seconds=0.01, time_scale=0.001)
    add_vm(sim, 9000, "debian-12", template=True, **DEBIAN)
    add_ct(sim, 9100, "debian-12-ct", template=True)
    sim.set_firewall(None, enable=1)
    return sim


@pytest.fixture
def lab(server):
    return prepare(server)


@pytest.fixture
def settle(sim, run):
    """Apply an example with the module guest, see that a second run has nothing to do, and return the config."""
    prepare(sim)

    def settle(example, vmid=100, **more):
        options = {"name": "web", "vmid": vmid, **as_options(example), **more}
        assert run("guest", **options)["changed"]
        sim.settle()
        assert not run("guest", **options)["changed"]
        return sim.config(vmid)

    return settle


def test_new_guests_are_planned_made_and_then_in_sync(ansible, lab):
    user_data = load("user_data")
    user_data["guest_config"]["ipconfig0"]["ip"] = "192.0.2.21/24"
    hosts = {
        "files1": load("declaration"),
        "readme": {**load("readme"), "guest_vmid": 121},
        "app": {**user_data, "vault_app_token": "not-for-the-log", "guest_vmid": 122},
        "dns": {**load("cloned_container"), "guest_vmid": 123},
        "web1": {**load("shared_by_group"), **load("shared_by_host"), "guest_vmid": 124},
    }
    declare(ansible, hosts)
    lab.clear_requests()
    plan = type_in(ansible, "plan -i inventory -e guest_plan_file=plan.json", who="auditor")
    assert (lab.writes, "not-for-the-log" in plan.output) == ([], False)

    type_in(ansible, "apply -i inventory -e guest_plan_file=plan.json")
    booted = lab.guest(120).started_with
    assert (booted["boot"], booted["tags"], booted["memory"]) == ("order=scsi0;net0", "infra;storage", "16384")
    assert (lab.guest(121).started_with["boot"], lab.volume(121, "scsi0").size) == ("order=scsi0", 32 * GIB)
    assert (lab.guest(122).running, lab.config(122)["ciuser"]) == (True, "ops")
    assert (lab.volume(123, "mp0").size, lab.config(123)["features"]) == (20 * GIB, "nesting=1")
    assert (lab.config(124)["onboot"], "tag=20" in lab.config(124)["net0"]) == (1, True)

    lab.clear_requests()
    type_in(ansible, "doctor -i inventory")
    assert type_in(ansible, "drift.html").stats["guest_drift"]["counts"]["in_sync"] == 5
    assert ("files1" in (ansible.folder / "drift.html").read_text(), lab.writes) == (True, [])


def test_the_tutorial(ansible, lab):
    (ansible.folder / "inventory").mkdir()
    (ansible.folder / "ansible.cfg").write_text(
        "[defaults]\ninventory = inventory\nstdout_callback = steady.proxmox.concise\n"
    )
    shutil.copy(FILES / "tutorial.yml", ansible.folder / "inventory/hosts.yml")
    type_in(ansible, "proxmox.apply")
    assert (lab.volume(100, "scsi0").size, lab.guest(100).running) == (20 * GIB, True)

    shutil.copy(FILES / "tutorial_changed.yml", ansible.folder / "inventory/hosts.yml")
    type_in(ansible, "proxmox.plan -e guest_plan_file=plan.json", who="auditor")
    type_in(ansible, "proxmox.apply -e guest_plan_file=plan.json")
    assert (lab.volume(100, "scsi0").size, lab.guest(100).started_with["cores"]) == (40 * GIB, 4)


def test_the_example_inventory_is_provisioned_and_reached(ansible, lab):
    lab.add_backup_job("nightly", 300)
    local = ["-e", f"ansible_connection=local ansible_python_interpreter={PYTHON}"]
    run = ansible.play(FILES / "examples/provision_and_configure.yml", FILES / "examples/inventory", args=local)
    assert "Reached dns1 at 192.0.2.53" in run.output
    assert [lab.guest(vmid).running for vmid in (120, 130, 153)] == [True] * 3
    assert set(lab.backup_jobs()["nightly"]["vmid"].split(",")) == {"120", "130", "153", "300"}
    assert (len(lab.firewall(120)["rules"]), lab.ha(153)["state"]) == (2, "started")


def test_a_play_of_the_users_reads_guest_result_after_a_rolling_restart(ansible, lab):
    add_vm(lab, 101, "web1", running=True, agent=1)
    add_vm(lab, 102, "web2", running=True, agent=1, cores=4)
    declare(ansible, {name: {"guest_config": {"cores": 4}} for name in ("web1", "web2")})
    type_in(ansible, "guest_restart=if_pending -e guest_serial=1")
    assert [(lab.guest(vmid).starts, lab.guest(vmid).started_with["cores"]) for vmid in (101, 102)] == [(2, 4), (1, 4)]

    edit(lab, 101, onboot=0)
    edit(lab, 102, onboot=1)
    facts = "{{ [guest_result.changed, guest_result.changes | map(attribute='key') | list] | to_json }}"
    show = {"name": "Show", "debug": {"msg": f"is {facts}"}}
    plays = [{"import_playbook": "steady.proxmox.apply"}, {"hosts": "all", "gather_facts": False, "tasks": [show]}]
    run = ansible.play(plays, {name: {"guest_config": {"onboot": True}} for name in ("web1", "web2")})
    assert [run.result("Show", host)["msg"] for host in ("web1", "web2")] == ['is [true, ["onboot"]]', "is [false, []]"]


def test_a_node_is_emptied_and_filled_again(ansible, lab):
    add_vm(lab, 101, "web1", running=True)
    add_vm(lab, 102, "db1", running=True)
    add_ct(lab, 201, "dns1", running=True)
    declare(ansible, load("maintenance"))
    lab.clear_requests()
    type_in(ansible, "guest_from=pve1 --check", who="auditor")
    assert lab.writes == []
    type_in(ansible, "guest_from=pve1")
    assert [lab.guest(vmid).node for vmid in (101, 102, 201)] == ["pve2"] * 3
    type_in(ansible, "guest_migrate=true")
    assert [lab.guest(vmid).node for vmid in (101, 102, 201)] == ["pve2", "pve1", "pve1"]


def test_guests_are_destroyed(ansible, lab):
    add_vm(lab, 101, "web1", running=True)
    add_vm(lab, 120, "files1")
    add_ct(lab, 201, "dns1")
    declare(ansible, {"web1": {"guest_state": "started"}, "dns1": {"guest_type": "ct"}})
    lab.clear_requests()
    type_in(ansible, "guest_hosts=web1,dns1 --check", who="auditor")
    type_in(ansible, "guest_safeguard=false -e guest_plan_file=end.json", who="auditor")
    assert lab.writes == []
    type_in(ansible, "guest_hosts=web1 -e guest_plan_file=end.json")
    type_in(ansible, "guest_name=files1")
    assert set(lab.guests()) == {201, 9000, 9100}


def test_a_fleet_moves_to_a_new_image(ansible, lab):
    add_vm(lab, 9001, "debian-13", template=True, **DEBIAN)
    hosts = {"web": {"guest_clone": {"source": "debian-12"}, "guest_build": "2026-11", "guest_state": "started"}}
    ansible.apply(hosts)
    declare(ansible, {"web": load("new_image")})
    type_in(ansible, "plan -i inventory -e guest_plan_file=plan.json", who="auditor")
    type_in(ansible, "plan.json -e guest_serial=1")
    assert (lab.volume(100, "scsi0").origin, lab.guest(100).running) == (lab.volume(9001, "scsi0").content, True)


def add_stored_fleet(sim):
    """The guests that plan.json and the folder exported were written from."""
    for node, digit in (("pve1", "1"), ("pve2", "2")):
        sim.cluster.nodes[node].fingerprint = ":".join([digit * 2] * 32)
    for vmid, name in ((101, "web"), (102, "old")):
        ids = {"smbios1": f"uuid=00000000-0000-4000-8000-{vmid:012}", "vmgenid": "0"}
        nic = f"virtio=BC:24:11:00:01:{vmid - 100:02},bridge=vmbr0"
        add_vm(sim, vmid, name, running=True, cores=2, net0=nic, description="Owner: {{ team }}", tags="1e3;no", **ids)
    add_ct(sim, 201, "box", net0="name=eth0,bridge=vmbr0,hwaddr=BC:24:11:00:02:01,ip=dhcp")
    sim.clear_requests()


def test_a_plan_that_1_0_0_saved_is_applied(ansible, lab):
    add_stored_fleet(lab)
    ansible.apply(
        FILES / "planned.yml", args=["-e", f"guest_plan_file={shutil.copy(FILES / 'plan.json', ansible.folder)}"]
    )
    assert (lab.guest(101).started_with["cores"], lab.config(201)["memory"]) == (4, 1024)
    assert (lab.guest(110).name, 102 in lab.guests()) == ("new", False)


def test_an_inventory_that_1_0_0_exported_is_applied_and_exported_again(ansible, lab):
    add_stored_fleet(lab)
    shutil.copytree(FILES / "exported", ansible.folder / "inventory")
    assert type_in(ansible, "hosts.yml --check --diff", who="auditor").changed == 0
    edit(lab, 201, memory=256)
    ansible.apply(ansible.folder / "inventory/hosts.yml")
    assert lab.config(201)["memory"] == 512

    shutil.rmtree(ansible.folder / "inventory")
    type_in(ansible, "guest_export_dir=inventory", who="auditor")
    assert (
        yaml.safe_load((ansible.folder / "inventory/host_vars/web.yml").read_text().replace("!unsafe", ""))[
            "guest_vmid"
        ]
        == 101
    )


def test_tasks_in_plays_of_the_users(ansible, lab):
    add_vm(lab, 200, "web1", running=True)
    snapshot = {"steady.proxmox.guest": {"name": "web1", **as_options("snapshots")}}
    ansible.tasks([*load("loop"), *load("chain"), snapshot, *load("rollback")])
    assert [lab.guest(vmid).started_with["cores"] for vmid in (100, 101)] == [2, 8]
    assert lab.config(102)["boot"] == "order=scsi1"
    assert (list(lab.snapshots(200)), lab.guest(200).running) == (["golden"], False)


def test_the_cluster_as_an_inventory(ansible, lab):
    add_ct(lab, 201, "dns1", running=True, tags="web", net0="name=eth0,bridge=vmbr0,ip=192.0.2.53/24")
    add_ct(lab, 202, "dns2", tags="web")
    show = {"name": "Show", "debug": {"msg": "{{ ansible_user }}@{{ ansible_host }}"}}
    run = ansible.play(
        [{"hosts": "tag_web:&running", "gather_facts": False, "tasks": [show]}], FILES / "proxmox.steady.yml"
    )
    assert (list(run.recap), run.result("Show")["msg"]) == (["dns1"], "root@192.0.2.53")


def test_disks(sim, settle):
    settle("disks")
    assert [sim.volume(100, f"scsi{n}").size // GIB for n in range(3)] == [32, 100, 8]
    kept = sim.volume(100, "scsi1").volid
    config = settle("disks_removed")
    assert (config["unused0"], "scsi2" in config) == (kept, False)


def test_a_borrowed_volume(sim, settle):
    sim.add_volume("local-lvm:vm-9999-data", GIB)
    assert settle("borrow")["scsi1"].startswith("local-lvm:vm-9999-data,")


def test_cloud_init(sim, settle):
    assert settle("cloud_init")["ciuser"] == "admin"
    add_vm(sim, 101, "db", **DEBIAN)
    sim.set_guest_file(101, "/run/cloud-init/result.json", '{"v1": {"datasource": "NoCloud", "errors": []}}')
    settle("wait_for_cloud_init", 101, name="db")
    assert sim.guest(101).running


def test_a_created_container(sim, settle):
    assert (settle("created_container")["unprivileged"], sim.guest(100).running) == (1, True)


def test_windows(sim, settle):
    for iso in ("windows-11", "virtio-win"):
        sim.add_volume(f"local:iso/{iso}.iso")
    assert settle("created_windows", name="windows-11", state="template")["template"] == 1
    assert "tpmstate0" in settle("cloned_windows", 101)
    assert (sim.volume(101, "scsi0").size, sim.guest(101).running) == (100 * GIB, True)


def test_the_firewall(sim, settle):
    add_vm(sim, 100)
    sim.add_security_group("webservers", {"type": "in", "action": "ACCEPT", "macro": "Web"})
    settle("firewall")
    assert [rule["action"] for rule in sim.firewall(100)["rules"]] == ["ACCEPT", "ACCEPT", "webservers"]


def test_high_availability(sim, settle):
    for node in ("pve3", "pve4"):
        sim.add_node(node)
    for vmid, name, node in ((100, "web", "pve1"), (101, "db", "pve2"), (102, "db2", "pve3"), (103, "db3", "pve4")):
        add_vm(sim, vmid, name, node=node, scsi0="shared:1", running=True)
    sim.set_ha(102)
    sim.set_ha(103)
    sim.add_ha_rule("db-apart", 102, 103, affinity="negative")
    settle("ha")
    settle("ha_rule", 101, name="db")
    assert (sim.ha(100)["max_restart"], "vm:101" in sim.ha_rules()["db-apart"]["resources"]) == (2, True)


def test_protection_and_backup_jobs(sim, settle):
    add_vm(sim, 100)
    sim.add_backup_job("nightly", 300)
    sim.add_backup_job("weekly", 100, 300)
    assert settle("protected")["protection"] == 1
    settle("backups")
    assert ["100" in sim.backup_jobs()[job]["vmid"] for job in ("nightly", "weekly")] == [True, False]


def test_replication(sim, settle):
    sim.add_storage("tank", "zfspool")
    add_vm(sim, 100, scsi0="tank:8")
    settle("replication")
    assert [job["schedule"] for job in sim.replication(100).values()] == ["*/5"]


def test_a_lost_guest_is_restored(sim, settle):
    add_vm(sim, 130, memory=3072)
    sim.add_backup(130)
    sim.call("root", "DELETE", sim.path(130))
    sim.settle()
    config = settle("restore", 130)
    assert (config["memory"], config["cores"], sim.guest(130).running) == ("3072", 4, True)


def test_nodes(sim, settle):
    assert settle("any_node")["memory"] == "4096"
    for number in "12":
        sim.add_storage(f"fast{number}", "lvmthin", ["images"], nodes=[f"pve{number}"])
    add_vm(sim, 101, "db", scsi0="fast1:8", running=True)
    settle("migrate", 101, name="db")
    assert (sim.guest(101).node, sim.volume(101, "scsi0").volid) == ("pve2", "fast2:vm-101-disk-0")


def test_several_addresses(ansible, lab):
    add_vm(lab, 101, "web1")
    here = {"guest_api_host": [lab.url, lab.url.replace("127.0.0.1", "localhost")], "guest_ca_path": str(lab.ca_path)}
    assert here.keys() == load("failover").keys()
    ansible.apply({"web1": {**load("doctor"), **here}})
    assert lab.guest(101).started_with["cores"] == 2
