"""Selection and approval fail closed, also where playbooks are chained with plays of the user's."""

import pytest
import yaml

from tests.docs.pages import example
from tests.support.guests import add_vm, edit
from tests.support.plays import SHOW, imported, ran

NAMES = ("web", "db", "mail")
CORES = {"guest_config": {"cores": 2}}
ROLE = {"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}


@pytest.fixture
def hosts(server):
    for vmid, name in enumerate(NAMES, 101):
        add_vm(server, vmid, name, scsi0="shared:1")
    return {name: {} for name in NAMES}


def written(server):
    return sorted({server.guest(int(write.path.split("/")[4])).name for write in server.writes})


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ("{{ [] | join(',') }}", "guest_hosts is blank"),
        (None, "guest_hosts is blank"),
        ([" "], "guest_hosts is blank"),
        ("web,dbb", "Did you mean db?"),
        ("!dbb", "'dbb' selects no host"),
        ("nothing*", "has no host in nothing*"),
    ],
)
def test_a_doubtful_selection_is_refused(ansible, server, hosts, selection, message):
    run = ansible.play([imported("apply", guest_hosts=selection, guest_state="absent"), SHOW], hosts, ok=False)
    assert message in run.output
    assert server.requests == []
    assert ran(run) == []


def test_an_empty_list_selects_no_host_and_is_no_failure(ansible, server, hosts):
    plays = [imported(name, guest_hosts=[], guest_state="absent") for name in ("apply", "destroy", "drift")]
    assert ran(ansible.play([*plays, SHOW], hosts)) == sorted(NAMES)
    assert server.requests == []


def test_an_empty_list_leaves_no_older_plan_or_report(ansible, server, hosts, tmp_path):
    files = {"guest_plan_file": "plan.json", "guest_plan_markdown": "plan.md", "guest_drift_markdown": "drift.md"}
    for name in files.values():
        (tmp_path / name).write_text("older")
    plays = [imported(name, guest_hosts=[]) for name in ("plan", "drift")]
    assert ran(ansible.play([*plays, SHOW], dict.fromkeys(hosts, files))) == sorted(NAMES)
    assert [name for name in files.values() if (tmp_path / name).exists()] == []
    assert server.requests == []


def test_a_pattern_that_only_narrows_starts_from_the_guests(ansible, server, hosts, tmp_path):
    inventory = {"proxmox_guests": {"hosts": {"web": CORES, "db": CORES}}, "others": {"hosts": {"mail": CORES}}}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump(inventory))
    ansible.apply(tmp_path / "hosts.yml", args=["-e", "guest_hosts=!db"])
    assert written(server) == ["web"]


@pytest.mark.parametrize("args", [[], ["--limit", "web"]], ids=["alone", "under a limit"])
def test_an_inventory_that_does_not_parse_fails(ansible, server, tmp_path, args):
    (tmp_path / "hosts.yml").write_text("proxmox_guests: {hosts: {web: }")
    assert "inventory" in ansible.apply(tmp_path / "hosts.yml", args=args, ok=False).output.rpartition("ERROR")[2]
    assert server.requests == []


def test_one_unread_file_of_an_inventory_refuses_the_run(ansible, server, hosts, tmp_path):
    (tmp_path / "inventory").mkdir()
    (tmp_path / "inventory/a.yml").write_text(yaml.safe_dump({"proxmox_guests": {"hosts": {"web": CORES}}}))
    (tmp_path / "inventory/b.yml").write_text("keep: {hosts: {web: }")
    assert "b.yml" in ansible.apply(tmp_path / "inventory", ok=False).errors["web"]
    assert server.requests == []


def test_the_condition_of_an_import_sees_the_declared_state_and_bounds_the_plan(ansible, server, hosts):
    hosts.update(web={"guest_state": "started"}, db={"guest_state": "absent"})
    destroy = {**imported("destroy", guest_hosts="all"), "when": "guest_state | default('') == 'absent'"}
    run = ansible.play([destroy], hosts)
    assert list(server.guests()) == [101, 103]
    assert "0 to change, 1 to destroy, 0 as declared" in run.output
    assert "Applied: 0 created, 0 changed, 1 destroyed, 0 failed." in run.output


def test_a_declaration_beside_the_playbook_is_not_passed_over(ansible, server, hosts, tmp_path):
    site = tmp_path / "site"
    (site / "host_vars").mkdir(parents=True)
    (site / "host_vars" / "db.yml").write_text(yaml.safe_dump({**CORES, "port": 5432}))
    (site / "site.yml").write_text(yaml.safe_dump([imported("apply")]))
    assert "db.yml sets guest_config, but" in ansible.play(site / "site.yml", hosts, ok=False).errors["web"]
    assert server.writes == []
    # As in AWX, whose own inventory has taken the variables over.
    ansible.play(site / "site.yml", {**hosts, "db": CORES})
    assert written(server) == ["db"]


