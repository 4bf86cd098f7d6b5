---
guest_vmid: 130
guest_disks:
  scsi1: {size: 200G, storage: local-lvm, backup: false}
guest_config:
  cores: 4
  memory: 16G
  ipconfig0: {ip: 192.0.2.30/24}
