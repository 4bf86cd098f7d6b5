"""An owner's guests that no host declares: how they are listed, when they are destroyed, and when they are not."""

import pytest

from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.inputs.coverage import is_unsliced
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.running import verdicts
from tests.pvesim import Simulator
from tests.scaling_in.test_owner import copy_by_hand
from tests.support.doors import Doors
from tests.support.guests import add_ct, add_vm, edit
from tests.support.ha import QUICK
from tests.support.modules import Modules
from tests.support.saved_plans import Playbooks, prepare, take_turns

PRUNE = {"guest_prune": True}
WEB1 = {"web1": {"name": "web1", "owner": "shop"}}


@pytest.fixture
def playbooks(run, tmp_path):
    return Playbooks(run, tmp_path / "plan.json")


@pytest.fixture(autouse=True)
def shop(sim, run):
    """The owner's web1, web2 and box, beside a guest of another owner and one without any."""
    add_vm(sim, 101, "web1")
    add_vm(sim, 102, "web2", running=True)
    add_ct(sim, 201, "box")
    add_vm(sim, 300, "lab")
    add_vm(sim, 301, "nobodys")
    for vmid, kind, owner in ((101, "vm", "shop"), (102, "vm", "shop"), (201, "ct", "shop"), (300, "vm", "lab")):
        run("guest", vmid=vmid, type=kind, owner=owner)


def hosts(**options):
    """Return web1 and box, which leaves web2 undeclared."""
    return {"web1": {**WEB1["web1"], **options}, "box": {"name": "box", "type": "ct", "owner": "shop", **options}}


def test_plan_and_drift_list_them_and_apply_leaves_them(sim, playbooks):
    playbooks.plan(WEB1)
    assert "Undeclared, and left alone (2)" in playbooks.output
    assert "web2 (102), of the owner shop: set guest_prune: true" in playbooks.output
    assert "lab" not in playbooks.output
    report = playbooks.drift(WEB1, guest_drift_undeclared="ignore")
    assert report["owned"] == {"web2 (102)": "shop", "box (201)": "shop"}
    assert "box (201), of the owner shop" in playbooks.output
    assert playbooks.complaints == {}
    assert playbooks.apply(WEB1, guest_prune=False) == {}
    assert sim.writes == []


def test_drift_fails_for_a_guest_that_is_to_be_pruned(playbooks):
    playbooks.drift(hosts(), **PRUNE)
    assert "No host declares web2 (102)" in playbooks.complaints["web1"]


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_they_are_destroyed_as_the_plan_showed(sim, run, playbooks):
    playbooks.plan(WEB1, **PRUNE)
    assert "web2 (102), which no host declares:" in playbooks.output
    assert "web2 (102): destroy the volume local-lvm:vm-102-disk-0 (scsi0, 8G)" in playbooks.output
    assert "0 to create, 0 to change, 2 to destroy, 1 as declared, 0 refused" in playbooks.output
    prepared = prepare("apply", run, WEB1, "admin", False, {"guest_plan_file": playbooks.file, **PRUNE})
    take_turns(prepared, run, "admin")
    assert verdicts.summary(prepared.store) == "Applied: 0 created, 0 changed, 2 destroyed, 0 failed."
    assert set(sim.guests()) == {101, 300, 301}
    assert sim.volumes(102) == []
    assert playbooks.apply(WEB1, guest_plan_file=playbooks.file, **PRUNE) == {}
    assert sim.writes == []


def test_the_gate_and_the_reports_hold_them(playbooks, tmp_path):
    files = {"guest_plan_markdown": str(tmp_path / "plan.md"), "guest_plan_html": str(tmp_path / "plan.html")}
    playbooks.plan(hosts(), guest_plan_fail_on="data_loss", **files)
    assert playbooks.complaints == {}
    assert all("of the owner shop" in (tmp_path / name).read_text() for name in ("plan.md", "plan.html"))
    playbooks.plan(hosts(), guest_plan_fail_on="data_loss", **files, **PRUNE)
    assert "harm to data" in playbooks.complaints["web1"]
    assert "vm-102-disk-0" in (tmp_path / "plan.md").read_text()
    playbooks.drift(hosts(), guest_drift_html=str(tmp_path / "d.html"), guest_drift_markdown=str(tmp_path / "d.md"))
    assert all("of the owner shop" in (tmp_path / name).read_text() for name in ("d.md", "d.html"))


def test_an_owner_costs_a_converged_run_one_listing(sim, playbooks):
    paths = {}
    for owner in (None, "shop"):
        declared = {f"web{n}": {"name": f"web{n}", "vmid": 100 + n, "node": "pve1", "owner": owner} for n in (1, 2)}
        declared["box"] = {"name": "box", "vmid": 201, "node": "pve1", "type": "ct", "owner": owner}
        assert playbooks.apply(declared, guest_prune=bool(owner)) == {}
        paths[owner] = [request.path for request in sim.requests]
    assert "/cluster/resources" not in paths[None]
    assert paths["shop"] == [*paths[None], "/cluster/resources"]


