"""Settings of an existing guest: only what differs is sent, and what the server rewrites settles."""

import re

import pytest

from tests.support.guests import SSH_KEY, add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

OTHER_KEY = SSH_KEY.replace("ops@example.com", "dev: a/b+c")


def test_an_update_moves_every_named_key(run, sim):
    add_vm(sim)
    config = {"description": "db", "memory": 2048, "cores": 2}
    converges(run, "guest", vmid=101, config=config, disks={"scsi0": {"size": 9}})
    assert {key: sim.config(101)[key] for key in config} == {**config, "memory": "2048"}
    assert sim.volume(101, "scsi0").size == 9 * 2**30


def test_a_write_that_the_server_swallows_fails_with_key_wanted_and_found(run, sim):
    add_vm(sim, cores=2)
    sim.intercept("POST", "*/config", status=200, body='{"data": null}')
    message = run.error("vm_config", vmid=101, config={"cores": 4, "boot": ["net0"]})
    assert "shows: cores is 2, wanted 4. " in message  # boot has not been attempted
    assert (len(sim.writes), sim.config(101)["cores"]) == (1, 2)


def test_only_the_key_that_differs_is_sent(run, sim):
    add_vm(sim, ipconfig0="ip=dhcp")
    before = sim.config(101)
    result = converges(run, "vm_config", vmid=101, config={"cores": 2, "net0": {"bridge": "vmbr0"}, "ostype": "l26"})
    assert result["sent"] == [("config", {"cores": "2"})]
    assert (sim.config(101)["ipconfig0"], sim.config(101)["net0"]) == ("ip=dhcp", before["net0"])


def test_a_patch_carries_over_the_other_sub_options_known_or_not(run, sim):
    add_vm(sim)
    sim.edit_config(101, net0="e1000=02:00:00:ab:cd:ef,bridge=vmbr0,firewall=0,rate=5")
    result = converges(run, "vm_config", vmid=101, config={"net0": {"tag": 10, "rate": "absent"}})
    assert changes(result) == {"net0.rate": ("5", None), "net0.tag": (None, "10")}
    assert sim.config(101)["net0"] == "e1000=02:00:00:ab:cd:ef,bridge=vmbr0,firewall=0,tag=10"

    sim.edit_config(101, vga="qxl,future=7")
    run.attempt("vm_config", vmid=101, config={"vga": {"memory": 32}})
    assert sim.writes[0].params["vga"] == "qxl,future=7,memory=32"


@pytest.mark.parametrize(
    ("add", "module", "whole", "expected"),
    [
        (add_vm, "vm_config", "virtio,bridge=vmbr1", "virtio={mac},bridge=vmbr1"),
        (add_ct, "ct_config", "name=eth0,bridge=vmbr1", "name=eth0,bridge=vmbr1,hwaddr={mac},type=veth"),
    ],
)
def test_a_whole_value_replaces_everything_but_the_mac(run, sim, add, module, whole, expected):
    vmid = add(sim, net0=whole.replace("vmbr1", "vmbr0,tag=5"))
    mac = re.search(r"BC:24:11[:\w]+", sim.config(vmid)["net0"])[0]
    converges(run, module, vmid=vmid, config={"net0": whole})
    assert sim.config(vmid)["net0"] == expected.format(mac=mac)


def test_a_new_nic_is_virtio_or_ethn(run, sim):
    add_vm(sim), add_ct(sim)
    result = converges(run, "vm_config", vmid=101, config={"net3": {"bridge": "vmbr1"}})
    converges(run, "ct_config", vmid=201, config={"net3": {"bridge": "vmbr1"}})
    assert changes(result)["net3.macaddr"] == (None, "(new)")
    assert sim.config(101)["net3"].startswith("virtio=")
    assert sim.config(201)["net3"].startswith("name=eth3,bridge=vmbr1")


