---
# Exported by steady.proxmox, format version 1.
guest_type: vm
guest_vmid: 101
guest_name: web
guest_node: pve1
guest_pool: team
# guest_state: started

guest_disks:
  scsi0:
    size: 8G
    storage: local-lvm

guest_config:
  boot: [scsi0, net0]
  cores: 2
  description: !unsafe |-
    Owner: {{ team }}

    {% raw %} 100% é
  net0:
    model: virtio
    macaddr: '12:34:56:12:34:56'
    bridge: vmbr0
    tag: 10
  ostype: l26
  scsihw: virtio-scsi-single
  tags: ['1e3', 'no']
