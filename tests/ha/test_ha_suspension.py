"""Under HA, a guest is powered off only if that is asked for, and a failed start moves it nowhere."""

import pytest

from tests.support.doctor import Advice
from tests.support.ha import QUICK, add_guest, node_rules, places
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.pveum import Account

both_kinds = pytest.mark.parametrize("kind", ["vm", "ct"])
TAKING_DOWN = [{"state": "stopped"}, {"restart": "always"}, {"state": "absent", "purge": True}]


@pytest.fixture(autouse=True)
def quick(sim):
    sim.set(**QUICK)


def assert_under_ha(sim, running, node="pve1"):
    state = "started" if running else "stopped"
    assert places(sim)[101] == (node, running)
    assert sim.ha(101)["state"] == state
    assert sim.ha_status(101) == state
    assert "HA is suspended" not in sim.config(101).get("description", "")


@both_kinds
@pytest.mark.parametrize("spec", TAKING_DOWN)
@pytest.mark.parametrize(("sim", "module"), [("9.2", "guest_state"), ("8.4", "guest")], indirect=["sim"])
def test_a_guest_that_ignores_the_shutdown_runs_on_under_ha_with_its_nodes(sim, run, module, kind, spec):
    add_guest(sim, kind)
    run("guest_ha", vmid=101, ha={"nodes": ["pve1"]})
    sim.ignore_shutdown(101)
    typed = {"type": kind} if module == "guest" else {}
    result = run.attempt(module, vmid=101, **typed, **spec, shutdown_timeout=5)
    assert "could not shut it down" in result["msg"]
    assert result.get("changes", []) == []
    assert sim.guest(101).starts == 1
    assert node_rules(sim) == {f"steady-{kind}-101": {"pve1"}}
    assert_under_ha(sim, running=True)


def test_a_rebuild_does_not_power_the_vm_off_either(sim, run):
    add_guest(sim, vmid=9000, running=False, template=True)
    declared = {"vmid": 101, "name": "web", "clone": {"source": "9000", "full": True}, "state": "started", "ha": True}
    run("guest", **declared, build="1")
    sim.ignore_shutdown(101)
    assert "could not shut it down" in run.error("guest", **declared, build="2", rebuild="if_outdated")
    assert_under_ha(sim, running=True)
    sim.ignore_shutdown(101, False)
    converges(run, "guest", **declared, build="2", rebuild="if_outdated")
    assert sim.guest(101).starts == 2
    assert_under_ha(sim, running=True)


@both_kinds
def test_a_guest_that_shuts_down_shows_only_its_power_in_the_diff(sim, run, kind):
    add_guest(sim, kind, ha={"max_restart": 3}, description="theirs")
    result = converges(run, "guest", type=kind, vmid=101, state="stopped", ha=True)
    assert changes(result) == {"power": ("running", "stopped")}
    assert not result.get("warnings")
    assert sim.ha(101)["max_restart"] == 3
    assert sim.config(101)["description"].strip() == "theirs"
    assert_under_ha(sim, running=False)


@pytest.mark.parametrize("spec", TAKING_DOWN)
def test_a_login_that_cannot_suspend_ha_is_refused_before_any_write(sim, run, spec):
    add_guest(sim, ha=True)
    for check in (True, False):
        assert "set force_stop: true" in run.error("guest_state", vmid=101, **spec, who="operator", check=check)
    assert sim.writes == []


def test_the_doctors_commands_let_a_login_suspend_ha(sim, run):
    add_guest(sim, ha=True)
    account, declared = Account(sim, "separated"), {"state": "stopped"}
    account.grant("/", "PVEVMAdmin")
    task = {"api_host": "pve1", "name": "guest101", **account.options, **declared}
    assert Advice(run, {"guest101": {**declared, "force_stop": True}}, **account.options).problems == []
    assert "force_stop: true" in run.error("guest", **task)
    account.run(Advice(run, {"guest101": declared}, **account.options).commands)
    run("guest", **task)
    assert_under_ha(sim, running=False)


def test_a_vm_that_joined_ha_since_the_plan_is_not_powered_off(sim, run):
    add_guest(sim)
    sim.ignore_shutdown(101)
    plan = run("guest_plan", vmid=101, state="stopped")
    sim.set_ha(101)
    assert "could not shut it down" in run.error("guest", guest=plan["guest"], state="stopped")
    assert_under_ha(sim, running=True)


