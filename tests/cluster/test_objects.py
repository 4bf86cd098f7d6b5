"""The module cluster: what holds for every kind of object, and pools and mappings."""

from collections import Counter

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._cluster.declaration import merge_objects, read_objects
from ansible_collections.steady.proxmox.plugins.module_utils._cluster.survey import export_objects, lacking_privileges
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from tests.support.guests import add_vm, edit
from tests.support.modules import changes
from tests.support.objects import GPU, objects_of, on_cluster
from tests.support.outcomes import converges, is_settled, refusal

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
SHARE = {"node": "pve1", "path": "/srv/share"}
EVERY_KIND = {
    "pools": {"shop": {"comment": "The web shop"}, "shop/web": {}},
    "backup_jobs": {"nightly": {"schedule": "02:00", "pool": "shop", "prune-backups": {"keep-daily": 7}}},
    "ha_rules": {"old": "absent"},
    "mappings": {
        "pci": {"gpu": {"map": [GPU], "mdev": True}},
        "usb": {"key": {"map": [{"node": "pve2", "id": "1050:0407"}]}},
        "dir": {"share": {"map": [SHARE], "description": "Größe: 100%"}},
    },
}


@both_releases
def test_one_run_creates_every_kind_and_a_converged_run_lists_each_once(sim, run):
    result = converges(run, "cluster", **EVERY_KIND)
    assert result["harms"] == []
    assert sim.pools()["shop"] == "The web shop"
    assert "shop/web" in sim.pools()
    assert sim.backup_jobs()["nightly"]["pool"] == "shop"
    assert sim.mappings("pci")["gpu"]["map"] == ["id=10de:2236,node=pve1,path=0000:01:00.0"]
    assert sim.mappings("dir")["share"]["description"] == "Größe: 100%"
    assert set(Counter(request.path for request in sim.requests).values()) == {1}


def test_a_kind_that_is_not_declared_is_not_read(sim, run):
    run("cluster", pools={"team": {}}, backup_jobs={}, mappings={"pci": {}})
    assert [request.path for request in sim.requests] == ["/pools"]


@both_releases
def test_one_run_deletes_every_kind_in_an_order_that_frees_each(sim, run):
    before = objects_of(sim)
    run("cluster", **EVERY_KIND)
    result = converges(
        run,
        "cluster",
        pools={"shop": "absent", "shop/web": "absent"},
        backup_jobs={"nightly": "absent"},
        mappings={"pci": {"gpu": "absent"}, "usb": {"key": "absent"}, "dir": {"share": "absent"}},
    )
    assert objects_of(sim) == before
    assert result["harms"][0] == "delete the backup job nightly"
    assert result["harms"][-2:] == ["delete the pool shop/web", "delete the pool shop"]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ({"pool": {"shop": {}}}, "Did you mean pools?"),
        ({"pools": {"shop": {"coment": "x"}}}, "pools: shop: there is no key 'coment'. Did you mean comment?"),
        ({"pools": {"shop": "absnet"}}, "takes a mapping of settings, or absent"),
        ({"pools": {"shop": False}}, "takes a mapping of settings, or absent"),
        ({"pools": "absent"}, "takes a mapping from the name of a pool"),
        ({"pools": {"two words": {}}}, "is not a pool name"),
        ({"pools": {"1st": {}}}, "must begin with a letter"),
        ({"pools": {"shop": {"comment": "0"}}}, "which Proxmox drops"),
        ({"pools": {"shop/web": {}}}, "there is no pool shop. Declare it under pools."),
        ({"mappings": {"gpu": {}}}, "there is no key 'gpu'"),
        ({"mappings": {"pci": {"gpu": {}}}}, "a new PCI mapping needs map"),
        ({"mappings": {"pci": {"gpu": {"map": []}}}}, "map: cannot be []"),
        ({"mappings": {"pci": {"gpu": {"map": [{**GPU, "path": 60.0}]}}}}, "put it in quotes"),
        ({"mappings": {"pci": {"gpu": {"map": [{**GPU, "node": "pve9"}]}}}}, "the cluster has no node 'pve9'"),
        ({"mappings": {"usb": {"key": {"map": [{"node": "pve1"}]}}}}, "entry 1: needs id"),
        ({"mappings": {"dir": {"share": {"map": [SHARE, {**SHARE, "path": "/b"}]}}}}, "pve1 has 2 entries"),
    ],
)
def test_a_mistake_is_refused_before_any_write(run, declared, expected):
    assert expected in refusal(run, "cluster", **{"pools": {"fine": {}}, **declared})


