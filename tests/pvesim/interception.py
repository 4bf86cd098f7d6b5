"""Rules that get between a client and the API."""

from __future__ import annotations

import http.client
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Callable

from .errors import ApiError
from .wire import JSON, Reply, failure


@dataclass
class LoggedRequest:
    identity: str | None  # None if it was not authenticated
    method: str
    path: str
    params: dict[str, Any]
    time: float
    status: int | None = None  # None while it runs, and if the connection was dropped

    @property
    def is_write(self) -> bool:
        return self.method != "GET" and self.path != "/access/ticket"


@dataclass
class Interception:
    """Applies to `times` matching requests (None: all), from the `nth` that arrives after it was made."""

    method: str | None = None
    path: str = "*"  # a shell pattern
    where: Callable[[LoggedRequest], bool] | None = None
    nth: int = 1
    times: int | None = 1
    before: Callable[[LoggedRequest], object] | None = None
    drop: str | None = None  # "before" or "after" acting
    status: int | None = None
    reason: str | None = None
    body: str | None = None
    act: bool = False  # carry the request out although `status` is the answer
    lands_after: float | None = None
    optional: bool = False  # need not fire
    seen: int = 0
    hits: int = 0

    def __post_init__(self) -> None:
        if self.drop not in (None, "before", "after"):
            raise ValueError(f"drop is 'before' or 'after', not {self.drop!r}")

    def catches(self, request: LoggedRequest) -> bool:
        if self.method not in (None, request.method) or not fnmatchcase(request.path, self.path):
            return False
        if self.where and not self.where(request):
            return False
        self.seen += 1
        if self.seen < self.nth or self.hits == self.times:
            return False
        self.hits += 1
        return True

    def reply(self) -> Reply | None:
        if self.status is None:
            return None
        reason = self.reason or http.client.responses.get(self.status, "Connection timed out")
        if self.body is None:
            return failure(ApiError(reason, self.status), empty=self.status == 401)
        content_type = {"<": "text/html", "{": JSON}.get(self.body.lstrip()[:1], "text/plain")
        return Reply(self.status, reason, self.body.encode(), content_type)
