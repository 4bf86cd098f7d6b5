"""A typo in an example gives the clean result, an error, a warning, or another value for the plan to show."""

import os
import random

import pytest

from tests.docs import typos
from tools.lab import add_templates

EACH = int(os.environ.get("TYPOS_PER_EXAMPLE", "60"))


@pytest.mark.parametrize("example", typos.examples(), ids=lambda example: example.source)
def test_no_typo_is_swallowed(run, sim, example):
    example = typos.standing_alone(example) or pytest.skip("it is no declaration by itself")
    add_templates(sim)
    sim.clear_requests()
    candidates = list(typos.typos_in(example))
    swallowed = []
    for mistyped in random.Random(example.text).sample(candidates, min(EACH, len(candidates))):
        verdict = typos.verdict(example, mistyped)
        if verdict == typos.SWALLOWED:
            swallowed.append(sorted(set(mistyped.text.splitlines()) - set(example.text.splitlines())))
        elif verdict == typos.OTHER_VALUE:  # a plan or a message, but no traceback
            module, arguments = typos.call_of(example, typos.data_of(mistyped))
            run.attempt(module, check=True, who="auditor", **arguments)
    assert (swallowed, sim.writes) == ([], [])


def test_examples_are_found_in_each_kind_of_place():
    sources = {example.source for example in typos.examples() if typos.standing_alone(example)}
    assert {"README.md", "docs/change/disks.md", "vm_config", "examples/inventory/host_vars/db1.yml"} <= sources


def test_the_search_sees_a_reader_that_drops_blanks_unread(monkeypatch):
    def without_nulls(data):
        return {k: without_nulls(v) if isinstance(v, dict) else v for k, v in data.items() if v is not None}

    monkeypatch.setattr(typos, "without_blanks", lambda arguments, spec: without_nulls(arguments))
    example = typos.Example("", "vm_config", "{vmid: 101, config: {cores: 4}}")
    assert typos.SWALLOWED in {typos.verdict(example, mistyped) for mistyped in typos.typos_in(example)}
