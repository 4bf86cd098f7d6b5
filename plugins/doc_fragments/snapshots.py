# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  snapshots:
    description:
      - Snapshots by name. Each is V(true), V(absent), or a mapping with C(description) and, for a VM, C(vmstate).
        A list of names means that all of them are wanted. Those that are not named are left alone.
      - A missing snapshot is taken last, once the guest is as declared. One that exists is never taken again, and
        only its C(description) is compared.
      - C(vmstate) saves a running VM's memory too.
    type: raw
    version_added: 1.0.0
"""

    SAFEGUARD = r"""
options:
  safeguard:
    description:
      - V(true) takes the snapshot C(steady-safeguard) of an existing guest before a run that has work, and deletes it
        after success. After a failure it is kept, and the next run finishes with it.
      - V(rollback) goes back to it at once after a failure, which loses what the guest wrote meanwhile.
      - Work that a snapshot blocks or cannot undo is refused. That is destroying or moving a volume, deleting a
        snapshot, migrating, hibernating, making a template and destroying the guest.
    type: raw
    version_added: 1.0.0
"""