@pytest.mark.parametrize("renamed", [{"name": "web2"}, {"name": "web2", "vmid": 102, "config": {"name": "app"}}])
def test_a_renamed_hosts_guest_stays(sim, playbooks, renamed):
    assert playbooks.apply({**hosts(), "app": {**renamed, "owner": "shop"}}, **PRUNE) == {}
    assert 102 in sim.guests()


def test_a_guest_that_a_host_without_an_owner_declares_stays(sim, playbooks):
    assert playbooks.apply({**hosts(), "web2": {"name": "web2"}}, **PRUNE) == {}
    assert sim.writes == []


def restore(sim, backup, vmid):
    sim.call("root", "POST", "/nodes/pve1/qemu", vmid=vmid, archive=backup)
    sim.settle()


def test_copies_and_guests_that_were_tagged_or_renamed_by_hand_stay(sim, playbooks):
    copy_by_hand(sim, 101, 110, "clone")
    copy_by_hand(sim, 201, 210, "box")
    restore(sim, sim.add_backup(102), 111)
    add_vm(sim, 112, "tagged", tags="owner.shop")
    edit(sim, 102, name="keep-me")
    assert playbooks.apply(hosts(), **PRUNE) == {}
    assert sim.writes == []
    (warning,) = playbooks.fleet.warnings
    assert "Never pruned" in warning
    assert "clone (110)" in warning


def test_a_copy_that_takes_the_vmid_of_a_pruned_guest_stays(sim, playbooks):
    copy_by_hand(sim, 102, 110, "first-copy")
    playbooks.apply(hosts(), **PRUNE)
    copy_by_hand(sim, 110, 102, "second-copy")
    assert playbooks.apply(hosts(), **PRUNE) == {}
    assert sim.writes == []


def test_a_pruned_guest_that_someone_has_restored_is_not_pruned_again(sim, playbooks):
    backup = sim.add_backup(102)
    playbooks.apply(hosts(), **PRUNE)
    restore(sim, backup, 102)
    assert "someone has restored it" in playbooks.apply(hosts(), **PRUNE)["web1"]
    assert sim.writes == []


@pytest.mark.parametrize(
    ("hinder", "message"),
    [
        (lambda sim: edit(sim, 102, protection=1), "is protected"),
        (lambda sim: sim.set_ha(102), "guest_purge: true"),
    ],
)
def test_what_destroy_refuses_is_refused_and_the_rest_goes(sim, playbooks, hinder, message):
    hinder(sim)
    failures = playbooks.apply(WEB1, **PRUNE)
    assert "web2 (102) has no host, but is not pruned" in failures["web1"]
    assert message in failures["web1"]
    assert set(sim.guests()) == {101, 102, 300, 301}


def test_a_guest_under_ha_goes_if_all_hosts_purge(sim, playbooks):
    sim.set(**QUICK)
    sim.set_ha(102)
    assert playbooks.apply({**hosts(), "web1": {**WEB1["web1"], "purge": True}}, **PRUNE)
    assert playbooks.apply(hosts(purge=True), **PRUNE) == {}
    assert 102 not in sim.guests()


def test_a_replicated_guest_goes_with_its_job_if_all_hosts_purge(sim, run, playbooks):
    sim.add_storage("tank", "zfspool")
    add_vm(sim, 103, "web3", scsi0="tank:1")
    run("guest", vmid=103, owner="shop")
    sim.add_replication(103, "pve2")
    assert "has a replication job" in playbooks.apply(hosts(), **PRUNE)["web1"]
    assert 103 in sim.guests()
    assert playbooks.apply(hosts(purge=True), **PRUNE) == {}
    assert 103 not in sim.guests()
    assert sim.call("root", "GET", "/cluster/replication") == []


def test_a_guest_whose_volume_a_host_borrows_in_the_same_run_stays(sim, playbooks):
    borrowing = {**WEB1["web1"], "disks": {"scsi3": {"borrow": "local-lvm:vm-102-disk-0"}}}
    assert "is also attached to vm web1" in playbooks.apply({**hosts(), "web1": borrowing}, **PRUNE)["web1"]
    assert sim.guest(102).running


