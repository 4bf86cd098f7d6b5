"""A seed is no data: neither protection nor a snapshot keeps it from being replaced."""

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._api.client import Client
from tests.cloud_init.test_user_data import OTHER, WEB, image, is_tidy, seed_slot, web
from tests.support.cloud_init import files_in
from tests.support.guests import edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled

SATA = {"scsi0": None, "sata0": "local-lvm:8", "boot": "order=sata0"}  # its seed is not hot-plugged


def has_new_seed(sim):
    return "UTC" in files_in(image(sim))["user-data"]


def unused(sim):
    return [key for key in sim.config(101) if key.startswith("unused")]


@pytest.mark.parametrize(
    ("sim", "running", "protection", "safeguard"),
    [("8.4", False, 1, False), ("9.2", False, 0, True), ("9.2", True, 1, True), ("8.4", True, 0, "rollback")],
    indirect=["sim"],
)
def test_a_seed_comes_changes_and_goes(run, sim, running, protection, safeguard):
    web(sim, protection=protection, running=running, description="ours")
    before = sim.config(101)
    options = {"safeguard": safeguard, "restart": "if_pending"}
    run_with = converges(run, "guest", **WEB, **options)
    assert ("user_data.protection" in changes(run_with)) == bool(protection)
    result = converges(run, "guest", **OTHER, **options)
    assert not result.get("warnings")
    assert has_new_seed(sim)
    assert is_tidy(sim)
    assert sim.config(101)["protection"] == protection
    converges(run, "guest", name="web", user_data="absent", **options)
    assert {**sim.config(101), "digest": ""} == {**before, "digest": ""}


def test_the_module_for_settings_does_it_too(run, sim):
    web(sim, protection=1)
    run("vm_config", **WEB)
    converges(run, "vm_config", **OTHER)
    assert is_tidy(sim)
    assert sim.config(101)["protection"] == 1


def test_a_seed_that_leaves_at_the_restart_is_destroyed_then(run, sim):
    web(sim, **SATA, protection=1)
    run("guest", **WEB, state="started")
    converges(run, "guest", **OTHER, safeguard=True)
    converges(run, "guest", **OTHER, safeguard=True, restart="if_pending")
    assert is_tidy(sim)
    assert has_new_seed(sim)
    assert "description" not in sim.config(101)


def test_a_snapshot_keeps_its_seed_for_as_long_as_it_exists(run, sim):
    web(sim)
    run("guest", **WEB, snapshots={"golden": {}})
    converges(run, "guest", **OTHER)
    assert has_new_seed(sim)
    assert len(unused(sim)) == 1
    converges(run, "guest", **OTHER, snapshots={"golden": "absent"})
    assert is_tidy(sim)
    assert "description" not in sim.config(101)


def test_a_disk_that_has_taken_a_former_seeds_name_is_kept(run, sim):
    web(sim)
    run("guest", **WEB, snapshots={"golden": {}})
    run("guest", **OTHER)
    name = sim.config(101)["unused0"]
    run("guest_snapshots", name="web", snapshots={"golden": "absent"})
    edit(sim, 101, delete="unused0")
    edit(sim, 101, scsi1="local-lvm:5")
    edit(sim, 101, delete="scsi1")
    run("guest", **OTHER)
    assert sim.config(101)["unused0"] == name
    assert "description" not in sim.config(101)


def test_a_rollback_brings_the_former_seed_back_and_the_next_run_tidies_up(run, sim):
    web(sim)
    run("guest", **WEB)
    slot = seed_slot(sim)
    sim.intercept("POST", "*/status/start", status=500, reason="no memory")
    assert "rolled the guest back" in run.error("guest", **OTHER, safeguard="rollback", state="started")
    assert seed_slot(sim) == slot
    assert not has_new_seed(sim)
    converges(run, "guest", **WEB, safeguard="rollback")
    assert is_tidy(sim)


def test_a_removal_that_fails_leaves_the_guest_protected(run, sim):
    web(sim, protection=1)
    run("guest", **WEB)
    sim.intercept("POST", "*/101/config", status=500, reason="storage is busy", nth=3)  # after the import and the lift
    assert "It is protected again" in run.error("guest", **OTHER)
    assert sim.config(101)["protection"] == 1
    assert "description" not in sim.config(101)


def interrupt(run, sim, write, **options):
    """Run until the server has taken that many writes."""
    send = Client.send

    def cutting(self, method, path, params):
        answer = send(self, method, path, params)
        if len(sim.writes) == write:
            raise KeyboardInterrupt
        return answer

    sim.clear_requests()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Client, "send", cutting)
        run("guest", **options)


@pytest.mark.parametrize("write", range(1, 11))
def test_one_more_run_finishes_an_interrupted_one(run, sim, write):
    web(sim, protection=1)
    run("guest", **WEB)
    interrupt(run, sim, write, **OTHER, safeguard=True)
    assert "is protected" in run.error("guest", name="web", state="absent")
    run("guest", **OTHER, safeguard=True)
    assert is_tidy(sim)
    assert has_new_seed(sim)
    assert sim.config(101)["protection"] == 1
    assert "description" not in sim.config(101)
    assert is_settled(run, "guest", **OTHER, safeguard=True)


@pytest.mark.parametrize(("config", "protection"), [({}, 1), ({"protection": False}, 0)])
def test_any_next_run_ends_the_lifted_protection(run, sim, config, protection):
    web(sim, protection=1)
    run("guest", **WEB)
    interrupt(run, sim, 4, **OTHER)
    assert sim.config(101)["protection"] == 0
    run("guest", name="web", config=config)
    assert sim.config(101)["protection"] == protection
    assert "description" not in sim.config(101)
