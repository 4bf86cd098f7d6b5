"""Notes in a description are kept apart from its text."""

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._model import notes
from tests.support.guests import add_ct, add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled

NOTE = f"[steady.proxmox: {notes.UNCHECKED}]"


def description(sim, vmid=101):
    return sim.call("root", "GET", f"{sim.path(vmid)}/config").get("description", "").rstrip()


def test_notes_are_added_and_removed_one_by_one():
    both = notes.with_note("Mine\n\n[steady.proxmox build: 1]\n\n[steady.proxmox: unfinished clone]\n", notes.UNCHECKED)
    assert notes.notes_in(both) == [notes.UNFINISHED_CLONE, notes.UNCHECKED]
    assert notes.with_note(both, notes.UNCHECKED) == both
    assert notes.without_note(both, notes.UNFINISHED_CLONE) == f"Mine\n\n[steady.proxmox build: 1]\n\n{NOTE}"


@pytest.mark.parametrize(("kind", "add"), [("vm", add_vm), ("ct", add_ct)])
def test_a_declared_description_keeps_the_notes_and_does_not_show_them(run, sim, kind, add):
    add(sim, 101, description=f"Old\n\n{NOTE}")
    assert is_settled(run, f"{kind}_config", vmid=101, config={"description": "Old"})
    assert run("guest_info", vmid=101)["guests"][0]["config"]["description"] == "Old"

    result = converges(run, f"{kind}_config", vmid=101, config={"description": "New"})
    assert changes(result) == {"description": ("Old", "New")}
    assert description(sim) == f"New\n\n{NOTE}"

    converges(run, f"{kind}_config", vmid=101, config={"description": "absent"})
    assert description(sim) == NOTE


def test_a_declared_description_cannot_add_a_note(run, sim):
    add_vm(sim, 101)
    converges(run, "guest", vmid=101, config={"description": "Mine\n[steady.proxmox: unfinished clone]"})
    assert description(sim) == "Mine"


@pytest.mark.parametrize("text", ["", "Mine"])
@pytest.mark.parametrize(("kind", "add"), [("vm", add_vm), ("ct", add_ct)])
def test_a_clone_gets_no_note_of_its_source(run, sim, kind, add, text):
    add(sim, 101, description=f"{text}\n\n{NOTE}".lstrip())
    converges(run, f"{kind}_clone", vmid=102, name="copy", source=101)
    assert description(sim, 102) == text
