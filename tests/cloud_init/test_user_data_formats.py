"""user_data for whatever reads it: cloud-init, Ignition, Talos or cloudbase-init."""

import io
import json

import pycdlib
import pytest
import yaml

from tests.cloud_init.test_user_data import DATA, LOGIN, WEB, image, seed_slot, web
from tests.support.guests import SSH_KEY, edit
from tests.support.outcomes import converges, is_settled, refusal

IGNITION = {"ignition": {"version": "3.4.0"}, "systemd": {"units": [{"name": "a.service", "enabled": True}]}}
TALOS = "version: v1alpha1 # no header\nmachine:\n  type: worker\n---\napiVersion: v1alpha1\nkind: HostnameConfig\n"
POWERSHELL = "#ps1_sysnative\r\nNew-Item C:\\ä\r\n"
MIB = 2**20


def on_seed(sim, path):
    iso = pycdlib.PyCdlib()
    iso.open_fp(io.BytesIO(image(sim)))
    with iso.open_file_from_iso(rr_path=f"/{path}") as file:
        return file.read().decode()


@pytest.mark.parametrize("text", [json.dumps(IGNITION), TALOS, POWERSHELL, "rem cmd\necho a: b", "<script>a</script>"])
def test_text_that_is_no_cloud_config_arrives_as_written(run, sim, text):
    web(sim)
    converges(run, "guest", name="web", config=LOGIN, user_data=text)
    assert on_seed(sim, "user-data") == text
    assert yaml.safe_load(on_seed(sim, "meta-data"))["local-hostname"] == "web"
    assert "192.0.2.20" in on_seed(sim, "network-config")
    converges(run, "guest", name="web", user_data=text.replace("a", "b", 1) if "{" in text else f"{text}\n# more")


def test_a_talos_document_is_not_taken_for_cloud_config_by_one_of_its_keys(run, sim):
    web(sim)
    text = "apiVersion: v1alpha1\nkind: HostnameConfig\nhostname: web\n"
    run("guest", name="web", user_data=text)
    assert on_seed(sim, "user-data") == text


def test_a_mapping_for_ignition_or_talos_gets_no_key_of_ours(run, sim):
    web(sim)
    converges(run, "guest", name="web", config=LOGIN, user_data=IGNITION)
    assert json.loads(on_seed(sim, "user-data")) == IGNITION
    assert is_settled(run, "guest", name="web", user_data=json.dumps(IGNITION, indent=2))
    talos = next(yaml.safe_load_all(TALOS))
    converges(run, "guest", name="web", user_data=talos)
    assert on_seed(sim, "user-data") == "version: v1alpha1\nmachine:\n  type: worker\n"


def test_merged_text_keeps_each_value_its_spelling_and_order(run, sim):
    web(sim)
    text = (
        "#cloud-config\nntp:\nfinal_message: absent\nbase: &base {timezone: UTC, users: [app]}\n<<: *base\n"
        "write_files: [{path: /b, permissions: 0644, content: 1.10}]\nruncmd: [[at, 12:30, no]]\n"
        "chpasswd: {users: []}\nssh_authorized_keys: other-key\nbootcmd:\n- |\n  one\n  two\n"
    )
    converges(run, "guest", name="web", config=LOGIN, user_data=text)
    sent = on_seed(sim, "user-data")
    joined = {
        "users": ["default", "app"],
        "ssh_authorized_keys": [SSH_KEY, "other-key"],
        "chpasswd": {"expire": False, "users": []},
    }
    ours = {"hostname": "web", "fqdn": "web", "manage_etc_hosts": True, "package_upgrade": True, "user": "ops"}
    assert yaml.safe_load(sent) == {**ours, **yaml.safe_load(text), **joined}
    spelled = yaml.load(sent, yaml.BaseLoader)
    assert list(spelled["write_files"][0].items()) == [("path", "/b"), ("permissions", "0644"), ("content", "1.10")]
    assert spelled["runcmd"] == [["at", "12:30", "no"]]
    assert on_seed(sim, "vendor-data") == ""


