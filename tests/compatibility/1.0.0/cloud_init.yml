guest_clone: {source: debian-12}
guest_disks:
  cloudinit: {}  # the drive, in whichever slot the template has it
guest_config:
  ciuser: admin
  sshkeys: [ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops@example.com]
  ipconfig0: {ip: dhcp}
guest_state: started
