#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: vm_disks
short_description: Add, grow, move and remove the disks of a VM
version_added: 0.1.0
author:
  - steady.proxmox maintainers (!UNKNOWN)
description:
  - Brings the named slots of a VM to their declared state, then reads the VM again to verify that.
  - A volume is destroyed only when its entry says so, or as the source of a finished move. A slot that holds one kind
    (disk, CD-ROM, cloud-init drive, host device) is never overwritten by another.
  - The options of each slot are listed in C(docs/reference/vm-keys.md).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.disks
notes:
  - A smaller size is an error, unless it is within a storage's rounding of up to 4 MiB. The C(size) in a guest's config
    is only a label, which is believed if it equals the declared size. Otherwise the real size decides, where the login
    can read it.
  - A move removes its source once copied. Proxmox keeps no trace of C(import_from), so a full slot is left as it is.
  - >-
    C(volume) also takes one that no config names. It keeps its place in C(boot), and the options that the new bus has.
    With C(state: absent) only that volume is destroyed, also when it is unused. Once it is gone, runs warn until you
    remove the entry, and refuse a new volume on that storage, because Proxmox uses names again.
  - C(volume) is refused together with a move, with a migration of local storage, and for a C(-disk-N) of a guest that
    does not exist yet, since the name would not hold. Use two runs.
  - >-
    A new cloud-init drive gets a free IDE slot and the boot disk's storage. It is removed by C(cloudinit: absent), not
    by its slot. Moving that of a running VM regenerates it, which needs C(VM.Config.Cloudinit).
  - C(efidisk0) and C(tpmstate0) are never replaced to change an option, and their size is ignored.
  - >-
    Also refused are destroying or moving a volume that a snapshot, a second slot or another guest uses, removing a
    drive of a protected VM, and C(state: absent) with C(iso) or C(path) where the slot holds a disk.
  - A running VM must be stopped to unplug a disk that is in its boot order, to move its TPM state, to take the
    cloud-init drive out of an IDE or SATA slot and into another, to move a disk that has a pending change, and to grow
    one that is attached only at the next start. The role does that in the same run if the state is V(stopped).
  - Proxmox appends every CD-ROM that is written to C(boot), which is put back in the next request. It drops a removed
    device from C(boot), which stands in the diff.
  - >-
    C(import_from: local:import/app.ova) takes the one disk of an OVA, and C(local:import/app.ova/disk1.vmdk) one of
    several. Its other settings are not read. Proxmox unpacks it on a directory, NFS or SMB storage that allows
    C(images), which is the OVA's own, else the disk's, else another on that node.
  - A C(checksum) is C(sha256:HEX), or likewise with C(md5), C(sha1), C(sha224), C(sha384) or C(sha512), or V(none). A
    file that the storage has already is compared with it before each use, unless Proxmox has unpacked it.
  - An ISO or image whose C(url) ends in C(.gz), C(.lzo), C(.zst) or C(.bz2) is unpacked, and its checksum is that of
    the packed file. An C(.xz) is refused. An image is unpacked as C(iso/NAME.img), and Proxmox imports from there only
    for C(root@pam) with its password.
  - A volume's owner is its folder on file storages, and the number in its name on LVM, ZFS, RBD and LINSTOR. An iSCSI
    LUN has none. On any other storage it is whom the listing names. That hides disks from a read-only token, whose
    check run takes a volume for present and for the guest's own, with a warning. A real run never moves or grows on
    that assumption.
  - An ISO that a VM has as a disk counts as borrowed. It can be kept or removed, but Proxmox's API refuses to attach or
    change one.
  - Before a volume is freed, each guest on the node, or in the cluster for shared storage, is read to see whether it
    has the volume attached. The hosts of a task share that for 30 seconds. Guests that the login cannot see are missed,
    and so are those on an offline node, with a warning.
  - Proxmox can report success although it could not free a volume. So the storage is listed afterwards, and a leftover
    fails the task with the way to free it. That needs C(Datastore.Audit) and C(VM.Config.Disk). A token that has the
    latter only through a pool loses it with the guest, and then learns of a leftover only where Proxmox VE 9 warns of
    it.
seealso:
  - module: steady.proxmox.vm_config
  - module: steady.proxmox.ct_disks
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Grow the system disk, add a data disk, and make sure of a cloud-init drive
  steady.proxmox.vm_disks:
    name: web1
    disks:
      scsi0: {size: 32G, discard: true}
      scsi1: {size: 100G, storage: local-lvm, backup: false}
      cloudinit: {}

- name: Move the data disk, and insert an ISO image
  steady.proxmox.vm_disks:
    name: web1
    disks:
      - {slot: scsi1, storage: shared, format: qcow2}
      - {slot: sata0, iso: "local:iso/install.iso"}

- name: Detach one disk and destroy another
  steady.proxmox.vm_disks:
    name: web1
    disks:
      scsi2: {state: detached}
      scsi3: {state: absent}
"""

RETURN = r"""
guest:
  description: The guest. Pass it whole as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description: Each change, with C(key), C(before), C(after) and C(effect), which is V(now) or V(restart).
  returned: success
  type: list
  elements: dict
  sample: [{key: scsi0.size, before: 8G, after: 32G, effect: now}]
pending:
  description: The keys that wait for a restart. They are listed on every run until then, and do not count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("vm_disks")


if __name__ == "__main__":
    main()
