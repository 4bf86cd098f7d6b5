"""A slip in an example gives the clean result, an error, a warning, or another value for the plan to show."""

import os
import random

import pytest

from tests.docs import slips
from tools.lab import add_templates

EACH = int(os.environ.get("SLIPS_PER_EXAMPLE", "60"))


@pytest.mark.parametrize("example", slips.examples(), ids=lambda example: example.source)
def test_no_slip_is_swallowed(run, sim, example):
    example = slips.standing_alone(example) or pytest.skip("it is no declaration by itself")
    add_templates(sim)
    sim.clear_requests()
    candidates = list(slips.slips_in(example))
    swallowed = []
    for slipped in random.Random(example.text).sample(candidates, min(EACH, len(candidates))):
        verdict = slips.verdict(example, slipped)
        if verdict == slips.SWALLOWED:
            swallowed.append(sorted(set(slipped.text.splitlines()) - set(example.text.splitlines())))
        elif verdict == slips.OTHER_VALUE:  # a plan or a message, but no traceback
            module, arguments = slips.call_of(example, slips.data_of(slipped))
            run.attempt(module, check=True, who="auditor", **arguments)
    assert (swallowed, sim.writes) == ([], [])


def test_examples_are_found_in_each_kind_of_place():
    sources = {example.source for example in slips.examples() if slips.standing_alone(example)}
    assert {"README.md", "docs/change/disks.md", "vm_config", "examples/inventory/host_vars/db1.yml"} <= sources


def test_the_search_sees_a_reader_that_drops_blanks_unread(monkeypatch):
    def without_nulls(data):
        return {k: without_nulls(v) if isinstance(v, dict) else v for k, v in data.items() if v is not None}

    monkeypatch.setattr(slips, "without_blanks", lambda arguments, spec: without_nulls(arguments))
    example = slips.Example("", "vm_config", "{vmid: 101, config: {cores: 4}}")
    assert slips.SWALLOWED in {slips.verdict(example, slipped) for slipped in slips.slips_in(example)}
