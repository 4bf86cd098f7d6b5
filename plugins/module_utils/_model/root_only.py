"""The changes that Proxmox takes only from root@pam's password login."""

from __future__ import annotations

from .drives import DEVICE, Drive
from .guest import Guest
from .guest_types import CT, family
from .prediction import Write
from .values import truth


def root_only_reason(guest: Guest, write: Write) -> str | None:
    """Return the parts of a write that only root@pam may send, as words for a message, or None."""
    reasons = [_reason(guest, key, write.sets.get(key)) for key in (*write.sets, *write.deletes)]
    # A VM's revert is a write of the value in force, and a host path is checked again.
    reverted = [key for key in write.reverts if guest.type is not CT and guest.type.is_slot(key)]
    reasons += [_reason(guest, key, guest.config.get(key)) for key in reverted]
    return "; ".join(reason for reason in reasons if reason) or None


def passes_host_device(key: str, text: str | None, guest: Guest) -> bool:
    """Tell whether `key: text` passes a USB or PCI device of the host through without a resource mapping."""
    host = guest.type.record(key).parse(text).get("host", "spice")
    return family(key) in ("usb", "hostpci") and host.lower() != "spice"


def _reason(guest: Guest, key: str, text: str | None) -> str | None:
    found = guest.config.get(key) or guest.pending.get(key)
    parts = guest.type.record(key).parse(text)
    if guest.type.field(key).root_only:
        return key
    if guest.type.is_slot(key):
        from_host = Drive(key, parts).kind == DEVICE or parts.get("import-from", "").startswith("/")
        return f"{key} (a host path)" if text and from_host else None
    if guest.type is CT:
        return _features_reason(guest, parts) if key == "features" else None
    if any(passes_host_device(key, each, guest) for each in (found, text)) or "romfile" in parts:
        return f"{key} (a host device; a resource mapping works with a token)"
    if family(key) == "serial" and {found, text} - {None, "socket"}:
        return f"{key} (a host device)"
    return None


def _features_reason(guest: Guest, wanted: dict[str, str]) -> str | None:
    if not truth(guest.config.get("unprivileged")):
        return "features (of a privileged container)"
    found = guest.parts("features", in_force=True)
    changed = sorted(name for name in {*found, *wanted} - {"nesting"} if found.get(name) != wanted.get(name))
    return f"features ({', '.join(changed)})" if changed else None
