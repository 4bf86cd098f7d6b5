"""A bare client, and the guests that most tests start from."""

from __future__ import annotations

import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, TypeVar

import requests

from tests.pvesim import SECRET, Simulator

T = TypeVar("T")
VMS, CTS = "/nodes/pve1/qemu", "/nodes/pve1/lxc"


class Client:
    """Goes through the adapter, so unlike `sim.call` it meets every delay and fault."""

    def __init__(self, sim: Simulator, token: str = "operator") -> None:
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.mount("https://", sim.adapter())
        self.session.headers["Authorization"] = f"PVEAPIToken=ansible@pve!{token}={SECRET}"

    def send(self, method: str, path: str, /, **params: Any) -> requests.Response:
        query, form = (params, None) if method in ("GET", "DELETE") else (None, params)
        return self.session.request(method, f"https://127.0.0.1/api2/json{path}", query, form)

    def data(self, method: str, path: str, /, **params: Any) -> Any:
        reply = self.send(method, path, **params)
        assert reply.ok, reply.reason
        return reply.json()["data"]

    def wait(self, upid: str) -> str:
        path = f"/nodes/{upid.split(':')[1]}/tasks/{upid}/status"
        until(lambda: self.data("GET", path)["status"] == "stopped")
        return self.data("GET", path)["exitstatus"]

    def outcome(self, method: str, path: str, /, **params: Any) -> str:
        """The task's exit status, or `STATUS reason` if there was no task."""
        reply = self.send(method, path, **params)
        data = reply.json()["data"] if reply.ok else None
        return self.wait(data) if data else f"{reply.status_code} {reply.reason}"

    def listed(self, vmid: int) -> dict[str, Any]:
        return next((row for row in self.data("GET", "/cluster/resources", type="vm") if row["vmid"] == vmid), {})


def until(ready: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not ready():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)


def in_parallel(work: Callable[[int], T], numbers: Iterable[int]) -> list[T]:
    with ThreadPoolExecutor(25) as pool:
        return list(pool.map(work, numbers))


def make_vm(sim: Simulator, vmid: int = 100, template: bool = False, node: str = "pve1", **settings: Any) -> str:
    defaults = {"name": f"vm{vmid}", "scsi0": "local-lvm:1", "net0": "virtio,bridge=vmbr0", "ostype": "l26"}
    sim.call("root", "POST", f"/nodes/{node}/qemu", vmid=vmid, **{**defaults, **settings})
    if template:
        sim.call("root", "POST", f"{sim.path(vmid)}/template")
    return sim.path(vmid)


def make_ct(sim: Simulator, vmid: int = 200, template: bool = False, **settings: Any) -> str:
    defaults = {"hostname": f"ct{vmid}", "rootfs": "local-lvm:1", "net0": "name=eth0,bridge=vmbr0,ip=dhcp"}
    sim.call("root", "POST", CTS, vmid=vmid, ostemplate="local:vztmpl/debian-12.tar.gz", **{**defaults, **settings})
    if template:
        sim.call("root", "POST", f"{sim.path(vmid)}/template")
    return sim.path(vmid)
