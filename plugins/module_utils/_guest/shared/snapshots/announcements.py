"""The changes and the harm that a plan lists for the safeguard."""

from __future__ import annotations

from ...._model.changes import Change
from ...._model.harm import Damage, Harm
from .listing import SAFEGUARD

TAKEN = Change("safeguard", None, f"take the snapshot {SAFEGUARD}")
REMOVED = Change("safeguard_on_success", None, f"delete the snapshot {SAFEGUARD}")
ON_FAILURE = Change("safeguard_on_failure", None, "roll back, which loses what the guest wrote meanwhile")
MAY_ROLL_BACK = Harm(Damage.ROLL_BACK, SAFEGUARD, if_failed=True)
