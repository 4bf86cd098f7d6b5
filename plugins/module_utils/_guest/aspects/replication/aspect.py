"""The replication aspect: the nodes that hold a copy of a guest."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ...._engine.options import FREE, Options
from ...._model.changes import DESTROYED, REMOVED, Change
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...draft import Draft
from ...operation import Effect
from ...privilege_check import PrivilegeCheck
from ...shared.replication.jobs import REPLICAS, SETTINGS, active_jobs, jobs_of, replicas_of
from ...shared.replication.spec import Replicas, read_replicas
from ...shared.replication.syncing import failing_jobs, plan_syncs_for_new_volumes
from .planner import plan_late_replication, plan_replication

_REPLICA = "replica"


class ReplicationAspect(Aspect):
    """The aspect behind the option `replication` and the module guest_replication."""

    def read(self, declaration: Declaration, options: Options) -> Replicas | None:
        with about(REPLICAS):
            return read_replicas(options.get(REPLICAS))

    def precede(self, draft: Draft, effect: Effect) -> None:
        plan_syncs_for_new_volumes(draft, effect)

    def problems(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterator[str]:
        """Yield a sentence for each job that fails, or that is disabled without being declared so."""
        spec = declaration.given(Replicas)
        if spec is None or spec.none_at_all:
            return
        errors = dict(failing_jobs(cluster, guest))
        for node, job in active_jobs(cluster, guest).items():
            patch = spec.nodes.get(node)
            if job.is_disabled and patch is not None and "disable" not in patch:
                yield f"its replication job {job.id} to {node} is disabled. Declare disable: false there, or true."
            elif job.id in errors and not job.is_disabled:
                yield f"its replication job {job.id} to {node} fails: {errors[job.id]}"

    def changes(self, before: Guest, after: Guest) -> Iterator[Change]:
        old, new = (guest.related.get(REPLICAS, {}) for guest in (before, after))
        for node in sorted({*old, *new}):
            key = f"{REPLICAS}.{node}"
            if node not in new:
                yield Change(key, _REPLICA, DESTROYED)
                continue
            if node not in old:
                yield Change(key, None, _REPLICA)
            for name, kind in SETTINGS.items():
                was, now = (text and kind.show(text) for text in (old.get(node, {}).get(name), new[node].get(name)))
                if was != now:
                    yield Change(f"{key}.{name}", was, now)

    def on_destroy(self, draft: Draft, purge: bool) -> Iterable[Change]:
        """List the copies that a purge leaves behind on other nodes, and warn of them."""
        nodes = sorted(jobs_of(draft.cluster, draft.guest)) if purge else []
        if nodes:
            draft.warnings.append(
                f"{draft.guest}: the purge drops its replication jobs, but Proxmox leaves the copies on "
                f"{listed(nodes)}. To have them destroyed, apply replication: absent first, and let the jobs go."
            )
        return [Change(f"{REPLICAS}.{node}", _REPLICA, "(left behind)") for node in nodes]

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        lines = {}
        for node, patch in (declaration.given(Replicas) or Replicas({})).nodes.items():
            lines[f"{REPLICAS}.{node}"] = REMOVED if patch is None else _REPLICA
            for name, text in (patch or {}).items():
                lines[f"{REPLICAS}.{node}.{name}"] = SETTINGS[name].show(text) if text else REMOVED
        return lines

    def check_privileges(self, check: PrivilegeCheck) -> None:
        if check.declaration.given(Replicas):
            with check.of(REPLICAS):
                check.on_own_storages()
                if check.cluster.release() >= 9:
                    check.on_guest("VM.Replicate")
                else:
                    check.on_storage(None, "Datastore.Allocate")

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        """Return the guest's replication. Its own node is included, as that holds a copy after a migration."""
        replicas = {node: _declarable(settings) for node, settings in replicas_of(cluster, guest).items()}
        return {REPLICAS: dict(sorted({guest.node: {}, **replicas}.items())) if replicas else {}}


def _declarable(settings: Mapping[str, str]) -> dict[str, object]:
    """Return the settings that a declaration can express. Others, such as a multi-line comment, are left out."""
    values = {}
    for name, text in settings.items():
        kind = SETTINGS[name]
        with suppress(Refusal):
            if kind.meaning(kind.read(kind.plain(text))) == kind.meaning(text):
                values[name] = kind.plain(text)
    return values


_MODULE = Module({"nodes": FREE}, whole_names={"nodes": REPLICAS})
REPLICATION = Stage(REPLICAS, ReplicationAspect({REPLICAS: FREE}, {"guest_replication": _MODULE}), plan_replication)
LATE_REPLICATION = Stage("release", None, plan_late_replication)
