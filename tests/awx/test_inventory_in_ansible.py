"""What an inventory may hold that goes through AWX's sync, as docs/integrate/awx.md advises."""

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.docs.pages import example
from tests.support.awx.jobs import Jobs
from tests.support.guests import SSH_KEY, add_vm

PASSWORD = "correct horse"


def encrypted(text):
    return VaultLib().encrypt(text, VaultSecret(b"vault password")).decode()


@pytest.fixture
def jobs(server, tmp_path):
    jobs = Jobs(server, tmp_path)
    (jobs.project / "inventory/group_vars/all").mkdir(parents=True)
    (jobs.project / "inventory/hosts.yml").write_text("proxmox_guests: {hosts: {web: }}")
    return jobs


def test_an_encrypted_file_fails_the_sync_with_the_words_that_the_set_up_looks_for(jobs):
    (jobs.project / "inventory/group_vars/all/vault.yml").write_text(encrypted(f"guest_cipassword: {PASSWORD}"))
    assert "vault secret" in jobs.sync()


def test_an_encrypted_value_and_a_file_of_the_repository_reach_the_guest(jobs, server, tmp_path):
    add_vm(server, ide2="local-lvm:cloudinit")
    shown = example("docs/integrate/awx.md", "!vault")
    ciphertext = "".join(f"  {line}\n" for line in encrypted(PASSWORD).splitlines())
    (jobs.project / "inventory/group_vars/all/login.yml").write_text(shown[: shown.index("  $ANSIBLE")] + ciphertext)
    (jobs.project / "keys").mkdir()
    (jobs.project / "keys/ops.pub").write_text(f"{SSH_KEY}\n")
    (tmp_path / "password").write_text("vault password")

    assert jobs.sync() is None
    job = jobs.launch("Proxmox apply", flags=["--vault-password-file", str(tmp_path / "password")])
    assert "ops%40example.com" in server.config(101)["sshkeys"]
    assert PASSWORD in [write.params.get("cipassword") for write in server.writes]
    assert PASSWORD not in job.page
