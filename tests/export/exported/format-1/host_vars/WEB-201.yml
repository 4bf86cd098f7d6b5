---
# Exported by steady.proxmox, format version 1.
guest_type: ct
guest_vmid: 201
guest_name: WEB
guest_node: pve2
# guest_state: stopped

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
    hwaddr: BC:24:11:00:00:01
    ip: dhcp
    type: veth
  ostype: debian
  swap: 512
  unprivileged: true
