"""Pools, mappings, jobs and the nodes' firewalls, as far as no recording shows them."""

from __future__ import annotations

import pytest

from tests.pvesim import ApiError, Simulator

from .support import Client


def test_only_current_releases_want_a_pool_s_name_to_begin_with_a_letter():
    old = Simulator(release="8.4")
    old.add_pool("1st")
    assert "1st" in old.pools()


def test_only_release_8_takes_maxfiles():
    old = Simulator(release="8.4")
    old.add_backup_job("nightly", all=1, maxfiles=2)
    assert old.backup_jobs()["nightly"]["maxfiles"] == 2


def test_a_storage_gets_what_is_granted_on_its_pool(sim):
    sim.add_token("member", {"/pool/team": ["Datastore.Audit"]})
    sim.call("root", "PUT", "/pools", poolid="team", storage="shared")
    rows = Client(sim, "member").data("GET", "/cluster/resources", type="storage")
    assert {row["storage"] for row in rows} == {"shared"}


def test_a_fleecing_storage_takes_a_privilege_of_its_own(sim):
    sim.add_token("jobs", {"/": ["Sys.Modify"], "/storage/local": ["Datastore.Allocate"]})
    with pytest.raises(ApiError, match=r"/storage/local-lvm, Datastore\.AllocateSpace"):
        sim.call("jobs", "POST", "/cluster/backup", schedule="daily", all=1, fleecing="1,storage=local-lvm")


def test_a_node_may_have_several_devices_in_a_mapping_but_only_one_folder(sim):
    cards = [f"node=pve1,path=0000:8{slot}:00.0,id=10de:2204" for slot in (1, 2)]
    sim.call("root", "POST", "/cluster/mapping/pci", id="gpu", map=cards)
    assert sim.mappings("pci")["gpu"]["map"] == cards
    with pytest.raises(ApiError, match="Node 'pve2' is specified 2 times"):
        sim.call("root", "POST", "/cluster/mapping/dir", id="share", map=["node=pve2,path=/a", "node=pve2,path=/b"])


def test_a_node_s_rules_are_its_own_and_follow_a_group_s_new_name(sim):
    sim.add_security_group("web")
    sim.set_node_firewall("pve2", rules=[{"type": "group", "action": "web"}])
    sim.call("root", "POST", "/cluster/firewall/groups", group="www", rename="web")
    assert [row["action"] for row in sim.call("auditor", "GET", "/nodes/pve2/firewall/rules")] == ["www"]
    assert sim.call("auditor", "GET", "/nodes/pve1/firewall/rules") == []
    assert sim.firewall(None)["rules"] == []