@pytest.mark.parametrize(
    ("launch_type", "workflow", "is_whole"),
    [
        ("manual", None, True),
        ("scheduled", None, True),
        ("workflow", "Proxmox plan, approve, apply", True),
        ("workflow", "Proxmox apply", False),
        ("workflow", None, False),
        ("relaunch", None, False),
        (None, None, False),
    ],
)
def test_an_awx_job_counts_as_whole_only_if_it_cannot_be_a_slice(launch_type, workflow, is_whole):
    launch = {"awx_job_launch_type": launch_type, "awx_workflow_job_name": workflow}
    assert is_unsliced({**launch, "awx_job_template_name": "Proxmox apply"}) is is_whole


def test_a_guest_on_an_offline_node_is_refused(sim, run, playbooks):
    add_vm(sim, 103, "web3", node="pve2")
    run("guest", vmid=103, owner="shop")
    sim.set_offline("pve2")
    assert "its node pve2 is offline" in playbooks.apply(hosts(), **PRUNE)["web1"]
    assert 103 in sim.guests()


def test_a_template_goes_after_its_linked_clone_and_not_while_it_is_a_source(sim, run, playbooks):
    add_vm(sim, 100, "base", template=True, scsi0="local:8")
    run("guest", vmid=100, owner="shop", state="template")
    run("guest", vmid=120, name="linked", clone={"source": "base"}, owner="shop")
    declared = {**hosts(allow_template=True), "web2": {"name": "web2", "owner": "shop", "allow_template": True}}
    cloning = {**declared, "web2": {**declared["web2"], "clone": {"source": "base"}}}
    assert playbooks.apply(declared, **PRUNE) == {}
    assert "base (100), of the owner shop: a later run prunes it" in playbooks.output
    assert 120 not in sim.guests()
    for each, reason in ((cloning, "in the guest_clone of web2"), (hosts(), "guest_allow_template: true")):
        assert reason in verdicts.failures(prepare("plan", run, each, "auditor", True, PRUNE).store)["web1"]
    assert playbooks.apply(declared, **PRUNE) == {}
    assert set(sim.guests()) == {101, 102, 201, 300, 301}


@pytest.mark.parametrize("host", [{"name": "web2", "vmid": 120}, {"name": "app"}])
def test_a_guest_whose_host_now_means_another_is_refused(sim, playbooks, host):
    declared = {**hosts(), "web2": {**host, "owner": "shop", "create": {"node": "pve1"}}}
    assert "the host web2 has its name" in playbooks.apply(declared, **PRUNE)["web1"]
    assert 102 in sim.guests()


def test_nothing_is_pruned_while_a_host_is_refused(sim, playbooks):
    assert set(playbooks.apply({**WEB1, "box": {**hosts()["box"], "config": {"coers": 2}}}, **PRUNE)) == {"box"}
    assert "web2 (102), of the owner shop: nothing is pruned while a host is refused" in playbooks.output
    assert "box (201)" not in playbooks.output
    assert sim.writes == []


def test_nothing_is_pruned_after_a_host_has_failed(sim, playbooks):
    sim.intercept("PUT", "*/201/config", status=403, reason="Permission check failed")
    failures = playbooks.apply(hosts(config={"cores": 3}), **PRUNE)
    assert set(failures) == {"box"}
    assert "web2 (102): not tried, as box failed" in failures["box"]
    assert sim.guests()[102].running


def test_an_inventory_without_the_owner_is_refused(playbooks):
    assert "no host of the inventory has an owner" in playbooks.refusal({"web1": {"name": "web1"}}, **PRUNE)


def test_another_inventory_with_the_same_owner_is_refused(playbooks):
    other = {"nobodys": {"name": "nobodys", "owner": "shop"}}
    assert "may be another inventory" in playbooks.refusal(other, **PRUNE)


def test_destroy_prunes_nothing(sim, playbooks):
    assert playbooks.apply(WEB1, playbook="destroy", **PRUNE) == {}
    assert set(sim.guests()) == {102, 201, 300, 301}


@pytest.mark.parametrize("edited", [{"delete": "tags"}, {"tags": "owner.lab"}, {"name": "keep-me"}])
def test_a_guest_that_is_retagged_after_the_planning_stays_running(sim, playbooks, edited):
    assert playbooks.apply(hosts(), meanwhile=lambda: edit(sim, 102, **edited), **PRUNE)
    assert sim.guests()[102].running


def test_a_guest_that_is_retagged_during_its_shutdown_stays(sim, playbooks):
    sim.intercept("POST", "*/102/status/shutdown", before=lambda _: sim.edit_config(102, tags="prod"))
    assert "has lost the tag" in playbooks.apply(hosts(), **PRUNE)["web1"]
    assert 102 in sim.guests()


def test_an_approved_plan_allows_no_further_pruning(playbooks):
    playbooks.plan(hosts(), **PRUNE)
    assert "box (201): it would destroy the guest" in playbooks.refusal(WEB1, guest_plan_file=playbooks.file, **PRUNE)


