"""docs/start/shop.md, command by command, in the lab and with its token."""

import shlex
import subprocess

from tests.docs.pages import every_block, example, shows
from tests.permissions.test_permissions_resilience import granted_by
from tests.support.ansible import ROOT
from tools.lab import furnish

PAGE = "docs/start/shop.md"
GRANT = example(PAGE, "pveum")
LISTS = ("/pools", "/cluster/backup", "/cluster/ha/rules", "/cluster/firewall/groups", "/cluster/firewall/ipset")


def state_of(sim):
    sim.settle()
    return {
        "guests": {guest.name: (guest.node, guest.running, guest.pool) for guest in sim.guests().values()},
        "addresses": {each.name: sim.config(vmid).get("ipconfig0") for vmid, each in sim.guests().items()},
        "objects": (sim.pools(), sim.backup_jobs(), sim.ha_rules(), sim.security_groups()),
    }


def follow(ansible, server, home):
    """Run the page's commands. Return the cluster's state, the requests and the output after each playbook."""
    output, steps, exported = "", [], {}
    for language, text in every_block(PAGE):
        if language == "text":
            assert shows(text, output), output
        for line in text.splitlines() if language == "sh" and text != GRANT else ():
            program, first, *args = shlex.split(line)
            if program == "ansible-playbook":
                server.clear_requests()
                output = ansible.play(first, args=args, who="manage", diff=False, env=exported).output
                steps.append({**state_of(server), "requests": list(server.requests), "output": output})
            elif program == "export":
                name, value = first.split("=")
                exported[name] = value
            else:
                folder = home if (home / "shop").exists() else ROOT
                subprocess.run(["bash", "-ec", line], cwd=folder, env={"HOME": str(home)}, check=True)
    return steps


def test_the_shop_is_built_scaled_in_and_removed(ansible, server, tmp_path):
    furnish(server)
    lab = state_of(server)
    planned, built, audited, reviewed, scaled, removed = follow(ansible, server, tmp_path)

    assert [each for each in planned["requests"] if each.is_write] == []

    guests = {name: facts for name, facts in built["guests"].items() if name not in lab["guests"]}
    web = [f"web{number:02}" for number in range(1, 13)]
    assert sorted(guests) == ["cache", "db1", "db2", "shop-base", *web]
    assert [name for name, (_, is_running, _) in guests.items() if not is_running] == ["shop-base"]
    assert {pool for _, _, pool in guests.values()} == {"shop"}
    assert guests["db1"][0] != guests["db2"][0]
    assert len({built["addresses"][name] for name in web}) == 12
    _, jobs, rules, groups = built["objects"]
    assert len(jobs["shop-nightly"]["vmid"].split(",")) == 15
    assert len(rules["shop-db-apart"]["resources"].split(",")) == 2
    assert "disable" not in rules["shop-db-apart"]
    assert sorted(groups) == ["shop-admin", "shop-db", "shop-web"]

    reads = [each.path for each in audited["requests"] if not each.params]
    assert {path: reads.count(path) for path in LISTS} == dict.fromkeys(LISTS, 1)

    assert reviewed["guests"] == built["guests"]
    assert scaled["addresses"] == {name: each for name, each in built["addresses"].items() if name not in web[8:]}
    assert len(scaled["objects"][1]["shop-nightly"]["vmid"].split(",")) == 11

    assert removed["guests"] == lab["guests"]
    assert removed["objects"] == lab["objects"]
    assert "shop-db-apart is deleted, because it loses all of its members: db1, db2." in " ".join(
        removed["output"].split()
    )
    assert "no hosts matched" not in removed["output"]


def test_the_documented_role_has_what_the_shop_takes(ansible, server):
    furnish(server)
    privileges = granted_by(example("docs/start/permissions.md", "role add SteadyManage") + GRANT, "SteadyManage")
    server.add_token("documented", {"/": privileges})
    assert (
        "Doctor: 0 problem(s)" in ansible.play("steady.proxmox.doctor", ROOT / "examples/shop", who="documented").output
    )