@pytest.mark.parametrize(
    ("playbook", "limit", "goes_on"),
    [
        ("steady.proxmox.apply", "pve1", False),
        ([imported("apply")], "@nodes.txt", False),
        ([imported("evacuate"), SHOW], "pve1", False),
        ([imported("apply"), SHOW], "pve1", True),
    ],
)
def test_a_limit_that_leaves_no_guest_fails_unless_other_plays_can_do_without(
    ansible, server, hosts, tmp_path, playbook, limit, goes_on
):
    inventory = {"proxmox_guests": {"hosts": hosts}, "nodes": {"hosts": {"pve1": {}}}}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump(inventory))
    (tmp_path / "nodes.txt").write_text("pve1\n")
    run = ansible.play(playbook, tmp_path / "hosts.yml", args=["--limit", limit, "-e", "guest_from=pve1"], ok=goes_on)
    assert ("--limit leaves none" in run.output, ran(run)) == (not goes_on, ["pve1"] * goes_on)
    assert server.requests == []


def test_destroy_only_destroys(ansible, server, hosts):
    started = {"hosts": "web", "gather_facts": False, "tasks": [{"set_fact": {"guest_state": "started"}}]}
    ansible.play([started, imported("destroy", guest_hosts="web")], hosts)
    assert [write.method for write in server.writes] == ["DELETE"]


def test_destroy_names_the_vmid_that_the_guest_really_has(ansible, server, hosts):
    add_vm(server, 120, "files1")
    run = ansible.play("steady.proxmox.destroy", hosts, args=["-e", "guest_vmid=110 guest_name=files1"], ok=False)
    assert "files1 has the vmid 120" in run.errors["files1"]
    assert server.writes == []


@pytest.mark.parametrize("plays", [[imported("apply")], [ROLE]], ids=["apply", "role"])
@pytest.mark.parametrize("given", ["guest_plan_file=", "guest_approved=", "guest_plan_file=missing.json"])
def test_a_blank_or_missing_plan_is_refused(ansible, server, hosts, plays, given):
    run = ansible.play(plays, {"web": CORES}, args=["-e", given], ok=False)
    assert given.partition("=")[0] in run.errors["web"]
    assert server.writes == []


def test_the_role_is_held_to_a_saved_plan(ansible, server, hosts):
    edit(server, 101, scsi1="shared:1")
    saved, hosts = ["-e", "guest_plan_file=plan.json"], {"web": CORES, "db": CORES, "mail": {}}
    ansible.play("steady.proxmox.plan", hosts, args=saved, who="auditor")
    run = ansible.play([ROLE], {**hosts, "web": {**CORES, "guest_disks": {"scsi1": "absent"}}}, args=saved, ok=False)
    assert "stale. web: it would destroy the volume" in run.errors["web"]
    assert sorted(run.errors) == ["db", "web"]
    assert server.writes == []
    ansible.play([ROLE], hosts, args=saved)
    assert written(server) == ["db", "web"]


def test_the_role_changes_no_guest_that_guest_hosts_leaves_out(ansible, server, hosts):
    run = ansible.play([ROLE], hosts, args=["-e", "guest_hosts=web guest_state=absent"], ok=False)
    assert "guest_hosts leaves out db" in run.errors["db"]
    assert list(server.guests()) == [102, 103]


def test_approved_work_of_a_host_that_has_left_the_group_is_not_passed_over(ansible, server, hosts, tmp_path):
    saved, file = ["-e", "guest_plan_file=plan.json"], tmp_path / "hosts.yml"
    groups = {"proxmox_guests": {"hosts": {"web": CORES, "db": CORES}}, "others": {"hosts": {"mail": CORES}}}
    file.write_text(yaml.safe_dump(groups))
    ansible.play("steady.proxmox.plan", file, args=[*saved, "-e", "guest_hosts=all"], who="auditor")
    groups["others"]["hosts"]["db"] = groups["proxmox_guests"]["hosts"].pop("db")
    file.write_text(yaml.safe_dump(groups))
    error = ansible.apply(file, args=saved, ok=False).errors["web"]
    assert "db: has approved work, but has left proxmox_guests" in error
    assert "mail" not in error
    assert server.writes == []


def test_a_saved_plan_with_a_refused_host_cannot_be_applied(ansible, server, hosts):
    saved, hosts = ["-e", "guest_plan_file=plan.json"], {"web": CORES, "db": {"guest_config": {"cores": 0}}}
    ansible.play("steady.proxmox.plan", hosts, args=saved, who="auditor", ok=False)
    assert "It refuses db" in ansible.apply(hosts, args=[*saved, "--limit", "web"], ok=False).errors["web"]
    assert server.writes == []


