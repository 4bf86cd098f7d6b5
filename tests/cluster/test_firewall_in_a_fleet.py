"""The cluster's firewall in the playbooks, together with the guests whose rules name its groups, sets and aliases."""

from tests.support.fleet_objects import NEW
from tests.support.ha import add_guest

SSH = {"type": "in", "action": "ACCEPT", "macro": "SSH"}
FIREWALL = {
    "enable": True,
    "aliases": {"monitor": "192.0.2.9"},
    "ipsets": {"management": ["127.0.0.1"], "admins": ["192.0.2.0/28"]},
    "groups": {"web": [{**SSH, "macro": "HTTPS"}]},
}
GONE = {"aliases": {"monitor": "absent"}, "ipsets": {"admins": "absent"}, "groups": {"web": "absent"}}
RULES = [{"type": "group", "action": "web"}, {**SSH, "source": "+admins"}, {**SSH, "source": "dc/monitor"}]
BOX = {"type": "ct", "clone": {"source": "debian-12-ct", "full": True}}


def hosts(firewall, rules=RULES, **options):
    own = {"firewall": {"enable": True, "rules": rules}, "cluster": {"firewall": firewall}, **options}
    return {"vm": {**NEW, **own}, "box": {**BOX, **own}}


def test_it_comes_before_the_guests_and_goes_after_their_rules(sim, site):
    site.converges(hosts(FIREWALL))
    assert "switch the firewall on" in site.plan_output
    assert [len(sim.firewall(guest.vmid)["rules"]) for guest in sim.guests().values() if not guest.is_template] == [
        3,
        3,
    ]

    site.plan(hosts(GONE))
    assert "is still used by" in " ".join(site.complaints.values())

    site.converges(hosts(GONE, [SSH]))
    assert sim.security_groups() == {}
    assert list(sim.firewall(None)["ipsets"]) == ["management"]


def test_a_new_guest_cannot_name_what_the_same_run_deletes(site):
    site.converges({"vm": {**NEW, "cluster": {"firewall": FIREWALL}}})
    assert "of guest box" in site.apply({"box": hosts(GONE)["box"]}, guest_plan_file=None)["box"]
    assert site.sim.writes == []


def test_it_goes_with_its_guests(sim, site):
    site.converges(hosts(FIREWALL))
    site.converges(hosts(GONE, state="absent"))
    assert sim.security_groups() == {}


def test_destroy_goes_by_the_declared_address_too(sim, site):
    sim.set_firewall(
        None, enable=1, ipsets={"management": ["127.0.0.1"]}, rules=[{**SSH, "macro": "PMG", "source": "10.0.0.5"}]
    )
    add_guest(sim, vmid=101)
    declared = {"controller_address": "10.0.0.5", "ipsets": {"management": "absent"}}
    inventory = {"guest101": {"vmid": 101, "cluster": {"firewall": declared}}}
    assert site.apply(inventory, playbook="destroy", guest_plan_file=None) == {}
    assert sim.firewall(None)["ipsets"] == {}
