"""Calls the engine with a module's options: the one place where errors become results and secrets are masked."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Callable

from .._api.client import Client
from .._api.connection import Connection, read_connection
from .._api.errors import ApiError
from .._api.waiting import Waiter
from .._engine.options import Options
from .._guest.advice import explained
from .._guest.cluster import Cluster
from .._guest.declaration import read_declaration
from .._guest.dependent_refusals import with_later
from .._guest.handle import Handle
from .._guest.locate import Target, read_target
from .._guest.neighbours import Neighbours
from .._guest.order import STAGES
from .._guest.run import Mode, Run
from .._guest.shared.config.spec import Config
from .._model.errors import Failure, Refusal, collecting_input_warnings
from .._model.guest_types import TYPES
from .accepted_options import without_refused
from .arguments import check_secrets, masked, secrets_in
from .cluster import manage_objects
from .definitions import MODULES
from .info import read_info
from .messages import fit_to_show
from .results import failure_of, result_of

Result = dict[str, Any]

_LONGEST_WAIT = 30 * 24 * 3600


@dataclass(frozen=True)
class Context:
    """The surroundings of a module's call. The defaults suit a module that runs as a program."""

    check_mode: bool = False
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    progress: Callable[[str], None] | None = None
    shared_folder: str | None = None  # where the hosts of one task share listings
    adapter: Any = None  # a transport for requests, in place of the network
    kept: dict[Connection, Cluster] | None = None  # connections that stay open for the next call
    run_folder: str | None = None  # where all tasks of a run share which address of a cluster serves
    written_at: float = -math.inf  # when an earlier item of the task's loop wrote; older shared reads are outdated
    neighbours: Neighbours = field(default_factory=Neighbours)


def execute(name: str, options: Options, context: Context) -> Result:
    """Do what the module of that name does. `options` are validated. A failure is a result with `failed` and `msg`."""
    call = Call(name, options, context)
    if name == "cluster":
        return call.on_cluster(lambda cluster: manage_objects(cluster, options, context.check_mode))
    if not call.has_guest:
        return call.on_cluster(lambda cluster: read_info(cluster, options, call.secrets))
    return call.on_guest(lambda run, cluster: result_of(run.execute(cluster), run.declaration, call.secrets))


class Call:
    """One call of a module: reads its validated options, connects, and builds the result or the failure."""

    def __init__(self, name: str, options: Options, context: Context) -> None:
        self._name, self._definition, self._options, self._context = name, MODULES[name], options, context
        self.secrets = secrets_in(options, self._definition.spec)
        self.has_guest = bool(self._definition.module or self._definition.whole)
        self._target: Target | None = None
        self._run: Run | None = None
        self._input_warnings: list[str] = []
        self._connection_warnings: list[str] = []

    def on_cluster(self, work: Callable[[Cluster], Result]) -> Result:
        """Return the masked result of work that concerns no single guest."""

        def attempt() -> Result:
            with self._connected() as cluster:
                return work(cluster)

        return self._reported(attempt)

    def on_guest(
        self, work: Callable[[Run, Cluster], Result], handle: Handle | None = None, audit: bool = False
    ) -> Result:
        """Return the masked result of work on the declared guest, or on the one that `handle` means."""

        def attempt() -> Result:
            writes, whole = self._definition.writes, self._definition.whole
            mode = Mode(check=self._context.check_mode, plans_only=not writes, follows_plan=whole and writes)
            try:
                self._run = self._read_run(self._options, mode, handle, audit)
            except Refusal as refusal:
                raise Refusal(*with_later(refusal.reasons, refusals_of_the_rest(refusal))) from None
            with self._connected() as cluster:
                return work(self._run, cluster)

        def refusals_of_the_rest(refusal: Refusal) -> tuple[str, ...]:
            """Plan the entries that could be read, without a write, so that one run names all that is wrong."""
            rest = without_refused(self._options, refusal.reasons)
            try:
                if rest:
                    run = self._read_run(rest, Mode(check=True, plans_only=True), handle, audit)
                    with self._connected() as cluster:
                        work(run, cluster)
            except Failure as error:
                return error.reasons if isinstance(error, Refusal) else ()
            return ()

        return self._reported(attempt)

    def failed(self, reason: str) -> Result:
        """Return the masked result of a failure for that reason, with the writes that this call has made."""

        def attempt() -> Result:
            raise Failure(reason)

        return self._reported(attempt)

    def _read_run(self, options: Options, mode: Mode, handle: Handle | None, audit: bool) -> Run:
        definition = self._definition
        with collecting_input_warnings(self._input_warnings):
            if handle:
                target = Target(TYPES[handle.type or "vm"], handle.vmid, handle.name, handle.node, handle)
            else:
                target = read_target(definition.guest_type(options), options)
            self._target = target
            declaration = read_declaration(
                STAGES, target.type, definition.as_whole(options), definition.whole, audit=audit
            )
        return Run(target, declaration, mode)

    @contextmanager
    def _connected(self) -> Iterator[Cluster]:
        context, seconds = self._context, self._options["wait_timeout"]
        if not 1 <= seconds <= _LONGEST_WAIT:
            raise Refusal(f"wait_timeout: {seconds} is not a number of seconds from 1 to {_LONGEST_WAIT}.")
        connection = read_connection(self._options, context.environ)
        self.secrets |= connection.secrets
        waiter = Waiter(seconds, str(self._target or self._name), self._progress)
        kept = {} if context.kept is None else context.kept
        if connection not in kept:
            client = Client(connection, waiter, context.adapter, context.run_folder)
            kept[connection] = Cluster(client, context.shared_folder, context.written_at)
        cluster = kept[connection]
        cluster.begin(waiter)
        cluster.neighbours = context.neighbours
        try:
            yield cluster
        finally:
            self._connection_warnings += cluster.client.warnings
            cluster.client.warnings.clear()
            if context.kept is None:
                cluster.client.close()

    def _progress(self, line: str) -> None:
        if self._context.progress:
            self._context.progress(masked(line, self.secrets))

    def _reported(self, attempt: Callable[[], Result]) -> Result:
        options, is_refused = self._options, False
        try:
            with collecting_input_warnings(self._input_warnings):
                check_secrets(options, self._definition.spec)
            result = attempt()
        except Failure as error:
            result, is_refused = self._failure(error), isinstance(error, Refusal)
        variables = self._run.declaration.spec(Config).variables if self._run else []
        result["warnings"] = [
            *(fit_to_show(text, options, self.secrets, variables) for text in result.get("warnings", ())),
            *(self._prefix + text for text in dict.fromkeys(self._input_warnings)),
            *dict.fromkeys(self._connection_warnings),
        ]
        if "msg" in result:  # A refusal is our own text, and quotes no container variable.
            result["msg"] = fit_to_show(result["msg"], options, self.secrets, [] if is_refused else variables)
        return dict(masked({key: value for key, value in result.items() if value or key != "warnings"}, self.secrets))

    def _failure(self, error: Failure) -> Result:
        text = str(error)
        if isinstance(error, ApiError):
            text = f"could not read it. {explained(error, self._options['wait_timeout'])}"
        if self._run:
            return failure_of(self._run, text)
        return {"failed": True, "changed": False, "msg": self._prefix + text}

    @property
    def _prefix(self) -> str:
        return f"{self._target}: " if self._target else ""
