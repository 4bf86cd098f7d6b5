"""The examples of the README and the how-to pages, but for those that their feature's own tests run."""

import hashlib
import json
from urllib.parse import unquote

import jinja2
import pytest
import yaml

from tests.docs.pages import as_options, blocks, command, declared, example, shows
from tests.permissions.test_permissions_resilience import both_releases, granted_by, privileges
from tests.support.cloud_init import files_in
from tests.support.guests import SSH_KEY, add_vm, edit
from tests.support.ha import QUICK, add_guest, places
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.saved_plans import Playbooks
from tools.lab import add_templates, add_windows

GIB = 2**30


@pytest.fixture
def make(sim, run):
    """Checks, applies and applies again, for a guest on the lab's templates. Returns its config."""
    add_templates(sim)

    def make(options, vmid=100):
        converges(run, "guest", name="new", **options)
        return sim.config(vmid)

    return make


def parts(value):
    return set(value.split(","))


def test_the_readmes_diff_is_what_its_declaration_gives(sim, run, tmp_path):
    add_templates(sim)
    variables = yaml.safe_load(example("README.md", "guest_clone"))["proxmox_guests"]["hosts"]["files1"]
    playbooks = Playbooks(run, tmp_path / "plan.json")
    playbooks.plan({"files1": {"name": "files1", **as_options(variables)}})
    assert shows(f"vm files1 (host files1):\n{example('README.md', '+power')}\n...", playbooks.output)


def test_numbered_hosts_get_their_ids_and_addresses_from_their_names(ansible, server, tmp_path):
    add_templates(server)
    (tmp_path / "hosts.yml").write_text(example("docs/start/sharing-values.md", "web[1:3]"))
    ansible.apply(hosts=tmp_path / "hosts.yml")
    for number in (1, 2, 3):
        assert server.guest(200 + number).name == f"web{number}"
        assert f"ip=192.0.2.10{number}/24" in parts(server.config(200 + number)["ipconfig0"])


def test_a_guest_that_is_declared_absent_is_destroyed(sim, run, tmp_path):
    add_vm(sim, 101, "web1", running=True)
    volume = sim.volume(101, "scsi0").volid
    hosts = {"web1": {"name": "web1", **declared("docs/change/destroying.md", "guest_state: absent")}}
    playbooks = Playbooks(run, tmp_path / "plan.json")
    playbooks.plan(hosts)
    assert f"web1: destroy the volume {volume}" in playbooks.output
    assert 101 in sim.guests()
    playbooks.apply(hosts)
    assert 101 not in sim.guests()
    assert is_settled(run, "guest", **hosts["web1"])


def test_the_declaration(sim, make):
    make(declared("docs/start/declaring.md", "guest_clone"), 120)
    booted = sim.guest(120).started_with
    assert (booted["boot"], booted["tags"], booted["memory"]) == ("order=scsi0;net0", "infra;storage", "16384")
    assert sim.volume(120, "scsi1").size == 500 * GIB


def test_shared_values(make):
    group, host = map(
        yaml.safe_load,
        (blocks("docs/start/sharing-values.md", "yaml")[0], blocks("docs/start/sharing-values.md", "yaml")[1]),
    )
    config = make(as_options({**group, **host}))
    assert (config["onboot"], {"bridge=vmbr0", "tag=20"} <= parts(config["net0"])) == (1, True)


def test_windows_from_a_template(sim, make):
    add_windows(sim)
    make(declared("docs/create/windows.md", "100G"))
    assert (sim.volume(100, "scsi0").size, sim.guest(100).started_with["memory"]) == (100 * GIB, "8192")
    for slot in ("efidisk0", "tpmstate0"):
        assert sim.volume(100, slot).origin == sim.volume(9001, slot).content


def test_windows_with_cloudbase_init(sim, make):
    add_windows(sim)
    options = declared("docs/create/windows.md", "guest_user_data")
    (slot,) = (slot for slot, text in make(options).items() if "serial=ud-" in str(text))
    assert options["user_data"].encode() in sim.volume(100, slot).origin.data
    assert slot in sim.guest(100).started_with


def test_windows_from_the_installer_to_a_template(sim, run, make):
    add_windows(sim)
    options = declared("docs/create/windows.md", "guest_create")
    config = make(options)
    assert (config["boot"], sim.guest(100).running) == ("order=scsi0;ide0;ide2;net0", True)
    assert (config["machine"].startswith("pc-q35-"), "version=v2.0" in config["tpmstate0"]) == (True, True)
    ejected = {**options["disks"], "ide0": {"iso": "none"}, "ide2": {"iso": "none"}}
    config = make({**options, "disks": ejected, "state": "template"})
    assert (config["template"], config["ide0"]) == (1, "none,media=cdrom")


def test_flatcar_from_its_published_image(sim, make):
    values = {"flatcar_version": "1.2.3", "admin_key": SSH_KEY, "inventory_hostname": "new"}
    text = jinja2.Template(example("docs/create/cloud-images.md", "guest_create"))
    options = as_options(yaml.safe_load(text.render(values, flatcar_checksum=hashlib.sha512(b"image").hexdigest())))
    sim.add_download(options["disks"]["scsi0"]["url"], b"image", size=8 * GIB)
    config = make(options)
    assert sim.volume(100, "scsi0").size == 20 * GIB
    assert config["boot"] == "order=scsi0;net0"
    assert "scsi30" in sim.guest(100).started_with
    seed = files_in(sim.volume(100, "scsi30").origin.data)
    assert json.loads(seed["user-data"]) == options["user_data"]
    assert "192.0.2.40" in seed["network-config"]


