"""Generated playbooks, which chain ours with plays of a user's under limits, conditions, batches and failures.

Each step of a playbook declares a description of its own, so every write tells which step has sent it.
GENERATED_RUNS is the number of playbooks, and GENERATED_SEED the seed of the first.
"""

import os
import random
from dataclasses import dataclass, field

import pytest
import yaml

from tests.support.guests import add_vm
from tests.support.plays import imported

FIRST, COUNT = int(os.environ.get("GENERATED_SEED", 0)), int(os.environ.get("GENERATED_RUNS", 10))
VMIDS = {"a": 101, "b": 102, "c": 103, "d": 104, "outsider": 105}
GUESTS = ["a", "b", "c", "d"]
# Each guest_hosts, with the hosts that it means; None is to be refused.
SELECTIONS = [
    ("a,c", "ac"),
    (["b", "d", "a"], "abd"),
    ("!b", "acd"),
    ("odd", "ac"),
    ("&odd", "ac"),
    ([], ""),
    ("", None),
]
RESULT = "{{ guest_result | default({}) }}"


@dataclass
class Step:
    number: int
    kind: str
    selected: set = field(default_factory=lambda: set(GUESTS))
    is_refused: bool = False  # as a whole
    is_checked: bool = False  # by guest_post_tasks
    doomed: set = field(default_factory=set)  # the hosts with a planted failure
    plays: list = field(default_factory=list)

    @property
    def text(self):
        return f"step {self.number}"

    @property
    def writes(self):
        return self.kind in ("apply", "approved", "destroy", "role")


def draw_step(draw, number, server):
    step = Step(number, draw.choice(["apply", "apply", "approved", "destroy", "role", "plan", "drift"]))
    variables, keywords = {"guest_config": {"description": step.text}}, {}
    if step.kind == "destroy" or (step.kind != "role" and draw.random() < 0.5):
        usable = [each for each in SELECTIONS if step.kind != "destroy" or str(each[0])[:1] not in ("!", "&")]
        variables["guest_hosts"], meant = draw.choice(usable)
        step.selected, step.is_refused = set(meant or ""), meant is None
    if draw.random() < 0.35:
        passing = draw.sample(GUESTS, draw.randint(1, 3))
        keywords["when"] = f"inventory_hostname in {passing}"
        step.selected &= set(passing)
    serial = draw.choice([None, None, 1, 2, "50%"])
    if step.writes and step.selected and draw.random() < 0.4:
        plant(draw, step, variables, server)

    if step.kind == "role":
        role = {"role": "steady.proxmox.guest", **keywords}
        play = {"hosts": "proxmox_guests", "gather_facts": False, "vars": variables, "roles": [role]}
        step.plays = [{**play, "strategy": draw.choice(["linear", "free"]), "serial": serial or 0}]
        return step
    variables.update({"guest_serial": serial} if serial else {})
    step.is_checked = draw.random() < 0.25
    variables.update({"guest_post_tasks": "check.yml"} if step.is_checked else {})
    if step.kind == "approved":
        variables["guest_plan_file"] = f"plan-{number}.json"
        step.plays = [{**imported("plan", **variables), **keywords}]
        if step.selected and draw.random() < 0.3:
            variables, step.is_refused = {**variables, "guest_config": {"description": "not approved"}}, True
    step.plays.append({**imported("apply" if step.kind == "approved" else step.kind, **variables), **keywords})
    return step


def plant(draw, step, variables, server):
    victim = draw.choice(sorted(step.selected))
    step.doomed.add(victim)
    if step.kind == "destroy":
        server.fail_task("qmdestroy", "planted", vmid=VMIDS[victim], times=None, optional=True)
    elif draw.random() < 0.5:
        variables["guest_extra_config"] = f"{{{{ {{'cores': 0}} if inventory_hostname == '{victim}' else {{}} }}}}"
    else:
        is_this_step = lambda request: step.text in request.params.get("description", "")  # noqa: E731
        path = f"*/{VMIDS[victim]}/config"
        server.intercept("POST", path, where=is_this_step, status=500, reason="planted", times=None, optional=True)


