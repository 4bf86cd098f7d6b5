"""Runs a module's job, wherever that is: the one place where errors become results and secrets are masked."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Callable

from .._api.client import Client
from .._api.connection import read_connection
from .._api.errors import ApiError
from .._api.waiting import Waiter
from .._engine.advice import explained
from .._engine.cluster import Cluster
from .._engine.run import Pipeline
from .._model.errors import Failure, Refusal
from .arguments import masked, secrets_in
from .info import read_info
from .jobs import JOBS

_LONGEST_WAIT = 30 * 24 * 3600


@dataclass(frozen=True)
class Context:
    check_mode: bool = False
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    progress: Callable[[str], None] | None = None
    shared_folder: str | None = None  # where the hosts of one task share listings
    adapter: Any = None  # a transport for requests, in place of the network


def execute(name: str, options: Mapping[str, Any], context: Context) -> dict[str, Any]:
    """`options` are validated. The result has `failed` and `msg` if the task failed."""
    job = JOBS[name]
    secrets = secrets_in(options, job.spec)
    pipeline: Pipeline | None = None

    def progress(line: str) -> None:
        if context.progress:
            context.progress(masked(line, secrets))

    try:
        if not job.reads_only:
            pipeline = Pipeline(job.guest_type(options), job.declaration(options), job.whole, context.check_mode)
        if not 1 <= options["wait_timeout"] <= _LONGEST_WAIT:
            raise Refusal(
                f"wait_timeout: {options['wait_timeout']} is not a number of seconds from 1 to {_LONGEST_WAIT}."
            )
        connection = read_connection(options, context.environ)
        secrets.add(connection.secret)
        waiter = Waiter(options["wait_timeout"], str(pipeline.target) if pipeline else name, progress)
        with closing(Client(connection, waiter, context.adapter)) as client:
            cluster = Cluster(client, context.shared_folder)
            result = pipeline.run(cluster, secrets) if pipeline else read_info(cluster, options, secrets)
    except Failure as error:
        result = _failed(error, pipeline, options["wait_timeout"])
        if pipeline and pipeline.is_missing:
            result["missing"] = True
    return dict(masked({key: value for key, value in result.items() if value or key != "warnings"}, secrets))


def _failed(error: Failure, pipeline: Pipeline | None, waited: int) -> dict[str, Any]:
    text = f"could not read it. {explained(error, None, waited)}" if isinstance(error, ApiError) else str(error)
    if pipeline is None:
        return {"failed": True, "changed": False, "msg": text}
    # Ansible shows no diff for a failed task, so the message says how far it came.
    done, warnings = pipeline.progress_made()
    so_far = f" Already done: {'; '.join(done)}." if done else ""
    return {"failed": True, "changed": bool(done), "msg": f"{pipeline.target}: {text}{so_far}", "warnings": warnings}
