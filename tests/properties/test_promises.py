"""The promises, for generated guests and declarations. PROPERTY_EXAMPLES sets how many."""

import os
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, event, given, seed, settings

from tests.properties import promises
from tests.properties.scenarios import scenarios
from tests.properties.trial import Trial

SEEDS = (1, 2)  # one for each of two test workers
EXAMPLES = int(os.environ.get("PROPERTY_EXAMPLES", "250"))
SEEDED = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck), report_multiple_bugs=False)


@pytest.mark.parametrize("number", SEEDS)
def test_every_promise_holds(number):
    applied = []

    @seed(number)
    @settings(SEEDED, max_examples=EXAMPLES // len(SEEDS))
    @given(scenarios())
    def holds(scenario):
        with closing(Trial(scenario)) as trial:
            applied.append(bool(trial.real_writes))
            event("refused" if trial.refused else "applied" if trial.real_writes else "already so")
            for promise in [] if trial.has_lost_a_volume else promises.ALL:
                promise(trial)

    holds()
    assert sum(applied) > len(applied) / 2, "most declarations must be carried out, or little is proved"


@seed(3)
@settings(SEEDED, max_examples=EXAMPLES // 10)
@given(scenarios())
def test_every_promise_holds_with_an_owner(scenario):
    owned = {name: {**getattr(scenario, name), "owner": "shop"} for name in ("declaration", "respelled")}
    with closing(Trial(replace(scenario, **owned))) as trial:
        for promise in [] if trial.has_lost_a_volume else (*promises.ALL, promises.the_guest_has_its_owner):
            promise(trial)