def show(step):
    task = {"name": f"After {step.text}", "debug": {"msg": RESULT}}
    return {"hosts": "proxmox_guests", "gather_facts": False, "tasks": [task]}


def touched(server, step):
    """Return the hosts for which the step's write has succeeded."""
    sent = [each for each in server.writes if step.text in each.params.get("description", "") and each.status == 200]
    return {name for name, vmid in VMIDS.items() if any(f"/{vmid}/" in each.path for each in sent)}


@pytest.mark.parametrize("seed", range(FIRST, FIRST + COUNT))
def test_a_run_keeps_to_its_hosts_and_its_approval_and_tells_the_truth(ansible, server, tmp_path, seed):
    draw = random.Random(seed)
    for name, vmid in VMIDS.items():
        add_vm(server, vmid, name)
    groups = {"proxmox_guests": GUESTS, "odd": ["a", "c"], "others": ["outsider"]}
    (tmp_path / "hosts.yml").write_text(
        yaml.safe_dump({name: {"hosts": dict.fromkeys(hosts)} for name, hosts in groups.items()})
    )
    (tmp_path / "check.yml").write_text("- assert: {that: not guest_result.failed}")
    steps = [draw_step(draw, number, server) for number in range(draw.randint(1, 3))]
    limit = draw.sample(list(VMIDS), draw.randint(2, 4)) if draw.random() < 0.35 else list(VMIDS)
    env = {"ANSIBLE_STRATEGY": "free"} if draw.random() < 0.2 else {}
    plays = [play for step in steps for play in (*step.plays, show(step))]

    run = ansible.play(plays, tmp_path / "hosts.yml", args=["--limit", ",".join(limit)], env=env, ok=None)

    story = f"{yaml.safe_dump(plays)}\nlimit: {limit}\n{run.output}"
    failed = {host for host, counts in run.recap.items() if counts["failures"]}
    unreachable = {host for host, counts in run.recap.items() if counts["unreachable"]}
    destroyed = {name for name, vmid in VMIDS.items() if vmid not in server.guests()}
    assert not any("not approved" in each.params.get("description", "") for each in server.writes), story
    assert not any(f"/{VMIDS['outsider']}" in each.path for each in server.writes), story
    may_go = {host for step in steps if step.kind == "destroy" and not step.is_refused for host in step.selected}
    assert destroyed <= may_go & set(limit), story

    alive, gone, is_clean = set(limit) & set(GUESTS), set(), True
    for step in steps:
        due = step.selected & alive
        done = due & (destroyed - step.doomed) if step.kind == "destroy" else touched(server, step)
        assert done <= (due if step.writes and not step.is_refused else set()), story
        results = {each["host"]: each["result"]["msg"] for each in run.events if each["task"] == f"After {step.text}"}
        for host in due & set(results) if step.writes else ():  # a host that goes on has had its work, and knows it
            assert host in done, story
            assert results[host]["failed"] is False, story
            assert results[host]["changed"] is (host not in gone), story
            if step.kind != "destroy":
                assert [change["after"].strip() for change in results[host]["changes"]] == [step.text], story
        can_fail = step.is_refused or step.doomed & due or (step.kind == "drift" and due) or due & gone
        can_fail = can_fail or (step.kind == "destroy" and any(each.doomed & due for each in steps))
        unchecked = {host for each in steps[: step.number] if each.is_checked for host in each.doomed & set(limit)}
        can_fail = can_fail or (step.is_checked and step.selected & unchecked)  # such a guest holds up the others
        if not can_fail:
            assert set(results) == alive, story
        elif step.kind in ("apply", "destroy"):
            assert due - done <= failed, story
        is_clean = is_clean and not can_fail
        if run.code == 0 and step.writes:
            assert done == due, story
        alive, gone = set(results), gone | (done & set(results) if step.kind == "destroy" else set())
        if not alive:
            break
    assert (run.code == 0) == (not failed and not unreachable), story
    if unreachable:  # only a drift that could not look ends like this
        assert run.code == 4, story
        assert any(step.kind == "drift" and step.is_refused for step in steps), story
    assert run.code == 0 or not is_clean, story
