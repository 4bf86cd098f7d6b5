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
  agent: true
  boot: [net0, scsi0]
  memory: 2048
  net0:
    model: virtio
    macaddr: BC:24:11:C5:D7:14
    bridge: vmbr0
  ostype: l26
  scsihw: virtio-scsi-single
