"""The option owner: its tag and mark, other owners' guests, and copies."""

import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.plugin_utils.export.inventory_files import inventory_files
from tests.docs.pages import as_options
from tests.pvesim import SECRET
from tests.support.doctor import Advice
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.role import play_role
from tests.support.saved_plans import Playbooks

KINDS = pytest.mark.parametrize(("kind", "add"), [("vm", add_vm), ("ct", add_ct)])


def config(sim, vmid):
    return sim.call("root", "GET", f"{sim.path(vmid)}/config")


def copy_by_hand(sim, vmid, newid, name):
    key = "name" if "qemu" in sim.path(vmid) else "hostname"
    sim.call("root", "POST", f"{sim.path(vmid)}/clone", newid=newid, full=1, **{key: name})
    sim.settle()


@KINDS
@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_a_guest_is_adopted_in_one_write(sim, run, kind, add):
    add(sim, 101, "web", running=True, tags="prod", description="The shop")
    result = converges(run, "guest", type=kind, name="web", owner="Shop")
    assert len(result["sent"]) == 1
    assert set(changes(result)) == {"tags", "owner"}
    assert changes(result)["owner"] == (None, "shop")
    assert config(sim, 101)["tags"] == "owner.shop;prod"
    assert config(sim, 101)["description"].strip() == "The shop\n\n[steady.proxmox owner: shop, vmid 101, name web]"


@KINDS
def test_a_clone_of_another_owners_template_gets_its_own_tag_and_mark(sim, run, kind, add):
    add(sim, 900, "base", template=True)
    run("guest", type=kind, name="base", state="template", owner="images")
    result = converges(run, "guest", type=kind, name="web", clone={"source": "base"}, owner="shop")
    vmid = result["guest"]["vmid"]
    assert config(sim, vmid)["tags"] == "owner.shop"
    assert config(sim, vmid)["description"].strip() == f"[steady.proxmox owner: shop, vmid {vmid}, name web]"
    assert config(sim, 900)["tags"] == "owner.images"


def test_a_clone_that_was_interrupted_with_the_inherited_tag_is_finished(sim, run):
    add_vm(sim, 900, "base", template=True, tags="owner.images")
    declared = {"name": "web", "vmid": 101, "clone": {"source": "base"}, "owner": "shop"}
    sim.intercept("POST", "*/config", status=403, reason="Permission check failed")
    run.error("guest", **declared)
    assert config(sim, 101)["tags"] == "owner.images"
    converges(run, "guest", **declared)
    assert config(sim, 101)["tags"] == "owner.shop"


def test_the_role_creates_an_owned_guest(sim, run):
    add_vm(sim, 900, "base", template=True)
    options = {"name": "web", "vmid": 101, "clone": {"source": "base"}, "owner": "shop", "config": {"tags": ["web"]}}
    result, _ = play_role(run, options)
    assert not result["failed"]
    assert config(sim, 101)["tags"] == "owner.shop;web"
    assert is_settled(run, "guest", **options)


def test_an_owned_guest_that_is_as_declared_costs_no_further_request(sim, run):
    add_vm(sim)
    run("guest", name="web", owner="shop", config={"tags": ["web"]})
    counts = []
    for owner in (None, "shop"):
        assert is_settled(run, "guest", name="web", owner=owner, config={"tags": ["web"]})
        counts.append(len(sim.requests))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("how", [{"name": "web"}, {"vmid": 101}, {"vmid": 101, "state": "absent"}])
def test_another_owners_guest_is_refused(sim, run, how):
    add_vm(sim, tags="owner.lab")
    assert "belongs to lab, not to shop" in refusal(run, "guest", owner="shop", **how)


def test_a_guest_changes_hands_by_way_of_absent(sim, run):
    add_vm(sim, tags="prod")
    run("guest", name="web", owner="lab")
    assert changes(converges(run, "guest", name="web", owner="absent"))["owner"] == ("lab", None)
    assert config(sim, 101)["tags"] == "prod"
    assert "description" not in config(sim, 101)
    converges(run, "guest", name="web", owner="shop")


def test_our_own_guest_needs_no_vmid_and_a_copy_does(sim, run):
    add_vm(sim)
    run("guest", name="web", owner="shop")
    copy_by_hand(sim, 101, 102, "copy")
    assert is_settled(run, "guest", name="web", owner="shop", vmid_range="500-599")
    assert "may be someone else's" in refusal(run, "guest", name="copy", owner="shop", vmid_range="500-599")


