"""The writes to HA's resources, rules and groups."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...._api.tasks import Request
from ...._model.changes import DESTROYED, RESTARTED, Change
from ...._model.guest import Guest
from ...._model.guest_types import CT
from ...._model.harm import Damage, Harm
from ...._model.power import HIBERNATION_LOCK
from ...cluster import Cluster
from ...draft import Draft
from ...operation import AwaitedOperation, Effect
from ...outlook import RULES
from ...shared.ha.layout import NODES, Rule, nodes_text
from ...shared.ha.lists import GROUPS, IGNORED, RESOURCES, sid_of
from ...shared.ha.moves import Moves
from ...shared.ha.view import MEMBERSHIPS, OWN_RULE, RESOURCE, STATE_EDIT
from ...shared.ha.watching import await_rest, is_at_rest, is_known_to_manager, is_released_by_manager, rules_are_met
from ...shared.writing import effect_of_applying_pending
from ...tracking import Tracker


@dataclass(frozen=True)
class HaWrite(AwaitedOperation):
    """The base of all writes to HA. A write is done as soon as Proxmox accepts it, unless a subclass waits."""

    passes_locks = (HIBERNATION_LOCK,)
    slow = True

    def applied_to(self, guest: Guest) -> Guest:
        """Return the guest as this write leaves it."""
        raise NotImplementedError

    def predict(self, draft: Draft) -> Effect:
        return Effect(self.applied_to(draft.guest))

    def is_reached(self, tracker: Tracker) -> bool:
        """Return True, as most writes take effect at once."""
        return True


def _with_resource(guest: Guest, settings: Mapping[str, str] | None) -> Guest:
    """Return the guest with these resource settings. If HA is disarmed or suspended for it, it stays unmanaged."""
    power, old = guest.power, guest.related.get(RESOURCE)
    is_bypassed = bool(power and not power.ha and old and old["state"] != IGNORED)
    managed = settings is not None and settings["state"] != IGNORED and not is_bypassed
    power = power and replace(power, ha=managed, ha_state="")
    return replace(guest.with_related(RESOURCE, settings), power=power)


@dataclass(frozen=True)
class JoinHa(HaWrite):
    """The write that creates the guest's HA resource."""

    says = "put it under HA"

    settings: Mapping[str, str]

    def request(self, guest: Guest) -> Request:
        return Request("POST", RESOURCES, {"sid": sid_of(guest), **self.settings})

    def applied_to(self, guest: Guest) -> Guest:
        return _with_resource(guest, self.settings)

    def is_reached(self, tracker: Tracker) -> bool:
        """Return whether the manager has the resource. Until then it would drop a stop or a migration."""
        return is_known_to_manager(tracker)


@dataclass(frozen=True)
class EditResource(HaWrite):
    """The write that changes settings of the guest's HA resource."""

    settings: Mapping[str, str | None]  # None removes the setting
    digest: str = field(compare=False)

    @property
    def says(self) -> str:
        return f"set {', '.join(self.settings)} of its HA resource"

    def request(self, guest: Guest) -> Request:
        params = {key: text for key, text in self.settings.items() if text is not None}
        deletes = ",".join(key for key in self.settings if key not in params)
        extras = {name: text for name, text in (("delete", deletes), ("digest", self.digest)) if text}
        return Request("PUT", f"{RESOURCES}/{sid_of(guest)}", {**params, **extras})

    def applied_to(self, guest: Guest) -> Guest:
        merged = {**guest.related[RESOURCE], **self.settings}
        if "state" in self.settings:
            guest = guest.with_related(STATE_EDIT, [guest.related[RESOURCE]["state"], self.settings["state"]])
        return _with_resource(guest, {key: text for key, text in merged.items() if text is not None})

    def is_reached(self, tracker: Tracker) -> bool:
        """Return whether the manager knows the new state. Until then the guest seems headed for the old one."""
        if "state" not in self.settings:
            return True
        return tracker.cluster.power(tracker.guest).ha_state == self.settings["state"] or is_known_to_manager(tracker)


@dataclass(frozen=True)
class LeaveHa(HaWrite):
    """The write that deletes the guest's HA resource."""

    says = "take it out of HA"

    emptied: tuple[Change, ...]  # the rules that Proxmox deletes with their last member

    def request(self, guest: Guest) -> Request:
        return Request("DELETE", f"{RESOURCES}/{sid_of(guest)}")

    def applied_to(self, guest: Guest) -> Guest:
        return _with_resource(guest, None).with_related(MEMBERSHIPS, [])

    def predict(self, draft: Draft) -> Effect:
        return replace(super().predict(draft), announced=self.emptied)

    def is_reached(self, tracker: Tracker) -> bool:
        """Return whether the manager has released the guest. Until then it would restart a stopped one."""
        return is_released_by_manager(tracker)


