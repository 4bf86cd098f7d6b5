"""The aspect owner: which inventory a guest belongs to. The playbooks prune by it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...._engine.options import FREE, Options, optional
from ...._model.changes import REMOVED, Change
from ...._model.guest import Guest
from ...._model.owners import OWNER_KEY, TAG_PREFIX, Owner, own_mark, owner_of, owners_in
from ...._model.values import ABSENT, Text, is_blank, truth
from ...aspect import Aspect, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...draft import Draft
from ...privilege_check import PrivilegeCheck
from ...shared.privileges import need_tags
from .planner import check_owner_before_destroy, plan_owner

_WORD = Text(
    f"one word for an inventory, such as shop (letters, digits and _ - + . without the tag's '{TAG_PREFIX}')",
    r"(?i)(?!owner\.)\w[\w+.-]*",
    numeric=True,
)


def read_owner(options: Options) -> Owner | None:
    """Return the option `owner`, or None if it is not given."""
    word = optional(options, "owner", _WORD)
    if word is None:
        return None
    return Owner(None if word.lower() == ABSENT else word.lower(), _final_backup(options.get("final_backup")))


def _final_backup(given: object) -> str | None:
    """Return the storage, empty text if the backup is off, or None if not given. The aspect backup validates it."""
    if is_blank(given):
        return None
    storage = str(given).strip()
    return "" if storage == ABSENT or truth(storage) is False else storage


class OwnerAspect(Aspect):
    """The option `owner`, which a guest carries as a tag and as a mark in its description."""

    def read(self, declaration: Declaration, options: Options) -> Owner | None:
        return read_owner(options)

    def changes(self, before: Guest, after: Guest) -> Iterable[Change]:
        old, new = _diff_values(before), _diff_values(after)
        return [Change(key, old[key], new[key]) for key in old if old[key] != new[key]]

    def on_destroy(self, draft: Draft, purge: bool) -> Iterable[Change]:
        """Put the owner into a destruction's plan, so that the run can check that the guest still has it."""
        owner = draft.declaration.given(Owner)
        return [Change(OWNER_KEY, owner.word, None)] if owner and owner.word and owner_of(draft.guest) else []

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        owner = declaration.given(Owner)
        return {OWNER_KEY: owner.word or REMOVED} if owner else {}

    def check_privileges(self, check: PrivilegeCheck) -> None:
        """Require the privileges to write the description, and the old and the new owner's tag."""
        owner = check.declaration.given(Owner)
        if owner and not check.declaration.absent:
            words = {*owners_in(check.guest.values.get("tags")), *filter(None, [owner.word])}
            with check.of("owner"):
                check.on_guest("VM.Config.Options")
                need_tags(check, {TAG_PREFIX + word for word in words})

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        mark = own_mark(guest)
        return {"owner": mark.word if mark else None}


def _diff_values(guest: Guest) -> dict[str, str | None]:
    mark = own_mark(guest)
    return {OWNER_KEY: owner_of(guest), f"{OWNER_KEY}.final_backup": mark.final_backup if mark else None}


OWNERSHIP = OwnerAspect({"owner": FREE}, {})
OWNER = Stage("owner", OWNERSHIP, plan_owner)
OWNER_AFTER_CHANGES = Stage("owner_after_changes", OWNERSHIP, plan_owner, work="owner")  # a rename outdates the mark
OWNER_BEFORE_DESTROY = Stage(
    "owner_before_destroy", OWNERSHIP, check_owner_before_destroy, work="owner", for_absent=True
)
