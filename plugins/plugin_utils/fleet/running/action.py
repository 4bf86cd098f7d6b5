"""The base class and helpers that the playbooks' action plugins share."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from ansible import constants

from ....module_utils._ansible.execute import Context, Result
from ....module_utils._guest.neighbours import Neighbours
from ...ansible_internals import PlaybookAction
from ...module_action import in_environment
from ..engine import Engine
from .run import Store


def new_engine(action: PlaybookAction, store: Store, stage: str) -> Engine:
    """Return an engine that shares its listings with the other hosts of that stage of the run."""
    shared = store.folder / f"listings of {stage}"
    shared.mkdir(exist_ok=True)
    context = Context(action.check_mode, os.environ, action.say, str(shared), run_folder=constants.DEFAULT_LOCAL_TMP)
    return Engine(replace(context, neighbours=Neighbours(addresses=lambda: store.read("addresses") or ())))


def with_artifacts(artifacts: dict[str, Any], warnings: list[str]) -> Result:
    """Return the result of a task that shows warnings, and passes artifacts on to the later jobs of an AWX workflow."""
    stats = {"ansible_stats": {"data": artifacts, "per_host": False, "aggregate": False}} if artifacts else {}
    return {"changed": False, "warnings": warnings, **stats}


class RunAction(PlaybookAction):
    """A task in a play after the planning. It is skipped unless its own import of the playbook has planned a run."""

    def act(self, variables: dict[str, Any]) -> Result:
        """Call `work` with the store of the present run, or `without_run` if there is none."""
        store = Store.current()
        if store is None or store.read("origin") != self.import_id:
            return self.without_run()
        with in_environment(self.environment):
            return self.work(store, str(variables["inventory_hostname"]), variables)

    def without_run(self) -> Result:
        """Return the result of the task if its playbook has planned no host."""
        return {"changed": False, "skipped": True, "skip_reason": "This playbook has planned no host."}

    def work(self, store: Store, host: str, variables: dict[str, Any]) -> Result:
        """Carry out the task for one host of the run, and return the task's result."""
        raise NotImplementedError
