"""The plan in a host's result, which the role will be held to."""

from __future__ import annotations

from dataclasses import replace

from ..module_utils._engine.comparing import Shown
from ..module_utils._engine.handle import OPAQUE, publish, read_handle
from .fleet_hosts import Host


def shown_by(host: Host) -> Shown:
    return read_handle(host.result.get("guest")).shown or Shown()


def reshow(host: Host, shown: Shown) -> None:
    handle = replace(read_handle(host.result["guest"]), shown=shown)
    host.result["guest"] = {**host.result["guest"], OPAQUE: publish(handle, host.secrets)[OPAQUE]}
