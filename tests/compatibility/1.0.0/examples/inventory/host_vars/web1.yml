---
guest_vmid: 120
guest_config:
  ipconfig0: {ip: 192.0.2.20/24}