def test_all_mistakes_are_named_at_once(run):
    message = refusal(run, "cluster", pools={"a/b": {}, "c/d": {}}, backup_jobs={"nightly": {"all": True}})
    assert len(message.splitlines()) == 3


@pytest.mark.parametrize("pools", [["shop"], {"shop": None}, {"shop": True}, {"shop": "present"}])
def test_a_bare_name_creates_an_object_and_leaves_its_settings(sim, run, pools):
    converges(run, "cluster", pools=pools)
    run("cluster", pools={"shop": {"comment": "Kept"}})
    assert is_settled(run, "cluster", pools=pools)


def test_a_nested_pools_comment_is_changed_and_removed(sim, run):
    sim.add_pool("team/web", "Old")
    result = converges(run, "cluster", pools={"team/web": {"comment": " New "}})
    assert changes(result) == {"pools.team/web.comment": ("Old", "New")}
    converges(run, "cluster", pools={"team/web": {"comment": "absent"}})
    assert sim.pools()["team/web"] == ""


@pytest.mark.parametrize(
    ("use", "user"),
    [
        (lambda sim: add_vm(sim, pool="shop"), "the guest 101"),
        (lambda sim: sim.add_pool("shop/web"), "the pool shop/web"),
        (lambda sim: sim.call("root", "PUT", "/pools", poolid="shop", storage="local"), "the storage local"),
        (lambda sim: sim.add_backup_job("nightly", pool="shop"), "the backup job nightly"),
    ],
)
def test_a_pool_in_use_is_not_deleted(sim, run, use, user):
    sim.add_pool("shop")
    use(sim)
    assert f"while it is used by {user}." in refusal(run, "cluster", pools={"shop": "absent"})


def test_a_pool_is_not_deleted_under_a_job_that_the_same_run_creates(sim, run):
    jobs = {"nightly": {"schedule": "daily", "pool": "other"}}
    assert "the backup job nightly" in refusal(run, "cluster", pools={"other": "absent"}, backup_jobs=jobs)


@pytest.mark.parametrize(
    ("declared", "grant"),
    [
        ({"pools": {"other": "absent"}}, "Pool.Audit on /pool/other"),
        ({"pools": {"other": {}}}, "Pool.Audit on /pool/other"),
        ({"pools": {"team": "absent"}}, "Sys.Audit on /"),
        ({"mappings": {"pci": {"hidden": "absent"}}}, "Mapping.Audit on /mapping/pci/hidden"),
        ({"mappings": {"usb": {"key": "absent"}}}, "VM.Audit on /vms"),
        ({"backup_jobs": {"old": "absent"}}, "Sys.Audit on /"),
        ({"ha_rules": {"old": "absent"}}, "Sys.Audit on /"),
    ],
)
def test_a_login_that_cannot_see_an_object_or_its_users_stops(sim, run, declared, grant):
    sim.add_mapping("pci", "hidden")
    sim.add_mapping("usb", "key")
    sim.add_token("narrow", {"/pool/team": ["Pool.Audit", "Pool.Allocate"], "/mapping/usb": ["Mapping.Modify"]})
    sim.clear_requests()
    assert f"Grant it {grant}." in run.error("cluster", who="narrow", **declared)
    assert sim.writes == []


def test_a_login_deletes_the_pool_that_its_privileges_go_with(sim, run):
    sim.add_token("narrow", {"/": ["Sys.Audit"], "/pool/other": ["Pool.Audit", "Pool.Allocate"]})
    run("cluster", who="narrow", pools={"other": "absent"})
    assert "other" not in sim.pools()


def test_a_map_is_compared_by_meaning_and_kept_by_an_edit_of_another_key(sim, run):
    sim.add_mapping("pci", "gpu", live=True)
    stored = sim.mappings("pci")["gpu"]["map"]
    entries = [{"id": "10DE:2204", "path": "0000:81:00.0", "node": "pve2"}, "id=10de:2204,path=0000:81:00.0,node=pve1"]
    assert is_settled(run, "cluster", mappings={"pci": {"gpu": {"map": entries, "mdev": False}}})
    converges(run, "cluster", mappings={"pci": {"gpu": {"description": "Cards", "live_migration_capable": False}}})
    assert sim.mappings("pci")["gpu"] == {"map": stored, "description": "Cards"}