@pytest.mark.parametrize("change", ["declared", "retagged", "replaced", "not asked"])
def test_an_approved_pruning_is_stale_once_the_guest_is_not_the_one_to_prune(sim, run, playbooks, change):
    playbooks.plan(hosts(), **PRUNE)
    declared = {**hosts(), **({"web2": {"name": "web2", "owner": "shop"}} if change == "declared" else {})}
    if change == "retagged":
        edit(sim, 102, tags="prod")
    if change == "replaced":
        run("guest", vmid=102, state="absent")
        add_vm(sim, 102, "web2", running=True)
        run("guest", vmid=102, owner="shop")
    message = playbooks.refusal(declared, guest_plan_file=playbooks.file, guest_prune=change != "not asked")
    assert "The approved plan is stale. web2 (102): " in message


@pytest.mark.parametrize("drop", ["before", "after"])
@pytest.mark.parametrize("nth", [1, 2, 3])
def test_the_approved_plan_finishes_a_pruning_that_was_interrupted_at_any_write(sim, playbooks, clock, nth, drop):
    approved, declared = {"guest_plan_file": playbooks.file, **PRUNE}, {"web1": {**WEB1["web1"], "wait_timeout": 1}}
    playbooks.plan(declared, **PRUNE)

    def go_down(_request):
        sim.intercept(times=None, drop="before")

    sim.intercept(where=lambda request: request.is_write, nth=nth, before=go_down, drop=drop)
    with clock.hurried():
        assert playbooks.apply(declared, **approved)
    sim.heal()
    assert playbooks.apply(declared, **approved) == {}
    assert set(sim.guests()) == {101, 300, 301}


def test_one_cluster_by_two_addresses_is_one_estate(sim, playbooks):
    declared = {"web1": {**WEB1["web1"], "api_host": "pve1.test"}, "box": {**hosts()["box"], "api_host": "pve2.test"}}
    assert playbooks.apply(declared, **PRUNE) == {}
    assert [each.name for each in playbooks.fleet.pruned] == ["web2 (102)"]
    assert set(sim.guests()) == {101, 201, 300, 301}


def test_each_cluster_is_pruned_by_its_own_hosts(sim):
    other = Simulator(task_seconds=0)
    for vmid, name in ((101, "web1"), (102, "web2"), (103, "web3")):
        add_vm(other, vmid, name)
        Modules(other)("guest", vmid=vmid, owner="shop")
    doors = Doors(sim, other)
    doors.clear_requests, doors.writes = sim.clear_requests, []
    here, there = ({"api_host": address, "owner": "shop"} for address in doors.addresses)
    declared = {**hosts(**here), **{f"far{n}": {"name": f"web{n}", "vmid": 100 + n, **there} for n in (1, 2)}}
    prepared = prepare("apply", Modules(doors), declared, "admin", False, PRUNE)
    take_turns(prepared, Modules(doors), "admin")
    assert prepared.run.pruned == ["web2 (102) at 127.0.0.1:1", "web3 (103) at 127.0.0.1:2"]
    assert set(sim.guests()) == {101, 201, 300, 301}
    assert set(other.guests()) == {101, 102}
    other.reset()


def test_a_pruned_guest_is_backed_up_to_the_storage_that_its_host_had(sim, run, playbooks):
    run("guest", vmid=102, owner="shop", final_backup="local")
    playbooks.plan(hosts(), **PRUNE)
    assert "back it up to local before it is destroyed" in playbooks.output
    assert playbooks.apply(hosts(), guest_plan_file=playbooks.file, **PRUNE) == {}
    assert 102 not in sim.guests()
    assert len(sim.backups(102)) == 1


def test_a_guest_is_not_pruned_until_its_final_backup_succeeds(sim, playbooks):
    sim.fail_task("vzdump", "No space left on device")
    assert "No space left" in str(playbooks.apply(hosts(final_backup="local"), **PRUNE))
    assert 102 in sim.guests()
    assert playbooks.apply(hosts(final_backup="local"), **PRUNE) == {}
    assert 102 not in sim.guests()
    assert len(sim.backups(102)) == 1


def test_a_guest_is_not_pruned_if_its_final_backup_would_skip_a_volume(sim, playbooks):
    edit(sim, 102, scsi1="local-lvm:1,backup=0")
    assert "would leave out scsi1" in str(playbooks.apply(hosts(final_backup="local"), **PRUNE))
    assert sim.guest(102).running


def test_nothing_is_pruned_if_a_host_is_refused_once_all_plans_are_compared(sim, playbooks):
    sim.add_backup_job("nightly", 101, 102)
    declared = {"web1": {**WEB1["web1"], "purge": True, "backup_jobs": {"nightly": "absent"}}}
    assert "box (201): not tried, as web1 failed" in playbooks.apply(declared, **PRUNE)["web1"]
    assert sim.writes == []
