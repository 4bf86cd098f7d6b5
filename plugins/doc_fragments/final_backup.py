# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  final_backup:
    description:
      - The storage to back the guest up to before it is destroyed or rebuilt. The guest is shut down first. The result
        C(final_backup) and a warning name the backup. V(false) takes no backup.
      - If the backup fails, nothing is destroyed or replaced. A guest that was to be rebuilt is started again, and one
        that was to be destroyed stays stopped.
      - >-
        The plan is refused if the backup would omit a volume that is about to be removed. Backups omit a disk with
        C(backup: false), a container's mount point without C(backup: true), an unused volume, and an EFI disk without
        C(ovmf). They never include snapshots.
      - Older backups are not pruned. If the guest has reached the storage's retention limit and the login lacks
        C(Datastore.Allocate) there, the new backup is marked as protected, because Proxmox would otherwise refuse it.
      - After an interrupted run, the backup is reused if the node's task log shows that the guest has not run since.
        Reading that log needs C(Sys.Audit) on the node. Without it, another backup is taken.
      - The backup may take up to C(wait_timeout) seconds, not counting the wait for other backups on the node.
    type: raw
    version_added: 2.0.0
"""
