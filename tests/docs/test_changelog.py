"""The newest release's upgrade steps quote the messages that a user will see."""

import re

from tests.support.ansible import ROOT
from tests.support.messages import is_message

NEWEST = (ROOT / "CHANGELOG.md").read_text().split("\n## ")[1]


def test_the_newest_release_leads_with_its_upgrade_steps():
    assert re.findall(r"(?m)^### (.+)", NEWEST)[0] == "Upgrade steps"


def test_every_quoted_message_is_one_that_a_run_gives():
    first_cells = re.findall(r"(?m)^\| (`.+?) \|", NEWEST)
    quoted = [text for cell in first_cells for text in re.findall(r"`([^`]+)`", cell)]
    assert len(quoted) > 20
    assert [text for text in quoted if not is_message(text)] == ["checksum mismatch"]  # Proxmox's own message
    assert "checksum mismatch" in (ROOT / "tests/pvesim/api/downloads.py").read_text()


def test_a_quotation_may_skip_a_value_but_not_change_a_word():
    assert is_message("but reading the ... back shows")
    assert not is_message("but reading the ... again shows")
