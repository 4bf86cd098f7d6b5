"""The examples of docs/protect/cluster-objects.md."""

import yaml

from tests.docs.pages import declared, example
from tests.support.fleet_objects import Site
from tests.support.guests import add_vm
from tests.support.outcomes import converges


def test_the_modules_task(sim, run):
    sim.add_backup_job("old", pool="other")
    (task,) = yaml.safe_load(example("docs/protect/cluster-objects.md", "what the shop's guests need"))
    result = converges(run, "cluster", **task["steady.proxmox.cluster"])
    assert result["pending"] == ["ha_rules.db-apart"]
    assert {"shop", "shop/web"} <= set(sim.pools())
    assert list(sim.backup_jobs()) == ["shop"]
    assert list(sim.mappings("pci")) == ["gpu"]


def test_the_inventorys_variable(sim, run, tmp_path):
    add_vm(sim)
    objects = yaml.safe_load(example("docs/protect/cluster-objects.md", "guest_cluster:"))["guest_cluster"]
    web = {**declared("docs/protect/cluster-objects.md", "guest_cluster:"), "cluster": objects}
    Site(run, tmp_path / "plan.json").converges({"web": web})
    assert sim.guest(101).pool == "shop"
    assert sim.backup_jobs()["nightly"]["vmid"] == "101"


def test_the_firewalls_task(sim, run):
    (task,) = yaml.safe_load(example("docs/protect/cluster-objects.md", "Let the administrators in"))
    result = converges(run, "cluster", **task["steady.proxmox.cluster"])
    assert result["harms"] == ["switch the firewall on"]
    assert list(sim.security_groups()) == ["web"]
