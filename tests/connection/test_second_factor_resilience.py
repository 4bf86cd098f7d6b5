"""A password login with a TOTP factor, whose codes Proxmox takes once each."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._api import private_files, second_factor, totp
from tests.pvesim import PASSWORD
from tests.pvesim.totp import Totp
from tests.support.guests import add_vm
from tests.support.logins import login
from tests.support.modules import Modules

SEED, OTHER_SEED = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ", "MFRGGZDFMZTWQ2LKNNWG23TPOBYXE43U"
START = 1_700_000_010  # of a step; years from this machine's time


@pytest.fixture(autouse=True)
def move_to(monkeypatch, tmp_path):
    """Return a function that moves the test to a machine with a temporary folder of its own."""

    def move(name):
        (tmp_path / name).mkdir()
        monkeypatch.setattr(private_files, "tempfile", SimpleNamespace(gettempdir=lambda: tmp_path / name))

    move("first")
    return move


@pytest.fixture
def factor(sim, clock):
    """The server's time passes only in the collection's pauses."""
    factor = Totp(SEED)
    sim.add_user("careful", {"/": ["Administrator"]}, totp=factor)
    sim.cluster.access.clock = lambda: START + round(sum(clock.pauses))
    add_vm(sim)
    with clock.hurried():
        yield factor


@pytest.fixture
def run(sim, factor):
    return Modules(sim, api_user="careful@pve", api_password=PASSWORD, api_totp_secret=SEED)


def codes(sim):
    """Return the status of each request that carried a code."""
    return [request.status for request in sim.requests if "tfa-challenge" in request.params]


def pass_time(monkeypatch, seconds):
    monkeypatch.setattr(second_factor, "time", SimpleNamespace(time=lambda: time.time() + seconds))


def test_without_a_seed_the_option_is_named(sim, run):
    assert "Give its TOTP seed as api_totp_secret" in run.error("guest_info", api_totp_secret=None)
    assert len(sim.requests) == 1


def test_many_tasks_at_once_spend_one_code(sim, run, clock):
    with ThreadPoolExecutor(12) as forks:
        list(forks.map(lambda _: run("guest_info", vmid=101), range(24)))
    run("vm_config", vmid=101, config={"cores": 2})
    assert codes(sim) == [200]
    assert sim.config(101)["cores"] == 2
    assert clock.pauses == []


def test_all_addresses_of_a_cluster_share_the_login(sim, run):
    for host in ("127.0.0.1", "localhost", ["127.0.0.1:1", "127.0.0.1:2"]):
        run("guest_info", api_host=host)
    assert codes(sim) == [200]


def test_the_shared_file_is_private_and_shows_no_secret(sim, run, tmp_path):
    run("guest_info")
    (file,) = (tmp_path / "first").iterdir()
    assert file.stat().st_mode & 0o777 == 0o600
    assert [text for text in (SEED, PASSWORD, "PVE:") if text in file.read_text()] == []


def test_a_wrong_password_gets_no_shared_ticket_and_spends_no_code(sim, run):
    run("guest_info")
    assert "Check api_user and api_password" in run.error("guest_info", api_password="wrong-word")
    assert codes(sim) == [200]


def test_a_damaged_file_costs_only_a_login(sim, run, tmp_path):
    run("guest_info")
    next((tmp_path / "first").iterdir()).write_text("half")
    run("guest_info")
    assert codes(sim) == [200, 401, 200]


def test_each_new_ticket_takes_an_unspent_code_and_waits_for_it_if_need_be(sim, run, clock):
    for _ in range(2):
        run("guest_info")
        sim.expire_tickets()
    assert clock.pauses == []
    run("guest_info")
    assert codes(sim) == [200, 200, 200]
    assert round(sum(clock.pauses)) == 30


def test_an_old_ticket_is_replaced_before_it_is_refused(sim, run, monkeypatch):
    run("guest_info")
    pass_time(monkeypatch, 3601)
    run("guest_info")
    assert codes(sim) == [200, 200]


def test_three_machines_log_in_within_one_step(sim, run, factor, move_to):
    run("guest_info")
    for machine in ("second", "third"):
        move_to(machine)
        run("guest_info")
    assert codes(sim) == [200, 401, 200, 401, 401, 200]
    assert factor.failures == 0


def test_a_code_whose_reply_was_lost_is_not_sent_again(sim, run):
    sim.intercept(where=lambda request: "tfa-challenge" in request.params, drop="after")
    run("guest_info")
    assert codes(sim) == [None, 200]


def test_a_wrong_seed_does_not_lock_the_user_out(sim, run, factor, monkeypatch):
    messages = {run.error("guest_info", api_totp_secret=OTHER_SEED) for _ in range(20)}
    assert ["rejected its TOTP code" in message for message in messages] == [True]
    assert factor.failures == 3
    pass_time(monkeypatch, 601)
    run.error("guest_info", api_totp_secret=OTHER_SEED)
    assert factor.failures == 4
    run("guest_info")
    assert factor.failures == 0


@pytest.mark.parametrize(
    "given",
    [f"{SEED}\n", "gezd gnbv gy3t qojq gezd gnbv gy3t qojq", f"otpauth://totp/Proxmox:me?secret={SEED}&issuer=Proxmox"],
)
def test_every_spelling_of_a_seed_works_from_the_environment(sim, run, given):
    run("guest_info", api_totp_secret=None, environ={**login("admin"), "PROXMOX_TOTP_SECRET": given})
    assert codes(sim) == [200]


def test_an_address_brings_its_digits_period_and_algorithm(sim, run, factor):
    factor.digits, factor.period, factor.algorithm = 8, 60, "sha256"
    run("guest_info", api_totp_secret=f"otpauth://totp/me?secret={SEED}&digits=8&period=60&algorithm=SHA256")
    assert codes(sim) == [200]


@pytest.mark.parametrize("given", ["234567", "not a seed, 0189", "ÄÖÜ" * 9, "otpauth://totp/me?issuer=x"])
def test_what_is_no_seed_is_refused_unquoted(sim, run, given):
    message = run.error("guest_info", api_totp_secret=None, environ={**login("admin"), "PROXMOX_TOTP_SECRET": given})
    assert "PROXMOX_TOTP_SECRET): is not a TOTP seed" in message
    assert given not in message
    assert sim.requests == []


def test_only_a_login_that_uses_a_seed_needs_the_library(sim, run, monkeypatch):
    monkeypatch.setattr(totp, "find_spec", lambda _: None)
    assert "pip install cryptography" in run.error("guest_info")
    run("guest_info", api_user=None, api_password=None)
    assert {request.identity for request in sim.requests} == {"admin"}


def test_a_user_without_a_second_factor_needs_no_code(sim, run):
    run("guest_info", api_user="root@pam")
    assert codes(sim) == []
