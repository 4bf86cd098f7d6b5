---
guest_vmid: 153
guest_clone: {source: debian-12-ct, full: true, storage: shared}  # where the other node can reach it
guest_ha:
  nodes: {pve1: 2, pve2: 1}
guest_disks:
  rootfs: {size: 8G}
guest_config:
  memory: 256M
  net0: {ip: 192.0.2.53/24, gw: 192.0.2.1}
