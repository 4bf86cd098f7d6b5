---
guest_clone:  # read only while the guest does not exist
  source: debian-12
  full: true

guest_disks__20_vms:
  scsi0: {size: 20G, discard: true}
  cloudinit: {}  # one cloud-init drive, in whichever slot the template has it

guest_config__20_vms:
  boot: [scsi0]
  cores: 2
  ipconfig0: {gw: 192.0.2.1}
