"""The playbook restore finds the backups of a guest that is declared by its name."""

import pytest

from tests.support.guests import add_ct, add_vm
from tests.support.restores import CLONE, DAY, ago, lose, restored

WEB = {"vmid": 101, **CLONE}


@pytest.mark.parametrize("notes", ["", "{name}", "lab, {name}, pve1", "nightly", "db"])
def test_a_guest_gets_its_former_vmid_whatever_the_notes_say(sim, restores, notes):
    volumes = {vmid: lose(sim, vmid, name, notes=notes.format(name=name)) for vmid, name in ((140, "web"), (120, "db"))}
    assert restores.converges({"web": CLONE, "DB": CLONE}) == volumes


def test_of_the_guests_that_had_one_vmid_in_turn_only_the_last_gets_it_unasked(sim, restores):
    volumes = {}
    for age, name in enumerate(["web", "db", "web", "old", "web"], 1):
        volumes.setdefault(name, lose(sim, 101, name, age=age * DAY))
    message = restores.refused("db", CLONE)
    assert "whose later backups are of web" in message
    assert "set guest_vmid: 101" in message
    assert f"backup: {volumes['db']}" in message
    done = restores.converges({"web": CLONE, "db": {**CLONE, "restore": {"backup": volumes["db"]}}}, apply_too=False)
    assert done == {101: volumes["web"], 100: volumes["db"]}


def test_one_name_under_two_vmids_needs_a_vmid_or_a_range(sim, restores):
    older, _ = lose(sim, 101, age=DAY), lose(sim, 205)
    assert "as with guest_vmid: 205" in restores.refused("web", CLONE)
    assert "outside guest_vmid_range" in restores.refused("web", {"vmid_range": "300-399"})
    assert restores.converges({"web": {**CLONE, "vmid_range": "100-199"}}) == {101: older}


def test_a_vmid_that_is_taken_now_stops_the_restore_and_the_named_line_settles_it(sim, restores):
    volume = lose(sim)
    add_ct(sim, 101, "other")
    assert f"is now that of ct other (101). To restore it under a new vmid, set guest_restore.backup: {volume}" in (
        restores.refused("web", CLONE)
    )
    assert "ct other (101) is a container" in restores.refused("web", WEB)
    assert f"set guest_restore.backup: {volume}" in restores.refused("web", {"vmid": 150})
    assert restores.converges({"web": {"vmid": 150, "restore": {"backup": volume}}}) == {150: volume}


@pytest.mark.parametrize("which", [{"vmid": 201}, {}])
def test_the_backups_of_the_other_type_are_named(sim, restores, which):
    lose(sim, 201, "box", type="ct")
    assert "set guest_type: ct" in restores.refused("box", which)


def test_backups_are_listed_once_and_few_are_read_to_find_the_names(sim, restores):
    for vmid in range(101, 109):
        add_vm(sim, vmid, f"web{vmid}")
        for day in range(1, 8):
            sim.add_backup(vmid, "pbs", ctime=ago(day * DAY), notes=f"web{vmid}")
    for vmid in range(101, 105):
        sim.lose(vmid)
    sim.refresh_listing()
    assert restores.restore({f"web{vmid}": CLONE for vmid in range(101, 109)}) == {}
    assert len(restored(sim)) == 4
    assert len([each for each in sim.requests if each.path.endswith("/pbs/content")]) == 1
    assert {each.params["volume"] for each in sim.requests if "extractconfig" in each.path} == {*restored(sim).values()}
