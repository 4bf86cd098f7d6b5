---
# Exported by steady.proxmox, format version 1.
guest_type: vm
guest_vmid: 9000
guest_node: pve1
guest_state: template

guest_disks:
  cloudinit:
    slot: ide2
    storage: local-lvm
  scsi0:
    size: 8G
    storage: local-lvm

guest_config:
  boot: [scsi0, ide2]
  ostype: l26
  scsihw: virtio-scsi-single
