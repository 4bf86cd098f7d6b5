"""Lists the privileges that `user_data` requires."""

from __future__ import annotations

from ...privilege_check import PrivilegeCheck
from ...shared.user_data.spec import UserData
from ..disks.privileges import need_cloudinit_drive
from .operations import UPLOAD_PRIVILEGES
from .planner import default_upload_storage


def need_user_data(check: PrivilegeCheck, spec: UserData) -> None:
    """Record the privileges to upload a seed, import it, and remove the cloud-init drive that it replaces."""
    with check.of("user_data"):
        need_cloudinit_drive(check)
        check.on_guest("VM.Config.Options")  # to lift its protection, or to note a seed that a snapshot holds
        node = check.guest.node or min(name for name, online in check.cluster.nodes().items() if online)
        if spec.content is not None:
            check.on_storage(spec.storage or default_upload_storage(check.cluster, node) or "local", *UPLOAD_PRIVILEGES)
