"""Pulling an OCI image into a storage (API2/Storage/Status.pm: oci_registry_pull)."""

from __future__ import annotations

import re
from urllib.parse import quote

from ..call import Call
from ..errors import ApiError
from ..router import route
from ..schema.fields import Field, matching, needed
from ..schema.formats import MIB
from ..tasks import Task
from .node_storage import STORAGE

_LABEL, _PART = r"[a-zA-Z\d]([a-zA-Z\d-]*[a-zA-Z\d])?", r"[a-z\d]+(([._]|__|-+)[a-z\d]+)*"
PULL = {
    "reference": needed(matching(rf"({_LABEL}(\.{_LABEL})*(:\d+)?/)?{_PART}(/{_PART})*:\w[\w.-]{{0,127}}")),
    "filename": Field(min_length=1, max_length=255),
}


def _may_pull(call: Call) -> None:
    call.require(f"/storage/{call.where['storage']}", "Datastore.AllocateTemplate")
    call.require(f"/nodes/{call.node}", "Sys.AccessNetwork")


@route("POST", f"{STORAGE}/oci-registry-pull", PULL, _may_pull, only=9)
def pull(call: Call) -> str:
    """Only what a test has registered can be pulled; the network is never touched."""
    storage, reference = call.storages.usable(call.where["storage"], call.node), call.params["reference"]
    if not storage.traits.files:
        raise ApiError(f"can't upload to storage type '{storage.type}', not a file based storage!")
    if "vztmpl" not in storage.content:
        raise ApiError(f"storage '{storage.name}' is not configured for content-type 'vztmpl'")
    filename = re.sub(r"[^a-zA-Z0-9_.-]", "_", re.split(r"[/\\]", call.params.get("filename", reference))[-1]) + ".tar"
    volid = f"{storage.name}:vztmpl/{filename}"
    if call.storages.find(call.node, volid):
        raise ApiError(f"refusing to override existing file '{filename}'")

    def work(task: Task) -> None:
        task.take_time()
        if reference not in call.storages.registry:
            raise ApiError(f"command 'skopeo copy docker://{reference} oci-archive:{filename}' failed: exit code 2")
        call.storages.put(call.node, volid, MIB).image = call.storages.registry[reference]

    return call.start_task("ociregistrypull", work, quote(filename))
