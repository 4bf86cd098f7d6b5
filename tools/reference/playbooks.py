"""The page of the playbooks and their variables, from run_variables.yml."""

from __future__ import annotations

from tools.reference.markdown import code, described_table, table
from tools.reference.sources import playbooks_doc


def playbooks_page() -> list[str]:
    """Return the page as a list of Markdown blocks."""
    doc = playbooks_doc()
    rows = [(code(name), purpose) for name, purpose in doc["playbooks"].items()]
    blocks = ["# The playbooks and their variables", doc["description"], table(("Playbook", "What it does"), rows)]
    for topic in doc["topics"]:
        variables = described_table(("Variable", "Meaning"), topic["variables"].items())
        blocks += [f"## {topic['title']}", topic["description"], *variables]
    return blocks
