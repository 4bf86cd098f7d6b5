---
# Exported by steady.proxmox, format version 1.
guest_type: ct
guest_vmid: 9100
guest_node: pve1
guest_state: template

guest_disks:
  rootfs:
    size: 4G
    storage: local-lvm

guest_config:
  arch: amd64
  memory: 512
  net0:
    name: eth0
    bridge: vmbr0
    hwaddr: BC:24:11:9B:F4:B7
    ip: dhcp
    type: veth
  ostype: debian
  swap: 512
  unprivileged: true
