"""The manual's examples, for the tests that run them. test_pages.py finds the calls, so give them literal text."""

import re
import shlex
from typing import NamedTuple

import yaml

from ansible_collections.steady.proxmox.plugins.plugin_utils.role.variables import read_variables
from tests.support.ansible import ROOT

MANUAL = sorted(page for page in (ROOT / "docs").rglob("*.md") if page.parent.name != "reference")
WRITTEN = [ROOT / "README.md", ROOT / "roles/guest/README.md", *MANUAL]
PAGES = [*WRITTEN, *sorted((ROOT / "docs/reference").glob("*.md"))]


class Block(NamedTuple):
    language: str
    text: str


def every_block(page):
    return [Block(*each) for each in re.findall(r"(?ms)^ *```(\w*)[^\n]*\n(.*?)^ *```", (ROOT / page).read_text())]


def blocks(page, language):
    return [block.text for block in every_block(page) if block.language == language]


def example(page, words):
    """The one block that has these words."""
    (text,) = (block.text for block in every_block(page) if words in block.text)
    return text


def declared(page, words):
    """That block's variables, as options of the module guest."""
    return as_options(yaml.safe_load(example(page, words)))


def as_options(variables):
    options = read_variables({"inventory_hostname": None, **variables}, lambda values, _: values)
    return {name: value for name, value in options.items() if value is not None}


def command(page, words):
    """The one ansible-playbook command that has these words, for `Ansible.play`, which brings its own inventory."""
    (line,) = (line for line in example(page, words).splitlines() if words in line)
    program, playbook, *args = shlex.split(re.sub(r" -i \S+", "", line))
    assert program == "ansible-playbook"
    return {"playbook": ROOT / playbook if playbook.endswith(".yml") else playbook, "args": args}


def shows(excerpt, output):
    """Whether the output is the excerpt, in which a line `...` stands for any lines."""
    pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(f"{line}\n") for line in excerpt.splitlines())
    return bool(re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in output.splitlines())))