def test_a_cloned_container(sim, make):
    config = make(declared("docs/create/containers.md", "guest_clone"))
    assert [sim.volume(100, slot).size // GIB for slot in ("rootfs", "mp0")] == [8, 20]
    assert (config["features"], "ip=192.0.2.53/24" in parts(config["net0"])) == ("nesting=1", True)


def test_a_created_container(sim, make):
    config = make(declared("docs/create/containers.md", "ostemplate"))
    assert (config["hostname"], config["unprivileged"], sim.guest(100).running) == ("new", 1, True)


def test_cloud_inits_login(make):
    config = make(declared("docs/create/cloud-init.md", "sshkeys"))
    assert (config["ciuser"], config["ipconfig0"], unquote(config["sshkeys"]).strip()) == ("admin", "ip=dhcp", SSH_KEY)


def test_disks_are_made_and_removed(sim, make):
    config = make(declared("docs/change/disks.md", "cloudinit"))
    assert [sim.volume(100, f"scsi{n}").size // GIB for n in range(3)] == [32, 100, 8]
    assert config["ide2"].startswith("shared:100/vm-100-cloudinit")
    kept, destroyed = sim.volume(100, "scsi1"), sim.volume(100, "scsi2")
    assert make(declared("docs/change/disks.md", "detached"))["unused0"] == kept.volid
    assert destroyed.content not in [volume.content for volume in sim.volumes()]


def test_a_borrowed_volume(sim, make):
    sim.add_volume("local-lvm:vm-9999-data", GIB)
    assert make(declared("docs/change/disks.md", "borrow"))["scsi1"] == "local-lvm:vm-9999-data,backup=0,size=1G"


def test_a_protected_guest(sim, run):
    add_vm(sim)
    sim.add_backup_job("nightly", 300)
    options = declared("docs/protect/snapshots.md", "protection")
    assert converges(run, "guest", vmid=101, **options)["sent"][0][1]["snapname"] == "steady-safeguard"
    assert (sim.snapshots(101), sim.backup_jobs()["nightly"]["vmid"]) == ({}, "300,101")
    assert "is protected" in refusal(run, "guest", vmid=101, state="absent")
    assert "is protected" in refusal(run, "guest", vmid=101, disks={"scsi0": "absent"})
    assert "is protected" in refusal(run, "guest", vmid=101, config={"cores": 2}, safeguard="rollback")


def test_going_back_to_a_snapshot(sim, run):
    add_vm(sim, 101, "web1", running=True)
    run("guest", vmid=101, **declared("docs/protect/snapshots.md", "guest_snapshots"))
    content, _ = sim.volume(101, "scsi0").content, sim.write_volume(101, "scsi0")
    (task,) = yaml.safe_load(example("docs/protect/snapshots.md", "guest_rollback"))
    run("guest_rollback", **task["steady.proxmox.guest_rollback"])
    assert (sim.volume(101, "scsi0").content, sim.guest(101).running) == (content, False)


def test_joining_a_rule_of_ha(sim, run):
    sim.set(**QUICK)
    sim.add_node("pve3")
    for vmid, node in ((101, "pve1"), (102, "pve2"), (103, "pve3")):
        add_guest(sim, vmid=vmid, node=node, ha=vmid > 101)
    sim.add_ha_rule("db-apart", 102, 103, affinity="negative")
    options = declared("docs/protect/ha.md", "db-apart")
    run("guest", vmid=101, **options)
    assert parts(sim.ha_rules()["db-apart"]["resources"]) == {"vm:101", "vm:102", "vm:103"}
    assert (places(sim)[101], is_settled(run, "guest", vmid=101, **options)) == (("pve1", True), True)


def test_the_loop_and_the_chained_tasks(ansible, server):
    add_templates(server)
    tasks = [task for text in blocks("docs/integrate/modules.md", "yaml") for task in yaml.safe_load(text)]
    plan = ansible.tasks(tasks, who="auditor", check=True)
    assert server.writes == []
    assert ansible.tasks(tasks).diff == plan.diff
    assert [server.guest(vmid).started_with["cores"] for vmid in (100, 101)] == [2, 8]
    assert server.config(102)["boot"] == "order=scsi1"


def test_the_summary_of_drift(ansible, server, tmp_path):
    for vmid, name in enumerate(["web1", "web2", "db1", "scratch"], 102):
        add_vm(server, vmid, name, running=name == "db1", cores=8 if name == "web1" else 2)
    server.add_backup_job("nightly", all=1)
    edit(server, 104, memory=4096)
    hosts = {name: {"guest_config": {"cores": 2}} for name in ("web1", "web2", "db1")}
    hosts["db1"]["guest_config"]["memory"] = 4096
    run = ansible.play(**command("docs/change/drift.md", "proxmox.drift"), hosts=hosts, who="auditor", ok=False)
    assert shows(f"...\n{example('docs/change/drift.md', 'Total:')}...", run.output), run.output
    assert "scratch" in (tmp_path / "drift.html").read_text()
    assert run.errors == dict.fromkeys(["web1", "db1"], "Not as declared; see the summary.")
    assert '"handle"' not in run.output


@both_releases
def test_a_final_backup_with_the_documented_privileges(sim, run):
    add_vm(sim, running=True)
    more = granted_by(example("docs/start/permissions.md", "VM.Backup Sys.Audit"), "SteadyManage")
    sim.add_token("manage", {"/": [*privileges("SteadyManage", sim.release), *more]})
    converges(
        run, "guest", who="manage", vmid=101, state="absent", **declared("docs/change/destroying.md", "final_backup")
    )
    assert 101 not in sim.guests()
    assert len(sim.backups(101)) == 1
