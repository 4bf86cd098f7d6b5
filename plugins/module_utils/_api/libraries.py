"""The third-party imports. If one is not installed, MISSING names it, so that a task can fail with a message."""

from __future__ import annotations

try:
    import requests  # first, as proxmoxer exits the process when it is missing
    import urllib3
    from proxmoxer import ProxmoxResource, ResourceException
    from requests import Session
    from requests.adapters import HTTPAdapter
except ImportError as error:
    MISSING: str | None = error.name
    Session = HTTPAdapter = object  # type: ignore[assignment,misc]
    requests = urllib3 = ProxmoxResource = ResourceException = None  # type: ignore[assignment]
else:
    MISSING = None

__all__ = ["MISSING", "HTTPAdapter", "ProxmoxResource", "ResourceException", "Session", "requests", "urllib3"]
