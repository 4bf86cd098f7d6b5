"""The role runs no task files and forms no batches, so it refuses the interruptions that those are meant to protect."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils._guest.comparing import ReviewedPlan
from ...module_utils._model.errors import Refusal, listed, some
from ...module_utils._model.harm import INTERRUPTIONS, Damage, Harm
from ...module_utils._model.values import is_blank
from ..fleet.inputs.settings import read_settings
from ..fleet.planning.order import batches
from ..fleet.playbooks.playbook import TASK_FILES

SERIAL = "guest_serial"


def interruptions(plan: ReviewedPlan | None) -> list[Harm]:
    """Return the harm by which the plan takes an existing guest out of service, moves it or destroys it."""
    harms = plan.harms if plan and not plan.is_new else ()
    kinds = {*INTERRUPTIONS, Damage.DESTROY_GUEST}
    return [harm for harm in harms if harm.damage in kinds and not (harm.later or harm.if_failed)]


def refuse_skipped_task_files(host: str, harm: Harm, given: Mapping[str, Any], extra_vars: Collection[str]) -> None:
    """Raise a Refusal if `given`, the host's variables of TASK_FILES, names a file."""
    files = {name: value if isinstance(value, list) else [value] for name, value in given.items()}
    if names := [name for name in TASK_FILES if not all(map(is_blank, files.get(name, ())))]:
        empty = ", ".join(f"{name}: []" for name in names)
        forced = [name for name in names if name in extra_vars]  # these would win over the role's vars
        first = f"set {listed(forced)} in the inventory and not as an extra var, and " if forced else ""
        raise Refusal(
            f"{host}: the role would {harm} without its {listed(names)}, which only the playbooks run. Use the "
            f"playbook steady.proxmox.apply. To go without them, {first}give the role vars: {{{empty}}}."
        )


def refuse_excess_restarts(host: str, serial: object, restarting: Collection[str], in_play: list[str]) -> None:
    """Raise a Refusal if more hosts are about to restart together than the largest batch of guest_serial holds."""
    sizes = read_settings({host: {SERIAL: serial}}).serial
    if sizes and len(restarting) > max(map(len, batches(in_play, set(in_play), sizes, {}))):
        raise Refusal(
            f"{host}: the role would restart {some(restarting)} at once, which is more than {SERIAL} allows. Use the "
            f"playbook steady.proxmox.apply, or give your play serial: {_as_yaml(sizes)}."
        )


def _as_yaml(sizes: tuple[str, ...]) -> str:
    return f"[{', '.join(sizes)}]" if sizes[1:] else sizes[0]