@pytest.mark.parametrize(("playbook", "cores"), [("apply", 0), ("drift", 2), ("plan", 0)])
def test_a_later_play_runs_on_the_hosts_that_have_not_failed(ansible, hosts, playbook, cores):
    run = ansible.play([imported(playbook), SHOW], {**hosts, "web": {"guest_config": {"cores": cores}}}, ok=False)
    assert ran(run) == ["db", "mail"]
    assert list(run.errors) == ["web"]


@pytest.mark.parametrize("first", [imported("apply"), ROLE], ids=["apply", "role"])
def test_the_result_of_a_failure_lists_only_what_was_done(ansible, server, hosts, first):
    server.intercept("POST", "*/101/config", status=500, reason="no space left")
    from_afar = {"name": "Show", "debug": {"msg": "{{ hostvars.web.guest_result }}"}}
    hosts["web"] = {**CORES, "guest_disks": {"scsi0": {"size": 2}}}
    result = ansible.play([first, {**SHOW, "tasks": [from_afar]}], hosts, ok=False).result("Show")["msg"]
    assert result["failed"] is True
    assert [change["key"] for change in result["changes"]] == ["scsi0.size"]


def test_a_condition_on_an_earlier_result_hides_no_failure(ansible, server, hosts):
    server.intercept("POST", "*/101/config", status=500, reason="no space left")
    plays = [imported("plan"), {**imported("apply"), "when": "guest_result is changed"}]
    run = ansible.play(plays, {**hosts, "web": CORES, "db": CORES}, ok=False)
    assert [host for host, counts in run.recap.items() if counts["failures"]] == ["web"]
    assert server.config(102)["cores"] == 2


def test_no_play_follows_an_evacuation_that_has_failed(ansible, server, hosts):
    server.fail_task("qmigrate", "no route to host", vmid=102)
    plays = [imported("plan"), imported("evacuate"), {**SHOW, "hosts": "localhost"}]
    run = ansible.play(plays, hosts, args=["-e", "guest_from=pve1"], ok=False)
    assert list(run.errors) == ["db"]
    assert ran(run) == []
    assert ran(ansible.play(plays, hosts, args=["-e", "guest_from=pve1"])) == ["localhost"]


@pytest.mark.parametrize(("failing", "summary"), [(NAMES, "Nothing was evacuated"), (["web"], "2 changed")])
def test_no_play_follows_an_evacuation_whose_hosts_have_failed_before(ansible, server, hosts, failing, summary):
    failure = {"fail": {}, "when": f"inventory_hostname in {list(failing)}"}
    first = {"hosts": "all:localhost", "gather_facts": False, "tasks": [failure]}
    evacuate = imported("evacuate", guest_from="pve1", guest_evacuate_strict=True)
    run = ansible.play([first, evacuate, {**SHOW, "hosts": "localhost"}], hosts, ok=False)
    assert summary in run.output
    assert ran(run) == []


def test_an_evacuation_can_be_switched_off(ansible, server, hosts):
    plays = [{**imported("evacuate"), "when": "false"}, imported("evacuate", guest_hosts=[]), SHOW]
    assert ran(ansible.play(plays, hosts, args=["-e", "guest_from=pve1"])) == sorted(NAMES)
    assert server.requests == []


def test_a_variable_that_only_the_guests_have_can_switch_an_evacuation_off(ansible, server, hosts, tmp_path):
    inventory = {"nodes": {"hosts": {"pve1": {}}}, "proxmox_guests": {"hosts": hosts, "vars": {"moves": False}}}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump(inventory))
    plays = [{**imported("evacuate", guest_from="pve1"), "when": "moves"}, {**SHOW, "hosts": "nodes"}]
    assert ran(ansible.play(plays, tmp_path / "hosts.yml")) == ["pve1"]
    assert server.requests == []


def test_guests_with_the_same_changes_are_shown_once_and_the_run_is_summed_up(ansible, server, hosts):
    config = {"guest_config": {"ostype": "other", "scsihw": "lsi"}}
    run = ansible.apply({**hosts, "web": config, "db": config}, diff=False)
    assert "The same for 2 guests:\n  db, web\n-ostype: l26\n+ostype: other\n-scsihw: " in run.output
    assert len(run.diff) == 4
    assert (
        run.output.index("Plan: ") < run.output.index("changed: [") < run.output.index("Applied: 0 created, 2 changed")
    )


def test_the_pages_example(ansible, server, hosts):
    plays = yaml.safe_load(example("docs/integrate/playbooks.md", "site.yml"))
    run = ansible.play(plays, {**hosts, "web": CORES, "db": CORES})
    assert written(server) == ["web"]
    assert run.result("Say what was done", "web")["msg"] == "101 has 1 change(s)"
