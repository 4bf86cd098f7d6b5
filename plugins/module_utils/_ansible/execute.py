"""Runs a module's job, wherever that is: the one place where errors become results and secrets are masked."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Callable

from .._api.client import Client
from .._api.connection import Connection, read_connection
from .._api.errors import ApiError
from .._api.waiting import Waiter
from .._aspects.config.wish import Config
from .._aspects.order import STAGES
from .._engine.advice import explained
from .._engine.cluster import Cluster
from .._engine.declaration import read_declaration
from .._engine.locate import Target, read_target
from .._engine.options import Options
from .._engine.run import Mode, Run
from .._model.errors import Failure, Refusal, noting_doubts
from .arguments import check_secrets, masked, secrets_in
from .doctor_job import DOCTOR, examine_cluster, examine_guest
from .evacuation_job import EVACUATE, evacuate
from .fleet_job import AUDIT, CENSUS, FLEET, IDENTITY, plan_in_fleet, read_cluster, step_of
from .info import read_info
from .jobs import JOBS, Job
from .messages import fit_to_show
from .results import failure_of, result_of

_LONGEST_WAIT = 30 * 24 * 3600


@dataclass(frozen=True)
class Context:
    check_mode: bool = False
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    progress: Callable[[str], None] | None = None
    shared_folder: str | None = None  # where the hosts of one task share listings
    adapter: Any = None  # a transport for requests, in place of the network
    kept: dict[Connection, Cluster] | None = None  # connections that stay open for the next call
    run_folder: str | None = None  # where all tasks of a run share which address of a cluster serves
    written_at: float = -math.inf  # by an earlier item of the task's loop, which outdates what is shared


def execute(name: str, options: Options, context: Context) -> dict[str, Any]:
    """`options` are validated. The result has `failed` and `msg` if the task failed."""
    job = JOBS[name]
    secrets = secrets_in(options, job.spec)
    target: Target | None = None
    run: Run | None = None
    doubts: list[str] = []
    passed_over: list[str] = []
    refused = False

    def progress(line: str) -> None:
        if context.progress:
            context.progress(masked(line, secrets))

    try:
        with noting_doubts(doubts):
            check_secrets(options, job.spec)
            if job.module or job.whole:
                target = read_target(job.guest_type(options), options)
                run = _prepare(job, target, options, context.check_mode)
        if not 1 <= options["wait_timeout"] <= _LONGEST_WAIT:
            raise Refusal(
                f"wait_timeout: {options['wait_timeout']} is not a number of seconds from 1 to {_LONGEST_WAIT}."
            )
        connection = read_connection(options, context.environ)
        secrets.add(connection.secret)
        waiter = Waiter(options["wait_timeout"], str(target or name), progress)
        with _connected(connection, waiter, context, passed_over) as cluster:
            result = _work(run, cluster, options, secrets)
    except Failure as error:
        waited, refused = options["wait_timeout"], isinstance(error, Refusal)
        text = f"could not read it. {explained(error, waited)}" if isinstance(error, ApiError) else str(error)
        lead = f"{target}: " if target else ""
        result = failure_of(run, text) if run else {"failed": True, "changed": False, "msg": lead + text}
    lead = f"{target}: " if target else ""
    variables = run.declaration.wish(Config).variables if run else []
    warnings = [fit_to_show(text, options, secrets, variables) for text in result.get("warnings", ())]
    result["warnings"] = [*warnings, *(lead + text for text in dict.fromkeys(doubts)), *dict.fromkeys(passed_over)]
    if "msg" in result:  # a refusal is our own text, and quotes no variable
        result["msg"] = fit_to_show(result["msg"], options, secrets, [] if refused else variables)
    return dict(masked({key: value for key, value in result.items() if value or key != "warnings"}, secrets))


@contextmanager
def _connected(connection: Connection, waiter: Waiter, context: Context, warnings: list[str]) -> Iterator[Cluster]:
    kept = {} if context.kept is None else context.kept
    if connection not in kept:
        client = Client(connection, waiter, context.adapter, context.run_folder)
        kept[connection] = Cluster(client, context.shared_folder, context.written_at)
    kept[connection].begin(waiter)
    try:
        yield kept[connection]
    finally:
        warnings += kept[connection].client.warnings
        kept[connection].client.warnings.clear()
        if context.kept is None:
            kept[connection].client.close()


def _work(run: Run | None, cluster: Cluster, options: Options, secrets: Collection[str]) -> dict[str, Any]:
    step = step_of(options)
    if step == EVACUATE:
        return evacuate(run, cluster, options, secrets)
    if step == DOCTOR:
        return examine_guest(run, cluster, options) if run else examine_cluster(cluster)
    if run is None:
        return (
            read_cluster(cluster, step) if step and step in (CENSUS, IDENTITY) else read_info(cluster, options, secrets)
        )
    if step in (FLEET, AUDIT):
        return plan_in_fleet(run, cluster, options, secrets)
    return result_of(run.go(cluster), run.declaration, secrets)


def _prepare(job: Job, target: Target, options: Options, check_mode: bool) -> Run:
    step = step_of(options)
    only = None if job.whole else step
    declaration = read_declaration(STAGES, target.type, job.as_whole(options), job.whole, only, audit=step == AUDIT)
    finishes = job.writes and (job.whole or declaration.absent)
    bound = bool(only) or (job.whole and job.writes)
    return Run(
        target, declaration, Mode(check_mode, not job.writes, bound, last=bound and finishes, waits=step != FLEET)
    )
