"""A `requests` transport that reaches the simulator without a socket."""

from __future__ import annotations

import io
from http.client import RemoteDisconnected
from typing import Any, Callable

import requests
from requests.adapters import HTTPAdapter
from urllib3 import HTTPResponse
from urllib3.exceptions import ProtocolError

from .wire import Reply, Request


class Adapter(HTTPAdapter):
    def __init__(self, handle: Callable[[Request], Reply | None]) -> None:
        super().__init__()
        self._handle = handle

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        body = request.body.encode() if isinstance(request.body, str) else request.body
        headers = {name.lower(): str(value) for name, value in request.headers.items()}
        sent = Request(str(request.method), request.path_url, headers, body if isinstance(body, bytes) else b"")
        if (reply := self._handle(sent)) is None:
            cause = RemoteDisconnected("Remote end closed connection without response")
            raise requests.ConnectionError(ProtocolError("Connection aborted.", cause), request=request)
        raw = HTTPResponse(
            io.BytesIO(reply.body),
            {"Content-Type": reply.content_type, "Content-Length": str(len(reply.body))},
            reply.status,
            reason=reply.reason,
            preload_content=False,
        )
        return self.build_response(request, raw)
