# group_vars/proxmox_guests.yml
guest_clone: {source: debian-12}
guest_config__10_all:
  onboot: true
  net0: {bridge: vmbr0, tag: 10}
