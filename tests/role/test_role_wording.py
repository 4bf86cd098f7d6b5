"""Under the role, a message names the variables that the user wrote."""

import pytest

from ansible_collections.steady.proxmox.plugins.plugin_utils.role.wording import in_role_terms
from tests.support.ansible import ROOT


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("vm web: scsi1: is too small.", "vm web: guest_disks.scsi1: is too small."),
        ("ct box (201): net0: no bridge.", "ct box (201): guest_config.net0: no bridge."),
        (
            "vm web: config.scsi1: is a disk slot. Use vm_disks.",
            "vm web: guest_config.scsi1: is a disk slot. Use guest_disks.",
        ),
        ("vm web: pool: none.\nclone.storage: none.", "vm web: guest_pool: none.\nguest_clone.storage: none."),
        ("firewall.rules, rule 2: type: up.", "guest_firewall.rules, rule 2: type: up."),
        ("steady.proxmox.guest_plan: restart: is wrong.", "guest_restart: is wrong."),
        ("Set restart: if_pending.", "Set guest_restart: if_pending."),
        (
            "Raise shutdown_timeout, or set force_stop: true.",
            "Raise guest_shutdown_timeout, or set guest_force_stop: true.",
        ),
        ("If it is the right guest, set vmid: 555.", "If it is the right guest, set guest_vmid: 555."),
        ("Stop it first (state: stopped).", "Stop it first (guest_state: stopped)."),
        ("Use state: absent of guest_state.", "Use guest_state: absent."),
        ("Set agent: true in its config.", "Set agent: true in guest_config."),
        ("Declare restore in place of clone.", "Declare guest_restore in place of guest_clone."),
        ("Set protection: false.", "Set guest_config.protection: false."),
        ("Set type: ct (or use the module ct_clone).", "Set guest_type: ct."),
        ("To have it created, declare clone or create.", "To have it created, declare guest_clone or guest_create."),
        ("'force_stop' is no tag. Set purge: true.", "'force_stop' is no tag. Set guest_purge: true."),
    ],
)
def test_an_option_becomes_its_variable(message, reworded):
    assert in_role_terms(message) == reworded
    assert in_role_terms(reworded) == reworded


@pytest.mark.parametrize(
    "message",
    [
        "'set restart: always' is not a number.",
        """"it's force_stop: true" is not a number.""",
        "Empty it first with state: detached, or write {state: absent, volume: local:1}.",
        "Proxmox said: pool: api_host is locked. Run again.",
        "cloud-init failed: user_data is bad. See the log.",
        "There is no file /etc/api_host/ca_path.pem, and no storage my-user_data.",
        "The pool that the guest's config names has another name: team.",
        "vm user_data: is hibernated.",
        "Or use the module steady.proxmox.guest_rollback.",
    ],
)
def test_other_words_and_other_peoples_text_stay(message):
    assert in_role_terms(message) == message


def test_no_message_has_an_aside_for_the_role():
    sources = list((ROOT / "plugins/module_utils").rglob("*.py"))
    assert sources
    assert [path.name for path in sources if "in the role)" in path.read_text()] == []