def test_absent_and_an_empty_list_remove(run, sim):
    add_vm(sim, tags="a", net1="virtio,bridge=vmbr0", boot="order=net1;scsi0")
    result = converges(run, "vm_config", vmid=101, config={"tags": [], "net1": "absent", "vga": "absent"})
    assert result["sent"] == [("config", {"delete": "net1,tags"})]
    assert changes(result)["boot"] == ("net1, scsi0", "scsi0")
    assert not {"tags", "net1"} & set(sim.config(101))


@pytest.mark.parametrize(
    ("key", "stored", "declared"),
    [
        ("cores", None, 1),
        ("onboot", None, "no"),
        ("onboot", "1", "yes"),
        ("cores", "4", "4"),
        ("cpu", "host", "cputype=host"),
        ("cpu", "cputype=host", {"cputype": "host"}),
        ("memory", "current=1536", "1.5G"),
        ("memory", "32768", "32 GiB"),
        ("memory", "32768", "32GB"),
        ("agent", "enabled=1,fstrim_cloned_disks=1", True),
        ("agent", "1,freeze-fs=0", {"freeze_fs_on_backup": False}),
        ("tags", "a;b;c", ["c", "b", "a"]),
        ("tags", "a;b", "a, b"),
        ("tags", " ", []),
        ("startup", "3", {"order": 3}),
        ("hotplug", "1", ["usb", "disk", "network"]),
        ("net0", "virtio=02:00:00:ab:cd:ef,rate=12.50", {"macaddr": "02:00:00:AB:CD:EF", "rate": 12.5, "firewall": 0}),
        ("nameserver", "192.0.2.2,192.0.2.3", ["192.0.2.2", "192.0.2.3"]),
        ("ipconfig0", "gw=192.0.2.1,ip=192.0.2.5/24", "ip=192.0.2.5/255.255.255.0,gw=192.0.2.1"),
        ("citype", None, "nocloud"),
        ("vcpus", None, 0),
        ("vmgenid", "11111111-2222-3333-4444-555555555555", True),
        ("cores", "4", ""),
        ("cores", "4", None),
        ("net1", None, {"tag": ""}),
        ("net1", None, {"rate": "absent"}),
    ],
)
def test_values_compare_by_meaning(run, sim, key, stored, declared):
    add_vm(sim)
    sim.edit_config(101, **{key: stored})
    assert is_settled(run, "vm_config", vmid=101, config={key: declared})


@pytest.mark.parametrize("sim", ["9.2", "8.4"], indirect=True)
@pytest.mark.parametrize(
    ("key", "declared", "stored"),
    [
        ("agent", True, "1"),
        ("agent", {"enabled": "yes", "fstrim_cloned_disks": True}, "1,fstrim_cloned_disks=1"),
        ("agent", {"freeze-fs": False}, "0,freeze-fs-on-backup=0"),
        ("keyboard", False, "no"),
        ("spice_enhancements", {"videostreaming": "all"}, "videostreaming=all"),
        ("cpuunits", 20000, 10000),
        ("hotplug", [], "0"),
        ("description", "# Notes\n\n  a=b, c\n", "# Notes\n\n  a=b, c"),
        ("description", 2026, "2026"),
        ("ciuser", '"ops"', "ops"),
        ("affinity", [0, "2-3"], "0,2-3"),
    ],
)
def test_values_reach_the_server_in_its_spelling_and_settle(run, sim, key, declared, stored):
    add_vm(sim)
    converges(run, "vm_config", vmid=101, config={key: declared}, who="root")
    assert sim.config(101)[key] == stored


def test_a_containers_description_settles_despite_the_added_newline(run, sim):
    add_ct(sim)
    converges(run, "ct_config", vmid=201, config={"description": "note"})
    assert sim.config(201)["description"] == "note\n"


@pytest.mark.parametrize(
    ("style", "stored"),
    [
        ({}, "db;web"),
        ({"case_sensitive": True}, "Web;db"),
        ({"ordering": "config"}, "web;db"),
        ({"case_sensitive": True, "ordering": "config"}, "Web;db"),
    ],
)
def test_tags_settle_under_each_style(run, sim, style, stored):
    sim.set_tag_style(**style)
    add_vm(sim)
    converges(run, "vm_config", vmid=101, config={"tags": ["Web", "db"]})
    assert sim.config(101)["tags"] == stored
    assert is_settled(run, "vm_config", vmid=101, config={"tags": "db web"}) != style.get("case_sensitive", False)


