"""The errors of requests and tasks. Proxmox answers nearly everything with 500, so the text decides the class."""

from __future__ import annotations

import re

from .._model.errors import Failure


class ApiError(Failure):
    """The server refused a request, or its task failed."""

    def __init__(self, text: str, status: int = 0, log: str = "") -> None:
        super().__init__(text)
        self.status = status
        self.log = log


class Busy(ApiError):
    """A lock is held. The same request can succeed later."""


class Stale(ApiError):
    """The guest is no longer as it was read."""


class Missing(Stale):
    """There is no such guest on that node, or no such snapshot of it."""


class Taken(ApiError):
    """The id of a new guest is in use."""


class Forbidden(ApiError):
    """The login lacks a privilege."""


class TooLarge(ApiError):
    """A proxy has rejected the request for its size."""


class ReplyLost(ApiError):
    """No answer came. The request may have been carried out, or may still be."""


class Unreached(ReplyLost):
    """No connection could be opened, so the request has certainly not been sent."""


class NodeDown(ReplyLost):
    """The node that was asked cannot reach the node that the request is for."""


class Unfinished(Failure):
    """A task has begun, and was not seen to end."""


NO_QUORUM = "no quorum"
PASSING = (Busy, Stale, ReplyLost)  # the errors that another attempt may not meet
_BY_TEXT = (
    (Busy, r"can't lock file|got lock request timeout|locked command timed out|is locked \("),
    (Busy, NO_QUORUM),
    (Busy, r"Failed to obtain guest migration lock"),
    (Missing, r"Configuration file '.*' does not exist|unable to find configuration file"),
    (Missing, r"^snapshot '[\w-]+' does not exist"),
    (Stale, r"file changed? by other user|\d+ (already|not) running|already at specified size"),
    (Stale, r"(already|not) a pool member|belongs already to pool"),
    (Stale, r"convert a template to a template|refusing to override existing file"),
    (Stale, r"snapshot name '.*' already used"),
    (Stale, r"(alias|address|IPSet) '\S+' (does )?already exist|no such IPSet|IPSet '\S+' does not exist"),
    (Stale, r"(resource ID|HA rule|ha group ID) '.*' already defined|cannot delete service .* not HA managed"),
    (Taken, r"config file already exists|(VM|CT) \d+ already exists|\.conf' failed: File exists"),
)
GATEWAY_ERRORS = (408, 429, 502, 503, 504, *range(520, 528), 530)  # of a reverse proxy; from 520 on, Cloudflare's
_LIST_OF_GUESTS = re.compile(r"nodes/[^/]+/(qemu|lxc)")
_NO_ANSWER = (*GATEWAY_ERRORS, 596, 597, 598, 599)
_NOT_THERE = re.compile(
    r"no such (?!file)|does not exist|no rule at position|have been migrated to rules|hostname lookup", re.IGNORECASE
)
# Proxmox answers these with 500 as a matter of course: for a storage that is down, or a guest without statistics.
_DETAILS_OF_A_NODE = re.compile(r"nodes/[^/]+/(?!(storage|tasks)$).+")


def is_unavailable(error: ApiError, path: str) -> bool:
    """Tell whether the error of a GET means that there is no answer for this login, and not that the server failed.

    That is so if the login may not read the path, the release lacks it, or what it names does not exist. An error
    about a guest that has gone does not count.
    """
    if isinstance(error, Missing):
        return False
    is_declined = isinstance(error, Forbidden) or error.status != 500 or _NOT_THERE.search(str(error))
    return bool(is_declined or _DETAILS_OF_A_NODE.fullmatch(path))


def classified(text: str, status: int = 0, log: str = "") -> ApiError:
    """Return the error of the class that fits a status and text. `log` is the end of a failed task's log."""
    if status == 595 or status in _NO_ANSWER:
        return (NodeDown if status == 595 else ReplyLost)(f"{status} {text}", status)
    if status == 403 or "Permission check failed" in text:
        return Forbidden(text, status, log)
    kind = next((kind for kind, pattern in _BY_TEXT if re.search(pattern, text)), ApiError)
    return kind(text, status, log)


def classified_reply(text: str, status: int, method: str, path: str) -> ApiError:
    """Return the error for an HTTP reply.

    A node's list of guests fails as a whole if a guest leaves while it is read. That is temporary, so it is Busy.
    """
    error = classified(text, status)
    if isinstance(error, Missing) and method == "GET" and _LIST_OF_GUESTS.fullmatch(path):
        return Busy(text, status)
    return error
