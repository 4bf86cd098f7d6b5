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
  - Changes the declared disk slots of a VM, and then reads the VM back to verify them.
  - A volume is destroyed only if you declare it absent, or after it has been copied by a move. One kind of device
    (disk, CD-ROM, cloud-init drive or host device) is never overwritten by another kind.
  - The options of each slot are listed in C(docs/reference/vm-keys.md).
extends_documentation_fragment:
  - steady.proxmox.connection
  - steady.proxmox.guest
  - steady.proxmox.guest.found
  - steady.proxmox.guest.disks
notes:
  - B(Sizes and moves.) Declaring a smaller size is an error, unless the difference is the storage's rounding of up to 4
    MiB. The C(size) in a guest's config is only a label. It is trusted if it equals the declared size. Otherwise the
    volume's real size is used, if the login can read it.
  - A move deletes the original after copying it. Proxmox does not record C(import_from), so a slot that already has a
    disk is not imported again.
  - B(Attaching a volume by name.) C(volume) can also attach a volume that is in no config. A volume that changes slots
    keeps its place in C(boot), and the options that the new bus supports.
  - >-
    With C(state: absent), only the named volume is destroyed, even if it is unused. Remove the entry afterwards. Until
    you do, runs warn about it and refuse to create a volume on that storage, because Proxmox reuses volume names.
  - C(volume) is refused if the volume's name could change during the run. That applies to a move, a migration of local
    storage, and a C(-disk-N) of a guest that does not exist yet. Use two runs.
  - >-
    B(Cloud-init, EFI and TPM disks.) A new cloud-init drive gets a free IDE slot, on the boot disk's storage. Remove it
    with C(cloudinit: absent), not by its slot. Moving it on a running VM regenerates it, which needs
    C(VM.Config.Cloudinit).
  - C(efidisk0) and C(tpmstate0) are never replaced to change an option, and their size is ignored.
  - >-
    B(Changes that are refused.) A volume cannot be destroyed or moved while a snapshot, a second slot or another guest
    uses it. A drive cannot be removed from a protected VM. C(state: absent) with C(iso) or C(path) is refused if the
    slot holds a disk.
  - A VM must be stopped to unplug a disk that is in its boot order, to move its TPM state, or to move the cloud-init
    drive from an IDE or SATA slot to another slot. It must also be stopped to move a disk with a pending change, or to
    grow a disk that is only attached at the next start. If the declared state is V(stopped), the role stops the VM
    first in the same run.
  - B(Boot order.) Proxmox appends a CD-ROM to C(boot) whenever it is written, so the module restores C(boot) in the
    next request. Proxmox also drops a removed device from C(boot), and the diff shows that.
  - >-
    B(Imports and downloads.) C(import_from: local:import/app.ova) imports an OVA's only disk, and
    C(local:import/app.ova/disk1.vmdk) imports one of several. The OVA's other settings are ignored. Proxmox unpacks it
    on a directory, NFS or SMB storage that allows C(images). The OVA's storage is preferred, then the disk's, then any
    other on that node.
  - Write a C(checksum) as C(sha256:HEX), or V(none) to skip the check. C(md5), C(sha1), C(sha224), C(sha384) and
    C(sha512) work too. A file that is already on the storage is verified before each use, unless Proxmox has
    decompressed it.
  - An ISO or image whose C(url) ends in C(.gz), C(.lzo), C(.zst) or C(.bz2) is decompressed. Give the checksum of the
    compressed file. C(.xz) is refused. An image is decompressed to C(iso/NAME.img), from where only C(root@pam) with a
    password can import it.
  - B(Who owns a volume.) On file-based storages, a volume's directory names its owner. On LVM, ZFS, RBD and LINSTOR,
    the number in its name does. An iSCSI LUN has no owner.
  - On other storages, the owner comes from the storage's listing, which hides disks from a read-only token. Check mode
    with such a token warns, and assumes that the volume exists and belongs to the guest. A real run never moves or
    grows a volume on that assumption.
  - An ISO that is attached as a disk counts as borrowed. You can keep or remove it, but Proxmox's API refuses to attach
    or change one.
  - B(Destroying a volume.) Before it destroys a volume, the module checks that no other guest has it attached. It reads
    every guest on the node, or in the cluster for shared storage. The hosts of one task share these reads for 30
    seconds. The check misses guests that the login cannot see and, with a warning, guests on an offline node.
  - Proxmox can report success even though it could not delete a volume. The module therefore lists the storage
    afterwards. If the volume is still there, the task fails and says how to delete it. This needs C(Datastore.Audit)
    and C(VM.Config.Disk). A token that has C(VM.Config.Disk) only through a pool loses it when the guest is destroyed,
    and then notices a leftover volume only if Proxmox VE 9 warns about it.
seealso:
  - module: steady.proxmox.vm_config
  - module: steady.proxmox.ct_disks
"""

EXAMPLES = r"""
# The connection comes from the PROXMOX_* variables, or from module_defaults.
- name: Grow the system disk, and add a data disk and a cloud-init drive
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
  description: The guest. Pass this value unchanged as O(guest) to the next task.
  returned: success
  type: dict
  sample: {vmid: 120, name: web1, type: vm, node: pve1, handle: "..."}
changes:
  description:
    - The changes. Each has C(key), C(before), C(after) and C(effect), which is V(now), or V(restart) if the change
      takes effect at the next restart.
  returned: success
  type: list
  elements: dict
  sample: [{key: scsi0.size, before: 8G, after: 32G, effect: now}]
pending:
  description:
    - The keys whose changes are waiting for a restart. Every run lists them until the guest restarts, but they do not
      count as changed.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.module import run_module


def main() -> None:
    run_module("vm_disks")


if __name__ == "__main__":
    main()