@both_kinds
@pytest.mark.parametrize("spec", [{"state": "stopped"}, {"restart": "always"}])
def test_an_interrupted_run_is_finished_by_one_that_declares_nothing(sim, run, clock, kind, spec):
    def furnish():
        sim.reset(ha_seconds=0)
        add_guest(sim, kind, ha=True)

    def go_silent(request):
        sim.intercept(times=None, drop="before", optional=True)

    furnish()
    run("guest_state", vmid=101, **spec)
    states = set()
    for nth in range(1, len(sim.writes) + 1):
        furnish()
        sim.intercept(where=lambda request: request.is_write, nth=nth, drop="after", before=go_silent)
        with clock.hurried():
            assert run.attempt("guest_state", vmid=101, **spec, wait_timeout=1)["failed"]
        sim.heal()
        sim.settle()
        states.add(sim.ha(101)["state"])
        was_running = sim.guest(101).running
        run("guest", type=kind, vmid=101)
        assert_under_ha(sim, running=was_running or "restart" in spec)
        assert is_settled(run, "guest", type=kind, vmid=101)
    assert "ignored" in states


def test_the_plan_shows_that_ha_is_resumed_after_an_interrupted_run(sim, run):
    add_guest(sim, ha={"state": "ignored"}, description="[steady.proxmox: HA is suspended]")
    assert "ha" in run("guest_info", vmid=101)["guests"][0]
    assert "ha-manager set vm:101 --state started" in run.error("guest", vmid=101, who="operator")
    assert changes(converges(run, "guest", vmid=101, ha=True)) == {"ha": ("ignored", "managed")}
    assert_under_ha(sim, running=True)


def test_a_resource_that_someone_else_set_to_ignored_stays_so(sim, run):
    add_guest(sim, ha={"state": "ignored"})
    assert list(dict(converges(run, "guest_state", vmid=101, state="stopped")["sent"])) == ["shutdown"]


@both_kinds
@pytest.mark.parametrize("running", [True, False])
def test_the_safeguard_goes_back_on_the_same_node_after_a_failed_start(sim, run, kind, running):
    disk = {"scsi0": "shared:1,format=qcow2"} if kind == "vm" else {"rootfs": "local-lvm:1"}
    add_guest(sim, kind, ha=True, running=running, **disk)
    sim.fail_task("qmstart" if kind == "vm" else "vzstart", "no such device")
    declared = {"config": {"nameserver": "192.0.2.53"}, "state": "started", "restart": "always"}
    message = run.error("guest", type=kind, vmid=101, **declared, safeguard="rollback")
    assert "no such device" in message
    assert "nameserver" not in sim.config(101)
    assert sim.snapshots(101) == {}
    assert_under_ha(sim, running)


@both_kinds
def test_a_restart_whose_start_fails_ends_running_on_the_same_node(sim, run, kind):
    add_guest(sim, kind, ha=True)
    sim.fail_task("qmstart" if kind == "vm" else "vzstart", "no such device")
    message = run.error("guest", type=kind, vmid=101, config={"nameserver": "192.0.2.53"}, restart="always")
    assert "the guest runs again" in message
    assert_under_ha(sim, running=True)


def test_a_vm_that_a_rollback_resumes_is_not_powered_off_by_ha(sim, run):
    add_guest(sim, ha=True, scsi0="local-lvm:1")
    run("guest_snapshots", vmid=101, snapshots={"live": {"vmstate": True}})
    run("guest_state", vmid=101, state="stopped")
    stops = [task.type for task in sim.tasks()].count("qmshutdown")
    run("guest_rollback", vmid=101, snapshot="live")
    assert_under_ha(sim, running=True)
    assert [task.type for task in sim.tasks()].count("qmshutdown") == stops


def test_a_safeguard_that_could_not_go_back_is_refused(sim, run):
    add_guest(sim, ha=True, scsi0="shared:1,format=qcow2")
    declared = {"restart": "always", "force_stop": True, "safeguard": "rollback"}
    assert "Set safeguard: true" in run.error("guest", vmid=101, **declared, who="operator")
    assert sim.writes == []


@both_kinds
def test_a_rollback_leaves_the_guest_stopped_under_ha(sim, run, kind):
    add_guest(sim, kind, ha=True, **({"scsi0": "local-lvm:1"} if kind == "vm" else {"rootfs": "local-lvm:1"}))
    run("guest_snapshots", vmid=101, snapshots=["old"])
    assert "force_stop: true" in refusal(run, "guest_rollback", vmid=101, snapshot="old")
    sim.ignore_shutdown(101)
    run("guest_rollback", vmid=101, snapshot="old", force_stop=True)
    assert_under_ha(sim, running=False)
