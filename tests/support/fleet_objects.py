"""Inventories with guest_cluster, which a host has here as the option `cluster`."""

from tests.support.ha import add_guest
from tests.support.saved_plans import Playbooks

JOB = {"schedule": "02:00", "storage": "local"}
APART = {"ha_rules": {"apart": {"type": "resource-affinity", "affinity": "negative"}}}
NEW = {"clone": {"source": "debian-12", "full": True, "storage": "shared"}}
OBJECTS = {
    "pools": {"shop": {"comment": "The shop"}},
    "backup_jobs": {"nightly": JOB},
    "mappings": {"usb": {"key": {"map": [{"node": "pve1", "id": "1234:5678"}]}}},
}
MEMBER = {"pool": "shop", "backup_jobs": ["nightly"], "cluster": OBJECTS}
PURGED = {"state": "absent", "purge": True}


def members(sim, job="nightly"):
    return sorted(sim.guest(int(vmid)).name for vmid in sim.backup_jobs()[job]["vmid"].split(","))


def existing(sim, *vmids, **options):
    for vmid in vmids:
        add_guest(sim, vmid=vmid, **options)
    return {f"guest{vmid}": {"vmid": vmid} for vmid in vmids}


def with_options(hosts, **options):
    return {name: {**own, **options} for name, own in hosts.items()}


def paths(requests):
    return [f"{each.method} {each.path}" for each in requests]


class Site(Playbooks):
    def _prepare(self, playbook, hosts, *rest):
        return super()._prepare(playbook, {name: {"name": name, **own} for name, own in hosts.items()}, *rest)

    def converges(self, hosts):
        """Plan with the read-only token, apply that very plan, and see that a second run has nothing to do."""
        self.plan(hosts)
        assert self.complaints == {}, self.complaints
        self.plan_output, self.plan_warnings = self.output, "\n".join(self.fleet.warnings)
        failed = self.apply(hosts)
        assert failed == {}, failed
        warnings = [text for each in self.results.values() for text in each.get("warnings", ())]
        assert [text for text in warnings if "did not show" in text and "as HA chooses" not in text] == []
        self.writes, self.applied, batches = list(self.sim.writes), self.summary, self.batches
        assert self.apply(hosts, guest_plan_file=None) == {}
        assert self.sim.writes == []
        assert "0 to create, 0 to change, 0 to destroy" in self.output
        assert "Cluster objects" not in self.output
        self.batches = batches
