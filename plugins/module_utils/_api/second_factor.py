"""A password login with a TOTP factor, shared by all processes of this user on this machine.

Proxmox accepts each code once, and locks the factor after eight wrong or repeated ones. So the forks and tasks of a
run, and runs in quick succession, cannot each log in. They share one ticket, in a file that only the password and the
seed together decrypt.
"""

from __future__ import annotations

import base64
import fcntl
import hashlib
import hmac
import json
import os
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Callable

from .._model.errors import Failure
from .connection import Address, Connection
from .errors import ApiError
from .private_files import open_private, private_path
from .totp import Totp
from .waiting import Waiter

Ticket = Mapping[str, Any]  # as POST /access/ticket answers

_TICKET_SECONDS = 3600  # half of a ticket's lifetime
_TRIES = 3  # someone elsewhere may have spent the present code and the next
_BACKOFF_SECONDS = 600  # how long not to try again after all tries were rejected


@dataclass
class _Record:
    """The content of the shared file."""

    tickets: dict[str, tuple[float, Ticket]] = field(default_factory=dict)  # when each was issued, by address
    spent_step: int = 0  # the last TOTP time step whose code was sent
    rejected_at: float = 0  # stays set until a code is accepted


class SecondFactor:
    """Gets tickets for a login with TOTP. `post` sends its keywords to POST /access/ticket at `address`."""

    def __init__(self, connection: Connection, totp: Totp, address: Address, post: Callable[..., Ticket]) -> None:
        self._user, self._password = connection.user, connection.secret
        self._totp, self._address, self._post = totp, address, post
        self._key = hmac.digest(totp.key, f"{self._user} {self._password}".encode(), hashlib.sha256)
        self._path = private_path(f"ticket {self._key.hex()}", "ticket")

    def ticket(self, refused: Collection[str]) -> tuple[Ticket, bool]:
        """Return a ticket that is not among the `refused`, and whether this call has logged in for it."""
        with self._record() as record:
            # Prefer this address's ticket. A ticket from another address of the same cluster is valid too.
            for url in sorted(record.tickets, key=lambda url: url != self._address.url):
                issued, ticket = record.tickets[url]
                if time.time() - issued < _TICKET_SECONDS and ticket["ticket"] not in refused:
                    return ticket, False
            ticket = self._log_in(record)
            record.tickets[self._address.url] = time.time(), ticket
            return ticket, True

    def _log_in(self, record: _Record) -> Ticket:
        if time.time() - record.rejected_at < _BACKOFF_SECONDS:
            raise self._rejection()
        for _ in range(1 if record.rejected_at else _TRIES):
            challenge = self._post(password=self._password)
            if not challenge.get("NeedTFA"):
                return challenge
            record.spent_step = self._await_step_after(record.spent_step, challenge)
            answer = {"password": f"totp:{self._totp.code(record.spent_step)}", "tfa-challenge": challenge["ticket"]}
            try:
                ticket = self._post(**answer)
            except ApiError as error:
                if error.status != 401:
                    raise
            else:
                record.rejected_at = 0
                return ticket
        record.rejected_at = time.time()
        raise self._rejection()

    def _await_step_after(self, spent: int, challenge: Ticket) -> int:
        """Wait until Proxmox accepts the code of the first unused time step, and return that step.

        Proxmox accepts a code one step early. The time comes from its answer, so this machine's clock may be wrong.
        """
        now, period = int(challenge["CSRFPreventionToken"].partition(":")[0], 16), self._totp.period
        present = now // period
        is_plausible = spent <= present + 1  # else the server's clock was set back
        step = max(present, spent + 1) if is_plausible else present
        wait = Waiter((step - 1) * period - now, "", lambda _: None).wait()
        while wait.pause("waiting for the next code"):
            pass
        return step

    def _rejection(self) -> Failure:
        return Failure(
            f"{self._address} took the password of {self._user}, but rejected its TOTP code. Check api_totp_secret, "
            f"and that the factor is not locked: pveum user tfa unlock {self._user}. As wrong codes lock it, this seed "
            f"is not tried for {_BACKOFF_SECONDS // 60} minutes, or until {self._path} is removed."
        )

    @contextmanager
    def _record(self) -> Iterator[_Record]:
        """Hold the file's lock, and save the record on leaving, also after an error."""
        from cryptography.fernet import Fernet, InvalidToken

        cipher = Fernet(base64.urlsafe_b64encode(self._key))
        with os.fdopen(open_private(self._path), "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            record = _Record()
            with suppress(InvalidToken):  # the file is new, or its writer was killed
                record = _Record(**json.loads(cipher.decrypt(file.read())))
            try:
                yield record
            finally:
                file.seek(0)
                file.truncate()
                file.write(cipher.encrypt(json.dumps(asdict(record)).encode()))
