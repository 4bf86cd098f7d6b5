"""One id of the range, and the guest that has it or is to get it, as the raw API shows it."""

from __future__ import annotations

from typing import Any

from .api import Api
from .sandbox import Sandbox
from .verdicts import expect

Hosts = dict[str, dict[str, Any]]


class Guest:
    def __init__(self, api: Api, sandbox: Sandbox, vmid: int, kind: str) -> None:
        self._api, self._sandbox = api, sandbox
        self.vmid, self.kind, self.name = vmid, kind, f"acceptance-{vmid}"

    def declared(self, **options: Any) -> Hosts:
        """Return an inventory's host with these variables, which get their prefix here."""
        variables = {"vmid": self.vmid, "type": self.kind, **options}
        return {self.name: {f"guest_{name}": value for name, value in variables.items()}}

    @property
    def exists(self) -> bool:
        return self.vmid in self._sandbox.members()

    @property
    def path(self) -> str:
        """Return where its API is. A stranger's guest that has taken the id is not in the pool, and so has none."""
        member = self._sandbox.members().get(self.vmid, {})
        expect(member, "the guest exists, in the suite's pool")
        return str(member["path"])

    @property
    def node(self) -> str:
        return self.path.split("/")[1]

    @property
    def config(self) -> dict[str, str]:
        """Return the settings in force, as text."""
        return {key: str(value) for key, value in self.get("config", current=1).items() if key != "digest"}

    @property
    def pending(self) -> set[str]:
        return {row["key"] for row in self.get("pending") if "pending" in row or row.get("delete")}

    @property
    def power(self) -> str:
        status = self.get("status/current")
        return str(status.get("qmpstatus", status["status"]))

    @property
    def snapshots(self) -> set[str]:
        return {row["name"] for row in self.get("snapshot")} - {"current"}

    def parts(self, key: str) -> dict[str, str]:
        """Return a setting's sub-options. A leading one without a name, such as a disk's volume, has the name ``."""
        pairs = (part.partition("=") for part in self.config.get(key, "").split(","))
        return {name if equals else "": value if equals else name for name, equals, value in pairs}

    def volume(self, slot: str) -> str:
        return self.parts(slot).get("", "")

    def has_feature(self, feature: str) -> bool:
        return bool(self.get("feature", feature=feature)["hasFeature"])

    def get(self, call: str, **params: Any) -> Any:
        return self._api.get(f"{self.path}/{call}", **params)

    def post(self, call: str, **params: Any) -> None:
        self._api.write("POST", f"{self.path}/{call}", **params)

    def edit(self, **params: Any) -> None:
        """Change settings behind Ansible's back."""
        self._api.write("PUT", f"{self.path}/config", **params)
