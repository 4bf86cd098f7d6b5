# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  snapshots:
    description:
      - The guest's snapshots, by name. Each is V(true), V(absent), or a mapping with C(description) and, for a VM,
        C(vmstate). A list of names means V(true) for each. Snapshots that you do not name are left alone.
      - A missing snapshot is taken last, after all other changes. An existing one is never retaken, and only its
        C(description) is compared.
      - C(vmstate) saves a running VM's memory too.
    type: raw
    version_added: 1.0.0
"""

    SAFEGUARD = r"""
options:
  safeguard:
    description:
      - Whether to protect the run's changes with a temporary snapshot.
      - V(true) takes the snapshot C(steady-safeguard) before it changes an existing guest, and deletes it after
        success. After a failure the snapshot is kept, and the next run uses it.
      - V(rollback) also rolls back immediately after a failure. Anything that the guest wrote since the snapshot is
        lost.
      - Changes that a snapshot blocks or cannot undo are refused. These are destroying or moving a volume, deleting a
        snapshot, migrating, hibernating, converting to a template and destroying the guest.
    type: raw
    version_added: 1.0.0
"""
