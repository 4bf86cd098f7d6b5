"""CPU models (API2/Qemu/CPU.pm: index)."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..router import route

_SEEING = ("Mapping.Audit", "Mapping.Use", "Mapping.Modify")


@route("GET", "/nodes/{node}/capabilities/qemu/cpu")
def cpu_models(call: Call) -> Any:
    """Of the built-in ones only two."""
    sees_all = call.may("/nodes", "Sys.Audit")
    own = [name for name in sorted(call.cluster.cpu_models) if sees_all or call.may(f"/mapping/cpu/{name}", *_SEEING)]
    return [
        *({"name": name, "custom": 0, "vendor": "default"} for name in ("host", "kvm64")),
        *({"name": f"custom-{name}", "custom": 1, "vendor": "default"} for name in own),
    ]