@dataclass(frozen=True)
class WriteOwnRule(HaWrite):
    """The write that creates or changes the guest's own node rule, or its own group on Proxmox VE 8."""

    says = "set its HA nodes"

    name: str
    own: Mapping[str, Any]
    digest: str | None = field(compare=False)  # None if the rule is new
    avoids: bool = field(default=False, compare=False)  # someone has turned it into a list of nodes to avoid

    def request(self, guest: Guest) -> Request:
        own, sid = self.own, sid_of(guest)
        params: dict[str, str | int] = {"nodes": nodes_text(own["nodes"])}
        if own["is_group"]:
            path, name_key = GROUPS, "group"
            flags = {"restricted": own["strict"], "nofailback": own["nofailback"]}
        else:
            path, name_key = RULES, "rule"
            flags = {"disable": False, "strict": own["strict"]}
            params.update(type=NODES, resources=sid)
        params.update({key: 1 for key, is_set in flags.items() if is_set})
        if self.digest is None:
            comment = f"The nodes of {sid}, kept by steady.proxmox"
            return Request("POST", path, {name_key: self.name, **params, "comment": comment})
        deletes = [key for key, is_set in flags.items() if not is_set]
        if self.avoids:
            deletes.append("affinity")
        params.update({name: text for name, text in (("delete", ",".join(deletes)), ("digest", self.digest)) if text})
        return Request("PUT", f"{path}/{self.name}", params)

    def applied_to(self, guest: Guest) -> Guest:
        return guest.with_related(OWN_RULE, self.own)


@dataclass(frozen=True)
class DropOwnRule(HaWrite):
    """The write that deletes the guest's own node rule or group."""

    says = "remove its HA nodes"

    name: str
    is_group: bool

    def request(self, guest: Guest) -> Request:
        return Request("DELETE", f"{GROUPS if self.is_group else RULES}/{self.name}")

    def applied_to(self, guest: Guest) -> Guest:
        return guest.with_related(OWN_RULE, None)


@dataclass(frozen=True)
class SetMembership(HaWrite):
    """The write that adds the guest to a shared rule, or removes it.

    Proxmox accepts only the whole list of members, so the digest keeps another host's edit from being lost.
    """

    name: str
    joins: bool
    rule: Rule = field(compare=False)  # as it was read
    others: frozenset[str] = field(compare=False)

    @property
    def says(self) -> str:
        return f"{'add it to' if self.joins else 'take it out of'} the HA rule {self.name}"

    def request(self, guest: Guest) -> Request:
        rule, members = self.rule, self.others.union([sid_of(guest)] if self.joins else [])
        params: dict[str, str | int] = {"resources": ",".join(sorted(members))}
        if rule.with_members(members).disabled != rule.disabled:
            params.update({"delete": "disable"} if rule.disabled else {"disable": 1})
        if rule.is_awaited and rule.roster and rule.roster.first_write:
            return rule.roster.first_write.with_params(**params)
        rule_type = NODES if rule.kind == NODES else "resource-affinity"
        return Request("PUT", f"{RULES}/{self.name}", {"type": rule_type, **params, "digest": rule.digest})

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        if self.joins:
            await_rest(cluster, guest)
        return super().send(cluster, guest, request)

    def applied_to(self, guest: Guest) -> Guest:
        others = {*guest.related[MEMBERSHIPS]} - {self.name}
        return guest.with_related(MEMBERSHIPS, sorted({*others, self.name} if self.joins else others))


@dataclass(frozen=True)
class LeaveRule(SetMembership):
    """The write that removes the guest from a rule, and disables or deletes the rule if too few members remain."""

    def request(self, guest: Guest) -> Request:
        if not self.others:
            return Request("DELETE", f"{RULES}/{self.name}")
        return super().request(guest).with_params(**({"disable": 1} if self._disables else {}))

    def predict(self, draft: Draft) -> Effect:
        key = f"ha_rule.{self.name}"
        fate = "disabled" if self.others else DESTROYED
        has_too_few = self._disables or not self.others
        is_sure = has_too_few and not (self.rule.roster and self.rule.roster.gains_members)
        return replace(
            super().predict(draft),
            announced=(Change(key, "present", fate),) if is_sure else (),
            passing=(Change(key, "present", "disabled"),) if self.rule.kind != NODES else (),  # if others leave first
        )

    @property
    def _disables(self) -> bool:
        """Return whether an affinity rule is left with one member, which Proxmox accepts only if disabled."""
        return self.rule.kind != NODES and len(self.others) == 1


@dataclass(frozen=True)
class Moving(AwaitedOperation):
    """A write that makes HA migrate the guest or its partners. It is done once they have arrived."""

    slow = True
    passes_locks = (HIBERNATION_LOCK,)

    write: HaWrite
    moves: Moves = field(compare=False)

    @property
    def says(self) -> str:
        return self.write.says

    def request(self, guest: Guest) -> Request:
        return self.write.request(guest)

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        return self.write.send(cluster, guest, request)

    def predict(self, draft: Draft) -> Effect:
        effect = self.write.predict(draft)
        if self.moves.own and draft.guest.type is CT:
            applied = effect_of_applying_pending(draft, f"have HA move it to {' or '.join(self.moves.own)}")
            guest = replace(self.write.applied_to(applied.guest), started=True)
            effect = Effect(guest, (Harm(Damage.RESTART), *applied.harms), (*effect.announced, RESTARTED))
        return self.moves.added_to(effect)

    def is_reached(self, tracker: Tracker) -> bool:
        """Return whether the write has taken effect, and HA has finished all the moves that it causes."""
        if not (self.write.is_reached(tracker) and rules_are_met(tracker)):
            return False
        tracker.cluster.forget()
        tracker.reread()
        return is_at_rest(tracker)


def writes_ha(draft: Draft) -> bool:
    """Return whether the plan so far changes the guest's resource or its rules."""
    return any(isinstance(step.operation, (HaWrite, Moving)) for step in draft.steps)
