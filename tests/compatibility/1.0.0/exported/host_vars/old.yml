---
# Exported by steady.proxmox, format version 1.
guest_type: vm
guest_vmid: 102
guest_node: pve1
# guest_state: started

guest_disks:
  scsi0:
    size: 8G
    storage: local-lvm

guest_config:
  boot: [scsi0, net0]
  cores: 2
  description: !unsafe 'Owner: {{ team }}'
  net0:
    model: virtio
    macaddr: BC:24:11:00:01:02
    bridge: vmbr0
  ostype: l26
  scsihw: virtio-scsi-single
  tags: ['1e3', 'no']
