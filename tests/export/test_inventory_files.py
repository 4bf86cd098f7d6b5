import pytest
import yaml
from ansible.parsing.yaml.loader import AnsibleLoader

from ansible_collections.steady.proxmox.plugins.plugin_utils.export.existing_inventory import without_secrets
from ansible_collections.steady.proxmox.plugins.plugin_utils.export.inventory_files import inventory_files, masked_parts


def guest(vmid=101, name="web", **other):
    usual = {"type": "vm", "node": "pve1", "pool": None, "state": "stopped", "pending": []}
    return {"vmid": vmid, "name": name, **usual, "config": {}, "extra_config": {}, "disks": {}, **other}


def hosts(*guests):
    files = {path: yaml.load(text, AnsibleLoader) for path, text in inventory_files(list(guests)).items()}
    listed = {host: files.pop(f"host_vars/{host}.yml") for host in files.pop("hosts.yml")["proxmox_guests"]["hosts"]}
    assert files == {}
    return listed


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["web", "db"], ["web", "db"]),
        (["web", "web"], ["web-101", "web-102"]),
        (["web", "WEB"], ["web-101", "WEB-102"]),
        (["web", "web", "web-101"], ["web-101-101", "web-102", "web-101"]),
        ([None, "vm-101"], ["vm-101-101", "vm-101"]),
        (["all", "localhost", "proxmox_guests"], ["all-101", "localhost-102", "proxmox_guests-103"]),
        (["web", "web.yml"], ["web", "web.yml-102"]),
        (["../up", "a b:22", ".."], ["up-101", "a-b-22-102", "vm-103"]),
        (["123", "no", "1e3"], ["123", "no", "1e3"]),
    ],
)
def test_each_guest_gets_a_host_of_its_own(names, expected):
    found = hosts(*(guest(vmid, name) for vmid, name in enumerate(names, 101)))
    assert {host: each["guest_vmid"] for host, each in found.items()} == {h: n for n, h in enumerate(expected, 101)}
    for host, name in zip(expected, names):
        assert found[host].get("guest_name", host) == (name or host)


@pytest.mark.parametrize(
    "text", ["12:34:56:12:34:56", "no", "1e3", "2024-01-01", "~", "a\n\n b", " a\nb ", "a\r\nb\x85\u2028", "é\tü\n"]
)
def test_text_stays_text(text):
    config = {"description": text, "tags": [text]}
    assert hosts(guest(config=config))["web"]["guest_config"] == config


@pytest.mark.parametrize("text", ["{{ a }}", "x\n{% if %}", "{# a", "#jinja2:variable_start_string:'['\n[ a }}"])
def test_what_jinja_would_touch_is_unsafe(text):
    assert "description: !unsafe" in inventory_files([guest(config={"description": text})])["host_vars/web.yml"]


def test_generated_ids_and_power_are_not_declared():
    config = {"vmgenid": "a", "smbios1": {"uuid": "b", "serial": "c"}}
    found = hosts(guest(config=config, state="started"), guest(102, "tpl", state="template"))
    assert found["web"]["guest_config"] == {"smbios1": {"serial": "c"}}
    assert [found[host].get("guest_state") for host in ("web", "tpl")] == [None, "template"]


def test_masked_text_is_left_out_and_named():
    config = {"cores": 2, "tags": ["a", "********"], "memory": "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"}
    guests = [guest(node="********1", config=config), guest(102, "********-backup")]
    assert hosts(*guests) == {"web": {"guest_type": "vm", "guest_vmid": 101, "guest_config": {"cores": 2}}}
    assert list(masked_parts(guests)) == ["node of vm 101", "tags of vm 101", "memory of vm 101", "vm 102"]


def test_a_pool_named_absent_is_not_declared_as_none():
    assert "guest_pool" not in hosts(guest(pool="absent"))["web"]


def test_a_volume_that_is_not_claimed_is_named_in_a_comment():
    borrowed = {"scsi1": "tank:vm-9999-pvc-0a1b", "scsi2": "san:0.0.1.scsi-3600"}
    disks = {"scsi2": {"borrow": borrowed["scsi2"]}, "scsi3": {"storage": "odd"}}
    found = guest(disks=disks, borrowed=borrowed, owner_unknown={"scsi3": "odd:vol-1"})
    lines = inventory_files([found])["host_vars/web.yml"].splitlines()
    assert [line.partition(", because")[0] for line in lines if "Left out" in line] == [
        "# Left out: scsi1 (tank:vm-9999-pvc-0a1b)",
        "# Left out: the size of scsi3 (odd:vol-1)",
    ]


@pytest.mark.parametrize("variable", ["guest_user_data", "guest_user_data__web"])
@pytest.mark.parametrize("value", ["{runcmd: [login hunter2]}", "login hunter2"])
def test_the_diff_of_a_file_shows_no_user_data(variable, value):
    shown = without_secrets(f"guest_vmid: 101\n{variable}: {value}\n".encode())
    assert ("hunter2" in shown, "guest_vmid: 101" in shown) == (False, True)