@pytest.mark.parametrize(
    ("sort", "device"),
    [("pci", {"hostpci0": "mapping=thing"}), ("usb", {"usb0": "mapping=thing"}), ("dir", {"virtiofs0": "thing"})],
)
@pytest.mark.parametrize("running", [False, True], ids=["in force", "perhaps pending"])
def test_a_mapping_that_a_vm_uses_is_not_deleted(sim, run, sort, device, running):
    sim.add_mapping(sort, "thing")
    edit(sim, add_vm(sim, running=running, hotplug="0"), **device)
    assert "used by vm web (101)" in refusal(run, "cluster", mappings={sort: {"thing": "absent"}})


def test_a_mapping_that_only_a_snapshot_has_is_not_deleted(sim, run):
    sim.add_mapping("usb", "key")
    vmid = add_vm(sim, usb0="mapping=key")
    sim.call("root", "POST", f"{sim.path(vmid)}/snapshot", snapname="before")
    sim.settle()
    edit(sim, vmid, delete="usb0")
    assert "the snapshot before of vm web (101)" in refusal(run, "cluster", mappings={"usb": {"key": "absent"}})


def test_an_export_says_that_it_may_lack_what_the_login_cannot_see(sim):
    sim.add_token("narrow", {"/pool/team": ["Pool.Audit"], "/mapping/usb": ["Mapping.Use"]})
    exported, warnings = on_cluster(sim, export_objects, "narrow")
    assert list(exported["pools"]) == ["team"]
    assert "pools may be incomplete: this login cannot see every pool. Grant it Pool.Audit on /pool." in warnings
    assert "mappings.pci may be incomplete" in " ".join(warnings)
    assert "mappings.usb" not in " ".join(warnings)


def test_a_mapping_keeps_the_node_of_a_vm_that_uses_it(sim, run):
    sim.add_mapping("dir", "share")
    add_vm(sim, node="pve2", virtiofs0="share")
    assert "on pve2 could no longer start" in refusal(run, "cluster", mappings={"dir": {"share": {"map": [SHARE]}}})


def test_a_mapping_is_not_deleted_while_a_vm_is_out_of_sight(sim, run):
    sim.add_mapping("pci", "gpu")
    add_vm(sim, node="pve2")
    sim.set_offline("pve2")
    assert "its node pve2 is offline" in refusal(run, "cluster", mappings={"pci": {"gpu": "absent"}})


def test_hosts_may_spell_an_object_differently_but_not_mean_another():
    def job(**settings):
        return read_objects({"backup_jobs": {"nightly": settings}})

    united = merge_objects({"a": job(schedule="02:00"), "b": job(schedule="2:0"), "c": read_objects({"pools": ["p"]})})
    assert {kind: list(specs) for kind, specs in united.items()} == {"pools": ["p"], "backup_jobs": ["nightly"]}
    with pytest.raises(Refusal, match=r"backup_jobs\.nightly: the hosts a and b declare it differently"):
        merge_objects({"a": job(schedule="02:00"), "b": job(schedule="03:00")})


def test_an_export_names_what_it_cannot_declare(sim, run):
    sim.add_pool("notes", "one\ntwo")
    exported, warnings = on_cluster(sim, export_objects, "auditor")
    assert exported["pools"]["notes"] == {}
    assert warnings == ["pools.notes: comment is left out, as 'one\\ntwo' cannot be declared."]


@both_releases
def test_the_privileges_that_are_named_suffice(sim, run):
    sim.add_pool("former")
    declared = {**EVERY_KIND, "pools": {**EVERY_KIND["pools"], "former": "absent"}}
    sim.add_token("bare", {})
    acl = {}
    for lack in on_cluster(sim, lambda cluster: lacking_privileges(cluster, read_objects(declared)), "bare"):
        acl.setdefault(lack.path, []).append(lack.privilege)
    # An entry takes the place of what its path inherits.
    sim.add_token("granted", {path: [p for up in acl if path.startswith(up) for p in acl[up]] for path in acl})
    assert run("cluster", who="granted", **declared)["changed"]
    assert on_cluster(sim, lambda cluster: lacking_privileges(cluster, read_objects(declared)), "granted") == []


@pytest.mark.parametrize(
    ("status", "times", "advice"),
    [
        (403, None, "this login cannot read the pools. Grant it Pool.Audit on /pool."),
        (501, None, "could not read the pools. Proxmox said: the reason."),
        (501, 1, "could not read the pools. Run again."),
    ],
)
def test_only_a_forbidden_list_is_blamed_on_privileges(sim, run, status, times, advice):
    sim.intercept("GET", "/pools", status=status, reason="the reason", times=times)
    assert run.error("cluster", pools=["shop"]) == f"pools: {advice}"
    assert sim.writes == []