def test_keys_go_in_as_plain_text_and_come_back_readable(run, sim):
    add_vm(sim, ide2="local-lvm:cloudinit")
    converges(run, "vm_config", vmid=101, config={"sshkeys": f"\ufeff# ours\r\n{SSH_KEY}\r\n\r\n{OTHER_KEY}\r\n"})
    dump = sim.call("root", "GET", "/nodes/pve1/qemu/101/cloudinit/dump", type="user")
    assert f"  - {SSH_KEY}\n  - {OTHER_KEY}\n" in dump
    assert is_settled(run, "vm_config", vmid=101, config={"sshkeys": [OTHER_KEY, SSH_KEY]})
    assert run("guest_info", vmid=101)["guests"][0]["config"]["sshkeys"] == [SSH_KEY, OTHER_KEY]


def test_a_machine_pinned_for_windows_stands_in_the_diff_and_settles(run, sim):
    add_vm(sim, machine="q35")
    result = converges(run, "vm_config", vmid=101, config={"ostype": "win11", "machine": "q35"})
    assert changes(result)["machine"] == ("q35", "pc-q35-(new)")
    assert sim.config(101)["machine"].startswith("pc-q35-")


def test_smbios_keeps_its_uuid(run, sim):
    add_vm(sim)
    uuid = sim.config(101)["smbios1"]
    converges(run, "vm_config", vmid=101, config={"smbios1": "serial=QUJD,base64=1"})
    assert sim.config(101)["smbios1"] == f"base64=1,serial=QUJD,{uuid}"


def test_a_generation_id_is_made_once(run, sim):
    add_vm(sim, vmgenid="0")
    converges(run, "vm_config", vmid=101, config={"vmgenid": True}, who="root")
    assert len(sim.config(101)["vmgenid"]) == 36


def test_old_boot_letters_are_read_by_meaning(run, sim):
    add_vm(sim, boot="cdn", bootdisk="scsi0")
    assert is_settled(run, "vm_config", vmid=101, config={"boot": ["scsi0", "net0"]})
    assert is_settled(run, "vm_config", vmid=101, config={"boot": "cdn", "bootdisk": "scsi0"})
    result = converges(run, "vm_config", vmid=101, config={"boot": ["net0", "scsi0"]})
    assert changes(result) == {"boot": ("cdn", "net0, scsi0"), "bootdisk": ("scsi0", None)}
    assert "bootdisk" not in sim.config(101)


def test_boot_is_written_alone_and_last(run, sim):
    add_vm(sim)
    result = converges(run, "vm_config", vmid=101, config={"boot": ["net1"], "net1": {"bridge": "vmbr1"}, "cores": 2})
    assert [sorted(params) for _, params in result["sent"]] == [["cores", "net1"], ["boot"]]
    assert sim.config(101)["boot"] == "order=net1"


def test_a_fixed_key_is_fine_while_it_matches(run, sim):
    add_ct(sim)
    assert is_settled(run, "ct_config", vmid=201, config={"unprivileged": True})
    assert "unprivileged: is true, and cannot be changed" in refusal(
        run, "ct_config", vmid=201, config={"unprivileged": False}
    )


def test_extra_config_passes_newer_keys_as_text(run, sim):
    add_vm(sim)
    sim.edit_config(101, future="a,b=1")
    assert is_settled(run, "vm_config", vmid=101, extra_config={"future": "a,b=1"})
    message = run.error("vm_config", vmid=101, extra_config={"future": "c"})
    assert sim.writes[0].params["future"] == "c"
    assert "release does not have that key" in message


