# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  final_backup:
    description:
      - A storage. Before the guest is destroyed or rebuilt, it is shut down and backed up there. The result names the
        backup in C(final_backup), and so does a warning. V(false) takes none.
      - If the backup fails, nothing is destroyed or replaced. A guest that was to be rebuilt is started again, and one
        that was to be destroyed stays stopped.
      - The plan is refused if a backup would leave out a volume that is about to go. That is a disk with C(backup) off,
        a container's mount point without it, an unused volume, and an EFI disk without C(ovmf). No backup holds
        snapshots.
      - No older backup is pruned. If the guest has as many as the storage's retention keeps, and the login lacks
        C(Datastore.Allocate) there, the new backup is protected, as Proxmox would otherwise refuse it.
      - After an interruption, the backup is used again if the node's tasks show that the guest has not run since.
        Seeing those takes C(Sys.Audit) on the node; without it, the backup is taken again.
      - The backup may take C(wait_timeout) seconds, not counting its wait for the node's other backups.
    type: raw
    version_added: 2.0.0
"""
