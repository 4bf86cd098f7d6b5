"""The output plugin that the demo uses."""

import pytest


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_only_lines_without_news_are_left_out(ansible, strategy):
    tasks = [
        {"name": "Quiet", "set_fact": {"one": 1}},
        {"name": "Skipped", "debug": {}, "when": "one == 2"},
        {"name": "Said", "debug": {"msg": "news"}, "when": "one == 1"},
        {"name": "Broken", "include_vars": "no-such-file.yml"},
    ]
    plays = [
        {"name": "Empty", "hosts": "!all", "gather_facts": False, "tasks": tasks},
        {"name": "Full", "hosts": "all", "gather_facts": False, "strategy": strategy, "tasks": tasks},
    ]
    run = ansible.play(plays, {"web": {}}, ok=False, env={"ANSIBLE_STDOUT_CALLBACK": "steady.proxmox.concise"})
    banners = [line.rstrip(" *") for line in run.output.splitlines() if line.endswith("***")]
    assert banners == ["PLAY [Full]", "TASK [Said]", "TASK [Broken]", "PLAY RECAP"]
    assert ('"msg": "news"' in run.output, "fatal: [web]" in run.output) == (True, True)


def test_a_refusal_is_listed_and_fails_its_host_without_a_dump(ansible, server):
    env = {"ANSIBLE_STDOUT_CALLBACK": "steady.proxmox.concise"}
    run = ansible.apply({"web": {"guest_config": {"memroy": 1}}}, ok=False, env=env)
    assert "each with its reason below\n  web\n" in run.output
    assert run.output.count("failed: [web] vm web: guest_config.memroy") == 1
    assert ("Origin:" in run.output, "FAILED!" in run.output, server.writes) == (False, False, [])
