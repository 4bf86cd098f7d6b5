"""Plays to chain in a test's playbook."""

SHOW = {"hosts": "all", "gather_facts": False, "tasks": [{"name": "Show", "debug": {"msg": "here"}}]}


def imported(name, **variables):
    return {"import_playbook": f"steady.proxmox.{name}", "vars": variables}


def ran(run):
    """Return the hosts on which SHOW has run."""
    return sorted(event["host"] for event in run.events if event["task"] == "Show")
