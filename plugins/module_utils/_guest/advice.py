"""Turns an error from Proxmox into a message that says what to do about it."""

from __future__ import annotations

import re

from .._api.errors import ApiError, Busy, Forbidden, ReplyLost, TooLarge
from .._api.guests import stuck_lock
from .._model.guest import Guest

ROOT_LOGIN = "Log in with api_user: root@pam and api_password; a token never counts as root, not even root's own."

_BY_TEXT = (
    (r"[Oo]nly (root|allowed for root)", ROOT_LOGIN),
    (r"not defined in schema", "This server's release does not have that key or sub-option. Leave it out, or upgrade."),
    (
        r"quit/powerdown failed|did not stop",
        "The guest did not shut down. Raise shutdown_timeout, or set force_stop: true.",
    ),
    (
        r"hotplug problem|unable to hotplug",
        "The running guest did not take the change. Apply it with the guest stopped.",
    ),
    (r"unexpected status", "Its worker was killed. Look at the node's log, clear any lock it left, and run again."),
    (r"data too large", "Before release 8.4 a request may have 64 KiB. Declare fewer or shorter values."),
    (r"no such file '.*/api2/", "Leave the path out of api_host, unless a proxy serves Proxmox under it."),
    (r"Configuration file .* does not exist", "The guest has left that node meanwhile, or is gone. Run again."),
    (r"already a pool member", "To see that, this login needs Pool.Audit on the pool."),
    (r"in use by linked clone", "Destroy its linked clones first, or move their disks."),
    (
        r"container's filesystem",
        "The volume has grown, but not its file system. Run pct fsck, then resize2fs on the node.",
    ),
)


def explained(error: ApiError, waited: float, guest: Guest | None = None, is_creation: bool = False) -> str:
    """Return the server's error, the end of its task log, and advice.

    `waited` is the number of seconds spent on retries. `guest` is the one whose lock may have held the request up, and
    `is_creation` says whether the request was to create a guest.
    """
    said = f"Proxmox said: {str(error).rstrip('.')}." if not isinstance(error, (ReplyLost, TooLarge)) else f"{error}."
    log = f" End of the task's log: {error.log.rstrip('.')}." if error.log else ""
    return f"{said}{log} {_advice(error, waited, guest, is_creation)}"


def _advice(error: ApiError, waited: float, guest: Guest | None, is_creation: bool) -> str:
    text = str(error)
    by_text = next((advice for pattern, advice in _BY_TEXT if re.search(pattern, text)), None)
    if by_text:
        return by_text
    if isinstance(error, TooLarge):
        return "Raise its limit, which nginx calls client_max_body_size, and run again."
    if isinstance(error, Forbidden):
        return _privilege_advice(text, is_creation)
    lock = re.search(r"is locked \((.*?)\)", text)
    if lock and guest:
        return f"The {stuck_lock(guest.type, guest.vmid, lock[1], waited)}"
    if isinstance(error, Busy):
        return f"That was still so after {waited:g} s. Run again when the cluster is less busy, or raise wait_timeout."
    if isinstance(error, ReplyLost):
        return "The request may still be carried out. Run again: nothing is done twice."
    return "Fix the cause, and run again."


def _privilege_advice(text: str, is_creation: bool) -> str:
    needed = re.search(r"\((/[^,]*), ([\w.|]+)\)", text)
    if needed:
        return f"Grant {needed[2].replace('|', ' or ')} on {needed[1]} to this login."
    if is_creation:
        return (
            "A new guest needs VM.Allocate on /vms, or on /pool/NAME together with the option pool. "
            "If this login's rights come from a pool, name that pool."
        )
    return "Grant this login the privileges for it; the collection's page on permissions lists them."
