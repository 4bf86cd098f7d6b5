"""OCI images, and what a container made of one gets (LXC/Create.pm: restore_oci_archive)."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class OciImage:
    command: Sequence[str] = ()  # its Entrypoint, followed by its Cmd
    env: Mapping[str, str] = field(default_factory=dict)
    ostype: str = "debian"  # as Proxmox would detect it
    user: int | None = None
    workdir: str | None = None
    stop_signal: str = "SIGTERM"

    @property
    def is_application(self) -> bool:
        return bool(self.command) and self.command[0] != "/sbin/init"

    @property
    def settings(self) -> dict[str, str]:
        """They overwrite those of the request."""
        entry = {"entrypoint": shlex.join(self.command), "cmode": "console"} if self.is_application else {}
        return {**entry, **({"env": "\0".join(map("=".join, self.env.items()))} if self.env else {})}

    @property
    def raw_lxc(self) -> tuple[tuple[str, str], ...]:
        lines = {"lxc.init.uid": self.user, "lxc.init.cwd": self.workdir, "lxc.signal.halt": self.stop_signal}
        return tuple((key, str(value)) for key, value in lines.items() if value is not None)