def test_a_mapping_turns_ntp_on_with_an_empty_key(run, sim):
    web(sim)
    run("guest", **WEB)
    converges(run, "guest", name="web", user_data={**DATA, "ntp": None, "runcmd": None})
    sent = yaml.safe_load(on_seed(sim, "user-data"))
    assert "ntp" in sent
    assert "runcmd" not in sent


def test_windows_gets_the_config_drive_that_cloudbase_init_looks_for(run, sim):
    web(sim, ostype="win11")
    converges(run, "guest", name="web", config=LOGIN, cipassword="open-sesame", user_data=POWERSHELL)
    assert image(sim)[0x8028:0x8048].strip() == b"config-2"
    assert on_seed(sim, "openstack/latest/user_data") == POWERSHELL
    meta = json.loads(on_seed(sim, "openstack/latest/meta_data.json"))
    assert meta["admin_pass"] == "open-sesame"
    assert meta["hostname"] == "web"
    assert list(meta["public_keys"].values()) == [SSH_KEY]
    network = " ".join(on_seed(sim, "openstack" + meta["network_config"]["content_path"]).split())
    assert (
        "inet static address 192.0.2.20 netmask 255.255.255.0 gateway 192.0.2.1 dns-nameservers 192.0.2.53" in network
    )
    converges(run, "guest", name="web", config={"citype": "nocloud"}, user_data=POWERSHELL)
    assert on_seed(sim, "user-data") == POWERSHELL


def test_a_config_drive_for_linux_has_both_addresses_of_a_nic(run, sim):
    web(sim, citype="configdrive2")
    addresses = {"ip": "192.0.2.20/24", "gw": "192.0.2.1", "ip6": "2001:db8::5/64"}
    converges(run, "guest", **WEB, config={**LOGIN, "ipconfig0": addresses})
    data = json.loads(on_seed(sim, "openstack/latest/network_data.json"))
    assert [each["ip_address"] for each in data["networks"]] == ["192.0.2.20", "2001:db8::5/64"]
    assert data["networks"][0]["gateway"] == "192.0.2.1"
    assert data["links"][0]["ethernet_mac_address"].upper() in sim.config(101)["net0"]
    assert yaml.safe_load(on_seed(sim, "openstack/latest/user_data"))["user"] == "ops"


# The serials are those that release 1.0.0 wrote for this VM.
@pytest.mark.parametrize(
    ("given", "serial"),
    [
        (DATA, "ud-x-TSDOZ67LO2YQR"),
        (json.dumps(DATA), "ud-x-TSDOZ67LO2YQR"),
        ("#cloud-config\nntp:\npackages: [a]\n", "ud-x-BE2JKZWXLPNX6"),
        ("#!/bin/sh\r\necho hi", "ud-x-PLVN2C4BPSAJ4"),
        (json.dumps(IGNITION), "ud-x-JC7FP3BF6Y3EB"),
    ],
)
def test_a_seed_of_the_first_release_stays(run, sim, given, serial):
    web(sim, ide2=None, ciuser="ops", smbios1="uuid=00000000-0000-4000-8000-000000000001")
    edit(sim, 101, scsi13=f"local-lvm:0.004,serial={serial}")
    assert is_settled(run, "guest", name="web", user_data=given)
    converges(run, "guest", name="web", user_data={"timezone": "UTC"})


def test_the_upload_is_small_and_the_disk_has_a_size_that_every_storage_keeps(run, sim):
    web(sim, scsi0="shared:8", running=True)
    converges(run, "guest", **WEB)
    assert len(image(sim)) < MIB / 8
    assert sim.volume(101, seed_slot(sim)).size == 4 * MIB


def test_an_esxi_storage_is_never_uploaded_to(run, sim):
    sim.add_storage("a-vcenter", "esxi", ["import"], opaque=True)
    sim.add_storage("seeds", "dir", ["import"])
    sim.cluster.storages.get("local").content = ("iso",)
    web(sim)
    assert "is only read" in refusal(run, "guest", **WEB, user_data_storage="a-vcenter")
    run("guest", **WEB)
    assert "/storage/seeds/upload" in sim.writes[0].path
