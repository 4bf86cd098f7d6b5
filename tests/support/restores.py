"""The playbook restore, in process, on a cluster that has a Backup Server."""

import json
import time

from tests.support.guests import add_ct, add_vm
from tests.support.saved_plans import Playbooks

HOUR, DAY = 3600, 86400
CLONE = {"clone": {"source": "tpl"}}


def ago(seconds):
    return int(time.time()) - seconds


def lose(sim, vmid=101, name="web", *, age=HOUR, type="vm", notes="", storage="pbs", **config):
    """Create a guest, back it up and lose it. Return the backup's volume."""
    {"vm": add_vm, "ct": add_ct}[type](sim, vmid, name, **config)
    volume = sim.add_backup(vmid, storage, ctime=ago(age), notes=notes)
    sim.lose(vmid)
    return volume


def restored(sim):
    """Return the backup that each restore since the log was cleared has asked for, by vmid."""
    creations = [each.params for each in sim.writes if each.path.endswith(("/qemu", "/lxc"))]
    return {int(params["vmid"]): params.get("archive") or params.get("ostemplate") for params in creations}


def named(hosts):
    return {name: {"name": name, **options} for name, options in hosts.items()}


class Restores(Playbooks):
    """`hosts` has the options of guest_plan by host, whose name is the guest's."""

    def check(self, hosts, who="operator", **variables):
        """Run it in check mode. Return the messages of the hosts that fail."""
        self._prepare("restore", named(hosts), who, True, variables)
        return self.complaints

    def save(self, hosts):
        """Run it in check mode, and return the plan that it has saved."""
        assert self.check(hosts, "admin", guest_plan_file=self.file) == {}, self.complaints
        return json.loads(self.file.read_text())

    def restore(self, hosts, **options):
        """Return the messages of the hosts that have failed."""
        return self.apply(named(hosts), playbook="restore", **{"guest_serial": None, **options})

    def converges(self, hosts, apply_too=True, **options):
        """Check, restore, and see that neither it nor apply has work left. Return what was restored."""
        assert self.check(hosts) == {}
        plan = self.output
        assert self.restore(hosts, **options) == {}
        done, warnings = (
            restored(self.sim),
            [text for each in self.results.values() for text in each.get("warnings", ())],
        )
        assert [text for text in warnings if "did not show" in text] == [], warnings
        for playbook in ("restore", "apply") if apply_too else ("restore",):
            assert self.apply(named(hosts), playbook=playbook, guest_serial=None) == {}
            assert self.sim.writes == []
        self.output = plan
        return done

    def refused(self, name, options, who="operator"):
        """Return why check mode and the real run both refuse a host before any write."""
        checked = self.check({name: options}, who)
        assert self.restore({name: options}, who=who) == checked
        assert self.sim.writes == []
        return checked[name]