def test_a_containers_variables_are_never_shown(run, sim):
    add_ct(sim)
    result = converges(run, "ct_config", checker="admin", vmid=201, config={"env": {"TOKEN": "hunter22", "A": 1}})
    assert sim.config(201)["env"] == "A=1\0TOKEN=hunter22"
    assert "hunter22" not in str({**result, "sent": None})
    audited = run("ct_config", check=True, who="auditor", vmid=201, config={"env": {"A": 1}})
    assert (audited["changed"], "env was not compared" in audited["warnings"][0]) == (False, True)


def test_renaming_needs_the_vmid_and_then_settles(run, sim):
    add_vm(sim)
    assert "Give its vmid" in refusal(run, "vm_config", name="web", config={"name": "www"})
    converges(run, "vm_config", vmid=101, name="web", config={"name": "www"})
    assert sim.config(101)["name"] == "www"


def test_a_template_is_written_to_only_on_request(run, sim):
    add_vm(sim, template=True)
    assert "allow_template: true" in refusal(run, "vm_config", vmid=101, config={"cores": 2})
    converges(run, "vm_config", vmid=101, config={"cores": 2}, allow_template=True)
    assert sim.config(101)["cores"] == 2


def test_memory_and_balloon_are_lowered_in_one_request(run, sim):
    add_vm(sim, memory=4096)
    edit(sim, 101, balloon=2048)
    assert "balloon: 2048 MiB is more than the memory of 1024" in refusal(
        run, "vm_config", vmid=101, config={"memory": "1G"}
    )
    result = converges(run, "vm_config", vmid=101, config={"memory": "1G", "balloon": "0.5G"})
    assert result["sent"] == [("config", {"balloon": "512", "memory": "1024"})]


@pytest.mark.parametrize(
    ("has", "config", "stored"),
    [
        ({"vga": "serial0"}, {"tablet": True}, {"tablet": 1}),
        ({}, {"vga": "qxl", "tablet": True}, {"tablet": 1}),
        ({"ostype": "win11"}, {"tdf": False}, {"tdf": 0}),
        ({"ostype": "win11"}, {"citype": "nocloud"}, {"citype": "nocloud"}),
    ],
)
def test_a_default_that_does_not_hold_for_this_vm_is_written(run, sim, has, config, stored):
    add_vm(sim, **has)
    result = converges(run, "vm_config", vmid=101, config=config)
    assert (stored.items() <= sim.config(101).items(), set(changes(result))) == (True, set(config))


def test_a_container_without_swap_has_none(run, sim):
    add_ct(sim)
    converges(run, "ct_config", vmid=201, config={"swap": "absent"})
    assert is_settled(run, "ct_config", vmid=201, config={"swap": 0})
    converges(run, "ct_config", vmid=201, config={"swap": 512})
    assert sim.config(201)["swap"] == 512


def test_an_empty_mapping_asks_for_the_device(run, sim):
    add_vm(sim)
    converges(run, "vm_config", vmid=101, config={"net0": {}, "net1": {}})
    assert sim.config(101)["net1"].startswith("virtio=")


def test_the_diff_shows_text_as_text_and_escapes_only_what_a_terminal_would_obey(run, sim):
    add_vm(sim)
    text = "Größe\u00a0👩\u200d🔬\n\x1b[2Jcores: 9"
    result = converges(run, "vm_config", vmid=101, config={"description": text})
    assert result["diff"]["after"] == "description: Größe\u00a0👩\u200d🔬\ndescription: \\x1b[2Jcores: 9\n"
    assert sim.config(101)["description"] == text


def test_a_cpu_weight_of_zero_is_stored_as_one(run, sim):
    add_ct(sim)
    converges(run, "ct_config", vmid=201, config={"cpuunits": 0})
    assert sim.config(201)["cpuunits"] == 1


@pytest.mark.parametrize("running", [False, True])
def test_a_machine_declared_absent_is_not_left_pinned_for_windows(run, sim, running):
    add_vm(sim, running=running)
    result = converges(run, "vm_config", vmid=101, config={"ostype": "win11", "machine": "absent"})
    assert (list(changes(result)), "machine" in {**sim.config(101), **sim.pending(101)}) == (["ostype"], False)
