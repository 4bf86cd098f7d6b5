---
guest_vmid: 153
guest_disks:
  rootfs: {size: 8G}
guest_config:
  memory: 256M
  net0: {ip: 192.0.2.53/24, gw: 192.0.2.1}
