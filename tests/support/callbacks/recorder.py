"""Writes each task result of a run to the file named by RECORDER_FILE, a JSON object a line."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "recorder"

    def _write(self, **entry):
        with open(os.environ["RECORDER_FILE"], "a", encoding="utf-8") as file:
            file.write(json.dumps(entry, default=str) + "\n")

    def _record(self, status, result):
        # ansible-core 2.19 made these attributes public.
        host, task, data = (getattr(result, n, None) or getattr(result, f"_{n}") for n in ("host", "task", "result"))
        self._write(status=status, host=host.get_name(), task=task.name, result=dict(data))

    def v2_runner_on_ok(self, result):
        self._record("ok", result)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._record("failed", result)

    def v2_runner_on_unreachable(self, result):
        self._record("unreachable", result)

    def v2_playbook_on_stats(self, stats):
        self._write(
            status="recap",
            recap={host: stats.summarize(host) for host in stats.processed},
            stats=stats.custom.get("_run", {}),
        )
