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