def test_our_own_guest_is_known_among_guests_of_its_name(sim, run):
    add_vm(sim, 105)
    run("guest", name="web", owner="shop")
    copy_by_hand(sim, 105, 102, "web")
    add_vm(sim, 103)
    assert converges(run, "guest", name="web", owner="shop", config={"cores": 3})["guest"]["vmid"] == 105


@pytest.mark.parametrize(("module", "owner"), [("guest", {"owner": "shop"}), ("guest", {}), ("vm_config", {})])
@pytest.mark.parametrize(("tags", "left"), [(["a"], "a;owner.shop"), ([], "owner.shop"), ("absent", "owner.shop")])
def test_an_exact_list_of_tags_leaves_the_owners_alone(sim, run, module, owner, tags, left):
    add_vm(sim, tags="old")
    run("guest", name="web", owner="shop")
    converges(run, module, name="web", config={"tags": tags, "description": "New"}, **owner)
    assert config(sim, 101)["tags"] == left
    assert is_settled(run, "guest", name="web", owner="shop")


def test_an_exact_list_removes_a_tag_that_only_looks_like_an_owners(sim, run):
    add_vm(sim, tags="owner.alice")
    converges(run, "guest", name="web", config={"tags": ["a"]})
    assert config(sim, 101)["tags"] == "a"


@pytest.mark.parametrize("tags", [["owner.lab"], {"owner.shop": "absent"}])
def test_tags_that_contradict_the_owner_are_refused(sim, run, tags):
    add_vm(sim)
    assert "contradicts the declared owner" in refusal(run, "guest", name="web", owner="shop", config={"tags": tags})


def test_the_tag_is_known_in_any_case(sim, run):
    sim.call("root", "PUT", "/cluster/options", **{"tag-style": "case-sensitive=1"})
    add_vm(sim, tags="Owner.Shop")
    converges(run, "guest", name="web", owner="shop", config={"tags": ["Web"]})
    assert config(sim, 101)["tags"] == "Owner.Shop;Web"


def test_a_rename_renews_the_mark(sim, run):
    add_vm(sim)
    run("guest", name="web", owner="shop")
    result = converges(run, "guest", vmid=101, owner="shop", config={"name": "app"})
    assert set(changes(result)) == {"name"}
    assert "name app]" in config(sim, 101)["description"]


def test_a_tag_that_was_removed_by_hand_comes_back(sim, run):
    add_vm(sim)
    run("guest", name="web", owner="shop")
    edit(sim, 101, delete="tags")
    converges(run, "guest", name="web", owner="shop")
    assert config(sim, 101)["tags"] == "owner.shop"


@pytest.mark.parametrize("word", ["my shop", "owner.shop", True, ["a", "b"], "a;b"])
def test_an_owner_is_one_word(sim, run, word):
    add_vm(sim)
    assert "owner: " in refusal(run, "guest", name="web", owner=word)


def test_an_exported_guest_keeps_its_owner_and_is_as_declared(sim, run):
    add_vm(sim, tags="prod")
    run("guest", name="web", owner="shop")
    variables = yaml.safe_load(inventory_files(run("guest_info")["guests"])["host_vars/web.yml"])
    assert variables["guest_owner"] == "shop"
    assert variables["guest_config"]["tags"] == ["prod"]
    assert "description" not in variables["guest_config"]
    assert is_settled(run, "guest", **as_options(variables))


def test_strict_drift_passes_over_the_tag_and_the_mark(sim, run, tmp_path):
    add_vm(sim)
    hosts, playbooks = {"web": {"name": "web", "owner": "shop"}}, Playbooks(run, tmp_path / "plan.json")

    def differing():
        return {row["key"] for row in playbooks.drift(hosts, guest_drift_strict=True)["guests"]["web"]["differences"]}

    before = differing()
    run("guest", name="web", owner="shop")
    assert before - differing() == {"tags", "owner"}
    assert "description" not in differing()


def test_the_doctor_names_what_a_reserved_tag_and_pruning_take(sim, run):
    add_vm(sim)
    sim.call("root", "PUT", "/cluster/options", **{"registered-tags": "owner.shop"})
    token = sim.add_token("reader", {"/": ["VM.Audit", "Sys.Audit", "Datastore.Audit"]})
    connection = {"api_token_id": token, "api_token_secret": SECRET}
    lacks = {name for name, _ in Advice(run, {"web": {"owner": "shop"}}, **connection).lacks}
    assert {"VM.Config.Options", "Sys.Modify"} <= lacks
    assert "VM.Allocate" not in lacks
    assert "VM.Allocate" in Advice(run, {"web": {"owner": "shop"}}, {"guest_prune": True}, **connection).text
