"""docs/help/errors.md quotes messages by which people look a failure up."""

import re

from tests.support.ansible import ROOT


def test_every_quoted_message_is_one_that_the_collection_gives():
    source = "".join(path.read_text() for path in (ROOT / "plugins").rglob("*.py"))
    quoted = re.findall(r"^\| `([^`]+)` \|", (ROOT / "docs/help/errors.md").read_text(), re.MULTILINE)
    assert len(quoted) > 20
    assert [text for text in quoted if text not in source] == []
