import shutil
from pathlib import Path

import pytest
import yaml

from tests.docs.pages import command
from tests.pvesim import SECRET
from tests.support.guests import add_ct, add_vm, edit

FORMAT_1 = Path(__file__).parent / "exported" / "format-1"
NOTES = "Owner: {{ team }}\n\n{% raw %} 100% é"


def export(ansible, *settings, **options):
    args = [word for setting in ("guest_export_dir=out", *settings) for word in ("-e", setting)]
    return ansible.play("steady.proxmox.export", args=args, **{"who": "auditor", **options})


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def add_sample(sim):
    """The guests that exported/format-1 was written from."""
    net0 = "virtio=12:34:56:12:34:56,bridge=vmbr0,tag=10"
    add_vm(sim, 101, "web", running=True, net0=net0, description=NOTES, tags="1e3;no", pool="team", cores=2)
    add_ct(sim, 201, "WEB", node="pve2", net0="name=eth0,bridge=vmbr0,hwaddr=BC:24:11:00:00:01,ip=dhcp")
    add_vm(sim, 9000, "tpl", template=True, net0=None, ide2="local-lvm:cloudinit", cipassword="hunter22")


def test_applying_an_export_changes_nothing(ansible, server, tmp_path):
    add_sample(server)
    for vmid, name in enumerate(["123", "no", "1e3", "localhost", "all", None], 110):
        add_vm(server, vmid, name, description="[1, 2]")
    edit(server, 101, memory=4096)

    assert export(ansible, check=True).changed
    assert not (tmp_path / "out").exists()
    ansible.play(**command("docs/integrate/adopting.md", "proxmox.export"), who="auditor")
    files = contents(tmp_path / "inventory")
    assert all("format version 1" in text for text in files.values())
    assert [word for word in (SECRET, "hunter22", "cipassword", "vmgenid", "uuid") if word in str(files)] == []

    run = ansible.play(**command("docs/integrate/adopting.md", "proxmox.apply"), hosts=tmp_path / "inventory/hosts.yml")
    assert (" 9 as declared, 0 refused" in run.output, run.changed, server.writes) == (True, 0, []), run.output


def test_an_export_in_format_1_still_applies(ansible, server, tmp_path):
    """Never regenerate these files: users have such inventories, and every release must read them."""
    add_sample(server)
    edit(server, 101, description="edited by hand")
    run = ansible.apply(shutil.copytree(FORMAT_1, tmp_path / "inventory") / "hosts.yml")
    assert "0 to create, 1 to change, 0 to destroy, 2 as declared, 0 refused" in run.output
    assert [set(write.params) - {"digest"} for write in server.writes] == [{"description"}]
    assert server.config(101)["description"].rstrip() == NOTES


def test_nothing_is_overwritten_unasked(ansible, server, tmp_path):
    add_vm(server)
    add_vm(server, 102, "db")
    (tmp_path / "out/host_vars").mkdir(parents=True)
    (tmp_path / "out/host_vars/web.yml").write_text("mine")
    assert "already has host_vars/web.yml" in export(ansible, "guest_export_overwrite=", ok=False).errors["localhost"]
    assert contents(tmp_path / "out") == {"host_vars/web.yml": "mine"}

    export(ansible, "guest_export_overwrite=true")
    assert "guest_vmid: 101" in contents(tmp_path / "out")["host_vars/web.yml"]
    assert export(ansible).changed == 0  # the same content is no overwrite


def test_a_filtered_export_is_merged_into_the_inventory(ansible, server, tmp_path):
    add_vm(server, 102, "web", pool="team")
    add_vm(server, 103, "old", pool="team", cores=2)
    mine = "# ours\nproxmox_guests:\n  hosts:\n    db: {guest_vmid: 103}\n    web:  # 101\nnas:\n  hosts: {nas1: }\n"
    (tmp_path / "out/host_vars").mkdir(parents=True)
    (tmp_path / "out/hosts.yml").write_text(mine)
    (tmp_path / "out/host_vars/web.yml").write_text("guest_vmid: 101\n")
    (tmp_path / "out/host_vars/db.yml").write_text("guest_cipassword: hunter22\n")

    run = export(ansible, "guest_export_pool=team guest_export_overwrite=true")
    files = contents(tmp_path / "out")
    assert files["hosts.yml"] == mine.replace("nas:", "    web-102:\nnas:")
    assert files["host_vars/web.yml"] == "guest_vmid: 101\n"
    assert "guest_name: old" in files["host_vars/db.yml"]
    assert {"+    web-102:", "+  cores: 2", "-guest_cipassword: (hidden)"} <= set(run.diff)
    assert "hunter22" not in run.output


def test_the_export_neither_hides_a_hosts_variables_nor_is_hidden(ansible, server, tmp_path):
    add_vm(server, cores=2)
    (tmp_path / "out/host_vars/web").mkdir(parents=True)
    mine = tmp_path / "out/host_vars/web/vars.yml"
    mine.write_text("ansible_user: ops")
    export(ansible)
    edit(server, 101, cores=8)
    assert ansible.apply(tmp_path / "out/hosts.yml", check=True).diff == ["-cores: 8", "+cores: 2"]

    add_vm(server, 102, "db")
    (tmp_path / "out/host_vars/db.yaml").write_text("ansible_host: 192.0.2.5")
    before = contents(tmp_path / "out")
    assert "would read only one of" in export(ansible, "guest_export_overwrite=true", ok=False).errors["localhost"]
    assert (contents(tmp_path / "out"), mine.read_text()) == (before, "ansible_user: ops")


def test_filters_and_a_connection_in_variables(ansible, server, tmp_path):
    wanted = {"pool": "team", "tags": "a;b", "node": "pve2"}
    for vmid, other in enumerate([{}, {"pool": None}, {"tags": "a"}, {"node": "pve1"}], 101):
        add_vm(server, vmid, f"vm{vmid}", **{**wanted, **other})
    add_ct(server, **wanted)
    login = f"guest_api_host={server.url} guest_ca_path={server.ca_path} guest_api_token_id=ansible@pve!auditor"
    filters = "guest_export_pool=team guest_export_tags=a,b guest_export_node=pve2 guest_export_type=vm"
    export(ansible, login, f"guest_api_token_secret={SECRET}", filters, who=None)
    assert yaml.safe_load((tmp_path / "out/hosts.yml").read_text()) == {"proxmox_guests": {"hosts": {"vm101": None}}}


def test_what_is_masked_or_unreadable_is_named_and_left_out(ansible, server, tmp_path):
    add_vm(server, 101, "labpassword-backup")
    add_vm(server, 102, "db", description="try labpassword")
    add_vm(server, 103, "far", node="pve2")
    server.set_offline("pve2")
    run = export(ansible, who="root")
    files = contents(tmp_path / "out")
    assert sorted(files) == ["group_vars/proxmox_guests.yml", "host_vars/db.yml", "hosts.yml"]
    assert "description" not in yaml.safe_load(files["host_vars/db.yml"])["guest_config"]
    for part in ("vm 101", "description of vm 102", "vm 103"):
        assert f"Not exported: {part}," in run.output


@pytest.mark.parametrize(
    ("setting", "message"),
    [("guest_export_dir=", "Say where the inventory goes"), ("guest_export_pool=typo", "no guest to export")],
)
def test_refusals(ansible, server, tmp_path, setting, message):
    add_vm(server)
    assert message in export(ansible, setting, ok=False).errors["localhost"]
    assert not (tmp_path / "out").exists()
