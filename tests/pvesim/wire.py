"""HTTP messages apart from any socket, and Proxmox's way of decoding and encoding them."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from secrets import token_hex
from typing import Any
from urllib.parse import unquote, unquote_plus

from .errors import ApiError

JSON = "application/json;charset=UTF-8"
BODY_LIMIT = 512 * 1024


@dataclass
class Request:
    method: str
    target: str  # path and query, still percent-encoded
    headers: Mapping[str, str]  # names in lower case
    body: bytes = b""

    @property
    def path(self) -> str:
        return unquote(self.target.partition("?")[0])

    def cookie(self, name: str) -> str | None:
        for part in self.headers.get("cookie", "").split(";"):
            key, _, value = part.strip().partition("=")
            if key == name:
                return unquote(value.strip('"'))
        return None

    def params(self) -> dict[str, Any]:
        if "chunked" in self.headers.get("transfer-encoding", ""):
            raise TransportError("chunked transfer encoding not supported", 501)
        params = decode_form(self.target.partition("?")[2])
        if not self.body:
            return params
        if self.method not in ("POST", "PUT"):
            raise TransportError(f"Unexpected content for method '{self.method}'", 501)
        if self.headers.get("content-type", "").startswith("multipart/form-data"):
            return {**params, **decode_upload(self.body, self.headers["content-type"].partition("boundary=")[2])}
        if len(self.body) > BODY_LIMIT:
            raise TransportError("for data too large", 501)
        content_type = self.headers.get("content-type", "").partition(";")[0].strip()
        if content_type == "application/json":
            try:
                return {**params, **as_text(json.loads(self.body))}
            except (ValueError, AttributeError) as error:
                raise TransportError("malformed JSON string", 500) from error
        if content_type not in ("", "application/x-www-form-urlencoded"):
            raise TransportError(f"upload 'Content-Type '{content_type}' not implemented", 506)
        return {**params, **decode_form(self.body.decode(errors="replace"))}


class TransportError(ApiError):
    """Refused by the HTTP server itself, so answered in plain text."""


@dataclass
class Reply:
    status: int
    reason: str
    body: bytes = b""
    content_type: str = JSON


def decode_form(text: str) -> dict[str, Any]:
    """A raw `;` separates like `&`, a second raw `=` cuts the value, and a repeated key makes a list."""
    params: dict[str, Any] = {}
    for pair in filter(None, text.replace(";", "&").split("&")):
        key, value = (unquote_plus(part) for part in [*pair.split("="), ""][:2])
        if key not in params:
            params[key] = value
        else:
            params[key] = [*params[key], value] if isinstance(params[key], list) else [params[key], value]
    return params


class Uploaded(str):
    """The name of an upload's temporary file. It becomes the volume's `content`, so its data follows every copy."""

    data: bytes


def decode_upload(body: bytes, boundary: str) -> dict[str, Any]:
    """The parts count only in this order, and the file is last (AnyEvent.pm: file_upload_multipart)."""
    params: dict[str, Any] = {}
    parts = [part[2:-2].partition(b"\r\n\r\n") for part in body.split(f"--{boundary}".encode())[1:-1]]
    for name in ("content", "checksum-algorithm", "checksum"):
        if parts and parts[0][0].endswith(f'; name="{name}"'.encode()):
            params[name] = parts.pop(0)[2].decode()
    found = re.search(rb'name="filename"; filename="([^"]+)"\r\n.', parts[0][0]) if len(parts) == 1 else None
    if not found:
        raise TransportError("wrong field name for file upload, expected 'filename'", 501)
    file = Uploaded(f"/var/tmp/pveupload-{token_hex(16)}")
    file.data = parts[0][2]
    return {**params, "filename": found[1].decode(), "tmpfilename": file}


def as_text(params: Mapping[str, Any]) -> dict[str, Any]:
    """Turn typed values into what a form would have carried."""

    def text(value: Any) -> Any:
        if isinstance(value, list):
            return [str(item) for item in value]
        return value if isinstance(value, dict) else str(int(value) if isinstance(value, bool) else value)

    return {key: text(value) for key, value in params.items() if value is not None}


def success(data: Any, **extras: Any) -> Reply:
    return Reply(200, "OK", json.dumps({"data": data, **extras}).encode())


def failure(error: ApiError, empty: bool = False) -> Reply:
    reason = error.message.replace("\r", "\n").partition("\n")[0]
    if empty or error.status >= 595:
        return Reply(error.status, reason, b"", "text/plain")
    if isinstance(error, TransportError):
        return Reply(error.status, reason, error.message.encode(), "text/plain")
    body = {"data": None, "message": f"{error.message}\n", **({"errors": error.errors} if error.errors else {})}
    return Reply(error.status, reason, json.dumps(body).encode())
