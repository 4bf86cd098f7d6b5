"""The migrations that HA carries out because of one of our writes, expressed as changes and harm."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...._model.changes import Change
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.harm import Damage, Harm
from ...draft import Draft
from ...operation import Effect
from ..placement.movable import require_movable
from ..placement.spec import Place
from .layout import Layout
from .view import HaView


@dataclass(frozen=True)
class Moves:
    """The migrations that follow from one write. It is false if there are none."""

    own: Sequence[str] = ()  # the possible new nodes of the guest itself
    is_sure: bool = False  # false if HA may choose the node, or which guest it moves
    causes: str = ""
    is_optional: bool = False  # if the move fails, HA starts the guest where it is
    changes: tuple[Change, ...] = ()  # `changes` and `harms` describe the partners' moves
    harms: tuple[Harm, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.own or self.harms)

    def explain(self, node: str) -> str:
        """Return the start of a message that says why HA would move the guest to that node."""
        return f"HA would take the guest to {node}, because of {self.causes}"

    def require_possible(self, draft: Draft) -> None:
        """Refuse if the guest cannot migrate to one of its new nodes, as HA would retry for ever."""
        if self.is_optional:
            return
        for node in self.own:
            try:
                require_movable(draft, node)
            except Refusal as refusal:
                raise Refusal(f"{self.explain(node)}, but: {refusal}") from None

    def added_to(self, effect: Effect) -> Effect:
        """Return the effect with the changes and harm of these moves added."""
        guest = effect.guest
        harms = (*effect.harms, *(Harm(Damage.MIGRATE, node) for node in self.own), *self.harms)
        own = [Change("node", guest.node, _destination_text(self.own, self.is_sure))] if self.own else []
        if self.is_sure:
            guest = replace(guest, node=self.own[0], source=guest.source or (guest.node, guest.vmid or 0))
        return replace(effect, guest=guest, harms=harms, announced=(*effect.announced, *own, *self.changes))


def moves_between(view: HaView, before: Guest, after: Guest, is_rebalanced: bool = False) -> Moves:
    """Return the moves that HA makes if the guest changes from `before` to `after`.

    Refuse if HA would move the guest off its declared nodes. Pass `is_rebalanced` for a start at which HA picks the
    least loaded node.
    """
    sid = view.sid
    old, new = view.layout(before), view.layout(after)
    repaired = [rule for name, rule in new.rules.items() if not rule.broken and old.rules.get(name, rule).broken]
    affected = {sid}.union(*(rule.members for rule in repaired))
    concerned = old.related(sid).union(*map(new.related, affected))
    due = old.moves(concerned)
    moves = {each: nodes for each, nodes in new.moves(concerned).items() if due.get(each) != nodes}
    sure = {each for each in moves if _is_sure(new, each, moves)}
    own = moves.pop(sid, [])
    place, is_optional = view.draft.spec(Place), is_rebalanced and not own
    if own and after.node in new.in_maintenance and (view.draft.intent.is_new or not all(map(place.allows, own))):
        raise maintenance_refusal(after.node)
    if is_optional:
        own = [node for node in new.choices(sid) if node != after.node]
    causes = "the datacenter's rebalancing on start" if is_optional else new.causes(sid)
    if place.migrate and not all(map(place.allows, own)):
        raise Refusal(
            f"node: HA {'may' if is_optional else 'would'} take the guest to {' or '.join(own)}, because of {causes}, "
            f"and it is declared on {place.nodes}. Make the two agree with ha: {{nodes: ...}}, or set migrate: false "
            "and leave its node to HA."
        )
    partners = [partner_move(each, new.services[each].node, nodes, each in sure) for each, nodes in moves.items()]
    return with_partners(Moves(own, sid in sure, causes, is_optional), partners)


def maintenance_refusal(node: str) -> Refusal:
    """Return the refusal to put a guest on a node that is in maintenance."""
    return Refusal(
        f"node: {node} is in maintenance, where HA runs no guest. Declare another node, or end that on a node with: "
        f"ha-manager crm-command node-maintenance disable {node}"
    )


def partner_move(sid: str, origin: str, nodes: Sequence[str], is_sure: bool = True) -> tuple[Change, list[Harm]]:
    """Return the change and the harm of a partner's move from `origin` to one of `nodes`."""
    restart = ", with a restart if it runs" if sid.startswith("ct:") else ""
    change = Change(f"partner.{sid}.node", origin, _destination_text(nodes, is_sure) + restart)
    return change, [Harm(Damage.MIGRATE_PARTNER, f"{sid} to {node}") for node in nodes]


def with_partners(moves: Moves, partners: Sequence[tuple[Change, list[Harm]]]) -> Moves:
    """Return `moves` with these results of `partner_move` as its changes and harm."""
    harms = tuple(harm for _, some in partners for harm in some)
    return replace(moves, changes=tuple(change for change, _ in partners), harms=harms)


def _is_sure(layout: Layout, sid: str, moves: Mapping[str, Sequence[str]]) -> bool:
    """Return whether the guest will certainly move, and to one known node.

    If two guests break a rule together, HA moves whichever it looks at first.
    """
    neighbours = [each for each in layout.apart(sid) if layout.services[each].node == layout.services[sid].node]
    return len(layout.goals(sid)) == 1 and not any(each in moves for each in neighbours)


def _destination_text(nodes: Sequence[str], is_sure: bool) -> str:
    return nodes[0] if is_sure else f"perhaps {' or '.join(nodes)}, as HA chooses"
