"""One run names all that is wrong with a declaration, each once and on a line of its own, and nothing that follows."""

import pytest

from tests.support.guests import add_ct, add_vm
from tests.support.outcomes import refusal

NO_STORAGE = {"size": 1, "storage": "nope"}
NO_BRIDGE = {"net0": {"bridge": "vmbr99"}}
RULE = {"type": "in", "action": "ACCEPT"}


@pytest.fixture(autouse=True)
def guests(sim):
    add_vm(sim, 9000, "tpl", template=True)
    add_vm(sim)
    add_ct(sim)


def assert_reasons(message, *parts):
    """Each part is on one line, and no line is left over."""
    lines = message.splitlines()
    for part in parts:
        assert len([line for line in lines if part in line]) == 1, (part, message)
    assert len(lines) == len(parts), message


def test_options_of_the_wrong_kind_come_with_the_mistakes_inside_the_others(run):
    message = refusal(run, "guest", vmid="x", restart="soon", purg=True, clone={"sorce": 1}, config={"corse": 2})
    assert_reasons(message, "vmid: ", "restart: ", "Did you mean purge?", "clone.sorce", "config.corse: ")


def test_settings_are_not_read_for_a_type_that_is_unknown(run):
    assert_reasons(refusal(run, "guest", vmid=201, type="lcx", config={"swap": 0}), "type: ")


def test_mistakes_in_every_aspect_and_entry(run):
    message = refusal(
        run,
        "guest",
        vmid=101,
        clone={"source": "tpl", "storage": "a b"},
        config={"corse": 2, "sockets": "two", "net0": {"tag": 5000, "mtu": "big"}},
        disks={"scsi1": {"size": "big", "format": "vhd"}, "scsi99": {"size": 1}},
        snapshots={"one": "maybe", "two": 7},
        safeguard="perhaps",
        ha={"max_restart": "x", "failback": "often"},
        backup_jobs={"nightly": "x"},
        pool="a b",
    )
    assert_reasons(
        message,
        *("clone.storage: ", "config.corse: ", "config.sockets: ", "config.net0: tag: ", "config.net0: mtu: "),
        *("disks.scsi1: size: ", "disks.scsi1: format: ", "disks.scsi99: ", "snapshots: one: ", "snapshots: two: "),
        *("safeguard: ", "ha: max_restart: ", "ha: failback: ", "backup_jobs: nightly: ", "pool: "),
    )


def test_mistakes_in_every_part_of_a_firewall(run):
    rules = [{**RULE, "action": "PERMIT", "log": "loud"}, RULE, {**RULE, "type": "up"}]
    firewall = {"policy_inn": "DROP", "dhcp": "x", "rules": rules, "ipsets": {"own": ["x.1"]}, "aliases": {"db": "y"}}
    message = refusal(run, "guest_firewall", vmid=101, firewall=firewall)
    parts = ["policy_inn", "firewall.dhcp", "rule 1: log", "rule 3: type", "ipsets.own", "aliases.db"]
    assert_reasons(message, *parts)


@pytest.mark.parametrize("safeguard", [False, True])
@pytest.mark.parametrize("which", [{"vmid": 101}, {"name": "new", "clone": {"source": "tpl"}}])
def test_all_that_the_cluster_lacks(run, which, safeguard):
    message = refusal(
        run,
        "guest",
        **which,
        safeguard=safeguard,
        pool="nope",
        disks={"scsi0": {"size": 1}, "scsi1": NO_STORAGE, "scsi2": NO_STORAGE},
        config={**NO_BRIDGE, "net1": {"bridge": "vmbr98"}, "balloon": 9999},
        firewall={"rules": [{"type": "group", "action": "mgmt"}, {**RULE, "macro": "SHH"}]},
        allow_inactive_firewall=True,
        backup_jobs=["daily", "weekly"],
        replication=["pve8", "pve9"],
        ha={"rules": ["apart"]},
    )
    assert_reasons(
        message,
        *("no pool 'nope'", "scsi0: ", "scsi1: ", "scsi2: ", "'vmbr99'", "'vmbr98'", "balloon: ", "'mgmt'", "'SHH'"),
        *("job 'daily'", "job 'weekly'", "node 'pve8'", "node 'pve9'", "'apart'"),
    )


def test_entries_that_cannot_be_read_come_with_what_the_cluster_refuses_of_the_others(run):
    disks = [{"slot": "scsi1", "size": "big"}, {"slot": "scsi2", **NO_STORAGE}]
    config = {"corse": 2, "boot": ["scsi1"], "sockets": 2, **NO_BRIDGE}
    message = refusal(run, "guest", vmid=101, disks=disks, config=config, ha="maybe", state="started")
    assert_reasons(message, "disks.scsi1: ", "config.corse: ", "ha: ", "scsi2: ", "net0: ")


def test_the_readable_rest_of_a_declaration_is_never_applied(sim, run):
    assert_reasons(refusal(run, "vm_config", vmid=101, config={"corse": 2, "sockets": 2}), "config.corse: ")
    assert "sockets" not in sim.config(101)


def test_a_firewall_without_effect_hides_nothing_later(run):
    firewall = {"enable": True}
    message = refusal(run, "guest", name="new", clone={"source": "tpl"}, firewall=firewall, replication=["pve9"])
    assert_reasons(message, "firewall: has no effect", "node 'pve9'")


def test_a_new_guests_own_storage_hides_nothing_else(run):
    cloned = refusal(run, "guest", name="new", clone={"source": "tpl", "storage": "nope"}, config=NO_BRIDGE)
    assert_reasons(cloned, "clone.storage: ", "net0: ")
    create = {"ostemplate": "local:vztmpl/nope.tar.gz", "storage": "nope"}
    created = refusal(run, "guest", type="ct", name="new", node="pve1", create=create, config=NO_BRIDGE)
    assert_reasons(created, "create.storage: ", "create.ostemplate: ", "net0: ")


def test_a_module_names_its_own_option(run):
    assert refusal(run, "vm_clone", name="new", source="tpl", storage="nope").startswith("vm new: storage: ")


def test_a_boot_device_that_was_refused_is_not_missed(run):
    declared = {"vmid": 101, "disks": {"scsi1": NO_STORAGE}}
    assert_reasons(refusal(run, "guest", **declared, config={"boot": ["scsi1"]}), "scsi1: ")
    assert_reasons(refusal(run, "guest", **declared, config={"boot": ["scsi7"]}), "scsi1: ", "scsi7 will not exist")


def test_nothing_is_planned_on_a_guest_that_cannot_be_created(run):
    message = refusal(run, "guest", name="new", clone={"source": "nope"}, disks={"scsi0": {"size": 9}}, pool="none")
    assert_reasons(message, "no pool 'none'", "clone.source: ")


def test_a_refused_migration_leaves_only_what_holds_on_any_node(sim, run):
    sim.add_storage("far", "lvmthin", "images", nodes=["pve2"])
    disks = {"scsi1": {"size": 1, "storage": "far"}}
    message = refusal(run, "guest", vmid=101, node="pve9", migrate=True, disks=disks, backup_jobs=["daily"])
    assert_reasons(message, "no node 'pve9'", "job 'daily'")


def test_a_template_is_refused_once(run):
    disks = {slot: {"size": 1, "storage": "local-lvm"} for slot in ("scsi1", "scsi2")}
    assert_reasons(refusal(run, "guest", vmid=9000, disks=disks, config={"cores": 2}), "is a template")
